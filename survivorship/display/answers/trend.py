"""The trend."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...estimation.series import NOT_ABORTED
from ...questions.trend import Trend
from ...result import Grouped
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View
from .grouped import GroupedView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = ("naive", "terminal", "started", "estimate", "low", "high", "latest", "overall")
#: Besides a regression, this many of the latest changes get a sentence.
TOLD = 4
#: More lines than this cannot be told apart.
LINES = 6


class TrendView(View[Trend]):
    """A regression or else the latest period in words, and the rates over time."""

    quantity = "Success in the latest period"
    formats = {
        **dict.fromkeys(_SHARES, text.percent),
        "budget_used": text.percent,
        "tax": text.points,
    }

    def words(self) -> Words:
        trend = self.result
        if trend.periods.empty:
            return Words.plain("No run has a start time, so there is no trend")
        if np.isnan(trend.latest):
            return Words.plain("No timed run has ended, so there is no trend yet")

        latest = self.latest()
        details = [*self._other_changes(), self._budget()]
        regression = trend.regression
        if regression is None:
            return Words(latest.title, latest.finding, details)
        return Words(self.headline(regression), self.change(regression), [latest.finding, *details])

    def latest(self) -> Words:
        """The latest period, with its dates."""
        trend = self.result
        last = trend.periods.iloc[-1]
        dates = f"from {last['period']:%Y-%m-%d %H:%M} to {text.minute(last['until'])}"
        runs = f"the {text.counted(last['runs'], 'run')} that started {dates}"
        low = text.percent(last["low"])
        high = text.percent(last["high"])
        if trend.too_early or last["too_early"]:
            finding = f"Too early to tell: of {runs}, between {low} and {high} will succeed."
            return Words(f"Too early to tell about the runs {dates}", finding)

        share = text.percent(trend.latest)
        overall = self.say(", against {overall:estimate} overall")
        estimated = "" if last["settled"] else "an estimated "
        return Words(
            title=f"{share} of runs succeed since {text.minute(last['period'])}{overall}",
            finding=f"Of {runs}, {estimated}{share} succeed ({low} to {high}){overall}.",
        )

    def headline(self, change: pd.Series) -> str:
        """One row of the changes in a few words, with no full stop."""
        return f"{self._movement(change)} on {text.day(change['at'])}"

    def change(self, change: pd.Series) -> str:
        """One row of the changes in full: its size, its date, any deploy, and what it has cost."""
        told = f"{self._movement(change)} around {text.minute(change['at'])}"
        if not pd.isna(change["deploy"]):
            told += f", when {text.label(change['deploy'])} was deployed"
        elif not pd.isna(change["switched"]):
            told += f", when the {text.label(change['switched'])} changed"
        if change["after"] > change["before"]:
            return f"{told}."
        status = "The drop still holds" if change["holds"] else "It has since recovered"
        if self.result.too_early:
            return f"{told}. {status}."
        cost = "has cost" if change["holds"] else "the drop cost"
        return f"{told}. {status}, and {cost} about {change['lost']:,.0f} runs."

    def _movement(self, change: pd.Series) -> str:
        subject = "Success"
        if change["among"] == NOT_ABORTED:
            subject = "Among runs that were not aborted, success"
        verb = "rose" if change["after"] > change["before"] else "fell"
        rates = self.say(
            " from {before:estimate} to {after:estimate}", **change[["before", "after"]]
        )
        return f"{subject} {verb}{rates}"

    def _other_changes(self) -> list[str]:
        trend = self.result
        if trend.mix_shifted_at is not None:
            return [
                f"The rate moved around {text.minute(trend.mix_shifted_at)} as the mix of "
                "workflows changed. Within workflows, no lasting change shows."
            ]
        if trend.changes.empty:
            return (
                [] if trend.too_early else ["No lasting change stands out from the usual swings."]
            )
        others = trend.changes
        if trend.regression is not None:
            others = others.drop(trend.regression.name)
        told = [self.change(change) for _, change in others.tail(TOLD).iterrows()]
        if len(others) > TOLD:
            told.append(f"And {text.counted(len(others) - TOLD, 'earlier change')}.")
        return told

    def _budget(self) -> str:
        if self.result.too_early:
            return ""
        used = "{budget_used:.0%} of the error budget is used."
        return self.say("Against a target of {target:percent}, " + used)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The latest periods, without the estimates that it is too early to tell."""
        periods = self.result.periods.tail(rows).copy()
        if not periods.empty:
            undecided = periods.pop("too_early") | self.result.too_early
            estimated = periods.columns.intersection(["estimate", "tax", "budget_used"])
            periods.loc[undecided, estimated] = np.nan
        return text.formatted(periods, self.formats)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import trends

        return trends.one(self.result, self.words().title, ax)

    def plot_groups(self, groups: Grouped[Trend], ax: Axes | None) -> Axes:
        """A line for each of the groups that matter most."""
        from .. import trends

        view = GroupedView(groups)
        shown = view.ranked()[:LINES]
        title = f"Success over time for each {text.label(groups.by)}"
        regression = groups[shown[0]].regression
        if regression is not None:
            headline = TrendView(groups[shown[0]]).headline(regression)
            title = f"{text.label(shown[0], 60)}: {headline}"
        if len(groups) > LINES:
            title += f" ({LINES} of {len(groups):,} groups shown)"
        return trends.several({view.name(label): groups[label] for label in shown}, title, ax)
