"""Labels that lose more runs than they should, with the other columns held equal.

1. Columns enter a ridge logistic regression one at a time, the strongest first, for as long as
   one has a label that stands out given those already in. So of two columns that tell the same
   story, such as a locale and the model that it mostly uses, only the better one enters.
2. A label of an entered column is set against the rest of that column, with the other entered
   columns held equal. It stands out if the likelihood ratio passes Bonferroni's threshold for the
   number of labels, once the design effects of jobs and of sampling are allowed for.
3. It is a hotspot if the loss is large enough to matter, and `coincidence` finds that it was not
   merely running at a bad time.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from .arrays import divide_or_zero
from .cohort import Cohort
from .coincidence import Neighbours
from .evidence import sampling_effect, signed_root, weight_in_runs
from .grouping import combined_codes, rows_by_code
from .intervals import ALPHA
from .regression import Factor, fit_effects, tilt

#: The prior variance of a label's effect on the log-odds. It is wide, so that a column that is held
#: equal leaves little of its effect for others to be blamed for.
PRIOR_VARIANCE = 4.0
#: A hotspot loses at least this many times the runs expected, or else this many points more.
LEAST_RATIO = 1.25
LEAST_POINTS = 0.05
#: Counts are whole, so a label is given half a success more before it is tested.
CONTINUITY_CORRECTION = 0.5
#: The code of rows with no label. A label may be missing because the run failed, so it is no find.
UNLABELLED = 0


class Hotspot(NamedTuple):
    """A label that loses too many runs."""

    column: str
    code: int
    #: The positions of its rows in the cohort.
    rows: np.ndarray
    rate: float
    #: Its rate if it did as the rest of its column do, with the other columns held equal.
    expected: float


class _Column(NamedTuple):
    """A column of labels, with its totals by label."""

    #: The code of each cell.
    codes: np.ndarray
    weight: np.ndarray
    successes: np.ndarray
    #: The successes that open runs could add to those guessed.
    hope: np.ndarray
    design_effect: np.ndarray


def find_hotspots(
    cohort: Cohort, time: np.ndarray, columns: Mapping[str, np.ndarray]
) -> list[Hotspot]:
    """The hotspots of a cohort in which every row has a value.

    `time` has each row's start or NaN, and each of `columns` has a code from 0 up for each row.
    """
    if not columns or np.ptp(cohort.values()) == 0:
        return []
    search = _Search(cohort, columns)
    entered = search.entered_columns()
    neighbours = Neighbours(time, cohort)

    found = []
    for name in entered:
        others = tuple(other for other in entered if other != name)
        suspects = np.flatnonzero(search.evidence(name, others) <= -search.threshold)
        suspects = suspects[suspects != UNLABELLED]
        if not len(suspects):
            continue
        column = search.columns[name]
        usual = search.usual_beside(name, others)
        rates = divide_or_zero(column.successes, column.weight)
        expected = search.expected(name, usual)
        residual = cohort.values() - usual[search.cell]
        check = neighbours.check_of(residual)
        members = rows_by_code(columns[name])
        for code in suspects:
            gap = expected[code] - rates[code]
            if not _matters(gap, expected[code]):
                continue
            own_gap = check.own_gap(members[code], gap, column.design_effect[code])
            if _matters(own_gap, rates[code] + own_gap):
                found.append(Hotspot(name, code, members[code], rates[code], rates[code] + own_gap))
    return found


def _matters(gap: float, expected: float) -> bool:
    """Whether falling short of the expected rate by `gap` is worth anybody's time."""
    return gap > 0 and gap >= min(LEAST_POINTS, (LEAST_RATIO - 1) * (1 - expected))


class _Search:
    """Runs summed into cells, one for each combination of labels, and the fits to them."""

    def __init__(self, cohort: Cohort, columns: Mapping[str, np.ndarray]) -> None:
        sample = cohort.sample
        weight = weight_in_runs(sample)
        value = cohort.values()
        hope = np.zeros(len(sample))
        hope[cohort.open_rows] = cohort.chances.most - cohort.chances.guess

        self.cell, first_row = combined_codes(list(columns.values()))
        self.weight = np.bincount(self.cell, weight)
        self.successes = np.bincount(self.cell, weight * value)
        self.rate = float(self.successes.sum() / self.weight.sum())
        #: A sampler may have missed one success of the largest weight.
        self.missed = sample.heaviest_weight * sample.total_count / sample.total_weight

        residual = value - self.rate
        sampling = sampling_effect(residual, weight, sample.count)
        correlation = _correlation_in_jobs(cohort, residual)
        self.columns = {
            name: _Column(
                codes=codes[first_row],
                weight=np.bincount(codes, weight),
                successes=np.bincount(codes, weight * value),
                hope=np.bincount(codes, weight * hope),
                design_effect=sampling * _effect_of_jobs(cohort, codes, correlation),
            )
            for name, codes in columns.items()
        }
        labels = sum(np.count_nonzero(column.weight) for column in self.columns.values())
        self.threshold = NormalDist().inv_cdf(1 - ALPHA / labels)
        self._fit = cache(self._fit_uncached)

    def entered_columns(self) -> tuple[str, ...]:
        """Forward selection. A label that does unusually well also brings its column in."""
        entered: tuple[str, ...] = ()
        waiting = list(self.columns)
        while waiting:
            strength = [np.abs(self.evidence(name, entered)).max() for name in waiting]
            if max(strength) < self.threshold:
                break
            # Rounding lets the first of two identical columns win.
            entered += (waiting.pop(int(np.argmax(np.round(strength, 6)))),)
        return entered

    def evidence(self, name: str, held: tuple[str, ...]) -> np.ndarray:
        """The signed root of each label against the rest, by a fit that leaves its column out."""
        column = self.columns[name]
        expected = self.expected(name, tilt(self.rate, self._fit(self._controls(name, held))[0]))
        size = column.weight / column.design_effect
        rest = (column.weight.sum() - column.weight) / column.design_effect

        # Each label has the benefit of the doubt, whichever way it differs.
        doubt = CONTINUITY_CORRECTION * column.design_effect
        at_best = column.successes + column.hope + doubt + self.missed
        best = divide_or_zero(at_best, column.weight + self.missed)
        worst = divide_or_zero(column.successes - doubt, column.weight)
        return signed_root(np.clip(expected, worst, best), size, expected, rest)

    def expected(self, name: str, usual: np.ndarray) -> np.ndarray:
        """Each label's `usual` rate, with its odds moved as far as the rest's differ from usual."""
        column = self.columns[name]
        own_usual = np.bincount(column.codes, self.weight * usual)
        rest = column.weight.sum() - column.weight
        rest_rate = divide_or_zero(column.successes.sum() - column.successes, rest)
        rest_usual = divide_or_zero(own_usual.sum() - own_usual, rest)
        return tilt(divide_or_zero(own_usual, column.weight), _odds(rest_rate) / _odds(rest_usual))

    def usual_beside(self, name: str, held: tuple[str, ...]) -> np.ndarray:
        """Each cell's rate by the held columns alone, from a fit that has this column too."""
        odds_ratio, of_last = self._fit((*self._controls(name, held), (name, None)))
        return tilt(self.rate, odds_ratio / of_last)

    def _controls(self, name: str, held: tuple[str, ...]) -> tuple[_Control, ...]:
        """The held columns, with only the labels that stand out for any that subdivides this one.

        A region cannot differ with all its customers held equal. It can with its one bad customer
        set aside.
        """
        controls: list[_Control] = []
        for position, other in enumerate(held):
            if _subdivides(self.columns[other].codes, self.columns[name].codes):
                evidence = self.evidence(other, held[:position])
                controls.append((other, tuple(np.flatnonzero(np.abs(evidence) >= self.threshold))))
            else:
                controls.append((other, None))
        return tuple(controls)

    def _fit_uncached(self, controls: tuple[_Control, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's odds ratio by a regression on some columns, and the last column's part."""
        if not controls:
            return np.ones(len(self.weight)), np.ones(len(self.weight))
        all_codes = []
        for name, only in controls:
            codes = self.columns[name].codes
            all_codes.append(codes if only is None else (codes + 1) * np.isin(codes, only))

        # The fit needs only a row of successes and a row of losses for each of their combinations.
        combination, first_cell = combined_codes(all_codes)
        successes = np.bincount(combination, self.successes)
        losses = np.bincount(combination, self.weight) - successes
        value = np.repeat([1.0, 0.0], len(first_cell))
        factors = [Factor(np.tile(codes[first_cell], 2), PRIOR_VARIANCE) for codes in all_codes]
        usual = np.full(len(value), self.rate)
        effects = fit_effects(value, usual, np.append(successes, losses), factors)
        parts = [effect[codes] for effect, codes in zip(effects, all_codes, strict=True)]
        return np.exp(sum(parts)), np.exp(parts[-1])


#: A column to hold equal, and the only codes of it that count, or None for all.
_Control = tuple[str, tuple[int, ...] | None]


def _odds(share: np.ndarray) -> np.ndarray:
    inside = np.clip(share, 1e-9, 1 - 1e-9)
    return inside / (1 - inside)


def _subdivides(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Whether each label of `fine` goes with only one label of `coarse`."""
    one_of_them = np.zeros(fine.max() + 1, coarse.dtype)
    one_of_them[fine] = coarse
    return bool((one_of_them[fine] == coarse).all())


def _correlation_in_jobs(cohort: Cohort, residual: np.ndarray) -> float:
    """The intraclass correlation: the mean product of two residuals of one job, over r²."""
    sample = cohort.sample
    if sample.cluster is None or sample.cluster_count is None:
        return 0.0
    squares = (sample.count * residual**2).sum()
    products = (np.bincount(sample.cluster, sample.count * residual) ** 2).sum() - squares
    pairs = (np.bincount(sample.cluster, sample.count) ** 2).sum() - sample.total_count
    return float(np.clip(products / pairs / (squares / sample.total_count), 0, 1))


def _effect_of_jobs(cohort: Cohort, codes: np.ndarray, correlation: float) -> np.ndarray:
    """Each label's design effect, 1 + correlation · the others of it in a run's job."""
    sample = cohort.sample
    if sample.cluster is None or not correlation:
        return np.ones(codes.max() + 1)
    pair = pd.factorize(sample.cluster * (int(codes.max()) + 1) + codes)[0]
    fellows = np.bincount(pair, sample.count)[pair] - 1
    runs = np.bincount(codes, sample.count)
    return 1 + correlation * divide_or_zero(np.bincount(codes, sample.count * fellows), runs)
