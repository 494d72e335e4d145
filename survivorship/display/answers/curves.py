"""Cumulative incidence curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...estimation.life_table import ENDINGS
from ...questions.curves import CumulativeIncidence
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CumulativeIncidenceView(View[CumulativeIncidence]):
    """Where the curves end in words, and the outcomes stacked."""

    formats = {
        "time": text.duration,
        **{f"cif_{outcome}": text.percent for outcome in ENDINGS},
        **{f"se_{outcome}": text.percent for outcome in ENDINGS},
    }

    def words(self) -> Words:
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
