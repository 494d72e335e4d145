"""Intervals for shares: inside [0, 1], around the estimate, and never of zero width."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

ALPHA = 0.05
#: With fewer clusters than this, an interval is called approximate.
FEW_CLUSTERS = 30


def critical(alpha: float = ALPHA, clusters: int | None = None) -> float:
    """The two-sided critical value: normal, or Student's t on one less than the number of clusters."""
    if clusters is None or clusters > 1000:
        return NormalDist().inv_cdf(1 - alpha / 2)
    from scipy.special import stdtrit

    return float(stdtrit(max(clusters - 1, 1), 1 - alpha / 2))


def wilson(share: float, size: float, z: float) -> tuple[float, float]:
    """Wilson's score interval for a share among `size` effective runs."""
    if not size > 0:
        return 0.0, 1.0
    share, pull = min(max(share, 0.0), 1.0), z * z / size
    half = np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(min(max(low, 0.0), share)), float(max(min(high, 1.0), share))
