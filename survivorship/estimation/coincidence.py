"""Whether a label's losses are its own, or those of the times at which it happened to run.

The best evidence is the runs that started beside it. If it does worse than they do, no outage can
explain that. Some labels have too few such neighbours, as a nightly batch has, or a version that
replaced another. Their losses have to be spread over time, and not shared by what neighbours they
have.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .cohort import Cohort
from .evidence import blocks_in_order, burst_length, weight_in_runs

#: Runs are neighbours in blocks of this many starts. Few such blocks straddle an outage's edge.
NEIGHBOURS = 6
#: The standard errors that show a loss to be a label's own. It has passed a stricter test already.
CONVINCING = 3.0
#: The standard errors by which two measures of a loss differ before they are taken to disagree.
DISAGREEING = 2.0
#: A label's own runs are cut into this many batches, to see whether its losses are spread out.
BATCHES = 10


class Neighbours:
    """The rows of a cohort in small blocks of consecutive starts."""

    def __init__(self, time: np.ndarray, cohort: Cohort) -> None:
        is_timed = ~np.isnan(time)
        self.burst = burst_length(time[is_timed]) if is_timed.any() else 0.0
        #: Rows with no time are taken to have started together, after all the others.
        self.time = np.where(is_timed, time, np.inf)
        self.count = cohort.sample.count
        self.weight = weight_in_runs(cohort.sample)

    @cached_property
    def block(self) -> np.ndarray:
        """Each row's block."""
        return blocks_in_order(self.time, self.count, int(self.count.sum() / NEIGHBOURS))

    def check_of(self, residual: np.ndarray) -> Check:
        """The check for the labels of one column, given what the others leave unexplained."""
        return Check(self, residual)


class Check:
    """Residuals summed by block, against which any label of one column can be checked."""

    def __init__(self, neighbours: Neighbours, residual: np.ndarray) -> None:
        self.neighbours = neighbours
        self.residual = residual
        weight = neighbours.weight
        self.block_weight = np.bincount(neighbours.block, weight)
        self.block_total = np.bincount(neighbours.block, weight * residual)
        squares = np.bincount(neighbours.block, weight * residual**2)
        self.block_variance = (
            squares / self.block_weight - (self.block_total / self.block_weight) ** 2
        )
        self.variance = float(
            squares.sum() / weight.sum() - np.average(residual, weights=weight) ** 2
        )

    def own_gap(self, rows: np.ndarray, gap: float, design_effect: float) -> float:
        """How much of the `gap` by which some rows fall short is their own. It may be none."""
        gap_beside, error = self._against_neighbours(rows)
        error *= np.sqrt(design_effect)
        neighbours_share_it = gap - gap_beside > DISAGREEING * error
        if gap_beside >= CONVINCING * error:
            return gap_beside if neighbours_share_it else gap
        if not neighbours_share_it and self._is_spread_out(rows, gap):
            return gap
        return 0.0

    def _against_neighbours(self, rows: np.ndarray) -> tuple[float, float]:
        """Mantel and Haenszel's difference within blocks, and its standard error."""
        weight = self.neighbours.weight[rows]
        blocks, block = np.unique(self.neighbours.block[rows], return_inverse=True)
        own_weight = np.bincount(block, weight)
        own_share = own_weight / self.block_weight[blocks]
        information = own_weight * (1 - own_share).round(9)
        if not information.any():
            return 0.0, np.inf

        shortfall = own_share @ self.block_total[blocks] - weight @ self.residual[rows]
        variance = np.average(self.block_variance[blocks], weights=information)
        error = np.sqrt(max(variance, self.variance) / information.sum())
        return float(shortfall / information.sum()), float(error)

    def _is_spread_out(self, rows: np.ndarray, gap: float) -> bool:
        """Whether the rows outlast a burst, and their batch means agree that they fall short."""
        time = self.neighbours.time[rows]
        if not self.neighbours.burst:
            return True  # the export cannot tell one time from another
        first, last = np.quantile(time, [0.1, 0.9], method="nearest")
        if last <= first + self.neighbours.burst:
            return False

        weight = self.neighbours.weight[rows]
        centred = self.residual[rows] - np.average(self.residual[rows], weights=weight)
        batch = blocks_in_order(time, self.neighbours.count[rows], BATCHES)
        sums = np.bincount(batch, weight * centred) / weight.sum()
        if len(sums) < 2:
            return False
        error = np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1))
        return bool(gap >= CONVINCING * error)
