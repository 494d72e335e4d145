"""One group's share of successes against the others', within strata.

In each stratum, such as a workflow, take the difference between the group and the other runs.
The contrast is the mean of those differences, with Mantel and Haenszel's weights
1 / (1/n₀ + 1/n₁). So a change in the mix of strata is no difference.

The variance is taken within strata too. When two agents try the same tasks, that makes the
comparison a paired one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runs import OUTCOMES
from .cohort import UNVERIFIED, Cohort
from .equal_age import LOSSES, AtAge, at_age
from .evidence import mantel_haenszel_weight
from .grouping import crossed, rows_by_code
from .intervals import Interval, Share, critical_value, newcombe, wilson
from .placebos import Placebos

#: Wilson's interval is too bold about a handful of runs, so each end moves out by half a run.
CONTINUITY_CORRECTION = 0.5
#: A difference smaller than this part of the margin does not matter, however sure it is.
NEGLIGIBLE = 0.2
#: A comparison has settled when fewer of its runs than this share may yet succeed.
SETTLED = 0.05
#: Taking out the means of strata and of groups in turn converges within this many sweeps.
SWEEPS = 5


class Contrast(NamedTuple):
    """One group against the others, in the share that has succeeded at equal age."""

    runs: int
    rate: float = np.nan
    baseline_rate: float = np.nan
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    verdict: str = "too_early"
    #: The outcome that took up most of a real difference.
    moved: str | None = None
    #: The age at which the groups were read. NaN if they have settled.
    age: float = np.nan
    #: The share of the group's runs whose stratum could be compared.
    matched: float = 0.0
    #: Why there is no verdict: `few_runs`, `open_runs`, `swings` or `may_be_faster`.
    doubt: str | None = "open_runs"


class _Sums(NamedTuple):
    """Sums over the runs of each cell or stratum. The weight is w, and the pseudo-value y."""

    runs: np.ndarray
    weight: np.ndarray
    succeeded: np.ndarray
    #: Σw², Σw²y and Σw²y², which give the variance around any mean.
    squares: np.ndarray
    squares_y: np.ndarray
    squares_yy: np.ndarray
    #: The weight that will succeed at any age, and that of the undecided and the borrowed runs.
    in_the_end: np.ndarray
    undecided: np.ndarray
    borrowed: np.ndarray
    #: The successes that claims awaiting verification may lose and gain.
    may_lose: np.ndarray
    may_gain: np.ndarray
    failed: np.ndarray
    timed_out: np.ndarray
    aborted: np.ndarray


class _Side(NamedTuple):
    """One side of a contrast, with its strata in the common mix."""

    sums: _Sums
    #: What a unit of weight in each stratum counts for.
    scale: np.ndarray

    def share(self, sums: np.ndarray) -> float:
        return float((self.scale * sums).sum())

    @property
    def rate(self) -> float:
        return min(max(self.share(self.sums.succeeded), 0.0), 1.0)

    def effective_size(self, fitted: np.ndarray, inflation: np.ndarray) -> float:
        """p(1 - p) / variance, with the variance taken around each stratum's `fitted` rate.

        Runs that all ended alike show no variance, so both parts allow for one more run. For n
        independent runs that is (p(1 - p) + 1/n) / (variance + 1/n²), which is still n.
        """
        sums = self.sums
        residuals = sums.squares_yy - 2 * fitted * sums.squares_y + fitted**2 * sums.squares
        variance = float((self.scale**2 * inflation * residuals).sum())
        decided = max(1 - self.share(sums.undecided), 1 / sums.runs.sum())
        one_run = float((self.scale**2 * sums.squares).sum()) / decided
        return (self.rate * (1 - self.rate) + one_run) / (max(variance, 0.0) + one_run**2)

    def interval(self, size: float, design_effect: float, z: float) -> Share:
        # The design effect widens the whole interval by its root, the correction included.
        correction = CONTINUITY_CORRECTION / size * np.sqrt(design_effect)
        size /= design_effect
        low = wilson(self.rate - correction, size, z).low - self.share(self.sums.may_lose)
        high = wilson(self.rate + correction, size, z).high + self.share(self.sums.may_gain)
        return Share(self.rate, max(low, 0.0), min(high, 1.0))

    def other_outcomes(self) -> np.ndarray:
        """The share in each of `OUTCOMES` but the first."""
        sums = self.sums
        lost = [self.share(part) for part in (sums.failed, sums.timed_out, sums.aborted)]
        return np.array([*lost, 1 - self.rate - sum(lost)])


class Contrasts:
    """The groups of a cohort at one `age`, ready to set any of them against all the others.

    `group` and `stratum` have a code from 0 up for each row.
    """

    def __init__(self, cohort: Cohort, group: np.ndarray, stratum: np.ndarray, age: float) -> None:
        cell = crossed(group, stratum)
        found = at_age(cohort.sample, stratum, cell, age)
        self._age = age if np.isfinite(age) else np.nan
        self._rows_of = rows_by_code(group)

        cell_group = np.zeros(cell.max() + 1, int)
        cell_group[cell] = group
        self._cell_stratum = np.zeros(cell.max() + 1, int)
        self._cell_stratum[cell] = stratum
        self._cells_of = rows_by_code(cell_group)
        self._by_cell = np.array(_sums_by_cell(cohort, cell, found))
        self._by_stratum = np.array([np.bincount(self._cell_stratum, row) for row in self._by_cell])

        fitted = _additive_fit(_Sums(*self._by_cell), [self._cell_stratum, cell_group])
        self._placebos = Placebos(cohort.sample, found.succeeded - fitted[cell])

    def against_the_rest(self, group: int, alpha: float, margin: float) -> Contrast:
        """One group's contrast, with an interval that misses with the chance `alpha`."""
        cells = self._cells_of[group]
        own = self._by_cell[:, cells]
        rest = self._by_stratum[:, self._cell_stratum[cells]] - own
        whole_group = _Sums(*own)
        runs = round(whole_group.runs.sum())
        is_matched = _Sums(*rest).runs > 0
        if not is_matched.any():
            return Contrast(runs)

        new, old = _in_a_common_mix(_Sums(*own[:, is_matched]), _Sums(*rest[:, is_matched]))
        new_size, old_size = _effective_sizes(new, old)
        z = critical_value(alpha)

        def interval(design_effect: float) -> Interval:
            return newcombe(
                new.interval(new_size, design_effect, z), old.interval(old_size, design_effect, z)
            )

        low, high = interval(self._placebos.design_effect(self._rows_of[group]))
        verdict, doubt = _verdict(new, old, Interval(low, high), interval(1.0), margin)
        return Contrast(
            runs=runs,
            rate=new.rate,
            baseline_rate=old.rate,
            difference=new.rate - old.rate,
            low=low,
            high=high,
            verdict=verdict,
            moved=_what_moved(new, old) if verdict in ("worse", "better") else None,
            age=self._age,
            matched=float(new.sums.weight.sum() / whole_group.weight.sum()),
            doubt=doubt,
        )


def _sums_by_cell(cohort: Cohort, cell: np.ndarray, found: AtAge) -> _Sums:
    sample = cohort.sample
    # Only the ratios of weights matter, and tiny ones could not be squared.
    weight = sample.weight_in_runs
    squares = weight * weight / sample.count
    is_claim = cohort.phase == UNVERIFIED
    claims = cohort.open_rows[is_claim]
    chances = cohort.chances.take(is_claim)

    def total(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(cell[rows], values, cell.max() + 1)

    return _Sums(
        total(sample.count),
        total(weight),
        total(weight * found.succeeded),
        total(squares),
        total(squares * found.succeeded),
        total(squares * found.succeeded**2),
        total(weight * np.nan_to_num(cohort.values())),
        total(weight[found.is_undecided], found.is_undecided),
        total(weight[found.is_borrowed], found.is_borrowed),
        total(weight[claims] * (chances.guess - chances.least), claims),
        total(weight[claims] * (chances.most - chances.guess), claims),
        *(total(weight * part) for part in found.lost),
    )


def _additive_fit(cells: _Sums, factors: list[np.ndarray]) -> np.ndarray:
    """Each cell's rate as the sum of an effect for each factor, by least squares."""
    fitted = np.zeros(len(cells.weight))
    for _ in range(SWEEPS):
        for codes in factors:
            left_over = np.bincount(codes, cells.succeeded - cells.weight * fitted)
            fitted += left_over[codes] / np.bincount(codes, cells.weight)[codes]
    return fitted


def _in_a_common_mix(new: _Sums, old: _Sums) -> tuple[_Side, _Side]:
    mix = mantel_haenszel_weight(new.weight, old.weight)
    mix /= mix.sum()
    return _Side(new, mix / new.weight), _Side(old, mix / old.weight)


def _effective_sizes(new: _Side, old: _Side) -> tuple[float, float]:
    """Each side's effective size, around the stratum's mean and the common difference."""
    weight = new.sums.weight + old.sums.weight
    mean = (new.sums.succeeded + old.sums.succeeded) / weight
    difference = new.rate - old.rate

    # Each stratum's mean uses up one of its runs. Wilson's interval allows for one in all.
    runs = new.sums.runs + old.sums.runs
    inflation = runs / (runs - 1) * (runs.sum() - 1) / runs.sum()
    new_size = new.effective_size(mean + difference * old.sums.weight / weight, inflation)
    old_size = old.effective_size(mean - difference * new.sums.weight / weight, inflation)
    return new_size, old_size


def _verdict(
    new: _Side, old: _Side, interval: Interval, if_independent: Interval, margin: float
) -> tuple[str, str | None]:
    """The verdict, and the doubt behind a verdict of `too_early`.

    The baseline's successes that come after this age are out of sight. A group that is ahead by
    less than those may only be faster, and while they are many, any two groups look alike.
    """
    out_of_sight = max(old.share(old.sums.in_the_end) - old.rate, 0.0)
    unknown = out_of_sight + new.share(new.sums.borrowed)
    alike = -margin <= interval.low and interval.high <= margin and unknown <= 2 * margin
    if alike and abs(new.rate - old.rate) < NEGLIGIBLE * margin:
        return "no_difference", None
    if interval.high < 0:
        return "worse", None
    if interval.low > out_of_sight:
        return "better", None
    if alike:
        return "no_difference", None

    if interval.low > 0:
        return "too_early", "may_be_faster"
    if if_independent.high < 0 or if_independent.low > out_of_sight:
        return "too_early", "swings"
    still_going = out_of_sight + new.share(new.sums.undecided)
    return "too_early", "open_runs" if still_going > SETTLED else "few_runs"


def _what_moved(new: _Side, old: _Side) -> str:
    opposite_change = (old.other_outcomes() - new.other_outcomes()) * np.sign(new.rate - old.rate)
    return OUTCOMES[LOSSES[0] + int(np.argmax(opposite_change))]
