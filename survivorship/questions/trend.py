"""Is the success rate moving?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction, parse_seconds
from ..errors import InputError
from ..estimation import counting
from ..estimation.changes import Change, find_changes
from ..estimation.cohort import NO_CHANCE, Cohort
from ..estimation.periods import by_period, calendar_times, suitable_period, time_at
from ..estimation.recency import first_starts
from ..estimation.rollouts import has_switched, rollouts
from ..estimation.series import strata_of
from ..progress import progress
from ..result import Grouped, Result
from ..runs import Runs
from .asking import By, answer_each, cohort_of, footer_of, groups_of
from .labels import label_columns
from .tables import table_of

#: More periods than this are a slip in the argument, and would take minutes.
MAX_PERIODS = 2000
#: A drop is an alarm if it is of a point or more, or if it doubles the losses.
ALARMING_DROP = 0.01
#: However vague a change's date, a deploy further from it than this part of the span is not named.
NEARBY = 1 / 20

_CHANGE_COLUMNS = (
    *("at", "before", "after", "low", "high", "among"),
    *("runs", "lost", "holds", "alarm", "deploy", "switched"),
)


def trend(
    runs: Runs, by: By | None = None, *, period: Length | None = None, target: float | None = None
) -> Trend | Grouped[Trend]:
    """The rates of the runs that started in each period, and the date of each lasting change.

    A change has to stand out from the export's usual swings and to outlast any one outage. A shift
    in the mix of workflows is not one.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        Columns, to answer for each of their labels. All groups share one period.
    period : str, float or timedelta, optional
        A length such as `"1h"` or `"7d"`. By default it suits the export.
    target : float, optional
        A success rate to aim for. The answer then gives the error budget used.

    Returns
    -------
    Trend, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.trend(sv.read_runs(sv.example("ledger")), target=0.9)
    >>> round(found.budget_used, 1)
    2.8
    """
    length = None if period is None else parse_seconds(period)
    if target is not None:
        check_fraction(target, "target")
    with progress("Estimating"):
        whole = cohort_of(runs)
        if by is None:
            return trend_of(whole, length, target)
        groups = groups_of(whole, by)
        length = _checked_period(length, whole, calendar_times(whole), len(groups))
        return answer_each(
            whole, by, groups, lambda group: trend_of(group, length, target, len(groups))
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trend(Result):
    """The rates of the runs that started in each period, and the changes in them.

    Attributes
    ----------
    changes : pandas.DataFrame
        One row a lasting change, oldest first. It began `at` that time. `before` and `after` are
        the rates on each side as far as the next change, at one mix of workflows, and `low` to
        `high` is the 95% interval of `after - before`. They are rates `among` `all` runs, or among
        those `not_aborted` if only they show the change. `after` rests on `runs` runs, and `lost`
        is how many more have not succeeded because of it. A change `holds` while the rate stays
        clearly apart from `before`.
        A drop that holds is an `alarm`, unless it is under a point and does not double the
        losses. `deploy` is a version that was rolled out at about that time, or None. `switched`
        is a column, such as `model`, whose labels differ between the two sides, or None.
    alarm : bool
        Whether any change is an alarm.
    regression : pandas.Series or None
        The row of `changes` for the largest drop that is an alarm.
    mix_shifted_at : pandas.Timestamp or None
        When the rate of all runs last changed, if only the mix of workflows made it do so.
    period : float
        The length of a period, in seconds.
    latest, overall : float
        The estimate in the latest period, and over all of them.
    target : float
        As given to `trend`, or NaN.
    budget_used : float
        The runs that will not succeed, over those that the target allows.
    too_early : bool
        Whether open runs leave the overall estimate undecided.
    deploys : dict
        When each version after the first started its first run.
    periods : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.trend(sv.read_runs(sv.example("fleet")))
    >>> found.alarm, found.regression["deploy"]
    (True, 'v2')
    """

    changes: pd.DataFrame
    alarm: bool
    mix_shifted_at: pd.Timestamp | None
    period: float
    latest: float
    overall: float
    target: float
    budget_used: float
    too_early: bool
    deploys: dict[Hashable, pd.Timestamp]
    periods: pd.DataFrame

    _summary = ("latest", "overall", "budget_used", "alarm")

    @property
    def regression(self) -> pd.Series | None:
        """The row of `changes` for the largest drop that is an alarm, or None."""
        if not self.alarm:
            return None
        alarms = self.changes[self.changes["alarm"]]
        return alarms.loc[(alarms["before"] - alarms["after"]).idxmax()]

    def to_frame(self) -> pd.DataFrame:
        """One row a `period`, which lasts `until` the next begins or the export was taken.

        It is `settled` once none of its open runs can still succeed, and `too_early` while they
        leave its estimate undecided.
        """
        return self.periods.copy()


def trend_of(
    cohort: Cohort, period: float | None = None, target: float | None = None, groups: int = 1
) -> Trend:
    """The trend of a cohort. If it is one of many `groups`, a change needs more evidence."""
    time = calendar_times(cohort)
    period = _checked_period(period, cohort, time)
    rows = [_row(begins, period, runs) for begins, runs in by_period(cohort, time, period)]
    periods = pd.DataFrame(rows)

    allowed_loss = np.nan if target is None else 1 - target
    if target is not None and rows:
        periods["budget_used"] = (1 - periods["estimate"]) / allowed_loss

    deploys = first_starts(cohort, time)[1:]
    changes = find_changes(cohort, time, groups)

    notes = []
    untimed = cohort.sample.count[np.isnan(time)].sum()
    if rows and untimed:
        notes.append(f"{untimed:,.0f} runs have no time and are in no period.")
    return Trend(
        changes=table_of(_change_rows(changes, cohort, time), _CHANGE_COLUMNS),
        alarm=any(map(_is_alarm, changes)),
        mix_shifted_at=None if changes else _mix_shifted_at(cohort, time, groups),
        period=period,
        latest=rows[-1]["estimate"] if rows else np.nan,
        overall=cohort.estimate.guess,
        target=np.nan if target is None else target,
        budget_used=(1 - cohort.estimate.guess) / allowed_loss,
        too_early=cohort.too_early,
        deploys={version: time_at(cohort, seconds) for version, seconds in deploys},
        periods=periods,
        **footer_of(cohort, *notes),
    )


def _span(time: np.ndarray) -> float:
    known = time[~np.isnan(time)]
    return float(np.ptp(known)) if len(known) else 0.0


def _checked_period(
    period: float | None, cohort: Cohort, time: np.ndarray, groups: int = 1
) -> float:
    """The period that was asked for, or one that suits the average of some `groups`."""
    counted_by = cohort.runs.period
    if period is None:
        runs = cohort.sample.count[~np.isnan(time)].sum()
        return max(suitable_period(_span(time), runs / groups), counted_by)
    if counted_by and period % counted_by:
        raise InputError(
            f"The database counted runs in periods of {counted_by:,.0f} s, so the period must be "
            "a whole number of those. Filter the table to a shorter window for a finer one."
        )
    if period == 0 or _span(time) / period > MAX_PERIODS:
        raise InputError(
            f"That period gives more than the limit of {MAX_PERIODS:,} periods. "
            "Choose a longer one."
        )
    return period


def _row(begins: float, period: float, cohort: Cohort) -> dict[str, Any]:
    begins_at = time_at(cohort, begins)
    return {
        "period": begins_at,
        "until": max(min(time_at(cohort, begins + period), cohort.runs.as_of), begins_at),
        "runs": round(cohort.sample.total_count),
        "estimate": cohort.estimate.guess,
        "low": cohort.interval.low,
        "high": cohort.interval.high,
        "naive": counting.naive(cohort),
        "terminal": counting.terminal(cohort),
        "started": counting.started(cohort),
        "tax": counting.naive(cohort) - cohort.estimate.guess,
        "settled": bool((cohort.chances.guess[cohort.is_followed] < NO_CHANCE).all()),
        "too_early": cohort.too_early and bool(cohort.chances.most.any()),
    }


def _change_rows(changes: list[Change], cohort: Cohort, time: np.ndarray) -> list[dict[str, Any]]:
    if not changes:
        return []
    deploys = rollouts(cohort, time)
    switched = _switched_columns(changes, cohort, time)
    rows = []
    for change, column in zip(changes, switched, strict=True):
        distance = (deploys - change.at).abs()
        is_nearby = distance <= NEARBY * _span(time)
        coincides = is_nearby & deploys.between(change.earliest, change.latest)
        found = {
            "at": time_at(cohort, change.at),
            "alarm": _is_alarm(change),
            "deploy": distance[coincides].idxmin() if coincides.any() else None,
            "switched": column,
        }
        rows.append(change._asdict() | found)
    return rows


def _switched_columns(changes: list[Change], cohort: Cohort, time: np.ndarray) -> list[str | None]:
    """For each change, the first column whose labels differ between the stretches on its sides.

    Workflows are held constant, and a version is named by its rollout.
    """
    columns, _ = label_columns(cohort)
    names = [name for name in columns if name not in ("workflow", "version")]
    edges = [-np.inf, *(change.at for change in changes), np.inf]
    stretches = [(time >= first) & (time < stop) for first, stop in pairwise(edges)]

    def first_switched(before: np.ndarray, after: np.ndarray) -> str | None:
        for name in names:
            if has_switched(columns[name].codes, cohort.sample.count, before, after):
                return name
        return None

    return [first_switched(before, after) for before, after in pairwise(stretches)]


def _is_alarm(change: Change) -> bool:
    drop = change.before - change.after
    return change.holds and drop > 0 and drop >= min(ALARMING_DROP, 1 - change.before)


def _mix_shifted_at(cohort: Cohort, time: np.ndarray, groups: int) -> pd.Timestamp | None:
    """The last change that shows with workflows not held constant."""
    if np.ptp(strata_of(cohort)) == 0:
        return None
    changes = find_changes(cohort, time, groups, hold_mix=False)
    return time_at(cohort, changes[-1].at) if changes else None
