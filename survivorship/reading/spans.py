"""OTLP/JSON spans and Langfuse observations to one table of spans.

Only the attributes named here are read, so no prompt, answer or status message can pass through.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..errors import InputError
from . import langfuse, values
from .embedded import parsed, unpacked
from .names import is_one_of, leaf
from .repeats import keep_first
from .sheet import Record, Sheet, as_column
from .sources.flattening import flatten, read_records
from .systems.common import items
from .tally import Tally
from .times import Clock

#: Our column and the attributes that may hold it, best first. The `gen_ai` ones are those of the
#: conventions 1.40 and their forerunners.
_ATTRIBUTES = {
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
TOKEN_COUNTS = [name for name in _ATTRIBUTES if name.endswith("tokens")]
_NUMBERS = [*TOKEN_COUNTS, "cost", "weight"]
_COLUMNS = [*langfuse.FIELDS, *_ATTRIBUTES, "remote", "weight", "task", "result"]
_LEVELS = {"2": "ERROR", "STATUS_CODE_ERROR": "ERROR", "1": "OK", "STATUS_CODE_OK": "OK"}
#: The flags of a span whose parent is known to be in another process.
_REMOTE_PARENT = 0x300


def is_trace(sheet: Sheet) -> bool:
    """Whether a sheet holds spans and not runs."""
    is_langfuse = sheet.find("traceId") and sheet.find(
        "parentObservationId isRootObservation level"
    )
    return bool(is_langfuse or _is_otlp(sheet))


def _is_otlp(sheet: Sheet) -> bool:
    cells = [cell for name in sheet.find_all(_BATCHES) for cell in sheet.objects(name)[:10]]
    batches = [batch for cell in cells for batch in items(cell)]
    return any("spans" in key for batch in batches for key in batch)


def read_spans(
    sheets: list[Sheet], clock: Clock, extra: Mapping[str, str], tally: Tally
) -> pd.DataFrame:
    """Each span once, in order of start. `extra` maps further columns to attribute names.

    A trace can cross files, so they are read together. Token counts are floats, and the rest
    is text.
    """
    spans = pd.concat([_spans_in(sheet, clock, extra) for sheet in sheets], ignore_index=True)
    for name in {*_COLUMNS, *extra} - set(spans):
        spans[name] = np.nan if name in _NUMBERS else None
    if spans.empty or spans["trace"].isna().any():
        raise sheets[0].error("there are no spans, or some have no trace id. Export them again.")

    tally.rows_in += len(spans)
    ended_first = spans[spans["span"].notna()].sort_values("end", ascending=False)
    repeated = ended_first[ended_first.duplicated(["trace", "span"], keep=False)]
    spans = keep_first(spans, repeated, repeated.groupby(["trace", "span"]).ngroup(), tally)
    return spans.sort_values(["start", "span"], ignore_index=True)


def _spans_in(sheet: Sheet, clock: Clock, extra: Mapping[str, str]) -> pd.DataFrame:
    if _is_otlp(sheet):
        sheet = _otlp_sheet(sheet, extra)
        return _typed(sheet, {name: name for name in sheet.names}, clock)

    sheet = unpacked(sheet, langfuse.OBJECTS)
    found = {ours: sheet.find(field) for ours, field in langfuse.FIELDS.items()}
    found |= {ours: sheet.find_named(theirs) for ours, theirs in extra.items()}
    spans = _typed(sheet, {ours: name for ours, name in found.items() if name}, clock)

    candidates = list(langfuse.token_counts(sheet).items())
    for ours, field in langfuse.ALTERNATIVES.items():
        candidates += [(ours, _values(sheet, name, ours)) for name in sheet.find_all(field)]
    for ours, column in candidates:
        best = spans.get(ours, column)
        spans[ours] = best.where(best.notna(), column)
    return spans


def _typed(sheet: Sheet, sources: dict[str, str], clock: Clock) -> pd.DataFrame:
    sheet.load(sources.values())
    times = {name: as_column(sheet.objects(sources.pop(name, None))) for name in ("start", "end")}
    spans = pd.DataFrame(clock.read(sheet, times, utc=True))
    for ours, name in sources.items():
        spans[ours] = _values(sheet, name, ours)
    return spans


def _values(sheet: Sheet, name: str, ours: str) -> pd.Series:
    if ours in _NUMBERS:
        return pd.Series(numbers_or_blanks(sheet, name))
    return values.text(sheet.column(name)).to_pandas().astype(object).replace("", None)


def numbers_or_blanks(sheet: Sheet, name: str, whole: bool = False) -> np.ndarray:
    """As `values.numbers`, but a word or a code is a blank. "Infinity" and -1 both mean no cap."""
    try:
        return values.numbers(sheet, name, whole)
    except InputError:
        cells = values.text(sheet.column(name))
        is_number = pc.match_substring_regex(cells, r"^[$€£]?\.?\p{Nd}")
        sheet.loaded[name] = pc.if_else(is_number, cells, None)
        return values.numbers(sheet, name, whole)


def _otlp_sheet(sheet: Sheet, extra: Mapping[str, str]) -> Sheet:
    wanted = {ours: keys.split() for ours, keys in _ATTRIBUTES.items()}
    wanted |= {ours: [theirs] for ours, theirs in extra.items()}
    batches = [batch for found in sheet.objects(sheet.find(_BATCHES)) for batch in items(found)]
    try:
        rows = [row for batch in batches for row in _otlp_spans(batch, wanted)]
    except (AttributeError, TypeError, ValueError, KeyError):
        raise sheet.error(
            "the spans do not have the OTLP/JSON layout. Export them again."
        ) from None
    spans = read_records(rows, sheet.origin)
    spans.place = lambda row: f"span {row + 1}"
    return spans


def _otlp_spans(batch: Record, wanted: Mapping[str, list[str]]) -> Iterator[Record]:
    of_resource = _attributes(batch.get("resource") or {})
    scopes = batch.get("scopespans") or batch.get("instrumentationlibraryspans") or ()
    for span in (span for scope in scopes for span in items(scope.get("spans"))):
        level = _LEVELS.get(str((span.get("status") or {}).get("code")), "UNSET")
        attributes = of_resource | _exception(span) | _attributes(span)
        found = {
            ours: _scalar(attributes[key])
            for ours, keys in wanted.items()
            for key in reversed(keys)
            if key in attributes
        }
        yield found | {
            "max_tokens": _cap_among(parsed(found.get("max_tokens"))),
            "trace": _hex(span.get("traceid")),
            "span": _hex(span.get("spanid")),
            "parent": _hex(span.get("parentspanid")),
            "start": int(span.get("starttimeunixnano") or 0) // 1000,
            "end": int(span.get("endtimeunixnano") or 0) // 1000,
            "level": level,
            "task": span.get("name"),
            "result": not _RESULTS.isdisjoint(attributes),
            "remote": int(span.get("flags") or 0) & _REMOTE_PARENT == _REMOTE_PARENT,
            "weight": _adjusted_count(span.get("tracestate")),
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


def _attributes(holder: Record) -> Record:
    return {each["key"]: each.get("value") for each in holder.get("attributes") or ()}


def _exception(span: Record) -> Record:
    """The type of the last exception that a span recorded, as if it were an attribute."""
    events = [_attributes(event) for event in span.get("events") or ()]
    return {key: event[key] for event in events for key in event.keys() & {"exception.type"}}


def _scalar(value: Record | None) -> Any:
    """An attribute's value, or the first of an array of them."""
    inner = next(iter((value or {}).values()), None)
    if isinstance(inner, dict):
        return _scalar(next(iter(inner.get("values") or ()), None))
    return inner


def _hex(identifier: str | None) -> str | None:
    """An id in lower-case hexadecimal. It may be in base 64, and all zeros means none."""
    identifier = identifier or ""
    if identifier.endswith("="):
        identifier = base64.b64decode(identifier, altchars=b"-_").hex()
    return identifier.lower() if identifier.strip("0") else None


def _adjusted_count(trace_state: str | None) -> float | None:
    """How many traces this one stands for: 2^56 / (2^56 - T), for the threshold T in `ot=th:`."""
    pattern = r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})\s*(?:[;,]|$)"
    threshold = re.search(pattern, trace_state or "")
    return 2**56 / (2**56 - int(threshold[1].ljust(14, "0"), 16)) if threshold else None
