"""CSV, TSV and their relatives to a sheet. Arrow parses them, and no row is lost."""

from __future__ import annotations

import csv
import mmap
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ..sheet import Column, Sheet, Wanted
from .header import HEADER_WITHIN, find_header, no_header, usual

_SEPARATORS = ",;\t|"
#: Files with these separators are often written with no quoting at all.
_MAY_BE_BARE = "\t|"
#: The header is looked for in lines cut to this length, which the `csv` module can take.
_LONGEST_LINE = 2**16
#: Marks a separator that is part of a value, in a file with no quoting.
_ESCAPE = "\x1f"
_CUT_OFF = (
    "The file seems to be cut off mid-record. "
    "Export it again, or end a whole last row with a newline."
)


class _Header(NamedTuple):
    """The header under one separator. The fields that rank separators come first."""

    has_key: bool
    cells_in_full_rows: int
    line: int | None
    separator: str
    names: list[str]


def read_delimited(data: bytes | mmap.mmap, origin: str, wanted: Wanted) -> Sheet:
    """The table under the header of a text file."""
    lines = data[: 2**20].splitlines(keepends=True)[:HEADER_WITHIN]
    texts = [line[:_LONGEST_LINE].decode("utf-8-sig", errors="replace") for line in lines]
    headers = [_header(texts, separator, wanted) for separator in _SEPARATORS]
    header = max(headers, key=lambda each: (each.has_key, each.cells_in_full_rows))
    if header.line is None:
        raise no_header(origin)
    if len(header.names) == 1 and re.search(r"\S  +\S", header.names[0]):
        raise InputError(
            f"{origin}: the columns are lined up with spaces, which cuts and merges values. "
            "Export it as CSV or JSON: for sacct, add -P."
        )

    offset = sum(map(len, lines[: header.line + 1]))
    body = _Body(pa.py_buffer(data)[offset:], header, header.line + 2, origin)
    if data.find(b'"', offset) >= 0:
        body.settle_quoting(is_spaced=data.find(f'{header.separator} "'.encode(), offset) >= 0)
    where = f"the lines under the header on line {header.line + 1}"
    return Sheet(origin, header.names, body.columns, where, body.place)


def _header(lines: list[str], separator: str, wanted: Wanted) -> _Header:
    rows = [
        [cell.strip() for cell in row]
        for line in lines
        for row in csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
    ]
    widths = [len(row) for row in rows]
    width = usual(widths)
    line = find_header(rows, wanted)
    names = [] if line is None else rows[line]
    has_key = any(map(wanted.is_key, names))
    return _Header(has_key, width * widths.count(width), line, separator, names)


@dataclass
class _Body:
    """The text under a header."""

    text: pa.Buffer
    header: _Header
    first_line: int
    origin: str
    is_quoted: bool = False

    def settle_quoting(self, is_spaced: bool) -> None:
        """Decide whether the quotes in the text enclose values, or are only part of them."""
        separator = self.header.separator
        if is_spaced:  # Arrow knows a quoted value only right after its separator
            opening = f'{separator}"'.encode()
            self.text = pa.py_buffer(self.text.to_pybytes().replace(opening[:1] + b' "', opening))
        whole = pa.Array.from_buffers(
            pa.large_binary(), 1, [None, pa.array([0, len(self.text)]).buffers()[1], self.text]
        )
        self.is_quoted = pc.match_substring_regex(whole, self._well_quoted())[0].as_py()
        if not self.is_quoted and separator not in _MAY_BE_BARE:
            raise InputError(
                f"{self.origin}: broken quoting. A value opens with a quote that is not closed "
                "before a separator. Is the file cut off? Export it again."
            )

    def _well_quoted(self) -> str:
        """A pattern for text in which no stray quote can swallow the rows after it."""
        mark = f"\\x{ord(self.header.separator):02x}"
        unquoted = rf'([^"{mark}\r\n][^{mark}\r\n]*)?'
        on_one_line = rf'"([^"\r\n]|"")*"{unquoted}'
        over_lines = '"([^"]|"")*"'
        if self.header.separator in _MAY_BE_BARE:  # a value does not hold a whole row
            cell = f'([^"{mark}]|"")*'
            most = min(max(len(self.header.names) - 2, 0), 100)
            over_lines = f'"{cell}({mark}{cell}){{0,{most}}}"'
        value = f"({unquoted}|{on_one_line}|{over_lines})"
        return rf"\A{value}([{mark}\r\n]{value})*\z"

    def columns(self, names: list[str]) -> list[Column]:
        """Some columns, as text."""
        positions = [str(self.header.names.index(name)) for name in names]
        try:
            table = self._parse(self.text, positions)
        except pa.ArrowInvalid:
            self.text = self._evened()
            table = self._parse(self.text, positions, block_size=len(self.text) + 1)
        last = str(len(self.header.names) - 1)
        if self._ends_mid_line() and last in positions and _ends_short(table[last]):
            place = f"{self.origin}, {self.place(len(table) - 1)}"
            raise InputError(f"{place}: the last value is shorter than the others. {_CUT_OFF}")
        return table.columns

    def _parse(
        self,
        text: pa.Buffer,
        positions: list[str],
        block_size: int = 2**22,
        on_ragged_row: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
    ) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(len(self.header.names))],
                block_size=min(block_size, 2**30),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.header.separator,
                quote_char=self.is_quoted and '"',
                escape_char=self.header.separator == "|" and _ESCAPE,
                newlines_in_values=self.is_quoted,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.string()),
                include_columns=positions,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _ends_mid_line(self) -> bool:
        return self.text[-1:].to_pybytes() not in b"\r\n"

    def _rows(self) -> Iterator[tuple[int, str]]:
        """The line number and the text of each row. A quoted value may span several lines."""
        mark = re.escape(self.header.separator)
        quoted = r'(?:"[^"]*+")*+' if self.is_quoted else ""
        value = rf"{quoted}[^{mark}\r\n]*+"
        rows = re.finditer(rf"({value}(?:{mark}{value})*+)(?:\r\n|\r|\n|\Z)", self._decoded())
        line = self.first_line
        for row in rows:
            yield line, row[1]
            line += 1 + row[1].count("\n")

    def _decoded(self) -> str:
        return self.text.to_pybytes().decode()

    def place(self, row: int) -> str:
        lines = (line for line, text in self._rows() if text)
        return f"line {next(islice(lines, row, None))}"

    def _evened(self) -> pa.Buffer:
        """The text with every row as wide as the header."""
        rows = list(self._rows())
        widths: dict[str, int] = {}

        def remember(row: pyarrow.csv.InvalidRow) -> str:
            widths[row.text] = row.actual_columns
            return "skip"

        self._parse(self.text, ["0"], len(self.text) + 1, remember)
        line, last = next((row for row in reversed(rows) if row[1]), (0, ""))
        is_short = widths.get(last, len(self.header.names)) < len(self.header.names)
        if self._ends_mid_line() and is_short and last.strip("` "):
            raise InputError(f"{self.origin}, line {line}: too few fields. {_CUT_OFF}")
        evened = [
            self._even(text, widths[text], line) if text in widths else text for line, text in rows
        ]
        return pa.py_buffer("\n".join(evened).encode())

    def _even(self, row: str, width: int, line: int) -> str:
        separator = self.header.separator
        columns = len(self.header.names)
        if width < columns:
            return row + separator * (columns - width)
        kept, *extra = row.rsplit(separator, width - columns)
        if not "".join(extra).strip(' "'):
            return kept
        if row.startswith("# "):
            return "#" + separator * (columns - 1)
        if separator == "|":  # sacct lets the job name in its last column hold the separator
            return (_ESCAPE + separator).join([kept, *extra])
        raise InputError(
            f"{self.origin}, line {line}: {width} fields under {columns} column names. "
            "Put quotes around values that hold the separator."
        )


def _ends_short(column: Column) -> bool:
    """Whether the last cell is the beginning of a time, under times that are all longer."""
    *others, last = column[-50:].to_pylist() or [None]
    times = [cell for cell in others if re.match(r"\d{10}|\d{4}-\d\d-\d\d", cell or "")]
    shortest = min((len(re.sub(r"\.\d+", "", time)) for time in times), default=0)
    return bool(re.fullmatch(r"[1-9].*(?<!Z)", last or "")) and len(last) < shortest
