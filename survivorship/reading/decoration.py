"""Rows of a table that are not data: empty rows, rulers, comments, totals, units and headers."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from . import values
from .names import plain
from .sheet import Sheet
from .tally import Tally
from .units import UNITS

_RULER = re.compile(r"[-+=:|─┼ ]*|```\w*")
_TOTAL = re.compile(
    r"((grand|sub) ?)?totals?:?|sum|summe|gesamt|\(?\d+ rows?(\)| in set.*)", re.IGNORECASE
)
#: `#1234` is a build's number.
_COMMENT = re.compile(r"#(?!\d)|//")
#: What a row of units may hold beside lengths of time: anything short in brackets, or these.
_OTHER_UNIT = re.compile(r"[(\[].{0,20}[)\]]|[-#%$€£]|utc|usd|eur|tokens?|count|text|units?", re.I)
#: These go without a word. Other kinds are counted.
_BLANK = "blank"


def without_decoration(sheet: Sheet, suspects: np.ndarray, tally: Tally) -> Sheet:
    """The sheet without those of the `suspects`, a mask, that are no data. Every cell is judged."""
    rows = np.flatnonzero(suspects)
    suspected = sheet.take(rows)
    suspected.load(sheet.names)
    columns = [values.text(suspected.column(name)).fill_null("") for name in sheet.names]
    cells_by_row = list(zip(*(column.to_pylist() for column in columns), strict=True))
    kinds = [
        _kind(cells, sheet.names, may_be_units=is_first and cells == cells_by_row[0])
        for cells, is_first in zip(cells_by_row, np.isin(rows, sheet.first_rows), strict=True)
    ]

    counted = Counter(kind for kind in kinds if kind and kind != _BLANK)
    tally.left_out.update(counted)
    tally.rows_in += counted.total()
    is_data = np.ones(len(suspects), bool)
    is_data[rows] = [kind is None for kind in kinds]
    data = sheet.take(np.flatnonzero(is_data))
    if kinds[:1] == ["of units"]:
        data.units = dict(zip(sheet.names, map(plain, cells_by_row[0]), strict=True))
    return data


def _kind(cells: tuple[str, ...], names: list[str], may_be_units: bool) -> str | None:
    """What kind of decoration a row is, or None if it is data."""
    filled = [cell for cell in cells if cell]
    if all(map(_RULER.fullmatch, filled)):
        return _BLANK
    is_unit = [plain(cell) in UNITS or _OTHER_UNIT.fullmatch(cell) for cell in filled]
    tests = {
        "totals or headers": _TOTAL.fullmatch(filled[0]) or list(cells) == names,
        "comment lines": cells[0].startswith("# ")
        or (len(filled) == 1 and _COMMENT.match(cells[0])),
        "of units": may_be_units and all(is_unit),
    }
    return next((kind for kind, is_met in tests.items() if is_met), None)
