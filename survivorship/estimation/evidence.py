"""How strong the evidence is that two shares differ, for searches that try many differences.

A search reads far into the tail of its statistic. There the likelihood ratio stays close to its
normal approximation, while a difference over its standard error does not: with rare failures,
two of them in a row would look like five standard errors.
"""

from __future__ import annotations

import numpy as np

from .arrays import divide_or_zero
from .sample import Sample

#: Keeps logarithms finite for shares of exactly 0 or 1.
_EDGE = 1e-12
#: A burst is a spell of at most this part of the export's span, and at most half a day.
BURSTS_IN_A_SPAN = 60
LONGEST_BURST = 12 * 3600.0
#: Among 40 blocks, this caps the four largest differences. One burst makes two or three.
WINSORISED_AT = 0.9


def signed_root(
    share: np.ndarray, size: np.ndarray, other_share: np.ndarray, other_size: np.ndarray
) -> np.ndarray:
    """The signed root of the likelihood ratio statistic G for two binomial shares.

    It reads as a number of standard errors, and is negative where `share` is the lower.
    With p the pooled share, G = 2·Σ n·KL(share ‖ p) over both sides.

    >>> round(float(signed_root(0.8, 100, 0.9, 100)), 2)
    -2.0
    """
    pooled = divide_or_zero(share * size + other_share * other_size, size + other_size)
    g = 2 * (size * _divergence(share, pooled) + other_size * _divergence(other_share, pooled))
    return np.sign(share - other_share) * np.sqrt(np.maximum(g, 0))


def _divergence(share: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The Kullback-Leibler divergence of one Bernoulli distribution from another."""
    p = np.clip(share, _EDGE, 1 - _EDGE)
    q = np.clip(expected, _EDGE, 1 - _EDGE)
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


def weight_in_runs(sample: Sample) -> np.ndarray:
    """Each row's weight, scaled so that the weights add up to the number of runs recorded."""
    return sample.weight * (sample.total_count / sample.total_weight)


def sampling_effect(residual: np.ndarray, weight: np.ndarray, count: np.ndarray) -> float:
    """The design effect of unequal sampling weights: Σ(w·r)² / Σw·r², run by run."""
    squares = weight * residual * residual
    if not squares.any():
        return 1.0
    return float((squares * weight / count).sum() / squares.sum())


def successive_variance(total: np.ndarray, weight: np.ndarray) -> float:
    """The variance for each unit of weight, from the differences of successive block means.

    A step changes only one of those differences, so it barely moves this estimate (von Neumann's).
    The largest few are Winsorised, or one bad hour could triple it overnight.
    Blocks of one run whose values alternate between 0 and 1 give:

    >>> successive_variance(np.array([0.0, 1.0, 0.0]), np.ones(3))
    0.5
    """
    filled = weight > 0
    if filled.sum() < 2:
        return 0.0
    total = total[filled]
    weight = weight[filled]
    squares = np.diff(total / weight) ** 2 / (1 / weight[1:] + 1 / weight[:-1])
    return float(squares.clip(max=np.quantile(squares, WINSORISED_AT, method="lower")).mean())


def blocks_in_order(time: np.ndarray, count: np.ndarray, blocks: int) -> np.ndarray:
    """Number rows into at most this many blocks of about as many runs, in order of `time`.

    Rows with the same time share a block.

    >>> blocks_in_order(np.array([9, 1, 1, 1, 5, 7]), np.ones(6), blocks=3).tolist()
    [2, 0, 0, 0, 1, 2]
    """
    _, moment = np.unique(time, return_inverse=True)
    runs = np.bincount(moment, count)
    runs_before = np.cumsum(runs) - runs
    block = (runs_before * blocks / runs.sum()).astype(np.int64)
    is_new = np.diff(block, prepend=block[0]) > 0
    return np.cumsum(is_new)[moment]


def burst_length(time: np.ndarray) -> float:
    """The seconds within which a run of losses may be one outage. Stray times do not count."""
    first, last = np.quantile(time, [0.01, 0.99])
    return min(float(last - first) / BURSTS_IN_A_SPAN, LONGEST_BURST)
