"""What an open run's neighbours and labels say about it, beyond its workflow and its age.

In an outage, runs that started together fail together. So do the jobs of a bad commit, and the
runs of a bad model. A `regression` on blocks of consecutive starts and on labels finds such
effects, and they multiply the odds of each open run.

A column of labels takes part only as far as the data show that it matters. On independent runs
none does, and the chances stay as the life table gave them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .grouping import crossed
from .life_table import CENSORED
from .regression import Factor, fit_effects
from .sample import Sample
from .shrinkage import shrunk_means

#: Only the latest rows are looked at, which bounds the time. Older open runs have mostly hung.
LATEST_ROWS = 10_000
#: Bursts may be short or long, so blocks of each of these numbers of runs have an effect.
BLOCK_SIZES = (4, 16, 64, 256)
#: The spread between labels counts only for what it exceeds this many of its standard errors.
STANDARD_ERRORS = 4
#: The largest prior variance of an effect on the log-odds. It was chosen on public logs.
LARGEST_PRIOR_VARIANCE = 0.4


class Bursts(NamedTuple):
    """The fitted effects, for the rows of a sample at `rows`."""

    rows: np.ndarray
    odds_ratio: np.ndarray
    #: Each factor that matters, and the correlation of two runs that share one of its labels.
    factors: list[Factor]
    correlations: list[float]

    def odds_ratios(self, rows: np.ndarray) -> np.ndarray:
        """What the odds of some rows are multiplied by."""
        odds_ratios = np.ones(len(rows))
        is_fitted, place = self._find(rows)
        odds_ratios[is_fitted] = self.odds_ratio[place]
        return odds_ratios

    def added_variance(self, rows: np.ndarray, deviation: np.ndarray, count: np.ndarray) -> float:
        """The covariance in a sum over `rows`, whose runs have these standard deviations.

        It is Σ correlation · deviation(i) · deviation(j) over the runs that share a label, and
        over the factors. Overlapping blocks count twice, which errs on the wide side.
        """
        is_fitted, place = self._find(rows)
        covariances = [
            2 * correlation * _sum_over_pairs(deviation[is_fitted], count[is_fitted], codes[place])
            for (codes, _), correlation in zip(self.factors, self.correlations, strict=True)
        ]
        return float(sum(covariances))

    def _find(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `rows` were fitted, and where those stand in `self.rows`."""
        is_fitted = np.isin(rows, self.rows)
        return is_fitted, np.searchsorted(self.rows, rows[is_fitted])


NO_BURSTS = Bursts(np.empty(0, int), np.empty(0), [], [])


def fit_bursts(sample: Sample, chance: np.ndarray, labels: Sequence[np.ndarray]) -> Bursts:
    """Fit the effects of blocks of starts, and of each column of `labels`.

    `chance` is each censored row's chance of success, going by its age.
    """
    rows = _latest_rows(sample)
    # A sampler that keeps the open runs and drops successes would make a burst of its own.
    if not len(rows) or sample.heaviest_weight:
        return NO_BURSTS
    value = sample.success[rows].astype(float)
    is_censored = sample.event[rows] == CENSORED
    value[is_censored] = chance[np.searchsorted(sample.censored, rows[is_censored])]
    count = sample.count[rows]

    # The chances already go by these groups, so what sets a group apart is no burst.
    usual, _ = shrunk_means(value, count, count, [codes[rows] for codes in sample.groupings])

    runs_since = _runs_since(sample.start[rows], count)
    candidates = [runs_since // size for size in BLOCK_SIZES]
    if sample.groupings:
        # One workflow may have a bad spell of its own.
        candidates.append(crossed(candidates[-1], sample.groupings[0][rows]))
    # A rush of new runs fills the latest blocks. Counting only ended runs reaches back past it.
    ended_since = _runs_since(sample.start[rows], count * sample.has_verdict[rows])
    candidates.append(ended_since // BLOCK_SIZES[1])
    candidates += [codes[rows] for codes in labels]
    factors = []
    correlations = []
    for candidate in candidates:
        codes = pd.factorize(candidate)[0]
        prior_variance, correlation = _likeness(codes, value, usual, count)
        if prior_variance > 0:
            factors.append(Factor(codes, prior_variance))
            correlations.append(correlation)

    log_odds = np.zeros(len(rows))
    for factor, effect in zip(factors, fit_effects(value, usual, count, factors), strict=True):
        log_odds += effect[factor.codes]
    return Bursts(rows, np.exp(log_odds), factors, correlations)


def _latest_rows(sample: Sample) -> np.ndarray:
    latest_starts = sample.start_order.known[-LATEST_ROWS:]
    return np.flatnonzero(sample.start >= latest_starts.min(initial=np.inf))


def _runs_since(start: np.ndarray, count: np.ndarray) -> np.ndarray:
    """For each row, how many runs started after it."""
    _, moment = np.unique(start, return_inverse=True)
    runs_so_far = np.cumsum(np.bincount(moment, count))
    return (runs_so_far[-1] - runs_so_far[moment]).astype(int)


def _likeness(
    codes: np.ndarray, value: np.ndarray, usual: np.ndarray, count: np.ndarray
) -> tuple[float, float]:
    """The variance of a factor's effects, and the correlation of runs that share a label.

    Both come by the method of moments, from the products of the residuals of every two such runs,
    less a margin for luck. Let i and j be the two runs' p(1 - p). With effects of variance τ² a
    product has the mean τ²·i·j, and with none it has the mean 0 and the variance i·j.
    """
    residual = value - usual
    variance = usual * (1 - usual)
    products = _sum_over_pairs(residual, count, codes)
    expected_squares = _sum_over_pairs(variance, count, codes)
    squares = _sum_over_pairs(residual**2, count, codes)
    excess = products - STANDARD_ERRORS * np.sqrt(max(expected_squares, squares, 0))
    if not (excess > 0 and expected_squares > 0):
        return 0.0, 0.0
    prior_variance = min(excess / expected_squares, LARGEST_PRIOR_VARIANCE)
    correlation = min(products / _sum_over_pairs(np.sqrt(variance), count, codes), 1.0)
    return prior_variance, correlation


def _sum_over_pairs(term: np.ndarray, count: np.ndarray, codes: np.ndarray) -> float:
    """Σ term(i) · term(j) over every two runs that share a code."""
    sums = np.bincount(codes, count * term)
    return float(sums @ sums - count @ term**2) / 2
