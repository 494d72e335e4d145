"""Each open run's chance: judged by the runs like it, and shrunk towards the pool."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .incidence import CENSORED, divide
from .sample import A_BATCH, OWN_STRATUM, Sample
from .tail import Tail

#: The pool counts as this many runs of a group's own.
PRIOR_RUNS = 4
#: The age of a run that has not started, or whose start is unknown: before everything.
NOT_STARTED = -1.0
#: A function of a sample and some open runs (by position among all open runs). Its last axis is those runs.
Measure = Callable[[Sample, np.ndarray], np.ndarray]


def ages_of(sample: Sample) -> np.ndarray:
    """The ages of a sample's censored rows."""
    return np.nan_to_num(sample.duration[sample.open], nan=NOT_STARTED)


def chances(sample: Sample, ages: np.ndarray) -> np.ndarray:
    """A row for each open run with its chance of success: our guess, at least and at most."""
    return chances_by(sample, ages, np.full((1, len(ages)), np.inf))[0]


def chances_by(sample: Sample, ages: np.ndarray, by: np.ndarray) -> np.ndarray:
    """`chances` of success by some later ages: one table for each row of `by`."""

    def measure(group: Sample, runs: np.ndarray) -> np.ndarray:
        age = ages[runs]
        oldest, fifth = (_under(tail, group, age, by[:, runs]) for tail in group.tails)
        fifth = np.where(age > 2 * group.tails[1].age, oldest, fifth)  # the strays themselves
        guess = (oldest if group.tail is group.tails[0] else fifth)[0]
        return np.array([guess, np.minimum(oldest[1], fifth[1]), np.maximum(oldest[2], fifth[2])])

    return bounded(np.moveaxis(shrunk(sample, ages, measure), 0, -1))


def bounded(chance: np.ndarray) -> np.ndarray:
    """Chances within 0 and 1, with each guess between its bounds."""
    chance = chance.clip(0, 1)
    return np.stack([chance[..., 0], np.fmin.reduce(chance, -1), np.fmax.reduce(chance, -1)], -1)


def _under(tail: Tail, sample: Sample, age: np.ndarray, by: np.ndarray) -> np.ndarray:
    """(F(by) - F(age)) / S(age), with three credits for the tail: our guess, none, and the most."""
    table, now = sample.incidence, np.minimum(age, tail.age)
    seen = table.at(sample.successes, np.minimum(by, tail.age)) - table.at(sample.successes, now)
    credits = (
        tail.successes * tail.arrived(age, by),
        np.zeros(by.shape),
        tail.most * (by > tail.age),
    )
    return divide(seen + np.array(credits), table.alive(now))


def time_left(sample: Sample, ages: np.ndarray) -> np.ndarray:
    """For each open run, the mean further time until it ends, given that it does. NaN past every ended run."""

    def measure(group: Sample, runs: np.ndarray) -> np.ndarray:
        table = group.incidence
        ending = np.diff(table.curve(group.code < CENSORED), prepend=0.0)
        later = np.searchsorted(table.time, ages[runs], side="right")
        mass, seconds = (
            np.append(np.cumsum(x[::-1])[::-1], 0.0)[later] for x in (ending, ending * table.time)
        )
        return (divide(seconds, mass) - ages[runs].clip(0))[None]

    return np.where(sample.outlasting(ages) > 0, shrunk(sample, ages, measure)[0].clip(0), np.nan)


def shrunk(sample: Sample, ages: np.ndarray, measure: Measure) -> np.ndarray:
    """`measure` for every open run: (m * own + 4 * pool) / (m + 4) at each level, from the top down.

    Here m counts the group's ended runs that outlasted the run. With three rows, the last two are
    bounds, and the pool never narrows those of a large group, or of a young batch that it knows little about.
    """
    runs = np.arange(len(sample.open))
    values = measure(sample, runs)

    def descend(parent: Sample, runs: np.ndarray) -> None:
        for rows, group in sample.top_groups if parent is sample else parent.groups():
            members = runs[np.searchsorted(parent.open, rows[group.open])]
            if parent is not sample and not values[..., members].any():
                continue  # their whole workflow gives these runs no chance
            own, pull = (
                measure(group, members),
                PRIOR_RUNS / (_evidence(group, ages[members]) + PRIOR_RUNS),
            )
            mixed = pull * values[..., members] + (1 - pull) * own
            if len(mixed) == 3:
                batch, pooled = (
                    parent is sample and is_young_batch(group),
                    sample.outlasting(ages[members]),
                )
                unbounded = (group.count.sum() >= OWN_STRATUM) | (batch & (pooled < OWN_STRATUM))
                mixed[1] = np.where(unbounded, np.minimum(mixed[1], own[1]), mixed[1])
                mixed[2] = np.where(unbounded, np.maximum(mixed[2], own[2]), mixed[2])
            values[..., members] = mixed
            descend(group, members)

    descend(sample, runs)
    return values


def is_young_batch(group: Sample) -> bool:
    """Whether a group has several runs and most have yet to end, so that its silence proves nothing."""
    return bool(group.count.sum() >= A_BATCH and group.tail.dominant)


def _evidence(group: Sample, ages: np.ndarray) -> np.ndarray:
    """m, except that a run far beyond all of a settled group is judged by that group alone.

    Otherwise a hung run of a quick workflow would borrow hope from a slow one.
    """
    settled = group.outlasting(np.array(NOT_STARTED)) >= OWN_STRATUM and not group.tail.dominant
    return np.where(
        settled & (group.outlasting(ages / 4) == 0) & (ages > 0), np.inf, group.outlasting(ages)
    )
