"""The hotspots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ...questions.hotspots import Hotspots
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: This many findings get a sentence, and this many a bar.
TOLD = 5
DRAWN = 12

_LOST_AS = {
    "failed": "failures",
    "timed_out": "timeouts",
    "aborted": "aborts",
    "open": "runs that have no verdict",
}


def _about(runs: float) -> str:
    return f"about {runs:,.0f}"


class HotspotsView(View[Hotspots]):
    """A sentence for each of the worst findings, and a bar of the runs that it loses."""

    quantity = "Extra runs lost"
    formats = {
        "label": text.label,
        "rate": text.percent,
        "expected": text.percent,
        "excess": _about,
        "outcome": text.spaced,
    }

    def words(self) -> Words:
        found = self.result
        if not found.columns:
            title = "There are no labels to look for hotspots in"
            return Words.plain(title, [self._left_out() or "Read the runs with keep=[...]."])
        if found.too_early:
            return Words.plain("Too early to tell where runs are lost")
        looked_at = f"{text.counted(found.labels, 'label')} of {self._names(found.columns)}"
        if found.findings.empty:
            title = "No label loses clearly more runs than it should"
            return Words(title, f"{title}, among {looked_at}.", [self._left_out()])

        rows = [row for _, row in found.findings.head(TOLD).iterrows()]
        first, *details = (f"{self.finding(row)} {self.examples(row)}".strip() for row in rows)
        if len(found.findings) > TOLD:
            details.append(f"And {text.counted(len(found.findings) - TOLD, 'smaller hotspot')}.")
        details.append(
            f"Looked at {looked_at}. A label may go with losses without being their cause."
        )
        worst = rows[0]
        title = f"{self.name(worst, 60)} goes with {_about(worst['excess'])} more lost runs"
        return Words(title, first, [*details, self._left_out()])

    def name(self, row: pd.Series, width: int = text.LONGEST_LABEL) -> str:
        """A finding's column and label, as in `locale 'ja'`."""
        return f"{text.label(row['column'], width)} '{text.label(row['label'], width)}'"

    def finding(self, row: pd.Series) -> str:
        """The sentence for one row of the findings."""
        return (
            f"{self.name(row)} goes with {_about(row['excess'])} more lost runs, "
            f"chiefly {_LOST_AS[row['outcome']]}: {text.percent(row['rate'])} of its "
            f"{text.counted(row['runs'], 'run')} succeed, against "
            f"{text.percent(row['expected'])} of ordinary runs like them."
        )

    def examples(self, row: pd.Series) -> str:
        """The sentence that names some runs of a finding. It is empty if they have no ids."""
        return f"For example: {self._names(row['examples'])}." if row["examples"] else ""

    def _left_out(self) -> str:
        if not self.result.left_out:
            return ""
        return (
            "Left out as an id, an amount or a sign of how runs ended: "
            f"{self._names(self.result.left_out)}. Give columns= to choose."
        )

    def _names(self, names: list[str]) -> str:
        return text.listed(map(text.label, names))

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots, style

        findings = self.result.findings
        shown = findings.head(DRAWN)
        names = [
            f"{self.name(row)} ({text.counted(row['runs'], 'run')})" for _, row in shown.iterrows()
        ]
        ylabel = "Label" if len(shown) == len(findings) else f"The worst of {len(findings):,}"
        ax = plots.rows(ax, names, self.words().title, self.quantity, ylabel)
        excess = shown["excess"].tolist()
        colours = [style.COLOURS[outcome] for outcome in shown["outcome"]]
        plots.bars(ax, excess, excess, colours, _about)
        for outcome in shown["outcome"].unique():
            ax.plot([], [], "s", color=style.COLOURS[outcome], label=f"chiefly {_LOST_AS[outcome]}")
        ax.set_xlim(0, 1.2 * max(excess, default=1))
        style.legend(ax, columns=2)
        return ax
