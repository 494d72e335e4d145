"""How long runs take to end in one way, counting the slow ones that are still going."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .intervals import Interval, effective_size, wilson
from .life_table import SUCCEEDED
from .sample import Sample
from .tail import Tail
from .variance import kish_size, variance_of

#: A cumulative sum may fall short of the level that it should reach by this much, from rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Distribution:
    """A distribution of durations, part of which may lie in the tail.

    >>> durations = Distribution(np.array([10.0, 20.0]), np.array([0.5, 0.8]), seen=0.8, unseen=0.2)
    >>> durations.quantile(0.5), durations.quantile(0.9), durations.done_by(15)
    (10.0, nan, 0.5)
    """

    #: The distinct durations, and how much has ended by each.
    time: np.ndarray
    cumulative: np.ndarray
    #: How much ends at the ages seen, and how much we guess will end after them.
    seen: float
    unseen: float = 0.0

    @property
    def total(self) -> float:
        """How much will ever end."""
        return self.seen + self.unseen

    def time_to_reach(self, level: float) -> float:
        """The first duration by which `level` has ended. NaN if that is in the tail."""
        slot = np.searchsorted(self.cumulative, level * (1 - _ROUNDING))
        return float(self.time[slot]) if slot < len(self.time) else np.nan

    def quantile(self, q: float) -> float:
        """The duration within which the share `q` of the total ends."""
        return self.time_to_reach(q * self.total)

    def done_by(self, seconds: float) -> float:
        """How much has ended within `seconds`, apart from the tail."""
        slots = np.searchsorted(self.time, seconds, side="right")
        return float(self.cumulative[slots - 1]) if slots else 0.0


@dataclass(frozen=True, eq=False)
class Durations:
    """The durations of the runs that end in one way."""

    #: In shares of all runs, with each run weighted by its mass.
    estimated: Distribution
    #: With each run counting only for itself, as if no run were open.
    finished_only: Distribution
    #: The most that can end this way in the tail, as a share of all runs.
    most_unseen: float
    #: The rows that ended this way and have a duration, and the mass of each.
    timed: Sample
    mass: np.ndarray

    def interval(self, q: float, z: float) -> Interval:
        """Woodruff's interval: that of the share below the quantile, read back through the curve.

        The share's interval is the wider of Wald's and Wilson's. The low end takes the tail to be
        empty, and the high end takes it to be as full as it can be.
        """
        seen = self.estimated.seen
        reach = self.estimated.time_to_reach
        size = size_of_share(self.timed.duration <= reach(q * seen), self.mass, self.timed)
        wald_error = z * np.sqrt(q * (1 - q) / size) if size else 1.0
        share = wilson(q, size, z)
        low_level = min(share.low, q - wald_error) * seen
        high_level = max(share.high, q + wald_error) * (seen + self.most_unseen)
        return Interval(reach(low_level), reach(high_level))


def size_of_share(marked: np.ndarray, mass: np.ndarray, sample: Sample) -> float:
    """The effective number of runs behind the share of `mass` that is `marked`.

    It is Kish's size, or less where the runs of one job or one spell of time are alike.
    """
    total = mass.sum()
    if not total > 0:
        return 0.0
    share = float(mass[marked].sum() / total)
    influence = mass / total * (marked - share)
    return min(kish_size(mass, sample.count), effective_size(share, variance_of(influence, sample)))


def durations_of(sample: Sample, event: int) -> Durations:
    """The durations of the runs that end, or will end, by `event`."""
    indicator = sample.success if event == SUCCEEDED else sample.event == event
    rows = np.flatnonzero((indicator > 0) & ~np.isnan(sample.duration))
    timed = sample.take(rows)
    order = np.argsort(timed.duration)
    time = timed.duration[order]

    # Untimed runs of this outcome are spread over the timed ones.
    seen = float((sample.mass * indicator).sum())
    mass = sample.mass[rows] * indicator[rows]
    mass *= seen / (mass.sum() or 1)
    cumulative = np.cumsum(mass[order])
    if len(rows):
        seen = float(cumulative[-1])  # the same, but for rounding

    last_of_ties = np.append(time[1:] > time[:-1], True)[: len(time)]
    distinct = time[last_of_ties]
    unseen, most_unseen = _in_the_tail(sample, event)
    estimated = Distribution(distinct, cumulative[last_of_ties], seen, unseen)
    finished = np.cumsum(timed.weight[order])[last_of_ties]
    finished_only = Distribution(distinct, finished, float(timed.weight.sum()))
    return Durations(estimated, finished_only, most_unseen, timed, mass)


def _in_the_tail(sample: Sample, event: int) -> tuple[float, float]:
    """The share of all runs that will end by `event` after every age seen: a guess, and at most."""
    guess = 0.0
    most = 0.0
    for _, stratum in sample.strata:
        if not len(stratum.censored):
            continue
        tail = stratum.tail
        stratum_share = stratum.total_weight / sample.total_weight
        if event == SUCCEEDED:
            guess += stratum_share * tail.successes
            most += stratum_share * tail.most_successes
        else:
            its_part = stratum_share * _part_of_late_losses(stratum, event)
            guess += its_part * (tail.ending - tail.successes)
            most += its_part * tail.most_successes
    return guess, most


def _part_of_late_losses(sample: Sample, event: int) -> float:
    """Of the runs that did not succeed in the last doubling of age, the share that `event` took."""
    late = (sample.event != SUCCEEDED) & (sample.duration > sample.tail.age / 2)
    mass = sample.life_table.mass[late]
    return float(mass[sample.event[late] == event].sum() / (mass.sum() or 1))


@dataclass(frozen=True, eq=False)
class Deadlines:
    """The chance that a new run succeeds within any deadline."""

    successes: Distribution
    #: How the unseen successes arrive, if there are any.
    tail: Tail | None
    #: The longest deadline that the data can speak of.
    known_until: float

    def chance_within(self, seconds: float) -> float:
        """The share of all runs that succeed within `seconds`, or NaN if that is not known."""
        if seconds > self.known_until:
            return np.nan
        chance = self.successes.done_by(seconds)
        if self.tail is not None:
            chance += self.successes.unseen * float(self.tail.share_arriving(0.0, seconds))
        return chance
