"""The tokens that model calls need, when a call stopped by its cap shows only a lower bound."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .intervals import Interval
from .token_curve import TokenCurve, TokenSample, kaplan_meier

#: The tail is fitted to at least this many finished calls.
FEWEST_FINISHED = 5
#: A share may miss the level that it should reach by this much, from rounding.
_ROUNDING = 1e-12
#: No quantile is estimated past this many times the highest count. A tail that is so slow fits
#: calls that never finish just as well.
_FURTHEST_ESTIMATE = 5
#: A tail has stalled if it finishes calls at less than this share of the whole log's pace, and its
#: mean is longer than the highest count. That is what calls that loop look like.
_STALLED = 0.25
#: An upper end past this many times the highest count says nothing, and is given as infinite.
_FURTHEST_BOUND = 50


class TailFit(NamedTuple):
    """Two laws fitted to the calls that need many tokens. NaN if too few calls finished."""

    #: The mean of an exponential tail, in tokens.
    scale: float = np.nan
    #: Hill's estimate for a power law: the mean of the logarithm of tokens, over a threshold.
    hill: float = np.nan
    #: The factor by which either may be off, at 95%.
    error_factor: float = np.nan
    has_stalled: bool = False


@dataclass(frozen=True, eq=False)
class TokensNeeded:
    """Kaplan-Meier up to the highest count seen, and a fitted tail beyond it."""

    #: The distinct counts, the share of calls that need more than each, and its 95% band.
    tokens: np.ndarray
    survival: np.ndarray
    survival_low: np.ndarray
    survival_high: np.ndarray
    #: The share of calls that need more than the highest count. It is never zero: of n calls
    #: that all finished, the next is the longest with a chance of 1 / (n + 1).
    unresolved: float
    tail: TailFit

    @property
    def highest_count(self) -> float:
        """The most tokens that any call used."""
        return float(self.tokens[-1])

    def is_extrapolated(self, q: float) -> bool:
        """Whether the quantile `q` lies past the highest count."""
        return bool(1 - q < self.unresolved - _ROUNDING)

    def is_past_the_data(self, cap: float) -> bool:
        """Whether what a cap would do rests on the fitted tail."""
        return bool(cap > self.highest_count)

    def quantile(self, q: float) -> float:
        """The tokens within which the share `q` of calls finish. The tail is exponential.

        It is NaN if there is no tail, or if the tail is too slow to be believed.
        """
        if not self.is_extrapolated(q):
            return self._crossing(self.survival, q)
        tokens = self.highest_count + self.tail.scale * np.log(self.unresolved / (1 - q))
        if self.tail.has_stalled or tokens > _FURTHEST_ESTIMATE * self.highest_count:
            return np.nan
        return float(tokens)

    def interval(self, q: float) -> Interval:
        """The 95% interval of a quantile, read through the band.

        An end past the highest count comes from a tail: for the low end one half as long as the
        exponential, and for the high end a power law. Where there is no estimate, all that is
        known is what the log shows.
        """
        estimate = self.quantile(q)
        low = self._crossing(self.survival_low, q)
        if np.isnan(estimate):
            return Interval(float(np.fmin(low, self.highest_count)), np.inf)

        tail = self.tail
        if np.isnan(low):
            short_scale = tail.scale / tail.error_factor / 2
            low = self.highest_count + short_scale * _hazard_to_go(self.survival_low[-1], q)

        high = self._crossing(self.survival_high, q)
        if np.isnan(high):
            high = self._power_law_bound(q)
        return Interval(float(low), float(max(high, estimate)))

    def share_unfinished(self, cap: float) -> float:
        """The share of calls that need more than `cap`."""
        if self.is_past_the_data(cap):
            return float(self.unresolved * np.exp((self.highest_count - cap) / self.tail.scale))
        counts_passed = np.searchsorted(self.tokens, cap, side="right")
        return float(self.survival[counts_passed - 1]) if counts_passed else 1.0

    def mean_spent(self, cap: float) -> float:
        """The mean tokens that a call uses under `cap`: the area under the survival curve."""
        tokens = self.tokens.clip(max=cap)
        area = tokens[0] + self.survival[:-1] @ np.diff(tokens)
        if self.is_past_the_data(cap):
            area += self.tail.scale * (self.unresolved - self.share_unfinished(cap))
        return float(area)

    def mean_wasted_by_doubling(self, first_cap: float, last_cap: float) -> float:
        """The mean tokens spent on attempts that hit a cap, when it doubles up to `last_cap`.

        A retry is taken to need as many tokens as the attempt before it.
        """
        doublings = np.ceil(np.log2(last_cap / first_cap))
        caps = first_cap * 2 ** np.arange(doublings)
        return float(sum(cap * self.share_unfinished(cap) for cap in caps))

    def _power_law_bound(self, q: float) -> float:
        """The upper end of highest count · exp(hill · H), where H is the hazard still to go.

        To first order, the error of a product is the sum of those from each factor.
        """
        hazard = _hazard_to_go(self.unresolved, q)
        error_of_hill = hazard * (self.tail.error_factor - 1)
        error_of_hazard = _hazard_to_go(self.survival_high[-1], q) - hazard
        exponent = self.tail.hill * (hazard + error_of_hill + error_of_hazard)
        if exponent < np.log(_FURTHEST_BOUND):
            return float(self.highest_count * np.exp(exponent))
        return np.inf

    def _crossing(self, survival: np.ndarray, q: float) -> float:
        """The first count at which a curve has fallen to 1 - q, or NaN if it never does."""
        reached = survival <= 1 - q + _ROUNDING
        return float(self.tokens[reached.argmax()]) if reached.any() else np.nan


def _hazard_to_go(unfinished: float, q: float) -> float:
    """The cumulative hazard that takes the share of calls that are unfinished down to 1 - q."""
    return float(np.log(max(unfinished / (1 - q), 1.0)))


def tokens_needed(sample: TokenSample) -> TokensNeeded:
    """Fit the distribution to a sample of calls.

    >>> finished = np.array([True, False, True, True])
    >>> tokens = np.array([10.0, 20, 30, 40])
    >>> sample = TokenSample(tokens, finished, np.ones(4), np.zeros(4), np.arange(4))
    >>> tokens_needed(sample).quantile(0.5)
    30.0
    """
    # Weights that add up to Kish's effective size make the band reflect the calls recorded.
    weight = sample.weight / sample.weight.max()
    sample = sample._replace(weight=weight * weight.sum() / (weight**2).sum())

    curve = kaplan_meier(sample)
    unresolved = max(float(curve.survival[-1]), 1 / (curve.size_at_the_end + 1))
    tail = _fit_tail(sample, curve)
    return TokensNeeded(curve.tokens, curve.survival, curve.low, curve.high, unresolved, tail)


def _fit_tail(sample: TokenSample, curve: TokenCurve) -> TailFit:
    """Maximum likelihood over half the highest count, or lower if too few calls finished there.

    A fit to the whole distribution is decided by its bulk, and can miss the tail twofold.
    """
    finished_counts = np.sort(sample.tokens[sample.finished & (sample.tokens > 1)])
    if len(finished_counts) < FEWEST_FINISHED:
        return TailFit()
    threshold = min(sample.tokens.max() / 2, finished_counts[-FEWEST_FINISHED] - 1)
    tail = sample.take(sample.tokens > threshold)
    start = np.maximum(tail.entry, threshold)
    events = tail.weight[tail.finished].sum()
    design_effect = np.interp(threshold, curve.tokens, curve.design_effect)
    scale = float(tail.weight @ (tail.tokens - start) / events)
    whole_scale = sample.weight @ (sample.tokens - sample.entry) / (sample.weight @ sample.finished)
    return TailFit(
        scale=scale,
        hill=float(tail.weight @ np.log(tail.tokens / start) / events),
        error_factor=float(np.exp(curve.z * np.sqrt(design_effect / events))),
        has_stalled=bool(scale > max(whole_scale / _STALLED, sample.tokens.max())),
    )
