"""Where in nested JSON the rows are: the outermost collection of records that have a status."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ...errors import InputError, quoted
from ..names import is_one_of, leaf, listed
from ..sheet import Likeness, Record, Wanted
from .flattening import read_records

#: The path of the documents themselves, as `rows=` spells it.
TOP = "."
#: A run's own list under one of these names holds its parts, and not further runs.
_PARTS = """steps? stages? tasks? phases? conditions history events logs? checks attempts? timing
    (state|status)_?(history|changes|es|s) transitions children nodes actions tests? tool_calls
    (init)?containers?(statuses)? messages artifacts"""
#: Lists under these names, side by side, are one collection that is filed by state.
_STATES = """succe(ss|eded)(ful|es)? fail(ed|ures?) errors? complete?d? finished running active
    pending queued waiting cancell?ed aborted timed_out passed post patch"""
#: So many records, spread over a collection, show what it holds.
_SAMPLE = 200


class Collection(NamedTuple):
    """The records at one path, from all documents."""

    path: str
    records: list[Record]
    #: The objects around them, one list for each level.
    pages: list[list[Record]]
    #: Whether the records have been seen to have the required column.
    has_key: bool = False


def find_rows(documents: list[object], origin: str, wanted: Wanted) -> Collection:
    """The collection that holds the rows. If none has a status, the one that comes closest."""
    records = _records_in(documents)
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{origin}: expected JSON objects, one for each row.")
    top = Collection("", [record for record in records if record], [])
    if wanted.rows is not None:
        return _at_path(top, wanted.rows, origin)
    return _Search(origin, wanted).outermost(_by_row(top, wanted))


def _records_in(values: list[Any]) -> list[Any]:
    """The items of a list, and of lists within it."""
    while list in map(type, values):
        values = list(chain.from_iterable(map(_as_list, values)))
    return values


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _by_row(top: Collection, wanted: Wanted) -> Collection:
    """Records from a document that is laid out by column, as `DataFrame.to_json` writes it."""
    match top.records:
        case [{"columns": [str(), *_] as names, "data": [list(), *_] as rows}]:
            rows = [dict(zip(names, _records_in([row]), strict=False)) for row in rows]
            return Collection("data", rows, [])
        case [columns] if any(map(wanted.is_key, columns)) and _are_columns(columns.values()):
            rows = [
                {name: column[label] for name, column in columns.items()}
                for label in _labels(next(iter(columns.values())))
            ]
            return Collection("its columns", rows, [])
    return top


def _labels(column: object) -> list[object]:
    """The row labels of a column that is a list or an object."""
    match column:
        case dict():
            return list(column)
        case list():
            return list(range(len(column)))
    return []


def _are_columns(values: Iterable[object]) -> bool:
    first, *others = map(_labels, values)
    return bool(first) and all(labels == first for labels in others)


def _is_keyed_by_id(value: Record) -> bool:
    """Whether an object's values are like records, so that its keys are ids and not fields."""
    members = [member for member in value.values() if isinstance(member, dict)]
    if len(members) < max(2, len(value) - 1):
        return False
    shared = set(members[0]).intersection(*members)
    return 2 * len(shared) >= max(min(map(len, members)), 1)


def _inside(parent: Collection) -> list[Collection]:
    """The collections one level down: each list of records, at any depth of objects."""
    found: dict[str, list[Record]] = defaultdict(list)
    for record in parent.records:
        for path, items in _lists_in(record, parent.path, is_single=len(parent.records) == 1):
            found[path] += [item for item in _records_in(items) if isinstance(item, dict)]
    pages = [*parent.pages, parent.records]
    return [Collection(path.lstrip("."), records, pages) for path, records in found.items()]


def _lists_in(value: object, path: str, is_single: bool) -> Iterator[tuple[str, list]]:
    """Each list with its path. In a single document, an object that is keyed by id is one too."""
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict) and is_single and _is_keyed_by_id(value):
        yield f"{path}.*", list(value.values())
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _lists_in(member, f"{path}.{key}", is_single)


def _union(collections: list[Collection]) -> Collection:
    path = ", ".join(collection.path for collection in collections)
    records = [record for collection in collections for record in collection.records]
    return collections[0]._replace(path=path, records=records)


def _at_path(top: Collection, path: str, origin: str) -> Collection:
    """The collection at a dotted path that the user gave. `*` stands for every key."""
    values: list[object] = list(top.records)
    pages = []
    for key in filter(None, path.split(".")):
        holders = [value for value in _records_in(values) if isinstance(value, dict)]
        pages.append(holders)
        values = [
            member for holder in holders for name, member in holder.items() if key in (name, "*")
        ]
    if not any(isinstance(value, dict | list) for value in values):
        lists = listed(collection.path for collection in _inside(top))
        raise InputError(
            f"{origin}: there are no records at rows={quoted(path)}. There are lists at: {lists}.",
            {"rows": ""},
        )
    records = [value for value in _records_in(values) if isinstance(value, dict)]
    return Collection(path, records, pages)


class _Search(NamedTuple):
    origin: str
    wanted: Wanted

    def likeness(self, collection: Collection) -> Likeness:
        step = len(collection.records) // _SAMPLE + 1
        return self.wanted.judge(read_records(collection.records[::step], self.origin))

    def outermost(self, here: Collection) -> Collection:
        """The rows: `here`, or a collection inside it."""
        own = self.likeness(here)
        here = here._replace(has_key=own.has_key)
        is_like_a_run = own.has_key and (own.has_id or own.has_times)
        is_single = len(here.records) == 1
        if own.is_known or (is_like_a_run and own.has_times and not is_single):
            return here

        inside = _inside(here)
        if is_like_a_run:
            inside = [each for each in inside if not is_one_of(leaf(each.path), _PARTS)]
        inside = [self.outermost(each) for each in inside]
        with_key = [each for each in inside if each.has_key]

        # A document's own status, or an "ok" on every page, is not that of a run.
        if with_key and (is_single or own.all_ok or not own.has_key):
            return self._one_of(with_key)
        if with_key:
            raise self._ambiguous([here, *with_key])

        # Nothing inside has a status. A page then gives its largest list, which may be empty,
        # so that a refusal names the columns of the real rows.
        largest = max(inside, key=lambda each: len(each.records), default=here)
        is_page = not is_like_a_run and (own.all_ok or not own.has_key)
        if is_page and (is_single or len(largest.records) > len(here.records)):
            return largest
        return here

    def _one_of(self, readings: list[Collection]) -> Collection:
        """Collections side by side are one if they have one name, or are named for states."""
        wholes = [each for each in readings if not is_one_of(leaf(each.path), _PARTS)] or readings
        names = {leaf(each.path) for each in wholes}
        if len(names) == 1 or all(is_one_of(name, _STATES) for name in names):
            return _union(wholes)
        raise self._ambiguous(wholes)

    def _ambiguous(self, readings: list[Collection]) -> InputError:
        paths = [each.path or TOP for each in readings]
        return InputError(
            f"{self.origin}: the rows could be at {listed(paths)}. "
            f"Say which, as in rows={quoted(paths[0])} (--rows).",
            {"rows": ""},
        )
