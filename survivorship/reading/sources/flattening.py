"""Nested records to flat columns with dotted names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from ..names import plain
from ..sheet import Cells, Record, Sheet

#: An object with more keys than this, over all records, holds data and not fields.
_MOST_FIELDS = 1000
_DEEPEST = 8
_NOTHING: Record = {}


def flatten(records: list[Record], path: tuple[str, ...] = ()) -> dict[str, Callable[[], Cells]]:
    """The dotted name of every field, and a function that collects its values.

    Most fields of an export are never used, so their values are not collected. Lists stay whole.

    >>> columns = flatten([{"id": 1, "state": {"name": "ok"}}, {"id": 2}])
    >>> {name: collect() for name, collect in columns.items()}
    {'id': [1, 2], 'state.name': ['ok', None]}
    """
    merged: Record = {}
    for record in records:
        merged.update(record)
    if path and len(merged) > _MOST_FIELDS:
        return {}

    spellings = defaultdict(list)
    for key in merged:
        spellings[plain(key)].append(key)
    columns: dict[str, Callable[[], Cells]] = {}
    for key, last in merged.items():
        here = (*path, str(key))
        example = last or next(filter(None, (record.get(key) for record in records)), None)
        if isinstance(example, dict) and len(here) < _DEEPEST:
            columns |= _flatten_object([record.get(key) for record in records], here)
        else:
            columns[".".join(here)] = partial(_collect, records, key, spellings[plain(key)])
    return columns


def _flatten_object(values: list[object], path: tuple[str, ...]) -> dict[str, Callable[[], Cells]]:
    """The fields of an object. A plain value that some records hold in its place comes first."""
    objects = [value if isinstance(value, dict) else _NOTHING for value in values]
    columns = flatten(objects, path)
    if any(value and not isinstance(value, dict) for value in values):
        return {".".join(path): lambda: values} | columns
    return columns


def _collect(records: list[Record], key: str, spellings: list[str]) -> list[object]:
    """The values of a field. Records from two writers may spell its name in two ways."""
    values = [record.get(key) for record in records]
    for other in set(spellings) - {key}:
        values = [record.get(key, record.get(other)) for record in records]
    return values


def read_records(records: list[Record], origin: str) -> Sheet:
    """The sheet with one row for each record."""
    columns = flatten(records)
    return Sheet(
        origin,
        list(columns),
        lambda names: [columns[name]() for name in names],
        where="its top-level records",
        place=lambda row: f"record {row + 1}",
        records=records,
    )
