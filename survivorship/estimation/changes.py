"""Dating the lasting changes in the success rate, by binary segmentation.

Runs are put in order of start. A run's residual is its value (1, 0 or its chance) minus the mean
of its workflow, so that a shift in the mix of workflows is no change. The series is cut where the
residuals before and after differ most, and then each part is searched again, whole and in halves.

Runs fail together, so the evidence for a cut is divided by a design effect. That is the larger of
two: the one due to jobs and sampling, and the one that successive blocks of starts show. A cut
must also outlast any one burst: it has to stand with that spell of time left out.

Aborts are often decisions and not faults, and come in waves that hide a change in the failures.
So the runs that were not aborted are searched as a second series.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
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
    running_total,
    sampling_effect,
    signed_root,
    successive_variance,
    weight_in_runs,
)
from .intervals import Share, critical_value, newcombe, wilson
from .life_table import ABORTED, SUCCEEDED

#: The standard errors that a cut needs. The best of all cuts in a steady series seldom has as many.
THRESHOLD = 4.0
#: The part of them that it must keep with any one burst left out, and as later runs come in.
WITHOUT_A_BURST = 0.75
ONCE_FOUND = 0.65
#: Siegmund's 95% confidence set for a change point is where G is within this of its largest value.
DATING_MARGIN = 7.35
#: Rates leave out the aborted runs if that multiplies the evidence by more than this.
FAR_CLEARER = 1.5
#: A change has been undone if less than this part of it is left.
LEFT_OVER = 0.25
#: A change is dated to one of this many steps in start order.
STEPS = 1000
#: Swings are measured on this many blocks of starts. In a month, the longer show good and bad days.
BLOCKS = (40, 15)
#: A stretch is looked at again as it stood at up to this many earlier times.
LOOKS_BACK = 40
#: Each side of a change has at least this many runs.
SHORTEST_SIDE = 20
#: Workflows with fewer runs are pooled, since their own means would absorb a change.
SMALLEST_STRATUM = 30
#: A longer list would be a description of noise.
MOST_CHANGES = 12

ALL_RUNS = "all"
NOT_ABORTED = "not_aborted"


class Change(NamedTuple):
    """A lasting change. The rates are of the stretches on each side, at one mix of workflows."""

    #: The first start after the change, and the range of starts in which it may lie, in seconds.
    at: float
    earliest: float
    latest: float
    before: float
    after: float
    #: The 95% interval of `after - before`.
    low: float
    high: float
    #: Which runs the rates are of: `ALL_RUNS` or `NOT_ABORTED`.
    among: str
    #: Those runs from this change to the next, and how many more of them it has cost since.
    runs: int
    lost: float
    #: Whether every stretch since still differs clearly from the one before, to the end.
    holds: bool


class _Contrast(NamedTuple):
    """One stretch of steps against an earlier one."""

    before: float
    after: float
    low: float
    high: float

    @property
    def direction(self) -> int:
        """-1 for a drop, 1 for a rise, and 0 where the interval holds zero."""
        return int(self.low > 0) - int(self.high < 0)


class _Stretch(NamedTuple):
    """The steps from `first` up to, and not including, `stop`."""

    first: int
    stop: int


class _Timeline(NamedTuple):
    """The steps that runs are counted into."""

    #: The first start in each step, and its number of runs.
    time: np.ndarray
    runs: np.ndarray
    burst: float


@dataclass(frozen=True)
class _Series:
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

    def by_stratum(self, values: np.ndarray, stretch: _Stretch) -> np.ndarray:
        """The sum of `values` in each stratum, over a stretch."""
        inside = (self.step >= stretch.first) & (self.step < stretch.stop)
        return np.bincount(self.stratum, values * inside)

    def by_step(self, values: np.ndarray, stretch: _Stretch) -> np.ndarray:
        """The sum of `values` in each step of a stretch."""
        return np.bincount(self.step, values)[stretch.first : stretch.stop]

    def rate(self, stretch: _Stretch) -> float:
        """The share that succeeds in a stretch, or 0 if it has no runs of this series."""
        successes = self.by_step(self.successes, stretch).sum()
        return float(divide_or_zero(successes, self.by_step(self.weight, stretch).sum()))

    def residuals(self, stretch: _Stretch) -> np.ndarray:
        """Each step's successes, minus those that its workflows average over the stretch."""
        weight = self.by_stratum(self.weight, stretch)
        usual = divide_or_zero(self.by_stratum(self.successes, stretch), weight)
        return self.by_step(self.successes - self.weight * usual[self.stratum], stretch)

    def design_effect(self, stretches: list[_Stretch]) -> float:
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


class _Cut(NamedTuple):
    """The first step of a new stretch, with the steps where it could as well be."""

    step: int
    earliest: int
    latest: int
    z: float
    series: _Series


def find_changes(
    cohort: Cohort, time: np.ndarray, searches: int = 1, hold_mix: bool = True
) -> list[Change]:
    """The lasting changes in a cohort, oldest first. `time` has each row's start, or NaN.

    Where this is one of several `searches`, the threshold rises so that all of them together are
    as unlikely to see a false change. Without `hold_mix`, workflows are not held constant.
    """
    is_known = ~np.isnan(time) & ~np.isnan(cohort.values())
    if cohort.sample.count[is_known].sum() < 2 * SHORTEST_SIDE:
        return []
    if not is_known.all():
        cohort = cohort.take(np.flatnonzero(is_known))
        time = time[is_known]

    all_series = _series_of(cohort, time, hold_mix)
    # The normal tail falls as exp(-z²/2), so this is Bonferroni's correction.
    threshold = np.sqrt(THRESHOLD**2 + 2 * np.log(searches))
    cuts = _segment(all_series, threshold)
    cuts = _confirmed(cuts, all_series, threshold)
    weight_of_a_run = cohort.sample.total_weight / cohort.sample.total_count
    return [_described(cuts, position, weight_of_a_run) for position in range(len(cuts))]


def _series_of(cohort: Cohort, time: np.ndarray, hold_mix: bool) -> list[_Series]:
    """The series of all runs and, if some were aborted, that of the others."""
    sample = cohort.sample
    step = blocks_in_order(time, sample.count, STEPS)
    first_start = np.full(step.max() + 1, np.inf)
    np.minimum.at(first_start, step, time)
    timeline = _Timeline(first_start, np.bincount(step, sample.count), burst_length(time))

    stratum = strata_of(cohort) if hold_mix else np.zeros(len(sample), np.int64)
    strata = stratum.max() + 1
    cell, cells = pd.factorize(step * strata + stratum)
    weight = weight_in_runs(sample)

    def summed(chance: np.ndarray) -> np.ndarray:
        """Each cell's successes, if the open rows have these chances."""
        ended = np.bincount(cell, weight * (cohort.outcome == SUCCEEDED))
        open_rows = cohort.open_rows
        return ended + np.bincount(cell[open_rows], weight[open_rows] * chance, len(cells))

    chances = cohort.chances
    everything = _Series(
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
    weight = weight_in_runs(sample)
    residual = value - member * (weight * value).sum() / (weight * member).sum()
    effect = sampling_effect(residual, weight, sample.count)
    if sample.cluster is None or sample.cluster_count is None or not residual.any():
        return effect

    job = pd.factorize(sample.cluster)[0]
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


def _stretches(cuts: list[_Cut], series: _Series) -> list[_Stretch]:
    edges = [0, *(cut.step for cut in cuts), len(series.timeline.time)]
    return [_Stretch(*pair) for pair in pairwise(edges)]


def _segment(all_series: list[_Series], threshold: float) -> list[_Cut]:
    """Make the best cut in any stretch, and again, until none is good enough."""
    cuts: list[_Cut] = []
    while len(cuts) < MOST_CHANGES:
        stretches = _stretches(cuts, all_series[0])
        effects = [series.design_effect(stretches) for series in all_series]
        parts = [part for stretch in stretches for part in (stretch, *_halves(stretch))]
        offers = [_best_cut(all_series, effects, part, threshold) for part in parts]
        best = max(filter(None, offers), key=lambda cut: cut.z, default=None)
        if best is None:
            break
        cuts = sorted([*cuts, best], key=lambda cut: cut.step)
    return cuts


def _halves(stretch: _Stretch) -> list[_Stretch]:
    """Three overlapping halves. A dip in mid-stretch moves both sides of any cut alike."""
    edges = np.linspace(stretch.first, stretch.stop, 5).astype(int).tolist()
    return [_Stretch(edges[quarter], edges[quarter + 2]) for quarter in range(3)]


def _confirmed(cuts: list[_Cut], all_series: list[_Series], threshold: float) -> list[_Cut]:
    """Date each cut again between its neighbours, and drop any that no longer stands.

    An early cut was made with other changes still in its stretch, which may have pulled it aside.
    """
    cuts = list(cuts)
    position = 0
    while position < len(cuts):
        stretches = _stretches(cuts, all_series[0])
        effects = [series.design_effect(stretches) for series in all_series]
        both_sides = _Stretch(stretches[position].first, stretches[position + 1].stop)
        cut = _best_cut(all_series, effects, both_sides, threshold)
        if cut is None:
            del cuts[position]
            position = 0
        else:
            cuts[position] = cut
            position += 1
    return cuts


def _best_cut(
    all_series: list[_Series], effects: list[float], stretch: _Stretch, threshold: float
) -> _Cut | None:
    """The best cut of a stretch: among all runs, unless it is far clearer without the aborted."""
    best = None
    for series, effect in zip(all_series, effects, strict=True):
        cut = _best_cut_in(series, effect, stretch, threshold)
        if cut is not None and (best is None or cut.z > FAR_CLEARER * best.z):
            best = cut
    return best


def _best_cut_in(
    series: _Series, effect: float, stretch: _Stretch, threshold: float
) -> _Cut | None:
    """The best cut that reaches the threshold, or did so earlier and has kept most of it.

    Without that memory, a change near the threshold would come and go from one day to the next.
    """
    scan = _Scan.of(series, effect, stretch)
    at = scan.possible_cuts()
    z = scan.z(at)
    still_strong = at[np.abs(z) >= ONCE_FOUND * threshold]
    if not len(still_strong):
        return None

    for end in range(len(scan.time), still_strong[0], -max(len(scan.time) // LOOKS_BACK, 1)):
        best = scan.until(end).best_lasting_cut(still_strong, threshold)
        if best is not None:
            break
    else:
        return None

    best_z = float(scan.z(best))
    step = stretch.first + best
    sides = _Stretch(stretch.first, step), _Stretch(step, stretch.stop)
    if _contrast(series, effect, *sides).direction != np.sign(best_z):
        return None  # the open runs could still undo it
    as_good = stretch.first + at[(z * best_z > 0) & (z**2 >= best_z**2 - DATING_MARGIN)]
    return _Cut(step, int(as_good[0]), int(as_good[-1]), abs(best_z), series)


@dataclass(frozen=True)
class _Scan:
    """Running totals over a stretch, which give the evidence for every cut at once."""

    rate: float
    effect: float
    burst: float
    time: np.ndarray
    #: Each has an entry more than `time`: the total of the first 0, 1, ... steps.
    runs: np.ndarray
    weight: np.ndarray
    residual: np.ndarray

    @classmethod
    def of(cls, series: _Series, effect: float, stretch: _Stretch) -> _Scan:
        """The scan of one stretch of a series."""
        return cls(
            rate=series.rate(stretch),
            effect=effect,
            burst=series.timeline.burst,
            time=series.timeline.time[slice(*stretch)],
            runs=running_total(series.timeline.runs[slice(*stretch)]),
            weight=running_total(series.by_step(series.weight, stretch)),
            residual=running_total(series.residuals(stretch)),
        )

    def until(self, end: int) -> _Scan:
        """The scan of the first `end` steps."""
        return replace(
            self,
            time=self.time[:end],
            runs=self.runs[: end + 1],
            weight=self.weight[: end + 1],
            residual=self.residual[: end + 1],
        )

    def possible_cuts(self) -> np.ndarray:
        """The steps with enough runs on both sides."""
        return np.flatnonzero(np.minimum(self.runs, self.runs[-1] - self.runs) >= SHORTEST_SIDE)

    def best_lasting_cut(self, among: np.ndarray, threshold: float) -> int | None:
        """The strongest of some cuts, if it reaches the threshold and outlasts every burst."""
        at = np.intersect1d(among, self.possible_cuts())
        z = self.z(at)
        if np.abs(z).max(initial=0) < threshold:
            return None
        best = np.abs(z).argmax()
        without_a_burst = self.z(at[best], *self.bursts()) * np.sign(z[best])
        return int(at[best]) if without_a_burst.min() >= WITHOUT_A_BURST * threshold else None

    def bursts(self) -> tuple[np.ndarray, np.ndarray]:
        """The first step and the stop of the burst that could begin at each step."""
        stop = np.searchsorted(self.time, self.time + self.burst, side="right")
        return np.arange(len(stop)), stop

    def z(
        self, at: np.ndarray | int, first: np.ndarray | int = 0, stop: np.ndarray | int = 0
    ) -> np.ndarray:
        """The signed root for cuts `at` some steps, without the steps from `first` to `stop`."""

        def sides(total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            divide = total[np.clip(at, first, stop)]
            before = total[at] - (divide - total[first])
            after = total[-1] - total[at] - (total[stop] - divide)
            return before, after

        weight_before, weight_after = sides(self.weight)
        residual_before, residual_after = sides(self.residual)
        before = self.rate + divide_or_zero(residual_before, weight_before)
        after = self.rate + divide_or_zero(residual_after, weight_after)
        return signed_root(after, weight_after / self.effect, before, weight_before / self.effect)


def _contrast(series: _Series, effect: float, earlier: _Stretch, later: _Stretch) -> _Contrast:
    """Two stretches at one mix of workflows, by Mantel and Haenszel's weights n₀·n₁ / (n₀ + n₁)."""
    earlier_weight = series.by_stratum(series.weight, earlier)
    later_weight = series.by_stratum(series.weight, later)
    mix = divide_or_zero(earlier_weight * later_weight, earlier_weight + later_weight)
    if not mix.any():
        return _Contrast(np.nan, np.nan, -1.0, 1.0)
    mix /= mix.sum()

    def share(stretch: _Stretch, weight: np.ndarray) -> Share:
        def rate(successes: np.ndarray) -> float:
            return min(
                float(divide_or_zero(series.by_stratum(successes, stretch), weight) @ mix), 1
            )

        size = 1 / (divide_or_zero(mix * mix, weight).sum() * effect)
        low = wilson(rate(series.least), size, critical_value()).low
        high = wilson(rate(series.most), size, critical_value()).high
        return Share(rate(series.successes), low, high)

    before = share(earlier, earlier_weight)
    after = share(later, later_weight)
    return _Contrast(before.value, after.value, *newcombe(after, before))


def _has_come_back(
    series: _Series, effect: float, earlier: _Stretch, last: _Stretch, direction: int
) -> bool:
    """Whether the second half of the last stretch has clearly moved most of the way back.

    That takes less evidence than a change of its own, since there is only one place to look.
    """
    first_half, _, second_half = _halves(last)
    if _contrast(series, effect, first_half, second_half).direction != -direction:
        return False
    at_first = _contrast(series, effect, earlier, first_half)
    lately = _contrast(series, effect, earlier, second_half)
    left = direction * (lately.after - lately.before)
    return lately.direction != direction and left < LEFT_OVER * abs(
        at_first.after - at_first.before
    )


def _described(cuts: list[_Cut], position: int, weight_of_a_run: float) -> Change:
    """One cut as a change, followed through the later stretches until it is undone."""
    cut = cuts[position]
    series = cut.series
    stretches = _stretches(cuts, series)
    effect = series.design_effect(stretches)
    earlier, *since = stretches[position:]
    contrasts = [_contrast(series, effect, earlier, later) for later in since]
    runs = [series.by_step(series.weight, later).sum() for later in since]
    first = contrasts[0]

    lost = 0.0
    holds = True
    for contrast, its_runs in zip(contrasts, runs, strict=True):
        holds = contrast.direction == first.direction
        if not holds:
            break
        lost += (contrast.before - contrast.after) * its_runs * weight_of_a_run
    if holds:
        holds = not _has_come_back(series, effect, earlier, since[-1], first.direction)

    time = series.timeline.time
    return Change(
        at=time[cut.step],
        earliest=time[cut.earliest - 1],
        latest=time[min(cut.latest + 1, len(time) - 1)],
        before=first.before,
        after=first.after,
        low=first.low,
        high=first.high,
        among=series.among,
        runs=round(runs[0]),
        lost=float(lost),
        holds=holds,
    )
