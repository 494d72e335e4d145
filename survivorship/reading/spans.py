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

from . import values
from .repeats import keep_first
from .sheet import Record, Sheet, as_column
from .sources.flattening import read_records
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
    "finish_reason": "gen_ai.response.finish_reasons gen_ai.completion.0.finish_reason",
    "max_tokens": "gen_ai.request.max_tokens",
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
_LANGFUSE = {
    "trace": "traceId",
    "span": "id",
    "parent": "parentObservationId",
    "root": "isRootObservation",
    "start": "startTime",
    "end": "endTime",
    "level": "level",
    "operation": "type",
    "name": "name",
    "workflow": "traceName",
    "version": "version release",
    "model": "model providedModelName",
    "finish_reason": "modelParameters.finishReason",
    "max_tokens": "modelParameters.max(_completion)?_tokens",
    "output_tokens": "usageDetails.output outputUsage",
    "reasoning_tokens": "usageDetails.output_reasoning_tokens",
    "input_tokens": "usageDetails.input",
    "total_tokens": "usageDetails.total",
    "cost": "totalCost costDetails.total",
}
_BATCHES = "resourceSpans batches"
_NUMBERS = [*(name for name in _LANGFUSE if name.endswith("tokens")), "cost", "weight"]
_COLUMNS = list(dict.fromkeys([*_LANGFUSE, *_ATTRIBUTES, "remote", "weight", "task", "result"]))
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
        sources = {name: name for name in sheet.names}
    else:
        found = {ours: sheet.find(field) for ours, field in _LANGFUSE.items()}
        found |= {ours: sheet.find_named(theirs) for ours, theirs in extra.items()}
        sources = {ours: name for ours, name in found.items() if name}
    sheet.load(sources.values())

    times = {name: as_column(sheet.objects(sources.pop(name, None))) for name in ("start", "end")}
    spans = pd.DataFrame(clock.read(sheet, times, utc=True))
    for ours, name in sources.items():
        if ours in _NUMBERS:
            # Langfuse's wrapper writes "Infinity" where no cap was set.
            sheet.loaded[name] = values.without(values.text(sheet.column(name)), values.NO_LIMIT)
            spans[ours] = values.numbers(sheet, name)
        else:
            spans[ours] = (
                values.text(sheet.column(name)).to_pandas().astype(object).replace("", None)
            )
    return spans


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
