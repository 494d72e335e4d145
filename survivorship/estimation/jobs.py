"""Jobs: which runs are attempts at one piece of work, and in what order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runs import OPEN
from .arrays import epoch_seconds, largest
from .cohort import Cohort
from .grouping import cluster_codes
from .life_table import SUCCEEDED

#: Fewer successes than this that are followed by another run of their id may be reruns by hand.
SIGN_OF_SIBLINGS = 10


@dataclass(frozen=True, eq=False)
class Jobs:
    """The rows of a cohort, job by job and within each job attempt by attempt."""

    #: The rows in that order. The two arrays below follow it.
    order: np.ndarray
    opens_a_job: np.ndarray
    #: How many attempts came before each one, whether or not they are in the export.
    earlier_attempts: np.ndarray

    @cached_property
    def job(self) -> np.ndarray:
        """The number of each attempt's job."""
        return np.cumsum(self.opens_a_job) - 1

    @cached_property
    def closes_a_job(self) -> np.ndarray:
        """Which attempts are the latest of their job."""
        return np.append(self.opens_a_job[1:], True)

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row of each job's first attempt in the export."""
        return self.order[self.opens_a_job]

    @cached_property
    def _position(self) -> np.ndarray:
        """Where each row of the cohort stands in `order`."""
        return np.argsort(self.order)

    def first_row_for_each(self) -> np.ndarray:
        """For each row of the cohort, the row of its job's first attempt."""
        return self.first_rows[self.job[self._position]]

    def take(self, rows: np.ndarray) -> Jobs:
        """The jobs of `cohort.take(rows)`, where those rows hold whole jobs."""
        order = np.argsort(self._position[rows])
        positions = self._position[rows[order]]
        return Jobs(order, self.opens_a_job[positions], self.earlier_attempts[positions])

    def rows_after(self, marked: np.ndarray) -> np.ndarray:
        """The rows that come after a marked row of the same job."""
        marks = marked[self.order]
        marks_before = np.cumsum(marks) - marks
        in_earlier_jobs = marks_before[self.opens_a_job][self.job]
        return self.order[marks_before > in_earlier_jobs]


def jobs_of(cohort: Cohort) -> Jobs:
    """Attempts share a `job_id`, or else a `run_id`, and need evidence that they are attempts.

    An id alone is none, since the steps of one pipeline share one too.
    """
    if cohort.has("attempt") and not cohort.column("attempt").isna().all():
        return _jobs_by_number(cohort)
    return _jobs_by_sequence(cohort)


def _ids(cohort: Cohort, within_workflow: bool) -> np.ndarray:
    """A code for each row's job id. Workflows may number their runs alike."""
    if not cohort.has("job_id"):
        return _paired(cluster_codes(cohort.column("run_id")), cohort.workflow_codes())
    ids = cluster_codes(cohort.column("job_id"))
    return _paired(ids, cohort.workflow_codes()) if within_workflow else ids


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * (int(second.max()) + 1) + second


def _jobs_by_number(cohort: Cohort) -> Jobs:
    """A retry has its job's id and a higher attempt number."""
    number = np.asarray(cohort.column("attempt"), float)
    counts_from = 0 if (number == 0).sum() > (number == 1).sum() else 1
    earlier = np.nan_to_num(number - counts_from).clip(0)
    start = cohort.sample.start

    def repeats_a_number(ids: np.ndarray, order: np.ndarray) -> bool:
        return bool(((np.diff(ids[order]) == 0) & (np.diff(earlier[order]) == 0)).any())

    # Where an id has two first attempts, it names a pipeline's steps or a job that recurs.
    ids = _ids(cohort, within_workflow=False)
    order = np.lexsort([earlier, ids])
    if repeats_a_number(ids, order):
        ids = _ids(cohort, within_workflow=True)
        order = np.lexsort([earlier, start, ids])

    is_retry = (np.diff(ids[order]) == 0) & (np.diff(earlier[order]) > 0)
    return Jobs(order, np.append(True, ~is_retry), earlier[order])


def _jobs_by_sequence(cohort: Cohort) -> Jobs:
    """A retry has its job's id and workflow, and starts after an attempt that was lost is over."""
    sample = cohort.sample
    ids = _ids(cohort, within_workflow=True)
    order = np.lexsort([sample.start, ids])
    has_next = np.append(np.diff(ids[order]) == 0, False)
    succeeded = cohort.outcome[order] == SUCCEEDED
    lost = is_lost(cohort)[order]

    end = epoch_seconds(cohort.column("ended_at"))[order]
    overlaps = sample.start[order][1:] < end[:-1]
    is_retry = (has_next & lost)[:-1] & ~overlaps
    if _are_siblings(has_next, succeeded, lost):
        is_retry[:] = False

    opens_a_job = np.append(True, ~is_retry)
    position = np.arange(len(order))
    return Jobs(order, opens_a_job, position - np.maximum.accumulate(position * opens_a_job))


def _are_siblings(has_next: np.ndarray, succeeded: np.ndarray, lost: np.ndarray) -> bool:
    """Whether another run of the same id follows a success at least half as often as a loss.

    Retries follow losses. The steps of a pipeline, or the nights of a schedule, follow anything.
    """
    if has_next[succeeded].sum() < SIGN_OF_SIBLINGS or not lost.any():
        return False
    return bool(has_next[succeeded].mean() >= has_next[lost].mean() / 2)


def is_lost(cohort: Cohort) -> np.ndarray:
    """Which rows ended without success, or are stuck."""
    lost = (cohort.outcome != SUCCEEDED) & (cohort.outcome != OPEN)
    lost[cohort.open_rows[cohort.stuck]] = True
    return lost


def attempts_are_unlinked(cohort: Cohort) -> bool:
    """Whether later attempts exist, but nothing says which jobs they belong to."""
    table = cohort.runs.table
    if "attempt" not in table or "job_id" in table:
        return False
    return table["attempt"].nunique() > 1 and not table["run_id"].dropna().duplicated().any()


def began_before_the_export(cohort: Cohort, jobs: Jobs) -> np.ndarray:
    """Which rows belong to a job whose first attempt came before the export's window.

    Such a job is there only because that attempt failed (left truncation). It is known by a
    missing first attempt, when less time had passed in the window than a job's attempts can span.
    An export that keeps only each job's latest attempt shows no span, and loses no job.
    """
    start = cohort.sample.start
    first_start = start[jobs.first_rows]
    longest_span = largest(start[jobs.order] - first_start[jobs.job], default=0.0)
    opening = np.fmin.reduce(start)
    lacks_its_first = jobs.earlier_attempts[jobs.opens_a_job] > 0
    began_before = lacks_its_first & (first_start - opening < longest_span)
    if began_before.all():
        began_before[:] = False  # no job shows where the window opens

    marked = np.empty(len(start), bool)
    marked[jobs.order] = began_before[jobs.job]
    return marked
