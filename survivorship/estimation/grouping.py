"""Dividing rows into groups."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

#: The label of the group of rows that have none.
NO_LABEL = "(none)"
#: A code up to this size can be multiplied by a number of labels without overflow.
_ROOM_FOR_A_COLUMN = 2**31


def rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code, from 0 to the largest.

    >>> [rows.tolist() for rows in rows_by_code(np.array([2, 0, 2]))]
    [[1], [], [0, 2]]
    """
    # NumPy sorts small integer types by radix, which is several times faster.
    compact = codes.astype(np.min_scalar_type(codes.max(initial=0)))
    order = np.argsort(compact, kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes))[:-1])


def rows_by_label(
    column: pd.Series | pd.api.extensions.ExtensionArray | np.ndarray,
) -> dict[Hashable, np.ndarray]:
    """The positions of each label, in order of first appearance.

    >>> list(rows_by_label(pd.Series(["b", None, "a", "b"])))
    ['b', '(none)', 'a']
    """
    codes, labels = pd.Series(column).factorize(use_na_sentinel=False)
    names = [NO_LABEL if pd.isna(label) else label for label in labels.tolist()]
    return dict(zip(names, rows_by_code(codes), strict=False))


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


def combined_codes(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A code for each combination of several codes from 0 up, and the first row that has each.

    >>> [part.tolist() for part in combined_codes([np.array([0, 0, 1, 0]), np.array([2, 1, 1, 2])])]
    [[0, 1, 2, 0], [0, 1, 2]]
    """
    combined = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        if combined.max() > _ROOM_FOR_A_COLUMN:
            combined = pd.factorize(combined)[0]
        combined = combined * (int(codes.max()) + 1) + codes
    combined = pd.factorize(combined)[0]

    # Codes are given out in order of first appearance, so the largest so far rises at each new one.
    is_first = np.diff(np.maximum.accumulate(combined), prepend=-1) > 0
    return combined, np.flatnonzero(is_first)
