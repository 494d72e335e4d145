"""`Runs`: the one table that every question takes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .display import text
from .errors import InputError, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTCOMES = ("succeeded", "failed", "timed_out", "aborted", "open")
OPEN = OUTCOMES.index("open")
PHASES = ("queued", "running", "stopping", "unverified")
TIMES = ("created_at", "started_at", "ended_at")
_KNOWN_AT_THE_END = ("error", "cost", "verified", "evaluator")


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """An export, one row a run. Build it with `read_runs`.

    `table` always has `run_id`, `status` (the export's own word), `outcome`, `phase` (of an open run),
    `started_at`, `ended_at` (UTC) and `duration`. A duration is in seconds: the length of an ended run,
    the age of an open one, and NaN for a queued run or where the times are missing.
    """

    table: pd.DataFrame
    as_of: pd.Timestamp | None
    notes: list[str] = field(default_factory=list)
    #: Seconds by which an inferred `as_of` may be too late, because one isolated timestamp set it.
    as_of_doubt: float = 0.0
    #: True when a database reduced the runs to counts, so that no single run can be named.
    summarised: bool = False

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __repr__(self) -> str:
        when = "" if self.as_of is None else f", as of {text.moment(self.as_of)}"
        notes = [f"Note: {text.printable(note)}" for note in self.notes]
        return "\n".join([text.tallied(self.counts, "run") + when, *notes])

    @property
    def counts(self) -> dict[str, int]:
        """The number of runs of each outcome, before any sampling weight."""
        sums = np.bincount(self.table["outcome"].cat.codes, self.table.get("count"), len(OUTCOMES))
        return {name: int(n) for name, n in zip(OUTCOMES, sums, strict=True)}

    def plot(self, ax: Axes | None = None, *, from_start: bool = False) -> Axes:
        """Each run as a line: on a calendar, or with `from_start` all from a common start."""
        from .display import curves

        self.need_rows("Drawing runs")
        return curves.lifelines(self.table, self.as_of, from_start, ax)

    def need_rows(self, question: str) -> None:
        """Refuse a question about single runs when a database has returned only counts."""
        if self.summarised:
            raise InputError(
                f"{question} needs one row a run, and the database returned counts. "
                "Filter the table to a window that fits in memory and pass table.to_pandas()."
            )

    def at(self, moment: Any) -> Runs:
        """The export as it would have looked at `moment`, with nothing that happened afterwards.

        Runs created later are gone, and runs that ended later are open again. A moment after `as_of`
        makes the open runs older. A moment with no zone is read in the zone of `as_of`.
        """
        self.need_rows("Rewinding")
        if self.as_of is None:
            raise InputError("This export has no times, so it cannot be rewound. Leave out as_of.")
        when = parse_moment(moment, self.as_of.tz)
        if when >= self.as_of:
            return replace(self, table=aged(self.table, when), as_of=when, as_of_doubt=0.0)
        times = self.table[[name for name in TIMES if name in self.table]]
        existed = (times <= when).any(axis=1)
        if not existed.any():
            raise InputError(f"No run had been created by {text.moment(when)}. Choose a later time.")
        undated = int(times.isna().all(axis=1).sum())
        later = text.counted(len(times) - int(existed.sum()) - undated, "later row")
        note = f"Rewound to {text.moment(when)}, which undoes later ends and leaves out {later}"
        note += f" and {undated:,} with no time." if undated else "."
        note += " Other notes describe the whole export." * bool(self.notes)
        return Runs(aged(_reopened(self.table[existed], when), when), when, [note, *self.notes])


def parse_moment(moment: Any, zone: tzinfo | str | None) -> pd.Timestamp:
    """A user's moment as a zoned Timestamp. Text must start with the year, so that no date is ambiguous."""
    try:
        if isinstance(moment, int | float) or not (moment == "now" or str(moment).strip()[:4].isdigit()):
            raise ValueError
        when = pd.Timestamp.now("UTC") if moment == "now" else pd.Timestamp(moment)
        return when.tz_convert(zone or "UTC") if when.tzinfo else when.tz_localize(zone or "UTC")
    except Exception:  # pandas 2 raises pytz's own classes for an hour that a clock change repeats
        raise InputError(f"{quoted(moment)} is not a time. Write it like 2026-10-19T09:30:00Z.") from None


def aged(table: pd.DataFrame, as_of: pd.Timestamp) -> pd.DataFrame:
    """`table` with the duration of each run under way set to its age at `as_of`."""
    rows = np.flatnonzero(table["phase"].cat.codes.to_numpy() >= 0)
    start, phase = (table[name].array.take(rows) for name in ("started_at", "phase"))
    live = phase.isin(["running", "stopping"]) & ~start.isna()
    duration = table["duration"].to_numpy(copy=True)
    duration[rows[live]] = (as_of - start[live]).total_seconds().clip(0)
    table = table.copy(deep=False)
    table["duration"] = duration
    return table


def _reopened(table: pd.DataFrame, when: pd.Timestamp) -> pd.DataFrame:
    """Undo every start and end that came after `when`."""
    table = table.reset_index(drop=True)
    start, end = table["started_at"], table["ended_at"]
    ended = (end <= when) & ~(start > when)
    # A run whose end went unrecorded keeps its outcome once it has had as long as any run has needed.
    untimed = end.isna() & (table["outcome"] != "open")
    waited = (when - start.fillna(table.get("created_at", start))).dt.total_seconds()
    ended |= untimed & (waited >= table["duration"].fillna(table["duration"][ended].max()))

    born_running = start.isna() & (table["phase"] == "running")
    phase = pd.Series(np.where((start <= when) | born_running, "running", "queued"))[~ended]
    status = table["status"].cat.set_categories(table["status"].cat.categories.union(PHASES))
    table["status"] = status.where(ended, phase).cat.remove_unused_categories()
    table["outcome"] = table["outcome"].where(ended, "open")
    table["phase"] = table["phase"].where(ended, phase)
    table["started_at"] = start.where(start <= when)
    flags = table.select_dtypes("boolean").columns
    for name in {"ended_at", "duration", *flags, *_KNOWN_AT_THE_END} & set(table.columns):
        table[name] = table[name].where(ended)
        if isinstance(table[name].dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.remove_unused_categories()
    return table
