"""The trend."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...questions.trend import Trend
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = ("naive", "terminal", "started", "estimate", "low", "high", "latest", "overall")


class TrendView(View[Trend]):
    """The latest period in words, and the rates over time."""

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
        details = []
        if not trend.too_early:
            budget = "{budget_used:.0%} of the error budget is used."
            details.append(self.say("Against a target of {target:percent}, " + budget))
        if np.isnan(trend.latest):
            return Words.plain("No timed run has ended, so there is no trend yet", details)

        last = trend.periods.iloc[-1]
        period = self.say("the latest period of {period:duration}")
        low = text.percent(last["low"])
        high = text.percent(last["high"])
        if trend.too_early and not last["settled"]:
            return Words.plain(
                f"Too early to tell: in {period}, between {low} and {high} of runs will succeed"
            )

        latest = self.say("{latest:percent} of runs succeed")
        overall = self.say(", against {overall:estimate} overall")
        estimated = "" if last["settled"] else "an estimated "
        return Words(
            title=f"Latest period: {latest}{overall}",
            finding=f"In {period}, {estimated}{latest} ({low} to {high}){overall}.",
            details=details,
        )

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The latest periods."""
        return text.formatted(self.result.periods.tail(rows), self.formats)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.trend(self.result, self.words().title, ax)
