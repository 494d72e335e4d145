"""The labels that stand out as worse, with the other columns held equal.

1. Columns enter a ridge logistic regression one at a time, the strongest first, for as long as
   one has a label that stands out given those already in. So of two columns that tell the same
   story, such as a locale and the model that it mostly uses, only the better one enters.
2. A label of an entered column is set against the rest of that column, with the other entered
   columns held equal. Labels that are far worse are taken out of the rest, or one would hide
   another. It stands out if the likelihood ratio passes Bonferroni's threshold for the
   number of labels, once the design effects of jobs and of sampling are allowed for.
"""

from __future__ import annotations

from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero, sum_from_here_on
from .cohort import Cohort
from .evidence import sampling_effect, signed_root
from .grouping import crossed, first_rows
from .intervals import ALPHA
from .regression import Factor, fit_effects, tilt

#: The prior variance of a label's effect on the log-odds. It is wide, so that a column that is held
#: equal leaves little of its effect for others to be blamed for.
PRIOR_VARIANCE = 4.0
#: Of a column with more labels than this, only those that stand out are held equal. On a million
#: runs of 10,000 customers, that makes the search five times as quick.
MANY_LABELS = 500
#: Counts are whole, so a label is given half a success more before it is tested.
CONTINUITY_CORRECTION = 0.5
#: The code of rows with no label. A label may be missing because the run failed, so it is no find.
UNLABELLED = 0

#: A column to hold equal, and the only codes of it that count, or None for all.
_Control = tuple[str, tuple[int, ...] | None]


class _Column(NamedTuple):
    """A column of labels, with its totals by label."""

    #: The code of each cell.
    codes: np.ndarray
    weight: np.ndarray
    successes: np.ndarray
    #: The successes that open runs could add to those guessed.
    hope: np.ndarray
    design_effect: np.ndarray


class Search:
    """Runs summed into cells, one for each combination of labels, and the fits to them."""

    def __init__(self, cohort: Cohort, columns: Mapping[str, np.ndarray]) -> None:
        sample = cohort.sample
        weight = sample.weight_in_runs
        value = cohort.values()
        hope = np.zeros(len(sample))
        hope[cohort.open_rows] = cohort.chances.most - cohort.chances.guess

        self.cell = crossed(*columns.values())
        first_row = first_rows(self.cell)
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
        self._fits: dict[frozenset[_Control], dict[str, np.ndarray]] = {}
        #: Keeping each test saves a seventh of the time on a million runs with four columns.
        self._tests: dict[tuple[str, tuple[_Control, ...]], np.ndarray] = {}

    def entered_columns(self) -> tuple[str, ...]:
        """Forward selection. A label that does unusually well also brings its column in."""
        entered: tuple[str, ...] = ()
        waiting = list(self.columns)
        while waiting:
            strength = [np.abs(self.z(name, entered)).max() for name in waiting]
            if max(strength) < self.threshold:
                break
            # Rounding lets the first of two identical columns win.
            entered += (waiting.pop(int(np.argmax(np.round(strength, 6)))),)
        return entered

    def suspects(self, name: str, entered: tuple[str, ...]) -> np.ndarray:
        """The codes that stand out as worse, with the other entered columns held equal."""
        codes = np.flatnonzero(self.z(name, entered) <= -self.threshold)
        return codes[codes != UNLABELLED]

    def z(self, name: str, held: tuple[str, ...]) -> np.ndarray:
        """The signed root of each label against the rest, by a fit that leaves its column out."""
        others = [self._control(other, held, name) for other in held if other != name]
        key = (name, tuple(others))
        if key not in self._tests:
            self._tests[key] = self._test(name, others)
        return self._tests[key]

    def _test(self, name: str, others: list[_Control]) -> np.ndarray:
        """`z`, given how each other column is held equal."""
        usual = self._usual(self._effects(others))
        z = self._against_the_rest(name, usual, np.zeros(len(self.columns[name].weight), bool))
        aside = self.set_aside(name, usual, z)
        if not aside.any():
            return z

        # Labels that are set aside get effects of their own, or they would distort the others'.
        effects = self._effects([*others, (name, tuple(np.flatnonzero(aside)))])
        usual = self._usual(effects | {name: np.full(len(z), effects[name][~aside][0])})
        return np.where(aside, z, self._against_the_rest(name, usual, aside))

    def set_aside(self, name: str, usual: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Which labels are no part of the rest.

        The clearly worse are taken out, the worst first, until the rest do as well as the median
        label. Going further would judge every label against the best.
        """
        column = self.columns[name]
        surplus = column.successes - np.bincount(column.codes, self.weight * usual)
        mean_surplus = divide_or_zero(surplus, column.weight)
        order = np.argsort(mean_surplus)
        weight_left = sum_from_here_on(column.weight[order])
        median = mean_surplus[order][weight_left >= weight_left[0] / 2][-1]

        drags_down = np.zeros(len(z), bool)
        drags_down[order] = sum_from_here_on(surplus[order]) < median * weight_left
        return drags_down & (z <= -self.threshold)

    def _against_the_rest(self, name: str, usual: np.ndarray, aside: np.ndarray) -> np.ndarray:
        column = self.columns[name]
        expected = self.expected(name, usual, aside)
        size = column.weight / column.design_effect
        rest = _of_the_rest(column.weight, aside) / column.design_effect

        # A label is moved half a run towards what is expected. Only a worse label can be blamed,
        # so only that is also credited with all that open runs and a sampler may hide.
        doubt = CONTINUITY_CORRECTION * column.design_effect
        at_best = column.successes + column.hope + doubt + self.missed
        best = divide_or_zero(at_best, column.weight + self.missed)
        worst = divide_or_zero(column.successes - doubt, column.weight)
        return signed_root(np.clip(expected, worst, best), size, expected, rest)

    def expected(self, name: str, usual: np.ndarray, aside: np.ndarray) -> np.ndarray:
        """Each label's `usual` rate, with its odds moved as far as the rest's differ from usual."""
        column = self.columns[name]
        own_usual = np.bincount(column.codes, self.weight * usual)
        rest = _of_the_rest(column.weight, aside)
        rest_rate = divide_or_zero(_of_the_rest(column.successes, aside), rest)
        rest_usual = divide_or_zero(_of_the_rest(own_usual, aside), rest)
        return tilt(divide_or_zero(own_usual, column.weight), _odds(rest_rate) / _odds(rest_usual))

    def usual_beside(self, name: str, entered: tuple[str, ...], suspects: np.ndarray) -> np.ndarray:
        """Each cell's rate with an ordinary label in one column, by a fit to all that entered."""
        effects = self._effects([self._control(other, entered, name) for other in entered])
        weight = self.columns[name].weight.copy()
        weight[suspects] = 0.0
        ordinary = divide_or_zero(weight @ effects[name], weight.sum())
        return self._usual(effects | {name: np.full(len(weight), ordinary)})

    def _control(self, name: str, entered: tuple[str, ...], tested: str) -> _Control:
        """How one of the entered columns is held equal while another is tested.

        A region cannot differ with all its customers held equal. It can with its one bad customer
        set aside. So of a column that subdivides the tested one, only labels that stand out count.
        """
        column = self.columns[name]
        subdivides = name != tested and _subdivides(column.codes, self.columns[tested].codes)
        if not subdivides and len(column.weight) <= MANY_LABELS:
            return name, None
        z = self.z(name, entered[: entered.index(name)])
        return name, tuple(np.flatnonzero(np.abs(z) >= self.threshold))

    def _usual(self, effects: dict[str, np.ndarray]) -> np.ndarray:
        """Each cell's rate, given the effect of each label of some columns."""
        log_odds = np.zeros(len(self.weight))
        for name, its_effects in effects.items():
            log_odds += its_effects[self.columns[name].codes]
        return tilt(np.array(self.rate), np.exp(log_odds))

    def _effects(self, controls: list[_Control]) -> dict[str, np.ndarray]:
        """`_fit`, which is done once for each set of controls."""
        key = frozenset(controls)
        if key not in self._fits:
            self._fits[key] = self._fit(controls) if controls else {}
        return self._fits[key]

    def _fit(self, controls: list[_Control]) -> dict[str, np.ndarray]:
        """The effect of each label of some columns on the log-odds."""
        levels = {}
        for name, only in controls:
            codes = np.arange(len(self.columns[name].weight))
            levels[name] = codes if only is None else (codes + 1) * np.isin(codes, only)
        by_cell = [level[self.columns[name].codes] for name, level in levels.items()]

        # The fit needs only a row of successes and a row of losses for each combination.
        combination = crossed(*by_cell)
        first_cell = first_rows(combination)
        successes = np.bincount(combination, self.successes)
        losses = np.bincount(combination, self.weight) - successes
        value = np.repeat([1.0, 0.0], len(first_cell))
        factors = [Factor(np.tile(codes[first_cell], 2), PRIOR_VARIANCE) for codes in by_cell]
        usual = np.full(len(value), self.rate)
        effects = fit_effects(value, usual, np.append(successes, losses), factors)
        return {name: effect[levels[name]] for name, effect in zip(levels, effects, strict=True)}


def _of_the_rest(totals: np.ndarray, aside: np.ndarray) -> np.ndarray:
    """For each label, the total of the others that are not set aside."""
    counted = totals * ~aside
    return counted.sum() - counted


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
    if sample.job is None:
        return 0.0
    squares = (sample.count * residual**2).sum()
    products = (np.bincount(sample.job, sample.count * residual) ** 2).sum() - squares
    pairs = (np.bincount(sample.job, sample.count) ** 2).sum() - sample.total_count
    return float(np.clip(products / pairs / (squares / sample.total_count), 0, 1))


def _effect_of_jobs(cohort: Cohort, codes: np.ndarray, correlation: float) -> np.ndarray:
    """Each label's design effect, 1 + correlation · the others of it in a run's job."""
    sample = cohort.sample
    if sample.job is None or not correlation:
        return np.ones(codes.max() + 1)
    pair = crossed(sample.job, codes)
    fellows = np.bincount(pair, sample.count)[pair] - 1
    runs = np.bincount(codes, sample.count)
    return 1 + correlation * divide_or_zero(np.bincount(codes, sample.count * fellows), runs)
