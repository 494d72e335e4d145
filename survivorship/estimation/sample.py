"""`Sample`: runs as arrays, with the life table, the tail and the strata that every question shares."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .incidence import CENSORED, Incidence
from .tail import Tail, tail_at

#: The codes of the ways of ending, in the order of `runs.OUTCOMES`.
SUCCEEDED, FAILED, TIMED_OUT, ABORTED = range(CENSORED)
#: The code of an open run that can no longer succeed. It competes like any other ending.
LOST = 5
#: A group this large gets a life table of its own in intervals and completion times.
OWN_STRATUM = 30
#: This many runs of a workflow, mostly open, may all be slow. Fewer are judged by the pool.
A_BATCH = 3
#: The tail is read twice: at the oldest age, and at the age that this many runs have reached.
ENOUGH_AT_RISK = 5


def constant(value: float, size: int) -> np.ndarray:
    """An array of one value that takes no memory."""
    return np.broadcast_to(value, size)


def split(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code from 0 to the largest."""
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes))[:-1])


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry a row in every array."""

    duration: np.ndarray
    code: np.ndarray
    #: 1 for a success and 0 otherwise; in between for a claim that awaits verification.
    score: np.ndarray
    #: How many runs the row holds, and how many it stands for once sampling is undone.
    count: np.ndarray
    weight: np.ndarray
    #: When it started, in seconds, or NaN.
    start: np.ndarray
    cluster: np.ndarray | None = None
    #: Group codes, from the coarsest grouping to the finest.
    levels: tuple[np.ndarray, ...] = ()
    #: The largest sampling weight in the whole export, or zero if all weights are alike.
    heaviest: float = 0.0

    def take(self, rows: np.ndarray) -> Sample:
        """The sample of some rows, by position."""

        def of(values: np.ndarray) -> np.ndarray:
            return values[rows] if values.strides[0] else values[: len(rows)]

        cluster = None if self.cluster is None else of(self.cluster)
        duration, code, score, count, weight, start = map(
            of, (self.duration, self.code, self.score, self.count, self.weight, self.start)
        )
        return Sample(
            duration,
            code,
            score,
            count,
            weight,
            start,
            cluster,
            tuple(map(of, self.levels)),
            self.heaviest,
        )

    def _group(self, rows: np.ndarray, depth: int) -> Sample:
        """The sample of a group, with only what its life table needs."""
        return replace(
            self, start=constant(np.nan, len(self.code)), cluster=None, levels=self.levels[depth:]
        ).take(rows)

    @cached_property
    def open(self) -> np.ndarray:
        """The positions of the censored rows."""
        return np.flatnonzero(self.code == CENSORED)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def incidence(self) -> Incidence:
        return Incidence(self.duration, self.code, self.weight)

    @cached_property
    def successes(self) -> np.ndarray:
        """The cumulative incidence of success."""
        return self.incidence.curve(self.score)

    @cached_property
    def _ended_later(self) -> np.ndarray:
        table = self.incidence
        ended = np.bincount(table.slot, self.count * (self.code < CENSORED), len(table.time) + 1)[
            :-1
        ]
        return np.append(np.cumsum(ended[::-1])[::-1], 0.0)

    def outlasting(self, ages: np.ndarray) -> np.ndarray:
        """How many ended runs lasted longer than each of `ages`: the evidence on a run of that age."""
        return self._ended_later[np.searchsorted(self.incidence.time, ages, side="right")]

    def age_reached_by(self, runs: int) -> float:
        """The oldest age that `runs` runs have reached, or the youngest if there are not that many."""
        table, slots = self.incidence, len(self.incidence.time)
        first = max(slots - runs, 0)
        oldest = np.flatnonzero((table.slot >= first) & (table.slot < slots))
        at_risk = np.cumsum(np.bincount(table.slot[oldest] - first, self.count[oldest])[::-1])
        return (
            float(table.time[max(slots - 1 - int(np.searchsorted(at_risk, runs)), 0)])
            if slots
            else 0.0
        )

    @cached_property
    def tails(self) -> tuple[Tail, Tail]:
        """The tail read at the oldest age, and at the age that five runs have reached."""
        timeouts, others = (
            np.fmax.reduce(self.duration, where=rows, initial=-1.0)
            for rows in (self.code == TIMED_OUT, self.code < TIMED_OUT)
        )
        limit = timeouts if timeouts > others else np.inf
        oldest, fifth = (
            tail_at(self.incidence, self.successes, self.age_reached_by(n), limit)
            for n in (1, ENOUGH_AT_RISK)
        )
        return oldest, fifth

    @cached_property
    def tail(self) -> Tail:
        """The reading behind the estimate: at the oldest age, unless a few stray rows would decide it."""
        oldest, fifth = self.tails
        # Where the oldest run has ended there is no tail to guess, and it takes more to overrule the data.
        strictness = 1 if oldest.unresolved else 3
        if oldest.age <= 2 * strictness * fifth.age or not len(self.incidence.time):
            return oldest
        strays = self.weight[self.duration > fifth.age].sum() / self.incidence.at_risk[0]
        return (
            fifth
            if fifth.unresolved > strictness * (3 * strays + 10 / self.count.sum())
            else oldest
        )

    def groups(self) -> Iterator[tuple[np.ndarray, Sample]]:
        """At the first level that divides these rows, each group that has an open run and something to go by."""
        depth = next((d for d, level in enumerate(self.levels, 1) if (level != level[0]).any()), 0)
        if not depth or not len(self.open):
            return
        codes, labels = pd.factorize(self.levels[depth - 1])
        size, ended = (
            np.bincount(codes, weights) for weights in (self.count, self.code < CENSORED)
        )
        wanted = np.zeros(len(labels), bool)
        wanted[codes[self.open]] = True
        wanted &= ((size >= A_BATCH) & (labels >= 0)) | (
            ended > 0
        )  # a label below zero is a missing one
        for rows in split(np.where(wanted, np.cumsum(wanted), 0)[codes])[1:]:
            yield rows, self._group(rows, depth)

    @cached_property
    def top_groups(self) -> list[tuple[np.ndarray, Sample]]:
        """`groups()`, kept. Finer groups are rebuilt when needed, as keeping them would double the memory."""
        return list(self.groups())

    @cached_property
    def strata(self) -> list[tuple[np.ndarray | slice, Sample]]:
        """The large groups that have open runs, and all other rows together."""
        large = [
            (rows, group) for rows, group in self.top_groups if group.count.sum() >= OWN_STRATUM
        ]
        if not large:
            return [(slice(None), self)]
        left = np.ones(len(self.code), bool)
        for rows, _ in large:
            left[rows] = False
        rest = np.flatnonzero(left)
        return [*large, *([(rest, self._group(rest, len(self.levels)))] if len(rest) else [])]

    @cached_property
    def mass(self) -> np.ndarray:
        """The share of all runs that each ended row stands for, once open runs pass theirs on in each stratum."""
        mass = np.empty(len(self.code))
        for rows, stratum in self.strata:
            own = stratum.weight * (stratum.code != CENSORED)
            if (
                len(stratum.open) and stratum.incidence.events.any()
            ):  # a stray stands for itself alone
                own = np.where(
                    stratum.duration > stratum.tail.age, own, stratum.incidence.mass * stratum.total
                )
            mass[rows] = own / self.total
        return mass

    @cached_property
    def clusters(self) -> int | None:
        """The number of clusters, if runs are clustered at all."""
        number = 0 if self.cluster is None else len(pd.unique(self.cluster))
        return number if 1 < number < self.count.sum() else None

    def variance(self, influence: np.ndarray) -> float:
        """The variance of an estimate from each row's influence, summed within clusters and then squared."""
        if self.cluster is None or self.clusters is None:
            return float((influence * influence / self.count).sum())
        sums = np.bincount(pd.factorize(self.cluster)[0], influence)
        return float((sums * sums).sum()) * self.clusters / (self.clusters - 1)

    def effective_size(self, share: float, influence: np.ndarray, unseen: float = 0.0) -> float:
        """The number of independent, finished runs that would pin `share` down as well as these do.

        Rare outcomes make the jackknife too hopeful: it sees no risk where nothing has failed yet. So the
        size is held to what the ended runs are worth, unless sampling has made rare outcomes common.
        `unseen` is any further variance.
        """
        variance, squares = (
            self.variance(influence) + unseen,
            (self.mass * self.mass / self.count).sum(),
        )
        worth = float(self.mass.sum() / squares) if squares else 0.0
        if self.heaviest:  # the sampler may just have missed one more heavy run
            variance += (self.heaviest * (1 - share) / self.total) ** 2
        if variance < 1e-24 or not 0 < share < 1:
            worth = (
                min(worth, self.total / self.heaviest) if self.heaviest and share < 0.5 else worth
            )
            return min(worth, 1 / self.variance(self.mass)) if self.clusters and worth else worth
        return min(share * (1 - share) / variance, np.inf if self.heaviest else worth)

    def influence(self, share: float, chance: np.ndarray) -> np.ndarray:
        """Each row's influence on `share`, the share that will ever succeed, given the censored rows' chances."""
        influence = np.empty(len(self.code))
        for rows, stratum in self.strata:
            if len(stratum.open) and stratum.incidence.events.any():
                table, tail = stratum.incidence, stratum.tail
                own = float(table.at(stratum.successes, tail.age)) + tail.successes
                within = table.influence(stratum.score, own, tail.age) * stratum.total
                influence[rows] = within + stratum.weight * (own - share)
            else:
                influence[rows] = stratum.weight * (stratum.score - share)
                unjudged = (
                    np.arange(len(self.code))[rows][stratum.open]
                    if len(stratum.open)
                    else stratum.open
                )
                influence[unjudged] += (
                    self.weight[unjudged] * chance[np.searchsorted(self.open, unjudged)]
                )
        return influence / self.total
