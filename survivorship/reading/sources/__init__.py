"""Whatever holds an export, to sheets. The content decides the format, and never a file's name."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Protocol, TypeAlias

import pandas as pd
import pyarrow as pa

from ...errors import InputError
from ...runs import Runs
from ..sheet import Record, Sheet, Wanted
from ..tally import Tally
from .documents import read_documents
from .files import read_path
from .frames import read_arrow, read_frame


class ArrowFrame(Protocol):
    """A frame that offers the Arrow interface, as those of polars, DuckDB and Ibis do."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


OneSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | ArrowFrame | Runs | Record | Sheet
Source: TypeAlias = OneSource | list[OneSource] | tuple[OneSource, ...]
#: What messages call the sources that are not files.
IN_MEMORY = ("the DataFrame", "the frame", "the records")
_MOST_NAMED = 3


def files_of(sheets: list[Sheet]) -> str:
    """The names of the files that some sheets came from, with no folders."""
    names = list(dict.fromkeys(sheet.origin for sheet in sheets if sheet.origin not in IN_MEMORY))
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1:,} more files"
    return ", ".join(names)


def load(source: Source, wanted: Wanted, tally: Tally) -> list[Sheet]:
    """One sheet for each file or frame in `source`."""
    match source:
        case str() | os.PathLike():
            return read_path(os.fspath(source), wanted, tally)
        case Sheet():
            return [source]
        case pd.DataFrame():
            return [read_frame(source)]
        case Runs():
            source.need_rows("Joining runs")
            return [replace(read_frame(source.table), origin=source.source or IN_MEMORY[0])]
        case dict():
            return [read_documents([source], "the records", wanted)]
        case [dict(), *_]:
            return [read_documents(list(source), "the records", wanted)]
        case [_, *_]:
            return [sheet for item in source for sheet in load(item, wanted, tally)]
    if hasattr(source, "__arrow_c_stream__"):
        return [read_arrow(pa.table(source), "the frame")]
    raise InputError(
        "Expected a path, a glob, a DataFrame, Runs, or a list of some of them, "
        f"not {type(source).__name__}."
    )
