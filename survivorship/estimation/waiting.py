"""How much longer open runs will take: to leave the queue, and then to end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero, epoch_seconds, sum_from_here_on
from .cohort import QUEUED, Cohort
from .life_table import CENSORED, SUCCEEDED
from .sample import Sample
from .shrinkage import nested_groups, own_evidence, shrink


class Queue(NamedTuple):
    """For each open row, seconds in the queue. NaN if it is not queued, or if that is not known."""

    waited: np.ndarray
    wait_left: np.ndarray


def queue_of(cohort: Cohort) -> Queue:
    """The queue has a life table of its own, in which a run still queued is censored."""
    queued = cohort.phase == QUEUED
    queue = Queue(np.full(len(queued), np.nan), np.full(len(queued), np.nan))
    as_of = cohort.runs.as_of
    if not queued.any() or not cohort.has("created_at") or as_of is None:
        return queue

    # A run leaves the queue by starting, or by being ended before it starts.
    sample = cohort.sample
    created = epoch_seconds(cohort.column("created_at"))
    left_queue = np.fmin(sample.start, epoch_seconds(cohort.column("ended_at")))
    wait = (left_queue - created).clip(0)
    event = np.full(len(sample), SUCCEEDED, np.int8)

    rows = cohort.open_rows[queued]
    wait[rows] = as_of.timestamp() - created[rows]
    event[rows] = CENSORED
    waits = Sample(wait, event, sample.success, sample.count, sample.weight, start=created)
    queue.waited[queued] = wait[rows]
    queue.wait_left[queued] = mean_residual_life(waits)
    return queue


def time_left(cohort: Cohort, queue: Queue) -> np.ndarray:
    """For each open row, the mean seconds until it ends if it does, with any wait in the queue."""
    seconds = np.full(len(cohort.open_rows), np.nan)
    if cohort.is_censored.any():
        seconds[cohort.is_censored] = mean_residual_life(cohort.sample)
    seconds[cohort.stuck] = np.nan
    return seconds + np.nan_to_num(queue.wait_left)


def mean_residual_life(sample: Sample) -> np.ndarray:
    """E[duration - age | it ends after age] for each censored row, shrunk over groups.

    It is NaN for a row older than every ended run.
    """
    seconds = _from_life_table(sample)
    for group in nested_groups(sample):
        own = _from_life_table(group.sample)
        seconds[group.members] = shrink(own, seconds[group.members], own_evidence(group.sample))
    return np.where(sample.ended_after(sample.ages) > 0, seconds.clip(0), np.nan)


def _from_life_table(sample: Sample) -> np.ndarray:
    table = sample.life_table
    ending = np.diff(table.incidence(sample.has_verdict), prepend=0.0)
    next_slot = table.slots_passed(sample.ages)
    ending_later = np.append(sum_from_here_on(ending), 0.0)[next_slot]
    their_seconds = np.append(sum_from_here_on(ending * table.time), 0.0)[next_slot]
    return divide_or_zero(their_seconds, ending_later) - sample.ages.clip(0)
