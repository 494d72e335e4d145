"""A report's tables. Each has few enough columns for a phone, and says if it is cut."""

from __future__ import annotations

from collections.abc import Hashable

import pandas as pd

from ...questions.failures import Failures
from ...questions.hotspots import Hotspots
from ...questions.open_runs import OpenRuns
from ...questions.rate import SuccessRate
from ...questions.timeouts import Timeouts
from ...questions.trend import Trend
from ...result import Grouped
from .. import text
from ..outline import Table
from . import view_of
from .hotspots import HotspotsView

TOO_EARLY = "too early"


def rates(groups: Grouped[SuccessRate], labels: list[Hashable]) -> Table:
    """The rate of each of some groups."""
    rows = []
    for name, label in zip(text.labels(labels), labels, strict=True):
        rate = groups[label]
        estimate = TOO_EARLY if rate.too_early else text.percent(rate.estimate)
        interval = view_of(rate).say("{low:percent} to {high:percent}") or text.MISSING
        rows.append((name, f"{rate.runs:,}", estimate, interval))
    columns = [text.label(groups.by), "runs", "succeed", "95% interval"]
    return Table(pd.DataFrame(rows, columns=columns))


def periods(trend: Trend, rows: int) -> Table:
    """The latest periods."""
    shown = trend.periods.tail(rows)
    cells = pd.DataFrame(
        {
            "from": shown["period"].dt.strftime("%Y-%m-%d %H:%M"),
            "runs": shown["runs"].map(text.number),
            "succeed": shown["estimate"].map(text.percent).mask(shown["too_early"], TOO_EARLY),
            "dashboard": shown["naive"].map(text.percent),
        }
    )
    caption = f"Periods of {text.duration(trend.period)}, up to {text.minute(shown['until'].max())}"
    return Table(cells, caption + _cut(rows, len(trend.periods), "latest"))


def hotspots(found: Hotspots, rows: int, *, with_examples: bool) -> Table:
    """The worst hotspots."""
    shown = found.findings.head(rows)
    view = HotspotsView(found)
    cells = pd.DataFrame(
        {
            "label": [view.name(row) for _, row in shown.iterrows()],
            "runs": shown["runs"].map(text.number),
            "succeed": shown["rate"].map(text.percent),
            "expected": shown["expected"].map(text.percent),
            "extra lost": shown["excess"].map("about {:,.0f}".format),
        }
    )
    if with_examples:
        cells["example"] = [text.label(ids[0]) if ids else "" for ids in shown["examples"]]
    caption = "Labels that go with more lost runs, other things being equal"
    return Table(cells, caption + _cut(rows, len(found.findings), "worst"))


def causes(found: Failures, rows: int, *, with_examples: bool) -> Table:
    """The largest causes, with their shares if those are known."""
    columns = ["cause", "runs", "share"]
    if with_examples:
        columns.append("examples")
    cells = view_of(found).cells(len(found.classes)).filter(columns)
    cells = cells.rename(columns={"share": "of all runs"})

    # What open runs are expected to lose is a share, and has no count.
    cells["runs"] = cells["runs"].mask(cells["runs"] == text.MISSING, "")
    return Table(cells.head(rows), "Causes" + _cut(rows, len(cells), "largest"))


def timeouts(found: Timeouts, rows: int) -> Table:
    """The advice for each workflow and limit."""
    caption = "Timeouts" + _cut(rows, len(found.advice), "first")
    return Table(view_of(found).cells(rows), caption)


def open_runs(found: OpenRuns, rows: int, *, with_chances: bool) -> Table:
    """The open runs with the least hope."""
    cells = view_of(found).cells(rows).rename(columns={"p success": "chance"})
    columns = ["run id", "workflow", "age", "waited", "stuck"]
    if with_chances:
        columns.append("chance")
    return Table(cells.filter(columns), "Open runs" + _cut(rows, len(found.runs), "worst"))


def _cut(rows: int, total: int, which: str) -> str:
    """What a caption adds if its table has only some of the rows."""
    return f" (the {which} {rows:,} of {total:,})" if rows < total else ""
