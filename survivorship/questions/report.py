"""Every question that an export can answer, in the order of the decisions they serve."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import check_fraction, parse_seconds
from ..display import text
from ..estimation.sample import SUCCEEDED
from ..progress import progress
from ..result import Grouped, Result, jsonable, without_footer
from ..runs import OPEN, Runs
from .backtest import backtest_of
from .cohort import Cohort, each
from .compare import Comparison, comparison_of, labelled, newest_version
from .completion import times_of
from .failures import Failures, failures_of
from .forecast import Outlook, forecast_of
from .open_runs import open_runs_of
from .rate import DRIFT, SuccessRate, rate_of
from .retries import retries_of, unlinked
from .timeouts import timeouts_of
from .trend import trend_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LISTED = 20
_SECTIONS = {
    "Every way of counting": ("success_rate", "by"),
    "What is stuck": ("open_runs", "forecast"),
    "What got worse": ("newest_version", "compare", "recent", "trend"),
    "Why runs fail": ("failures", "retries"),
    "How long runs take": ("completion_times", "timeouts"),
    "How the methods did on this history": ("backtest",),
}
#: The rows of its table that each answer shows as text.
_TEXT_ROWS = {"success_rate": 7, "by": LISTED, "open_runs": 5, "failures": 6, "completion_times": 4}
_ASSUMED = (
    "Open runs will behave as earlier runs of their age did.",
    "A run that never wrote a row is not counted, and a status is taken on trust unless it was verified.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Result):
    """The answers by name, without those that have no data."""

    rate: SuccessRate
    answers: dict[str, Result]
    _cohort: Cohort

    @property
    def alarms(self) -> list[str]:
        """A newest version or a recent cohort that is worse."""
        found = [self.answers.get(name) for name in ("newest_version", "recent")]
        worse = [
            check for check in found if isinstance(check, Comparison) and check.verdict == "worse"
        ]
        return ["Warning: " + " ".join(check.sentences()[:2]) for check in worse]

    def _sections(self) -> Iterator[tuple[str, dict[str, Result]]]:
        for title, names in _SECTIONS.items():
            found = {id(self.answers[name]): name for name in names if name in self.answers}
            if found:
                yield title, {name: self.answers[name] for name in found.values()}

    def sentences(self) -> list[str]:
        first, *rest = self.rate.sentences()
        said = self.rate.recent is not None and self.rate.recent.verdict == "worse"  # by an alarm
        return [
            first,
            *self.alarms,
            *(line for line in rest if not (said and line.startswith(DRIFT))),
        ]

    def to_frame(self) -> pd.DataFrame:
        """The finding of each answer."""
        findings = [(name, answer.sentences()[0]) for name, answer in self.answers.items()]
        return pd.DataFrame(findings, columns=["question", "finding"])

    def cells(self, rows: int = LISTED) -> pd.DataFrame:
        return self.to_frame().map(text.printable)

    def plot(self, ax: Axes | None = None) -> Axes:
        return self.rate.plot(ax)

    def to_dict(self) -> dict[str, Any]:
        top = {
            "as_of": self.as_of,
            "notes": self.notes,
            "counts": self.rate.counts,
            "alarms": self.alarms,
        }
        return jsonable(top) | {
            name: without_footer(answer) for name, answer in self.answers.items()
        }

    def __repr__(self) -> str:
        lines = self.sentences()
        for title, answers in self._sections():
            lines += ["", title, "-" * len(title)]
            for name, answer in answers.items():
                if name == "by":
                    lines.append("")
                elif name != "success_rate":  # whose sentences open the report
                    lines += answer.sentences()
                if name in _TEXT_ROWS and len(cells := answer.cells(_TEXT_ROWS[name])):
                    lines += [f"  {row}" for row in text.table(cells).split("\n")]
                    if name != "completion_times" and (more := len(answer.to_frame()) - len(cells)):
                        lines.append(f"  and {more:,} more")
        return "\n".join(map(text.printable, [*lines, "", *self.footer()]))

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page that makes no network request, also written to `path` if one is given."""
        from ..display import page

        with progress("Drawing the report"):
            first, *details = (line for line in self.sentences() if line not in self.alarms)
            html = page.render(
                answer=first,
                as_of=self.as_of and text.moment(self.as_of),
                cards=self._cards(),
                alarms=self.alarms,
                details=details,
                sections=[
                    {
                        "title": title,
                        "parts": [self._part(name, answer) for name, answer in answers.items()],
                    }
                    for title, answers in self._sections()
                ],
                assumed=[*self.notes, *_ASSUMED],
            )
        if path is not None:
            page.save(html, path)
        return html

    def _marks(self, estimated: bool) -> list[str]:
        return ["estimated"] * (estimated and len(self._cohort.open) > 0) + ["sampled"] * (
            self.rate.sampling_rate != 1
        )

    def _cards(self) -> list[dict[str, Any]]:
        rate, weights = self.rate, self._cohort.weights
        won = f"{weights[SUCCEEDED]:,.0f} of the"
        cards = [
            (
                "Will succeed",
                rate.estimate,
                f"95% interval {text.percent(rate.low)} to {text.percent(rate.high)}",
            ),
            ("Naive", rate.naive, f"{won} {weights[:2].sum():,.0f} that succeeded or failed"),
            ("Terminal", rate.terminal, f"{won} {weights[:OPEN].sum():,.0f} that ended"),
            (
                "Started",
                rate.started,
                f"{won} {weights.sum() + rate.unrecorded:,.0f} runs, open ones included",
            ),
        ]
        return [
            {
                "name": name,
                "value": "Too early" if rate.too_early and not i else text.percent(value),
                "detail": detail,
                "marks": self._marks(not i),
            }
            for i, (name, value, detail) in enumerate(cards)
            if not np.isnan(value)
        ]

    def _part(self, name: str, answer: Result) -> dict[str, Any]:
        from ..display import page

        lines, tables = answer.sentences(), {"The figures": answer.cells(LISTED)}
        if name == "success_rate":
            lines = ["The rates differ only in which runs they count."]
        elif name == "by" and isinstance(answer, Grouped):
            lines = [f"The estimate for each {text.label(answer.by)}."]
        elif name == "open_runs":
            tables = {f"The worst open runs, up to {LISTED}": answer.cells(LISTED)}
        elif isinstance(answer, Failures):
            states = text.formatted(answer.end_states.head(LISTED), answer.formats)
            tables = {
                "Causes, with example runs": answer.cells(LISTED),
                "End states, with example runs": states,
            }
        sample, outcome = self._cohort.sample, self._cohort.outcome
        if name == "completion_times" and not self._cohort.runs.summarised:
            tables["The slowest successes"] = self._examples(outcome == SUCCEEDED, sample.duration)
        if name == "trend":
            tables["The latest runs that did not succeed"] = self._examples(
                (outcome != SUCCEEDED) & (outcome != OPEN), sample.start
            )
        quiet = (
            isinstance(answer, Comparison)
            and name == "recent"
            and answer.verdict not in ("worse", "better")
        )
        return {
            "lines": lines,
            "marks": self._marks(name != "backtest"),
            "tables": tables,
            "image": None if quiet else page.image(answer.plot),
        }

    def _examples(self, among: np.ndarray, rank: np.ndarray) -> pd.DataFrame:
        rows = np.flatnonzero(among & ~np.isnan(rank))
        rows = rows[pd.Series(rank[rows]).nlargest(LISTED // 2).index]
        columns = {
            name: self._cohort.column(name, rows)
            for name in ("status", "duration", "workflow", "version")
            if self._cohort.has(name)
        }
        return text.formatted(
            pd.DataFrame({"run_id": self._cohort.ids(rows)} | columns), {"duration": text.duration}
        )


def _timeouts(cohort: Cohort) -> Result | None:
    """One limit, or one for each of the largest workflows where their limits differ."""
    advice = timeouts_of(cohort)
    if not (advice.mixed and cohort.has("workflow")):
        return None if np.isnan(advice.recommended) else advice
    workflow, groups = cohort.column("workflow"), {}
    for label in workflow.value_counts().nlargest(5).loc[lambda runs: runs > 0].index:
        if not np.isnan(
            (found := timeouts_of(cohort.take(np.flatnonzero(workflow == label)))).recommended
        ):
            groups[label] = found
    return Grouped(by="workflow", groups=groups, **cohort.footer()) if groups else None


def _answers(
    cohort: Cohort, rate: SuccessRate, within: float, target: float | None
) -> Iterator[tuple[str, Result | None]]:
    """The answers that need no column to group by, or None where the export has no data for one."""
    if len((times := times_of(cohort)).to_frame()):
        yield "completion_times", times
    if cohort.runs.summarised:
        return
    timed = not np.isnan(cohort.sample.duration).all()
    if cohort.followed.any() and (timed or cohort.has("created_at")):
        yield "open_runs", open_runs_of(cohort)
        yield (
            "forecast",
            None if np.isnan(rate.estimate) else forecast_of(cohort, Outlook(cohort), within),
        )
    yield "newest_version", newest_version(cohort)
    yield "recent", rate.recent
    trend = trend_of(cohort, target=target)
    yield (
        "trend",
        trend if not np.isnan(trend.latest) and (len(trend.to_frame()) > 1 or target) else None,
    )
    failures = failures_of(cohort)
    yield "failures", failures if len(failures.classes) or len(failures.sentences()) > 1 else None
    if cohort.has("attempt") and not unlinked(cohort) and (retries := retries_of(cohort)).retried:
        yield "retries", retries
    yield "timeouts", _timeouts(cohort)
    if timed and (backtest := backtest_of(cohort)).best:
        yield "backtest", backtest


def report(
    runs: Runs,
    by: str | None = None,
    *,
    launched: int | None = None,
    target: float | None = None,
    within: Any = None,
) -> Report:
    """Ask every question that the export can answer. Print the result, or call `to_html` or `to_dict`.

    Args:
        by: A column. Adds the rate of each of its labels, and compares them.
        launched: As for `success_rate`.
        target: As for `trend`.
        within: As for `forecast`.
    """
    horizon, goal = (
        np.inf if within is None else parse_seconds(within),
        None if target is None else check_fraction(target, "target"),
    )
    with progress("Writing the report"):
        cohort = Cohort.of(runs)
        rate = rate_of(cohort, launched)
        answers: dict[str, Result | None] = {"success_rate": rate}
        if by is not None:
            groups = cohort.groups(by)
            answers["by"] = each(cohort, by, groups, rate_of)
            if len(groups) > 1 and not runs.summarised:
                answers["compare"] = comparison_of(cohort, by, labelled(groups))
        answers.update(_answers(cohort, rate, horizon, goal))
    if by == "version" and len(groups) == 2 and answers.get("newest_version") is not None:
        answers["newest_version"] = answers["compare"]  # the same two groups, shown once
    notes = (
        ["Only the headline rates count the runs that never wrote a row."]
        if rate.unrecorded
        else []
    )
    found = {name: answer for name, answer in answers.items() if answer is not None}
    return Report(rate=rate, answers=found, _cohort=cohort, **cohort.footer(*notes))
