"""The Ibis expressions that repair and count runs inside a database. Users' values enter only as literals."""

from __future__ import annotations

from typing import Any

import ibis
import numpy as np

from ..errors import InputError, quoted
from ..runs import TIMES
from .cleaning import PLANNED
from .columns import unit_of
from .times import EARLIEST, LATEST, Clock
from .values import NO_ID

#: Durations are binned so that each edge is this many times the one before: none moves by over 0.5%.
GROWTH = 1.01
ORIGIN = "the database table"
#: Engines' own functions for microseconds since the epoch. Ibis's way is slow on DuckDB and missing on Spark.
_MICROSECONDS = {"duckdb": "epoch_us", "pyspark": "unix_micros"}
_NOTHING = ibis.null("float64")


def in_seconds(table: Any, names: dict[str, str], groups: list[str], clock: Clock) -> Any:
    """The table under our names, with times as epoch seconds and nulls for what it lacks. Groups get a prefix."""
    columns = {f"by_{ours}": table[names[ours]] for ours in groups}
    for ours in (*TIMES, "seen_at"):
        columns[ours] = (
            _epoch(table[names[ours]], names[ours], clock) if ours in names else _NOTHING
        )
    if "started_at" not in names:
        columns["started_at"] = columns["created_at"]
    if len(clock.seen) == 2 or (False in clock.seen and clock.timezone not in (None, "UTC")):
        raise InputError(
            f"{clock.seen[False]}: these times have no timezone. Give them one in the query."
        )
    for ours, default in (("duration", _NOTHING), ("count", ibis.literal(1))):
        if ours in names and not table[names[ours]].type().is_numeric():
            raise InputError(
                f"{ORIGIN}: column {quoted(names[ours])} is not a number. Cast it in the query."
            )
        columns[ours] = (
            table[names[ours]] * (unit_of(names[ours]) or 1.0) if ours in names else default
        )
    for ours in ("status", "verdict"):
        columns[ours] = (
            table[names[ours]].cast("string").fill_null("") if ours in names else ibis.literal("")
        )
    for ours in {"run_id", "job_id", "attempt"} & set(names):
        column = table[names[ours]]
        columns[ours] = (
            column.isin(NO_ID).ifelse(ibis.null("string"), column)
            if column.type().is_string()
            else column
        )
    return table.select(**columns)


def _micros(time: Any) -> Any:
    """Stands for an engine's own function."""


def _epoch(column: Any, name: str, clock: Clock) -> Any:
    if not column.type().is_timestamp():
        raise InputError(
            f"{ORIGIN}: column {quoted(name)} is not a timestamp. Cast it in the query."
        )
    clock.seen.setdefault(column.type().timezone is not None, f"{ORIGIN}, column {quoted(name)}")
    if function := _MICROSECONDS.get(column.get_backend().name):
        seconds = (
            ibis.udf.scalar.builtin(_micros, name=function, signature=((column.type(),), "int64"))(
                column
            )
            / 1e6
        )
    else:  # engines round whole seconds differently, so the fraction is taken off first and put back after
        seconds = (
            column.truncate("s").epoch_seconds().cast("float64")
            + column.microsecond() % 10**6 / 1e6
        )
    first, last = (int(bound.astype("datetime64[s]").astype(int)) for bound in (EARLIEST, LATEST))
    return seconds.between(first, last).ifelse(seconds, _NOTHING)


def among(t: Any, pairs: Any) -> Any:
    """Whether a row's status and verdict are one of the rows of a frame."""
    tests = (
        (t.status == status) & (t.verdict == verdict)
        for status, verdict in zip(pairs.status, pairs.verdict, strict=True)
    )
    return ibis.or_(ibis.literal(False), *tests)


def without_repeats(t: Any, key: list[str]) -> Any:
    """One row for each key, whose first column is an id: ended beats open, then the latest end wins."""
    repeated = (
        t.filter(t[key[0]].notnull())
        .group_by(key[0])
        .aggregate(rows=ibis._.count())
        .filter(ibis._.rows > 1)
    )
    if not repeated.limit(1).count().execute():
        return t
    order = [
        t.over.cast("int32").desc(),
        t.ended_at.fill_null(0).desc(),
        t.started_at.fill_null(0).desc(),
    ]
    ranked = t.mutate(place=ibis.row_number().over(group_by=key, order_by=order))
    return ranked.filter((ranked.place == 0) | ranked[key[0]].isnull())


def binned(t: Any, moment: float, rewound: bool) -> Any:
    """The rows and runs in each group, status, `state` at `moment` and `bin` of duration."""
    now = _NOTHING if np.isnan(moment) else ibis.literal(float(moment))
    length = (t.ended_at >= t.started_at).ifelse(t.ended_at - t.started_at, t.duration)
    end, born = (
        t.ended_at.fill_null(t.started_at + t.duration),
        ibis.coalesce(t.created_at, t.started_at, t.ended_at),
    )
    later, undone = ibis.literal(False), ~t.stopped & (t.started_at > now + PLANNED)
    if rewound:  # as in Runs.at
        longest = length.max(where=t.stopped & (end <= now)).execute()
        unsettled = end.isnull() & (now - born < float(np.nan_to_num(longest or 0.0)))
        later, undone = (
            (born > now) | born.isnull(),
            ~t.stopped | (end > now) | (t.started_at > now) | unsettled,
        )
    state = ibis.cases(
        (later, "later"),
        (undone & (t.started_at <= now), "running"),
        (undone, "queued"),
        (~t.stopped, "open"),
        (length == 0, "zero"),
        (length.isnull() & t.started_at.isnull() & t.ended_at.notnull(), "unstarted"),
        else_="ended",
    )
    t = t.mutate(state=state, length=length)
    live = t.state.isin(["running", "open"])
    seconds = live.ifelse((now - t.started_at).fill_null(t.duration), t.length)
    seconds = (live & (seconds <= 0)).ifelse(1e-6, seconds)
    steps = ((seconds > 0) & (t.state != "queued")).ifelse(seconds, _NOTHING).ln() / float(
        np.log(GROWTH)
    )
    # Ended runs will sit mid-bin and open ones on the nearest edge, so that no tie favours either.
    t = t.mutate(bin=(steps + live.ifelse(0.5, 0.0)).floor())
    groups = [name for name in t.columns if name.startswith("by_")]
    return t.group_by([*groups, "status", "verdict", "state", "bin"]).aggregate(
        rows=t.count(), runs=t["count"].sum()
    )
