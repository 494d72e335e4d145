"""What do retries hide, and what do they rescue?"""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ..errors import InputError
from ..estimation.cohort import Cohort
from ..estimation.jobs import attempts_are_unlinked, job_rates, jobs_of
from ..progress import progress
from ..result import Grouped, Result
from ..runs import Runs
from .asking import answer_each, check_column, cohort_of, footer_of


def retries(runs: Runs, by: str | None = None) -> Retries | Grouped[Retries]:
    """The success rate per first attempt, per attempt and per job, and how often a retry helps.

    Attempts share a `job_id` or a `run_id`, and are ordered by `attempt` or by their starts.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column, to answer for each of its labels. A job has the label of its first attempt.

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
        check_column(by, runs.table, "runs")
        labels = cohort.column(by, jobs_of(cohort).first_row_for_each())
        return answer_each(cohort, by, cohort.groups(labels), retries_of)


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
    too_early: bool
    rates: pd.DataFrame

    _summary = ("first_attempt", "per_attempt", "per_job", "rescued", "jobs")

    def to_frame(self) -> pd.DataFrame:
        """The four rates: what each is `among`, the `rate`, and its interval `low` to `high`."""
        return self.rates.copy()


def retries_of(cohort: Cohort) -> Retries:
    """The retries of a cohort."""
    found = job_rates(cohort)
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
        too_early=cohort.too_early,
        rates=pd.DataFrame(rates, columns=["among", "rate", "low", "high"]),
        **footer_of(cohort),
    )
