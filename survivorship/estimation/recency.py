"""Which runs to set against which, to see whether the latest differ from those before."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .arrays import nth_largest
from .cohort import Cohort

#: The bounds on the number of starts that count as recent.
FEWEST_RECENT = 30
MOST_RECENT = 1000
#: More runs than this on one side would slow a check, and hardly sharpen it.
PLENTY = 200_000


def recent_sizes(cohort: Cohort) -> list[int]:
    """A tenth of the starts and, since that dilutes a fresh fault, a thirtieth if it differs."""
    starts = np.count_nonzero(~np.isnan(cohort.sample.start))
    sizes = {int(np.clip(starts // part, FEWEST_RECENT, MOST_RECENT)) for part in (10, 30)}
    return sorted(sizes, reverse=True)


def earlier_and_recent(cohort: Cohort, size: int) -> dict[Hashable, Cohort] | None:
    """The latest `size` starts and those before them, or None if there are too few for both."""
    start = cohort.sample.start
    known = start[~np.isnan(start)]
    if len(known) < 2 * size:
        return None
    first_recent = nth_largest(known, size)
    earlier = start < first_recent
    if not earlier.any():
        return None
    return {"earlier": latest(cohort, earlier), "recent": latest(cohort, start >= first_recent)}


def latest(cohort: Cohort, among: np.ndarray) -> Cohort:
    """The cohort of the chosen rows, or of the latest of them if there are more than plenty."""
    rows = np.flatnonzero(among)
    if len(rows) > PLENTY:
        start = np.fmin(cohort.sample.start[rows], np.inf)  # a run yet to start is the latest
        rows = rows[start >= nth_largest(start, PLENTY)]
    return cohort.take(rows)


def first_starts(cohort: Cohort, start: np.ndarray) -> pd.Series:
    """When each version's first run started, in order. `start` has an entry for each row."""
    if not cohort.has("version"):
        return pd.Series(dtype=float)
    first = pd.Series(start).groupby(cohort.column("version"), observed=True).min()
    return first.dropna().sort_values(kind="stable")
