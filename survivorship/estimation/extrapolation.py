"""What lies past a limit, according to lifelines' parametric fits. The data cannot check any of it."""

from __future__ import annotations

import warnings

import numpy as np


def finishing_later(
    duration: np.ndarray, finished: np.ndarray, weight: np.ndarray, limit: float, later: np.ndarray
) -> np.ndarray:
    """For each model that fits, the share of the runs cut off at `limit` that would finish by each `later` time."""
    from lifelines import LogLogisticFitter, LogNormalFitter, WeibullFitter
    from lifelines.exceptions import ConvergenceError

    # Durations are binned to 2% on a scale where the limit is 1, which keeps the fits quick and stable.
    steps = np.round(np.log(np.maximum(duration / limit, 1e-6)) / 0.02).astype(np.int64)
    cells, cell = np.unique(steps * 2 + finished, return_inverse=True)
    times, events, weights = np.exp(cells // 2 * 0.02), cells % 2, np.bincount(cell, weight)
    shares = []
    for fitter in (WeibullFitter(), LogNormalFitter(), LogLogisticFitter()):
        with warnings.catch_warnings(action="ignore"):
            try:
                hazard = fitter.fit(times, events, weights=weights).cumulative_hazard_at_times
            except (ConvergenceError, ValueError):
                continue
            shares.append(1 - np.exp(hazard(1.0).iloc[0] - hazard(later / limit).to_numpy()))
    return np.array([share for share in shares if np.isfinite(share).all()]).reshape(-1, len(later))
