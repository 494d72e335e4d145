"""Small operations on arrays that NumPy lacks."""

from __future__ import annotations

import numpy as np
import pandas as pd

#: A curve that is kept only to be drawn needs no more steps than a figure has pixels.
DRAWN_STEPS = 400
#: In an array longer than this, a call to NumPy costs little beside a pass over the values.
LONG = 10_000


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


def is_constant(values: np.ndarray) -> bool:
    """Whether an array was made by `constant`."""
    return values.strides == (0,)


def take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, except that a `constant` array goes on taking no memory."""
    return values[: len(rows)] if is_constant(values) else values[rows]


def sum_where(values: np.ndarray, where: np.ndarray) -> float:
    """The sum of the chosen values."""
    if is_constant(values) and len(values):
        return float(values[0] * np.count_nonzero(where))  # 40 times as fast as adding them
    return float(values.sum(where=where))


def sum_by_few_codes(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The sum of the values that have each code, from 0 to `size` - 1.

    >>> sum_by_few_codes(np.array([2, 0, 2]), constant(1.0, 3), size=4).tolist()
    [1.0, 0.0, 2.0, 0.0]
    """
    if is_constant(values) and len(values) > LONG:
        # For five codes this is eight times as fast.
        return np.array([sum_where(values, codes == code) for code in range(size)])
    return np.bincount(codes, values, size)


def sum_of_squares(values: np.ndarray, count: np.ndarray) -> float:
    """Σ value² over runs, where the `count` runs of a row share its value equally.

    >>> sum_of_squares(np.array([3.0, 4.0]), count=np.array([1, 2]))
    17.0
    """
    squares = values * values
    squares /= count
    return float(squares.sum())


def sum_from_here_on(values: np.ndarray) -> np.ndarray:
    """Each value plus all that follow it.

    >>> sum_from_here_on(np.array([1, 2, 3])).tolist()
    [6, 5, 3]
    """
    return values[::-1].cumsum()[::-1]


def is_first_of_ties(in_order: np.ndarray) -> np.ndarray:
    """Which of some sorted values differ from the one before.

    >>> is_first_of_ties(np.array([1, 1, 4])).tolist()
    [True, False, True]
    """
    is_first = np.empty(len(in_order), bool)
    is_first[:1] = True
    is_first[1:] = in_order[1:] != in_order[:-1]
    return is_first


def largest(values: np.ndarray, where: np.ndarray | bool = True, default: float = np.nan) -> float:
    """The largest of `default` and the chosen values, ignoring NaN."""
    return float(np.fmax.reduce(values, where=where, initial=default))


def epoch_seconds(times: pd.Series | pd.api.extensions.ExtensionArray) -> np.ndarray:
    """Times as seconds since 1970, and NaN where they are missing."""
    index = pd.DatetimeIndex(times)
    ticks_per_second = np.timedelta64(1, "s") / np.timedelta64(1, index.unit)
    seconds = index.asi8 / ticks_per_second
    seconds[index.isna()] = np.nan
    return seconds


def outline(rising: np.ndarray) -> np.ndarray:
    """The positions of enough points to draw a rising curve, with its first and its last."""
    if len(rising) <= DRAWN_STEPS:
        return np.arange(len(rising))
    levels = np.linspace(0, rising[-1], DRAWN_STEPS + 1)
    return np.union1d(np.searchsorted(rising, levels), [len(rising) - 1])
