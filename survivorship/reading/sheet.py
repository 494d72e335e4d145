"""`Sheet`: the rows of one file, whatever held them, with columns found by forgiving names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, SupportsInt

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError


@lru_cache(maxsize=4096)
def plain(name: object) -> str:
    """A header or status word without its case, spaces and punctuation: `Started At` is `startedat`."""
    text = unicodedata.normalize("NFKC", str(name)).casefold().strip()
    if re.fullmatch(r"-?\d+(\.0)?", text):  # exit code -11 is not 11, and 1.0 is 1
        return text.removesuffix(".0")
    return re.sub(r"[\W_]+", "", text) or text


def plain_names(paths: Iterable[str]) -> set[str]:
    """The columns that some dotted paths may need: each whole path, and the field that it starts from."""
    return {plain(name) for path in paths for name in (path, path.split(".")[0])}


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path in nested dicts, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_empty(cells: Iterable[Any]) -> bool:
    """Whether a row has no value in any cell."""
    return all(cell is None or not str(cell).strip() for cell in cells)


def empty_rows(table: pa.Table, rows: np.ndarray) -> list[bool]:
    """`is_empty` for some rows of a table."""
    return [is_empty(row.values()) for row in table.take(rows).to_pylist()]


def nested(row: dict[str, Any]) -> dict[str, Any]:
    """A row whose keys are dotted paths, as `json_normalize` makes them, as the record that it came from."""
    record: dict[str, Any] = {}
    for path, value in row.items():
        if value is None:
            continue
        *parents, key = path.split(".")
        holder: Any = record
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder[key] = value
    return record


def as_array(values: Any) -> pa.Array:
    """Python values as an Arrow array. Mixed types become text, and nested values become nulls."""
    try:
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)):
            return array
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        pass
    texts = (
        None
        if v is None or isinstance(v, dict | list | np.ndarray) or v is pd.NA or v != v
        else str(v)
        for v in values
    )
    return pa.array([t and t.encode(errors="replace") for t in texts], pa.string())


@dataclass
class Sheet:
    """Rows from one source: Arrow `columns` for a table, or `records` for nested JSON."""

    origin: str
    columns: dict[str, pa.Array | pa.ChunkedArray] = field(default_factory=dict)
    records: list[dict[str, Any]] | None = None
    #: Every header in the source, including those of columns that were not loaded.
    headers: list[str] = field(default_factory=list)
    #: Where row `i` stands in the source, for messages.
    place: Callable[[int], str] = lambda i: f"row {i + 1}"
    #: Which of some rows are empty in every cell, loaded or not. By default the loaded columns decide.
    empty: Callable[[np.ndarray], Iterable[bool]] | None = None
    #: What the envelopes of a paged response say: the rows in all pages, and whether a page is missing.
    total: int | None = None
    more: bool = False
    exported_at: Any = None

    def __post_init__(self) -> None:
        if self.records is not None:
            self.headers = list({key: None for record in self.records for key in record})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()) if self.records is None else self.records)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for header in self.columns if self.records is None else self.headers:
            found.setdefault(plain(header), []).append(header)
        return found

    def find(self, names: Iterable[str]) -> str | None:
        """The source's spelling of the first of `names` that it has. A name may be a dotted path."""
        for name in names:
            if spellings := self._spellings.get(plain(name)):
                return name if name in spellings else spellings[0]
            deep = self.records is not None and "." in name and name.split(".")[0] in self.headers
            if deep and any(dig(record, name) is not None for record in self.records or ()):
                return name
        return None

    def get(self, *names: str) -> pa.Array | pa.ChunkedArray | None:
        """The first of the columns `names` that the source has."""
        name = self.find(names)
        if name is None or self.records is None:
            return None if name is None else self.columns[name]
        if name not in self.headers:
            return as_array([dig(record, name) for record in self.records])
        values = [record.get(name) for record in self.records]
        for other in set(self._spellings[plain(name)]) - {name}:
            values = [
                r.get(other) if v is None else v for v, r in zip(values, self.records, strict=True)
            ]
        return as_array(values)

    def as_records(self) -> list[dict[str, Any]]:
        """The rows as dicts. A table's keys are its headers in lower case."""
        if self.records is not None:
            return self.records
        return pa.table({name.lower(): column for name, column in self.columns.items()}).to_pylist()

    def blank(self, suspects: np.ndarray) -> np.ndarray:
        """Which of the `suspects`, a mask, hold nothing at all."""
        blank, rows = suspects.copy(), np.flatnonzero(suspects)
        if len(rows) and self.empty is not None:
            blank[rows] = list(self.empty(rows))
        elif self.records is not None:
            blank[rows] = [is_empty(self.records[row].values()) for row in rows]
        elif len(rows):
            blank[rows] = empty_rows(pa.table(self.columns), rows)
        return blank

    def error(self, problem: str, row: SupportsInt | None = None) -> InputError:
        """An error that names this source and, if given, the place of a row."""
        place = "" if row is None else f", {self.place(int(row))}"
        return InputError(f"{self.origin}{place}: {problem}")
