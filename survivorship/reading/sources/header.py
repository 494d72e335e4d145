"""Which row of a table is its header: the first that fills the table's width."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ...errors import InputError
from ..sheet import Wanted

#: Titles take up no more rows than this.
HEADER_WITHIN = 50
#: A number, a date or a time. A header has none.
_VALUE = re.compile(r"[\d\s.,:/+TZ-]*\d[\d\s.,:/+TZ-]*")

#: The cells of a row, with no white space around them.
Row = Sequence[str]


def usual(widths: Sequence[int]) -> int:
    """The width that accounts for the most cells."""
    rows = Counter(widths)
    return max(rows, key=lambda width: (width * rows[width], width), default=0)


def find_header(rows: Sequence[Row], wanted: Wanted) -> int | None:
    """The position of the header among the first rows of a table, or None if there is none.

    The first row that fills the width may be a title as wide as the table, or the first row of
    data under a header that leaves some columns unnamed. So when it lacks the required column,
    a row of names that has it is taken first.

    >>> wanted = Wanted("status", judge=None)
    >>> find_header([["Runs of May"], [], ["id", "status"], ["1", "ok"]], wanted)
    2
    """
    filled = [len(row) - row.count("") for row in rows]
    width = usual(filled)
    full = next((i for i, cells in enumerate(filled) if cells >= width), 0)

    def rows_of_names(positions: Iterable[int]) -> Iterator[int]:
        return (i for i in positions if 2 * filled[i] > width and not _has_values(rows[i]))

    every_row = range(len(rows))
    candidates = chain(every_row[full : full + 1], rows_of_names(every_row))
    with_key = (i for i in candidates if any(map(wanted.is_key, rows[i])))
    return next(chain(with_key, rows_of_names(reversed(every_row[: full + 1]))), None)


def _has_values(row: Row) -> bool:
    return any(_VALUE.fullmatch(cell) for cell in row)


def no_header(origin: str) -> InputError:
    """The refusal of a table that starts with its data. It quotes none of it."""
    return InputError(
        f"{origin}: the header is missing. Add a first line that names the columns, "
        "or export with one: for sacct, leave out -n."
    )
