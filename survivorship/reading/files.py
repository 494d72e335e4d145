"""Paths, globs and DataFrames to sheets. The content decides the format, not the file's name."""

from __future__ import annotations

import glob
import gzip
import io
import mmap
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from .delimited import read_delimited, sheet_from_rows
from .documents import read_json
from .sheet import Sheet, as_array, empty_rows, is_empty, nested, plain

MAX_BYTES = 2 * 2**30
#: Past `_SMALL` bytes, a compressed file may grow at most this many times.
MAX_EXPANSION, _SMALL = 200, 128 * 2**20
MAX_ROWS = 50_000_000
MAX_CELLS = 100_000_000
_SPLIT = "Export a shorter window, or query it as an Ibis table."
# JSON may follow a few log lines, as in the output of Airflow's command line.
_JSON_START = re.compile(rb'(?:\A\xef\xbb\xbf|^|\r)[ \t]*(\{\s*["}]|\[\s*[\[{\]])', re.MULTILINE)


def load(source: Any, known: Collection[str]) -> list[Sheet]:
    """One sheet for each file or DataFrame in `source`.

    `known` holds the `plain` names of the columns that matter. They locate the header of a table,
    and no other column of a table is loaded.
    """
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, known)]
    if isinstance(source, list | tuple) and source:
        if all(isinstance(item, dict) for item in source):
            return [Sheet("the records", records=list(source))]
        return [sheet for item in source for sheet in load(item, known)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Expected a path, a glob, a list of them or a DataFrame, not {type(source).__name__}."
        )
    pattern = os.path.expanduser(source)
    paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not paths:
        raise InputError(f"{source}: no such file. Check the path.")
    return [_from_file(Path(path), known) for path in paths]


def _from_file(path: Path, known: Collection[str]) -> Sheet:
    origin = path.name
    try:
        data = _contents(path)
        if data[:4] == b"PAR1":
            return _from_parquet(data, origin, known)
        if data[:4] == b"PK\x03\x04":
            return _from_workbook(data, origin, known)
        head = data[: 2**16]
        if not head.strip(b"\xef\xbb\xbf \t\r\n"):
            raise InputError(
                f"{origin}: the file is empty. Check that the export command succeeded."
            )
        if head.count(b"\0") > len(head) // 20:
            raise UnicodeError
        start = _JSON_START.search(head)
        if start and not any(plain(word) in known for word in _first_cells(head[: start.start(1)])):
            return read_json(data, start.start(1), origin, known)
        return read_delimited(data, origin, known)
    except UnicodeError:
        raise InputError(
            f"{origin}: this is not UTF-8 text. Save it as UTF-8, xlsx or Parquet."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pa.ArrowException):
        raise InputError(f"{origin}: the file is damaged or cut off. Export it again.") from None
    except OSError as error:
        cause = error.strerror or "the file is damaged"
        raise InputError(
            f"{origin}: {cause}. Name a readable file, or a glob such as folder/*.json."
        ) from None


def _first_cells(head: bytes) -> list[str]:
    return re.split(r"[,;|\t\r\n]", head.decode(errors="replace"))


def _check_size(origin: str, size: int, packed: int | None = None) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{origin}: larger than the limit of {MAX_BYTES // 2**30} GiB. {_SPLIT}")
    if packed is not None and size > max(_SMALL, packed * MAX_EXPANSION):
        raise InputError(
            f"{origin}: unpacks past the limit of {MAX_EXPANSION} times its size. {_SPLIT}"
        )


def _contents(path: Path) -> Any:
    """The bytes of a file, mapped where possible and unpacked if gzipped."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        _check_size(path.name, size)
        data: Any = (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if size
            else file.read(MAX_BYTES + 1)
        )
    _check_size(path.name, len(data))
    if data[:2] != b"\x1f\x8b":
        return data
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as stream:
        while block := stream.read(2**24):
            unpacked.write(block)
            _check_size(path.name, unpacked.tell(), len(data))
    return unpacked.getvalue()


def _from_frame(frame: pd.DataFrame, known: Collection[str]) -> Sheet:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    wanted = [name for name in frame.columns if plain(name) in known]
    if len(set(wanted)) < len(wanted):
        raise InputError("the DataFrame: two columns have the same name. Drop or rename one.")
    holders = [
        i
        for i, name in enumerate(frame)
        if plain(name.split(".")[0]) in known and frame.dtypes.iloc[i] == "O"
    ]
    if any(isinstance(value, dict | list) for i in holders for value in frame.iloc[:100, i]):
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return Sheet("the DataFrame", records=list(map(nested, rows)))

    def empty(rows: np.ndarray) -> Iterable[bool]:
        return (is_empty(row.dropna()) for _, row in frame.iloc[rows].iterrows())

    columns = {name: as_array(frame[name]) for name in wanted}
    return Sheet("the DataFrame", columns, headers=list(frame.columns), empty=empty)


def _from_parquet(data: Any, origin: str, known: Collection[str]) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(pa.py_buffer(data)))
    if file.metadata.num_rows > MAX_ROWS:
        raise InputError(f"{origin}: more rows than the limit of {MAX_ROWS:,}. {_SPLIT}")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _check_size(origin, sum(group.total_byte_size for group in groups), len(data))
    headers = file.schema_arrow.names
    table = file.read([name for name in headers if plain(name) in known])

    def empty(rows: np.ndarray) -> Iterable[bool]:
        return empty_rows(file.read(), rows)

    if any(pa.types.is_nested(kind) for kind in table.schema.types):
        return Sheet(origin, records=table.to_pylist(), empty=empty)
    columns = {
        name: as_array(column.to_pylist())
        if isinstance(column.type, pa.BaseExtensionType)
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return Sheet(origin, columns, headers=headers, empty=empty)


def _from_workbook(data: Any, origin: str, known: Collection[str]) -> Sheet:
    """The worksheet whose header has the most known columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(origin, sum(member.file_size for member in archive.infolist()), len(data))
        for member in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            corner = re.search(
                rb'<dimension ref="\w+:([A-Z]+)(\d+)', archive.open(member).read(4096)
            )
            if corner and (int(corner[1], 36) - 9) * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"{origin}: a sheet spans more than the limit of {MAX_CELLS:,} cells. {_SPLIT}"
                )
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        with warnings.catch_warnings(
            action="ignore", category=DeprecationWarning
        ):  # of an option we do not use
            grids = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except CalamineError:
        raise InputError(
            f"{origin}: this is not a readable xlsx workbook. Unzip it, or save it again."
        ) from None
    sheets = {name: sheet_from_rows(grid, origin, known) for name, grid in grids.items()}
    most = max(len(sheet.columns) for sheet in sheets.values())
    best = [name for name, sheet in sheets.items() if len(sheet.columns) == most]
    if len(best) > 1 and most:
        raise InputError(
            f"{origin}: the sheets {best} all hold such a table. Save each as a file of its own."
        )
    return sheets[best[0]]
