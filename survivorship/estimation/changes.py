"""The lasting changes in the success rate: when each came, what it cost, and whether it holds.

`series` puts the runs in order of start, and `cuts` finds where their rate moves. Here each cut is
described by the stretches on each side of it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .cohort import Cohort
from .cuts import SHORTEST_SIDE, Cut, find_cuts, stretches_between
from .series import Series, Stretch, series_of, shift_between

#: A change has been undone if less than this part of it is left.
LEFT_OVER = 0.25


class Change(NamedTuple):
    """A lasting change. The rates are of the stretches on each side, at one mix of workflows."""

    #: The first start after the change, and the range of starts in which it may lie, in seconds.
    at: float
    earliest: float
    latest: float
    before: float
    after: float
    #: The 95% interval of `after - before`.
    low: float
    high: float
    #: Which runs the rates are of: `ALL_RUNS` or `NOT_ABORTED`.
    among: str
    #: Those runs from this change to the next, and how many more of them it has cost since.
    runs: int
    lost: float
    #: Whether every stretch since still differs clearly from the one before, to the end.
    holds: bool


def find_changes(
    cohort: Cohort, time: np.ndarray, searches: int = 1, hold_mix: bool = True
) -> list[Change]:
    """The lasting changes in a cohort, oldest first. `time` has each row's start, or NaN.

    Where this is one of several `searches`, the threshold rises so that all of them together are
    as unlikely to see a false change. Without `hold_mix`, workflows are not held constant.
    """
    is_known = ~np.isnan(time) & ~np.isnan(cohort.values())
    if cohort.sample.count[is_known].sum() < 2 * SHORTEST_SIDE:
        return []
    if not is_known.all():
        cohort = cohort.take(np.flatnonzero(is_known))
        time = time[is_known]

    cuts = find_cuts(series_of(cohort, time, hold_mix), searches)
    weight_of_a_run = cohort.sample.total_weight / cohort.sample.total_count
    return [_described(cuts, position, weight_of_a_run) for position in range(len(cuts))]


def _described(cuts: list[Cut], position: int, weight_of_a_run: float) -> Change:
    """One cut as a change, followed through the later stretches until it is undone."""
    cut = cuts[position]
    series = cut.series
    stretches = stretches_between(cuts, series)
    effect = series.design_effect(stretches)
    earlier, *since = stretches[position:]
    shifts = [shift_between(series, effect, earlier, later) for later in since]
    runs = [series.by_step(series.weight, later).sum() for later in since]
    first = shifts[0]

    lost = 0.0
    holds = True
    for shift, its_runs in zip(shifts, runs, strict=True):
        holds = shift.direction == first.direction
        if not holds:
            break
        lost += (shift.before - shift.after) * its_runs * weight_of_a_run
    if holds:
        holds = not _has_come_back(series, effect, earlier, since[-1], first.direction)

    time = series.timeline.time
    return Change(
        at=time[cut.step],
        earliest=time[cut.earliest - 1],
        latest=time[min(cut.latest + 1, len(time) - 1)],
        before=first.before,
        after=first.after,
        low=first.low,
        high=first.high,
        among=series.among,
        runs=round(runs[0]),
        lost=float(lost),
        holds=holds,
    )


def _has_come_back(
    series: Series, effect: float, earlier: Stretch, last: Stretch, direction: int
) -> bool:
    """Whether the second half of the last stretch has clearly moved most of the way back.

    That takes less evidence than a change of its own, since there is only one place to look.
    """
    first_half, _, second_half = last.halves()
    if shift_between(series, effect, first_half, second_half).direction != -direction:
        return False
    at_first = shift_between(series, effect, earlier, first_half)
    lately = shift_between(series, effect, earlier, second_half)
    left = direction * (lately.after - lately.before)
    whole = abs(at_first.after - at_first.before)
    return lately.direction != direction and left < LEFT_OVER * whole
