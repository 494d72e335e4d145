"""An Ibis table to `Runs`. The engine reduces it to counts, so only a small table comes back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from ibis.expr.types import Table, Value

from ..arguments import parse_moment
from ..errors import InputError
from ..runs import TIMES, Runs, window_start
from . import advice, columns, queries, verdicts
from .history import PLANNED
from .layout import MOSTLY_DISTINCT, Layout, schema_of
from .names import is_one_of
from .queries import BETWEEN_WORDS, GROWTH, ORIGIN
from .reader import Reader
from .settings import Settings
from .sheet import Sheet
from .statuses import OVER, STOPPED
from .systems.generic import GENERIC
from .tally import Tally
from .times import Clock

MAX_CELLS = 5_000_000
#: A column with more distinct values than this holds outputs or messages, and not verdicts.
_MOST_VERDICTS = 300
#: So many rows show which column is which, and in what unit.
_SAMPLE_ROWS = 1000
_GROUPS = ("workflow", "version", "model", "timeout", "weight", "verified")
_NO_RUN = ("skipped", "scheduled")


def summarise(table: Table, settings: Settings) -> Runs:
    """Count the runs by group, status and binned duration, after the repairs that a file gets."""
    tally = Tally()
    clock = Clock(settings.timezone)
    layout = _lay_out(table, settings, tally)
    groups = [role for role in layout.chosen if role in _GROUPS or role not in GENERIC.fields]
    deciders = _deciders(table, layout, settings)
    status = layout.chosen["status"].source
    rows = queries.under_our_names(
        table, layout, [table[status], *deciders.values()], groups, clock
    )

    words = _words(rows, [status, *deciders], layout, settings, tally)
    rows = rows.mutate(
        over=queries.among(rows, words["words"][words["meaning"].isin(OVER)]),
        stopped=queries.among(rows, words["words"][words["meaning"].isin(STOPPED)]),
    )
    tally.rows_in = int(words["rows"].sum())
    rows = _without_repeats(rows, tally.rows_in)
    as_of, cells = _cells(rows, _latest(words), settings)

    cells = cells.merge(words[["words", "status", "meaning"]], on="words")
    tally.repeats = tally.rows_in - int(cells["rows"].sum())
    is_no_run = cells["meaning"].isin(_NO_RUN)
    is_outside = ~is_no_run & (cells["state"] == "outside")
    tally.left_out["skipped or scheduled"] = cells["rows"][is_no_run].sum()
    tally.left_out["after as_of or before since"] = cells["rows"][is_outside].sum()
    cells = cells[~is_no_run & ~is_outside]

    runs = _runs_of(cells, groups, layout, settings)
    tally.notes += runs.notes
    clock.note_zone(tally)
    tally.notes.append(
        "The database counted the runs in bins, "
        f"which moves no duration by more than {(GROWTH - 1) / 2:.1%}."
    )
    tally.note(
        "job_id" in layout.chosen,
        "Counts cannot be clustered on job_id, so the interval takes runs to be independent.",
    )
    notes = tally.all_notes(int(cells["rows"].sum()))
    return Runs(runs.table, as_of, notes, schema_of([layout]), summarised=True)


def _lay_out(table: Table, settings: Settings, tally: Tally) -> Layout:
    """Read the first rows as a file would be read, to learn the columns and their units."""
    sheet = Sheet(
        ORIGIN,
        list(table.columns),
        lambda names: table.select(names).limit(_SAMPLE_ROWS).to_pyarrow().columns,
        place=lambda _: "some rows",
    )
    sheet.load(sheet.names)  # together, since two queries may return different rows
    layout = columns.lay_out(sheet, GENERIC, settings)
    statuses = columns.read_statuses(layout, settings, Tally())
    columns.parse(layout, statuses, Clock(settings.timezone), settings, tally)
    advice.note_guesses([layout], tally)
    advice.note_missing_times(layout, tally)
    return layout


def _deciders(table: Table, layout: Layout, settings: Settings) -> dict[str, Value]:
    """The columns that may decide an outcome, each with few enough values to group by."""
    found = {}
    for name in columns.deciders_of(layout, settings):
        column = table[name].cast("string")
        if table.select(column).distinct().limit(_MOST_VERDICTS).count().execute() < _MOST_VERDICTS:
            found[name] = column
        elif is_one_of(name, verdicts.ERRORS):
            found[name] = column.fill_null("").lower().isin(verdicts.NO_ERROR).ifelse("", "error")
    return found


def _words(
    rows: Table, names: list[str], layout: Layout, settings: Settings, tally: Tally
) -> pd.DataFrame:
    """One pass finds each status with its meaning, its number of rows and its latest times."""
    latest = {name: rows[name].max() for name in (*TIMES, "as_of")}
    words = rows.group_by("words").aggregate(rows=rows.count(), **latest).to_pandas()
    if words.empty:
        raise InputError(f"{ORIGIN}: there are no rows. Check the query's filters.")
    cells = words["words"].str.split(BETWEEN_WORDS, n=len(names) - 1, expand=True)
    listing = {name: cells[position].tolist() for position, name in enumerate(names)}
    sheet = Sheet.of(
        ORIGIN, listing | {"rows": words["rows"].tolist()}, place=lambda _: "some rows"
    )
    statuses = columns.read_statuses(replace(layout, sheet=sheet), settings, tally)
    return words.astype(dict.fromkeys(latest, float)).join(statuses)


def _without_repeats(rows: Table, rows_in: int) -> Table:
    qualifiers = [name for name in ("attempt", "by_workflow") if name in rows.columns]
    if "run_id" in rows.columns:
        return queries.without_repeats(rows, ["run_id", *qualifiers])
    is_timed = rows.started_at.notnull()
    jobs = "job_id" in rows.columns and rows.job_id.nunique(where=is_timed).execute()
    if jobs > MOSTLY_DISTINCT * rows_in:
        return queries.without_repeats(rows, ["job_id", "started_at", *qualifiers])
    return rows


def _latest(words: pd.DataFrame) -> float:
    """What the table says its time is, or else the latest at which something happened."""
    runs = words[~words["meaning"].isin(_NO_RUN)]
    if runs["as_of"].notna().any():
        return float(runs["as_of"].max())
    is_waiting = runs["meaning"] == "queued"
    starts = runs["started_at"]
    ends = runs["ended_at"][runs["meaning"].isin(STOPPED)]
    happened = pd.concat([runs["created_at"], starts[~is_waiting], ends]).max()
    is_plan = starts > happened + PLANNED / 1e6
    return float(np.fmax(happened, starts[is_waiting & ~is_plan].max()))


def _cells(
    rows: Table, latest: float, settings: Settings
) -> tuple[pd.Timestamp | None, pd.DataFrame]:
    """`as_of`, and the counts as they stood then."""
    zone = settings.timezone or "UTC"
    as_of = None
    if settings.as_of is not None:
        as_of = parse_moment(settings.as_of, zone)
    elif not np.isnan(latest):
        as_of = pd.Timestamp(round(latest * 1e6), unit="us", tz=zone)
    moment = np.nan if as_of is None else as_of.timestamp()
    since = np.nan if settings.since is None else window_start(settings.since, as_of).timestamp()

    is_rewound = moment < latest - 1e-6
    cells = queries.binned(rows, moment, is_rewound, since).limit(MAX_CELLS + 1).to_pandas()
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"{ORIGIN}: more than the limit of {MAX_CELLS:,} distinct groups and durations. "
            "Drop a column, as in columns={'version': None}."
        )
    return as_of, cells


def _runs_of(cells: pd.DataFrame, groups: list[str], layout: Layout, settings: Settings) -> Runs:
    """Read the cells as an export with durations and counts."""
    state = cells["state"]
    is_reopened = state.isin(["running", "queued"])
    place_in_bin = np.where(is_reopened | (state == "open"), 0.0, 0.5)
    duration = GROWTH ** (cells["bin"].astype(float) + place_in_bin)
    is_zero = (state == "zero") | ((state == "unstarted") & (cells["meaning"] == "aborted"))
    export = pd.DataFrame(
        {
            "status": cells["status"].astype(object).mask(is_reopened, state),
            "duration": duration.mask(is_zero, 0.0),
            "count": cells["runs"].astype(float),
        }
        | {name: cells[f"by_{name}"].mask(is_reopened & (name == "verified")) for name in groups}
    )
    timeouts = layout.chosen.keys() & {"timeout"}
    units = {"duration": "s"} | {role: layout.chosen[role].unit or "s" for role in timeouts}
    of_cells = Settings(
        keep=groups, statuses=settings.statuses, units=units, keep_rates=settings.keep_rates
    )
    return Reader(of_cells).read(export.reset_index(drop=True))
