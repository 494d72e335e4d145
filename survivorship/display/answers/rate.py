"""The success rate."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import numpy as np

from ...estimation.intervals import FEW_CLUSTERS
from ...questions.rate import SuccessRate
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A share smaller than this would be written as 0.0 points.
_VISIBLE = 5e-4
#: A tax of over one point is worth advice on how to lower it.
_WORTH_ADVICE = 0.01
_CAUSES = {
    "timed_out": "timeouts",
    "aborted": "aborts",
    "open": "open runs",
    "unrecorded": "runs with no row",
}


class SuccessRateView(View[SuccessRate]):
    """The estimate in words, and the rates side by side."""

    quantity = "Share of runs that succeed"
    formats = {
        "rate": text.spaced,
        "value": text.percent,
        **dict.fromkeys(("estimate", "low", "high", "naive", "terminal", "started"), text.percent),
    }

    def words(self) -> Words:
        details = [self.tally(), self._open_runs(), *self._tax(), *self.caveats(), self._drift()]
        return self._opening()._replace(details=list(filter(None, details)))

    def caveats(self) -> list[str]:
        """What must be said wherever the rate is quoted."""
        rate = self.result
        lines = []
        if rate.unrecorded:
            launched = text.counted(rate.unrecorded, "launched run")
            lines.append(f"{launched} never wrote a row; they count as lost.")
        lines.append(self._claims())
        if rate.approximate:
            lines.append(
                f"The interval is approximate: the runs come from fewer than {FEW_CLUSTERS} jobs."
            )
        return list(filter(None, lines))

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.rates(self.result, self._opening().title, ax)

    def _opening(self) -> Words:
        rate = self.result
        if rate.too_early:
            title = self.say(
                "Too early to tell: between {low:percent} and {high:percent} of runs will succeed"
            )
            look_again = self.say("; look again at {look_again:moment}")
            return Words(title, f"{title} (95% interval){look_again}.")
        if np.isnan(rate.estimate):
            title = self.say(
                "Between {started:percent} and {best_case:percent} of these runs will succeed"
            )
            return Words(title, f"{title}; an estimate needs their start and end times.")

        title = self.say("{estimate:percent} of runs succeed")
        interval = self.say("95% interval {low:percent} to {high:percent}")
        if rate.sampling_rate != 1:
            interval = f"sampled; {interval}"
        finding = f"About {title} ({interval})"
        if abs(rate.tax) >= _VISIBLE:
            finding += self.say(
                ", where counting only successes and failures shows {naive:percent}"
            )
        return Words(title + self.say("; a dashboard would show {naive:percent}"), f"{finding}.")

    def _unfollowed(self) -> dict[str, int]:
        return {"withdrawn": self.result.withdrawn, "unseen": self.result.unseen}

    def tally(self) -> str:
        """The runs of each outcome."""
        counts = self.result.counts | self._unfollowed()
        counts["open"] -= sum(self._unfollowed().values())
        return text.tallied(counts, "run") + "."

    def _open_runs(self) -> str:
        rate = self.result
        if not rate.counts["open"]:
            return ""
        are = text.is_or_are(rate.stuck)
        kinds = " and ".join(phase for phase, runs in self._unfollowed().items() if runs)
        if kinds:
            line = self.say(
                "The {kinds} runs count for the chance they had when last seen. If no run without "
                "a verdict succeeds the rate is {started:percent}; "
                "if they all do, {best_case:percent}.",
                kinds=kinds,
            )
            stuck = f"{text.counted(rate.stuck, 'open run')} {are} stuck."
        else:
            line = self.say(
                "If the open runs never end the rate is {started:percent}; "
                "if they all succeed, {best_case:percent}."
            )
            stuck = f"{rate.stuck:,} of them {are} stuck, with no verdict."
        return f"{line} {stuck}" if rate.stuck else line

    def _tax(self) -> list[str]:
        rate = self.result
        parts = [
            f"{text.points(part)} from {_CAUSES[cause]}"
            for cause, part in rate.tax_by_cause.items()
            if abs(part) >= _VISIBLE
        ]
        if not parts or rate.too_early:
            return []
        tax = self.say(
            "The survivorship tax is {points:.1f} points: {parts}.",
            points=100 * rate.tax,
            parts=", ".join(parts),
        )
        return [tax, self.advice_on_aborts()]

    def advice_on_aborts(self) -> str:
        """How to count aborts as withdrawn, if they are most of the tax."""
        rate = self.result
        mostly_aborts = rate.tax > _WORTH_ADVICE and rate.tax_by_cause["aborted"] > rate.tax / 2
        word = rate.aborted_status
        if not mostly_aborts or word is None:
            return ""
        return (
            "If the aborted runs were cancelled because they were no longer needed, as CI does "
            "with superseded runs, count them as withdrawn with "
            f"statuses={{{word!r}: 'withdrawn'}} (--status {shlex.quote(word)}=withdrawn)."
        )

    def _claims(self) -> str:
        claims = self.say(
            "{claimed:percent} of runs claimed success and {verified:percent} are verified"
        )
        if not claims:
            return ""
        return claims + self.say("; {false_claims:percent} of checked claims were false") + "."

    def _drift(self) -> str:
        recent = self.result.recent
        if recent is None or recent.verdict not in ("worse", "better"):
            return ""
        return (
            f"The most recent runs do {recent.verdict} than earlier ones at equal age "
            f"({text.points(recent.difference)} points), so this rate may not describe new runs."
        )
