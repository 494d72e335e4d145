"""`Sample`: runs as arrays, with the life table, the tail and the groups that questions share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .arrays import constant, largest, take
from .dependence import Batches, StartOrder
from .grouping import in_order_of_code
from .life_table import CENSORED, TIMED_OUT, LifeTable
from .tail import HALF, WELL_SEEN, Tail, read_tail, where_the_tail_begins

#: A group of this many runs can stand on its own life table.
LARGE_GROUP = 30
#: This many runs of one workflow, mostly open, may all be slow. Fewer are judged by the pool.
SMALLEST_BATCH = 3
#: The age of a run that has not started, or whose start is unknown: before every duration.
NOT_STARTED = -1.0


class Group(NamedTuple):
    """Some rows of a sample: their positions in it, and their own sample."""

    rows: np.ndarray
    sample: Sample


@dataclass(frozen=True, eq=False)
class Sample:
    """Right-censored durations with competing outcomes. Every array has one entry a row."""

    #: Seconds until the event, or NaN.
    duration: np.ndarray
    #: How the row leaves the life table: `SUCCEEDED`, `FAILED`, ..., `CENSORED` or `PAST_HOPE`.
    event: np.ndarray
    #: 1 for a success and otherwise 0. A claim that awaits verification has its chance of passing.
    success: np.ndarray
    #: How many runs the row holds, and how many it stands for once sampling is undone.
    count: np.ndarray
    weight: np.ndarray
    #: When it started, in seconds since 1970, or NaN.
    start: np.ndarray
    #: A code shared by the runs of one job, which may fail together.
    cluster: np.ndarray | None = None
    #: Label codes that divide the rows into ever finer groups: workflow, timeout and version.
    groupings: tuple[np.ndarray, ...] = ()
    #: The largest sampling weight in the whole export, or zero if all weights are alike.
    heaviest_weight: float = 0.0

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: np.ndarray) -> Sample:
        """The sample of some rows, by position."""
        return Sample(
            duration=self.duration[rows],
            event=self.event[rows],
            success=self.success[rows],
            count=take(self.count, rows),
            weight=take(self.weight, rows),
            start=take(self.start, rows),
            cluster=None if self.cluster is None else self.cluster[rows],
            groupings=tuple(codes[rows] for codes in self.groupings),
            heaviest_weight=self.heaviest_weight,
        )

    @cached_property
    def total_count(self) -> float:
        """The number of runs recorded."""
        return float(self.count.sum())

    @cached_property
    def total_weight(self) -> float:
        """The number of runs that they stand for."""
        return float(self.weight.sum())

    @property
    def weight_in_runs(self) -> np.ndarray:
        """Each row's weight, scaled so that all of them add up to the runs recorded."""
        return self.weight * (self.total_count / self.total_weight)

    @cached_property
    def censored(self) -> np.ndarray:
        """The positions of the censored rows."""
        return np.flatnonzero(self.event == CENSORED)

    @cached_property
    def ages(self) -> np.ndarray:
        """The age of each censored row, or `NOT_STARTED`."""
        age = self.duration[self.censored]
        return np.where(np.isnan(age), NOT_STARTED, age)

    @property
    def has_verdict(self) -> np.ndarray:
        """Which rows succeeded, failed, timed out or were aborted."""
        return self.event < CENSORED

    @cached_property
    def job(self) -> np.ndarray | None:
        """`cluster` numbered from 0, or None if there is only one job or every run has its own."""
        if self.cluster is None:
            return None
        job, clusters = pd.factorize(self.cluster)
        return job if 1 < len(clusters) < self.total_count else None

    @property
    def cluster_count(self) -> int | None:
        """The number of codes in `job`, or None."""
        return None if self.job is None else int(self.job.max()) + 1

    @cached_property
    def longest_ended(self) -> float:
        """The longest duration of a run with a verdict, or NaN."""
        return largest(self.duration, self.has_verdict)

    @cached_property
    def start_order(self) -> StartOrder:
        """The starts in order."""
        return StartOrder(self.start, self.count)

    @cached_property
    def batches(self) -> Batches:
        """The rows in blocks of consecutive starts, for batch means."""
        return Batches(self.start_order, self.count)

    @cached_property
    def life_table(self) -> LifeTable:
        """The life table of all the rows, pooled."""
        return LifeTable(self.duration, self.event, self.weight, exact=False)

    @property
    def needs_life_table(self) -> bool:
        """Whether there are censored rows, and timed endings to judge them by."""
        return len(self.censored) > 0 and bool(self.life_table.events.any())

    @cached_property
    def success_incidence(self) -> np.ndarray:
        """F, the share of runs that have succeeded by each time in the life table."""
        return self.life_table.incidence(self.success)

    @cached_property
    def slots_passed(self) -> np.ndarray:
        """How many slots of the life table each censored row has passed."""
        return self.life_table.slots_passed(self.ages)

    def ended_after(self, ages: np.ndarray | float) -> np.ndarray:
        """How many runs with a verdict outlasted each of `ages`: the evidence on a run that old."""
        return self._ended_from_slot[self.life_table.slots_passed(ages)]

    @property
    def ended_later(self) -> np.ndarray:
        """`ended_after` the age of each censored row."""
        return self._ended_from_slot[self.slots_passed]

    @cached_property
    def _ended_from_slot(self) -> np.ndarray:
        return self.life_table.sum_from_each_slot(self.count * self.has_verdict)

    @property
    def hung_longer(self) -> np.ndarray:
        """For each censored row, how many open runs are older than it and than any that ended."""
        if self.tail.may_be_slow:
            return np.zeros(len(self.censored))
        hung = np.flatnonzero(self.duration > self.longest_ended)
        return self.life_table.sum_from_each_slot(self.count[hung], hung)[self.slots_passed]

    def age_reached_by(self, runs: int) -> float:
        """The oldest age that this many runs have reached, or the youngest if there are fewer."""
        table = self.life_table
        if not len(table.time):
            return 0.0

        # Every slot holds a run, so only the last few slots need counting.
        first = max(len(table.time) - runs, 0)
        oldest = np.flatnonzero(table.slot >= first)
        at_risk = table.sum_from_each_slot(self.count[oldest], oldest)[first:]
        slots_with_enough = int(np.count_nonzero(at_risk >= runs))
        return float(table.time[max(first + slots_with_enough - 1, 0)])

    @cached_property
    def tail(self) -> Tail:
        """What becomes of the runs that outlast the life table."""
        table = self.life_table
        age = where_the_tail_begins(table, self.age_reached_by(WELL_SEEN), self.total_count)
        return read_tail(table, self.success_incidence, age, self._timeout_shown())

    def _timeout_shown(self) -> float:
        """The age of the longest timed-out run if none finished that late, or else infinity."""
        last_timeout = largest(self.duration, self.event == TIMED_OUT)
        if np.isnan(last_timeout):
            return np.inf
        finished_as_late = (self.event < TIMED_OUT) & (self.duration >= last_timeout)
        return np.inf if finished_as_late.any() else last_timeout

    @property
    def is_young_batch(self) -> bool:
        """Whether these are several runs, that may all be slow, so that silence proves nothing."""
        return self.total_count >= SMALLEST_BATCH and self.tail.may_be_slow

    def subgroups(self) -> Iterator[Group]:
        """The groups of the first grouping that divides these rows.

        A group is left out unless it has a censored row to judge, and something to judge it by:
        a run with a verdict, or enough labelled runs to be a batch.
        """
        if not len(self.censored):
            return
        depth = self._first_dividing_grouping()
        if depth is None:
            return
        labels = self.groupings[depth]
        order, firsts = in_order_of_code(labels)
        event = self.event[order]
        has_censored = np.logical_or.reduceat(event == CENSORED, firsts)
        has_ended = np.logical_or.reduceat(event < CENSORED, firsts)
        runs = np.add.reduceat(take(self.count, order), firsts)
        is_batch = (runs >= SMALLEST_BATCH) & (labels[order[firsts]] >= 0)
        edges = [*firsts.tolist(), len(self)]
        for group in np.flatnonzero(has_censored & (has_ended | is_batch)):
            rows = order[edges[group] : edges[group + 1]]
            yield self._group(rows, self.groupings[depth + 1 :])

    @cached_property
    def top_groups(self) -> list[Group]:
        """`subgroups()`, kept. Finer groups are rebuilt, as keeping them would double memory."""
        return list(self.subgroups())

    @cached_property
    def strata(self) -> list[Group]:
        """All the rows, divided into each large top group and one group of the rest."""
        strata = [group for group in self.top_groups if group.sample.total_count >= LARGE_GROUP]
        if not strata:
            return [Group(np.arange(len(self)), self)]
        left_over = np.ones(len(self), bool)
        for stratum in strata:
            left_over[stratum.rows] = False
        if left_over.any():
            strata.append(self._group(np.flatnonzero(left_over), groupings=()))
        return strata

    @cached_property
    def mass(self) -> np.ndarray:
        """The share of all runs that each ended row stands for. Weight moves within strata."""
        weights = [stratum.sample.redistributed_weight for stratum in self.strata]
        return self.join_strata(weights) / self.total_weight

    @property
    def is_mostly_unresolved(self) -> bool:
        """Whether the ended runs stand for less than half of all runs."""
        if self.weight[self.censored].sum() < self.total_weight / 2:
            return False  # they stand at least for themselves, so `mass` is not needed
        return bool(1 - self.mass.sum() > HALF)

    def join_strata(self, values: list[np.ndarray]) -> np.ndarray:
        """One value a row, from an array for each of `strata`."""
        if len(values) == 1:
            return values[0]
        joined = np.empty(len(self))
        for stratum, its_values in zip(self.strata, values, strict=True):
            joined[stratum.rows] = its_values
        return joined

    @cached_property
    def redistributed_weight(self) -> np.ndarray:
        """Each ended row's weight with what it inherits. A stray stands for itself alone."""
        if not self.needs_life_table:
            return self.weight * (self.event != CENSORED)
        weight = self.life_table.mass() * self.total_weight
        is_stray = (self.duration > self.tail.age) & self.life_table.ended
        weight[is_stray] = self.weight[is_stray]
        return weight

    def _first_dividing_grouping(self) -> int | None:
        for depth, codes in enumerate(self.groupings):
            if (codes != codes[0]).any():
                return depth
        return None

    def _group(self, rows: np.ndarray, groupings: tuple[np.ndarray, ...]) -> Group:
        """A group with only what its life table needs, which saves copying starts and clusters."""
        group = Sample(
            duration=self.duration[rows],
            event=self.event[rows],
            success=self.success[rows],
            count=take(self.count, rows),
            weight=take(self.weight, rows),
            start=constant(np.nan, len(rows)),
            groupings=tuple(codes[rows] for codes in groupings),
            heaviest_weight=self.heaviest_weight,
        )
        return Group(rows, group)
