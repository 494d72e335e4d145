"""The back-test."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...estimation.rewinding import FEWEST_TO_REWIND
from ...questions.backtest import Backtest
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _miss(share: float) -> str:
    """The size of a miss, in percentage points."""
    return f"{100 * share:.2f}"


class BacktestView(View[Backtest]):
    """The methods' errors in words, and every miss."""

    quantity = "Mean miss of the estimate"
    formats = {"method": text.spaced, "error": _miss, "worst": _miss, "bias": text.points}
    summary_formats = {"error": text.percent}

    def words(self) -> Words:
        found = self.result
        if found.best is None:
            return Words(
                "Too little history",
                f"There is too little history to back-test: that needs {FEWEST_TO_REWIND} runs "
                "whose outcomes are now known.",
            )
        errors = found.methods.set_index("method")["error"].dropna()
        others = [
            f"the {method} rate by {_miss(errors[method])}"
            for method in ("naive", "started")
            if method in errors
        ]
        finding = (
            f"Rewound to {text.counted(len(found.moments), 'moment')}, the estimate missed by "
            f"{_miss(found.error)} points on average, {' and '.join(others)}."
        )
        best = text.spaced(found.best)
        details = []
        if found.best != "estimate":
            details.append(
                f"The {best} rate did best here, missing by {_miss(errors[found.best])}."
            )
        return Words(f"The {best} came closest to what then happened", finding, details)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.misses(self.result.misses, self.words().title, ax)
