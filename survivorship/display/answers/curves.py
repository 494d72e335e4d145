"""Cumulative incidence curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...estimation.life_table import ENDINGS
from ...questions.curves import CumulativeIncidence
from ...result import Grouped
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CumulativeIncidenceView(View[CumulativeIncidence]):
    """Where the curves end in words, and the outcomes stacked."""

    quantity = "Share succeeded by the oldest age seen"
    formats = {
        "time": text.duration,
        "oldest": text.duration,
        "succeeded": text.percent,
        **{f"cif_{outcome}": text.percent for outcome in ENDINGS},
        **{f"se_{outcome}": text.percent for outcome in ENDINGS},
    }

    def words(self) -> Words:
        if self.result.curves.empty:
            return Words.plain("No run has a duration, so there is no curve")
        last = self.result.curves.iloc[-1]
        shares = {outcome: last[f"cif_{outcome}"] for outcome in ENDINGS}
        ended = [f"{text.percent(share)} {text.spaced(name)}" for name, share in shares.items()]
        rest = max(1 - sum(shares.values()), 0)
        return Words.plain(
            f"By {text.duration(last['time'])}, the oldest age seen: {', '.join(ended)}; "
            f"{text.percent(rest)} had no verdict"
        )

    def plot(self, ax: Axes | None) -> Axes:
        from .. import curves

        return curves.stacked(self.result, ax)

    def plot_groups(self, groups: Grouped[CumulativeIncidence], ax: Axes | None) -> Axes:
        """Each group's incidence of success."""
        from .. import curves

        lines = []
        for label, found in groups.items():
            time = found.curves["time"].to_numpy()
            succeeded = found.curves["cif_succeeded"].to_numpy()
            lines.append(
                curves.Line(label, groups.sizes[label], time, succeeded, found.known_until)
            )
        return curves.overlaid(lines, from_creation=False, ax=ax)
