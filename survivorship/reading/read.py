"""`read_runs`: any export to `Runs`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ..arguments import parse_moment
from ..errors import InputError, quoted
from ..progress import progress
from ..runs import Runs
from . import traces
from .cleaning import finish
from .columns import copied, given, parse
from .files import load
from .sheet import Sheet, as_array, plain_names
from .system import GENERIC, System
from .systems import SYSTEMS
from .tally import Tally, joined
from .times import Clock

_TRACES = replace(GENERIC, name="traces")


def read_runs(
    source: Any,
    as_of: Any = None,
    columns: Mapping[str, str | None] | None = None,
    statuses: Mapping[Any, str] | None = None,
    timezone: str | None = None,
    *,
    day_first: bool | None = None,
    keep_rates: Mapping[str, float] | None = None,
) -> Runs:
    """Read an export of runs, keeping every run and noting whatever was assumed or repaired.

    Args:
        source: A path, a glob, a list of them, a DataFrame or an Ibis table.
        as_of: When the export was taken. By default, what it says, or else its latest time.
            An earlier time rewinds it.
        columns: Our names to theirs, as in `{"started_at": "began"}`. A name that is not one of ours
            keeps a further column for `by=`. None in place of their name ignores a column.
        statuses: Their words to our outcomes, as in `{"PARKED": "open"}`.
        timezone: The zone of times that state none, such as `"Europe/Berlin"`.
        day_first: Whether 03/04/2026 is the third of April, where no date in the file shows it.
        keep_rates: The fraction of each outcome that a sampler kept, as in `{"succeeded": 0.05}`.

    Raises:
        InputError: The input cannot be read without guessing.
    """
    named = _checked(columns, statuses, keep_rates)
    clock, tally = Clock(timezone, day_first), Tally()
    with progress("Reading runs"):
        if type(source).__module__.startswith("ibis."):
            from .database import summarise

            return summarise(source, as_of, named, statuses, clock, keep_rates)
        known = {name for system in (GENERIC, *SYSTEMS) for name in system.headers()}
        known |= plain_names([*traces.FIELDS, *given(named).values()])
        sheets = load(source, known)
        origin = sheets[0].origin + (f" and {len(sheets) - 1} more" if len(sheets) > 1 else "")
        by_system = _by_system(sheets)
        del sheets  # so that each file's raw text can be freed once it is parsed
        tables = [
            _read(system, by_system.pop(system), named, statuses, clock, tally)
            for system in list(by_system)
        ]
        if not tables:
            raise InputError(f"{origin}: there are no rows. Check the export's filters.")
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow keeps of the raw text
        tally.notes += clock.notes()
        runs = finish(joined(tables), tally, origin, keep_rates)
    if timezone and runs.as_of is not None:
        runs = replace(runs, as_of=runs.as_of.tz_convert(timezone))
    return runs if as_of is None else runs.at(parse_moment(as_of, timezone))


def _checked(columns: Any, *mappings: Any) -> dict[str, str | None]:
    if not all(value is None or isinstance(value, Mapping) for value in (columns, *mappings)):
        raise InputError(
            "columns, statuses and keep_rates are dicts, as in columns={'started_at': 'began'}."
        )
    for name in columns or {}:
        if name in ("outcome", "phase", "meaning") or str(name).startswith("_"):
            raise InputError(
                f"The column name {quoted(name)} is reserved. For the outcome, name a 'status' column."
            )
    return {
        str(ours): None if theirs is None else str(theirs)
        for ours, theirs in (columns or {}).items()
    }


def _by_system(sheets: list[Sheet]) -> dict[System, list[Sheet]]:
    found: dict[System, list[Sheet]] = {}
    for sheet in sheets:
        if sheet.records == []:  # the empty page that ends a paged export
            continue
        if traces.is_trace(sheet):
            system = _TRACES
        elif sheet.find(["latency"]) and sheet.find(["observations", "htmlPath"]):
            raise sheet.error(
                "a list of Langfuse traces has no statuses or ends. Export the observations."
            )
        elif all(name in sheet.headers for name in ("run_id", "status", "started_at")):
            system = GENERIC  # our own names win over a chance likeness to some system
        else:
            system = next((system for system in SYSTEMS if system.matches(sheet)), GENERIC)
        found.setdefault(system, []).append(sheet)
    return found


def _read(
    system: System,
    sheets: list[Sheet],
    named: dict[str, str | None],
    statuses: Mapping[Any, str] | None,
    clock: Clock,
    tally: Tally,
) -> pd.DataFrame:
    """The parsed rows of all the sheets that one system wrote."""
    if system is _TRACES:
        extra = given(named)
        spans = traces.read_spans(sheets, clock, extra)
        _note_pages(system, sheets, len(spans.drop_duplicates(["trace", "span"])), tally)
        return parse(
            traces.runs_from_spans(spans, tally, extra),
            GENERIC,
            copied(named),
            statuses,
            Clock(),
            tally,
        )
    frames = [parse(sheet, system, named, statuses, clock, tally) for sheet in sheets]
    for sheet, frame in zip(sheets, frames, strict=True):
        if sheet.exported_at is not None:
            frame["seen_at"] = clock.read(
                sheet, {"as_of": as_array([sheet.exported_at] * len(frame))}
            )["as_of"]
    table = joined(frames)
    tally.rows_in += len(table)
    paged = any(sheet.total for sheet in sheets) and table["run_id"].notna().all()
    rows = (
        table.drop_duplicates(table.columns.intersection(["run_id", "workflow"]))
        if paged
        else table
    )
    _note_pages(system, sheets, len(rows), tally)
    if system is not GENERIC:
        tally.notes.append(f"Recognised as an export from {system.name}.")
    return system.adjust(table, tally) if system.adjust and len(table) else table


def _note_pages(system: System, sheets: list[Sheet], rows: int, tally: Tally) -> None:
    """Say so when the export is only some of the pages."""
    total = max(sheet.total or 0 for sheet in sheets)
    if total > rows:
        tally.notes.append(f"The export is partial: {rows:,} rows of {total:,}. Export every page.")
    elif all(sheet.more for sheet in sheets):
        tally.notes.append(
            "The export is partial: its last page points to a next one. Export every page."
        )
    elif not total and rows in system.page_sizes:
        tally.notes.append(
            f"Exactly {rows:,} rows is a usual limit for {system.name}, so the export may be partial."
        )
