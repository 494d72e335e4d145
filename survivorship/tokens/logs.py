"""Logged responses and traces to flat rows of calls. No text is carried over."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.sheet import Record, Sheet, as_column
from ..reading.spans import read_spans
from ..reading.tally import Tally
from ..reading.times import Clock
from .diagnosis import kind_of, meaning_of
from .responses import Reply, count, get, read_reply

CAPS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "generationConfig.maxOutputTokens",
    "options.num_predict",
)
LABELS = ("error_class", "error_type", "error_label", "error")
#: The keys under which a log may hold the response, and those that hold the request.
BODIES = ("response", "body", "completion", "outputs")
_REQUESTS = ("request", "request.body", "params", "inputs")
_NESTED = ("choices", "candidates", "content", "output")
NOT_A_CALL = "not calls"
_AGENT_STEPS = (
    "invoke_agent",
    "invoke_workflow",
    "create_agent",
    "execute_tool",
    "embeddings",
    "agent",
    "chain",
    "embedding",
)
_FROM_SPANS = (
    "model",
    "output_tokens",
    "reasoning_tokens",
    "finish_reason",
    "max_tokens",
    "error",
    "weight",
)


def judged(reply: Reply, cap: int | None) -> tuple[str, bool]:
    """As `kind_of`, but loading a model or warming a cache is no call."""
    return (
        (NOT_A_CALL, False)
        if cap == 0 or meaning_of(reply.finish) == "housekeeping"
        else kind_of(reply, cap)
    )


def from_responses(
    sheet: Sheet, named: Mapping[str, str | None], tally: Tally
) -> list[dict[str, Any]]:
    """A row for each response, bare or logged beside its request."""
    records = _records(sheet)
    rows = []
    for place, record, reply in _whole_replies(sheet, tally):
        try:
            holders = filter(None, [record, *(get(record, holder) for holder in _REQUESTS)])
            cap = next(
                (cap for holder in holders if (cap := count(holder, *CAPS)) is not None),
                reply.max_tokens,
            )
            kind, capped = judged(reply, cap)
        except InputError as error:
            raise sheet.error(str(error), place) from None
        label, body = get(record, *LABELS), _body(record)
        row = {
            "kind": kind,
            "capped": capped,
            "_id": f"{body['id']} {body.get('created')} {reply.output_tokens}"
            if body.get("id")
            else None,
            "finish_reason": reply.finish,
            "max_tokens": cap,
            "output_tokens": reply.output_tokens,
            "reasoning_tokens": reply.reasoning_tokens,
            "model": reply.model or get(record, "model", "request.model"),
            "weight": get(record, "weight"),
            # A bare error body's text is a message, and only a label beside a response is the log's own.
            "error": label if isinstance(label, str) and kind != "error" else None,
        }
        rows.append(row | {ours: get(record, theirs) for ours, theirs in named.items() if theirs})
    if "custom_id" in records[0]:
        tally.notes.append(
            "A batch's failed requests may be in a separate error file. Pass that file too."
        )
    return rows


def holds_responses(sheet: Sheet) -> bool:
    """Whether a sheet's records are responses, or hold some, and are not flat rows."""
    return any(map(_holds_a_response, _records(sheet)[:1000]))


def _records(sheet: Sheet) -> list[Record]:
    """The records behind a sheet. Those of a frame are put together from its dotted names."""
    if sheet.records is not None:
        return sheet.records
    lists = [name for name in sheet.names if name.endswith(_NESTED)]
    if not any(isinstance(cell, list) for name in lists for cell in sheet.objects(name)[:100]):
        return []
    sheet.records = [{} for _ in range(len(sheet))]
    for name in sheet.names:
        *parents, key = name.split(".")
        for record, cell in zip(sheet.records, sheet.objects(name), strict=True):
            if cell is not None:
                reduce(lambda holder, parent: holder.setdefault(parent, {}), parents, record)[
                    key
                ] = cell
    return sheet.records


def _body(record: dict[str, Any]) -> Any:
    inner = (record[key] for key in BODIES if isinstance(record.get(key), dict) and record[key])
    return record if "custom_id" in record else next(inner, record)


def _holds_a_response(record: dict[str, Any]) -> bool:
    try:
        reply = read_reply(_body(record))
    except InputError:
        return True
    # A flat row may have an `error` too.
    return reply is not None and (
        reply.finish != "error" or not isinstance(record.get("error"), str)
    )


def _whole_replies(sheet: Sheet, tally: Tally) -> Iterator[tuple[int, dict[str, Any], Reply]]:
    """Each reply with its place and record. The lines of a streamed reply are joined into one."""
    streams: dict[Any, tuple[int, dict[str, Any], Reply]] = {}
    for place, record in enumerate(_records(sheet)):
        body = _body(record)
        try:
            reply = read_reply(body)
        except InputError as error:
            raise sheet.error(str(error), place) from None
        if reply is None and (
            get(record, *LABELS) or any(record.get(key, 0) is None for key in BODIES)
        ):
            reply = Reply("error")  # the log says that nothing came back
        if reply is None:
            raise sheet.error(
                "this is not a model response that is known here. Filter such lines out.", place
            )
        chunk = body.get("object") == "chat.completion.chunk"
        if not chunk and "done" not in body:
            yield place, record, reply
            continue
        key = str(body.get("id")) if chunk else ("ollama", reply.model)
        if key in streams:
            tally.rows_in += 1
            tally.left_out["further lines of a stream"] += 1
            earlier = vars(streams.pop(key)[2])
            vars(reply).update(
                {name: value for name, value in earlier.items() if not getattr(reply, name)}
            )
            reply.broken_tool = False  # a line holds only a piece of the arguments
        if body.get("done"):
            yield place, record, reply
        else:
            streams[key] = place, record, reply
    yield from streams.values()


def from_spans(sheets: list[Sheet], extra: dict[str, str], tally: Tally) -> Sheet:
    """The innermost spans that count tokens, since nested instrumentation reports one call several times."""
    spans = read_spans(sheets, Clock(), extra, tally)
    spans["weight"] = spans.groupby("trace")["weight"].transform("first")
    operation = spans["operation"].map(lambda name: str(name).lower())
    failed = (spans["level"] == "ERROR") & (spans["model"].notna() | (operation == "generation"))
    counted = (spans["output_tokens"] > 0) | spans["finish_reason"].notna() | failed
    call = (counted & ~operation.isin(_AGENT_STEPS)).to_numpy()
    ids = pd.MultiIndex.from_frame(
        spans[["trace", "span"]].fillna(pd.DataFrame({"span": spans.index.astype(str)}))
    )
    parent = ids.get_indexer(pd.MultiIndex.from_frame(spans[["trace", "parent"]]))
    outer, above = np.zeros(len(spans), bool), parent[call]
    while len(above := np.unique(above[(above >= 0) & ~outer[above]])):
        outer[above], above = True, parent[above]
    for name in (
        "max_tokens",
        "finish_reason",
        "model",
    ):  # which the wrapper may be alone in knowing
        spans[name] = spans[name].where(
            spans[name].notna() | (parent < 0) | ~call[parent], spans[name].to_numpy()[parent]
        )
    apart = (
        spans["input_tokens"] + spans["output_tokens"] + spans["reasoning_tokens"]
        == spans["total_tokens"]
    )
    spans["output_tokens"] = spans["output_tokens"].mask(
        apart, spans["output_tokens"] + spans["reasoning_tokens"]
    )
    spans["finish_reason"] = spans["finish_reason"].mask(
        failed & spans["finish_reason"].isna(), "error"
    )
    calls = tally.leave_out(spans, ~call | outer, "spans that are no call of their own")
    tally.rows_in -= len(calls)  # they are counted again as rows of the sheet
    columns = {name: as_column(calls[name]) for name in dict.fromkeys([*_FROM_SPANS, *extra])}
    columns["error_type"] = columns.pop("error")
    return Sheet.of("the traces", columns)
