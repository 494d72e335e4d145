"""Where to cut a `series` into stretches with different rates, by binary segmentation.

The series is cut where the residuals before and after differ most. Then each part is searched
again, whole and in halves, since a dip in mid-stretch moves both sides of any cut alike.

The evidence for a cut is divided by the series' design effect. A cut must also outlast any one
burst: it has to stand with that spell of time left out.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero
from .evidence import running_total, signed_root
from .series import Series, Stretch, shift_between

#: The standard errors that a cut needs. The best of all cuts in a steady series seldom has as many.
THRESHOLD = 4.0
#: The part of them that it must keep with any one burst left out, and as later runs come in.
WITHOUT_A_BURST = 0.75
ONCE_FOUND = 0.65
#: Siegmund's 95% confidence set for a change point is where G is within this of its largest value.
DATING_MARGIN = 7.35
#: Rates leave out the aborted runs if that multiplies the evidence by more than this.
FAR_CLEARER = 1.5
#: A stretch is looked at again as it stood at up to this many earlier times.
LOOKS_BACK = 40
#: Each side of a change has at least this many runs.
SHORTEST_SIDE = 20
#: A longer list would be a description of noise.
MOST_CHANGES = 12


class Cut(NamedTuple):
    """The first step of a new stretch, with the steps where it could as well be."""

    step: int
    earliest: int
    latest: int
    z: float
    series: Series


def find_cuts(all_series: list[Series], searches: int) -> list[Cut]:
    """The cuts in some series of the same runs, in order, where this is one of some `searches`."""
    # The normal tail falls as exp(-z²/2), so this is Bonferroni's correction.
    threshold = np.sqrt(THRESHOLD**2 + 2 * np.log(searches))
    cuts = _segment(all_series, threshold)
    return _confirmed(cuts, all_series, threshold)


def stretches_between(cuts: list[Cut], series: Series) -> list[Stretch]:
    """The stretches into which some cuts divide a series."""
    edges = [0, *(cut.step for cut in cuts), len(series.timeline.time)]
    return [Stretch(*pair) for pair in pairwise(edges)]


def _segment(all_series: list[Series], threshold: float) -> list[Cut]:
    """Make the best cut in any stretch, and again, until none is good enough."""
    cuts: list[Cut] = []
    while len(cuts) < MOST_CHANGES:
        stretches = stretches_between(cuts, all_series[0])
        effects = [series.design_effect(stretches) for series in all_series]
        parts = [part for stretch in stretches for part in (stretch, *stretch.halves())]
        offers = [_best_cut(all_series, effects, part, threshold) for part in parts]
        best = max(filter(None, offers), key=lambda cut: cut.z, default=None)
        if best is None:
            break
        cuts = sorted([*cuts, best], key=lambda cut: cut.step)
    return cuts


def _confirmed(cuts: list[Cut], all_series: list[Series], threshold: float) -> list[Cut]:
    """Date each cut again between its neighbours, and drop any that no longer stands.

    An early cut was made with other changes still in its stretch, which may have pulled it aside.
    """
    cuts = list(cuts)
    position = 0
    while position < len(cuts):
        stretches = stretches_between(cuts, all_series[0])
        effects = [series.design_effect(stretches) for series in all_series]
        both_sides = Stretch(stretches[position].first, stretches[position + 1].stop)
        cut = _best_cut(all_series, effects, both_sides, threshold)
        if cut is None:
            del cuts[position]
            position = 0
        else:
            cuts[position] = cut
            position += 1
    return cuts


def _best_cut(
    all_series: list[Series], effects: list[float], stretch: Stretch, threshold: float
) -> Cut | None:
    """The best cut of a stretch: among all runs, unless it is far clearer without the aborted."""
    best = None
    for series, effect in zip(all_series, effects, strict=True):
        cut = _best_cut_in(series, effect, stretch, threshold)
        if cut is not None and (best is None or cut.z > FAR_CLEARER * best.z):
            best = cut
    return best


def _best_cut_in(series: Series, effect: float, stretch: Stretch, threshold: float) -> Cut | None:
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
    sides = Stretch(stretch.first, step), Stretch(step, stretch.stop)
    if shift_between(series, effect, *sides).direction != np.sign(best_z):
        return None  # the open runs could still undo it
    as_good = stretch.first + at[(z * best_z > 0) & (z**2 >= best_z**2 - DATING_MARGIN)]
    return Cut(step, int(as_good[0]), int(as_good[-1]), abs(best_z), series)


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
    def of(cls, series: Series, effect: float, stretch: Stretch) -> _Scan:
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
