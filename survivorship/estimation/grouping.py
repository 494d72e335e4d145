"""Dividing rows into groups."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from .arrays import is_first_of_ties

#: The label of the group of rows that have none.
NO_LABEL = "(none)"
#: A code up to this size can be multiplied by a number of labels without overflow.
_ROOM_FOR_A_COLUMN = 2**31


def rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code, from 0 to the largest.

    >>> [rows.tolist() for rows in rows_by_code(np.array([2, 0, 2]))]
    [[1], [], [0, 2]]
    """
    order = _stable_order(codes)
    edges = [0, *np.cumsum(np.bincount(codes)).tolist()]
    return [order[first:stop] for first, stop in pairwise(edges)]


def in_order_of_code(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of some codes from -1 up, code by code, and where each code begins.

    >>> [part.tolist() for part in in_order_of_code(np.array([7, -1, 7]))]
    [[1, 0, 2], [0, 1]]
    """
    order = _stable_order(codes)
    return order, np.flatnonzero(is_first_of_ties(codes[order]))


def _stable_order(codes: np.ndarray) -> np.ndarray:
    # NumPy sorts small integer types by radix, which is several times faster.
    smallest_signed_type = np.min_scalar_type(-1 - int(codes.max(initial=0)))
    return codes.astype(smallest_signed_type, copy=False).argsort(kind="stable")


def label_codes(column: pd.Series) -> np.ndarray:
    """A whole number from 0 up for each label, and -1 where it is missing."""
    if column.dtype == "category":
        return column.cat.codes.to_numpy()
    return pd.factorize(column)[0]


def cluster_codes(ids: pd.Series | pd.api.extensions.ExtensionArray) -> np.ndarray:
    """A whole number from 0 up for each id. A row with no id gets a number of its own."""
    codes = pd.factorize(ids)[0]
    missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return codes


def crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A code from 0 up for each combination of some codes from -1 up, in order of first appearance.

    >>> crossed(np.array([0, 0, 1, 0]), np.array([-1, 0, 0, 0])).tolist()
    [0, 1, 2, 1]
    """
    combined = first.astype(np.int64)
    for codes in others:
        if combined.max(initial=0) > _ROOM_FOR_A_COLUMN:
            combined = pd.factorize(combined)[0]
        possible = int(codes.max(initial=0)) + 2
        combined = combined * possible + codes
    return pd.factorize(combined)[0]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row that has each code, where codes are in order of first appearance.

    >>> first_rows(np.array([0, 0, 1, 0, 2])).tolist()
    [0, 2, 4]
    """
    # The largest code so far rises at each new one.
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
