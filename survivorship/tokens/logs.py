"""Logs that hold whole responses, bare or beside their requests, to a table of facts."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading import values
from ..reading.embedded import parsed
from ..reading.names import leaf, plain
from ..reading.sheet import Record, Sheet, as_column
from ..reading.tally import Tally
from .responses import Reply, get, read_reply
from .streams import Line, join_streams
from .tables import Columns, read_facts

#: Where a record may hold the response. The last is that of Bedrock's invocation logs.
_BODIES = ("response", "body", "completion", "outputs", "output.outputBodyJson")
#: A frame holds responses only if a column with one of these names is nested or says `done`.
_SIGNS = {"choices", "candidates", "content", "output", "done", *map(leaf, _BODIES)}
#: What a response shows of its content, beyond any count.
CONTENT = ("text", "reasoning", "tool", "broken_tool", "refusal")
#: Our columns, and the attributes of a `Reply` that fill them.
_FROM_REPLY = {
    "output_tokens": "output_tokens",
    "reasoning_tokens": "reasoning_tokens",
    "max_tokens": "max_tokens",
    "finish_reason": "finish",
    "model": "model",
    "call_id": "response_id",
}
#: So many records, spread over a log, show what it holds.
_SAMPLE = 1000


def holds_responses(sheet: Sheet) -> bool:
    """Whether any of a sheet's records is a response or holds one."""
    if sheet.records is None and not _has_nested_cells(sheet):
        return False
    sample = sheet.take(np.arange(0, len(sheet), len(sheet) // _SAMPLE + 1))
    lines = [_line(row, record) for row, record in enumerate(_records(sample))]
    # A flat row may have an `error` too, but only as text.
    return any(
        line.reply and (line.reply.finish != "error" or not _has_error_text(line.body))
        for line in lines
    )


def read_responses(sheet: Sheet, columns: Columns, tally: Tally) -> pd.DataFrame:
    """The facts of each call: what its response shows, and otherwise what the log says beside it.

    The columns are those of `read_facts`, and one for each of `CONTENT`, which is missing where
    there is no response to look at.
    """
    records = _records(sheet)
    lines = join_streams(_line(row, record) for row, record in enumerate(records))
    tally.rows_in += len(records) - len(lines)
    tally.left_out["further lines of a stream"] += len(records) - len(lines)
    tally.note(
        "custom_id" in sheet.names,
        "A batch's failed requests may be in a separate error file. Pass that file too.",
    )

    rows = np.array([line.row for line in lines])
    facts = read_facts(sheet.take(rows), columns, tally)
    is_error = np.array([_is_only_an_error(line.reply) for line in lines])
    is_empty = np.array([_has_empty_body(records[row]) for row in rows])
    facts["_failed"] |= is_error | (is_empty & facts["output_tokens"].isna())

    replies = pd.DataFrame([vars(line.reply or Reply()) for line in lines])
    has_reply = np.array([line.reply is not None for line in lines]) & ~is_error
    replies["finish"] = replies["finish"].where(has_reply, None)
    for name in CONTENT:
        facts[f"_{name}"] = replies[name].astype(float).where(has_reply)

    # A reply's counts are corrected already, and those of several choices fit none of them.
    facts.loc[replies["output_tokens"].notna() | replies["several_choices"], "total_tokens"] = (
        np.nan
    )
    facts.loc[replies["several_choices"], ["output_tokens", "reasoning_tokens"]] = np.nan
    for ours, attribute in _FROM_REPLY.items():
        if ours not in columns.named and plain(ours) not in columns.ignored:
            facts[ours] = _preferring(replies[attribute], facts.get(ours), ours)
    return facts


def _preferring(of_reply: pd.Series, of_log: pd.Series | None, ours: str) -> object:
    """A column with the reply's value where it has one, typed as `read_facts` types it."""
    merged = of_reply.astype(object)
    if of_log is not None:
        merged = merged.where(merged.notna(), of_log.astype(object))
    if ours.endswith("tokens"):
        return merged.astype(float)
    column = as_column(merged.where(merged.notna(), None).tolist())
    return values.identifiers(column) if ours == "call_id" else values.labels(column)


def _line(row: int, record: Record) -> Line:
    """A record's response. One that is malformed is left to what the log says beside it."""
    inner = [parsed(get(record, path)) for path in _BODIES]
    bodies = [body for body in inner if isinstance(body, dict) and body]
    # A line of batch output is read whole, for its status.
    for body in [record] if "custom_id" in record else [*bodies, record]:
        try:
            reply = read_reply(body)
        except InputError:
            continue
        if reply is not None:
            return Line(row, body, reply)
    return Line(row, record, None)


def _is_only_an_error(reply: Reply | None) -> bool:
    """Whether a reply says nothing but that the call failed."""
    if reply is None or reply.finish != "error":
        return False
    return reply.output_tokens is None and not any(getattr(reply, name) for name in CONTENT)


def _has_error_text(body: object) -> bool:
    return isinstance(get(body, "error"), str)


def _has_empty_body(record: Record) -> bool:
    return any(record[key] in (None, "", "{}", {}) for key in _BODIES if key in record)


def _has_nested_cells(sheet: Sheet) -> bool:
    names = [name for name in sheet.names if leaf(name) in _SIGNS]
    first_rows = sheet.take(np.arange(min(len(sheet), _SAMPLE))) if names else sheet
    cells = [parsed(cell) for name in names for cell in first_rows.objects(name)]
    return any(isinstance(cell, list | dict | bool) for cell in cells)


def _records(sheet: Sheet) -> list[Record]:
    """The records behind a sheet. Those of a frame are put together from its dotted names."""
    if sheet.records is not None:
        return sheet.records
    sheet.load(sheet.names)
    records: list[Record] = [{} for _ in range(len(sheet))]
    for name in sheet.names:
        for record, cell in zip(records, sheet.objects(name), strict=True):
            if cell is not None:
                _put(record, name, cell)
    return records


def _put(record: Record, name: str, cell: object) -> None:
    """Set a dotted name, unless a plain value stands where one of its objects would."""
    *parents, key = name.split(".")
    for parent in parents:
        record = record.setdefault(parent, {})
        if not isinstance(record, dict):
            return
    record[key] = cell
