"""The page's appendix: what a reader who doubts the report would check."""

from __future__ import annotations

from collections.abc import Iterator

from ...estimation.counting import AGE_GATE
from ...questions.open_runs import OpenRuns
from ...questions.report import Report
from ...result import Result
from .. import text
from ..outline import Block, Chart, Section, Table, sections_of
from . import view_of
from .tables import TOO_EARLY

_EXAMPLES = {
    "latest_losses": "The latest runs that did not succeed",
    "slowest_successes": "The slowest successes",
}


def appendix_of(report: Report) -> list[Section]:
    """Runs to look at, the other ways of counting, the three-times rule and the back-test."""
    return sections_of(
        {
            "Runs to look at": _examples(report),
            "Every way of counting": _ways_of_counting(report),
            "How long each kind of run takes": _quantiles(report.answers.get("completion_times")),
            f"The rule of {AGE_GATE} times the mean": _age_gate(report.answers.get("open_runs")),
            "How the methods did on this history": _backtest(report.answers.get("backtest")),
        }
    )


def _examples(report: Report) -> Iterator[Block]:
    for name, runs in report.examples.items():
        yield Table(text.formatted(runs, {"duration": text.duration}), _EXAMPLES[name])


def _ways_of_counting(report: Report) -> Iterator[Block]:
    yield "These rates differ only in which runs they count. The report uses the estimate."
    cells = view_of(report.rate).cells()
    if report.rate.too_early:
        cells.loc[cells["rate"] == "estimate", "value"] = TOO_EARLY
    yield Table(cells)


def _quantiles(found: Result | None) -> Iterator[Block]:
    if found is not None:
        cells = view_of(found).cells()
        yield "Half take less than the p50, and 95% less than the p95. Low to high is the interval."
        yield Table(cells[cells["quantile"].isin(["p50", "p95"])])


def _age_gate(found: Result | None) -> Iterator[Block]:
    if isinstance(found, OpenRuns):
        healthy = text.counted(found.healthy_flagged_by_3x, "run")
        yield (
            f"A common rule calls a run stuck once it has lasted {AGE_GATE} times the mean. "
            f"It flags {text.counted(found.flagged_by_3x, 'open run')} now, where this report "
            f"finds {found.stuck:,} stuck. In this history it would have flagged {healthy} "
            "that went on to succeed."
        )


def _backtest(found: Result | None) -> Iterator[Block]:
    if found is not None:
        yield " ".join(found.sentences())
        yield Chart(found.plot)
        yield Table(view_of(found).cells(), "Each method's miss, in points")
