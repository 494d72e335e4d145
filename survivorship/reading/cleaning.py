"""Parsed rows to `Runs`: leave out what never ran, settle repeats, and repair times."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from ..errors import InputError
from ..runs import OUTCOMES, PHASES, TIMES, Runs, aged
from .history import SAME_EXPORT, Sightings, events_of, find_sightings
from .names import mention, plain
from .repeats import repeated_ids, without_repeats
from .settings import Settings
from .statuses import MEANINGS, VERIFIED, has_stopped, is_over
from .system import System
from .systems.generic import OWN_TABLE
from .tally import Tally, amounts, runs_in
from .times import from_micros, micros, times_in
from .truncation import without_survivors

_FIRST_COLUMNS = ("run_id", "status", "outcome", "phase", *TIMES, "duration")
_WORKING_COLUMNS = ("meaning", "as_of", "due_at")
_LATER = "scheduled for later"


def to_runs(
    table: pd.DataFrame,
    systems: Collection[System],
    settings: Settings,
    tally: Tally,
    origin: str,
) -> Runs:
    """Turn the parsed rows of a whole export into `Runs`, with notes that say what was done."""
    table = tally.leave_out(table, table["meaning"] == "skipped", "skipped")
    table = tally.leave_out(table, table["meaning"] == "scheduled", _LATER)
    _check_not_empty(table, tally, origin)

    with ThreadPoolExecutor() as pool:  # side by side, these save 0.03 s on a million runs
        search = pool.submit(repeated_ids, table["run_id"])
        events = events_of(table, tally)
    repeated = search.result()
    sightings = find_sightings(table, events, repeated, tally)
    del events  # which takes 26 bytes a run
    as_of_note = _note_strays(table, sightings, tally)
    table["last_seen_at"] = from_micros(sightings.last_seen)
    as_of = table["last_seen_at"].max()
    table = without_repeats(table, repeated, tally)
    for system in systems:
        table = system.finish(table, tally)
    table = _without_future_runs(table, as_of, tally)
    if "count" in table:
        table["count"] = table["count"].fillna(1.0)
        table = tally.leave_out(table, table["count"] == 0, "with a count of zero")
    _check_not_empty(table, tally, origin)

    _set_durations(table)
    _verify(table, tally)
    _censor_at_last_sighting(table, as_of, tally)
    _classify(table)
    _check_timeouts(table, tally)
    _weigh(table, settings.keep_rates, tally)
    # A table of ours has had its window chosen already.
    if settings.since is None and set(systems) != {OWN_TABLE}:
        table = without_survivors(table, tally)
    if pd.isna(as_of):
        as_of = None
    else:
        as_of = as_of.tz_convert(settings.timezone or "UTC")
        table = aged(table, as_of)
    _note_gaps(table, tally)
    return Runs(
        _public_columns(table),
        as_of,
        tally.all_notes(len(table)),
        as_of_doubt=sightings.doubt / 1e6,
        as_of_note=as_of_note,
    )


def _check_not_empty(table: pd.DataFrame, tally: Tally, origin: str) -> None:
    if table.empty:
        account = Tally(tally.rows_in, tally.repeats, tally.left_out).all_notes(0)
        sentences = [f"{origin}: there are no runs.", *account, "Export a longer window."]
        raise InputError(" ".join(sentences))


def _note_strays(table: pd.DataFrame, sightings: Sightings, tally: Tally) -> str | None:
    if not sightings.doubt:
        return None
    example = table["run_id"].iloc[sightings.strays].dropna()
    such_as = "".join(f", such as run {mention(name)}," for name in example[:1])
    note = (
        f"The times of {len(sightings.strays):,} of the rows{such_as} lie up to "
        f"{sightings.doubt / 60e6:,.0f} minutes after all the rest. They may be in the wrong zone, "
        "so they do not set as_of, and the interval covers both readings. Give as_of= to settle it."
    )
    tally.notes.append(note)
    return note


def _without_future_runs(table: pd.DataFrame, as_of: pd.Timestamp, tally: Tally) -> pd.DataFrame:
    """Leave out the runs that are not yet due. Waiting for a schedule is not waiting in a queue."""
    if "due_at" not in table:
        return table
    due = table["due_at"]
    began_early = table["started_at"] < due
    ended_early = is_over(table) & (table["ended_at"] < due)
    created = times_in(table, "created_at")
    waited_for_it = (due > created) & ~began_early & ~ended_early
    table["created_at"] = created.mask(waited_for_it, due)
    # A run cancelled ahead of its schedule has a start that never happened.
    table["started_at"] = table["started_at"].mask(ended_early & (table["started_at"] == due))
    return tally.leave_out(table, ~is_over(table) & ~began_early & (due > as_of), _LATER)


def _set_durations(table: pd.DataFrame) -> None:
    """Set each duration from the times, and a missing time from the duration."""
    meaning = table["meaning"]
    stopped = has_stopped(table).to_numpy()
    start = micros(table["started_at"])
    end = micros(table["ended_at"])
    end[~stopped] = np.nan
    duration = (end - start) / 1e6
    duration[duration < 0] = np.nan

    # A run cancelled before it started, in the queue or ahead of its schedule, ends at age zero.
    has_starts = "created_at" in table or not np.isnan(start).all()
    unstarted = np.isnan(start) & ~np.isnan(end) & has_starts
    duration[unstarted & (meaning == "aborted").to_numpy()] = 0.0

    if "duration" in table:
        given = table["duration"].where(table["duration"] >= 0).to_numpy()
        duration = np.where(np.isnan(given), duration, given)
        length = np.where(stopped, np.round(given * 1e6), np.nan)
        end = np.where(np.isnan(end), start + length, end)
        start = np.where(np.isnan(start) & ~(unstarted & (length == 0)), end - length, start)
        table["started_at"] = from_micros(start)

    # A killed process writes no end, but its limit says how long it had.
    was_cut = np.isnan(duration) & (meaning == "timed_out").to_numpy()
    duration[was_cut] = amounts(table, "timeout")[was_cut]

    # In a table of ours, all this is done already.
    own = amounts(table, "_duration")
    np.copyto(duration, own, where=~np.isnan(own))
    table["ended_at"] = from_micros(end)
    table["duration"] = duration


def _verify(table: pd.DataFrame, tally: Tally) -> None:
    """With a `verified` column, a claimed success counts only once it is verified."""
    if not np.any(pd.notna(table.get("verified"))):
        tally.note(
            "verified" in table, "The verified column is empty, so successes are taken on trust."
        )
        return
    words = [word for word in table["status"].cat.categories if plain(word) in VERIFIED]
    says_verified = table["status"].isin(words) & table["verified"].isna()
    is_claim = table["meaning"].isin(["succeeded", "unverified"])
    table["verified"] = table["verified"].mask(says_verified, True).where(is_claim)

    is_false = (~table["verified"]).to_numpy(bool, na_value=False)
    is_waiting = is_claim & table["verified"].isna()
    meaning = table["meaning"].mask(is_claim, "succeeded")
    table["meaning"] = meaning.mask(is_false, "failed").mask(is_waiting, "unverified")
    tally.note(
        is_false.any() or is_waiting.any(),
        "Success means verified success: a claim that failed verification counts as failed, "
        "and one that awaits it as open.",
    )


def _censor_at_last_sighting(table: pd.DataFrame, as_of: pd.Timestamp, tally: Tally) -> None:
    """An open run that later snapshots no longer hold stops ageing when it was last seen."""
    rows = np.flatnonzero(~has_stopped(table))
    seen = table["last_seen_at"].iloc[rows]
    is_gone = (as_of - seen).dt.total_seconds() > SAME_EXPORT / 1e6
    unseen = seen.index[is_gone | (table["meaning"].iloc[rows] == "unseen")]

    age = (seen[unseen] - table["started_at"][unseen]).dt.total_seconds()
    table.loc[unseen, "duration"] = age.clip(lower=0)
    table.loc[unseen, "meaning"] = "unseen"
    tally.note(
        runs_in(table, table["meaning"] == "unseen"),
        "{} runs were open when last seen, and later snapshots do not hold them. "
        "Each counts for the chance that it had then.",
    )


def _classify(table: pd.DataFrame) -> None:
    """Split each meaning into an outcome and, for an open run, a phase."""
    # Some systems start the clock while a run waits, and others pause a run in their queue.
    waiting = table.index[table["meaning"] == "queued"]
    is_under_way = table["started_at"][waiting].notna() | (table["duration"][waiting] > 0)
    table.loc[waiting[is_under_way], "meaning"] = "running"
    table.loc[waiting[~is_under_way], "duration"] = np.nan

    codes = table["meaning"].cat.codes.to_numpy(np.intp)

    meanings = pd.Categorical(MEANINGS)
    outcomes = meanings.set_categories(OUTCOMES).fillna("open")
    phases = meanings.set_categories(PHASES)
    table["outcome"] = outcomes.take(codes)
    table["phase"] = phases.take(codes)


def _check_timeouts(table: pd.DataFrame, tally: Tally) -> None:
    """A timeout that successes often outlast twice over is not enforced, or is in another unit."""
    timeout = amounts(table, "timeout")
    limited = (table["outcome"] == "succeeded").to_numpy() & ~np.isnan(timeout)
    late = runs_in(table, limited & (table["duration"].to_numpy() > 2 * timeout))
    if late > max(0.05 * runs_in(table, limited), 2):
        del table["timeout"]
        tally.notes.append(
            f"The timeout is ignored, since {late:,} runs succeeded after over twice as long. "
            "If it is in another unit, give units={'timeout': 'min'} (--unit timeout=min)."
        )


def _weigh(table: pd.DataFrame, keep_rates: Mapping[str, float], tally: Tally) -> None:
    if "weight" in table and table["weight"].notna().any():
        if keep_rates:
            raise InputError(
                "The export has sampling weights already. "
                "Leave out keep_rates, or they count twice."
            )
        blank = table["weight"].isna().sum()
        tally.note(blank, "{} runs have no sampling weight and count once each.")
        table["weight"] = table["weight"].fillna(1.0)
    elif keep_rates:
        # A sampler sees what a run claimed, before anyone has verified it.
        was_checked = pd.notna(table.get("verified"))
        claimed = table["outcome"].mask((table["phase"] == "unverified") | was_checked, "succeeded")
        weights = np.array([1 / keep_rates.get(outcome, 1.0) for outcome in OUTCOMES])
        table["weight"] = weights[claimed.cat.codes]


def _note_gaps(table: pd.DataFrame, tally: Tally) -> None:
    is_open = (table["outcome"] == "open").to_numpy()
    untimed = table["duration"].isna().to_numpy()
    if untimed.all():
        tally.notes.append(
            "No run has both a start and an end, or a duration, so only counting is possible."
        )
    else:
        tally.note(
            runs_in(table, untimed & ~is_open),
            "{} ended runs have a missing or backwards time. They count in every rate.",
        )
        tally.note(
            runs_in(table, untimed & (table["phase"] == "running").to_numpy()),
            "{} running runs have no start time, so their age is unknown.",
        )
    tally.note(
        not is_open.any(),
        "The export has no open runs. If it was filtered to finished ones, hung runs are missing.",
    )


def _public_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Ours first. Any that not every table has is left out if it has no value."""
    hidden = (*_FIRST_COLUMNS, *_WORKING_COLUMNS, "last_seen_at")
    others = [name for name in table if name not in hidden and not name.startswith("_")]
    optional = table.columns.intersection(["created_at", *others, "last_seen_at"])
    blank = [name for name in optional if table[name].isna().all()]
    names = [name for name in (*_FIRST_COLUMNS, *others, "last_seen_at") if name not in blank]
    columns = {name: table[name] for name in names if name in table}
    for name in table[others].select_dtypes("number").columns.difference(blank):
        columns[name] = columns[name].copy()  # Arrow lends memory that cannot be written
    return pd.DataFrame(columns, copy=False)
