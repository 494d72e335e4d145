"""Earlier states of an export, each with what its runs went on to do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .arrays import epoch_seconds
from .cohort import Cohort
from .judging import judge

#: A rewound export holds at least this many runs.
FEWEST_TO_REWIND = 20
#: The truth counts as observed while open runs are expected to add no more successes than this.
TOLERABLE_SUCCESSES = 0.5


class Rewound(NamedTuple):
    """An export as it would have looked at `moment`."""

    moment: pd.Timestamp
    cohort: Cohort
    #: The share of its runs that went on to succeed.
    truth: float


def rewound_exports(cohort: Cohort, moments: int, history: int) -> Iterator[Rewound]:
    """The latest `history` runs, as seen at the creation of each of some evenly spaced runs."""
    sample = cohort.sample
    created = sample.start
    if cohort.has("created_at"):
        created = np.fmin(created, epoch_seconds(cohort.column("created_at")))
    order = np.argsort(created)[: np.count_nonzero(~np.isnan(created))]
    in_order = created[order]

    known = _rows_with_known_fate(cohort, order)
    first = max(FEWEST_TO_REWIND, min(known // 4, history))
    if known < first:
        return

    # A withdrawn or unseen run will never have a verdict, so it stays at its chance.
    fate = np.nan_to_num(cohort.values())
    fate[cohort.open_rows[cohort.is_followed]] = 0.0

    chosen = np.linspace(first - 1, known - 1, moments).astype(int)
    for time in np.unique(in_order[chosen]):
        # Runs that were created together stay together, at both ends of the window.
        stop = int(np.searchsorted(in_order, time, side="right"))
        begin = np.searchsorted(in_order, in_order[max(stop - history, 0)])
        rows = np.sort(order[begin:stop])

        moment = pd.Timestamp(round(time * 1e6), unit="us", tz="UTC")
        window = replace(cohort.runs, table=cohort.runs.table.take(cohort.in_table(rows)))
        truth = float(np.average(fate[rows], weights=sample.weight[rows]))
        yield Rewound(moment, judge(window.at(moment)), truth)


def _rows_with_known_fate(cohort: Cohort, order: np.ndarray) -> int:
    """How many rows, in `order`, come before the runs whose outcome is still in doubt."""
    rows = cohort.open_rows[cohort.is_followed]
    chance = np.nan_to_num(cohort.chances.guess[cohort.is_followed], nan=1.0)
    successes_to_come = np.zeros(len(cohort.sample))
    successes_to_come[rows] = cohort.sample.weight[rows] * chance
    return int(np.count_nonzero(np.cumsum(successes_to_come[order]) <= TOLERABLE_SUCCESSES))
