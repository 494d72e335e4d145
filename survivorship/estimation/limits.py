"""Timeouts: the present one, one to recommend, and what a lower one would have done."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from .arrays import ratio
from .cohort import Cohort
from .life_table import TIMED_OUT
from .sample import Sample

#: A limit leaves this much room over this quantile of successes. With no room, each round of
#: advice would cut the slowest successes and then advise a still lower limit.
HEADROOM = 1.5
COVERED_QUANTILE = 0.995
#: Fewer timed successes than this say too little about the slow ones.
ENOUGH_SUCCESSES = 30
#: A success this many times slower than the usual timed-out run was under another limit.
ANOTHER_LIMIT = 1.1

_SECONDS = (1, 2, 3, 5, 10, 15, 20, 30, 45)
_MINUTES = (1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 45)
_HOURS = (1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 72, 120, 168, 240, 336, 504, 720, 1440)
_ROUND_LIMITS = np.concatenate([_SECONDS, np.multiply(_MINUTES, 60), np.multiply(_HOURS, 3600)])


class PresentLimit(NamedTuple):
    """The timeout that runs are under."""

    #: The highest limit, or NaN if some runs have none.
    seconds: float
    #: Whether the runs are under more than one.
    mixed: bool


class Effect(NamedTuple):
    """What a limit would have done to these runs, as shares of successes and of worker time."""

    successes_lost: float = np.nan
    time_saved: float = np.nan


def was_cut_off(sample: Sample) -> np.ndarray:
    """Which rows ran until a timeout stopped them."""
    return (sample.event == TIMED_OUT) & (sample.duration > 0)


def timed_successes(sample: Sample) -> np.ndarray:
    """Which rows succeeded, or claim to have, and have a duration."""
    return (sample.success > 0) & ~np.isnan(sample.duration)


def present_limit(cohort: Cohort) -> PresentLimit:
    """The limit that the export states, or else the age at which timeouts pile up."""
    if cohort.has("timeout"):
        stated = pd.unique(np.asarray(cohort.column("timeout")))
        if not np.isnan(stated).all():
            return PresentLimit(float(stated.max()), mixed=len(stated) > 1)

    cut_off = was_cut_off(cohort.sample)
    if not cut_off.any():
        return PresentLimit(np.nan, mixed=False)
    pile = float(np.median(cohort.sample.duration[cut_off]))
    if (cohort.success_durations.estimated.time > ANOTHER_LIMIT * pile).any():
        return PresentLimit(np.nan, mixed=True)
    return PresentLimit(pile, mixed=False)


def recommended_limit(cohort: Cohort, present: float) -> float:
    """1.5 times the p99.5 of successes, rounded up. NaN if there is too little to go by.

    The present limit stands unless it is twice that, or successes crowd up against it.
    """
    sample = cohort.sample
    if sample.count.sum(where=timed_successes(sample)) < ENOUGH_SUCCESSES or cohort.too_early:
        return np.nan
    successes = cohort.success_durations.estimated
    needed = rounded_up(HEADROOM * successes.quantile(COVERED_QUANTILE))
    if np.isnan(needed) or np.isnan(present) or needed <= present / 2:
        return needed
    crowded = was_cut_off(sample).any() and successes.quantile(0.99) > present / HEADROOM
    return needed if crowded and needed > present else present


def limits_worth_trying(cohort: Cohort, present: float, recommended: float) -> list[float]:
    """Round limits among the slow successes, and higher ones if the present limit strikes."""
    successes = cohort.success_durations.estimated
    marks = [successes.quantile(q) for q in (0.5, 0.9, 0.95, 0.99)]
    marks.append(2 * recommended)
    ceiling = np.inf if np.isnan(present) else present
    limits = [rounded_up(mark) for mark in marks if mark <= ceiling]
    if was_cut_off(cohort.sample).any():
        limits += [present * factor for factor in (1.5, 2, 4)]
    return limits


def effects_of(cohort: Cohort, limits: np.ndarray) -> dict[float, Effect]:
    """The successes and the worker time so far that lie beyond each limit.

    An open run is taken to have held a worker since it started.
    """
    successes = cohort.success_durations.estimated
    weight = cohort.sample.weight
    seconds_run = np.nan_to_num(np.asarray(cohort.column("duration")))
    worker_time = (weight * seconds_run).sum()

    effects = {}
    for limit in limits:
        slower = successes.done_by(np.inf) - successes.done_by(limit) + successes.unseen
        over = seconds_run > limit
        time_over = (weight[over] * (seconds_run[over] - limit)).sum()
        effects[limit] = Effect(ratio(slower, successes.total), ratio(time_over, worker_time))
    return effects


def rounded_up(seconds: float) -> float:
    """The next limit that a person would set.

    >>> rounded_up(500)
    600.0
    """
    enough = _ROUND_LIMITS[seconds <= _ROUND_LIMITS]
    return float(enough[0]) if len(enough) else seconds
