"""CSV, TSV and their relatives to a sheet: find the header and the separator, and lose no row."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from .sheet import Sheet, as_array, is_empty, plain

_HEADER_WITHIN = 50
#: A line of one cell that is no row: a comment or a Markdown fence. `#1234` is a build's number.
_COMMENT = re.compile(r"#(?!\d)|```")
_CUT_OFF = "The file seems to be cut off mid-record. Export it again, or end a whole last row with a newline."


def _known_in(cells: Iterable[Any], known: Collection[str]) -> int:
    return len({plain(cell) for cell in cells if plain(cell) in known})


def _wanted(headers: Sequence[str], origin: str, known: Collection[str]) -> dict[str, int]:
    wanted = [(name, i) for i, name in enumerate(headers) if plain(name) in known]
    if len(dict(wanted)) < len(wanted):
        raise InputError(f"{origin}: two columns have the same name. Drop or rename one.")
    return dict(wanted)


def read_delimited(data: Any, origin: str, known: Collection[str]) -> Sheet:
    """Read with Arrow, or row by row when the rows are ragged or oddly quoted."""
    lines = data[: 2**18].splitlines(keepends=True)[:_HEADER_WITHIN]
    texts = [line[: 2**16].decode("utf-8-sig", errors="replace").rstrip("\r\n") for line in lines]
    splits = [
        (top, separator, [cell.strip() for cell in cells])
        for top, text in enumerate(texts)
        for separator in ",;\t|"
        for cells in csv.reader([text], delimiter=separator, skipinitialspace=True)
    ]
    top, separator, headers = max(splits, key=lambda s: (_known_in(s[2], known), -s[0], len(s[2])))
    wanted = _wanted(headers, origin, known)
    if not wanted:
        return Sheet(origin, headers=headers)
    offset = sum(map(len, lines[: top + 1]))
    body = pa.py_buffer(data)[offset:]
    # sacct quotes nothing, and lets the job name in its last column hold the separator.
    bare = separator == "|" and '"' not in texts[top]
    has_quotes = not bare and data.find(b'"', offset) >= 0
    unpaired = has_quotes and np.count_nonzero(np.frombuffer(body, np.uint8) == ord('"')) % 2
    spaced = has_quotes and data.find(f'{separator} "'.encode(), offset) >= 0

    def rows(errors: str = "replace") -> list[list[str]]:
        text = io.StringIO(body.to_pybytes().decode(errors=errors), newline="")
        quoting: Any = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
        reader = csv.reader(
            text, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        try:
            return list(reader)
        except csv.Error as error:
            place = f"{origin}, line {top + 1 + reader.line_num}"
            raise InputError(
                f"{place}: broken quoting ({error}). Is the file cut off? Export it again."
            ) from None

    table = (
        None if unpaired or spaced else _by_arrow(body, separator, len(headers), wanted, has_quotes)
    )
    if table is None:
        grid = rows("strict")
        if (
            grid
            and data[-1:] not in b"\r\n"
            and "".join(grid[-1]).strip("` ")
            and len(grid[-1]) < len(headers)
        ):
            raise InputError(f"{origin}, line {top + 1 + len(grid)}: too few fields. {_CUT_OFF}")
        if bare:
            grid = [[*row[: len(headers) - 1], "|".join(row[len(headers) - 1 :])] for row in grid]
        sheet = _below(headers, grid, top, origin, known)
    else:
        sheet = Sheet(origin, dict(zip(wanted, table.columns, strict=True)), headers=headers)
        sheet.place = lambda i: f"line {top + 2 + [n for n, row in enumerate(rows()) if row][i]}"
        sheet.empty = lambda which: map(
            is_empty, map([row for row in rows() if row].__getitem__, which)
        )
    if (
        data[-1:] not in b"\r\n"
        and headers[-1] in wanted
        and _ends_short(sheet.columns[headers[-1]])
    ):
        raise sheet.error(f"the last value is shorter than the others. {_CUT_OFF}", len(sheet) - 1)
    return sheet


def _by_arrow(
    body: pa.Buffer, separator: str, width: int, wanted: dict[str, int], quotes: bool
) -> Any:
    names = [str(i) for i in wanted.values()]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=[str(i) for i in range(width)], block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char='"' if quotes else False, newlines_in_values=quotes
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _ends_short(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether the last cell is the beginning of a time, under times that are all longer."""
    *others, last = column[-50:].to_pylist() or [None]
    others = [cell for cell in others if cell and re.match(r"\d{10}|\d{4}-\d\d-\d\d", cell)]
    return bool(last and others and last[0].isdigit() and last != "0") and (
        len(last) < min(len(re.sub(r"\.\d+", "", cell)) for cell in others)
        and not last.endswith("Z")
    )


def sheet_from_rows(grid: Sequence[Sequence[Any]], origin: str, known: Collection[str]) -> Sheet:
    """The table in a grid of cells, whose header is the early row with the most known names."""
    if not grid:
        return Sheet(origin)
    top = max(range(min(len(grid), _HEADER_WITHIN)), key=lambda i: _known_in(grid[i], known))
    return _below([str(cell).strip() for cell in grid[top]], grid[top + 1 :], top, origin, known)


def _below(
    headers: list[str], grid: Sequence[Sequence[Any]], top: int, origin: str, known: Collection[str]
) -> Sheet:
    numbers, rows = [], []
    for number, row in enumerate(grid, top + 2):
        if len(row) > len(headers) and any(cell.strip() for cell in row[len(headers) :]):
            raise InputError(
                f"{origin}, line {number}: {len(row)} fields under {len(headers)} column names. "
                "Put quotes around values that hold the separator."
            )
        if len(row) > 1 or (row and not _COMMENT.match(str(row[0]))):
            numbers.append(number)
            rows.append(row)
    columns = {
        name: as_array([row[i] if i < len(row) and row[i] != "" else None for row in rows])
        for name, i in _wanted(headers, origin, known).items()
    }
    return Sheet(
        origin,
        columns,
        headers=headers,
        place=lambda i: f"line {numbers[i]}",
        empty=lambda which: (is_empty(rows[i]) for i in which),
    )
