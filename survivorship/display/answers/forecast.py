"""The forecast."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...questions.forecast import Forecast
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _horizon(seconds: float) -> str:
    return "ever" if np.isinf(seconds) else text.duration(seconds)


class ForecastView(View[Forecast]):
    """The successes to come in words, and as time goes on."""

    quantity = "Open runs that will succeed"
    formats = {"within": _horizon}

    def words(self) -> Words:
        found = self.result
        if not found.open:
            return Words.plain("No run is open, so there is nothing to forecast")
        runs = text.counted(found.open, "open run")
        if found.sampled:
            runs += " that the sample stands for"
        if np.isnan(found.expected):
            return Words.plain(f"No timed run has ended, so any of the {runs} may succeed")

        title = f"About {text.number(round(found.expected, 1))} of the {runs} will succeed"
        title += self.say(" within {within:duration}")
        interval = self.say("95% prediction interval {low:number} to {high:number}")
        details = []
        if found.unverified:
            details.append("Some only await verification, and nothing says when that will come.")
        return Words(title, f"{title} ({interval}).", details)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.forecast(self.result, self.words().title, ax)
