"""Runs fail together: outages, bad commits and day and night make neighbours in start order alike.

So runs are put in blocks of consecutive starts, and the spread between blocks shows how much less
they tell than independent runs would. The interval of any one share takes that from
`variance.variance_of`. For a difference between groups, see `placebos`.
"""

from __future__ import annotations

import numpy as np

from .arrays import LONG, sum_by_few_codes, sum_of_squares, take
from .intervals import Z, critical_value

#: Few, long blocks are each longer than an outage, so that they are nearly independent.
BATCHES = 10
#: Fewer runs than this would leave under ten in a block, and are taken to be independent.
FEWEST_FOR_BLOCKS = 100
#: Fewer blocks than this, as when runs start at only a few moments, say too little to be used.
FEWEST_BATCHES = 5
#: The block of a row whose start is unknown.
NO_BLOCK = -1


class StartOrder:
    """The starts of some runs in order, sorted once for every question about them.

    >>> start_order = StartOrder(np.array([3, 1, np.nan, 2, 4]), count=np.ones(5))
    >>> start_order.blocks(2).tolist()
    [1, 0, -1, 0, 1]
    >>> start_order.latest(2).tolist()
    [0, 4]
    """

    def __init__(self, start: np.ndarray, count: np.ndarray) -> None:
        self._start = start
        #: The known starts in order, and the number of runs that have one.
        self.known = _known_in_order(start)
        self.runs = float(len(self.known))

        # Where each row is one run, positions can do for counts, which is five times as fast.
        self._runs_so_far = None
        if self.runs and count.max() != 1:
            order = np.argsort(start)[: len(self.known)]
            self._runs_so_far = np.cumsum(count[order])
            self.runs = float(self._runs_so_far[-1])

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The earliest starts by which each of some shares of the runs have started."""
        runs = shares * self.runs
        if self._runs_so_far is None:
            return self.known[np.ceil(runs).astype(int) - 1]
        return self.known[self._runs_so_far.searchsorted(runs)]

    def blocks(self, blocks: int) -> np.ndarray:
        """Each row's block of consecutive starts, with about as many runs in each.

        Runs that started at the same moment share a block, so some blocks may be empty.
        """
        if not self.runs:
            return np.full(len(self._start), NO_BLOCK)
        last_starts = self.quantiles(np.arange(1, blocks) / blocks)
        block = _edges_below(self._start, last_starts)
        block[np.isnan(self._start)] = NO_BLOCK
        return block

    def latest(self, runs: int) -> np.ndarray:
        """The rows that hold the latest `runs` runs, and any that started with them."""
        first = -np.inf
        if self.runs > runs:
            (first,) = self.quantiles(np.array([1 - (runs - 0.5) / self.runs]))
        return np.flatnonzero(self._start >= first)


def _known_in_order(values: np.ndarray) -> np.ndarray:
    """The values that are not NaN, sorted."""
    # Most exports are in order of start, and checking takes a twentieth of the time of sorting.
    if len(values) > LONG and (values[:-1] <= values[1:]).all():
        return values
    known = len(values) - np.count_nonzero(np.isnan(values))
    return np.sort(values)[:known]


def _edges_below(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many of some sorted edges lie below each value.

    >>> _edges_below(np.array([1.0, 2.0, 5.0]), edges=np.array([2.0, 4.0])).tolist()
    [0, 0, 2]
    """
    if len(edges) >= BATCHES or len(values) <= LONG:
        return edges.searchsorted(values)
    # With few edges this is up to five times as fast, and takes an eighth of the memory.
    below = np.zeros(len(values), np.int8)
    for edge in edges:
        below += values > edge
    return below


class Batches:
    """The rows of a sample in `BATCHES` blocks of consecutive starts."""

    def __init__(self, start_order: StartOrder, count: np.ndarray) -> None:
        block = start_order.blocks(BATCHES)
        self._from_zero = block - NO_BLOCK
        self._runs = sum_by_few_codes(self._from_zero, count, BATCHES + 1)[1:]
        self._undated = np.flatnonzero(block == NO_BLOCK)
        self._undated_count = take(count, self._undated)

    def variance(self, influence: np.ndarray) -> float:
        """The variance of a sum of influences, by their sums within blocks, or 0 with too few.

        Rows with no start are taken to be independent.
        """
        runs = self._runs
        if runs.sum() < FEWEST_FOR_BLOCKS or np.count_nonzero(runs) < FEWEST_BATCHES:
            return 0.0
        sums = sum_by_few_codes(self._from_zero, influence, BATCHES + 1)[1:]
        centred = sums - sums.sum() * runs / runs.sum()
        independent = sum_of_squares(influence[self._undated], self._undated_count)
        return variance_between(centred[runs > 0]) + independent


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
