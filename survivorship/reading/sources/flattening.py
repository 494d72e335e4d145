"""Nested records to flat columns with dotted names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import repeat

from ..names import plain
from ..sheet import Cells, Record, Sheet

#: An object with more keys than this, over all records, holds data and not fields.
_MOST_FIELDS = 1000
_DEEPEST = 8
_NOTHING: Record = {}


def flatten(records: list[Record]) -> dict[str, Callable[[], Cells]]:
    """The dotted name of every field, and a function that collects its values.

    Most fields of an export are never used, so their values are not collected. Lists stay whole.

    >>> columns = flatten([{"id": 1, "state": {"name": "ok"}}, {"id": 2}])
    >>> {name: collect() for name, collect in columns.items()}
    {'id': [1, 2], 'state.name': ['ok', None]}
    """
    return _fields(records, lambda: records, ())


def _fields(
    objects: list[Record], of_each_row: Callable[[], list[Record]], path: tuple[str, ...]
) -> dict[str, Callable[[], Cells]]:
    """The fields of the `objects` at a path. `of_each_row` gives one for every row."""
    merged: Record = {}
    for each in objects:
        merged |= each
    if path and len(merged) > _MOST_FIELDS:
        return {}

    spellings = defaultdict(list)
    for key in merged:
        spellings[plain(key)].append(key)
    columns: dict[str, Callable[[], Cells]] = {}
    for key, last in merged.items():
        here = (*path, str(key))
        collect = partial(_collect, of_each_row, key, spellings[plain(key)])
        filled = filter(None, map(dict.get, objects, repeat(key)))
        may_nest = (not last or isinstance(last, dict)) and len(here) < _DEEPEST
        values = list(filled) if may_nest else []
        inner = [value for value in values if isinstance(value, dict)]
        # A plain value that some records hold in place of an object comes first.
        if not inner or len(inner) < len(values):
            columns[".".join(here)] = collect
        columns |= _fields(inner, partial(_as_objects, collect), here)
    return columns


def _as_objects(collect: Callable[[], list[object]]) -> list[Record]:
    return [value if isinstance(value, dict) else _NOTHING for value in collect()]


def _collect(
    of_each_row: Callable[[], list[Record]], key: str, spellings: list[str]
) -> list[object]:
    """The values of a field. Records from two writers may spell its name in two ways."""
    records = of_each_row()
    values = list(map(dict.get, records, repeat(key)))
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
