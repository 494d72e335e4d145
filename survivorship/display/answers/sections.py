"""The sections of a report: its groups, the trend, where runs are lost, and how long they take."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from ...questions.compare import Comparison
from ...questions.completion import CompletionTimes
from ...questions.failures import Failures
from ...questions.forecast import Forecast
from ...questions.hotspots import Hotspots
from ...questions.open_runs import OpenRuns
from ...questions.rate import SuccessRate
from ...questions.report import Report
from ...questions.timeouts import Timeouts
from ...questions.trend import Trend
from ...result import Grouped, Result
from .. import text
from ..outline import Action, Block, Chart, Section, sections_of
from ..view import SHOWN_ROWS
from . import tables, view_of
from .actions import alarms_of
from .grouped import TINY, GroupedView
from .rate import SuccessRateView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most rows of each table in the text, which should fill about a screen and a half.
_TEXT_GROUPS = 8
_TEXT_HOTSPOTS = 3
_TEXT_CAUSES = 5
_PAGE_ROWS = 10


@dataclass(frozen=True)
class Sections:
    """What follows the things to do. A sentence that is among those is not said again."""

    report: Report
    actions: list[Action]
    #: The page has more rows in each table, and further tables.
    on_page: bool

    def all(self) -> list[Section]:
        """Each section that has something to say."""
        candidates = {}
        groups = self.report.answers.get("by")
        if isinstance(groups, Grouped):
            candidates[f"By {text.label(groups.by)}"] = self._groups(groups)
        candidates["Over time"] = self._over_time()
        candidates["Where runs are lost"] = self._losses()
        candidates["How long runs take"] = self._times()
        candidates["Runs that are still open"] = self._open_runs()
        return sections_of(candidates)

    def _is_an_action(self, kind: str) -> bool:
        return any(action.kind == kind for action in self.actions)

    def _groups(self, groups: Grouped[SuccessRate]) -> Iterator[Block]:
        view = GroupedView(groups)
        labels = view.ranked()[: SHOWN_ROWS if self.on_page else _TEXT_GROUPS]
        if self.on_page:
            yield Chart(partial(_plot_rates, groups, labels[:_TEXT_GROUPS]))
        yield view.cut(len(labels))
        yield tables.rates(groups, labels)
        if self.on_page and "compare" in self.report.answers:
            yield " ".join(self.report.answers["compare"].sentences())

    def _over_time(self) -> Iterator[Block]:
        answers = self.report.answers
        raised = [alarm.check for alarm in alarms_of(self.report)]
        trend = answers.get("trend")
        if isinstance(trend, Trend):
            yield from self._trend(trend)
        for name in ("newest_version", "recent"):
            check = answers.get(name)
            if isinstance(check, Comparison) and self._is_told(name, check, raised):
                yield _finding(check)
                if self.on_page:
                    yield Chart(check.plot)

    def _trend(self, trend: Trend) -> Iterator[Block]:
        words = view_of(trend).words()
        if trend.alarm:
            is_told = self.on_page  # the finding is the alarm, which the text has given
        else:
            is_told = not trend.too_early and trend.periods["runs"].iloc[-1] >= TINY
        if is_told:
            yield words.finding
        yield from words.details
        if self.on_page and not trend.too_early:
            yield Chart(trend.plot)
            yield tables.periods(trend, _PAGE_ROWS)

    def _is_told(self, name: str, check: Comparison, raised: list[str]) -> bool:
        """Whether a check that nobody asked for is worth its sentence."""
        if name in raised:
            return self.on_page
        if name == "newest_version":
            # Where each commit is a version, the newest never has enough runs to say anything.
            return check.groups["runs"].max() >= TINY and not math.isnan(check.difference)
        is_a_dip = check.doubt == "swings" and check.difference < 0
        return (is_a_dip or check.verdict == "better") and not raised

    def _losses(self) -> Iterator[Block]:
        answers = self.report.answers
        hotspots = answers.get("hotspots")
        if isinstance(hotspots, Hotspots):
            yield from self._hotspots(hotspots)
        failures = answers.get("failures")
        if isinstance(failures, Failures):
            rows = _PAGE_ROWS if self.on_page else _TEXT_CAUSES
            yield tables.causes(failures, rows, with_examples=self.on_page)
            yield from view_of(failures).words().details
        if "retries" in answers:
            yield " ".join(answers["retries"].sentences())

    def _hotspots(self, found: Hotspots) -> Iterator[Block]:
        if found.findings.empty:
            yield _finding(found)
        elif len(found.findings) > 1 or not self._is_an_action("hotspot"):
            rows = _PAGE_ROWS if self.on_page else _TEXT_HOTSPOTS
            yield tables.hotspots(found, rows, with_examples=self.on_page)

    def _times(self) -> Iterator[Block]:
        times = self.report.answers.get("completion_times")
        if isinstance(times, CompletionTimes):
            yield from times.sentences()
            if self.on_page and not math.isnan(times.median):
                yield Chart(times.plot)

        timeouts = self.report.answers.get("timeouts")
        if isinstance(timeouts, Timeouts):
            yield from self._timeouts(timeouts)

    def _timeouts(self, found: Timeouts) -> Iterator[Block]:
        matters = found.timed_out or found.advice["at_stake"].any()
        if self.on_page or (matters and not self._is_an_action("timeout")):
            yield _finding(found)
        if self.on_page and matters:
            yield Chart(found.plot)
            if len(found.advice) > 1:
                yield tables.timeouts(found, _PAGE_ROWS)

    def _open_runs(self) -> Iterator[Block]:
        found = self.report.answers.get("open_runs")
        if not isinstance(found, OpenRuns):
            return
        if self.on_page or not self._is_an_action("stuck"):
            yield _finding(found)
        if found.queued:
            are = f"{text.counted(found.queued, 'run')} {text.is_or_are(found.queued)}"
            waited = view_of(found).say(", for up to {longest_wait:duration} so far")
            yield f"{are} queued{waited}."

        forecast = self.report.answers.get("forecast")
        if isinstance(forecast, Forecast):
            has_deadline = math.isfinite(forecast.within)
            says_something = found.stuck < found.open and not self.report.rate.too_early
            if has_deadline or (self.on_page and says_something):
                yield " ".join(forecast.sentences())
        if self.on_page:
            yield tables.open_runs(found, _PAGE_ROWS, with_chances=not self.report.rate.too_early)


def _finding(answer: Result) -> str:
    return view_of(answer).words().finding


def _plot_rates(groups: Grouped[SuccessRate], labels: list[Hashable], ax: Axes) -> Axes:
    """A bar for each of some groups. Where it is too early to tell, only the interval is drawn."""
    from .. import plots

    view = GroupedView(groups)
    rows = []
    for label in labels:
        rate = groups[label]
        estimate = math.nan if rate.too_early else rate.estimate
        rows.append((view.name(label), estimate, rate.low, rate.high))
    ylabel = f"The first {len(labels)} of {len(groups):,}" if len(labels) < len(groups) else ""
    table = pd.DataFrame(rows, columns=[ylabel, "estimate", "low", "high"])
    quantity = SuccessRateView.quantity
    return plots.groups(table, "estimate", quantity, text.percent, ax, view.words().title)
