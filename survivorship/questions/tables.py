"""Small tables, built quickly enough to make some for each of 10,000 groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import pandas as pd

Row = tuple[object, ...] | Mapping[str, object]


def table_of(rows: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    """A frame of some rows. Many have none, and copying an empty one is five times as quick.

    >>> table_of([], ["cause", "share"]).columns.tolist()
    ['cause', 'share']
    """
    return pd.DataFrame(rows, columns=columns) if rows else _empty_table(tuple(columns)).copy()


@cache
def _empty_table(columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns)
