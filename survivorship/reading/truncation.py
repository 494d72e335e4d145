"""Left truncation: an export that holds, from before some time, only the runs that lasted.

Retention deletes old ended runs and spares old open ones, and `sacct -S` selects the earlier jobs
that lasted into its window. Either way the window opens at about the earliest end. The runs that
began before then, the lead-in, are survivors. Those that began afterwards are all there.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from .names import mention
from .tally import Tally, runs_in
from .times import from_micros, micros

#: A lead-in is long if it has `starts` distinct starts over `means` mean durations before the
#: opening. With less, real logs show false signs: strays, or a few long jobs in a quiet spell.
_LONG = ({"starts": 6, "means": 2}, {"starts": 3, "means": 100})
#: Old runs are sparse if this many times as many would have begun at the later pace.
_SPARSE = 4
#: Someone may have marked old runs to be kept. Their ends lie this many mean gaps apart, and they
#: are at most this share of the old runs.
_KEPT_GAP = 20
_KEPT_SHARE = 0.2
_MOST_KEPT = 1000
_ENOUGH_FOR_A_MEAN = 10_000


def window_opening(starts: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> float | None:
    """When the export's window opened, or None if nothing shows that it is left-truncated.

    The sign is a lead-in that is both long beside a usual run and far sparser than the arrivals
    after it. A launched batch or an early outage is not sparse, and a ramp-up is not long.

    Times are numbers in any one unit, NaN where missing. Each row stands for `counts` runs.

    Here a run starts every hour and takes one, and ten hung runs are all that is left of the
    thousand hours before:

    >>> starts = np.array([*range(0, 1000, 100), *range(1000, 1050)], float)
    >>> ends = np.where(starts < 1000, np.nan, starts + 1)
    >>> window_opening(starts, ends, np.ones(60))
    1001.0
    """
    has_ended = ends >= starts
    if not has_ended.any():
        return None
    candidates = _earliest_ends(ends[has_ended], counts[has_ended])
    return next((time for time in candidates if _opens_at(time, starts, ends, counts)), None)


def _earliest_ends(ends: np.ndarray, counts: np.ndarray) -> list[float]:
    """The earliest end after any that lie far apart, as kept runs do, and the earliest of all."""
    first = np.argpartition(ends, min(_MOST_KEPT, len(ends)) - 1)[:_MOST_KEPT]
    first = first[np.argsort(ends[first])]
    share_passed_over = (np.cumsum(counts[first]) - counts[first]) / counts.sum()
    regular = int(np.argmax(ends[first] - _KEPT_GAP * np.ptp(ends) * share_passed_over))
    return np.unique(ends[first[[0, regular]]])[::-1].tolist()


def _opens_at(opening: float, starts: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the runs that began before `opening` are a long and sparse lead-in of survivors."""
    is_later = starts >= opening
    timed = np.flatnonzero(is_later & (ends >= starts))
    timed = timed[:: len(timed) // _ENOUGH_FOR_A_MEAN + 1]
    window = ends[timed].max(initial=opening) - opening
    if not window:
        return False
    mean_duration = np.average(ends[timed] - starts[timed], weights=counts[timed])
    lead_in = np.flatnonzero(starts < opening)

    def is_long_and_sparse(long: dict[str, int]) -> bool:
        old_until = opening - long["means"] * mean_duration
        old = lead_in[starts[lead_in] < old_until]
        old_starts = np.unique(starts[old])
        kept = old[ends[old] < opening]
        if len(old_starts) < long["starts"] or counts[kept].sum() > _KEPT_SHARE * counts[old].sum():
            return False
        # The pace is the lower of that just after the opening, which a ramp-up has not yet
        # raised, and that of the whole window, which a burst at its opening does not raise.
        span = old_until - old_starts[long["starts"] - 1]
        pace = min(
            counts[is_later & (starts <= opening + length)].sum() / length
            for length in (min(span, window), window)
        )
        return bool(_SPARSE * counts[old].sum() < pace * span)

    return any(map(is_long_and_sparse, _LONG))


def without_survivors(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """A table of runs without the lead-in, if it is left-truncated, and a note that says so.

    As for `since`, a run that never started goes by its creation, or else by its end.
    """
    ends = micros(table["ended_at"])
    starts = micros(table["started_at"])
    unstarted = np.isnan(starts)
    starts[unstarted] = micros(table.get("created_at", table["ended_at"])[unstarted])
    counts = np.broadcast_to(1.0, len(table))
    for name in table.columns.intersection(["count", "weight"]):
        counts = counts * table[name].fillna(1.0).to_numpy()
    opening = window_opening(starts, ends, counts)
    if opening is None:
        return table

    is_early = np.where(np.isnan(starts), ends, starts) < opening
    is_open = is_early & (table["outcome"] == "open").to_numpy()
    succeeded = (table["outcome"] == "succeeded").to_numpy()
    with_them = np.average(succeeded, weights=counts)
    without_them = np.average(succeeded[~is_early], weights=counts[~is_early])
    example = "".join(f", such as {mention(run)}" for run in table["run_id"][is_open].dropna()[:1])
    tally.notes.append(
        f"From before {from_micros(np.array([opening]))[0]:%Y-%m-%d %H:%M:%S %Z} the export seems "
        "to hold only the runs that lasted, as when a system deletes old ended runs. "
        f"Those {runs_in(table, is_early):,} runs are left out, and {runs_in(table, is_open):,} "
        f"of them are still open{example}. By plain counting, {without_them:.1%} of runs have "
        f"succeeded without them and {with_them:.1%} with them. "
        "To choose the window yourself, give since= (--since)."
    )
    return tally.leave_out(table, is_early, "from before the export's window")
