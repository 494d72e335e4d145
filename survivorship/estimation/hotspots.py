"""Labels that lose more runs than they should, with the other columns held equal.

`suspects` finds the labels that stand out as worse. One of them is a hotspot if its loss is large
enough to matter, and `coincidence` finds that it was not merely running at a bad time.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero
from .cohort import Cohort
from .coincidence import Check, History
from .grouping import rows_by_code
from .suspects import Search

#: A hotspot loses at least this many times the runs expected, or else this many points more.
SMALLEST_RATIO = 1.25
SMALLEST_GAP = 0.05


class Hotspot(NamedTuple):
    """A label that loses too many runs."""

    column: str
    code: int
    #: The positions of its rows in the cohort.
    rows: np.ndarray
    rate: float
    #: Its rate if it did as the rest of its column do, with the other columns held equal.
    expected: float


def find_hotspots(
    cohort: Cohort, time: np.ndarray, columns: Mapping[str, np.ndarray]
) -> list[Hotspot]:
    """The hotspots of a cohort in which every row has a value.

    `time` has each row's start or NaN, and each of `columns` has a code from 0 up for each row.
    """
    if not columns or np.ptp(cohort.values()) == 0:
        return []
    search = Search(cohort, columns)
    entered = search.entered_columns()
    suspects = {name: search.suspects(name, entered) for name in entered}
    if not any(map(len, suspects.values())):
        return []

    history = History(time, cohort)
    found = []
    for name in [name for name in entered if len(suspects[name])]:
        column = search.columns[name]
        usual = search.usual_beside(name, entered, suspects[name])
        rates = divide_or_zero(column.successes, column.weight)
        aside = search.set_aside(name, usual, search.z(name, entered))
        expected = search.expected(name, usual, aside)
        is_ordinary = ~np.isin(columns[name], suspects[name])
        check = Check(history, cohort.values() - usual[search.cell], is_ordinary, search.threshold)
        members = rows_by_code(columns[name])
        for code in suspects[name]:
            rate = rates[code]
            gap = check.own_gap(members[code], expected[code] - rate, column.design_effect[code])
            if _matters(gap, rate + gap):
                found.append(Hotspot(name, code, members[code], rate, min(rate + gap, 1.0)))
    return found


def _matters(gap: float, expected: float) -> bool:
    """Whether falling short of the expected rate by `gap` is worth anybody's time."""
    return gap > 0 and gap >= min(SMALLEST_GAP, (SMALLEST_RATIO - 1) * (1 - expected))
