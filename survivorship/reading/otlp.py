"""OTLP/JSON to a sheet with one row for each span.

Only the attributes named here are read, so no prompt, answer or status message can pass through.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .embedded import parsed
from .names import is_one_of, leaf
from .sheet import Cells, Column, Record, Sheet
from .sources.flattening import flatten, read_records
from .systems.common import items

#: Our column and the attributes that may hold it, best first. The `gen_ai` ones are those of the
#: conventions 1.40 and their forerunners.
ATTRIBUTES = {
    "operation": "gen_ai.operation.name openinference.span.kind",
    "workflow": "gen_ai.workflow.name gen_ai.agent.name",
    "version": "gen_ai.agent.version",
    "service": "service.name",
    "release": "service.version",
    "model": "gen_ai.request.model gen_ai.response.model llm.model_name",
    "error": "error.type exception.type",
    "finish_reason": """gen_ai.response.finish_reasons gen_ai.completion.0.finish_reason
        llm.finish_reason""",
    "max_tokens": "gen_ai.request.max_tokens llm.invocation_parameters",
    "input_tokens": "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt",
    "cache_read_tokens": """gen_ai.usage.cache_read.input_tokens
        gen_ai.usage.cache_read_input_tokens llm.token_count.prompt_details.cache_read""",
    "cache_write_tokens": """gen_ai.usage.cache_creation.input_tokens
        gen_ai.usage.cache_creation_input_tokens llm.token_count.prompt_details.cache_write""",
    "total_tokens": "gen_ai.usage.total_tokens llm.usage.total_tokens llm.token_count.total",
    "output_tokens": """gen_ai.usage.output_tokens gen_ai.usage.completion_tokens
        llm.token_count.completion""",
    "reasoning_tokens": """gen_ai.usage.reasoning.output_tokens gen_ai.usage.output_tokens.reasoning
        llm.token_count.completion_details.reasoning llm.usage.reasoning_tokens""",
}
#: Attributes that a span gets only when its work returns. Only their presence is read.
_RESULTS = {
    "final_result",
    "output.value",
    "traceloop.entity.output",
    "gen_ai.output.messages",
    "gen_ai.response.finish_reasons",
    "gen_ai.task.status",
}
#: The keyword for the cap, among those of a request.
_CAP = r"max(_completion|_output|_new)?_tokens num_predict"
_BATCHES = "resourceSpans batches"
_LEVELS = dict.fromkeys([2, "2", "STATUS_CODE_ERROR"], "ERROR")
_LEVELS |= dict.fromkeys([1, "1", "STATUS_CODE_OK"], "OK")
#: The flags of a span whose parent is known to be in another process.
_REMOTE_PARENT = 0x300
#: What reading a malformed span may raise.
_MALFORMED = (AttributeError, TypeError, ValueError, KeyError)


def is_otlp(sheet: Sheet) -> bool:
    cells = [cell for name in sheet.find_all(_BATCHES) for cell in sheet.objects(name)[:10]]
    batches = [batch for cell in cells for batch in items(cell)]
    return any("spans" in key for batch in batches for key in batch)


def span_sheet(sheet: Sheet, extra: Mapping[str, str]) -> Sheet:
    """The spans in a sheet of OTLP documents. `extra` maps further columns to attribute names."""
    batches = [batch for found in sheet.objects(sheet.find(_BATCHES)) for batch in items(found)]
    keys = keys_to_read(extra.values())
    spans: list[Record] = []
    resources: list[Record] = []
    try:
        for batch in batches:
            of_resource = _attributes(batch.get("resource") or {}, keys)
            scopes = batch.get("scopespans") or batch.get("instrumentationlibraryspans") or ()
            in_batch = [span for scope in scopes for span in scope.get("spans") or ()]
            spans += in_batch
            resources += [of_resource] * len(in_batch)
        own = [_own_attributes(span, keys) for span in spans]
        columns = _of_attributes(resources, own, extra)
        columns |= _of_fields(read_records(spans, sheet.origin))
    except _MALFORMED:
        raise sheet.error(
            "the spans do not have the OTLP/JSON layout. Export them again."
        ) from None
    return Sheet.of(sheet.origin, columns, place=lambda row: f"span {row + 1}")


def keys_to_read(extra: Iterable[str]) -> dict[str, bool]:
    """Each attribute that is read, and whether its value is wanted or only its presence."""
    with_values = [*" ".join(ATTRIBUTES.values()).split(), *extra]
    return dict.fromkeys(_RESULTS, False) | dict.fromkeys(with_values, True)


def slimmed(keys: dict[str, bool], span: Record) -> Record:
    """A span whose attributes have been read already, and are held in a tuple to show it."""
    try:
        span["attributes"] = (_own_attributes(span, keys),)
    except _MALFORMED:
        return span  # it is refused later, where the file is known
    span.pop("events", None)
    return span


def _own_attributes(span: Record, keys: dict[str, bool]) -> Record:
    """A span's attributes, with the type of the last exception that it recorded."""
    if type(span.get("attributes")) is tuple:
        return span["attributes"][0]
    found = _attributes(span, keys)
    for event in reversed(span.get("events") or ()):
        found = _attributes(event, {"exception.type": True}) | found
    return found


def _attributes(holder: Record, keys: dict[str, bool]) -> Record:
    return {
        key: keys[key] and _scalar(each.get("value"))
        for each in holder.get("attributes") or ()
        if (key := each["key"]) in keys
    }


def _scalar(value: Record | None) -> Any:
    """An attribute's value, or the first of an array of them."""
    for inner in (value or {}).values():
        return _scalar((inner.get("values") or [None])[0]) if type(inner) is dict else inner
    return None


def _of_attributes(
    resources: list[Record], own: list[Record], extra: Mapping[str, str]
) -> dict[str, Cells]:
    """Our columns, each from the best of its attributes that a span or else its resource has."""
    wanted = {ours: keys.split() for ours, keys in ATTRIBUTES.items()}
    wanted |= {ours: [theirs] for ours, theirs in extra.items()}
    holders = [(attributes, set().union(*attributes)) for attributes in (resources, own)]
    columns: dict[str, Any] = {}
    for ours, keys in wanted.items():
        worst_first = [(key, each) for key in keys[::-1] for each, has in holders if key in has]
        for key, attributes in worst_first:
            worse = columns.get(ours) or repeat(None)
            columns[ours] = list(map(dict.get, attributes, repeat(key), worse))
    if "max_tokens" in columns:
        columns["max_tokens"] = [_cap_among(parsed(cell)) for cell in columns["max_tokens"]]
    return columns | {"result": [not _RESULTS.isdisjoint(each) for each in own]}


def _of_fields(spans: Sheet) -> dict[str, Cells]:
    def field(name: str) -> list[Any]:
        return spans.objects(spans.find(name))

    return {
        "trace": _hex(field("traceId")),
        "span": _hex(field("spanId")),
        "parent": _hex(field("parentSpanId")),
        "start": [int(nanos or 0) // 1000 for nanos in field("startTimeUnixNano")],
        "end": [int(nanos or 0) // 1000 for nanos in field("endTimeUnixNano")],
        "level": [_LEVELS.get(code, "UNSET") for code in field("status.code")],
        "task": field("name"),
        "remote": [int(flags or 0) & _REMOTE_PARENT == _REMOTE_PARENT for flags in field("flags")],
        "weight": list(map(_adjusted_count, field("traceState"))),
    }


def _cap_among(parameters: object) -> object:
    """OpenInference records the keywords of a request as one object, which may nest them."""
    if not isinstance(parameters, dict):
        return parameters
    columns = flatten([parameters])
    caps = [collect()[0] for name, collect in columns.items() if _is_cap(name)]
    return next((cap for cap in caps if cap is not None), None)


def _is_cap(name: str) -> bool:
    """A budget for reasoning alone, such as `reasoning.max_tokens`, is not the cap."""
    return is_one_of(leaf(name), _CAP) and "reasoning" not in name


def _hex(identifiers: list[str | None]) -> Column:
    """Ids in lower-case hexadecimal. They may be in base 64, and all zeros means none."""
    ids = pa.array(identifiers, pa.string())
    is_base64 = pc.ends_with(ids, "=").fill_null(False)
    decoded = [base64.b64decode(each, b"-_").hex() for each in ids.filter(is_base64).to_pylist()]
    ids = pc.ascii_lower(pc.replace_with_mask(ids, is_base64, pa.array(decoded, pa.string())))
    return pc.if_else(pc.equal(pc.ascii_ltrim(ids, "0"), ""), None, ids)


@lru_cache(maxsize=64)
def _adjusted_count(trace_state: str | None) -> float | None:
    """How many traces this one stands for: 2^56 / (2^56 - T), for the threshold T in `ot=th:`."""
    pattern = r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})\s*(?:[;,]|$)"
    threshold = re.search(pattern, trace_state or "")
    return 2**56 / (2**56 - int(threshold[1].ljust(14, "0"), 16)) if threshold else None
