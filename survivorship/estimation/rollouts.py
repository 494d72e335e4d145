"""When each version began to take regular traffic, which may be long after its first canary."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .cohort import Cohort

#: A version's traffic is regular once this many more runs follow at no less than a fifth of its
#: usual pace.
FOLLOWERS = 10
SLOWEST_PACE = 5


def rollouts(cohort: Cohort, time: np.ndarray) -> pd.Series:
    """When each version after the first was rolled out. `time` has each row's start, or NaN."""
    if not cohort.has("version"):
        return pd.Series(dtype=float)
    known = np.flatnonzero(~np.isnan(time))
    rows = np.repeat(known, cohort.sample.count[known].clip(max=FOLLOWERS + 1).astype(int))
    starts = pd.Series(time[rows]).groupby(cohort.column("version", rows), observed=True)
    return starts.agg(first_regular_start).sort_values(kind="stable").iloc[1:]


def first_regular_start(starts: pd.Series) -> float:
    """The first of some starts that others follow at about their usual pace.

    >>> first_regular_start(pd.Series([0, *range(1000, 1100)]))
    1000.0
    """
    ordered = np.sort(starts)
    if len(ordered) <= FOLLOWERS:
        return float(ordered[0])
    waits = ordered[FOLLOWERS:] - ordered[:-FOLLOWERS]
    return float(ordered[np.argmax(waits <= SLOWEST_PACE * np.median(waits))])
