"""Jobs: the attempts at one piece of work, and how often the first and the last succeed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..runs import OPEN
from .cohort import Cohort
from .grouping import cluster_codes
from .intervals import Share
from .life_table import SUCCEEDED
from .variance import weighted_share


@dataclass(frozen=True, eq=False)
class Jobs:
    """The rows of a cohort, job by job and within each job attempt by attempt."""

    #: The rows in that order. The two arrays below follow it.
    order: np.ndarray
    opens_a_job: np.ndarray

    @cached_property
    def job(self) -> np.ndarray:
        """The number of each attempt's job."""
        return np.cumsum(self.opens_a_job) - 1

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row of each job's first attempt in the export."""
        return self.order[self.opens_a_job]

    @cached_property
    def last_rows(self) -> np.ndarray:
        """The row of each job's latest attempt."""
        return self.order[np.append(self.opens_a_job[1:], True)]

    def first_row_for_each(self) -> np.ndarray:
        """For each row of the cohort, the row of its job's first attempt."""
        first = np.empty(len(self.order), int)
        first[self.order] = self.first_rows[self.job]
        return first

    def rows_after(self, marked: np.ndarray) -> np.ndarray:
        """The rows that come after a marked row of the same job."""
        marks = marked[self.order]
        marks_before = np.cumsum(marks) - marks
        in_earlier_jobs = marks_before[self.opens_a_job][self.job]
        return self.order[marks_before > in_earlier_jobs]


def jobs_of(cohort: Cohort) -> Jobs:
    """Attempts share a `job_id`, or else a `run_id`. They are ordered by `attempt`, or by start."""
    sample = cohort.sample
    job = sample.cluster
    if job is None:
        # Workflows may number their runs alike.
        workflow = cohort.workflow_codes()
        job = cluster_codes(cohort.column("run_id")) * (int(workflow.max()) + 1) + workflow

    # A run that does not raise the attempt's number, or that follows a success, is new work.
    if cohort.has("attempt"):
        attempt = np.asarray(cohort.column("attempt"))
        order = np.lexsort([sample.start, attempt, job])
        is_new_work = np.diff(attempt[order]) == 0
    else:
        order = np.lexsort([sample.start, job])
        is_new_work = cohort.outcome[order][:-1] == SUCCEEDED
    is_another_job = np.diff(job[order]) != 0
    return Jobs(order, opens_a_job=np.append(True, is_another_job | is_new_work))


def attempts_are_unlinked(cohort: Cohort) -> bool:
    """Whether later attempts exist, but nothing says which jobs they belong to."""
    table = cohort.runs.table
    if "attempt" not in table or "job_id" in table:
        return False
    return table["attempt"].nunique() > 1 and not table["run_id"].dropna().duplicated().any()


class JobRates(NamedTuple):
    """How often jobs succeed, and how many there are."""

    first_attempt: Share
    in_the_end: Share
    #: In the end, among the retried jobs whose first attempt did not succeed.
    rescued: Share
    jobs: int
    retried: int
    #: Jobs whose first attempt is not in the export.
    overwritten: int


def job_rates(cohort: Cohort) -> JobRates:
    """An open attempt counts for its chance, and a missing first attempt as not succeeded."""
    jobs = jobs_of(cohort)
    values = cohort.values()
    overwritten = _first_attempt_is_missing(cohort, jobs)
    retried = (jobs.first_rows != jobs.last_rows) | overwritten

    at_first = values[jobs.first_rows] * ~overwritten
    best_attempt = np.maximum.reduceat(values[jobs.order], np.flatnonzero(jobs.opens_a_job))
    in_the_end = _with_retries_to_come(cohort, jobs, best_attempt)
    needed_a_retry = retried & (at_first < 1)

    count = cohort.sample.count[jobs.first_rows]
    return JobRates(
        first_attempt=_share_of_jobs(cohort, jobs.first_rows, at_first),
        in_the_end=_share_of_jobs(cohort, jobs.last_rows, in_the_end),
        rescued=_share_of_jobs(cohort, jobs.last_rows[needed_a_retry], in_the_end[needed_a_retry]),
        jobs=round(count.sum()),
        retried=round(count[retried].sum()),
        overwritten=round(count[overwritten].sum()),
    )


def _first_attempt_is_missing(cohort: Cohort, jobs: Jobs) -> np.ndarray:
    if not cohort.has("attempt"):
        return np.zeros(len(jobs.first_rows), bool)
    earliest = np.asarray(cohort.column("attempt", jobs.first_rows))
    counts_from = 0 if (earliest == 0).mean() > 0.5 else 1
    return earliest > counts_from


def _with_retries_to_come(cohort: Cohort, jobs: Jobs, chance: np.ndarray) -> np.ndarray:
    """Each job's chance, given that one still going may yet be retried if it fails.

    Such a job is rescued as often as the jobs of past failed attempts have been.
    """
    outcome = cohort.outcome[jobs.order]
    failed = (outcome != SUCCEEDED) & (outcome != OPEN)
    rescue_rate = chance[jobs.job[failed]].mean() if failed.any() else 0.0
    is_going = np.zeros(len(outcome), bool)
    is_going[cohort.open_rows[~cohort.stuck]] = True
    return np.where(is_going[jobs.last_rows], chance + (1 - chance) * rescue_rate, chance)


def _share_of_jobs(cohort: Cohort, rows: np.ndarray, values: np.ndarray) -> Share:
    """The mean of `values` over jobs, each weighted as one of its rows. Jobs are independent."""
    jobs = replace(cohort.sample, cluster=None, groupings=()).take(rows)
    largest_size = np.inf if cohort.is_sampled else jobs.total_count
    return weighted_share(values, jobs.weight, jobs, cohort.z, largest_size)
