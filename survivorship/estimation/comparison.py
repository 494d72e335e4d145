"""Which groups to set against which, and what to hold constant."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .arrays import outline
from .cohort import Cohort
from .contrast import Contrast, Contrasts
from .equal_age import follow_up
from .grouping import crossed
from .sample import Sample

#: A group with fewer runs than this is too small to be a baseline, or to hide the one before it.
SMALLEST_BASELINE = 30
#: The model is held constant only where at least this share of runs can still be compared.
ENOUGH_MATCHED = 0.5


class Curve(NamedTuple):
    """What a comparison keeps of one group's own life table."""

    #: The share that has succeeded by each age, at enough ages to draw it.
    age: np.ndarray
    succeeded: np.ndarray
    runs: float
    #: The oldest age at which the group can be read.
    follow_up: float


def curve_of(group: Sample) -> Curve:
    """The success curve of one group."""
    incidence = group.success_incidence
    points = outline(incidence)
    age = group.life_table.time[points]
    return Curve(age, incidence[points], group.total_count, follow_up(group))


def baselines_in_time(runs: Mapping[Hashable, float]) -> dict[Hashable, Hashable]:
    """For each label but the first, the last one before it that has enough `runs`.

    >>> baselines_in_time({"v1": 500, "v2": 3, "v3": 500, "v4": 500})
    {'v2': 'v1', 'v3': 'v1', 'v4': 'v3'}
    """
    baseline, *later = runs
    baselines = {}
    for label in later:
        baselines[label] = baseline
        if runs[label] >= SMALLEST_BASELINE or runs[baseline] < SMALLEST_BASELINE:
            baseline = label
    return baselines


def newest_that_says_something(contrasts: Mapping[Hashable, Contrast]) -> Hashable:
    """The last label, passing over any whose few runs have no verdict yet."""
    for label, found in reversed(list(contrasts.items())):
        if found.runs >= SMALLEST_BASELINE or found.verdict == "worse":
            return label
    return list(contrasts)[-1]


def worst(contrasts: Mapping[Hashable, Contrast]) -> Hashable:
    """The label that is worse by the most runs, or if none is, the one that is nearest to it."""
    worse = {label: found for label, found in contrasts.items() if found.verdict == "worse"}
    if worse:
        return min(worse, key=lambda label: worse[label].difference * worse[label].runs)
    return min(contrasts, key=lambda label: np.fmin(contrasts[label].high, np.inf))


def contrasts_of(
    whole: Cohort, groups: Sequence[np.ndarray], constant: Sequence[str], age: float | None = None
) -> Contrasts | None:
    """Some groups of rows at one `age`, with the `constant` columns as strata.

    By default that is the age that any of them has reached, which suits groups that run side by
    side. It is None if no timed run has ended to judge open ones by.
    """
    code = np.full(len(whole.sample), -1, np.int32)
    for number, rows in enumerate(groups):
        code[rows] = number
    rows = np.flatnonzero(code >= 0)
    cohort = whole if len(rows) == len(code) else whole.take(rows)
    sample = cohort.sample
    if len(sample.censored) and not sample.needs_life_table:
        return None

    group = code[rows]
    if age is None:
        age = follow_up(sample)
    return Contrasts(cohort, group, _strata(cohort, group, constant), age)


def _strata(cohort: Cohort, group: np.ndarray, constant: Sequence[str]) -> np.ndarray:
    """A code for each row's workflow, and for its model unless the groups differ in that."""
    stratum = np.zeros(len(group), np.int64)
    if "workflow" in constant:
        stratum = crossed(stratum, cohort.column("workflow").codes)
    if "model" in constant:
        finer = crossed(stratum, cohort.column("model").codes)
        if _overlap(group, finer) >= ENOUGH_MATCHED * _overlap(group, stratum):
            return finer
    return stratum


def _overlap(group: np.ndarray, stratum: np.ndarray) -> int:
    """The number of rows that are not in the largest group of their stratum."""
    cell = crossed(stratum, group)
    largest = np.zeros(stratum.max() + 1, int)
    np.maximum.at(largest, stratum, np.bincount(cell)[cell])
    return len(group) - int(largest.sum())
