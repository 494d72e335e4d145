"""Where groups lie in time, and which runs are the latest."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .cohort import Cohort
from .dependence import StartOrder
from .sample import Sample

#: The bounds on the number of starts that count as recent.
FEWEST_RECENT = 30
MOST_RECENT = 1000
#: More runs than this on one side would slow a check, and hardly sharpen it.
PLENTY = 100_000
#: The recent starts are set against the rest of this many latest ones.
RECENT_HISTORY = 20_000


class Order(NamedTuple):
    """Some labels, and whether each came after the one before it."""

    labels: list[Hashable]
    is_in_time: bool


def order_in_time(sample: Sample, groups: Mapping[Hashable, np.ndarray]) -> Order:
    """The labels by median start if they follow one another, and otherwise as they are given.

    A label follows another if its median start is past the other's upper quartile. So one early
    canary run changes nothing, and labels that take turns have no order.
    """
    median = {}
    upper_quartile = {}
    for label, rows in groups.items():
        found = _start_order_of(sample, rows).quantiles(np.array([0.5, 0.75]))
        median[label], upper_quartile[label] = found
    labels = sorted(groups, key=median.__getitem__)
    follows = [median[later] > upper_quartile[earlier] for earlier, later in pairwise(labels)]
    if np.mean(follows) >= 0.5:
        return Order(labels, is_in_time=True)
    return Order(list(groups), is_in_time=False)


def recent_sizes(sample: Sample) -> list[int]:
    """A tenth of the starts and, since that dilutes a fresh fault, a thirtieth if it differs."""
    starts = sample.start_order.runs
    sizes = {int(np.clip(starts // part, FEWEST_RECENT, MOST_RECENT)) for part in (10, 30)}
    return sorted(sizes, reverse=True)


def earlier_and_recent(sample: Sample, sizes: list[int]) -> list[dict[Hashable, np.ndarray]]:
    """For each size, the rows of that many latest starts and of those before, if there are both."""
    rows = sample.start_order.latest(RECENT_HISTORY)
    splits: list[dict[Hashable, np.ndarray]] = []
    for size in sizes:
        recent = latest(sample, rows, size)
        earlier = np.setdiff1d(rows, recent, assume_unique=True)
        if sample.count[rows].sum() >= 2 * size and len(earlier):
            splits.append({"earlier": earlier, "recent": recent})
    return splits


def latest(sample: Sample, rows: np.ndarray, runs: int) -> np.ndarray:
    """Those of `rows` that hold the latest `runs` runs, and any that started with them."""
    return rows[_start_order_of(sample, rows).latest(runs)]


def _start_order_of(sample: Sample, rows: np.ndarray) -> StartOrder:
    start = np.fmin(sample.start[rows], np.inf)  # a run yet to start is the latest
    return StartOrder(start, sample.count[rows])


def first_starts(cohort: Cohort, start: np.ndarray) -> list[tuple[Hashable, float]]:
    """Each version and its first start, in order. `start` has an entry for each row."""
    if not cohort.has("version"):
        return []
    version = cohort.column("version")
    is_known = (version.codes >= 0) & ~np.isnan(start)
    first = np.full(len(version.categories), np.inf)
    np.minimum.at(first, version.codes[is_known], start[is_known])
    seen = np.flatnonzero(first < np.inf)
    in_order = seen[np.argsort(first[seen], kind="stable")]
    return list(zip(version.categories[in_order].tolist(), first[in_order].tolist(), strict=True))
