"""How long runs take to end in one way, counting the slow ones that are still going."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import divide_or_zero, sum_of_squares
from .intervals import NO_VARIANCE, Interval, Z, wilson
from .life_table import SUCCEEDED
from .sample import Sample
from .tail import Tail
from .variance import kish_size, variance_of

#: A cumulative sum may fall short of the level that it should reach by this much, from rounding.
_ROUNDING = 1e-9
#: A quantile above this one is nearer to the p90 than to the median.
_HIGH_QUANTILE = 0.7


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
        slot = self.cumulative.searchsorted(level * (1 - _ROUNDING))
        return float(self.time[slot]) if slot < len(self.time) else np.nan

    def quantile(self, q: float) -> float:
        """The duration within which the share `q` of the total ends."""
        return self.time_to_reach(q * self.total)

    def done_by(self, seconds: float) -> float:
        """How much has ended within `seconds`, apart from the tail."""
        slots = self.time.searchsorted(seconds, side="right")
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
    #: Kish's effective number of the runs that ended this way, under their unequal masses.
    independent_size: float
    sample: Sample
    #: The rows that ended this way and have a duration.
    rows: np.ndarray

    def interval(self, q: float) -> Interval:
        """Woodruff's interval: that of the share below the quantile, read back through the curve.

        The share's interval is the wider of Wald's and Wilson's. The low end takes the tail to be
        empty, and the high end takes it to be as full as it can be.
        """
        size = self.effective_size(q)
        wald_error = Z * np.sqrt(q * (1 - q) / size) if size else 1.0
        share = wilson(q, size)
        seen = self.estimated.seen
        low_level = min(share.low, q - wald_error) * seen
        high_level = max(share.high, q + wald_error) * (seen + self.most_unseen)
        reach = self.estimated.time_to_reach
        return Interval(reach(low_level), reach(high_level))

    def effective_size(self, q: float) -> float:
        """How many independent runs would pin down the share below a quantile as well as these.

        Too few runs lie above a high quantile to show how alike neighbours are, so all the high
        quantiles go by the p90, and the others by the median.
        """
        return self._size_at_p90 if q > _HIGH_QUANTILE else self._size_at_median

    @cached_property
    def _size_at_median(self) -> float:
        return self.independent_size / self._design_effect(0.5)

    @cached_property
    def _size_at_p90(self) -> float:
        return self.independent_size / self._design_effect(0.9)

    def _design_effect(self, q: float) -> float:
        """How many times the likeness of runs in one job or spell multiplies the variance.

        A run that ended this way scores 1 if it is below the quantile, less the share that is.
        An open run gets the score expected at its age. Without that, the latest starts, of which
        only the quick have ended, would look like a quick spell.
        """
        durations = self.estimated
        if len(durations.time) < 2:
            return 1.0
        sample = self.sample
        seconds = durations.time_to_reach(q * durations.seen)
        below = durations.done_by(seconds)
        share = below / durations.seen

        score = np.zeros(len(sample))
        score[self.rows] = (sample.duration[self.rows] <= seconds) - share
        if len(sample.censored):
            slots = np.searchsorted(durations.time, sample.ages, side="right")
            done = np.where(slots > 0, durations.cumulative[slots - 1], 0.0)
            to_come = (below - done).clip(0) - share * (durations.seen - done)
            still_going = sample.life_table.survival_at(sample.ages)
            score[sample.censored] = divide_or_zero(to_come, still_going)

        influence = score * sample.weight / sample.total_weight
        independent = sum_of_squares(influence, sample.count)
        return variance_of(influence, sample) / independent if independent > NO_VARIANCE else 1.0


def durations_of(sample: Sample, event: int) -> Durations:
    """The durations of the runs that end, or will end, by `event`."""
    indicator = sample.success if event == SUCCEEDED else sample.event == event
    rows = np.flatnonzero((indicator > 0) & ~np.isnan(sample.duration))
    in_order = rows[np.argsort(sample.duration[rows])]
    time = sample.duration[in_order]

    # Untimed runs of this outcome are spread over the timed ones.
    seen = float((sample.mass * indicator).sum())
    mass = sample.mass[in_order] * indicator[in_order]
    mass *= seen / (mass.sum() or 1)
    cumulative = np.cumsum(mass)
    size = 0.0
    if len(rows):
        seen = float(cumulative[-1])  # the same, but for rounding
        size = kish_size(mass, sample.count[in_order]) if seen else 0.0

    last_of_ties = np.append(time[1:] > time[:-1], True)[: len(time)]
    distinct = time[last_of_ties]
    unseen, most_unseen = _in_the_tail(sample, event)
    estimated = Distribution(distinct, cumulative[last_of_ties], seen, unseen)
    weight = sample.weight[in_order]
    finished_only = Distribution(distinct, np.cumsum(weight)[last_of_ties], float(weight.sum()))
    return Durations(estimated, finished_only, most_unseen, size, sample, rows)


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
    mass = sample.life_table.mass()[late]
    return float(mass[sample.event[late] == event].sum() / (mass.sum() or 1))


@dataclass(frozen=True, eq=False)
class Deadlines:
    """The chance that a new run succeeds within any deadline."""

    successes: Distribution
    #: How the unseen successes arrive, and the most of them that there can be.
    tail: Tail | None
    most_unseen: float
    #: The longest deadline that the data can speak of.
    known_until: float
    #: The effective number of runs.
    size: float

    def chance_within(self, seconds: float) -> float:
        """The share of all runs that succeed within `seconds`, or NaN if that is not known."""
        if seconds > self.known_until:
            return np.nan
        chance = self.successes.done_by(seconds)
        if self.tail is not None:
            chance += self.successes.unseen * float(self.tail.share_arriving(0.0, seconds))
        return chance

    def interval(self, seconds: float) -> Interval:
        """Wilson's interval, below an empty tail and above one as full as it can be."""
        if self.known_until < 0:
            return Interval(0.0, 1.0)
        least = self.successes.done_by(seconds)
        reaches_the_tail = self.tail is not None and seconds > self.tail.age
        most = least + self.most_unseen if reaches_the_tail else least
        return Interval(wilson(least, self.size).low, wilson(most, self.size).high)


def deadlines_of(successes: Durations, too_early: bool, size: float) -> Deadlines:
    """The deadlines of some runs. `size` is the effective size of their share of successes."""
    sample = successes.sample
    estimated = successes.estimated
    tail = sample.tail if len(sample.censored) else None
    cannot_judge_open_runs = len(sample.censored) and not sample.needs_life_table
    if (estimated.seen > 0 and not len(estimated.time)) or cannot_judge_open_runs:
        known_until = -np.inf
    elif tail is not None and (too_early or sample.is_mostly_unresolved):
        known_until = tail.age
    else:
        known_until = np.inf

    # A share within a deadline is no better known than the share of successes, or their durations.
    if len(estimated.time):
        size = min(size, successes.effective_size(0.5) / estimated.seen)
    return Deadlines(estimated, tail, successes.most_unseen, known_until, size)
