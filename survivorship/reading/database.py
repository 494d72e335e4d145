"""An Ibis table to `Runs`. The engine reduces it to counts, so only a small table comes back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import parse_moment
from ..errors import InputError, quoted
from ..runs import OPEN, TIMES, Runs
from . import queries, statuses
from .cleaning import PLANNED, finish
from .columns import MOSTLY_DISTINCT, locate, parse, unit_of
from .queries import GROWTH, ORIGIN
from .sheet import Sheet, as_array
from .system import GENERIC
from .tally import Tally
from .times import Clock
from .values import labels

MAX_CELLS, MAX_VERDICTS = 5_000_000, 200
_GROUPS = ("workflow", "version", "model", "timeout", "weight", "verified")


def summarise(
    table: Any,
    as_of: Any,
    named: Mapping[str, str | None],
    mapped: Mapping[Any, str] | None,
    clock: Clock,
    keep_rates: Mapping[str, float] | None,
) -> Runs:
    """Count the runs by group, status and binned duration, after the same repairs that a file gets."""
    schema, tally = _sheet({name: [] for name in table.columns}), Tally()
    names = {ours: name for ours, (name, _) in locate(schema, GENERIC.fields, named).items()}
    if "status" not in names:
        parse(schema, GENERIC, named, mapped, clock, tally)  # raises the usual error
    if "status" not in named and (verdict := schema.find(statuses.VERDICTS)) not in (
        None,
        names["status"],
    ):
        if table.select(verdict).distinct().limit(MAX_VERDICTS).count().execute() < MAX_VERDICTS:
            names["verdict"] = str(verdict)
        else:
            tally.notes.append(statuses.NO_VERDICTS.format(quoted(verdict)))
    groups = [
        ours for ours in names if ours in _GROUPS or (ours in named and ours not in GENERIC.fields)
    ]
    t = queries.in_seconds(table, names, groups, clock)

    words = _words(t, names, mapped, tally)
    latest = _latest(words)
    moment = latest if as_of is None else parse_moment(as_of, clock.timezone).timestamp()
    t = t.mutate(
        over=queries.among(t, words[words["over"]]),
        stopped=queries.among(t, words[words["stopped"]]),
    )
    apart = [name for name in ("attempt", "by_workflow") if name in t.columns]
    rows_in = int(words["rows"].sum())
    if "run_id" in names:
        t = queries.without_repeats(t, ["run_id", *apart])
    elif {"job_id", "started_at"} <= set(
        names
    ) and t.job_id.nunique().execute() > MOSTLY_DISTINCT * rows_in:
        t = queries.without_repeats(t, ["job_id", "started_at", *apart])
    cells = queries.binned(t, moment, moment < latest).limit(MAX_CELLS + 1).to_pandas()
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"{ORIGIN}: more than the limit of {MAX_CELLS:,} distinct groups and durations. "
            "Drop a column, as in columns={'version': None}."
        )

    cells = cells.merge(words[["status", "verdict", "word", "meaning"]], on=["status", "verdict"])
    account = Tally(rows_in, rows_in - int(cells["rows"].sum()))
    never = cells["meaning"] >= statuses.MEANINGS.index("skipped")
    later = ~never & (cells["state"] == "later")
    account.left_out.update(
        {
            "skipped or scheduled": cells["rows"][never].sum(),
            "after as_of": cells["rows"][later].sum(),
        }
    )
    cells = cells[~never & ~later]
    counts = _counts(cells, groups)
    parsed = parse(_sheet(counts), GENERIC, {name: name for name in counts}, mapped, clock, tally)
    if "timeout" in parsed:
        parsed["timeout"] *= unit_of(names["timeout"]) or 1.0
    tally.rows_in = len(parsed)
    runs = finish(parsed, tally, ORIGIN, keep_rates)

    notes = [*account.account(int(cells["rows"].sum())), *runs.notes, *clock.notes()]
    notes.append(
        f"The database counted the runs in bins, which moves no duration by more than {(GROWTH - 1) / 2:.1%}."
    )
    if "job_id" in names:
        notes.append(
            "Counts cannot be clustered on job_id, so the interval takes runs to be independent."
        )
    when = (
        None
        if np.isnan(moment)
        else pd.Timestamp(round(moment * 1e6), unit="us", tz=clock.timezone or "UTC")
    )
    return replace(runs, as_of=when, notes=notes, summarised=True)


def _sheet(columns: Mapping[str, Any]) -> Sheet:
    arrays = {name: as_array(column) for name, column in columns.items()}
    return Sheet(ORIGIN, arrays, headers=list(columns), place=lambda _: "some rows")


def _words(
    t: Any, names: dict[str, str], mapped: Mapping[Any, str] | None, tally: Tally
) -> pd.DataFrame:
    """One pass finds each status with its meaning, its number of rows and its latest times."""
    latest = {name: t[name].max() for name in (*TIMES, "seen_at")}
    words = t.group_by(["status", "verdict"]).aggregate(rows=t.count(), **latest).to_pandas()
    if words.empty:
        raise InputError(f"{ORIGIN}: there are no rows. Check the query's filters.")
    vocabulary, listing = (
        statuses.vocabulary({}, mapped),
        _sheet({names.get("verdict", ""): words["verdict"]}),
    )
    words["word"] = statuses.with_verdict(
        listing, labels(as_array(words["status"])), vocabulary, tally
    )
    words["meaning"] = statuses.meanings(
        listing, words["word"].array, vocabulary, np.zeros(len(words), bool)
    )
    words["over"] = words["meaning"] < OPEN
    words["stopped"] = words["over"] | (words["meaning"] == statuses.MEANINGS.index("unverified"))
    return words


def _latest(words: pd.DataFrame) -> float:
    """What the table says its time is, or else the latest at which something happened."""
    runs = words[words["meaning"] < statuses.MEANINGS.index("skipped")].astype(
        dict.fromkeys((*TIMES, "seen_at"), float)
    )
    waiting = runs["meaning"] == statuses.MEANINGS.index("queued")
    facts = runs["created_at"], runs["started_at"][~waiting], runs["ended_at"][runs["stopped"]]
    happened = np.fmax.reduce([times.max() for times in facts])
    soon = runs["started_at"][waiting & ~(runs["started_at"] > happened + PLANNED)].max()
    return float(
        runs["seen_at"].max() if runs["seen_at"].notna().any() else np.fmax(happened, soon)
    )


def _counts(cells: pd.DataFrame, groups: list[str]) -> dict[str, pd.Series]:
    """The cells as the columns of an export with durations and counts."""
    state, reopened = cells["state"], cells["state"].isin(["running", "queued"])
    duration = GROWTH ** (
        cells["bin"].astype(float) + np.where(reopened | (state == "open"), 0.0, 0.5)
    )
    zero = (state == "zero") | (
        (state == "unstarted") & (cells["meaning"] == statuses.MEANINGS.index("aborted"))
    )
    return {
        "status": cells["word"].astype(object).mask(reopened, state),
        "duration": duration.mask(zero, 0.0),
        "count": cells["runs"].astype(float),
    } | {name: cells[f"by_{name}"].mask(reopened & (name == "verified")) for name in groups}
