"""An Ibis table to `Runs`. The engine reduces it to counts, so only a small table comes back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ibis
import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from ..runs import OUTCOMES, Runs, parse_moment
from . import statuses as words
from .cleaning import finish
from .columns import locate, parse, unit_of
from .sheet import Sheet, as_array, plain
from .system import GENERIC
from .tally import Tally
from .times import EARLIEST, LATEST, Clock
from .values import labels

#: Durations are binned so that each edge is this many times the one before: none moves by over 0.5%.
GROWTH = 1.01
MAX_CELLS = 5_000_000
#: Engines' own functions for microseconds since the epoch. Ibis's way is slow on DuckDB and missing on Spark.
_MICROSECONDS = {"duckdb": "epoch_us", "pyspark": "unix_micros"}
_ORIGIN = "the database table"
_GROUPS = ("workflow", "version", "timeout", "weight", "verified")


def summarise(
    table: Any,
    as_of: Any,
    named: Mapping[str, str | None],
    mapped: Mapping[Any, str] | None,
    clock: Clock,
    keep_rates: Mapping[str, float] | None,
) -> Runs:
    """Count the runs by group, status and binned duration, after the same repairs that a file gets."""
    schema = Sheet(_ORIGIN, {name: as_array([]) for name in table.columns}, headers=list(table.columns))
    names = {ours: name for ours, (name, _) in locate(schema, GENERIC.fields, named).items()}
    if "status" not in names:
        parse(schema, GENERIC, named, mapped, clock, Tally())  # raises the usual error
    groups = [ours for ours in names if ours in _GROUPS or ours not in GENERIC.fields]
    t = _in_seconds(table, names, groups, clock)

    # One pass finds the status words, the latest times and the size of the table.
    extremes = {name: t[name].max() for name in ("created_at", "started_at", "ended_at", "seen_at")}
    found = t.group_by(["status", "verdict"]).aggregate(rows=t.count(), **extremes).to_pandas()
    if found.empty:
        raise InputError(f"{_ORIGIN}: there are no rows. Check the query's filters.")
    vocabulary, tally = words.vocabulary({}, mapped), Tally()
    listing = Sheet(_ORIGIN, {"outcome": as_array(found["verdict"])}, place=lambda _: "some rows")
    found["word"] = words.with_verdict(listing, labels(as_array(found["status"])), vocabulary, tally)
    found["meaning"] = words.meanings(listing, found["word"].array, vocabulary, np.zeros(len(found), bool))
    found["over"] = found["meaning"] < OUTCOMES.index("open")
    found["stopped"] = found["over"] | (found["meaning"] == words.MEANINGS.index("unverified"))
    found["ended_at"] = found["ended_at"].where(found["stopped"])
    latest = found[list(extremes)].astype(float).max().max()
    moment = latest if as_of is None else parse_moment(as_of, clock.timezone).timestamp()

    def among(rows: pd.Series) -> Any:
        pairs = found[rows][["status", "verdict"]].itertuples(index=False)
        return ibis.or_(
            ibis.literal(False), *((t.status == status) & (t.verdict == verdict) for status, verdict in pairs)
        )

    t = t.mutate(over=among(found["over"]), stopped=among(found["stopped"]))
    if "run_id" in names:
        t = _without_repeats(t, [name for name in ("run_id", "attempt", "workflow") if name in names])
    cells = _binned(t, moment, moment < latest, groups).limit(MAX_CELLS + 1).to_pandas()
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"{_ORIGIN}: more than the limit of {MAX_CELLS:,} distinct groups and durations. "
            "Drop a column, as in columns={'version': None}."
        )

    cells = cells.merge(found[["status", "verdict", "word", "meaning"]], on=["status", "verdict"])
    repeats, later = (
        int(found["rows"].sum() - cells["rows"].sum()),
        int(cells["rows"][cells["state"] == "later"].sum()),
    )
    cells = cells[cells["state"] != "later"]
    skipped = cells["meaning"] >= words.MEANINGS.index("skipped")
    left_out, cells = int(cells["rows"][skipped].sum()), cells[~skipped]
    reopened = cells["state"].isin(["running", "queued"])
    live = reopened | (cells["state"] == "open")
    # Ended runs sit mid-bin and open ones on the nearest edge, so that no tie favours either.
    duration = GROWTH ** (cells["bin"].astype(float) + np.where(live, 0.0, 0.5))
    zero = (cells["state"] == "zero") | (
        (cells["state"] == "unstarted") & (cells["meaning"] == words.MEANINGS.index("aborted"))
    )
    frame = {
        "status": cells["word"].astype(object).mask(reopened, cells["state"]),
        "duration": duration.mask(zero, 0.0),
        "count": cells["runs"].astype(float),
    }
    frame |= {name: cells[name].mask(reopened) if name == "verified" else cells[name] for name in groups}
    sheet = Sheet(_ORIGIN, {name: as_array(column) for name, column in frame.items()}, place=lambda _: "some rows")
    parsed = parse(
        sheet,
        GENERIC,
        {name: name for name in frame},
        {"running": "running", "queued": "queued"} | dict(mapped or {}),
        clock,
        tally,
    )
    if "timeout" in parsed:
        parsed["timeout"] *= unit_of(names["timeout"]) or 1.0
    tally.rows_in = len(parsed)
    runs = finish(parsed, tally, _ORIGIN, keep_rates)

    account = Tally(int(found["rows"].sum()), repeats)
    account.left_out.update({"skipped or scheduled": left_out, "created after as_of": later})
    notes = [*account.account(int(cells["rows"].sum())), *runs.notes, *clock.notes()]
    notes.append(f"The database counted the runs in bins, which moves no duration by more than {(GROWTH - 1) / 2:.1%}.")
    notes += ["Counts cannot be clustered on job_id, so the interval takes runs to be independent."] * (
        "job_id" in names
    )
    when = (
        None
        if np.isnan(moment)
        else pd.Timestamp(round(moment * 1e6), unit="us", tz="UTC").tz_convert(clock.timezone or "UTC")
    )
    return replace(runs, as_of=when, notes=notes, summarised=True)


def _in_seconds(table: Any, names: dict[str, str], groups: list[str], clock: Clock) -> Any:
    """The table under our names, with times as epoch seconds and nulls for what it lacks."""
    nothing = ibis.null("float64")
    columns: dict[str, Any] = {ours: table[names[ours]] for ours in ("run_id", "attempt", *groups) if ours in names}
    for ours in ("created_at", "started_at", "ended_at", "seen_at"):
        columns[ours] = _epoch(table[names[ours]], names[ours], clock) if ours in names else nothing
    if "started_at" not in names:
        columns["started_at"] = columns["created_at"]
    if len(clock.seen) == 2 or (clock.timezone and False in clock.seen and clock.timezone != "UTC"):
        raise InputError(
            f"{clock.seen[False]}: these times have no timezone. Convert them to zoned timestamps in the query."
        )
    for ours, default in (("duration", nothing), ("count", ibis.literal(1))):
        if ours in names and not table[names[ours]].type().is_numeric():
            raise InputError(f"{_ORIGIN}: column {quoted(names[ours])} is not a number. Cast it in the query.")
        columns[ours] = table[names[ours]] * (unit_of(names[ours]) or 1.0) if ours in names else default
    verdict = next(
        (name for name in table.columns if plain(name) in ("conclusion", "outcome") and name != names["status"]), None
    )
    for ours, name in (("status", names["status"]), ("verdict", verdict)):
        columns[ours] = ibis.literal("") if name is None else table[name].cast("string").fill_null("")
    return table.select(**columns)


def _micros(time: Any) -> Any:
    """Stands for an engine's own function."""


def _epoch(column: Any, name: str, clock: Clock) -> Any:
    if not column.type().is_timestamp():
        raise InputError(f"{_ORIGIN}: column {quoted(name)} is not a timestamp. Cast it in the query.")
    clock.seen.setdefault(column.type().timezone is not None, f"{_ORIGIN}, column {quoted(name)}")
    if function := _MICROSECONDS.get(column.get_backend().name):
        seconds = ibis.udf.scalar.builtin(_micros, name=function, signature=((column.type(),), "int64"))(column) / 1e6
    else:  # engines round whole seconds differently, so the fraction is taken off first and put back after
        seconds = column.truncate("s").epoch_seconds().cast("float64") + column.microsecond() % 10**6 / 1e6
    first, last = (int(bound.astype("datetime64[s]").astype(int)) for bound in (EARLIEST, LATEST))
    return seconds.between(first, last).ifelse(seconds, ibis.null("float64"))


def _without_repeats(t: Any, key: list[str]) -> Any:
    """One row for each key: ended beats open, then the latest end wins."""
    repeated = t.filter(t.run_id.notnull()).group_by("run_id").aggregate(rows=ibis._.count()).filter(ibis._.rows > 1)
    if not repeated.limit(1).count().execute():
        return t
    order = [t.over.cast("int32").desc(), t.ended_at.fill_null(0).desc(), t.started_at.fill_null(0).desc()]
    ranked = t.mutate(place=ibis.row_number().over(group_by=key, order_by=order))
    return ranked.filter((ranked.place == 0) | ranked.run_id.isnull())


def _binned(t: Any, moment: float, rewound: bool, groups: list[str]) -> Any:
    now = ibis.null("float64") if np.isnan(moment) else ibis.literal(float(moment))
    length = (t.ended_at >= t.started_at).ifelse(t.ended_at - t.started_at, t.duration)
    end, born = (t.ended_at.fill_null(t.started_at + t.duration), ibis.coalesce(t.created_at, t.started_at, t.ended_at))
    undone = (~t.stopped | (end > now) | (t.started_at > now)) if rewound else ibis.literal(False)
    state = ibis.cases(
        ((born > now) | (born.isnull() & rewound), "later"),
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
    steps = ((seconds > 0) & (t.state != "queued")).ifelse(seconds, ibis.null("float64")).ln() / float(np.log(GROWTH))
    t = t.mutate(bin=(steps + live.ifelse(0.5, 0.0)).floor())
    return t.group_by([*groups, "status", "verdict", "state", "bin"]).aggregate(rows=t.count(), runs=t["count"].sum())
