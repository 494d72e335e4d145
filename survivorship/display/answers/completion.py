"""Completion times."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ...questions.completion import CompletionTimes
from ...result import Grouped
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Finished runs alone are worth a sentence if the true p95 is this many times theirs.
_FLATTERING = 1.05
_WAITING_ROWS = {"queue": "wait in the queue", "end_to_end": "succeeded, from creation"}


class CompletionTimesView(View[CompletionTimes]):
    """The median and the p95 in words, and the share of successes done by each age."""

    quantity = "Median time to succeed"
    formats = {
        **dict.fromkeys(("time", "low", "high", "finished_only", "median", "p95"), text.duration),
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
        return Words.plain(title, [self._flattery(), self._waiting()])

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The first rows of the quantiles, with those of waiting after the successes'."""
        run = self.result.quantiles.head(rows)
        waiting = self.result.waiting.rename(columns={"clock": "outcome"})
        waiting["outcome"] = waiting["outcome"].map(_WAITING_ROWS)
        succeeded = run["outcome"] == "succeeded"
        parts = [part for part in (run[succeeded], waiting, run[~succeeded]) if len(part)]
        table = pd.concat(parts or [run]).rename(columns={"seconds": "time"})
        cells = text.formatted(table, self.formats)
        if cells["finished only"].equals(cells["time"]):
            return cells.drop(columns="finished only")
        return cells

    def plot(self, ax: Axes | None) -> Axes:
        from .. import curves

        return curves.completion(self.result, self.words().title, ax)

    def plot_groups(self, groups: Grouped[CompletionTimes], ax: Axes | None) -> Axes:
        """Each group's share of all runs that has succeeded, against time."""
        from .. import curves

        from_creation = all("end_to_end" in times.deadlines for times in groups.values())
        clock = "end_to_end" if from_creation else "run"
        lines = []
        for label, times in groups.items():
            deadlines = times.deadlines[clock]
            successes = deadlines.successes
            until = max(deadlines.known_until, 0.0)
            if deadlines.tail is not None and successes.unseen:
                until = min(until, deadlines.tail.age)
            lines.append(
                curves.Line(label, groups.sizes[label], successes.time, successes.cumulative, until)
            )
        return curves.overlaid(lines, from_creation, ax)

    def _waiting(self) -> str:
        if self.result.waiting.empty or self.result.queue_p95 == 0:
            return ""
        half = "Runs also wait in the queue: half of them for at most {queue_median:duration}"
        queue = (
            self.say(half + ", and 95% for at most {queue_p95:duration}.")
            or self.say(half + ", and over 5% for longer than any wait that has ended.")
            or "Most runs wait in the queue for longer than any wait that has ended."
        )
        half = "From creation, half of the successes take under {end_to_end_median:duration}"
        in_all = self.say(half + ", and 95% under {end_to_end_p95:duration}.") or self.say(
            half + "."
        )
        return f"{queue} {in_all}".strip()

    def _flattery(self) -> str:
        times = self.result
        written_alike = text.duration(times.p95) == text.duration(times.finished_only_p95)
        if written_alike or times.p95 < _FLATTERING * times.finished_only_p95:
            return ""
        return self.say(
            "Finished runs alone would put that 95% mark at {finished_only_p95:duration}, "
            "as slow runs are still open."
        )
