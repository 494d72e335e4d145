"""Every question that an export can answer."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction
from ..estimation.cohort import Cohort
from ..estimation.jobs import attempts_are_unlinked
from ..estimation.life_table import SUCCEEDED
from ..progress import progress
from ..result import INTERNAL, Result, jsonable
from ..runs import OPEN, Runs
from .asking import By, answer_each, cohort_of, footer_of, groups_of
from .backtest import Backtest, backtest_of
from .compare import comparison_of, newest_version
from .completion import CompletionTimes, times_of
from .failures import Failures, failures_of
from .forecast import forecast_of, outlook_of, parse_horizon
from .hotspots import Hotspots, hotspots_of
from .open_runs import open_runs_of
from .rate import SuccessRate, rate_of
from .retries import Retries, retries_of
from .timeouts import Timeouts, timeouts_of
from .trend import Trend, trend_of

if TYPE_CHECKING:
    from ..display.answers.report import ReportView

#: How many runs a table of examples lists.
EXAMPLES = 5


def report(
    runs: Runs,
    by: By | None = None,
    *,
    launched: int | None = None,
    target: float | None = None,
    within: Length | None = None,
    brief: bool = False,
) -> Report:
    """Ask every question that the export can answer.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        Columns. Adds the rate of each of their labels, ranks the labels and compares them.
    launched : int, optional
        As for `success_rate`.
    target : float, optional
        As for `trend`.
    within : str, float or timedelta, optional
        As for `forecast`.
    brief : bool
        Ask only what the text and the Markdown show, which is quicker. They come out the same.

    Returns
    -------
    Report
        Print it, or call `to_markdown`, `to_html` or `to_dict`.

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
            answers |= _about_groups(cohort, by, brief)
        answers["completion_times"] = _completion_times(cohort)
        answers |= _about_open_runs(cohort, horizon, brief)
        answers |= _about_history(cohort, rate, target)
        if not runs.summarised:  # these follow single runs
            answers["retries"] = _retries(cohort)
            answers["backtest"] = None if brief else _backtest(cohort)
        examples = {} if brief else _examples(cohort)
        first_start, last_start = _span(cohort)

    notes = []
    if rate.unrecorded:
        notes.append("Only the headline rates count the runs that never wrote a row.")
    return Report(
        source=runs.source,
        first_start=first_start,
        last_start=last_start,
        rate=rate,
        answers={name: answer for name, answer in answers.items() if answer is not None},
        examples=examples,
        **footer_of(cohort, *notes),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Result):
    """The answers to every question that has data.

    Attributes
    ----------
    source : str
        The names of the files that were read. It is empty for a DataFrame.
    first_start, last_start : pandas.Timestamp or None
        When the first run started, and the last.
    rate : SuccessRate
        The main answer.
    answers : dict
        Each answer under the name of its question. There may also be `by` (the rate of each
        group), `newest_version` and `recent` (comparisons that the report makes unasked).
    alarms : list of str
        A warning for each drop in the rate that is beyond luck and still holds.
    actions : list of dict
        At most three things to do, each with its `kind`, its `runs_at_stake`, `what` to do and
        the `evidence`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.report(sv.read_runs(sv.example("ledger")))
    >>> found.answers["open_runs"].stuck, found.alarms
    (2, [])
    """

    source: str
    first_start: pd.Timestamp | None
    last_start: pd.Timestamp | None
    rate: SuccessRate
    answers: dict[str, Result]
    #: Runs worth a look: the `slowest_successes` and the `latest_losses`.
    examples: dict[str, pd.DataFrame] = field(metadata=INTERNAL)

    @property
    def alarms(self) -> list[str]:
        """A warning for each drop in the rate that is beyond luck and still holds."""
        return self._view().alarms()

    @property
    def actions(self) -> list[dict[str, Any]]:
        """At most three things to do, the one with the most runs at stake first."""
        return [action._asdict() for action in self._view().actions()]

    def to_frame(self) -> pd.DataFrame:
        """Each `question` with its `finding`."""
        return self._view().findings()

    def to_dict(self) -> dict[str, Any]:
        """What was read, `alarms`, `actions`, and each of `answers`, ready for JSON."""
        top = {
            "source": self.source,
            "first_start": self.first_start,
            "last_start": self.last_start,
            "as_of": self.as_of,
            "notes": self.notes,
            "counts": self.rate.counts,
            "alarms": self.alarms,
            "actions": self.actions,
        }
        return jsonable(top | self.answers)

    def to_markdown(self) -> str:
        """The report as Markdown, for a pull request, a chat message or a job summary.

        A label that could be read as markup, a mention or a link is set as code.

        Returns
        -------
        str
        """
        return self._view().as_markdown()

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page that makes no network request.

        Parameters
        ----------
        path : str or path, optional
            Where to write it too. An earlier report may be replaced, and no other file.

        Returns
        -------
        str
            The page. A notebook shows it as one line, and `print` gives all of it.
        """
        with progress("Drawing the report"):
            return self._view().as_page(path)

    def _view(self) -> ReportView:
        from ..display.answers.report import ReportView

        return ReportView(self)


def _span(cohort: Cohort) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
    """The first start and the last, in the zone of `as_of`."""
    starts = cohort.column("started_at")
    first = starts.min()
    if pd.isna(first) or cohort.runs.as_of is None:
        return None, None
    zone = cohort.runs.as_of.tz
    return first.tz_convert(zone), starts.max().tz_convert(zone)


def _about_groups(cohort: Cohort, by: By, brief: bool) -> dict[str, Result]:
    groups = groups_of(cohort, by)
    answers: dict[str, Result] = {"by": answer_each(cohort, by, groups, rate_of)}
    if len(groups) > 1 and not brief:
        answers["compare"] = comparison_of(cohort, by)
    return answers


def _about_open_runs(cohort: Cohort, horizon: float, brief: bool) -> dict[str, Result]:
    answers: dict[str, Result] = {}
    if cohort.is_followed.any() and (_has_durations(cohort) or cohort.has("created_at")):
        answers["open_runs"] = open_runs_of(cohort, brief)
        is_wanted = not brief or np.isfinite(horizon)
        if is_wanted and not np.isnan(cohort.estimate.guess):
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
        "hotspots": _hotspots(cohort),
        "failures": _failures(cohort),
        "timeouts": _timeouts(cohort),
    }


def _has_durations(cohort: Cohort) -> bool:
    return not np.isnan(cohort.sample.duration).all()


def _completion_times(cohort: Cohort) -> CompletionTimes | None:
    times = times_of(cohort)
    return None if times.quantiles.empty else times


def _trend(cohort: Cohort, target: float | None) -> Trend | None:
    trend = trend_of(cohort, target=target)
    has_history = len(trend.periods) > 1 or not trend.changes.empty
    return trend if not np.isnan(trend.latest) and (has_history or target is not None) else None


def _hotspots(cohort: Cohort) -> Hotspots | None:
    found = hotspots_of(cohort)
    return found if found.columns else None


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


def _timeouts(cohort: Cohort) -> Timeouts | None:
    found = timeouts_of(cohort)
    has_advice = found.advice["recommended"].notna().any()
    return found if found.timed_out or has_advice else None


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
    """The chosen rows that have an id and rank highest, with columns that help to find them."""
    has_id = ~np.asarray(cohort.column("run_id").isna())
    candidates = np.flatnonzero(among & has_id & ~np.isnan(rank))
    rows = candidates[pd.Series(rank[candidates]).nlargest(EXAMPLES).index]
    table = pd.DataFrame({"run_id": cohort.ids(rows)})
    for name in ("status", "duration", "workflow", "version"):
        if cohort.has(name):
            table[name] = cohort.column(name, rows)
    return table
