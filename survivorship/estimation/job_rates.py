"""How often jobs succeed: at their first attempt, and in the end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import epoch_seconds, ratio
from .backoff import Attempts, chance_of_a_later_success
from .cohort import Cohort
from .intervals import Share
from .jobs import Jobs, is_lost
from .variance import weighted_share


class JobRates(NamedTuple):
    """How often jobs succeed, and how many there are."""

    first_attempt: Share
    in_the_end: Share
    #: In the end, among the retried jobs whose first attempt did not succeed.
    rescued: Share
    jobs: int
    retried: int
    #: Jobs whose first attempt is not in the export: overwritten, or before its window.
    overwritten: int
    began_earlier: int
    #: What the retries still to come add to `in_the_end`.
    to_come: float


def job_rates(cohort: Cohort, jobs: Jobs, began_earlier: np.ndarray) -> JobRates:
    """An open attempt counts for its chance, and a missing first attempt as not succeeded.

    The jobs whose rows are marked as `began_earlier` are left out.
    """
    values = cohort.values()
    lacks_its_first = jobs.earlier_attempts[jobs.opens_a_job] > 0
    retried = ~jobs.closes_a_job[jobs.opens_a_job] | lacks_its_first

    at_first = values[jobs.first_rows] * ~lacks_its_first
    so_far = np.maximum.reduceat(values[jobs.order], np.flatnonzero(jobs.opens_a_job))
    later = (1 - so_far) * _chance_from_retries_to_come(cohort, jobs, values)
    in_the_end = so_far + later

    sample = cohort.sample.take(jobs.first_rows)
    counted = ~began_earlier[jobs.first_rows]

    is_going = np.zeros(len(values), bool)
    is_going[cohort.open_rows[~cohort.stuck]] = True
    first_is_over = ~is_going[jobs.first_rows]
    job_is_over = ~is_going[jobs.order[jobs.closes_a_job]] & (later == 0)

    def share(values: np.ndarray, among: np.ndarray, is_over: np.ndarray) -> Share:
        """A job that is not over counts for a chance, which is no evidence of its own."""
        largest_size = np.inf if cohort.is_sampled else sample.count[among & is_over].sum()
        return weighted_share(values, sample.weight * among, sample, largest_size)

    return JobRates(
        first_attempt=share(at_first, counted, first_is_over),
        in_the_end=share(in_the_end, counted, job_is_over),
        rescued=share(in_the_end, counted & retried & (at_first < 1), job_is_over),
        jobs=round(sample.count[counted].sum()),
        retried=round(sample.count[counted & retried].sum()),
        overwritten=round(sample.count[counted & lacks_its_first].sum()),
        began_earlier=round(sample.count[~counted].sum()),
        to_come=ratio(later[counted] @ sample.weight[counted], sample.weight[counted].sum()),
    )


def _chance_from_retries_to_come(cohort: Cohort, jobs: Jobs, values: np.ndarray) -> np.ndarray:
    """For each job, the chance that an attempt with no row yet succeeds, if no earlier one does."""
    if jobs.opens_a_job.all() or cohort.runs.as_of is None:
        return np.zeros(len(jobs.first_rows))
    now = cohort.runs.as_of.timestamp()
    end = epoch_seconds(cohort.column("ended_at"))[jobs.order]

    # A retry appears when it is created, unless it keeps the creation time of its job.
    appeared = np.fmin(cohort.sample.start[jobs.order], now)
    if cohort.has("created_at"):
        created = epoch_seconds(cohort.column("created_at"))[jobs.order]
        appeared = np.where(created >= np.append(np.nan, end[:-1]), created, appeared)
    waited_until = np.where(jobs.closes_a_job, now, np.append(appeared[1:], now))

    attempts = Attempts(
        earlier=jobs.earlier_attempts,
        value=values[jobs.order],
        weight=cohort.sample.weight[jobs.order],
        lost=is_lost(cohort)[jobs.order],
        retried=~jobs.closes_a_job,
        wait=(waited_until - end).clip(0),
    )
    return chance_of_a_later_success(attempts)[jobs.closes_a_job]
