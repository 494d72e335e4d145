"""JSON and JSON Lines to a sheet, through whatever envelopes the pages came in."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..errors import InputError
from .sheet import Sheet, dig, empty_rows, plain

MAX_DEPTH = 100
#: The keys under which envelopes hold their rows.
_ROWS = (
    *(
        "workflow_runs",
        "dag_runs",
        "task_instances",
        "executions",
        "observations",
        "items",
        "results",
    ),
    *("runs", "jobs", "calls", "records", "rows", "value", "data", "post", "patch"),
)
_MARKS_A_ROW = frozenset({"id", "run_id", "started_at", "ended_at", "duration", "custom_id"})
_TOTALS = ("total_count", "total_entries", "total", "meta.totalItems", "count")
_CURSORS = ("next_cursor", "nextPageToken", "cursors.next", "meta.cursor", "metadata.continue")
_GAP = re.compile(r"(?:\s|```)*")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def read_json(data: Any, start: int, origin: str, known: Collection[str]) -> Sheet:
    """Read the JSON values that follow one another from byte `start`."""
    if (table := _flat_lines(data, start)) is not None:
        columns = {name: table[name] for name in table.column_names if plain(name) in known}
        if len({plain(name) for name in columns}) == len(columns):
            return Sheet(
                origin,
                columns,
                headers=table.column_names,
                place=_record,
                empty=partial(empty_rows, table),
            )
    text = data[start:]
    if _depth(text) > MAX_DEPTH:
        raise InputError(
            f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels. Export fewer fields."
        )
    pages: list[dict[str, Any]] = []
    documents = _documents(text.decode(), origin, data[:start].count(b"\n"))
    records = [record for document in documents for record in _unwrap(document, pages, origin)]
    totals = [next((n for key in _TOTALS if type(n := dig(page, key)) is int), 0) for page in pages]
    return Sheet(
        origin,
        records=records,
        place=_record,
        total=max(totals, default=0) or None,
        more=bool(pages) and all(any(dig(page, key) for key in _CURSORS) for page in pages),
        exported_at=next(
            (page[key] for page in pages for key in ("as_of", "exported_at") if key in page), None
        ),
    )


def _record(row: int) -> str:
    return f"record {row + 1}"


def _flat_lines(data: Any, start: int) -> pa.Table | None:
    """Arrow's reading of JSON Lines whose every record has the flat shape of the first and last few."""
    lines = data[start : start + 2**16].split(b"\n")[:-1] + data[-(2**16) :].split(b"\n")[1:]
    kinds = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    if len(data) < 2**18:
        return None
    try:
        seen: dict[str, set[type]] = {}
        for line in filter(bytes.strip, lines):
            for key, value in json.loads(line).items():
                seen.setdefault(key, set()).update([] if value is None else [type(value)])
        schema = {
            key: kinds[float if float in types else next(iter(types), str)]
            for key, types in seen.items()
        }
        return pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.json.ReadOptions(block_size=2**22),
            pyarrow.json.ParseOptions(pa.schema(schema), unexpected_field_behavior="error"),
        )
    except (ValueError, KeyError, AttributeError, RecursionError):
        return None


def _depth(text: bytes) -> int:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _documents(text: str, origin: str, lines_above: int) -> Iterator[Any]:
    decode = json.JSONDecoder().raw_decode
    position = 0
    while position < len(text):
        try:
            document, position = decode(text, position)
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long")
            line = lines_above + getattr(error, "lineno", 1)
            raise InputError(
                f"{origin}, line {line}: invalid JSON ({cause}). The file may be cut off. Export it again."
            ) from None
        yield document
        position = gap.end() if (gap := _GAP.match(text, position)) else position


def _unwrap(value: Any, pages: list[dict[str, Any]], origin: str) -> Iterator[dict[str, Any]]:
    """Yield the rows inside `value`, and collect the envelopes around them in `pages`."""
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item, pages, origin)
    elif not isinstance(value, dict):
        raise InputError(
            f"{origin}: expected JSON objects, one for each row, but found {type(value).__name__}."
        )
    elif not _MARKS_A_ROW.isdisjoint(value):
        yield value
    elif keys := [key for key in _ROWS if isinstance(value.get(key), list)]:
        pages.append(value)
        for key in keys:
            yield from _unwrap(value[key], pages, origin)
    elif isinstance(value.get("data"), dict):
        yield from _unwrap(value["data"], pages, origin)
    elif value:
        yield value
