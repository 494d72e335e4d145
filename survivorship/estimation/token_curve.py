"""Kaplan-Meier on the token axis, with delayed entry and a band that allows for clusters.

A call is at risk from just past its `entry` up to its `tokens`. With n(u) calls at risk at the
count u, of which d(u) finish there:

    S(t) = ∏ (1 - d(u) / n(u))                       over u ≤ t
    Var log S(t) = Σ d(u) / (n(u) · (n(u) - d(u)))   over u ≤ t    (Greenwood)
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .intervals import Z, critical_value

#: The design effect is computed where the curve passes these levels, and interpolated between.
_LEVELS = 1 / (1 + np.exp(np.linspace(-3, 9, 25)))
#: With normal effects that correlate by r, the excess falls as S to the power (1 - r) / (1 + r).
#: This is the power for r = 1/2.
_FADING = 1 / 3


class TokenSample(NamedTuple):
    """Calls that used `tokens`, and either finished or needed more."""

    tokens: np.ndarray
    finished: np.ndarray
    weight: np.ndarray
    #: The tokens that a call was already known to need more than. Zero for a first try.
    entry: np.ndarray
    #: A code from 0 up, shared by calls that are not independent.
    cluster: np.ndarray

    def take(self, rows: np.ndarray) -> TokenSample:
        """The sample of some calls."""
        return TokenSample(*(column[rows] for column in self))

    def clusters(self) -> int:
        """How many clusters there are."""
        return int(np.count_nonzero(np.bincount(self.cluster)))


class TokenCurve(NamedTuple):
    """The share of calls that need more than each distinct count, with its 95% band."""

    tokens: np.ndarray
    survival: np.ndarray
    low: np.ndarray
    high: np.ndarray
    #: The factor by which clusters raise the variance at each count, and the band's critical value.
    design_effect: np.ndarray
    z: float
    #: Peto's effective sample size at the highest count: n(t) / S just before t.
    size_at_the_end: float


def kaplan_meier(sample: TokenSample) -> TokenCurve:
    """The curve of a sample whose weights add up to its effective size.

    >>> finished = np.array([True, False, True, True])
    >>> tokens = np.array([10.0, 20, 30, 40])
    >>> sample = TokenSample(tokens, finished, np.ones(4), np.zeros(4), np.arange(4))
    >>> kaplan_meier(sample).survival.tolist()
    [0.75, 0.75, 0.375, 0.0]
    """
    tokens, leaves_at = np.unique(sample.tokens, return_inverse=True)
    joins_at = np.where(sample.entry > 0, np.searchsorted(tokens, sample.entry, side="right"), 0)
    finishing = np.bincount(leaves_at, sample.weight * sample.finished)

    # Summing from the top makes the number that go on past the last finisher exactly zero.
    stopping = np.bincount(leaves_at, sample.weight * ~sample.finished)
    joining = np.bincount(joins_at, sample.weight, len(tokens))
    going_on = stopping + _sum_above(finishing + stopping - joining).clip(min=0)
    at_risk = going_on + finishing
    survival = np.cumprod(going_on / at_risk)

    per_survivor = np.divide(1, going_on, out=np.zeros(len(tokens)), where=going_on > 0)
    variance = np.cumsum(finishing / at_risk * per_survivor)
    design_effect = np.ones(len(tokens))
    z = Z
    clusters = sample.clusters()
    places = _places(survival)
    if 1 < clusters < len(sample.tokens) and len(places):
        z = critical_value(degrees=clusters - 1)
        clustered = _clustered_variance(sample, joins_at, leaves_at, per_survivor, variance, places)
        ratios = clustered * clusters / (clusters - 1) / variance[places]
        effects = _held_up(ratios, survival[places])
        design_effect = np.interp(tokens, tokens[places], effects)

    low, high = _band(survival, z * np.sqrt(design_effect * variance))
    before_the_end = survival[-2] if len(tokens) > 1 else 1.0
    size = at_risk[-1] / before_the_end if before_the_end else len(sample.tokens)
    return TokenCurve(tokens, survival, low, high, design_effect, z, float(size))


def _sum_above(amounts: np.ndarray) -> np.ndarray:
    """At each position, the sum of all that come after it."""
    return np.append(np.cumsum(amounts[:0:-1])[::-1], 0.0)


def _places(survival: np.ndarray) -> np.ndarray:
    """The positions at which the curve passes `_LEVELS`, and its last, where it has a variance."""
    inside = np.flatnonzero((survival > 0) & (survival < 1))
    if not len(inside):
        return inside
    passed = np.searchsorted(-survival[inside], -_LEVELS)
    return inside[np.unique(passed.clip(max=len(inside) - 1))]


def _clustered_variance(
    sample: TokenSample,
    joins_at: np.ndarray,
    leaves_at: np.ndarray,
    per_survivor: np.ndarray,
    greenwood: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """Var log S at some places: the influence function, summed within clusters and squared.

    A call's influence is 1 / (n - d) at the count where it finishes, less Greenwood's sum over
    the counts at which it was at risk.
    """
    sum_before = np.append(0.0, greenwood)
    on_joining = sample.weight * sum_before[joins_at]
    on_leaving = sample.weight * (sample.finished * per_survivor[leaves_at] - greenwood[leaves_at])
    variances = []
    for place in places:
        so_far = np.where(leaves_at <= place, on_leaving, -sample.weight * greenwood[place])
        influence = np.where(joins_at <= place, so_far + on_joining, 0.0)
        variances.append(np.sum(np.bincount(sample.cluster, influence) ** 2))
    return np.array(variances)


def _held_up(design_effect: np.ndarray, survival: np.ndarray) -> np.ndarray:
    """Design effects of at least 1, whose excess falls no faster than a power of the curve.

    Far in the tail, the estimate is small just when the log has missed the rare long cluster.
    """
    fading = survival**_FADING
    excess = np.maximum(design_effect - 1, 0)
    return 1 + np.maximum.accumulate(excess / fading) * fading


def _band(survival: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-log band, S ^ exp(± margin / -log S), where `margin` is that of log S."""
    inside = (survival > 0) & (survival < 1)
    power = np.ones(len(survival))
    with np.errstate(over="ignore"):
        power[inside] = np.exp(margin[inside] / -np.log(survival[inside]))
    low = survival**power
    high = survival ** (1 / power)

    # That no call needs more than the largest one is not known, so the band stays open.
    still_above_zero = high[survival > 0]
    high[survival == 0] = still_above_zero[-1] if len(still_above_zero) else 1.0

    # The curve never rises, and so neither end of its band does.
    return np.maximum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high[::-1])[::-1]
