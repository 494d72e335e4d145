"""One sheet to a frame of our columns, parsed and checked, by way of a system's description."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, quoted
from . import statuses, values
from .sheet import Sheet, as_array, plain
from .system import GENERIC, UNITS, Field, System
from .tally import Tally
from .times import Clock, in_utc
from .values import Column

_TIMES = ("created_at", "started_at", "ended_at", "seen_at", "due_at")
#: Columns that users add to the export of any system.
_ANYWHERE = ("weight", "verified", "evaluator")
MOSTLY_DISTINCT = 0.6
_NOT_A_RUN = statuses.MEANINGS.index("not runs")


def locate(
    sheet: Sheet, fields: Mapping[str, Field], named: Mapping[str, str | None]
) -> dict[str, tuple[str, Column]]:
    """Our name to the source's name and column. What the user `named` wins, and None drops a column."""
    found: dict[str, tuple[str, Column]] = {}
    for ours, source in {**fields, **named}.items():
        if callable(source):
            try:
                found[ours] = ours, as_array([source(record) for record in sheet.as_records()])
            except (AttributeError, TypeError, KeyError, IndexError):
                raise sheet.error(
                    f"the fields that give {ours} are not laid out as usual. Export them again."
                ) from None
        elif source is not None and (
            name := sheet.find([source] if ours in named else source.split())
        ):
            found[ours] = name, sheet.get(name)
        elif source is not None and ours in named:
            raise sheet.error(f"no column {quoted(source)}. {has(sheet)}")
    return found


def given(named: Mapping[str, str | None]) -> dict[str, str]:
    """The columns that the user named, without those to ignore."""
    return {ours: theirs for ours, theirs in named.items() if theirs}


def copied(named: Mapping[str, str | None]) -> dict[str, str | None]:
    """The user's columns, once they have been copied under our names."""
    return {ours: theirs and ours for ours, theirs in named.items()}


def has(sheet: Sheet) -> str:
    """The sentence that lists a sheet's columns."""
    names = (
        "(free text)" if statuses.MESSAGE.search(str(name)) else quoted(name)
        for name in sheet.headers[:25]
    )
    return f"The columns are: {', '.join(names) or 'none'}."


def unit_of(name: str) -> float | None:
    """The seconds in the unit that a column's name states, as in `duration_ms` or `Runtime (min)`."""
    if plain(name) == "timelimitraw":  # Slurm's, in minutes
        return 60.0
    last = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)[-1:]
    return UNITS.get(last[0].lower()) if last else None


def parse(
    sheet: Sheet,
    system: System,
    named: Mapping[str, str | None],
    mapped: Mapping[Any, str] | None,
    clock: Clock,
    tally: Tally,
) -> pd.DataFrame:
    """The rows of `sheet`, with a `meaning` for each status and every other column in its own type."""
    found = locate(
        sheet, {name: GENERIC.fields[name] for name in _ANYWHERE} | dict(system.fields), named
    )
    if "status" not in found:
        raise sheet.error(
            f"no status column. Name it with columns={{'status': ...}} (--column). {has(sheet)}"
        )
    header, column = found.pop("status")
    words = statuses.vocabulary(
        {header: "not runs", **system.statuses}, mapped
    )  # joined files repeat their header
    status = values.labels(column, fold=True)
    if system is GENERIC and "status" not in named:
        status = statuses.with_verdict(sheet, status, words, tally)
    if "run_id" in found and status.isna().any():  # a spreadsheet's closing row
        closing = status.isna() & values.labels(found["run_id"][1], fold=True).isin(
            ["Total", "TOTAL", "total"]
        )
        status = (
            pd.Categorical(np.where(closing, "total", np.asarray(status, object)))
            if closing.any()
            else status
        )
    blank = sheet.blank(status.isna())
    meaning = statuses.meanings(sheet, status, words, blank)
    if (junk := meaning >= _NOT_A_RUN).any():
        found = {
            ours: (name, pc.if_else(junk, None, column)) for ours, (name, column) in found.items()
        }

    table: dict[str, Any] = {
        "status": status,
        "meaning": pd.Categorical.from_codes(meaning, statuses.MEANINGS),
    }
    times = {ours: _with_its_date(sheet, *found.pop(ours)) for ours in _TIMES if ours in found}
    parsed = clock.read(sheet, dict(times.values()), system.utc)
    table |= {ours: parsed[name] for ours, (name, _) in times.items()}
    if system is GENERIC and "started_at" not in table and "created_at" in table:
        table["started_at"] = table.pop("created_at")
        tally.notes.append(
            "There is no start time, so runs are timed from their creation, queue included."
        )
    timed = (
        "started_at" in table
        and "ended_at" in table
        and not _dates_only(table["started_at"], table["ended_at"])
    )
    if (
        system is GENERIC
        and "duration" in found
        and "duration" not in named
        and plain(found["duration"][0]) != "duration"
    ):
        if timed:  # a column such as `runtime` is not needed, and may be something else
            del found["duration"]
        elif unit_of(found["duration"][0]) is None:
            tally.notes.append(
                f"Bare numbers in column {quoted(found['duration'][0])} were read as seconds."
            )
    for ours in ("started_at", "ended_at"):
        if ours not in table:
            table[ours] = in_utc(np.full(len(sheet), np.datetime64("NaT", "us")))
    if "run_id" not in found:
        table["run_id"] = pd.arrays.ArrowStringArray(pa.nulls(len(sheet), pa.large_string()))
    for ours, (name, column) in found.items():
        try:
            table[ours] = _typed(sheet, ours, name, column, ours in named, tally)
        except pa.ArrowException:
            raise sheet.error(
                f"column {quoted(name)} has a type that cannot be read. Convert it to text."
            ) from None
        except InputError as error:
            raise InputError(
                f"{error} Or ignore the column with columns={{'{ours}': None}}."
            ) from None
    frame = pd.DataFrame(table, copy=False)
    if system is GENERIC:
        _make_sense(frame, {ours: name for ours, (name, _) in found.items()}, timed, tally)
    for name, bad in (
        ("weight", frame.get("weight", 1) == 0),
        ("count", np.isnan(frame.get("count", 1)) & ~junk),
    ):
        if name in frame and bad.any():
            raise sheet.error(
                f"the {name} is {'zero' if name == 'weight' else 'blank'}. Give a number above zero.",
                bad.argmax(),
            )
    return frame[~blank].reset_index(drop=True) if blank.any() else frame


def _with_its_date(sheet: Sheet, name: str, column: Column) -> tuple[str, Column]:
    """A column of clock times such as `start_time`, joined to its `start_date`."""
    date = (
        sheet.get(plain(name).removesuffix("time") + "date")
        if plain(name).endswith("time")
        else None
    )
    if date is None or not values.shows(r"^\d\d?:\d\d", values.text(column[:1000])):
        return name, column
    days = pc.replace_substring_regex(values.text(date), r"[ T]00:00.*", "")
    return name, pc.binary_join_element_wise(days, values.text(column), " ")


def _dates_only(*times: pd.Series) -> bool:
    """Whether starts and ends are all midnights, in some zone, so that they cannot time a run."""
    first = pd.concat([column.head(1000) for column in times]).dropna()
    return len(first) > 4 and (first - first.dt.floor("D")).nunique() == 1


def _make_sense(frame: pd.DataFrame, names: dict[str, str], timed: bool, tally: Tally) -> None:
    """Check what the columns of an unknown table were taken to mean."""
    # A job id that is mostly distinct names the run, and then its time tells a retry from a repeat.
    if (
        "run_id" not in names
        and "job_id" in names
        and frame["job_id"].nunique() > MOSTLY_DISTINCT * len(frame)
    ):
        frame["_start"] = frame["started_at"].fillna(frame["ended_at"])
        frame["run_id"] = frame["job_id"].where(frame["_start"].notna())
    single_runs = "run_id" in names or frame["started_at"].notna().any()
    if "count" in frame and single_runs and (frame["count"] > 1).any():
        tally.notes.append(
            f"Column {quoted(names['count'])} is read as the number of runs in each row. "
            "If it counts something else, give columns={'count': None} (--column count=)."
        )
    if timed and "duration" in frame:  # timestamps need no unit, so they win
        length = (frame["ended_at"] - frame["started_at"]).dt.total_seconds()
        ratios = (frame["duration"] / length)[length > 0].dropna()
        if len(ratios) and not 1 / 5 < ratios.median() < 5:
            tally.notes.append(
                f"Column {quoted(names['duration'])} disagrees with the times, and is ignored."
            )
            frame["duration"] = np.nan
        frame["duration"] = frame["duration"].mask(length >= 0)


def _typed(sheet: Sheet, ours: str, name: str, column: Column, named: bool, tally: Tally) -> Any:
    if ours in ("run_id", "job_id"):
        return values.identifiers(column)
    if ours in ("duration", "timeout"):
        seconds = values.seconds(sheet, name, column, unit_of(name) or 1.0)
        return (
            np.where(seconds > 0, seconds, np.nan) if ours == "timeout" else seconds
        )  # 0 means no limit
    if ours in ("attempt", "count", "weight", "cost"):
        return values.numbers(sheet, name, column, whole=ours in ("attempt", "count"))
    if ours in ("verified", "evaluator"):
        return values.answers(sheet, name, column)
    if ours == "error":
        classes, messages = statuses.error_classes(column, named)
        if messages:
            tally.notes.append(
                f"Column {quoted(name)} holds messages, not error classes, so its text was not kept."
            )
        return classes
    if ours in GENERIC.fields or ours.startswith("_"):
        return values.labels(column, fold=ours in GENERIC.fields)
    return values.labels_or_answers(column)
