"""The estimate: the share of runs that will ever succeed."""

from __future__ import annotations

import numpy as np

from .bounds import Chances, Estimate
from .intervals import Interval, Share, Z, wilson

#: Bounds closer than this, five points, never make it too early to tell.
TOLERABLE_GAP = 0.05


def share_that_will_succeed(
    successes: float, chances: Chances, open_weight: np.ndarray, runs: float
) -> Estimate:
    """(successes + the open runs' chances) / runs.

    Of ten runs, six succeeded, two failed, and two are open with an even chance:

    >>> chances = Chances.alike(2, guess=0.5, least=0.0, most=1.0)
    >>> share_that_will_succeed(6, chances, open_weight=np.ones(2), runs=10)
    Estimate(guess=0.7, least=0.6, most=0.8)
    """

    def share(chance: np.ndarray) -> float:
        return float((successes + (open_weight * chance).sum()) / runs)

    return Estimate(share(chances.guess), share(chances.least), share(chances.most))


def interval_around(estimate: Estimate, effective_size: float) -> Interval:
    """Sampling error below the least that the estimate can be, and above the most."""
    low = wilson(estimate.least, effective_size).low
    high = wilson(estimate.most, effective_size).high
    return Interval(low, high)


def open_runs_decide(estimate: Estimate, interval: Interval) -> bool:
    """Whether the open runs, more than sampling error, are what makes the interval wide."""
    return estimate.gap > (interval.high - interval.low) / 2


def among_launched(share: Share, recorded: float, launched: float) -> Share:
    """A share of the recorded runs as one of all launched, where a run with no row is lost.

    The share of runs that wrote a row has a sampling error of its own, which is added in
    quadrature to each side of the interval.
    """
    if launched <= recorded:
        return share
    wrote_a_row = recorded / launched
    if np.isnan(share.value):
        return Share(np.nan, share.low * wrote_a_row, share.high * wrote_a_row)
    value = share.value * wrote_a_row
    error = Z * share.value * np.sqrt(wrote_a_row * (1 - wrote_a_row) / launched)
    low = value - np.hypot(wrote_a_row * (share.value - share.low), error)
    high = value + np.hypot(wrote_a_row * (share.high - share.value), error)
    return Share(value, float(np.clip(low, 0, 1)), float(np.clip(high, 0, 1)))
