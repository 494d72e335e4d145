"""Runs that start together fail together. This measures by how much, and lets neighbours inform a chance."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .chances import PRIOR_RUNS
from .sample import Sample

#: Only the latest runs are looked at, and with fewer than the minimum no burst is claimed.
LATEST, MINIMUM = 20_000, 500
#: A neighbour's say fades with the number of starts between, over this many.
REACH = 15
_KERNEL = np.exp(-np.abs(np.arange(-4 * REACH, 4 * REACH + 1)) / REACH)
_SPELLS = np.linspace(-3, 3, 13)


def _tilted(chance: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return chance[:, None] * odds / _likelihood(chance, odds)


def _likelihood(chance: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return chance[:, None] * odds + 1 - chance[:, None]


class Bursts:
    """The dependence between neighbours in start order, from each row's outcome or, if open, its chance."""

    def __init__(self, sample: Sample, value: np.ndarray) -> None:
        self.correlation, self._value = 0.0, value
        rows = np.flatnonzero(~np.isnan(sample.start) & ~np.isnan(value))
        if len(rows) > LATEST:
            rows = rows[sample.start[rows] >= np.partition(sample.start[rows], -LATEST)[-LATEST]]
        slot = np.unique(sample.start[rows], return_inverse=True)[1]
        together = np.bincount(slot, sample.count[rows])
        later = (together.sum() - np.cumsum(together) + together / 2)[slot]
        self.rows = rows = rows[later < LATEST]
        self._position, self._count = later[later < LATEST].astype(int), sample.count[rows]
        if self._count.sum() < MINIMUM:
            return
        self._job = None if sample.cluster is None else pd.factorize(sample.cluster[rows])[0]
        group = (
            pd.factorize(sample.levels[0][rows])[0] if sample.levels else np.zeros(len(rows), int)
        )
        self._mean = np.average(value[rows], weights=self._count)
        successes, runs = (
            np.bincount(group, value[rows] * self._count),
            np.bincount(group, self._count),
        )
        self._usual = ((successes + PRIOR_RUNS * self._mean) / (runs + PRIOR_RUNS))[group]

        surprise = value[rows] - self._usual
        together, alone = self._count @ (surprise * self._near(surprise)), self._count @ surprise**2
        pairs = self._count @ self._near(np.ones(len(rows)))
        chance_level = np.sqrt(self._count @ (surprise**2 * self._near(surprise**2)))
        if (
            alone > 1e-9 and together > 4 * chance_level
        ):  # four standard errors, were runs independent
            self.correlation = min(together / pairs / (alone / self._count.sum()), 1.0)

    def _near(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` over other runs, weighted by nearness. One job's runs are nearest."""
        weighted = values * self._count
        near = np.convolve(np.bincount(self._position, weighted), _KERNEL)[
            self._position + 4 * REACH
        ]
        same_job = values if self._job is None else np.bincount(self._job, weighted)[self._job]
        return 0.75 * (near - values) + 0.5 * (same_job - values)

    def informed(self) -> np.ndarray:
        """Every row's value, with each open run's chance moved by how its neighbours have fared.

        A spell multiplies the odds of success. Its logarithm is normal, wider the stronger the correlation,
        and centred so as to leave the mean alone. The result averages over spells, given the neighbours.
        """
        if not self.correlation:
            return self._value
        prior = np.exp(-(_SPELLS**2) / 2) / np.exp(-(_SPELLS**2) / 2).sum()
        odds, mean = np.exp(_SPELLS * min(3 * np.sqrt(self.correlation), 2.0)), self._mean
        for _ in range(8):
            now = (_tilted(np.array([mean]), odds) @ prior)[0]
            odds *= mean * (1 - now) / (now * (1 - mean))
        value = self._value[self.rows]
        evidence = np.log(_likelihood(value, odds) / _likelihood(self._usual, odds))
        fit = np.column_stack([self._near(column) for column in evidence.T])
        belief = np.exp(fit - fit.max(axis=1, keepdims=True)) * prior
        informed = self._value.copy()
        informed[self.rows] = (_tilted(value, odds) * belief).sum(axis=1) / belief.sum(axis=1)
        return informed

    def covariance(self, rows: np.ndarray, spread: np.ndarray) -> float:
        """What bursts add to the variance of a sum over `rows`, given the standard deviation of their runs."""
        slots = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        recent = self.rows[slots] == rows
        spread = np.bincount(slots[recent], spread[recent], len(self.rows))
        # The correlation is an average over the kernel, and the nearest neighbours have about twice as much.
        return float(
            min(2 * self.correlation, 1.0) * self._count @ (spread * 1.5 * self._near(spread))
        )
