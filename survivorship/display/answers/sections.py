"""The sections of a report: its groups, the trend, where runs are lost, and how long they take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ...questions.compare import Comparison
from ...questions.completion import CompletionTimes
from ...questions.failures import Failures
from ...questions.open_runs import OpenRuns
from ...questions.report import Report
from ...questions.trend import Trend
from ...result import Grouped, Result
from .. import text
from ..outline import Action, Block, Chart, Section, Table, sections_of
from ..view import SHOWN_ROWS
from . import view_of
from .actions import alarms_of

#: The most rows of a table in the text, which should fill about a screen and a half.
TEXT_ROWS = 5
#: The most open runs that the page lists.
_OPEN_ROWS = 10
_INTERVAL = "95% interval"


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

    @property
    def _rows(self) -> int:
        return SHOWN_ROWS if self.on_page else TEXT_ROWS

    def _is_an_action(self, kind: str) -> bool:
        return any(action.kind == kind for action in self.actions)

    def _charts(self, answer: Result) -> list[Block]:
        return [Chart(answer.plot)] if self.on_page else []

    def _groups(self, groups: Grouped) -> Iterator[Block]:
        table = groups.to_frame().head(self._rows)
        cells = pd.DataFrame(
            {
                "label": text.labels(table.iloc[:, 0]),
                "runs": table["runs"].map(text.number),
                "succeed": table["estimate"]
                .map(text.percent)
                .mask(table["too_early"], "too early"),
                _INTERVAL: _ranges(table, text.percent),
            }
        )
        yield from self._charts(groups)
        yield Table(_cut("", len(cells), len(groups)), cells)

    def _over_time(self) -> Iterator[Block]:
        answers = self.report.answers
        trend = answers.get("trend")
        if isinstance(trend, Trend) and not self.report.rate.too_early:
            yield from trend.sentences()
            yield from self._charts(trend)

        raised = [alarm.check for alarm in alarms_of(self.report)]
        version = answers.get("newest_version")
        if isinstance(version, Comparison):
            if "newest_version" not in raised or self.on_page:
                yield _finding(version)
            yield from self._charts(version)

        # Nobody asked about the latest runs, so they are mentioned only if they differ.
        recent = answers.get("recent")
        if isinstance(recent, Comparison) and recent.verdict in ("worse", "better"):
            if not raised or self.on_page:
                yield _finding(recent)
            yield from self._charts(recent)

    def _losses(self) -> Iterator[Block]:
        failures = self.report.answers.get("failures")
        if isinstance(failures, Failures):
            yield self._causes(failures)
            yield from failures.sentences()[1:]
        if retries := self.report.answers.get("retries"):
            yield from retries.sentences()

    def _causes(self, failures: Failures) -> Table:
        causes = max(failures.classes, failures.end_states, key=len)
        shown = causes.head(self._rows)
        cells = pd.DataFrame(
            {
                "cause": text.labels(shown["cause"]),
                "runs": shown["runs"].map(text.number),
                "of all runs": shown["share"].map(text.percent),
                "examples": [", ".join(text.labels(ids[:1])) for ids in shown["examples"]],
            }
        )
        if failures.too_early:
            cells = cells.drop(columns="of all runs")
        return Table(_cut("", len(cells), len(causes)), cells)

    def _times(self) -> Iterator[Block]:
        times = self.report.answers.get("completion_times")
        if isinstance(times, CompletionTimes):
            yield from times.sentences()
            yield from self._charts(times)

        timeouts = self.report.answers.get("timeouts")
        if timeouts is None:
            return
        if self.on_page:
            yield " ".join(timeouts.sentences())
            yield Chart(timeouts.plot)
            yield Table("", view_of(timeouts).cells())
        elif not self._is_an_action("timeout"):
            yield _finding(timeouts)

    def _open_runs(self) -> Iterator[Block]:
        found = self.report.answers.get("open_runs")
        if not isinstance(found, OpenRuns):
            return
        if self.on_page or not self._is_an_action("stuck"):
            yield _finding(found)
        if forecast := self.report.answers.get("forecast"):
            yield from forecast.sentences()
        if self.on_page:
            yield Chart(found.plot)


def _finding(answer: Result) -> str:
    return view_of(answer).words().finding


def _ranges(table: pd.DataFrame, write: text.Format) -> list[str]:
    """Each row's interval, from its `low` and `high`."""
    return [f"{write(low)} to {write(high)}" for low, high in table[["low", "high"]].to_numpy()]


def _cut(caption: str, shown: int, total: int) -> str:
    """A table's caption, which says so if the table has only the first of its rows."""
    return caption if shown == total else f"The first {shown:,} of {total:,}"
