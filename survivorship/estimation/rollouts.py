"""What came with a change in the rate: the rollout of a version, or a switch of another label."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .cohort import Cohort

#: A version's traffic is regular once this many more runs follow at no less than a fifth of its
#: usual pace.
FOLLOWERS = 10
SLOWEST_PACE = 5
#: Labels have switched if the two sides share less than this part of their mix, and each side has
#: a label with at least this part of its runs. Ids of sessions or batches have no such label.
SHARED_MIX = 0.2
MAIN_LABEL = 0.2


def rollouts(cohort: Cohort, time: np.ndarray) -> pd.Series:
    """When each version after the first began to take regular traffic.

    That may be long after its first canary. `time` has each row's start, or NaN.
    """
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


def has_switched(
    label: np.ndarray, count: np.ndarray, before: np.ndarray, after: np.ndarray
) -> bool:
    """Whether the rows `before` and those `after`, two masks, have mostly different labels.

    `label` is a code for each row, and `count` is its number of runs.

    >>> before = np.array([True, True, False, False])
    >>> has_switched(np.array([0, 0, 1, 1]), np.ones(4), before, ~before)
    True
    >>> has_switched(np.array([0, 1, 0, 1]), np.ones(4), before, ~before)
    False
    """
    runs = np.array([np.bincount(label, count * side) for side in (before, after)])
    mix = runs / runs.sum(axis=1, keepdims=True)
    return bool(mix.min(axis=0).sum() < SHARED_MIX and mix.max(axis=1).min() >= MAIN_LABEL)
