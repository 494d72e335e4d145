"""The success rate as a series of steps in order of start, and how two stretches of it differ.

A run's residual is its value (1, 0 or its chance) minus the mean of its workflow, so that a shift
in the mix of workflows is no change.

Runs fail together, so a series has a design effect. That is the larger of two: the one due to jobs
and sampling, and the one that successive blocks of starts show.

Aborts are often decisions and not faults, and come in waves that hide a change in the failures.
So the runs that were not aborted make a second series.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runs import OPEN
from .arrays import divide_or_zero
from .cohort import Cohort
from .evidence import (
    blocks_in_order,
    burst_length,
    evenly,
    mantel_haenszel_weight,
    sampling_effect,
    successive_variance,
)
from .intervals import Share, newcombe, wilson
from .life_table import ABORTED, SUCCEEDED

#: A change is dated to one of this many steps in start order.
STEPS = 1000
#: Swings are measured on this many blocks of starts. In a month, the longer show good and bad days.
BLOCKS = (40, 15)
#: Workflows with fewer runs are pooled, since their own means would absorb a change.
SMALLEST_STRATUM = 30

ALL_RUNS = "all"
NOT_ABORTED = "not_aborted"


class Stretch(NamedTuple):
    """The steps from `first` up to, and not including, `stop`."""

    first: int
    stop: int

    def halves(self) -> list[Stretch]:
        """The first, the middle and the last half.

        >>> [tuple(half) for half in Stretch(0, 8).halves()]
        [(0, 4), (2, 6), (4, 8)]
        """
        edges = np.linspace(self.first, self.stop, 5).astype(int).tolist()
        return [Stretch(edges[quarter], edges[quarter + 2]) for quarter in range(3)]


class _Timeline(NamedTuple):
    """The steps that runs are counted into."""

    #: The first start in each step, and its number of runs.
    time: np.ndarray
    runs: np.ndarray
    burst: float


@dataclass(frozen=True)
class Series:
    """Runs summed into cells, one for each step and stratum that has any."""

    among: str
    timeline: _Timeline
    step: np.ndarray
    stratum: np.ndarray
    weight: np.ndarray
    #: The weight that succeeds: by our guess, and at the least and the most that open runs allow.
    successes: np.ndarray
    least: np.ndarray
    most: np.ndarray
    #: The design effect of jobs and sampling.
    smallest_effect: float

    def by_stratum(self, values: np.ndarray, stretch: Stretch) -> np.ndarray:
        """The sum of `values` in each stratum, over a stretch."""
        inside = (self.step >= stretch.first) & (self.step < stretch.stop)
        return np.bincount(self.stratum, values * inside)

    def by_step(self, values: np.ndarray, stretch: Stretch) -> np.ndarray:
        """The sum of `values` in each step of a stretch."""
        return np.bincount(self.step, values)[stretch.first : stretch.stop]

    def rate(self, stretch: Stretch) -> float:
        """The share that succeeds in a stretch, or 0 if it has no runs of this series."""
        successes = self.by_step(self.successes, stretch).sum()
        return float(divide_or_zero(successes, self.by_step(self.weight, stretch).sum()))

    def residuals(self, stretch: Stretch) -> np.ndarray:
        """Each step's successes, minus those that its workflows average over the stretch."""
        weight = self.by_stratum(self.weight, stretch)
        usual = divide_or_zero(self.by_stratum(self.successes, stretch), weight)
        return self.by_step(self.successes - self.weight * usual[self.stratum], stretch)

    def design_effect(self, stretches: list[Stretch]) -> float:
        """How many times the binomial variance the series shows, around each stretch's level."""
        residual = np.concatenate([self.residuals(stretch) for stretch in stretches])
        weight = np.bincount(self.step, self.weight)
        widths = [max(len(weight) // blocks, 1) for blocks in BLOCKS]
        even = evenly(residual, self.timeline.runs), evenly(weight, self.timeline.runs)
        seen = max(successive_variance(*even, width) for width in widths)

        rates = np.array([self.rate(stretch) for stretch in stretches])
        weights = [weight[slice(*stretch)].sum() for stretch in stretches]
        binomial = np.average(rates * (1 - rates), weights=weights)
        return max(self.smallest_effect, float(divide_or_zero(seen, binomial)))


def series_of(cohort: Cohort, time: np.ndarray, hold_mix: bool) -> list[Series]:
    """The series of all runs and, if some were aborted, that of the others."""
    sample = cohort.sample
    step = blocks_in_order(time, sample.count, STEPS)
    first_start = np.full(step.max() + 1, np.inf)
    np.minimum.at(first_start, step, time)
    timeline = _Timeline(first_start, np.bincount(step, sample.count), burst_length(time))

    stratum = strata_of(cohort) if hold_mix else np.zeros(len(sample), np.int64)
    strata = stratum.max() + 1
    cell, cells = pd.factorize(step * strata + stratum)
    weight = sample.weight_in_runs

    def summed(chance: np.ndarray) -> np.ndarray:
        """Each cell's successes, if the open rows have these chances."""
        ended = np.bincount(cell, weight * (cohort.outcome == SUCCEEDED))
        open_rows = cohort.open_rows
        return ended + np.bincount(cell[open_rows], weight[open_rows] * chance, len(cells))

    chances = cohort.chances
    everything = Series(
        among=ALL_RUNS,
        timeline=timeline,
        step=cells // strata,
        stratum=cells % strata,
        weight=np.bincount(cell, weight),
        successes=summed(chances.guess),
        least=summed(chances.least),
        most=summed(chances.most),
        smallest_effect=_effect_of_jobs_and_sampling(cohort, time, np.ones(len(sample))),
    )
    by_outcome = cohort.weight_by_outcome
    if not 0 < by_outcome[ABORTED] < by_outcome[:OPEN].sum():
        return [everything]

    # We guess that open runs are lost as ended ones were. The bounds allow for all of their losses
    # being aborts, or none. Either would change the denominator, which is held still here: a run
    # more in it lowers a rate by no more than a success less would, so the bounds move instead.
    lost = (1 - chances.guess) * ~cohort.stuck
    aborted = lost * by_outcome[ABORTED] / by_outcome[SUCCEEDED + 1 : OPEN].sum()
    member = (cohort.outcome != ABORTED).astype(float)
    member[cohort.open_rows] -= aborted
    not_aborted = replace(
        everything,
        among=NOT_ABORTED,
        weight=np.bincount(cell, weight * member),
        least=summed(chances.least - aborted),
        most=summed(chances.most + lost - aborted),
        smallest_effect=_effect_of_jobs_and_sampling(cohort, time, member),
    )
    return [everything, not_aborted]


def strata_of(cohort: Cohort) -> np.ndarray:
    """A code for each row's workflow, with 0 for all the small ones."""
    workflow = pd.factorize(cohort.workflow_codes())[0]
    is_large = np.bincount(workflow, cohort.sample.count) >= SMALLEST_STRATUM
    return (np.cumsum(is_large) * is_large)[workflow]


def _effect_of_jobs_and_sampling(cohort: Cohort, time: np.ndarray, member: np.ndarray) -> float:
    """The design effect of sampling, and of the runs of a job ending alike, among some members."""
    sample = cohort.sample
    value = cohort.values()
    weight = sample.weight_in_runs
    residual = value - member * (weight * value).sum() / (weight * member).sum()
    effect = sampling_effect(residual, weight, sample.count)
    job = sample.job
    if job is None or not residual.any():
        return effect

    in_order = np.argsort(np.bincount(job, time) / np.bincount(job), kind="stable")
    total = np.bincount(job, weight * residual)[in_order]
    size = np.bincount(job, weight * member)[in_order]

    # A change inflates the spread of jobs around the overall mean, and hardly that around the mean
    # of their two neighbours. The neighbours' own noise adds a half to the second.
    beside = divide_or_zero(_of_neighbours(total), _of_neighbours(size))
    squares = min((total**2).sum(), ((total - size * beside) ** 2).sum() / 1.5)
    return max(effect, float(squares / (weight * residual**2).sum()))


def _of_neighbours(values: np.ndarray) -> np.ndarray:
    """The sum of the values on either side of each."""
    return np.convolve(values, [1, 0, 1])[1:-1]


class Shift(NamedTuple):
    """One stretch of steps against an earlier one."""

    before: float
    after: float
    low: float
    high: float

    @property
    def direction(self) -> int:
        """-1 for a drop, 1 for a rise, and 0 where the interval holds zero."""
        return int(self.low > 0) - int(self.high < 0)


def shift_between(series: Series, effect: float, earlier: Stretch, later: Stretch) -> Shift:
    """Two stretches at one mix of workflows, by Mantel and Haenszel's weights."""
    earlier_weight = series.by_stratum(series.weight, earlier)
    later_weight = series.by_stratum(series.weight, later)
    mix = mantel_haenszel_weight(earlier_weight, later_weight)
    if not mix.any():
        return Shift(np.nan, np.nan, -1.0, 1.0)
    mix /= mix.sum()

    def share(stretch: Stretch, weight: np.ndarray) -> Share:
        def rate(successes: np.ndarray) -> float:
            return min(
                float(divide_or_zero(series.by_stratum(successes, stretch), weight) @ mix), 1
            )

        size = 1 / (divide_or_zero(mix * mix, weight).sum() * effect)
        low = wilson(rate(series.least), size).low
        high = wilson(rate(series.most), size).high
        return Share(rate(series.successes), low, high)

    before = share(earlier, earlier_weight)
    after = share(later, later_weight)
    return Shift(before.value, after.value, *newcombe(after, before))
