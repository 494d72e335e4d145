"""Why runs do not succeed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...questions.failures import STILL_OPEN, Failures
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most causes that a figure has room for.
_DRAWN = 12
#: An expected loss below this share of all runs is not worth a row beside the counted ones.
_NEGLIGIBLE = 0.0005


def _cost(amount: float) -> str:
    """An amount, which is never rounded to nothing."""
    if 0 < abs(amount) < 1:
        return np.format_float_positional(amount, precision=3, fractional=False, trim="-")
    return text.number(amount)


class FailuresView(View[Failures]):
    """The largest cause in words, and the causes as bars. Unknown shares give way to counts."""

    quantity = "Share of runs lost"
    formats = {
        **dict.fromkeys(("lost", "share", "low", "high", "rate", "seen"), text.percent),
        "outcome": text.spaced,
        "cost_per_success": _cost,
    }

    def words(self) -> Words:
        details = [self._after_denial(), *self._flags(), self._costs()]
        return Words.plain(self._largest_cause(), details)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        table = self._causes().head(rows)
        if not self._shares_are_known():
            table = table.drop(columns=["share", "low", "high"])
        return text.formatted(table, self.formats)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots, style

        causes = self._causes()
        shown = causes.head(_DRAWN)
        known = self._shares_are_known()
        xlabel = "Share of all runs" if known else "Runs so far"
        ylabel = "Cause" if len(shown) == len(causes) else f"Cause: {_DRAWN} of {len(causes):,}"
        ax = plots.rows(ax, shown["cause"], self._largest_cause(), xlabel, ylabel)

        values = shown["share" if known else "runs"].astype(float).tolist()
        colours = [style.COLOURS[outcome] for outcome in shown["outcome"]]
        plots.bars(ax, values, values, colours, text.percent if known else text.number)
        for outcome, colour in style.COLOURS.items():
            if outcome in set(shown["outcome"]):
                ax.plot([], [], "s", color=colour, label=text.spaced(outcome))
        ax.margins(x=0.14)
        if known:
            style.percent_axis(ax.xaxis)
        style.legend(ax, columns=4)
        return ax

    def _shares_are_known(self) -> bool:
        return not self.result.too_early and not np.isnan(self.result.lost)

    def _causes(self) -> pd.DataFrame:
        """The causes to show. While shares are unknown, those that have been counted."""
        causes = self.result.classes
        if self._shares_are_known():
            negligible = causes["runs"].isna() & (causes["share"] < _NEGLIGIBLE)
            return causes if negligible.all() else causes[~negligible]
        counted = causes[causes["runs"].notna()]
        return counted.sort_values("runs", ascending=False, kind="stable")

    def _largest_cause(self) -> str:
        causes = self._causes()
        if self._shares_are_known():
            if causes.empty:
                return "No run has failed, timed out, been aborted or got stuck"
            top = causes.iloc[0]
            lost = text.percent(self.result.lost)
            share = text.percent(top["share"])
            return f"{lost} of runs do not succeed; {_largest(top)}, at {share} of all runs"

        unknown = "Without times, the open runs leave it unknown how many runs will not succeed"
        if self.result.too_early:
            unknown = "Too early to tell how many runs will not succeed"
        if causes.empty:
            return unknown
        top = causes.iloc[0]
        return f"{unknown}; so far {_largest(top)}, with {text.counted(top['runs'], 'run')}"

    def _costs(self) -> str:
        found = self.result
        if found.too_early or not found.cost_per_success > 0:
            return ""
        return (
            f"A success costs {_cost(found.cost_per_success)} counting what the other runs spent, "
            f"and {_cost(found.cost_of_a_successful_run)} counting successful runs alone."
        )

    def _after_denial(self) -> str:
        found = self.result
        if not found.after_denial:
            return ""
        attempts = text.counted(found.after_denial, "attempt")
        ids = ", ".join(map(text.label, found.after_denial_examples))
        return f"{attempts} followed a denial in the same job, such as {ids}."

    def _flags(self) -> list[str]:
        lines = []
        for flag in self.result.flags.itertuples():
            among = "runs"
            if flag.seen != 1:
                seen = text.percent(flag.seen)
                among = f"the runs that have a value, which are {seen} of all runs"
            rate = text.percent(flag.rate)
            lines.append(f"Column {text.label(flag.column)} says yes for {rate} of {among}.")
        return lines


def _largest(cause: pd.Series) -> str:
    if cause["cause"] == "failed":
        return "the largest part is runs whose status says only that they failed"
    if cause["cause"] == STILL_OPEN:
        return "the largest part is expected among the runs that are still open"
    return f"the largest cause is '{text.label(cause['cause'])}'"
