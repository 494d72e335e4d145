"""The Ibis expressions that repair and count runs in a database.

Users' values enter only as literals. Times are seconds since the epoch.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

import ibis
import numpy as np
from ibis.expr.types import Table, Value

from ..errors import InputError, quoted
from ..runs import TIMES
from .history import PLANNED
from .layout import Layout
from .times import EARLIEST, LATEST, Clock
from .units import SECONDS
from .values import NO_ID

#: Each edge of a duration's bin is this many times the one before, so none moves by over 0.5%.
GROWTH = 1.01
ORIGIN = "the database table"
#: Joins a row's status and the columns that may decide it into one value.
BETWEEN_WORDS = "\x1f"
#: Engines' own functions for microseconds since the epoch. Ibis's way is slow on DuckDB, and
#: missing on Spark.
_MICROSECONDS = {"duckdb": "epoch_us", "pyspark": "unix_micros"}
_NOTHING = ibis.null("float64")


def under_our_names(
    table: Table, layout: Layout, words: list[Value], groups: list[str], clock: Clock
) -> Table:
    """The table's times, amounts, ids and `words`, with nulls for what it lacks.

    The columns to group by get the prefix `by_`.
    """
    source = {role: table[choice.source] for role, choice in layout.chosen.items()}
    columns = dict.fromkeys((*TIMES, "as_of", "duration"), _NOTHING) | {"count": ibis.literal(1)}
    for role in source.keys() & {*TIMES, "as_of"}:
        columns[role] = _epoch(source[role], clock)
    if "started_at" not in source:
        columns["started_at"] = columns["created_at"]
    if False in clock.seen and (True in clock.seen or clock.timezone not in (None, "UTC")):
        raise InputError(
            f"{clock.seen[False]}: these times have no timezone. Give them one in the query."
        )
    for role in source.keys() & {"duration", "count"}:
        _check_type(source[role], source[role].type().is_numeric(), "a number")
        columns[role] = source[role] * SECONDS[layout.chosen[role].unit or "s"]
    for role in source.keys() & {"run_id", "job_id", "attempt"}:
        columns[role] = _without_blank_ids(source[role])
    texts = [word.cast("string").fill_null("") for word in words]
    columns["words"] = reduce(lambda left, right: left + BETWEEN_WORDS + right, texts)
    return table.select(**columns, **{f"by_{role}": source[role] for role in groups})


def _check_type(column: Value, is_right: bool, kind: str) -> None:
    if not is_right:
        name = quoted(column.get_name())
        raise InputError(f"{ORIGIN}: column {name} is not {kind}. Cast it in the query.")


def _without_blank_ids(column: Value) -> Value:
    if column.type().is_string():
        return column.isin(NO_ID).ifelse(ibis.null("string"), column)
    return column


def _micros(time: Value) -> Value:
    """Stands for an engine's own function."""


def _epoch(column: Value, clock: Clock) -> Value:
    _check_type(column, column.type().is_timestamp(), "a timestamp")
    has_zone = column.type().timezone is not None
    clock.seen.setdefault(has_zone, f"{ORIGIN}, column {quoted(column.get_name())}")
    function = _MICROSECONDS.get(column.get_backend().name)
    if function:
        signature = ((column.type(),), "int64")
        seconds = ibis.udf.scalar.builtin(_micros, name=function, signature=signature)(column) / 1e6
    else:  # engines round seconds differently, so the fraction is taken off and put back
        whole = column.truncate("s").epoch_seconds().cast("float64")
        seconds = whole + column.microsecond() % 10**6 / 1e6
    bounds = [int(bound.astype("datetime64[s]").astype(int)) for bound in (EARLIEST, LATEST)]
    return seconds.between(*bounds).ifelse(seconds, _NOTHING)


def among(rows: Table, words: Iterable[str]) -> Value:
    """Whether a row's words are one of some."""
    return ibis.or_(ibis.literal(False), *(rows.words == each for each in words))


def without_repeats(rows: Table, key: list[str]) -> Table:
    """One row a run, for a key whose first column is an id.

    Ended rows are one run if they have the same start and words, and the latest end wins.
    An open row is an earlier sighting if its key has an ended row.
    """
    identified = rows.filter(rows[key[0]].notnull())
    repeated = identified.group_by(key[0]).aggregate(n=ibis._.count()).filter(ibis._.n > 1)
    if not repeated.limit(1).count().execute():
        return rows
    rows = rows.mutate(
        began=rows.over.ifelse(rows.started_at.fill_null(0), 0),
        verdict=rows.over.ifelse(rows.words, ""),
    )
    order = [rows.ended_at.fill_null(0).desc(), rows.started_at.fill_null(0).desc()]
    rows = rows.mutate(
        place=ibis.row_number().over(group_by=[*key, "over", "began", "verdict"], order_by=order),
        has_ended=rows.over.cast("int32").max().over(group_by=key),
    )
    is_final = (rows.place == 0) & (rows.over | (rows.has_ended == 0))
    return rows.filter(is_final | rows[key[0]].isnull())


def binned(rows: Table, moment: float, is_rewound: bool, since: float) -> Table:
    """The rows and runs for each group, words, `state` at `moment` and `bin` of duration."""
    now = _NOTHING if np.isnan(moment) else ibis.literal(float(moment))
    start = rows.started_at
    length = (rows.ended_at >= start).ifelse(rows.ended_at - start, rows.duration)
    is_outside = ibis.literal(False)
    is_undone = ~rows.stopped & (start > now + PLANNED / 1e6)
    if is_rewound:  # as in Runs.at
        end = rows.ended_at.fill_null(start + rows.duration)
        born = ibis.coalesce(rows.created_at, start, rows.ended_at)
        longest = length.max(where=rows.stopped & (end <= now)).execute()
        is_unsettled = end.isnull() & (now - born < float(np.nan_to_num(longest or 0.0)))
        is_outside = (born > now) | born.isnull()
        is_undone = ~rows.stopped | (end > now) | (start > now) | is_unsettled
    if not np.isnan(since):  # as in Runs.since
        is_outside |= ibis.coalesce(start, rows.created_at, rows.ended_at, 0) < since
    state = ibis.cases(
        (is_outside, "outside"),
        (is_undone & (start <= now), "running"),
        (is_undone, "queued"),
        (~rows.stopped, "open"),
        (length == 0, "zero"),
        (length.isnull() & start.isnull() & rows.ended_at.notnull(), "unstarted"),
        else_="ended",
    )
    rows = rows.mutate(state=state, length=length)

    is_live = rows.state.isin(["running", "open"])
    seconds = is_live.ifelse((now - rows.started_at).fill_null(rows.duration), rows.length)
    seconds = (is_live & (seconds <= 0)).ifelse(1e-6, seconds)
    is_timed = (seconds > 0) & (rows.state != "queued")
    steps = is_timed.ifelse(seconds, _NOTHING).ln() / float(np.log(GROWTH))
    # Ended runs will sit mid-bin and open ones on the nearest edge, so that no tie favours either.
    rows = rows.mutate(bin=(steps + is_live.ifelse(0.5, 0.0)).floor())
    groups = [name for name in rows.columns if name.startswith("by_")]
    cells = rows.group_by([*groups, "words", "state", "bin"])
    return cells.aggregate(rows=rows.count(), runs=rows["count"].sum())
