"""What do retries hide, and what do they rescue?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimation.cohort import Cohort
from ..estimation.job_rates import JobRates, job_rates
from ..estimation.jobs import attempts_are_unlinked, began_before_the_export, jobs_of
from ..progress import progress
from ..result import Grouped, Result
from ..runs import Runs
from .asking import By, answer_each, cohort_of, footer_of, groups_of


def retries(runs: Runs, by: By | None = None) -> Retries | Grouped[Retries]:
    """The success rate per first attempt, per attempt and per job, and how often a retry helps.

    Attempts share a `job_id` or a `run_id`. A run is a retry if its `attempt` number is higher.
    Without that column it must be of the same workflow and start after a lost run has ended, in an
    export whose successes are seldom followed so. A job that may yet be retried, because it is
    going or is waiting out a backoff, counts for its chance.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, or several, to answer for each label. A job has the labels of its first
        attempt.

    Returns
    -------
    Retries, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.retries(sv.read_runs(sv.example("agents")))
    >>> found.first_attempt < found.per_job
    True
    """
    with progress("Estimating"):
        cohort = cohort_of(runs)
        runs.need_rows("retries")
        if attempts_are_unlinked(cohort):
            raise InputError(
                "Nothing says which attempts belong to one job. Name that column with "
                "columns={'job_id': ...}, or if each row is a job's latest attempt, "
                "columns={'job_id': 'run_id'}."
            )
        if by is None:
            return retries_of(cohort)

        # Jobs are found in the whole export, which has the most evidence of what its ids mean.
        jobs = jobs_of(cohort)
        began_earlier = began_before_the_export(cohort, jobs)

        def ask(group: Cohort) -> Retries:
            rows = group.in_table(np.arange(len(group.sample)))
            return _retries_of(group, job_rates(group, jobs.take(rows), began_earlier[rows]))

        return answer_each(cohort, by, groups_of(cohort, by, jobs.first_row_for_each()), ask)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Retries(Result):
    """Success per first attempt, per attempt and per job. Open attempts count for their chance.

    Attributes
    ----------
    first_attempt, per_attempt, per_job : float
        The shares that succeed: of first attempts, of all attempts, and of jobs in the end.
    rescued : float
        The share that succeeds in the end, of the retried jobs whose first attempt did not.
    jobs, retried : int
        How many jobs there are, and how many had a retry.
    overwritten : int
        Jobs whose first attempt is not in the export. It is taken not to have succeeded.
    began_earlier : int
        Jobs whose first attempt came before the export's window. They are in it only because
        that attempt failed, so they are left out of all but `per_attempt`.
    to_come : float
        The part of `per_job` that is expected from retries that have no row yet.
    too_early : bool
        Whether open attempts leave the rates undecided.
    rates : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import pandas as pd
    >>> import survivorship as sv
    >>> attempts = pd.DataFrame(
    ...     {"job_id": ["a", "a", "b"], "attempt": [1, 2, 1], "status": ["failed", "ok", "ok"]}
    ... )
    >>> found = sv.retries(sv.read_runs(attempts))
    >>> found.first_attempt, found.per_job
    (0.5, 1.0)
    """

    first_attempt: float
    per_attempt: float
    per_job: float
    rescued: float
    jobs: int
    retried: int
    overwritten: int
    began_earlier: int
    to_come: float
    too_early: bool
    rates: pd.DataFrame

    _summary = ("first_attempt", "per_attempt", "per_job", "rescued", "jobs")

    def to_frame(self) -> pd.DataFrame:
        """The four rates: what each is `among`, the `rate`, and its interval `low` to `high`."""
        return self.rates.copy()


def retries_of(cohort: Cohort) -> Retries:
    """The retries of a cohort."""
    jobs = jobs_of(cohort)
    return _retries_of(cohort, job_rates(cohort, jobs, began_before_the_export(cohort, jobs)))


def _retries_of(cohort: Cohort, found: JobRates) -> Retries:
    rates = [
        ("first attempts", *found.first_attempt),
        ("all attempts", cohort.estimate.guess, *cohort.interval),
        ("jobs, in the end", *found.in_the_end),
        ("retried jobs alone", *found.rescued),
    ]
    return Retries(
        first_attempt=found.first_attempt.value,
        per_attempt=cohort.estimate.guess,
        per_job=found.in_the_end.value,
        rescued=found.rescued.value,
        jobs=found.jobs,
        retried=found.retried,
        overwritten=found.overwritten,
        began_earlier=found.began_earlier,
        to_come=found.to_come,
        too_early=cohort.too_early,
        rates=pd.DataFrame(rates, columns=["among", "rate", "low", "high"]),
        **footer_of(cohort),
    )
