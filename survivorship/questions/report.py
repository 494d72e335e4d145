"""Every question that an export can answer."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction
from ..estimation.cohort import Cohort
from ..estimation.jobs import attempts_are_unlinked
from ..estimation.life_table import SUCCEEDED
from ..estimation.limits import present_limit
from ..progress import progress
from ..result import INTERNAL, Grouped, Result, jsonable
from ..runs import OPEN, Runs
from .asking import answer_each, cohort_of, footer_of, groups_of
from .backtest import Backtest, backtest_of
from .compare import comparison_of, newest_version
from .completion import CompletionTimes, times_of
from .failures import Failures, failures_of
from .forecast import forecast_of, outlook_of, parse_horizon
from .open_runs import open_runs_of
from .rate import SuccessRate, rate_of
from .retries import Retries, retries_of
from .timeouts import Timeouts, timeouts_of
from .trend import Trend, trend_of

if TYPE_CHECKING:
    from ..display.answers.report import ReportView

#: How many runs a table of examples lists.
EXAMPLES = 10
#: Where workflows have different limits, this many of the largest get advice of their own.
ADVISED_WORKFLOWS = 5


def report(
    runs: Runs,
    by: str | None = None,
    *,
    launched: int | None = None,
    target: float | None = None,
    within: Length | None = None,
) -> Report:
    """Ask every question that the export can answer.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column. Adds the rate of each of its labels, and compares them.
    launched : int, optional
        As for `success_rate`.
    target : float, optional
        As for `trend`.
    within : str, float or timedelta, optional
        As for `forecast`.

    Returns
    -------
    Report
        Print it, or call `to_html` or `to_dict`.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.report(sv.read_runs(sv.example("ledger"))).rate.estimate
    0.72
    """
    horizon = parse_horizon(within)
    if target is not None:
        check_fraction(target, "target")
    with progress("Writing the report"):
        cohort = cohort_of(runs)
        rate = rate_of(cohort, launched)
        answers: dict[str, Result | None] = {"success_rate": rate}
        if by is not None:
            answers |= _about_groups(cohort, by)
        answers["completion_times"] = _completion_times(cohort)
        examples = {}
        if not runs.summarised:
            answers |= _about_open_runs(cohort, horizon)
            answers |= _about_history(cohort, rate, target)
            examples = _examples(cohort)

    # With two versions, the newest against the one before is the comparison that was asked for.
    two_versions = by == "version" and runs.table[by].nunique(dropna=False) == 2
    if two_versions and answers.get("newest_version") is not None:
        answers["newest_version"] = answers["compare"]

    notes = []
    if rate.unrecorded:
        notes.append("Only the headline rates count the runs that never wrote a row.")
    found = {name: answer for name, answer in answers.items() if answer is not None}
    return Report(rate=rate, answers=found, examples=examples, **footer_of(cohort, *notes))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Result):
    """The answers to every question that has data.

    Attributes
    ----------
    rate : SuccessRate
        The main answer.
    answers : dict
        Each answer under the name of its question. There may also be `by` (the rate of each
        group), `newest_version` and `recent` (comparisons that the report makes unasked).
    alarms : list of str
        A warning for a newest version or a recent cohort that is worse.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.report(sv.read_runs(sv.example("ledger")))
    >>> found.answers["open_runs"].stuck, found.alarms
    (2, [])
    """

    rate: SuccessRate
    answers: dict[str, Result]
    #: Runs worth a look: the `slowest_successes` and the `latest_losses`.
    examples: dict[str, pd.DataFrame] = field(metadata=INTERNAL)

    @property
    def alarms(self) -> list[str]:
        """A warning for a newest version or a recent cohort that is worse."""
        return self._view().alarms()

    def to_frame(self) -> pd.DataFrame:
        """Each `question` with its `finding`."""
        return self._view().findings()

    def to_dict(self) -> dict[str, Any]:
        """`as_of`, `notes`, `counts`, `alarms`, and each of `answers`, ready for JSON."""
        top = {
            "as_of": self.as_of,
            "notes": self.notes,
            "counts": self.rate.counts,
            "alarms": self.alarms,
        }
        return jsonable(top | self.answers)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page that makes no network request.

        Parameters
        ----------
        path : str or path, optional
            Where to write it too. An earlier report may be replaced, and no other file.

        Returns
        -------
        str
        """
        with progress("Drawing the report"):
            return self._view().as_page(path)

    def _view(self) -> ReportView:
        from ..display.answers.report import ReportView

        return ReportView(self)


def _about_groups(cohort: Cohort, by: str) -> dict[str, Result]:
    groups = groups_of(cohort, by)
    answers: dict[str, Result] = {"by": answer_each(cohort, by, groups, rate_of)}
    if len(groups) > 1 and not cohort.runs.summarised:
        answers["compare"] = comparison_of(cohort, by, groups)
    return answers


def _about_open_runs(cohort: Cohort, horizon: float) -> dict[str, Result]:
    answers: dict[str, Result] = {}
    if cohort.is_followed.any() and (_has_durations(cohort) or cohort.has("created_at")):
        answers["open_runs"] = open_runs_of(cohort)
        if not np.isnan(cohort.estimate.guess):
            answers["forecast"] = forecast_of(cohort, outlook_of(cohort, horizon), horizon)
    return answers


def _about_history(
    cohort: Cohort, rate: SuccessRate, target: float | None
) -> dict[str, Result | None]:
    """Each answer is None where it would have nothing to say."""
    return {
        "newest_version": newest_version(cohort),
        "recent": rate.recent,
        "trend": _trend(cohort, target),
        "failures": _failures(cohort),
        "retries": _retries(cohort),
        "timeouts": _timeouts(cohort),
        "backtest": _backtest(cohort),
    }


def _has_durations(cohort: Cohort) -> bool:
    return not np.isnan(cohort.sample.duration).all()


def _completion_times(cohort: Cohort) -> CompletionTimes | None:
    times = times_of(cohort)
    return None if times.quantiles.empty else times


def _trend(cohort: Cohort, target: float | None) -> Trend | None:
    trend = trend_of(cohort, target=target)
    if np.isnan(trend.latest) or (len(trend.periods) == 1 and target is None):
        return None
    return trend


def _failures(cohort: Cohort) -> Failures | None:
    failures = failures_of(cohort)
    has_tables = not failures.classes.empty or not failures.flags.empty
    if has_tables or failures.after_denial or not np.isnan(failures.cost_per_success):
        return failures
    return None


def _retries(cohort: Cohort) -> Retries | None:
    if not cohort.has("attempt") or attempts_are_unlinked(cohort):
        return None
    retries = retries_of(cohort)
    return retries if retries.retried else None


def _timeouts(cohort: Cohort) -> Timeouts | Grouped[Timeouts] | None:
    """One limit, or one for each of the largest workflows where their limits differ."""
    if not (cohort.has("workflow") and present_limit(cohort).mixed):
        advice = timeouts_of(cohort)
        return None if np.isnan(advice.recommended) else advice

    workflow = cohort.column("workflow")
    sizes = workflow.value_counts().nlargest(ADVISED_WORKFLOWS)
    groups: dict[Hashable, Timeouts] = {}
    for label in sizes[sizes > 0].index:
        advice = timeouts_of(cohort.take(np.flatnonzero(workflow == label)))
        if not np.isnan(advice.recommended):
            groups[label] = advice
    return Grouped(by="workflow", groups=groups, **footer_of(cohort)) if groups else None


def _backtest(cohort: Cohort) -> Backtest | None:
    if not _has_durations(cohort):
        return None
    backtest = backtest_of(cohort)
    return None if backtest.best is None else backtest


def _examples(cohort: Cohort) -> dict[str, pd.DataFrame]:
    succeeded = cohort.outcome == SUCCEEDED
    lost = ~succeeded & (cohort.outcome != OPEN)
    return {
        "slowest_successes": _top_runs(cohort, succeeded, cohort.sample.duration),
        "latest_losses": _top_runs(cohort, lost, cohort.sample.start),
    }


def _top_runs(cohort: Cohort, among: np.ndarray, rank: np.ndarray) -> pd.DataFrame:
    """The chosen rows that rank highest, with the columns that help to find them."""
    candidates = np.flatnonzero(among & ~np.isnan(rank))
    rows = candidates[pd.Series(rank[candidates]).nlargest(EXAMPLES).index]
    table = pd.DataFrame({"run_id": cohort.ids(rows)})
    for name in ("status", "duration", "workflow", "version"):
        if cohort.has(name):
            table[name] = cohort.column(name, rows)
    return table
