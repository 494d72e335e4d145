"""Why runs do not succeed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...questions.failures import Failures
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FailuresView(View[Failures]):
    """The largest cause in words, and the causes as bars."""

    quantity = "Share of runs lost"
    formats = dict.fromkeys(("lost", "share", "low", "high", "rate", "seen"), text.percent)

    def words(self) -> Words:
        cost = self.say(
            "A success costs {cost_per_success:number} counting what the other runs spent, "
            "and {cost_of_a_successful_run:number} counting successful runs alone."
        )
        return Words.plain(self._largest_cause(), [self._after_denial(), *self._flags(), cost])

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.causes(self.result, self._largest_cause(), ax)

    def _largest_cause(self) -> str:
        if self.result.classes.empty:
            return "No run has failed, timed out, been aborted or got stuck"
        top = self.result.classes.iloc[0]
        cause = text.label(top["cause"])
        known = self.say(
            "{lost:estimate} of runs do not succeed; the largest cause is '{cause}', "
            "at {share:estimate} of all runs",
            cause=cause,
            share=top["share"],
        )
        unknown = "Too early to tell how many runs will not succeed"
        return known or f"{unknown}; so far the largest cause is '{cause}'"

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
