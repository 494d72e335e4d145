"""Small operations on arrays that NumPy lacks."""

from __future__ import annotations

import numpy as np
import pandas as pd

#: A curve that is kept only to be drawn needs no more steps than a figure has pixels.
DRAWN_STEPS = 400


def ratio(top: float, bottom: float) -> float:
    """`top / bottom`, or NaN when there is nothing to divide by."""
    return float(top / bottom) if bottom > 0 else np.nan


def divide_or_zero(top: np.ndarray | float, bottom: np.ndarray | float) -> np.ndarray:
    """`top / bottom`, and zero wherever the bottom is zero."""
    zeros = np.zeros(np.broadcast(top, bottom).shape)
    return np.divide(top, bottom, out=zeros, where=bottom != 0)


def constant(value: float, size: int) -> np.ndarray:
    """A read-only array of one value, which takes no memory."""
    return np.broadcast_to(value, size)


def sum_from_here_on(values: np.ndarray) -> np.ndarray:
    """Each value plus all that follow it.

    >>> sum_from_here_on(np.array([1, 2, 3])).tolist()
    [6, 5, 3]
    """
    return values[::-1].cumsum()[::-1]


def largest(values: np.ndarray, where: np.ndarray | bool = True, default: float = np.nan) -> float:
    """The largest of `default` and the chosen values, ignoring NaN."""
    return float(np.fmax.reduce(values, where=where, initial=default))


def nth_largest(values: np.ndarray, n: int) -> float:
    """The value that would be `n`th from the end if `values` were sorted."""
    return float(np.partition(values, -n)[-n])


def epoch_seconds(times: pd.Series | pd.api.extensions.ExtensionArray) -> np.ndarray:
    """Times as seconds since 1970, and NaN where they are missing."""
    index = pd.DatetimeIndex(times)
    ticks_per_second = np.timedelta64(1, "s") / np.timedelta64(1, index.unit)
    return np.where(index.isna(), np.nan, index.asi8 / ticks_per_second)


def outline(rising: np.ndarray) -> np.ndarray:
    """The positions of enough points to draw a rising curve, with its first and its last."""
    if len(rising) <= DRAWN_STEPS:
        return np.arange(len(rising))
    levels = np.linspace(0, rising[-1], DRAWN_STEPS + 1)
    return np.union1d(np.searchsorted(rising, levels), [len(rising) - 1])
