"""Dividing runs into calendar periods, by when they started."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..runs import TIMES
from .arrays import epoch_seconds
from .cohort import Cohort
from .grouping import rows_by_code

_HOUR = 3600
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
_ROUND_PERIODS = (10, 60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, _WEEK)
_LONG_PERIODS = (4 * _WEEK, 13 * _WEEK, 52 * _WEEK)
#: Periods are counted from 5 January 1970, so that weeks begin on a Monday.
_A_MONDAY = 4 * _DAY
#: A period that suits an export holds about this many runs, if that gives from 3 to 30 periods.
RUNS_IN_A_PERIOD = 50
FEWEST_PERIODS = 3
MOST_PERIODS = 30


def calendar_times(cohort: Cohort) -> np.ndarray:
    """When each row started, in seconds since 1970. One that never did goes by its other times."""
    time = cohort.sample.start
    for name in TIMES:
        if cohort.has(name) and np.isnan(time).any():
            time = np.where(np.isnan(time), epoch_seconds(cohort.column(name)), time)
    return time


def suitable_period(span: float, runs: float) -> float:
    """A round length of period, in seconds, for this many runs over `span` seconds.

    >>> suitable_period(span=7 * 86400, runs=400)
    86400.0
    """
    periods = np.clip(runs / RUNS_IN_A_PERIOD, FEWEST_PERIODS, MOST_PERIODS)
    for length in (*_ROUND_PERIODS, *_LONG_PERIODS):
        if length >= span / periods:
            return float(length)
    return float(_LONG_PERIODS[-1])


def by_period(cohort: Cohort, time: np.ndarray, period: float) -> Iterator[tuple[float, Cohort]]:
    """When each period that has runs begins, by the export's clock, and the cohort of its runs."""
    as_of = cohort.runs.as_of
    dated = np.flatnonzero(~np.isnan(time))
    if as_of is None or not len(dated):
        return
    origin = _A_MONDAY - as_of.utcoffset().total_seconds()
    number = ((time[dated] - origin) // period).astype(np.int64)
    first = int(number.min())
    for its_number, members in enumerate(rows_by_code(number - first), start=first):
        if len(members):
            yield origin + its_number * period, cohort.take(dated[members])


def time_at(cohort: Cohort, seconds: float) -> pd.Timestamp:
    """Seconds since 1970 as a time in the export's zone."""
    zone = "UTC" if cohort.runs.as_of is None else cohort.runs.as_of.tz
    return pd.Timestamp(round(seconds * 1e6), unit="us", tz=zone)
