"""Which open runs are stuck, and which are only slow?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..display import text
from ..display.text import counted
from ..estimation.chances import ages_of, time_left
from ..estimation.incidence import CENSORED
from ..estimation.sample import SUCCEEDED, Sample
from ..result import Grouped, Result, jsonable
from ..runs import OPEN, Runs
from .cohort import QUEUED, Cohort, answer, seconds
from .rate import GATE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LISTED = 1000


def queue_clock(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """For each open run that is queued, how long it has waited and how much longer it is expected to."""
    waited, left = np.full((2, len(cohort.open)), np.nan)
    queued = cohort.column("phase", cohort.open).codes == QUEUED
    if not queued.any() or not cohort.has("created_at") or cohort.runs.as_of is None:
        return waited, left
    sample, created = cohort.sample, seconds(cohort.column("created_at"))
    wait = (np.fmin(sample.start, seconds(cohort.column("ended_at"))) - created).clip(0)
    waited[queued] = wait[cohort.open[queued]] = (
        cohort.runs.as_of.timestamp() - created[cohort.open[queued]]
    )
    code = np.zeros(len(wait), np.int8)
    code[cohort.open[queued]] = CENSORED
    queue = Sample(wait, code, sample.score, sample.count, sample.weight, created)
    left[queued] = time_left(queue, ages_of(queue))
    return waited, left


def _usual(cohort: Cohort) -> np.ndarray:
    """For each run, the mean duration of the ended runs of its workflow, or of all if it has none."""
    sample = cohort.sample
    timed = sample.weight * ((cohort.outcome != OPEN) & ~np.isnan(sample.duration))
    seconds = np.nan_to_num(sample.duration) * timed
    group = (
        cohort.column("workflow").codes + 1 if cohort.has("workflow") else np.zeros(len(timed), int)
    )
    total, runs = np.bincount(group, seconds), np.bincount(group, timed)
    overall = seconds.sum() / timed.sum() if timed.any() else np.nan
    return np.divide(total, runs, out=np.full(len(runs), overall), where=runs > 0)[group]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OpenRuns(Result):
    """Every open run, worst first."""

    open: int
    stuck: int
    queued: int
    #: How many open runs are past three times their workflow's mean, and how many past successes were too.
    flagged_by_3x: int
    healthy_flagged_by_3x: int
    _cohort: Cohort
    _past: np.ndarray

    formats = dict.fromkeys(("age", "time_left", "waited"), text.duration) | {
        "p_success": text.percent
    }
    quantity = "Stuck runs"
    headline = dict.fromkeys(("stuck", "open", "queued", "flagged_by_3x"), text.number)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        cohort, sample, rows = self._cohort, self._cohort.sample, self._cohort.open
        waited, wait_left = queue_clock(cohort)
        left = np.full(len(rows), np.nan)
        if len(sample.open):
            left[cohort.live] = time_left(sample, ages_of(sample))
        frame = pd.DataFrame(
            {
                "run_id": pd.Series(cohort.ids(rows), dtype=object),
                "age": np.asarray(cohort.column("duration", rows)),
                "p_success": cohort.chance[:, 0],
                "stuck": cohort.stuck,
                "time_left": np.where(cohort.stuck, np.nan, left + np.nan_to_num(wait_left)),
                "past_3x": self._past,
                "phase": cohort.column("phase", rows),
            }
        )
        if self.queued:
            frame["waited"] = waited
        for name in filter(cohort.has, ("workflow", "count", "weight")):
            frame[name] = cohort.column(name, rows)
        frame = frame[cohort.followed]
        order = ["stuck", "p_success", "age", "run_id"]
        return frame.sort_values(order, ascending=[False, True, False, True], ignore_index=True)

    def to_frame(self) -> pd.DataFrame:
        """`run_id`, `age`, `p_success`, `stuck`, `time_left` (if it ends), `past_3x`, `phase` and, queued, `waited`."""
        return self._frame.copy()

    def to_dict(self) -> dict[str, Any]:
        """The counts, and the worst thousand runs."""
        return super().to_dict() | {"runs": jsonable(self._frame.head(LISTED))}

    def sentences(self) -> list[str]:
        if not self.open:
            return ["No run is open."]
        lines = [
            f"{self.stuck:,} of {counted(self.open, 'open run')} {'is' if self.stuck == 1 else 'are'} stuck."
        ]
        if self.queued:
            longest = np.fmax.reduce(self._frame["waited"].to_numpy())
            wait = (
                ""
                if np.isnan(longest)
                else f"; the longest wait so far is {text.duration(longest)}"
            )
            lines.append(
                f"{counted(self.queued, 'run')} {'has' if self.queued == 1 else 'have'} yet to start{wait}."
            )
        if self.flagged_by_3x or self.healthy_flagged_by_3x:
            lines.append(
                f"The rule of {GATE} times the mean duration flags {self.flagged_by_3x:,} now, and in this history "
                f"would have flagged {counted(self.healthy_flagged_by_3x, 'run')} that went on to succeed."
            )
        return lines

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each open run's chance against its age."""
        from ..display import plots

        return plots.chances(self._frame, self.sentences()[0].rstrip("."), ax)


def open_runs_of(cohort: Cohort) -> OpenRuns:
    """The open runs of a cohort."""
    cohort.runs.need_rows("open_runs")
    count = cohort.sample.count
    past = np.asarray(cohort.column("duration")) > GATE * _usual(cohort)
    waiting = count[cohort.open] * cohort.followed
    return OpenRuns(
        open=round(waiting.sum()),
        stuck=round(waiting @ cohort.stuck),
        queued=round(waiting @ (cohort.column("phase", cohort.open).codes == QUEUED)),
        flagged_by_3x=round(waiting @ past[cohort.open]),
        healthy_flagged_by_3x=round(count[past & (cohort.outcome == SUCCEEDED)].sum()),
        _cohort=cohort,
        _past=past[cohort.open],
        **cohort.footer(),
    )


def open_runs(runs: Runs, by: str | None = None) -> OpenRuns | Grouped[OpenRuns]:
    """Each open run's age, chance of success and expected time left, and whether it is stuck.

    A run is stuck when it is open past twice its timeout, or is older than every ended run with a chance
    below 1%. It may have succeeded and lost its end record: it has no verdict, which is not a failure.
    """
    return answer(runs, by, open_runs_of)
