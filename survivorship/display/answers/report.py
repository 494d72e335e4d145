"""The report, as text and as a page, in the order of the decisions that it serves."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ...questions.compare import Comparison
from ...questions.failures import Failures
from ...questions.report import Report
from ...result import Grouped, Result
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View
from . import view_of
from .compare import ComparisonView
from .rate import SuccessRateView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SECTIONS = {
    "Every way of counting": ("success_rate", "by"),
    "What is stuck": ("open_runs", "forecast"),
    "What got worse": ("newest_version", "compare", "recent", "trend"),
    "Why runs fail": ("failures", "retries"),
    "How long runs take": ("completion_times", "timeouts"),
    "How the methods did on this history": ("backtest",),
}
#: The answers that show their table as text, and how many rows of it.
_TEXT_ROWS = {
    "success_rate": SHOWN_ROWS,
    "by": SHOWN_ROWS,
    "open_runs": 5,
    "failures": 6,
    "completion_times": 4,
}
#: The answers that list example runs on the page: the caption, and the report's table.
_EXAMPLES = {
    "completion_times": ("The slowest successes", "slowest_successes"),
    "trend": ("The latest runs that did not succeed", "latest_losses"),
}
_ASSUMED = (
    "Open runs will behave as earlier runs of their age did.",
    "A run that never wrote a row is not counted, "
    "and a status is taken on trust unless it was verified.",
)


class _Card(NamedTuple):
    """One of the rates at the top of the page."""

    name: str
    value: str
    detail: str
    marks: list[str]


class _Part(NamedTuple):
    """One answer on the page."""

    finding: str
    details: list[str]
    marks: list[str]
    tables: dict[str, pd.DataFrame]
    image: dict[str, str] | None


class ReportView(View[Report]):
    """The rate and the alarms first, and then each section."""

    def words(self) -> Words:
        rate = SuccessRateView(self.result.rate).words()
        return rate._replace(details=[*self.alarms(), *self._rate_details()])

    def alarms(self) -> list[str]:
        """A warning for a newest version or a recent cohort that is worse."""
        checks = [self.result.answers.get(name) for name in ("newest_version", "recent")]
        return [
            ComparisonView(check).alarm()
            for check in checks
            if isinstance(check, Comparison) and check.verdict == "worse"
        ]

    def findings(self) -> pd.DataFrame:
        """Each `question` with its `finding`."""
        answers = self.result.answers
        rows = [(name, view_of(answer).words().finding) for name, answer in answers.items()]
        return pd.DataFrame(rows, columns=["question", "finding"])

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        return self.findings().map(text.printable)

    def plot(self, ax: Axes | None) -> Axes:
        return SuccessRateView(self.result.rate).plot(ax)

    def as_text(self) -> str:
        lines = self.sentences()
        for title, answers in self._sections().items():
            lines += ["", title, "-" * len(title)]
            for name, answer in answers.items():
                if name == "by":
                    lines.append("")
                elif name != "success_rate":  # whose sentences open the report
                    lines += answer.sentences()
                lines += _text_table(name, answer)
        return text.lines([*lines, "", *self.footer()])

    def as_page(self, path: str | os.PathLike[str] | None) -> str:
        """The HTML page, also written to `path` if one is given."""
        from .. import page

        sections = {
            title: [self._part(name, answer) for name, answer in answers.items()]
            for title, answers in self._sections().items()
        }
        html = page.render(
            answer=self.words().finding,
            as_of=self.say("{as_of:moment}"),
            cards=self._cards(),
            alarms=self.alarms(),
            details=self._rate_details(),
            sections=sections,
            assumed=[*self.result.notes, *_ASSUMED],
        )
        if path is not None:
            page.save(html, path)
        return html

    def _rate_details(self) -> list[str]:
        rate = self.result.rate
        is_an_alarm = rate.recent is not None and rate.recent.verdict == "worse"
        return SuccessRateView(rate).details(with_drift=not is_an_alarm)

    def _sections(self) -> dict[str, dict[str, Result]]:
        """The answers under each title that has any. One comparison is shown only once."""
        answers = dict(self.result.answers)
        if "compare" in answers and answers.get("newest_version") is answers["compare"]:
            del answers["newest_version"]
        sections = {
            title: {name: answers[name] for name in names if name in answers}
            for title, names in _SECTIONS.items()
        }
        return {title: found for title, found in sections.items() if found}

    def _marks(self, *, counts_chances: bool) -> list[str]:
        rate = self.result.rate
        marks = []
        if counts_chances and rate.counts["open"]:
            marks.append("estimated")
        if rate.sampling_rate != 1:
            marks.append("sampled")
        return marks

    def _cards(self) -> list[_Card]:
        rate = self.result.rate
        cards = []
        if not np.isnan(rate.estimate):
            value = "Too early" if rate.too_early else text.percent(rate.estimate)
            interval = f"95% interval {text.percent(rate.low)} to {text.percent(rate.high)}"
            cards.append(_Card("Will succeed", value, interval, self._marks(counts_chances=True)))

        runs = rate.weighted_counts
        finished = runs["succeeded"] + runs["failed"]
        ended = finished + runs["timed_out"] + runs["aborted"]
        everything = ended + runs["open"] + rate.unrecorded
        for name, share, among in (
            ("Naive", rate.naive, f"{finished:,.0f} that succeeded or failed"),
            ("Terminal", rate.terminal, f"{ended:,.0f} that ended"),
            ("Started", rate.started, f"{everything:,.0f} runs, open ones included"),
        ):
            if not np.isnan(share):
                detail = f"{runs['succeeded']:,.0f} of the {among}"
                marks = self._marks(counts_chances=False)
                cards.append(_Card(name, text.percent(share), detail, marks))
        return cards

    def _part(self, name: str, answer: Result) -> _Part:
        from .. import page

        lines = answer.sentences()
        if name == "success_rate":
            lines = ["The rates differ only in which runs they count."]
        elif name == "by" and isinstance(answer, Grouped):
            lines = [f"The estimate for each {text.label(answer.by)}."]
        finding, *details = lines

        # A check that nobody asked for gets a figure only if it found something.
        found_nothing = (
            name == "recent"
            and isinstance(answer, Comparison)
            and answer.verdict not in ("worse", "better")
        )
        return _Part(
            finding,
            details,
            marks=self._marks(counts_chances=name != "backtest"),
            tables=self._page_tables(name, answer),
            image=None if found_nothing else page.image(answer.plot),
        )

    def _page_tables(self, name: str, answer: Result) -> dict[str, pd.DataFrame]:
        view = view_of(answer)
        if name == "open_runs":
            return {f"The worst open runs, up to {SHOWN_ROWS}": view.cells()}
        if isinstance(answer, Failures):
            end_states = text.formatted(answer.end_states.head(SHOWN_ROWS), view.formats)
            return {
                "Causes, with example runs": view.cells(),
                "End states, with example runs": end_states,
            }
        tables = {"The figures": view.cells()}
        if name in _EXAMPLES and self.result.examples:
            caption, key = _EXAMPLES[name]
            tables[caption] = text.formatted(self.result.examples[key], {"duration": text.duration})
        return tables


def _text_table(name: str, answer: Result) -> list[str]:
    """The indented lines of an answer's table, if the text report shows it."""
    if name not in _TEXT_ROWS:
        return []
    cells = view_of(answer).cells(_TEXT_ROWS[name])
    if cells.empty:
        return []
    lines = text.table_rows(cells)
    more = len(answer.to_frame()) - len(cells)
    # The completion times shown are those of successes, and the rest are not more of the same.
    if more and name != "completion_times":
        lines.append(f"and {more:,} more")
    return [f"  {line}" for line in lines]
