"""What each run adds to its group's share of successes by some age.

A young group has more open runs than an old one, which is no fault of its own. So groups are read
at the oldest age that both have reached. An open run younger than that is handled in one of two
ways:

- While ten or more runs of its own group and stratum go on past it, it passes its weight to them,
  as in Aalen-Johansen.
- After that, a few runs would speak for many. It then counts for the chance that the runs of all
  the groups give it, which favours none of them.

The result is a *pseudo-value* for each run. Their mean is the share, and they vary as it does.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .chances import chances_of_success
from .grouping import rows_by_code
from .life_table import ABORTED, CENSORED, FAILED, PAST_HOPE, SUCCEEDED, TIMED_OUT, LifeTable
from .sample import Sample

#: A life table is thin where fewer runs than this are at risk.
THIN = 10
LOSSES = (FAILED, TIMED_OUT, ABORTED)


class AtAge(NamedTuple):
    """Where each row stands at some age."""

    #: Its pseudo-value for success.
    succeeded: np.ndarray
    #: Its part in each of `LOSSES`.
    lost: list[np.ndarray]
    #: Which rows are open, and may yet succeed by that age.
    is_undecided: np.ndarray
    #: Which of those count for the chance that all the groups give them.
    is_borrowed: np.ndarray


def follow_up(sample: Sample) -> float:
    """The oldest age at which some runs can be read. It is infinite if they have settled."""
    if not len(sample.censored):
        return np.inf
    tail = sample.tail
    return tail.age if tail.most_successes > 0 or tail.may_be_slow else np.inf


def at_age(sample: Sample, stratum: np.ndarray, cell: np.ndarray, age: float) -> AtAge:
    """Every row at `age`. A `cell` is the runs of one group in one `stratum`."""
    in_time = ~(sample.duration > age)
    succeeded = (sample.success * in_time).astype(float)
    lost = [(in_time & (sample.event == event)).astype(np.float32) for event in LOSSES]
    # A claim fails as far as it is unlikely to pass.
    lost[0] += (sample.event == SUCCEEDED) * (1 - sample.success) * in_time

    is_undecided = np.zeros(len(sample), bool)
    if len(sample.censored):
        pooled = replace(sample, groupings=(stratum,))
        chance = chances_of_success(pooled, until=sample.ages.clip(min=age)).guess
        succeeded[sample.censored] = chance
        is_undecided[sample.censored] = chance > 0

    found = AtAge(succeeded, lost, is_undecided, is_borrowed=is_undecided.copy())
    is_large = np.bincount(cell, sample.count) >= THIN
    needs_table = is_large & (np.bincount(cell, is_undecided) > 0)
    number = np.where(needs_table, np.cumsum(needs_table), 0)
    for rows in rows_by_code(number[cell])[1:]:
        _pass_weight_on(sample.take(rows), rows, found)
    return found


def _pass_weight_on(cell: Sample, rows: np.ndarray, found: AtAge) -> None:
    """Overwrite the entries of one cell's `rows` with those from its own life table."""
    passes_on = found.is_undecided[rows] & ~(cell.duration >= cell.age_reached_by(THIN))
    if cell.count[~np.isnan(cell.duration)].sum() < THIN or not passes_on.any():
        return
    # The other open rows keep their values, so they leave the table by an ending of their own.
    event = np.where((cell.event == CENSORED) & ~passes_on, PAST_HOPE, cell.event)
    table = LifeTable(cell.duration, event, cell.weight, exact=False)

    succeeded = found.succeeded[rows] * ~passes_on
    mass = table.mass()
    share = float((mass * succeeded).sum())
    influence = table.influence(succeeded, share)
    found.succeeded[rows] = share + influence * cell.total_weight / cell.weight
    found.is_borrowed[rows] &= ~passes_on
    for part in found.lost:
        part[rows] = (mass * part[rows]).sum()
