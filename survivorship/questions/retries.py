"""What do retries hide, and what do they rescue?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..display import text
from ..display.text import counted, percent
from ..errors import InputError
from ..estimation.intervals import wilson
from ..estimation.sample import SUCCEEDED
from ..progress import progress
from ..result import Grouped, Result, ratio
from ..runs import OPEN, Runs
from .cohort import Cohort, each

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def attempts(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of job and then attempt, and which of them opens its job.

    A job is a `job_id`, or else a `run_id`. Without an `attempt` column, starts give the order.
    """
    job = cohort.sample.cluster
    if job is None:
        job = pd.factorize(cohort.column("run_id"))[0]
        job = np.where(job < 0, len(job) + np.arange(len(job)), job)
        if cohort.has("workflow"):  # workflows may number their runs alike
            job = (
                job * (len(cohort.column("workflow").categories) + 1)
                + cohort.column("workflow").codes
                + 1
            )
    number = np.asarray(cohort.column("attempt")) if cohort.has("attempt") else None
    order = np.lexsort([cohort.sample.start, *([] if number is None else [number]), job])
    # A run that follows a success, or does not raise the attempt's number, is new work and no retry.
    fresh = (
        cohort.outcome[order][:-1] == SUCCEEDED if number is None else np.diff(number[order]) == 0
    )
    return order, (np.diff(job[order], prepend=-1) != 0) | np.append(False, fresh)


def unlinked(cohort: Cohort) -> bool:
    """Whether later attempts exist, but nothing says which jobs they belong to."""
    table = cohort.runs.table
    return (
        "attempt" in table
        and "job_id" not in table
        and table["attempt"].nunique() > 1
        and not table["run_id"].dropna().duplicated().any()
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Retries(Result):
    """Success per first attempt, per attempt and per job. Open attempts count for their chance."""

    first_attempt: float
    per_attempt: float
    per_job: float
    #: The share of retried jobs that a retry rescued, among those whose first attempt did not succeed.
    rescued: float
    jobs: int
    retried: int
    #: Jobs whose first attempt is not in the export. It is taken not to have succeeded.
    overwritten: int
    _frame: pd.DataFrame

    formats = dict.fromkeys(("rate", "low", "high"), percent)
    quantity = "Success at the first attempt"
    headline = dict.fromkeys(("first_attempt", "per_attempt", "per_job", "rescued"), percent) | {
        "jobs": text.number
    }

    def sentences(self) -> list[str]:
        if not self.retried:
            return ["No job has more than one attempt."]
        if np.isnan(self.per_job):
            return [
                f"{self.retried:,} of {counted(self.jobs, 'job')} had a retry. Rates need the runs' times."
            ]
        lines = [
            f"{percent(self.per_job)} of jobs succeed in the end, but {percent(self.first_attempt)} of first "
            f"attempts and {percent(self.per_attempt)} of all attempts do.",
            f"{self.retried:,} of {counted(self.jobs, 'job')} had a retry, which rescued {percent(self.rescued)} "
            "of those that needed one.",
        ]
        if self.overwritten:
            lines.append(
                f"The first attempt of {counted(self.overwritten, 'job')} is missing, and counts as not succeeded."
            )
        return lines

    def to_frame(self) -> pd.DataFrame:
        """The four rates with 95% intervals."""
        return self._frame.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The rates side by side."""
        from ..display import plots

        title = f"{percent(self.per_job)} of jobs succeed, but {percent(self.first_attempt)} at the first attempt"
        return plots.groups(
            self._frame.rename(columns={"among": "Among"}),
            "rate",
            "Share that succeeds",
            percent,
            ax,
            title,
        )


def retries_of(cohort: Cohort) -> Retries:
    """The retries of a cohort."""
    sample, (order, opens) = cohort.sample, attempts(cohort)
    value = cohort.values()
    firsts = np.flatnonzero(opens)
    first, last = order[firsts], order[np.append(firsts[1:], len(order)) - 1]
    missing = np.zeros(len(first), bool)
    if cohort.has("attempt"):
        number = np.asarray(cohort.column("attempt"))
        missing = number[first] > (0 if (number[first] == 0).mean() > 0.5 else 1)
    retried = (first != last) | missing
    at_first, in_the_end = value[first] * ~missing, np.maximum.reduceat(value[order], firsts)
    # A job that ends on an open attempt may be retried again, as often as failed jobs have been.
    needed = retried & (at_first < 1)
    failed = (cohort.outcome[order] != SUCCEEDED) & (cohort.outcome[order] != OPEN)
    saved_later = np.average(in_the_end[np.cumsum(opens) - 1][failed]) if failed.any() else 0.0
    live = np.zeros(len(value), bool)
    live[cohort.open[~cohort.stuck]] = True
    in_the_end = np.where(live[last], in_the_end + (1 - in_the_end) * saved_later, in_the_end)

    def summary(name: str, values: np.ndarray, rows: np.ndarray) -> tuple[str, float, float, float]:
        weight, count = sample.weight[rows], sample.count[rows]
        rate = ratio(weight @ values, weight.sum())
        if np.isnan(rate):
            return name, np.nan, np.nan, np.nan
        variance = ((weight * (values - rate)) ** 2 / count).sum() / weight.sum() ** 2
        size = rate * (1 - rate) / variance if variance > 1e-24 else np.inf
        if cohort.sampling_rate == 1 or np.isinf(size):
            size = min(size, count.sum())
        return name, rate, *wilson(rate, size, cohort.z)

    rows = [
        summary("first attempts", at_first, first),
        ("all attempts", float(cohort.successes[0]), *cohort.interval),
        summary("jobs, in the end", in_the_end, last),
        summary("retried jobs alone", in_the_end[needed], last[needed]),
    ]
    return Retries(
        first_attempt=rows[0][1],
        per_attempt=rows[1][1],
        per_job=rows[2][1],
        rescued=rows[3][1],
        jobs=round(sample.count[first].sum()),
        retried=round(sample.count[first] @ retried),
        overwritten=round(sample.count[first] @ missing),
        _frame=pd.DataFrame(rows, columns=["among", "rate", "low", "high"]),
        **cohort.footer(),
    )


def retries(runs: Runs, by: str | None = None) -> Retries | Grouped[Retries]:
    """The success rate per first attempt, per attempt and per job, and how often a retry rescues a job.

    Attempts share a `job_id` or a `run_id`, and are ordered by `attempt` or by their starts. With `by`,
    a job belongs to the group of its first attempt.
    """
    with progress("Estimating"):
        cohort = Cohort.of(runs)
        runs.need_rows("retries")
        if unlinked(cohort):
            raise InputError(
                "Nothing says which attempts belong to one job. Name that column with columns={'job_id': ...}, "
                "or if each row is a job's latest attempt, columns={'job_id': 'run_id'}."
            )
        if by is None:
            return retries_of(cohort)
        order, opens = attempts(cohort)
        first = np.empty(len(order), int)
        first[order] = order[opens][np.cumsum(opens) - 1]
        return each(cohort, by, cohort.groups(by, first), retries_of)
