"""How many of the open runs will succeed, with a prediction interval."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero
from .bounds import Chances
from .chances import chances_of_success
from .cohort import Cohort
from .intervals import Z
from .shrinkage import PRIOR_RUNS
from .variance import kish_size
from .waiting import queue_of


class Prediction(NamedTuple):
    """A number of successes, with its 95% prediction interval."""

    expected: float
    low: float
    high: float


class Outlook:
    """What a whole export says about its open runs, which the forecast of any group then sums.

    `horizons` are the seconds after the export to forecast for, besides "ever".
    """

    def __init__(self, whole: Cohort, horizons: list[float]) -> None:
        self._whole = whole
        self._evidence = _evidence(whole)
        self._chances = dict(zip(horizons, _chances_within(whole, horizons), strict=True))
        self._chances[np.inf] = whole.chances

    def predict(self, cohort: Cohort) -> dict[float, Prediction]:
        """The successes among the followed open runs of a cohort, within each horizon and ever."""
        rows = cohort.in_table(cohort.open_rows[cohort.is_followed])
        among_open = np.searchsorted(self._whole.open_rows, rows)
        return {
            horizon: self._prediction(rows, chances.take(among_open), self._evidence[among_open])
            for horizon, chances in self._chances.items()
        }

    def _prediction(self, rows: np.ndarray, chances: Chances, evidence: np.ndarray) -> Prediction:
        weight = self._whole.sample.weight[rows]
        expected = float(weight @ chances.guess)
        if np.isnan(expected) or not len(rows):
            return Prediction(expected, 0.0, float(weight.sum()))

        # Luck goes around both bounds, to the nearest whole run.
        variance = self._variance(rows, chances, evidence)
        error = Z * np.sqrt(variance)
        low = np.floor(weight @ chances.least - error + 0.5)
        high = np.ceil(weight @ chances.most + error - 0.5)

        # The interval holds the whole numbers on either side of the expectation, if they can occur.
        possible = weight @ (chances.most > 0)
        low = min(max(low, 0.0), np.floor(expected + 1e-9))
        high = min(max(high, np.ceil(expected)), possible)
        return Prediction(expected, float(low), float(high))

    def _variance(self, rows: np.ndarray, chances: Chances, evidence: np.ndarray) -> float:
        """The variance from the runs' own luck, from error in their chances, and from bursts."""
        weight = self._whole.sample.weight[rows]
        count = self._whole.sample.count[rows]

        # A chance of 0 or 1 that rests on few runs is no certainty, so add half a run each way
        # (Jeffreys' prior), unless the run is past hope.
        runs = evidence.clip(max=1e9)
        p = np.where(chances.most > 0, (chances.guess * runs + 0.5) / (runs + 1), 0.0)
        deviation = np.sqrt(p * (1 - p)) * weight / count

        luck = count @ deviation**2
        # All chances come from one history, so their errors add up before they are squared.
        estimation_error = (count @ (deviation / np.sqrt(evidence))) ** 2
        from_bursts = self._whole.bursts.added_variance(rows, deviation, count)
        return float(luck + estimation_error + from_bursts)


def _evidence(whole: Cohort) -> np.ndarray:
    """For each open row, the effective number of runs that its chance rests on."""
    sample = whole.sample
    evidence = np.full(len(whole.open_rows), np.inf)
    if whole.is_censored.any():
        evidence[whole.is_censored] = sample.ended_later
    worth_of_a_run = kish_size(sample.weight, sample.count) / sample.total_count
    return evidence * worth_of_a_run + PRIOR_RUNS


def _chances_within(whole: Cohort, horizons: list[float]) -> list[Chances]:
    """Each open row's chance of success within each horizon.

    It is the row's chance of ever succeeding, times the part of that which the life table puts
    within the horizon.
    """
    censored = whole.is_censored
    if censored.any() and not np.isnan(whole.chances.guess).any():
        parts = _parts_within(whole, horizons)
    else:
        parts = [Chances.alike(1, guess=1.0, least=1.0, most=1.0)] * len(horizons)

    ever = whole.chances
    within = []
    for of_censored in parts:
        # Nothing says when a claim will be verified, so only its upper bound counts it.
        part = Chances.alike(len(censored), guess=0.0, least=0.0, most=1.0)
        part.put(censored, of_censored)
        chances = Chances(ever.guess * part.guess, ever.least * part.least, ever.most * part.most)
        within.append(chances.tidied())
    return within


def _parts_within(whole: Cohort, horizons: list[float]) -> list[Chances]:
    """For each horizon, the part of each censored row's chance that falls within it."""
    ages = whole.sample.ages
    wait_left = np.nan_to_num(queue_of(whole).wait_left)[whole.is_censored]

    # One pass over the groups serves all horizons. Each is a row here, and the last is "ever".
    ahead = np.array([*horizons, np.inf])[:, None]
    age_then = np.where(ages < 0, ahead - wait_left, ages + ahead).clip(min=ages)
    by_then = chances_of_success(whole.sample, until=age_then)
    *soon, ever = (Chances(*row) for row in zip(*by_then, strict=True))

    parts = []
    for horizon, chances in zip(horizons, soon, strict=True):
        part = Chances(
            guess=divide_or_zero(chances.guess, ever.guess).clip(0, 1),
            least=divide_or_zero(chances.least, ever.least).clip(0, 1),
            most=divide_or_zero(chances.most, ever.most).clip(0, 1),
        )
        # An upper bound that the life table did not give could come at any time.
        part.most[ever.most == 0] = horizon > 0
        parts.append(part)
    return parts
