"""Which calls are retries of a capped call, and what was known about them when they began.

Under double-and-retry, only the requests that outran one cap are tried at the next. Taking those
tries for fresh calls counts every long request several times. So a retry enters the life table
late, at the cap that stopped the try before it (left truncation). That is right whether a retry
needs the same tokens again or draws them afresh.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from .grouping import label_codes, rows_by_code

#: A rung of a ladder has about as many calls as the rung below it stopped: between these shares.
_FEWEST_RETRIED = 0.5
_MOST_RETRIED = 1.1
#: Retries outrun the cap below more often than fresh calls: by this share of the way to always.
_LONGER = 1 / 3
#: With no logged caps, the only sign is that the two numbers match, so they must match closely.
_MISMATCH = 0.01
_FEWEST_MATCHED = 10
#: A retry raises the cap by no more than this factor.
_LARGEST_STEP = 4
#: No ladder has more rungs than this.
_MOST_RUNGS = 20
#: If second attempts are nearly as many as first ones, the column numbers samples and not retries.
_SAMPLES = 0.9


class Entries(NamedTuple):
    """Where each call enters the life table."""

    #: The cap that stopped the try before it, or zero.
    tokens: np.ndarray
    #: What showed the retries: `request_id`, `attempt` or `caps`. None if there are none.
    shown_by: str | None


def find_entries(table: pd.DataFrame, tokens: np.ndarray) -> Entries:
    """Find the retries in a table of calls. For a capped call, `tokens` is its cap.

    >>> log = pd.DataFrame({"request_id": ["a", "a", "b"], "capped": [True, False, False]})
    >>> log["max_tokens"] = [1000.0, 2000.0, 1000.0]
    >>> find_entries(log, np.array([1000.0, 1400.0, 300.0])).tokens.tolist()
    [0.0, 1000.0, 0.0]
    """
    entry = np.zeros(len(table))
    is_stop = table["capped"].to_numpy(bool) & (tokens > 0)
    if not is_stop.any():
        return Entries(entry, None)
    cap = table["max_tokens"].to_numpy()
    attempt = table["attempt"].to_numpy() if "attempt" in table else np.nan
    calls = pd.DataFrame({"tokens": tokens, "is_stop": is_stop, "cap": cap, "attempt": attempt})

    if "request_id" in table:
        entry = _by_request(calls, label_codes(table["request_id"]))
        if entry.any():
            return Entries(entry, "request_id")

    model = label_codes(table["model"]) if "model" in table else np.zeros(len(table), int)
    rows_of_models = rows_by_code(pd.factorize(model)[0])
    finders = {"attempt": _by_attempt} if "attempt" in table else {}
    finders["caps"] = _by_ladder
    for shown_by, find in finders.items():
        for rows in rows_of_models:
            entry[rows] = find(calls.take(rows))
        if entry.any():
            return Entries(entry, shown_by)
    return Entries(entry, None)


def _by_request(calls: pd.DataFrame, request: np.ndarray) -> np.ndarray:
    """The highest cap that stopped an earlier try of the same request."""
    has_siblings = (request >= 0) & (np.bincount(request + 1)[request + 1] > 1)
    tries = calls.assign(request=request)[has_siblings]
    tries = tries.sort_values(["request", "attempt", "cap"], kind="stable")
    stops = tries["tokens"].where(tries["is_stop"], 0.0)
    earlier = stops.groupby(tries["request"]).cummax().groupby(tries["request"]).shift()

    # Calls with one id and one cap may be steps of a task, unless they are numbered as attempts.
    is_numbered = tries["attempt"] > tries.groupby("request")["attempt"].transform("min")
    is_retry = is_numbered | ~(tries["cap"] <= earlier)
    return earlier.where(is_retry).reindex(calls.index).fillna(0.0).to_numpy(copy=True)


def _by_attempt(calls: pd.DataFrame) -> np.ndarray:
    """For a later attempt, the highest cap below its own that stopped any earlier attempt."""
    entry = np.zeros(len(calls))
    sizes = calls["attempt"].value_counts().sort_index()
    if len(sizes) < 2 or sizes.iloc[1] >= _SAMPLES * sizes.iloc[0]:
        return entry

    limit = calls["cap"].fillna(calls["tokens"]).to_numpy()
    for attempt in sizes.index[1:_MOST_RUNGS]:
        stops = np.unique(calls["tokens"][calls["is_stop"] & (calls["attempt"] < attempt)])
        rows = (calls["attempt"] == attempt).to_numpy()
        if len(stops):
            # With none below, it enters at the lowest. A retry at the same cap then adds nothing.
            below = np.searchsorted(stops, limit[rows]) - 1
            entry[rows] = stops[below.clip(min=0)]
    return entry


def _by_ladder(calls: pd.DataFrame) -> np.ndarray:
    """Entries from the caps alone: a rung holds as many calls as the rung below it stopped."""
    tokens = calls["tokens"].to_numpy()
    cap = calls["cap"].to_numpy()
    stopped_at = calls["tokens"][calls["is_stop"]].value_counts().head(_MOST_RUNGS).sort_index()
    stops = stopped_at.index.to_numpy()

    entry = np.zeros(len(calls))
    for stop, stopped in stopped_at.items():
        went_past = tokens > stop
        continues_a_ladder = entry[tokens == stop].any()
        if np.isnan(cap[went_past]).any():
            next_stop = stops[stops > stop].min(initial=np.inf)
            rung = went_past & (tokens <= next_stop)
            is_rung = abs(rung.sum() - stopped) <= _MISMATCH * stopped
            is_rung &= continues_a_ladder or stopped >= _FEWEST_MATCHED
        else:
            rung = cap == cap[cap > stop].min(initial=_LARGEST_STEP * stop)
            is_rung = _FEWEST_RETRIED * stopped <= rung.sum() <= _MOST_RETRIED * stopped + 1
            if is_rung and not continues_a_ladder:
                usual = stopped / max(np.sum(cap == stop), stopped)
                is_rung = went_past[rung].mean() >= usual + _LONGER * (1 - usual)
        if is_rung:
            entry[rung] = stop
    return entry
