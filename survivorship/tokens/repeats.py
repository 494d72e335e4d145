"""Rows that are one call, logged more than once."""

from __future__ import annotations

import pandas as pd

from ..reading.repeats import keep_first, repeated_ids
from ..reading.tally import Tally

#: With the id, these tell calls apart: the tries of one request may share it.
_QUALIFIERS = ["attempt", "max_tokens", "model"]
#: Rows that differ in one of these contradict each other.
_RESULT = ["output_tokens", "finish_reason", "_time", "request_id", "prompt_id"]


def without_repeats(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """One row a call. Rows are one call if they share an id and no row with it contradicts them.

    A mock or a proxy may give every call one id. Capped calls are all alike, so they are the ones
    that would be lost if such an id were believed.
    """
    names = [name for name in ("call_id", "request_id") if name in table]
    if not names:
        return table
    ids = table[names[0]].fillna(table[names[-1]])
    positions = repeated_ids(ids)
    if not len(positions):
        return table

    rows = table.iloc[positions].assign(_id=ids.iloc[positions])
    key = ["_id", *rows.columns.intersection(_QUALIFIERS)]
    call = _codes(rows, key)
    version = _codes(rows, [*key, *rows.columns.intersection(_RESULT)])
    is_contradicted = version.groupby(call).transform("nunique") > 1

    # Where half of the ids are contradicted, the others identify nothing either.
    distinct = ids.count() - len(rows) + call.nunique()
    if 2 * call[is_contradicted].nunique() >= distinct:
        return table
    return keep_first(table, rows[~is_contradicted], call[~is_contradicted], tally)


def _codes(rows: pd.DataFrame, names: list[str]) -> pd.Series:
    return rows.groupby(names, dropna=False, observed=True, sort=False).ngroup()
