"""How strong the evidence is that two shares differ, for searches that try many differences.

A search reads far into the tail of its statistic. There the likelihood ratio stays close to its
normal approximation, while a difference over its standard error does not: with rare failures,
two of them in a row would look like five standard errors.
"""

from __future__ import annotations

import numpy as np

from .arrays import divide_or_zero
from .dependence import StartOrder

#: Keeps logarithms finite for shares of exactly 0 or 1.
_EDGE = 1e-12
#: A burst is a spell of at most this part of the export's span, and at most half a day.
BURSTS_IN_A_SPAN = 60
LONGEST_BURST = 12 * 3600.0
#: Differences are capped at this quantile. Among 40 blocks, one burst touches nearly a tenth.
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


def mantel_haenszel_weight(size: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """n₀·n₁ / (n₀ + n₁): the number of runs that a difference between two means is worth.

    >>> mantel_haenszel_weight(np.array([10, 10, 0]), np.array([10, 90, 0])).tolist()
    [5.0, 9.0, 0.0]
    """
    return divide_or_zero(size * other_size, size + other_size)


def sampling_effect(residual: np.ndarray, weight: np.ndarray, count: np.ndarray) -> float:
    """The design effect of unequal sampling weights: Σ(w·r)² / Σw·r², run by run."""
    squares = weight * residual * residual
    if not squares.any():
        return 1.0
    return float((squares * weight / count).sum() / squares.sum())


def successive_variance(total: np.ndarray, weight: np.ndarray, width: int) -> float:
    """The variance for each unit of weight, from the differences of successive block means.

    A block is `width` consecutive entries, and one begins at every entry (the overlapping Allan
    variance), so that the estimate moves smoothly as runs come in. A step changes few of the
    differences. The largest are Winsorised, or one bad hour could triple the estimate overnight.
    That makes it about a sixth too low for normal noise, which thresholds on it must allow for.

    >>> successive_variance(np.array([0.0, 1.0, 0.0]), np.ones(3), width=1)
    0.5
    """
    block_total = np.convolve(total, np.ones(width), "valid")
    block_weight = np.convolve(weight, np.ones(width), "valid")
    mean = divide_or_zero(block_total, block_weight)
    earlier = block_weight[:-width]
    later = block_weight[width:]
    squares = (mean[width:] - mean[:-width]) ** 2 * mantel_haenszel_weight(earlier, later)
    if not len(squares):
        return 0.0
    return float(squares.clip(max=np.quantile(squares, WINSORISED_AT, method="lower")).mean())


def evenly(totals: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Totals over blocks of unequal numbers of runs, spread over as many blocks of equal numbers.

    A database counts old runs by whole periods, and returns the latest one by one.

    >>> evenly(np.array([6.0, 1.0]), runs=np.array([3, 1])).tolist()
    [4.0, 3.0]
    """
    so_far = running_total(runs)
    edges = np.linspace(0, so_far[-1], len(so_far))
    return np.diff(np.interp(edges, so_far, running_total(totals)))


def running_total(values: np.ndarray) -> np.ndarray:
    """The sum of the first 0, 1, ..., n values."""
    return np.append(0.0, np.cumsum(values))


def blocks_in_order(time: np.ndarray, count: np.ndarray, blocks: int) -> np.ndarray:
    """`StartOrder.blocks` of known times, numbered so that no block is empty.

    >>> blocks_in_order(np.array([9, 1, 1, 1, 1, 7]), np.ones(6), blocks=3).tolist()
    [1, 0, 0, 0, 0, 1]
    """
    block = StartOrder(time, count).blocks(blocks)
    is_filled = np.bincount(block) > 0
    return (np.cumsum(is_filled) - 1)[block]


def burst_length(time: np.ndarray) -> float:
    """The seconds within which a run of losses may be one outage. Stray times do not count."""
    first, last = np.quantile(time, [0.01, 0.99])
    return min(float(last - first) / BURSTS_IN_A_SPAN, LONGEST_BURST)
