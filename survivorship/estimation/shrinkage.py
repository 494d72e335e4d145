"""Judging a run by its own group, as far as that group has evidence, and otherwise by the pool."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero
from .grouping import crossed
from .sample import LARGE_GROUP, NOT_STARTED, Group, Sample

#: The pool counts for as much as this many of a group's own runs.
PRIOR_RUNS = 4
#: A run this many times older than every ended run of a settled group is unlike any of them.
FAR_BEYOND = 4


def shrink(own: np.ndarray, pool: np.ndarray | float, evidence: np.ndarray) -> np.ndarray:
    """(m·own + 4·pool) / (m + 4), where `own` rests on m = `evidence` runs. m may be infinite.

    >>> shrink(own=np.array([1.0]), pool=0.5, evidence=np.array([12])).tolist()
    [0.875]
    """
    pull = PRIOR_RUNS / (evidence + PRIOR_RUNS)
    return pull * pool + (1 - pull) * own


def shrunk_means(
    value: np.ndarray, weight: np.ndarray, count: np.ndarray, groupings: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weighted mean of its finest group, and the `count` that it rests on.

    Each of `groupings` divides the groups so far, and a group's mean is shrunk to its parent's.
    """
    group = np.zeros(len(value), np.int64)
    mean = np.full(len(value), np.average(value, weights=weight))
    evidence = np.full(len(value), count.sum())
    for labels in groupings:
        group = crossed(group, labels)
        own = divide_or_zero(np.bincount(group, weight * value), np.bincount(group, weight))
        evidence = np.bincount(group, count)[group]
        mean = shrink(own[group], mean, evidence)
    return mean, evidence


class NestedGroup(NamedTuple):
    """A workflow, or the runs of a workflow with one timeout or one version."""

    sample: Sample
    #: The positions of its censored rows among those of the whole sample.
    members: np.ndarray
    is_top: bool


def nested_groups(whole: Sample) -> Iterator[NestedGroup]:
    """Every group that has a censored row, each before its own subgroups.

    Shrinking in this order makes each group the pool for the groups inside it.
    """

    def inside(
        parent: Sample, members: np.ndarray, groups: Iterable[Group]
    ) -> Iterator[NestedGroup]:
        for rows, group in groups:
            its_members = members[np.searchsorted(parent.censored, rows[group.censored])]
            yield NestedGroup(group, its_members, is_top=parent is whole)
            yield from inside(group, its_members, group.subgroups())

    return inside(whole, np.arange(len(whole.censored)), whole.top_groups)


def has_no_evidence(group: Sample) -> bool:
    """Whether a group is small and no run outlasted a censored one, so that every m is zero.

    That is so of most small groups, whose one open run has hung.
    """
    return group.total_count < LARGE_GROUP and not (group.duration > group.ages.min()).any()


def own_evidence(group: Sample) -> np.ndarray:
    """For each censored row of a group, m: how many of the group's other runs outlasted it.

    An open run counts as far as it has hung, since one that may yet end tells nothing.

    A run far beyond all of a large, settled group gets an infinite m, so that the group alone
    judges it. Otherwise the first hung run of a quick workflow would borrow hope from a slow one.
    """
    evidence = group.ended_later + group.hung_longer
    if group.ended_after(NOT_STARTED) < LARGE_GROUP or group.tail.may_be_slow:
        return evidence
    far_beyond = (group.ages > 0) & (group.ended_after(group.ages / FAR_BEYOND) == 0)
    return np.where(far_beyond, np.inf, evidence)
