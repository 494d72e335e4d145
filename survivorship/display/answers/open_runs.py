"""The open runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...estimation.counting import AGE_GATE
from ...questions.open_runs import OpenRuns
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class OpenRunsView(View[OpenRuns]):
    """How many are stuck in words, and each one's chance against its age."""

    quantity = "Stuck runs"
    formats = {
        **dict.fromkeys(("age", "time_left", "waited"), text.duration),
        "p_success": text.percent,
    }

    def words(self) -> Words:
        found = self.result
        if not found.open:
            return Words.plain("No run is open")
        details = []
        if found.queued:
            have = "has" if found.queued == 1 else "have"
            wait = self.say("; the longest wait so far is {longest_wait:duration}")
            details.append(f"{text.counted(found.queued, 'run')} {have} yet to start{wait}.")
        if found.flagged_by_3x or found.healthy_flagged_by_3x:
            healthy = text.counted(found.healthy_flagged_by_3x, "run")
            details.append(
                f"The rule of {AGE_GATE} times the mean duration flags {found.flagged_by_3x:,} "
                f"now, and in this history would have flagged {healthy} that went on to succeed."
            )
        runs = text.counted(found.open, "open run")
        title = f"{found.stuck:,} of {runs} {text.is_or_are(found.stuck)} stuck"
        return Words.plain(title, details)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.chances(self.result, self.words().title, ax)
