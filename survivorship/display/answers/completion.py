"""Completion times."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...questions.completion import CompletionTimes
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Finished runs alone are worth a sentence if the true p95 is this many times theirs.
_FLATTERING = 1.05


class CompletionTimesView(View[CompletionTimes]):
    """The median and the p95 in words, and the share of successes done by each age."""

    quantity = "Median time to succeed"
    formats = {
        **dict.fromkeys(
            ("seconds", "low", "high", "finished_only", "median", "p95"), text.duration
        ),
        "quantile": text.quantile,
        "outcome": text.spaced,
    }

    def words(self) -> Words:
        half = "Half of the runs that succeed take under {median:duration}"
        so_far = "the {slowest:duration} seen so far"
        title = (
            self.say(half + ", and 95% under {p95:duration}")
            or self.say(half + "; the slowest 5% outlast " + so_far)
            or self.say("Too early to tell: most successes will take longer than " + so_far)
            or "No timed run has succeeded, so there is no completion time to give"
        )
        return Words.plain(title, [self._flattery()])

    def plot(self, ax: Axes | None) -> Axes:
        from .. import curves

        return curves.completion(self.result, self.words().title, ax)

    def _flattery(self) -> str:
        times = self.result
        written_alike = text.duration(times.p95) == text.duration(times.finished_only_p95)
        if written_alike or times.p95 < _FLATTERING * times.finished_only_p95:
            return ""
        return self.say(
            "Finished runs alone would put that 95% mark at {finished_only_p95:duration}, "
            "as slow runs are still open."
        )
