"""Runs fail together: outages, bad commits and day and night make neighbours in start order alike.

So runs are put in blocks of consecutive starts, and the spread between blocks shows how much less
they tell than independent runs would. The interval of any one share takes that from
`variance.variance_of`. For a difference between groups, see `placebos`.
"""

from __future__ import annotations

import numpy as np

from .intervals import Z, critical_value

#: Few, long blocks are each longer than an outage, so that they are nearly independent.
BATCHES = 10
#: Fewer runs than this would leave under ten in a block, and are taken to be independent.
FEWEST_FOR_BLOCKS = 100
#: Fewer blocks than this, as when runs start at only a few moments, say too little to be used.
FEWEST_BATCHES = 5
#: The block of a row whose start is unknown.
NO_BLOCK = -1


def blocks_of(start: np.ndarray, count: np.ndarray, blocks: int) -> np.ndarray:
    """Each row's block of consecutive starts, with about as many runs in each.

    Runs that started at the same moment share a block, so some blocks may be empty.

    >>> blocks_of(np.array([3, 1, np.nan, 2, 4]), count=np.ones(5), blocks=2).tolist()
    [1, 0, -1, 0, 1]
    """
    unknown = np.isnan(start)
    if unknown.all():
        return np.full(len(start), NO_BLOCK)
    last_starts = quantiles(start, count, np.arange(1, blocks) / blocks)
    block = np.searchsorted(last_starts, start)
    block[unknown] = NO_BLOCK
    return block


def quantiles(values: np.ndarray, count: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The smallest values that each of some shares of the runs do not exceed, leaving out NaN."""
    known = len(values) - np.count_nonzero(np.isnan(values))
    if count.max() == 1:
        # This is five times as fast as going by counts.
        return np.sort(values)[np.ceil(shares * known).astype(int) - 1]
    order = np.argsort(values)[:known]
    runs_so_far = np.cumsum(count[order])
    return values[order[np.searchsorted(runs_so_far, shares * runs_so_far[-1])]]


class Batches:
    """The rows of a sample in `BATCHES` blocks of consecutive starts."""

    def __init__(self, start: np.ndarray, count: np.ndarray) -> None:
        block = blocks_of(start, count, BATCHES)
        self._from_zero = block - NO_BLOCK
        self._runs = np.bincount(self._from_zero, count)[1:]
        self._undated = np.flatnonzero(block == NO_BLOCK)
        self._undated_count = count[self._undated]

    def variance(self, influence: np.ndarray) -> float:
        """The variance of a sum of influences, by their sums within blocks, or 0 with too few.

        Rows with no start are taken to be independent.
        """
        runs = self._runs
        if runs.sum() < FEWEST_FOR_BLOCKS or np.count_nonzero(runs) < FEWEST_BATCHES:
            return 0.0
        sums = np.bincount(self._from_zero, influence)[1:]
        centred = sums - sums.sum() * runs / runs.sum()
        independent = (influence[self._undated] ** 2 / self._undated_count).sum()
        return variance_between(centred[runs > 0]) + float(independent)


def variance_of_total(sums: np.ndarray) -> float:
    """G / (G - 1) · Σ sum², the variance of the total of G independent sums with mean zero."""
    groups = len(sums)
    return float((sums * sums).sum()) * groups / max(groups - 1, 1)


def variance_between(sums: np.ndarray) -> float:
    """`variance_of_total`, scaled by (t / z)² so that a normal interval on it is Student's.

    With G sums, t has G - 1 degrees of freedom.

    >>> round(variance_between(np.array([1.0, -1.0] * 5)), 1)
    14.8
    """
    student = critical_value(degrees=len(sums) - 1) / Z
    return variance_of_total(sums) * student**2
