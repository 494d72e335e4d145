"""Waiting: in the queue, from creation to the end, and how much longer open runs will take."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..runs import OPEN
from .arrays import divide_or_zero, epoch_seconds, largest, sum_from_here_on
from .cohort import QUEUED, RUNNING, Cohort
from .durations import Durations, durations_of
from .life_table import CENSORED, SUCCEEDED, TIMED_OUT
from .sample import Sample
from .shrinkage import nested_groups, shrink


def waits_of(cohort: Cohort) -> Sample | None:
    """The time that each run spent in the queue, or None without creation times.

    A run leaves the queue by starting, or by being ended before it starts. Either is the event
    `SUCCEEDED` here. A run that was still queued when last seen is censored.
    """
    if not cohort.has("created_at") or cohort.runs.as_of is None:
        return None
    sample = cohort.sample
    created = epoch_seconds(cohort.column("created_at"))
    until = epoch_seconds(cohort.column("started_at"))

    # A run that is running or has succeeded did start, even if the export does not say when.
    did_start = ~np.isnan(until) | (sample.event == SUCCEEDED)
    did_start[cohort.open_rows[cohort.phase == RUNNING]] = True
    did_start[cohort.open_rows[cohort.phase == QUEUED]] = False
    never_started = np.flatnonzero(~did_start)
    until[never_started] = _last_seen(cohort, never_started)

    event = np.where(~did_start & (cohort.outcome == OPEN), CENSORED, SUCCEEDED).astype(np.int8)
    return replace(
        sample,
        duration=(until - created).clip(0),
        event=event,
        success=(event == SUCCEEDED).view(np.int8),
        start=created,
        groupings=(),
    )


def _last_seen(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """When some rows ended or, if they are open and have no end, were last seen."""
    if not len(rows):
        return np.empty(0)
    ended = epoch_seconds(cohort.column("ended_at", rows))
    seen = epoch_seconds(cohort.column("last_seen_at", rows))
    return np.where(np.isnan(ended) & (cohort.outcome[rows] == OPEN), seen, ended)


def queue_durations(waits: Sample) -> Durations:
    """How long all runs wait. Those that outwait every wait seen are the tail, however many."""
    durations = durations_of(waits, SUCCEEDED)
    still_waiting = max(1 - durations.estimated.seen, 0.0) if len(waits.censored) else 0.0
    estimated = replace(durations.estimated, unseen=still_waiting)
    return replace(durations, estimated=estimated, most_unseen=still_waiting)


def from_creation(cohort: Cohort, waits: Sample) -> Sample:
    """The runs with each duration counted from creation: the wait and the run together.

    A run that is still queued is censored at its wait so far.
    """
    sample = cohort.sample
    duration = waits.duration + sample.duration

    # A run that lacks one of the two goes by its creation and its last sighting.
    lacking = np.flatnonzero(np.isnan(duration))
    created = epoch_seconds(cohort.column("created_at", lacking))
    duration[lacking] = (_last_seen(cohort, lacking) - created).clip(0)

    # An open run with no creation time is at least as old as its start says.
    open_rows = cohort.open_rows
    duration[open_rows] = np.fmax(duration[open_rows], sample.duration[open_rows])
    return replace(sample, duration=duration, start=waits.start)


class Queue(NamedTuple):
    """For each open row, seconds in the queue. NaN if it is not queued, or if that is not known."""

    waited: np.ndarray
    wait_left: np.ndarray


def queue_of(cohort: Cohort) -> Queue:
    """The queue has a life table of its own, in which a run still queued is censored."""
    queued = cohort.phase == QUEUED
    queue = Queue(np.full(len(queued), np.nan), np.full(len(queued), np.nan))
    waits = waits_of(cohort) if queued.any() else None
    if waits is None:
        return queue
    rows = cohort.open_rows[queued]
    queue.waited[queued] = waits.duration[rows]
    queue.wait_left[queued] = mean_residual_life(waits)[np.searchsorted(waits.censored, rows)]
    return queue


def time_left(cohort: Cohort, queue: Queue) -> np.ndarray:
    """For each open row, the mean seconds until it ends if it does, with any wait in the queue."""
    seconds = np.full(len(cohort.open_rows), np.nan)
    if cohort.is_censored.any():
        limits: np.ndarray | float = np.inf
        if cohort.has("timeout"):
            stated = np.asarray(cohort.column("timeout", cohort.sample.censored))
            limits = np.where(np.isnan(stated), np.inf, stated)
        seconds[cohort.is_censored] = mean_residual_life(cohort.sample, limits)
    seconds[cohort.stuck] = np.nan
    return seconds + np.nan_to_num(queue.wait_left)


def mean_residual_life(sample: Sample, limits: np.ndarray | float = np.inf) -> np.ndarray:
    """E[min(duration, limit) - age | it ends after age] for each censored row, shrunk over groups.

    It is NaN for a row older than every ended run.
    """
    groups = list(nested_groups(sample))
    limits = np.broadcast_to(limits, len(sample.censored)).copy()
    for group in groups:
        unstated = group.members[np.isinf(limits[group.members])]
        limit = _limit_shown_by(group.sample)
        limits[unstated[sample.ages[unstated] <= limit]] = limit

    seconds = _from_life_table(sample, limits)
    for group in groups:
        own = _from_life_table(group.sample, limits[group.members])
        evidence = group.sample.ended_later
        seconds[group.members] = shrink(own, seconds[group.members], evidence)
    return np.where(sample.ended_later > 0, seconds.clip(0), np.nan)


def _limit_shown_by(group: Sample) -> float:
    """The age of a group's longest ended run if that run timed out, and otherwise infinity."""
    last_timeout = largest(group.duration, group.event == TIMED_OUT)
    return last_timeout if last_timeout == group.longest_ended else np.inf


def _from_life_table(sample: Sample, limits: np.ndarray) -> np.ndarray:
    table = sample.life_table
    ending = np.diff(table.incidence(sample.has_verdict), prepend=0.0)
    ending_from = np.append(sum_from_here_on(ending), 0.0)
    seconds_from = np.append(sum_from_here_on(ending * table.time), 0.0)

    # The runs that outlasted this run's limit count as if they had been stopped at it.
    ages = sample.ages
    stop = np.maximum(limits, ages).clip(max=largest(table.time, default=0.0))
    now = table.slots_passed(ages)
    then = table.slots_passed(stop)
    their_seconds = seconds_from[now] - seconds_from[then] + stop * ending_from[then]
    left = divide_or_zero(their_seconds, ending_from[now]) - ages.clip(0)
    return left.clip(0, (limits - ages.clip(0)).clip(0))
