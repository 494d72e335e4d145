"""The rows under the header of a CSV file. Arrow parses them, and no row is lost.

The text is cut into pieces of whole rows. They are parsed side by side, and a closer look at an
odd row costs one piece and not the file.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ..sheet import Column
from .limits import forget

#: Arrow takes about a millisecond to start on a piece, so much smaller ones are slower.
PIECE_BYTES = 2**23
#: Files with these separators are often written with no quoting at all.
_MAY_BE_BARE = "\t|"
#: Marks a separator that is part of a value, in a file with no quoting.
_ESCAPE = "\x1f"
_CUT_OFF = (
    "The file seems to be cut off mid-record. "
    "Export it again, or end a whole last row with a newline."
)


class _OpenQuoteError(InputError):
    """A quote is not closed within its piece."""


class Body:
    """The text of a file from byte `start`, as columns of text."""

    def __init__(
        self, data: bytes | mmap.mmap, start: int, separator: str, names: list[str], origin: str
    ) -> None:
        self.data = data
        self.separator = separator
        self.names = names
        self.origin = origin
        self.whole = slice(start, len(data))

        self.is_quoted = data.find(b'"', start) >= 0
        self.is_spaced = self.is_quoted and f"{separator} ".encode() in data[: start + 2**16]
        if self.is_quoted and separator in _MAY_BE_BARE:
            self.is_quoted = self._is_well_quoted(self._text(self.whole))
        # Counting quotes takes 0.02 s for a million rows, so it waits for a sign that it is needed.
        self.pieces = self._cut(by_quotes=self.is_quoted and self._has_open_line())
        #: The first row of each piece, once they have been parsed.
        self.first_rows = np.zeros(1, int)

    def columns(self, names: list[str]) -> list[Column]:
        """Some columns, as text."""
        tables = self._parse_all(names)
        self.first_rows = np.cumsum([0, *map(len, tables[:-1])])
        table = pa.concat_tables(tables)

        last = dict(zip(names, table.columns, strict=True)).get(self.names[-1])
        if self._ends_mid_line() and last is not None and _ends_short(last):
            place = f"{self.origin}, {self.place(len(table) - 1)}"
            raise InputError(f"{place}: the last value is shorter than the others. {_CUT_OFF}")
        return table.columns

    def cells_at(self, names: list[str], rows: np.ndarray) -> list[Column]:
        """Some columns at some rows, in rising order. Only the pieces that hold them are parsed."""
        in_each = np.split(rows, rows.searchsorted(self.first_rows[1:]))
        tables = [
            self._parse(names, piece).take(some - first)
            for piece, first, some in zip(self.pieces, self.first_rows, in_each, strict=False)
            if len(some) or piece == self.pieces[0]
        ]
        return pa.concat_tables(tables).columns

    def place(self, row: int) -> str:
        piece = self.first_rows.searchsorted(row, side="right") - 1
        return self._place_in(self.pieces[piece], row - self.first_rows[piece])

    def _has_open_line(self) -> bool:
        """Whether one of the first lines leaves a quote open."""
        top = self.data[self.whole.start : self.whole.start + PIECE_BYTES // 32]
        return any(line.count(b'"') % 2 for line in top.split(b"\n")[:-1])

    def _cut(self, by_quotes: bool) -> list[slice]:
        """Pieces that end with a line. With `by_quotes`, they hold an even number of quotes."""
        edges = [self.whole.start]
        while edges[-1] < len(self.data):
            start = edges[-1]
            end = self._line_end(start + PIECE_BYTES)
            quotes = by_quotes and _count('"', memoryview(self.data)[start:end])
            while quotes % 2 and end < len(self.data):
                line = self.data[end : self._line_end(end)]
                quotes += line.count(b'"')
                end += len(line)
            edges.append(end)
        return [slice(start, end) for start, end in pairwise(edges)] or [self.whole]

    def _line_end(self, position: int) -> int:
        return self.data.find(b"\n", position) + 1 or len(self.data)

    def _ends_mid_line(self) -> bool:
        return self.data[-1:] not in b"\r\n"

    def _text(self, piece: slice) -> pa.Buffer:
        if self.is_spaced:  # Arrow knows a quoted value only right after its separator
            mark = self.separator.encode()
            return pa.py_buffer(self.data[piece].replace(mark + b' "', mark + b'"'))
        return pa.py_buffer(self.data)[piece]

    def _parse_all(self, names: list[str]) -> list[pa.Table]:
        """A table for each piece. A cut inside a value leaves a quote open, and is made again."""
        with suppress(_OpenQuoteError):
            return self._parse_pieces(names)
        self.pieces = self._cut(by_quotes=True)
        with suppress(_OpenQuoteError):
            return self._parse_pieces(names)
        self.pieces = [self.whole]  # a quote inside a value, as in 5", misleads the count
        return self._parse_pieces(names)

    def _parse_pieces(self, names: list[str]) -> list[pa.Table]:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(partial(self._parse, names), self.pieces))

    def _parse(self, names: list[str], piece: slice) -> pa.Table:
        """The rows of one piece, each as wide as the header."""
        text = self._text(piece)
        ragged: list[pyarrow.csv.InvalidRow] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        try:
            table = self._by_arrow(names, text)
        except pa.ArrowInvalid:
            text.to_pybytes().decode()  # Arrow's error may mean that this is not UTF-8
            table = self._by_arrow(names, text, set_aside)
        if self.is_quoted:
            self._check_quoting(text, len(table) + len(ragged))
        forget(self.data, piece)
        return self._with_ragged_rows(table, ragged, names, piece) if ragged else table

    def _with_ragged_rows(
        self, table: pa.Table, ragged: list[pyarrow.csv.InvalidRow], names: list[str], piece: slice
    ) -> pa.Table:
        """`table` with the rows that were set aside, evened and back in their places."""
        rows = [row.number - 1 for row in ragged]
        is_short = ragged[-1].actual_columns < len(self.names) and ragged[-1].text.strip("` ")
        is_last = piece == self.pieces[-1] and rows[-1] == len(table) + len(rows) - 1
        if is_short and is_last and self._ends_mid_line():
            place = f"{self.origin}, {self._place_in(piece, rows[-1])}"
            raise InputError(f"{place}: too few fields. {_CUT_OFF}")

        lines = "\n".join(self._evened(row, piece) for row in ragged)
        evened = self._by_arrow(names, pa.py_buffer(lines.encode()))
        order = np.insert(
            np.arange(len(table)), rows - np.arange(len(rows)), len(table) + np.arange(len(rows))
        )
        return pa.concat_tables([table, evened]).take(order)

    def _by_arrow(
        self,
        names: list[str],
        text: pa.Buffer,
        on_ragged_row: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
    ) -> pa.Table:
        positions = [str(self.names.index(name)) for name in names]
        return pyarrow.csv.read_csv(
            pa.BufferReader(text or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(len(self.names))],
                block_size=min(len(text) + 1, 2**30),
                use_threads=False,  # or Arrow does not number the ragged rows
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.is_quoted and '"',
                escape_char=self.separator == "|" and _ESCAPE,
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

    def _evened(self, row: pyarrow.csv.InvalidRow, piece: slice) -> str:
        """A row's text with as many fields as the header has."""
        separator = self.separator
        width = row.actual_columns
        columns = len(self.names)
        if width < columns:
            return row.text + separator * (columns - width)
        kept, *extra = row.text.rsplit(separator, width - columns)
        if not "".join(extra).strip(' "'):
            return kept or " "  # an empty line would be no row
        if row.text.startswith("# "):
            return "#" + separator * (columns - 1)
        if separator == "|":  # sacct lets the job name in its last column hold the separator
            return (_ESCAPE + separator).join([kept, *extra])
        raise InputError(
            f"{self.origin}, {self._place_in(piece, row.number - 1)}: {width} fields under "
            f"{columns} column names. Put quotes around values that hold the separator."
        )

    def _check_quoting(self, text: pa.Buffer, rows: int) -> None:
        """Refuse a piece in which a stray quote may have swallowed rows.

        With a row for each line, none was, and only the last line can have an open quote.
        That saves 0.2 s on a million quoted rows.
        """
        last_line = text[-(2**16) :].to_pybytes().rstrip(b"\r\n").rpartition(b"\n")[2]
        is_plain = rows == _count("\n", text)
        if not (is_plain and self._is_well_quoted(last_line)) and not self._is_well_quoted(text):
            raise _OpenQuoteError(
                f"{self.origin}: broken quoting. A value opens with a quote that is not closed "
                "before a separator. Is the file cut off? Export it again."
            )

    def _is_well_quoted(self, text: pa.Buffer | bytes) -> bool:
        """Whether no stray quote in a text can swallow the rows after it."""
        mark = f"\\x{ord(self.separator):02x}"
        unquoted = rf'([^"{mark}\r\n][^{mark}\r\n]*)?'
        on_one_line = rf'"([^"\r\n]|"")*"{unquoted}'
        over_lines = '"([^"]|"")*"'
        if self.separator in _MAY_BE_BARE:  # a value does not hold a whole row
            cell = f'([^"{mark}]|"")*'
            most = min(max(len(self.names) - 2, 0), 100)
            over_lines = f'"{cell}({mark}{cell}){{0,{most}}}"'
        value = f"({unquoted}|{on_one_line}|{over_lines})"

        bounds = pa.array([0, len(text)]).buffers()[1]
        whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(text)])
        return pc.match_substring_regex(whole, rf"\A{value}([{mark}\r\n]{value})*\z")[0].as_py()

    def _place_in(self, piece: slice, row: int) -> str:
        """The line on which a row of a piece begins. A quoted value may span several lines."""
        mark = re.escape(self.separator)
        quoted = r'(?:"[^"]*+")*+' if self.is_quoted else ""
        value = rf"{quoted}[^{mark}\r\n]*+"
        text = self._text(piece).to_pybytes()
        rows = re.finditer(rf"(?=[^\r\n]){value}(?:{mark}{value})*+".encode(), text)
        above = self.data[: piece.start] + text[: next(islice(rows, row, None)).start()]
        lines = above.count(b"\n") + above.count(b"\r") - above.count(b"\r\n")
        return f"line {lines + 1}"


def _count(character: str, text: pa.Buffer | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _ends_short(column: Column) -> bool:
    """Whether the last cell is the beginning of a time, under times that are all longer."""
    *others, last = column[-50:].to_pylist() or [None]
    times = [cell for cell in others if re.match(r"\d{10}|\d{4}-\d\d-\d\d", cell or "")]
    shortest = min((len(re.sub(r"\.\d+", "", time)) for time in times), default=0)
    return bool(re.fullmatch(r"[1-9].*(?<!Z)", last or "")) and len(last) < shortest
