"""How long do runs take, counting the slow ones that are still going?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import check_fraction, parse_seconds
from ..display import text
from ..errors import InputError, quoted
from ..estimation.intervals import wilson
from ..estimation.sample import SUCCEEDED, Sample
from ..result import Grouped, Result, jsonable
from ..runs import Runs
from .cohort import Cohort, answer
from .curves import ENDINGS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILES = (0.5, 0.9, 0.95, 0.99)


class Lengths:
    """The durations of the runs that end in one way, in order, with the share of all runs that each carries."""

    def __init__(self, sample: Sample, code: int) -> None:
        score = sample.score if code == SUCCEEDED else sample.code == code
        rows = np.flatnonzero((score > 0) & ~np.isnan(sample.duration))
        self.rows = rows = rows[np.argsort(sample.duration[rows])]
        self.sample, self.time = sample, sample.duration[rows]
        seen = float((sample.mass * score).sum())
        self.mass = sample.mass[rows] * score[rows]
        self.mass *= seen / (self.mass.sum() or 1)  # untimed runs are spread over the timed ones
        #: The share of all runs that will end this way after every age seen: our guess, and at most.
        self.beyond = self.most = 0.0
        for _, stratum in sample.strata:
            if len(stratum.open):
                tail, part = stratum.tail, stratum.total / sample.total
                late = (
                    stratum.incidence.mass
                    * (stratum.code != SUCCEEDED)
                    * (stratum.duration > tail.age / 2)
                )
                mine = late[stratum.code == code].sum() / (late.sum() or 1)
                self.beyond += part * (
                    tail.successes if code == SUCCEEDED else (tail.alive - tail.successes) * mine
                )
                self.most += part * tail.most * (1.0 if code == SUCCEEDED else mine)
        self.seen, self._cumulative = seen, np.cumsum(self.mass)

    def reaching(self, level: float, cumulative: np.ndarray | None = None) -> float:
        """The first duration by which `level` of all runs has ended this way. NaN if that is in the tail."""
        slot = np.searchsorted(
            self._cumulative if cumulative is None else cumulative, level * (1 - 1e-9)
        )
        return float(self.time[slot]) if slot < len(self.time) else np.nan

    def quantile(self, q: float) -> float:
        return self.reaching(q * (self.seen + self.beyond))

    def finished_only(self, q: float) -> float:
        cumulative = np.cumsum(self.sample.weight[self.rows])
        return self.reaching(q * cumulative[-1], cumulative) if len(cumulative) else np.nan

    def by(self, seconds: float) -> float:
        """The share of all runs that has ended this way within `seconds`."""
        return float(self.mass[: np.searchsorted(self.time, seconds, side="right")].sum())

    @cached_property
    def size(self) -> float:
        """The number of independent runs that these are worth."""
        size = self.seen**2 / ((self.mass**2 / self.sample.count[self.rows]).sum() or np.inf)
        if self.sample.clusters is None or not size:
            return float(size)
        influence = np.zeros(len(self.sample.code))
        early = self.time <= self.reaching(self.seen / 2)
        half = self.mass[early].sum() / self.seen
        influence[self.rows] = self.mass * (early - half) / self.seen
        return float(
            min(size, half * (1 - half) / variance)
            if (variance := self.sample.variance(influence)) > 1e-24
            else size
        )

    def interval(self, q: float, z: float) -> tuple[float, float]:
        """Woodruff's interval: that of the share below the quantile, read back through the curve."""
        error = z * np.sqrt(q * (1 - q) / self.size) if self.size else 1.0
        low, high = wilson(q, self.size, z)
        return self.reaching(min(low, q - error) * self.seen), self.reaching(
            max(high, q + error) * (self.seen + self.most)
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CompletionTimes(Result):
    """Quantiles of duration for each outcome. A quantile beyond every age seen is NaN."""

    _cohort: Cohort

    formats = dict.fromkeys(("seconds", "low", "high", "finished_only"), text.duration) | {
        "quantile": lambda q: f"p{100 * q:g}",
        "outcome": lambda name: name.replace("_", " "),
    }
    quantity = "Median time to succeed"
    headline = dict.fromkeys(("median", "p95"), text.duration)

    @cached_property
    def _lengths(self) -> dict[str, Lengths]:
        return {}

    def _of(self, outcome: str) -> Lengths:
        if outcome not in ENDINGS:
            raise InputError(f"Unknown outcome {quoted(outcome)}. Use {', '.join(ENDINGS)}.")
        if outcome not in self._lengths:
            self._lengths[outcome] = Lengths(self._cohort.sample, ENDINGS.index(outcome))
        return self._lengths[outcome]

    def quantile(self, q: float, outcome: str = "succeeded") -> float:
        """The seconds within which the share `q` of the runs that will end in `outcome` do so."""
        return self._of(outcome).quantile(check_fraction(q, "q"))

    def success_within(self, deadline: Any) -> float:
        """The chance that a new run succeeds within a deadline such as `"30min"`. NaN if the tail decides."""
        lengths, seconds = self._of("succeeded"), parse_seconds(deadline)
        untimed = not len(lengths.time) and (lengths.seen or np.isnan(self._cohort.successes[0]))
        if untimed or (self._cohort.too_early and seconds > self._cohort.sample.tail.age):
            return np.nan
        tail = self._cohort.sample.tail if lengths.beyond else None
        late = (
            0.0
            if tail is None
            else lengths.beyond * tail.arrived(np.zeros(1), np.array([seconds]))[0]
        )
        return lengths.by(seconds) + float(late)

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def p95(self) -> float:
        return self.quantile(0.95)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        rows = [
            (
                outcome,
                q,
                lengths.quantile(q),
                *lengths.interval(q, self._cohort.z),
                lengths.finished_only(q),
            )
            for outcome in ENDINGS
            if len((lengths := self._of(outcome)).time)
            for q in QUANTILES
        ]
        return pd.DataFrame(
            rows, columns=["outcome", "quantile", "seconds", "low", "high", "finished_only"]
        )

    def to_frame(self) -> pd.DataFrame:
        """Quantiles with 95% intervals, beside what the finished runs alone would give."""
        return self._frame.copy()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"quantiles": jsonable(self._frame)}

    def sentences(self) -> list[str]:
        lengths = self._of("succeeded")
        if not len(lengths.time):
            return ["No timed run has succeeded, so there is no completion time to give."]
        median, p95, alone = map(
            text.duration, (self.median, self.p95, lengths.finished_only(0.95))
        )
        longest = text.duration(lengths.time[-1])
        if np.isnan(self.median):
            lines = [
                f"Too early to tell: most successes will take longer than the {longest} seen so far."
            ]
        elif np.isnan(self.p95):
            lines = [
                f"Half of the runs that succeed take under {median}; the slowest 5% outlast the {longest} seen so far."
            ]
        else:
            lines = [f"Half of the runs that succeed take under {median}, and 95% under {p95}."]
        if alone != p95 and not self.p95 < 1.05 * lengths.finished_only(0.95):
            lines.append(
                f"Finished runs alone would put that 95% mark at {alone}, as slow runs are still open."
            )
        return lines

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of eventual successes that is done by each age, beside that of finished runs alone."""
        from ..display import curves

        lengths = self._of("succeeded")
        weight = self._cohort.sample.weight[lengths.rows]
        frame = pd.DataFrame(
            {
                "time": lengths.time,
                "estimate": np.cumsum(lengths.mass) / ((lengths.seen + lengths.beyond) or 1),
                "finished_only": np.cumsum(weight) / (weight.sum() or 1),
            }
        )
        return curves.completion(frame, self.sentences()[0].rstrip("."), ax)


def times_of(cohort: Cohort) -> CompletionTimes:
    """The completion times of a cohort."""
    return CompletionTimes(_cohort=cohort, **cohort.footer())


def completion_times(
    runs: Runs, by: str | None = None
) -> CompletionTimes | Grouped[CompletionTimes]:
    """How long runs take from their start, among those that will end in each outcome.

    Finished runs alone flatter the answer, because the slow ones are the likeliest to be open. Each open
    run passes its weight to the runs of its workflow that lasted longer.
    """
    return answer(runs, by, times_of)
