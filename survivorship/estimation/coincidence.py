"""Whether a label's losses are its own, or those of the times at which it happened to run.

The best evidence is the runs that started beside it. If it does worse than they do, no outage can
explain that. Some labels have too few such neighbours, as a nightly job has, or a version that
replaced another. Their losses must then be spread over their own runs, exceed the swings of the
export's history, and not be shared by what neighbours they have.
"""

from __future__ import annotations

import numpy as np

from .arrays import divide_or_zero
from .cohort import Cohort
from .dependence import BATCHES, variance_of_total
from .evidence import blocks_in_order, burst_length, evenly, mantel_haenszel_weight

#: Runs are neighbours in blocks of this many starts. Few such blocks straddle an outage's edge.
NEIGHBOURS = 6
#: The standard errors that show a loss to be a label's own. It has passed a stricter test already.
CONVINCING = 3.0
#: The standard errors by which two measures of a loss differ before they are taken to disagree.
DISAGREEING = 2.0
#: A placebo is tried at up to this many places in the history.
PLACES = 2048
#: An export whose runs all started in this many bursts is a set of launches, as a benchmark is.
FEW_BURSTS = 20


class History:
    """The rows of a cohort in small blocks of consecutive starts."""

    def __init__(self, time: np.ndarray, cohort: Cohort) -> None:
        is_timed = ~np.isnan(time)
        #: Rows with no time are taken to have started together, after all the others.
        self.time = np.where(is_timed, time, np.inf)
        self.count = cohort.sample.count
        self.weight = cohort.sample.weight_in_runs
        blocks = min(int(self.count.sum() / NEIGHBOURS), len(time))
        self.block = blocks_in_order(self.time, self.count, blocks)
        self.place = self.block * min(PLACES, self.block.max() + 1) // (self.block.max() + 1)

        #: How long one outage may last, or zero where nothing runs between launches to show one.
        self.burst = burst_length(time[is_timed]) if is_timed.any() else 0.0
        if self.burst and len(np.unique(time[is_timed] // self.burst)) <= FEW_BURSTS:
            self.burst = 0.0


def _moments(block: np.ndarray, weight: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Three rows, with each block's Σw, Σw·r and Σw·r²."""
    return np.array([np.bincount(block, weight * residual**power) for power in range(3)])


class Check:
    """The check for any label of one column, given the residuals that the other columns leave."""

    def __init__(
        self, history: History, residual: np.ndarray, is_ordinary: np.ndarray, threshold: float
    ) -> None:
        weight = history.weight
        self.history = history
        self.threshold = threshold
        self.residual = residual - np.average(residual, weights=weight)
        self.variance = float(np.average(self.residual**2, weights=weight))

        # Only runs whose label is under no suspicion count as neighbours.
        self.neighbours = _moments(history.block, weight * is_ordinary, self.residual)
        self.place_runs = np.bincount(history.place, history.count)
        self.place_weight = self._by_place(slice(None), weight)
        self.place_total = self._by_place(slice(None), weight * self.residual)

    def _by_place(self, rows: np.ndarray | slice, values: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.history.place[rows], values, len(self.place_runs))
        return evenly(totals, self.place_runs)

    def own_gap(self, rows: np.ndarray, gap: float, design_effect: float) -> float:
        """How much of the `gap` by which some rows fall short is their own. It may be none."""
        gap_beside, error = self._against_neighbours(rows)
        error *= np.sqrt(design_effect)
        neighbours_share_it = gap - gap_beside > DISAGREEING * error
        if gap_beside >= CONVINCING * error:
            return gap_beside if neighbours_share_it else gap
        if neighbours_share_it or self._is_one_burst(rows):
            return 0.0
        is_spread_out = gap >= CONVINCING * self._error_by_own_batches(rows)
        exceeds_swings = gap >= self.threshold * self._error_by_placebos(rows)
        return gap if is_spread_out and exceeds_swings else 0.0

    def _against_neighbours(self, rows: np.ndarray) -> tuple[float, float]:
        """Mantel and Haenszel's difference within blocks, and its standard error."""
        blocks, block = np.unique(self.history.block[rows], return_inverse=True)
        own = _moments(block, self.history.weight[rows], self.residual[rows])
        own_weight, own_total, _ = own
        other_weight, other_total, _ = self.neighbours[:, blocks]
        weight, total, squares = own + self.neighbours[:, blocks]
        information = mantel_haenszel_weight(own_weight, other_weight)
        if not information.any():
            return 0.0, np.inf

        gap = divide_or_zero(other_total, other_weight) - own_total / own_weight
        variance = np.average(squares / weight - (total / weight) ** 2, weights=information)
        error = np.sqrt(max(variance, self.variance) / information.sum())
        return float(np.average(gap, weights=information)), float(error)

    def _is_one_burst(self, rows: np.ndarray) -> bool:
        """Whether most of the rows started within the length of one outage."""
        first, last = np.quantile(self.history.time[rows], [0.1, 0.9], method="nearest")
        return bool(last < first + self.history.burst)

    def _error_by_own_batches(self, rows: np.ndarray) -> float:
        """The standard error of the rows' mean by batch means, or 0 if they started together."""
        weight = self.history.weight[rows]
        centred = self.residual[rows] - np.average(self.residual[rows], weights=weight)
        batch = blocks_in_order(self.history.time[rows], self.history.count[rows], BATCHES)
        sums = np.bincount(batch, weight * centred) / weight.sum()
        return float(np.sqrt(variance_of_total(sums)))

    def _error_by_placebos(self, rows: np.ndarray) -> float:
        """The typical gap of a placebo: the rows' pattern in time, slid along the history."""
        weight = self.history.weight[rows]
        own = self._by_place(rows, weight)
        rest = self.place_weight - own

        # The history without the label's own effect. All residuals add up to zero.
        own_total = weight @ self.residual[rows]
        swings = self.place_total - own_total * (own / own.sum() - rest / rest.sum())
        contrast = (own / own.sum() - rest / rest.sum()) / self.place_weight
        spectrum = np.fft.rfft(swings) * np.fft.rfft(contrast).conj()
        placebos = np.fft.irfft(spectrum, len(swings))
        return float(np.sqrt(np.mean(placebos**2)))
