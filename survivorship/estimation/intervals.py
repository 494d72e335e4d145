"""Confidence intervals for shares: inside [0, 1], around the share, and never of zero width."""

from __future__ import annotations

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

#: The chance that an interval misses: intervals are 95% ones.
ALPHA = 0.05
#: With fewer clusters than this, an interval is only approximate.
FEW_CLUSTERS = 30
#: A variance below this is rounding error.
NO_VARIANCE = 1e-24


class Interval(NamedTuple):
    """The ends of a confidence or prediction interval."""

    low: float
    high: float


class Share(NamedTuple):
    """A share with its confidence interval."""

    value: float
    low: float
    high: float


@lru_cache  # each of 10,000 groups asks for the same few, which took 0.2 s
def critical_value(alpha: float = ALPHA, degrees: float = np.inf) -> float:
    """The two-sided critical value: normal, or Student's t on some degrees of freedom.

    Student's t comes from its series in 1 / degrees (Abramowitz and Stegun, 26.7.5), because
    loading SciPy takes longer than a small report does.

    >>> round(critical_value(), 2), round(critical_value(degrees=9), 2)
    (1.96, 2.26)
    """
    z = NormalDist().inv_cdf(1 - alpha / 2)
    if degrees <= 1:
        return float(1 / np.tan(np.pi * alpha / 2))
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


#: The critical value of a 95% interval.
Z = critical_value()


def effective_size(share: float, variance: float) -> float:
    """How many independent runs would give a share this variance: n = p(1 - p) / variance.

    It is infinite where there is no variance.

    >>> effective_size(0.5, 0.0025)
    100.0
    """
    if variance < NO_VARIANCE:
        return np.inf
    return float(share * (1 - share) / variance)


def wilson(share: float, size: float, z: float = Z) -> Interval:
    """Wilson's score interval for a share p among n runs, where n need not be whole.

    With k = z² / n, the ends are (p + k/2 ± √(k·p(1 - p) + k²/4)) / (1 + k).

    >>> [round(end, 3) for end in wilson(0.72, 50)]
    [0.583, 0.825]
    """
    if not size > 0:
        return Interval(0.0, 1.0)
    p = min(max(share, 0.0), 1.0)
    k = z * z / size
    half_width = np.sqrt(k * p * (1 - p) + k * k / 4)
    low = (p + k / 2 - half_width) / (1 + k)
    high = (p + k / 2 + half_width) / (1 + k)

    # Rounding must not push an end past the share, or out of [0, 1].
    return Interval(float(min(max(low, 0.0), p)), float(max(min(high, 1.0), p)))


def newcombe(new: Share, old: Share) -> Interval:
    """Newcombe's interval for `new - old`, from the intervals of two independent shares."""
    difference = new.value - old.value
    below = np.hypot(new.value - new.low, old.high - old.value)
    above = np.hypot(new.high - new.value, old.value - old.low)
    return Interval(float(difference - below), float(difference + above))
