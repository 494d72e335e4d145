"""Parsed rows to `Runs`: leave out what never ran, settle repeats, repair times and find `as_of`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from numbers import Real

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from ..runs import OPEN, OUTCOMES, PHASES, TIMES, Runs, aged
from .sheet import plain
from .statuses import MEANINGS, VERIFIED
from .tally import Tally, over
from .times import in_utc

_ORDER = ("run_id", "status", "outcome", "phase", *TIMES, "duration")
_NAT = np.iinfo(np.int64).min
#: Seconds past everything else at which the start of a waiting run is taken to be a plan.
PLANNED = 3600
_LEFT_OUT = {
    "skipped": "skipped",
    "scheduled": "scheduled for later",
    "not runs": "totals or headers",
}


def finish(
    table: pd.DataFrame, tally: Tally, origin: str, keep_rates: Mapping[str, float] | None
) -> Runs:
    """Turn the parsed rows of a whole export into `Runs`, with the notes that say what was done."""
    for meaning, reason in _LEFT_OUT.items():
        table = tally.leave_out(table, (table["meaning"] == meaning).to_numpy(), reason)
    if "count" in table:
        table["count"] = table["count"].fillna(1.0)
        table = tally.leave_out(table, table["count"] == 0, "with a count of zero")
    table = tally.without_repeats(table, ["run_id", "attempt", "workflow", "_start"])
    if "job_id" in table and table["run_id"].isna().all():
        table["run_id"] = table["job_id"]

    _time(table)
    _unplan(table, tally)
    latest = _latest_times(table)
    stated = _ticks(table.pop("seen_at")).max(initial=_NAT) if "seen_at" in table else _NAT
    last = max(stated, latest.max(initial=_NAT))
    if stated != _NAT and 0 < (strays := int((latest > stated + 60 * 10**6).sum())) <= max(
        3, len(table) // 100
    ):
        tally.notes.append(
            f"{strays:,} rows have a time after that of the export itself. They do not move as_of."
        )
        last = stated
    as_of = None if last == _NAT else pd.Timestamp(np.datetime64(int(last), "us"), tz="UTC")
    if "due_at" in table:
        due = table.pop("due_at")
        if "created_at" in table:  # waiting for a schedule is not waiting in a queue
            table["created_at"] = table["created_at"].mask(
                (due > table["created_at"])
                & ~(table["started_at"] < due)
                & ~(table["ended_at"] < due),
                due,
            )
        later = ~over(table) & ~(table["started_at"] < due) & (due > (as_of or due))
        table = tally.leave_out(table, later, _LEFT_OUT["scheduled"])
    if table.empty:
        raise InputError(
            " ".join(
                [f"{origin}: there are no runs.", *tally.account(0), "Export a longer window."]
            )
        )

    _verify(table, tally)
    _classify(table)
    _check_timeouts(table, tally)
    _weigh(table, tally, keep_rates)
    doubt = 0.0
    if as_of is not None:
        table = aged(table, as_of)
        doubt = (
            _doubt(table, latest, tally) if stated == _NAT and len(latest) == len(table) else 0.0
        )
    _note_gaps(table, tally)
    others = [
        name
        for name in table
        if name not in _ORDER and not name.startswith("_") and table[name].notna().any()
    ]
    table = pd.DataFrame(
        {name: table[name] for name in (*_ORDER, *others) if name in table}, copy=False
    )
    return Runs(
        table,
        as_of,
        list(dict.fromkeys([*tally.account(len(table)), *tally.notes])),
        as_of_doubt=doubt,
    )


def _runs(table: pd.DataFrame, rows: pd.Series | np.ndarray) -> int:
    """How many runs some rows hold."""
    return int(table["count"][rows].sum() if "count" in table else rows.sum())


def _ticks(times: pd.Series) -> np.ndarray:
    return times.array.as_unit("us").asi8 if times.dt.unit != "us" else times.array.asi8


def _time(table: pd.DataFrame) -> None:
    """Set each duration from the times, and a missing time from the duration."""
    ended = over(table).to_numpy() | (table["meaning"] == "unverified").to_numpy()
    start, end = _ticks(table["started_at"]), np.where(ended, _ticks(table["ended_at"]), _NAT)
    has_start, has_end = start != _NAT, end != _NAT
    duration = np.where(has_start & has_end & (end >= start), (end - start) / 1e6, np.nan)
    if "duration" in table:
        given = table["duration"].where(table["duration"] >= 0).to_numpy()
        duration = np.where(np.isnan(given), duration, given)
        length = np.nan_to_num(given * 1e6).round().astype(np.int64)
        usable = ended & ~np.isnan(given)
        end = np.where(usable & has_start & ~has_end, start + length, end)
        start = np.where(usable & has_end & ~has_start, end - length, start)
        table["started_at"] = in_utc(start)
    # A run cancelled before it started, in the queue or ahead of its schedule, ends at age zero.
    unstarted = ~has_start & has_end & (has_start.any() or "created_at" in table)
    if "due_at" in table:
        unstarted |= has_end & (end < start) & (start == _ticks(table["due_at"]))
        table["started_at"] = in_utc(np.where(unstarted, _NAT, start))
    duration[unstarted & np.isnan(duration) & (table["meaning"] == "aborted").to_numpy()] = 0.0
    if "timeout" in table:  # a killed process writes no end, but its limit says how long it had
        cut = np.isnan(duration) & (table["meaning"] == "timed_out").to_numpy()
        duration[cut] = table["timeout"].to_numpy()[cut]
    table["ended_at"], table["duration"] = in_utc(end), duration


def _unplan(table: pd.DataFrame, tally: Tally) -> None:
    """A waiting run's start that lies well after everything else in the export is a plan."""
    waiting = (table["meaning"] == "queued").to_numpy()
    if not waiting.any() or waiting.all():
        return
    happened = max(
        _latest_times(table)[~waiting].max(),
        *(_ticks(table[n]).max() for n in ("created_at", "seen_at") if n in table),
        _NAT,
    )
    planned = (
        waiting & (_ticks(table["started_at"]) > happened + PLANNED * 10**6) & (happened != _NAT)
    )
    if planned.any():
        table["started_at"] = table["started_at"].mask(planned)
        tally.notes.append(
            f"{_runs(table, planned):,} waiting runs start after everything else, so they count as queued."
        )


def _check_timeouts(table: pd.DataFrame, tally: Tally) -> None:
    """A timeout that successes often outlast twice over is not enforced, or is in another unit."""
    if "timeout" in table:
        won = (table["outcome"] == "succeeded") & table["timeout"].notna()
        if (late := _runs(table, won & (table["duration"] > 2 * table["timeout"]))) > max(
            0.05 * _runs(table, won), 2
        ):
            del table["timeout"]
            tally.notes.append(
                f"The timeout is ignored, since {late:,} runs succeeded after over twice as long. "
                "If it is not in seconds, put the unit in the column's name, as in timeout_min."
            )


def _latest_times(table: pd.DataFrame) -> np.ndarray:
    """For each row, the latest time at which something had happened to it."""
    times = {name: _ticks(table[name]) for name in TIMES if name in table}
    if "due_at" in table:  # a start that is only the schedule again has not happened yet
        planned = ~over(table).to_numpy() & (times["started_at"] == _ticks(table["due_at"]))
        times["started_at"] = np.where(planned, _NAT, times["started_at"])
    return reduce(np.maximum, times.values())


def _verify(table: pd.DataFrame, tally: Tally) -> None:
    """With a `verified` column, a claimed success counts only once it is verified."""
    if "verified" not in table:
        return
    if table["verified"].isna().all():
        tally.notes.append("The verified column is empty, so successes are taken on trust.")
        return
    says_so = table["status"].isin(
        [word for word in table["status"].cat.categories if plain(word) in VERIFIED]
    )
    claimed = table["meaning"].isin(["succeeded", "unverified"])
    verified = table["verified"] = (
        table["verified"].mask(says_so & table["verified"].isna(), True).where(claimed)
    )
    false, waiting = (~verified).fillna(False).astype(bool), claimed & verified.isna()
    table["meaning"] = (
        table["meaning"]
        .mask(claimed, "succeeded")
        .mask(false, "failed")
        .mask(waiting, "unverified")
    )
    if false.any() or waiting.any():
        tally.notes.append(
            "Success means verified success: a claim that failed verification counts as failed, "
            "and one that awaits it as open."
        )


def _classify(table: pd.DataFrame) -> None:
    """Split each meaning into an outcome and, for an open run, a phase."""
    meaning = table.pop("meaning").cat.codes.to_numpy()
    under_way = table["started_at"].notna().to_numpy() | (table["duration"].to_numpy() > 0)
    # Some systems start the clock while a run waits, and others pause or retry a run in their queue.
    meaning = np.where(
        (meaning == MEANINGS.index("queued")) & under_way, MEANINGS.index("running"), meaning
    )
    table["outcome"] = pd.Categorical.from_codes(
        np.minimum(meaning, OPEN), OUTCOMES, validate=False
    )
    phases = np.array([PHASES.index(name) if name in PHASES else -1 for name in MEANINGS], np.int8)
    table["phase"] = pd.Categorical.from_codes(phases[meaning], PHASES, validate=False)
    if (queued := meaning == MEANINGS.index("queued")).any():
        table["duration"] = table["duration"].mask(queued)


def _weigh(table: pd.DataFrame, tally: Tally, keep_rates: Mapping[str, float] | None) -> None:
    if "weight" in table and 0 < (blank := int(table["weight"].isna().sum())) < len(table):
        tally.notes.append(f"{blank:,} runs have no sampling weight and count once each.")
        table["weight"] = table["weight"].fillna(1.0)
    if not keep_rates:
        return
    if "weight" in table and table["weight"].notna().any():
        raise InputError(
            "The export has sampling weights already. Leave out keep_rates, or they count twice."
        )
    weights = dict.fromkeys(OUTCOMES, 1.0)
    for outcome, rate in keep_rates.items():
        if outcome not in OUTCOMES or not isinstance(rate, Real) or not 0 < float(rate) <= 1:
            raise InputError(
                f"keep_rates has {quoted(outcome)}: {quoted(rate)}. Give an outcome ({', '.join(OUTCOMES)}) "
                "and the fraction of it that was kept, as in {'succeeded': 0.05}."
            )
        weights[outcome] = 1 / rate
    # A sampler sees what a run claimed, before anyone has verified it.
    claimed = (table["phase"] == "unverified") | (
        table["verified"].notna() if "verified" in table else False
    )
    table["weight"] = np.array(list(weights.values()))[
        table["outcome"].mask(claimed, "succeeded").cat.codes
    ]


def _doubt(table: pd.DataFrame, latest: np.ndarray, tally: Tally) -> float:
    """How far the last few rows stand apart from the rest in time, if that could decide an open run."""
    live = (table["phase"] == "running").to_numpy()
    if len(table) < 10 or not live.any():
        return 0.0
    top = np.sort(np.partition(latest, -min(25, len(latest)))[-25:])[::-1]
    top = top[top != _NAT] / 1e6
    for rows in range(min(3, len(top) - 5), 0, -1):
        gap, usual = top[rows - 1] - top[rows], (top[rows] - top[-1]) / (len(top) - rows - 1)
        if gap <= 10 * usual:
            continue
        doubt, duration = top[0] - top[rows], table["duration"].to_numpy()
        earlier = latest / 1e6 <= top[rows]
        lengths = duration[
            earlier & (table["outcome"] == "succeeded").to_numpy() & ~np.isnan(duration)
        ]
        if (
            len(lengths)
            and gap > np.median(lengths)
            and (duration[live & earlier] - doubt < lengths.max()).any()
        ):
            row = int(latest.argmax())
            name = (
                f"row {row + 1}"
                if pd.isna(table["run_id"][row])
                else f"run {quoted(table['run_id'][row])}"
            )
            tally.notes.append(
                f"The latest time, on {name}, is {doubt / 60:,.0f} minutes after the rest and sets as_of. "
                "In case it is wrong, the interval covers both readings. Give as_of= to settle it."
            )
            return float(doubt)
    return 0.0


def _note_gaps(table: pd.DataFrame, tally: Tally) -> None:
    live = (table["outcome"] == "open").to_numpy()
    untimed = table["duration"].isna().to_numpy()
    if untimed.all():
        tally.notes.append(
            "No run has both a start and an end, or a duration, so only counting is possible."
        )
    else:
        if ended := _runs(table, untimed & ~live):
            tally.notes.append(
                f"{ended:,} ended runs have a missing or backwards time. They count in every rate."
            )
        if ageless := _runs(table, untimed & (table["phase"] == "running").to_numpy()):
            tally.notes.append(
                f"{ageless:,} running runs have no start time, so their age is unknown."
            )
    if not live.any():
        tally.notes.append(
            "The export has no open runs. If it was filtered to finished ones, hung runs are missing."
        )
