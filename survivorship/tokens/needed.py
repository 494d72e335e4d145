"""The distribution of the tokens that calls need, when a capped call shows only a lower bound."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from ..estimation.intervals import critical

#: The tail is fitted to the calls past half the highest count, or lower if that leaves fewer finishers.
MIN_FINISHERS = 5


class Needed:
    """Kaplan-Meier up to the highest count seen, and a fitted tail beyond it."""

    def __init__(self, tokens: np.ndarray, finished: np.ndarray, weight: np.ndarray) -> None:
        from lifelines import KaplanMeierFitter

        weight = (
            weight * weight.sum() / (weight**2).sum()
        )  # so that the interval reflects the calls recorded
        cells = pd.Series(weight).groupby([tokens, finished]).sum()
        with warnings.catch_warnings(action="ignore"):
            fit = KaplanMeierFitter().fit(
                *(cells.index.get_level_values(i) for i in (0, 1)), weights=cells.to_numpy()
            )
        self.tokens, self.survival = fit.timeline, fit.survival_function_.iloc[:, 0].to_numpy()
        self._band = np.sort(fit.confidence_interval_.to_numpy(), axis=1)
        if self.survival[-1] == 0:  # that no call needed more than the largest is not known
            self._band[-1] = 0.0, np.append(1.0, self._band[:, 1])[-2]
        #: The highest count seen, and the share of calls that need more.
        self.edge, self.beyond = float(self.tokens[-1]), float(self.survival[-1])

        # A fit to the whole distribution is decided by its bulk, and can miss the tail by a factor of two.
        done = np.sort(tokens[finished & (tokens > 1)])
        self._scale = self._power = self._doubt = np.nan
        if len(done) >= MIN_FINISHERS:
            start = min(self.edge / 2, done[-MIN_FINISHERS] - 1)
            late = tokens > start
            events = weight[late & finished].sum()
            self._scale = weight[late] @ (tokens[late] - start) / events
            self._power = weight[late] @ np.log(tokens[late] / start) / events
            self._doubt = np.exp(critical() / np.sqrt(events))

    def extrapolated(self, q: float) -> bool:
        return bool(1 - q < self.beyond - 1e-12)

    def _crossing(self, curve: np.ndarray, q: float) -> float:
        below = curve <= 1 - q + 1e-12
        return float(self.tokens[below.argmax()]) if below.any() else np.nan

    def quantile(self, q: float) -> float:
        """Past the edge, by an exponential tail."""
        if self.extrapolated(q):
            return float(self.edge + self._scale * np.log(self.beyond / (1 - q)))
        return self._crossing(self.survival, q)

    def bounds(self, q: float) -> tuple[float, float]:
        """A 95% interval. Past the edge it runs from a tail half as long as the exponential one to a power law."""
        low, high = (self._crossing(curve, q) for curve in self._band.T)
        least, most = np.log(np.maximum(self._band[-1] / (1 - q), 1.0))
        if np.isnan(low):
            low = np.fmax(self.edge, self.edge + self._scale / self._doubt / 2 * least)
        if np.isnan(high):
            high = (
                self.edge * np.exp(min(self._power * self._doubt * most, 20.0))
                if self._power > 0
                else np.nan
            )
        return float(low), float(np.maximum(high, self.quantile(q)))

    def unfinished(self, cap: float) -> float:
        """The share of calls that need more than `cap`."""
        if cap > self.edge and self.beyond > 0:
            return float(self.beyond * np.exp((self.edge - cap) / self._scale))
        return float(np.append(1.0, self.survival)[np.searchsorted(self.tokens, cap, side="right")])

    def spent(self, cap: float) -> float:
        """The mean tokens that a call uses under `cap`."""
        seen = self.survival[:-1] @ np.diff(self.tokens.clip(max=cap)) + min(self.tokens[0], cap)
        return float(
            seen
            + (
                self._scale * (self.beyond - self.unfinished(cap))
                if cap > self.edge and self.beyond > 0
                else 0.0
            )
        )
