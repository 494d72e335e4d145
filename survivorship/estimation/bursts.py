"""Runs that start together fail together: by how much, and what that says about an open run.

A run's *residual* is its value (1, 0 or its chance) less the usual value of its workflow. In an
outage, neighbours in start order have like residuals. The constants were chosen on public logs.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from .arrays import divide_or_zero, nth_largest
from .sample import Sample
from .shrinkage import shrink

#: Only this many of the latest runs are looked at, and with too few no burst is claimed.
LATEST_RUNS = 20_000
FEWEST_RUNS = 500
#: A correlation counts only if it is this many standard errors above that of independent runs.
STANDARD_ERRORS = 4

#: A neighbour k starts away has the weight 0.75·exp(-k / 15), and a run of the same job 0.5 more.
_NEIGHBOUR_WEIGHT = 0.75
_SAME_JOB_WEIGHT = 0.5
_DECAY_LENGTH = 15
_HALF_WIDTH = 4 * _DECAY_LENGTH
_KERNEL = np.exp(-np.abs(np.arange(-_HALF_WIDTH, _HALF_WIDTH + 1)) / _DECAY_LENGTH)

#: A standard normal distribution on a grid: the prior of a random effect on the log-odds.
_EFFECTS = np.linspace(-3, 3, 13)
_PRIOR = np.exp(-(_EFFECTS**2) / 2) / np.exp(-(_EFFECTS**2) / 2).sum()
_CENTRING_STEPS = 8


class Bursts:
    """The dependence between neighbours in start order.

    `values` has for each row 1 if it succeeded, its chance if it is open, and otherwise 0.

    Attributes
    ----------
    correlation : the kernel-weighted correlation of neighbours' residuals, or 0 if it may be luck.
    """

    def __init__(self, sample: Sample, values: np.ndarray) -> None:
        self.correlation = 0.0
        self._values = values
        self._rows, self._position = _latest_rows(sample, values)
        self._count = sample.count[self._rows]
        if self._count.sum() < FEWEST_RUNS:
            return

        self._job = None
        if sample.cluster is not None:
            self._job = pd.factorize(sample.cluster[self._rows])[0]
        self._mean = float(np.average(values[self._rows], weights=self._count))
        self._usual = self._usual_values(sample)
        self.correlation = self._correlation_of(values[self._rows] - self._usual)

    def values_given_neighbours(self) -> np.ndarray:
        """Every row's value, with each chance moved by how its neighbours have fared.

        A random effect, shared by neighbours, multiplies the odds of success. The new chance is
        the posterior mean over that effect, given the neighbours. Values of 0 and 1 stay.
        """
        if not self.correlation:
            return self._values
        odds_ratios = self._odds_ratios()
        values = self._values[self._rows]

        # One row a run, and one column for each size of the effect.
        likelihood = _normaliser(values, odds_ratios) / _normaliser(self._usual, odds_ratios)
        log_likelihood = np.column_stack([self._near(column) for column in np.log(likelihood).T])
        posterior = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True)) * _PRIOR

        moved = self._values.copy()
        moved[self._rows] = np.average(_tilted(values, odds_ratios), axis=1, weights=posterior)
        return moved

    def added_variance(self, rows: np.ndarray, deviation: np.ndarray) -> float:
        """The covariance that bursts add to a sum over `rows`, whose runs have these deviations.

        It is Σ correlation(i, j) · deviation(i) · deviation(j) over pairs of different runs.
        """
        if not self.correlation:
            return 0.0
        place = np.searchsorted(self._rows, rows).clip(max=len(self._rows) - 1)
        is_latest = self._rows[place] == rows
        deviation = np.bincount(place[is_latest], deviation[is_latest], len(self._rows))

        # `correlation` is a mean over the kernel, and the nearest runs have about twice as much.
        nearest_correlation = min(2 * self.correlation, 1.0)
        # Scaled by 1.5, the kernel gives the nearest runs a weight of about one.
        pairs = self._count @ (deviation * 1.5 * self._near(deviation))
        return float(nearest_correlation * pairs)

    def _near(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` over all other runs, weighted by nearness."""
        weighted = values * self._count
        smoothed = np.convolve(np.bincount(self._position, weighted), _KERNEL)
        neighbours = smoothed[self._position + _HALF_WIDTH] - values
        near = _NEIGHBOUR_WEIGHT * neighbours
        if self._job is not None:
            same_job = np.bincount(self._job, weighted)[self._job] - values
            near += _SAME_JOB_WEIGHT * same_job
        return near

    def _usual_values(self, sample: Sample) -> np.ndarray:
        """For each row, the mean value of its top group, shrunk to the mean of all."""
        group = np.zeros(len(self._rows), int)
        if sample.groupings:
            group = pd.factorize(sample.groupings[0][self._rows])[0]
        runs = np.bincount(group, self._count)
        successes = np.bincount(group, self._values[self._rows] * self._count)
        return shrink(divide_or_zero(successes, runs), self._mean, runs)[group]

    def _correlation_of(self, residual: np.ndarray) -> float:
        """Moran's I of the residuals, with nearness as its weights."""
        cross_products = self._count @ (residual * self._near(residual))
        squares = self._count @ residual**2
        standard_error = np.sqrt(self._count @ (residual**2 * self._near(residual**2)))
        if not (squares > 1e-9 and cross_products > STANDARD_ERRORS * standard_error):
            return 0.0
        covariance = cross_products / (self._count @ self._near(np.ones(len(residual))))
        variance = squares / self._count.sum()
        return float(min(covariance / variance, 1.0))

    def _odds_ratios(self) -> np.ndarray:
        """The effect's grid: wider with more correlation, and centred to leave the mean alone."""
        deviation = min(3 * np.sqrt(self.correlation), 2.0)
        odds_ratios = np.exp(_EFFECTS * deviation)
        for _ in range(_CENTRING_STEPS):
            tilted_mean = (_tilted(np.array([self._mean]), odds_ratios) @ _PRIOR).item()
            odds_ratios *= self._mean * (1 - tilted_mean) / (tilted_mean * (1 - self._mean))
        return odds_ratios


def _latest_rows(sample: Sample, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the latest runs, and for each the number of runs that started after it."""
    rows = np.flatnonzero(~np.isnan(sample.start) & ~np.isnan(values))
    if len(rows) > LATEST_RUNS:
        rows = rows[sample.start[rows] >= nth_largest(sample.start[rows], LATEST_RUNS)]

    # Runs that started at the same moment share the middle of their positions.
    _, moment = np.unique(sample.start[rows], return_inverse=True)
    together = np.bincount(moment, sample.count[rows])
    position = (together.sum() - np.cumsum(together) + together / 2)[moment]
    latest = position < LATEST_RUNS
    return rows[latest], position[latest].astype(int)


def _tilted(chance: np.ndarray, odds_ratios: np.ndarray) -> np.ndarray:
    """Each chance p with its odds multiplied by each ratio r: p·r / (p·r + 1 - p)."""
    return chance[:, None] * odds_ratios / _normaliser(chance, odds_ratios)


def _normaliser(chance: np.ndarray, odds_ratios: np.ndarray) -> np.ndarray:
    return chance[:, None] * odds_ratios + 1 - chance[:, None]
