"""Timeouts: the present one, one to recommend, and what a lower one would have done."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runs import OPEN
from .arrays import largest, ratio
from .cohort import Cohort
from .extrapolation import NEAR
from .intervals import wilson
from .life_table import TIMED_OUT

#: A limit leaves this much room over this quantile of successes. With no room, each round of
#: advice would cut the slowest successes and then advise a still lower limit.
HEADROOM = 1.5
COVERED_QUANTILE = 0.995
#: Fewer timed successes than this say too little about the slow ones.
ENOUGH_SUCCESSES = 30
#: A run this many times slower than the usual timed-out run was under another limit.
ANOTHER_LIMIT = 1.1
#: Timeouts show a limit if this share of them pile up at one age.
PILED_UP = 0.75

_SECONDS = (1, 2, 3, 5, 10, 15, 20, 30, 45)
_MINUTES = (1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 45)
_HOURS = (1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 72, 120, 168, 240, 336, 504, 720, 1440)
_ROUND_LIMITS = np.concatenate([_SECONDS, np.multiply(_MINUTES, 60), np.multiply(_HOURS, 3600)])


class PresentLimit(NamedTuple):
    """The timeout that runs are under."""

    #: The highest limit, or NaN if some runs have none or it cannot be seen.
    seconds: float
    #: Whether the runs are under more than one.
    mixed: bool


class Effect(NamedTuple):
    """What a limit would have done to these runs."""

    #: The share of successes that take longer, and the upper end of its 95% interval.
    successes_lost: float = np.nan
    successes_lost_high: float = np.nan
    #: The share of the ended runs' worker time that lies beyond it.
    time_saved: float = np.nan


def present_limit(cohort: Cohort) -> PresentLimit:
    """The limit that the export states, or else the age at which timeouts pile up."""
    if cohort.has("timeout"):
        stated = pd.unique(np.asarray(cohort.column("timeout")))
        if not np.isnan(stated).all():
            return PresentLimit(float(stated.max()), mixed=len(stated) > 1)

    sample = cohort.sample
    cut_off = (sample.event == TIMED_OUT) & (sample.duration > 0)
    if not cut_off.any():
        return PresentLimit(np.nan, mixed=False)
    ages = sample.duration[cut_off]
    weight = sample.weight[cut_off]
    order = np.argsort(ages)
    pile = float(ages[order][np.searchsorted(np.cumsum(weight[order]), weight.sum() / 2)])

    in_pile = (ages >= NEAR * pile) & (ages <= ANOTHER_LIMIT * pile)
    outlasted = slowest_success(cohort) > ANOTHER_LIMIT * pile
    if outlasted or weight[in_pile].sum() < PILED_UP * weight.sum():
        return PresentLimit(np.nan, mixed=True)
    return PresentLimit(pile, mixed=False)


def slowest_success(cohort: Cohort) -> float:
    """The longest that a success has taken, or NaN."""
    return largest(cohort.success_durations.estimated.time)


def can_recommend(cohort: Cohort) -> bool:
    """Whether enough runs have succeeded, and have had time to."""
    sample = cohort.sample
    timed_successes = (sample.success > 0) & ~np.isnan(sample.duration)
    return sample.count[timed_successes].sum() >= ENOUGH_SUCCESSES and not cohort.too_early


def needed_limit(cohort: Cohort) -> float:
    """1.5 times the p99.5 of successes, rounded up. NaN if that lies beyond every age seen."""
    return rounded_up(HEADROOM * cohort.success_durations.estimated.quantile(COVERED_QUANTILE))


def limit_that_spares_all(cohort: Cohort) -> float:
    """1.5 times the slowest success, or the oldest run that may yet succeed, rounded up."""
    hopeful = cohort.open_rows[cohort.is_censored & ~cohort.stuck]
    oldest = largest(cohort.sample.duration[hopeful], default=slowest_success(cohort))
    return rounded_up(HEADROOM * oldest)


def is_crowded(cohort: Cohort, limit: float) -> bool:
    """Whether a limit stops runs while successes are still arriving.

    Some success must have come near it, and over 1% must be within the headroom.
    """
    sample = cohort.sample
    stops_runs = ((sample.event == TIMED_OUT) & (sample.duration >= NEAR * limit)).any()
    still_arriving = slowest_success(cohort) >= NEAR * limit
    lacks_headroom = cohort.success_durations.estimated.quantile(0.99) > limit / HEADROOM
    return bool(stops_runs and still_arriving and lacks_headroom)


def in_place_of(present: float, needed: float, crowded: bool) -> float:
    """The limit to recommend. The present one stands unless it is crowded, or twice the need.

    >>> in_place_of(3600, 900, False), in_place_of(3600, 2700, False), in_place_of(3600, 5400, True)
    (900, 3600, 5400)
    """
    if np.isnan(needed) or np.isnan(present) or needed <= present / 2:
        return needed
    return needed if crowded and needed > present else present


def limits_worth_trying(cohort: Cohort, present: float, recommended: float) -> list[float]:
    """Round limits among the slow successes, and higher ones if the present limit strikes."""
    successes = cohort.success_durations.estimated
    marks = [successes.quantile(q) for q in (0.5, 0.9, 0.95, 0.99)]
    marks.append(2 * recommended)
    ceiling = np.inf if np.isnan(present) else present
    limits = [rounded_up(mark) for mark in marks if mark <= ceiling]
    if cohort.weight_by_outcome[TIMED_OUT]:
        limits += [present * factor for factor in (1.5, 2, 4)]
    return limits


def effects_of(cohort: Cohort, limits: list[float]) -> list[Effect]:
    """The successes and the worker time that lie beyond each limit."""
    durations = cohort.success_durations
    successes = durations.estimated
    all_time = worker_time(cohort)

    effects = []
    for limit in limits:
        saved = ratio(worker_time(cohort, past=limit), all_time)
        if not len(successes.time):
            effects.append(Effect(time_saved=saved))
            continue

        # The successes in the tail are slower than every one seen, and count as lost.
        in_time = successes.done_by(limit)
        share = in_time / successes.seen
        fewest = wilson(share, durations.effective_size(share)).low * successes.seen
        lost = 1 - in_time / successes.total
        most_lost = 1 - fewest / (successes.seen + durations.most_unseen)
        effects.append(Effect(lost, most_lost, saved))
    return effects


def worker_time(cohort: Cohort, past: float = 0.0, among: np.ndarray | bool = True) -> float:
    """The seconds that ended runs, or those `among` some rows, ran for `past` an age.

    An open row may have lost its end record or never have run, and its age would then swamp the
    time that was really spent.
    """
    sample = cohort.sample
    rows = np.flatnonzero((sample.duration > past) & (cohort.outcome != OPEN) & among)
    return float((sample.weight[rows] * (sample.duration[rows] - past)).sum())


def rounded_up(seconds: float) -> float:
    """The next limit that a person would set.

    >>> rounded_up(500)
    600.0
    """
    enough = _ROUND_LIMITS[seconds <= _ROUND_LIMITS]
    return float(enough[0]) if len(enough) else seconds
