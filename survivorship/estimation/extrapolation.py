"""What lies past a limit, according to lifelines' parametric fits. The data cannot check any of it."""

from __future__ import annotations

import warnings

import numpy as np

_STEP = 0.02


class PastTheLimit:
    """Runs that either finished or were cut short, kept as a few bins until a fit is asked for."""

    def __init__(
        self, duration: np.ndarray, finished: np.ndarray, weight: np.ndarray, limit: float
    ) -> None:
        # Bins 2% wide, on a scale where the limit is 1, keep the fits quick and stable.
        cell = (
            np.round(np.log(np.maximum(duration / limit, 1e-6)) / _STEP).astype(np.int64) * 2
            + finished
        )
        weights = np.bincount(cell - cell.min(), weight)
        cells = np.flatnonzero(weights) + cell.min()
        self._limit, self._bins = (
            limit,
            (np.exp(cells // 2 * _STEP), cells % 2, weights[weights > 0]),
        )

    def finishing(self, later: np.ndarray) -> np.ndarray:
        """For each model that fits, the share of the runs cut off that would finish by each `later` time."""
        from lifelines import LogLogisticFitter, LogNormalFitter, WeibullFitter
        from lifelines.exceptions import ConvergenceError

        (times, events, weights), shares = self._bins, []
        for fitter in (WeibullFitter(), LogNormalFitter(), LogLogisticFitter()):
            with warnings.catch_warnings(action="ignore"):
                try:
                    hazard = fitter.fit(times, events, weights=weights).cumulative_hazard_at_times
                except (ConvergenceError, ValueError):
                    continue
                shares.append(
                    1 - np.exp(hazard(1.0).iloc[0] - hazard(later / self._limit).to_numpy())
                )
        return np.array([share for share in shares if np.isfinite(share).all()]).reshape(
            -1, len(later)
        )
