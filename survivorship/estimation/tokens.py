"""The tokens that model calls need, when a call stopped by its cap shows only a lower bound."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from .intervals import Interval, critical_value

#: The tail is fitted to at least this many finished calls.
FEWEST_FINISHED = 5
#: A share may miss the level that it should reach by this much, from rounding.
_ROUNDING = 1e-12
#: A power law's bound is held below e to this power times the highest count, so it stays finite.
_LARGEST_EXPONENT = 20.0


class TailFit(NamedTuple):
    """Two laws fitted to the calls that need many tokens. NaN if too few calls finished."""

    #: The mean of an exponential tail, in tokens.
    scale: float = np.nan
    #: Hill's estimate for a power law: the mean of the logarithm of tokens, over a threshold.
    hill: float = np.nan
    #: The factor by which either may be off, at 95%.
    error_factor: float = np.nan


@dataclass(frozen=True, eq=False)
class TokensNeeded:
    """Kaplan-Meier up to the highest count seen, and a fitted tail beyond it."""

    #: The distinct counts, the share of calls that need more than each, and its 95% band.
    tokens: np.ndarray
    survival: np.ndarray
    survival_low: np.ndarray
    survival_high: np.ndarray
    tail: TailFit

    @property
    def highest_count(self) -> float:
        """The most tokens that any call used."""
        return float(self.tokens[-1])

    @property
    def unresolved(self) -> float:
        """The share of calls that need more than the highest count."""
        return float(self.survival[-1])

    def is_extrapolated(self, q: float) -> bool:
        """Whether the quantile `q` lies past the highest count."""
        return bool(1 - q < self.unresolved - _ROUNDING)

    def is_past_the_data(self, cap: float) -> bool:
        """Whether what a cap would do rests on the fitted tail."""
        return bool(cap > self.highest_count and self.unresolved > 0)

    def quantile(self, q: float) -> float:
        """The tokens within which the share `q` of calls finish. The tail is exponential."""
        if self.is_extrapolated(q):
            return float(self.highest_count + self.tail.scale * np.log(self.unresolved / (1 - q)))
        return self._crossing(self.survival, q)

    def interval(self, q: float) -> Interval:
        """The 95% interval of a quantile, read through the band.

        An end past the highest count comes from a tail: for the low end one half as long as the
        exponential, and for the high end a power law.
        """
        tail = self.tail
        low = self._crossing(self.survival_low, q)
        if np.isnan(low):
            short_scale = tail.scale / tail.error_factor / 2
            further = short_scale * _hazard_to_go(self.survival_low, q)
            low = self.highest_count + np.nan_to_num(further)

        high = self._crossing(self.survival_high, q)
        if np.isnan(high) and tail.hill > 0:
            exponent = tail.hill * tail.error_factor * _hazard_to_go(self.survival_high, q)
            high = self.highest_count * np.exp(min(exponent, _LARGEST_EXPONENT))
        return Interval(float(low), float(np.maximum(high, self.quantile(q))))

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

    def _crossing(self, survival: np.ndarray, q: float) -> float:
        """The first count at which a curve has fallen to 1 - q, or NaN if it never does."""
        reached = survival <= 1 - q + _ROUNDING
        return float(self.tokens[reached.argmax()]) if reached.any() else np.nan


def _hazard_to_go(survival: np.ndarray, q: float) -> float:
    """The cumulative hazard that takes the end of a curve down to 1 - q."""
    return float(np.log(max(survival[-1] / (1 - q), 1.0)))


def tokens_needed(tokens: np.ndarray, finished: np.ndarray, weight: np.ndarray) -> TokensNeeded:
    """Fit the distribution to calls that used `tokens`, and either finished or needed more.

    >>> finished = np.array([True, False, True, True])
    >>> tokens_needed(np.array([10.0, 20, 30, 40]), finished, np.ones(4)).quantile(0.5)
    30.0
    """
    from lifelines import KaplanMeierFitter

    # Weights that add up to Kish's effective size make the band reflect the calls recorded.
    # Equal weights must come out as exactly 1: lifelines is thrown by the slightest rounding.
    weight = weight / weight.max()
    weight = weight * weight.sum() / (weight**2).sum()
    cells = pd.DataFrame({"tokens": tokens, "finished": finished, "weight": weight})
    cells = cells.groupby(["tokens", "finished"], as_index=False).sum()
    with warnings.catch_warnings(action="ignore"):
        fit = KaplanMeierFitter().fit(cells["tokens"], cells["finished"], weights=cells["weight"])

    survival = fit.survival_function_.iloc[:, 0].to_numpy()
    low, high = np.sort(fit.confidence_interval_.to_numpy(), axis=1).T
    if survival[-1] == 0:
        # That no call needs more than the largest one is not known, so the band stays open.
        low[-1] = 0.0
        high[-1] = high[-2] if len(high) > 1 else 1.0
    return TokensNeeded(fit.timeline, survival, low, high, _fit_tail(tokens, finished, weight))


def _fit_tail(tokens: np.ndarray, finished: np.ndarray, weight: np.ndarray) -> TailFit:
    """Maximum likelihood over half the highest count, or lower if too few calls finished there.

    A fit to the whole distribution is decided by its bulk, and can miss the tail twofold.
    """
    finished_counts = np.sort(tokens[finished & (tokens > 1)])
    if len(finished_counts) < FEWEST_FINISHED:
        return TailFit()
    threshold = min(tokens.max() / 2, finished_counts[-FEWEST_FINISHED] - 1)
    over = tokens > threshold
    events = weight[over & finished].sum()
    return TailFit(
        scale=float(weight[over] @ (tokens[over] - threshold) / events),
        hill=float(weight[over] @ np.log(tokens[over] / threshold) / events),
        error_factor=float(np.exp(critical_value() / np.sqrt(events))),
    )
