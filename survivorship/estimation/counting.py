"""The rates that counting alone gives, and how far the dashboard's is from the estimate."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runs import OPEN
from .arrays import largest, ratio, sum_where
from .cohort import UNVERIFIED, Cohort
from .life_table import ABORTED, FAILED, SUCCEEDED, TIMED_OUT

#: A rule of thumb calls an open run lost once it is this many times older than the mean ended run.
AGE_GATE = 3


def naive(cohort: Cohort) -> float:
    """succeeded / (succeeded + failed), as a dashboard counts."""
    weight = cohort.weight_by_outcome
    return ratio(weight[SUCCEEDED], weight[SUCCEEDED] + weight[FAILED])


def terminal(cohort: Cohort) -> float:
    """succeeded / all that ended."""
    weight = cohort.weight_by_outcome
    return ratio(weight[SUCCEEDED], weight[:OPEN].sum())


def started(cohort: Cohort) -> float:
    """succeeded / all runs."""
    return ratio(cohort.weight_by_outcome[SUCCEEDED], cohort.sample.total_weight)


def age_gate(cohort: Cohort) -> float:
    """succeeded / (ended + open past three times the mean duration)."""
    sample = cohort.sample
    counted = _is_ended_and_timed(cohort)
    seconds = np.where(counted, sample.duration, 0.0)
    seconds *= sample.weight
    mean_duration = ratio(seconds.sum(), sum_where(sample.weight, counted))
    if np.isnan(mean_duration):
        return np.nan
    followed = cohort.open_rows[cohort.is_followed]
    too_old = np.asarray(cohort.column("duration", followed)) > AGE_GATE * mean_duration
    given_up = sample.weight[followed[too_old]].sum()
    by_outcome = cohort.weight_by_outcome
    return ratio(by_outcome[SUCCEEDED], by_outcome[:OPEN].sum() + given_up)


def settled_window(cohort: Cohort) -> float:
    """succeeded / all, among the runs that have had as long as the longest ended run took."""
    sample = cohort.sample
    longest = largest(sample.duration, cohort.outcome != OPEN)
    if cohort.runs.as_of is None or np.isnan(longest):
        return np.nan
    in_window = sample.start <= cohort.runs.as_of.timestamp() - longest
    in_window[cohort.open_rows[~cohort.is_followed]] = False
    succeeded = in_window & (cohort.outcome == SUCCEEDED)
    return ratio(sum_where(sample.weight, succeeded), sum_where(sample.weight, in_window))


def past_the_age_gate(cohort: Cohort) -> np.ndarray:
    """Which rows, open or not, went past three times the mean duration of their workflow.

    A workflow with no ended run goes by the mean of all.
    """
    weight = cohort.sample.weight * _is_ended_and_timed(cohort)
    workflow = cohort.workflow_codes()
    seconds = np.bincount(workflow, np.nan_to_num(cohort.sample.duration) * weight)
    runs = np.bincount(workflow, weight)
    mean_duration = np.full(len(runs), ratio(seconds.sum(), runs.sum()))
    np.divide(seconds, runs, out=mean_duration, where=runs > 0)
    return np.asarray(cohort.column("duration")) > AGE_GATE * mean_duration[workflow]


def _is_ended_and_timed(cohort: Cohort) -> np.ndarray:
    return (cohort.outcome != OPEN) & ~np.isnan(cohort.sample.duration)


def tax_by_cause(cohort: Cohort, estimate: float) -> dict[str, float]:
    """The steps from the naive rate down to `estimate`, which may count runs that wrote no row.

    Timeouts and aborts share the step to the terminal rate in proportion to their weights.
    """
    weight = cohort.weight_by_outcome
    ignored = weight[TIMED_OUT] + weight[ABORTED]
    tax_per_run = (naive(cohort) - terminal(cohort)) / (ignored or 1)
    return {
        "timed_out": float(tax_per_run * weight[TIMED_OUT]),
        "aborted": float(tax_per_run * weight[ABORTED]),
        "open": terminal(cohort) - cohort.estimate.guess,
        "unrecorded": cohort.estimate.guess - estimate,
    }


class Claims(NamedTuple):
    """What runs said of themselves. All are NaN where successes are not verified."""

    #: The weight of the runs that claimed success, and of those that proved it.
    claimed: float
    verified: float
    #: The share of checked claims that were false.
    false_share: float


def count_claims(cohort: Cohort) -> Claims:
    """The claims of success in a cohort, whether they passed, failed or still wait."""
    weight = cohort.sample.weight
    passed = float(cohort.weight_by_outcome[SUCCEEDED])
    waiting = float(weight[cohort.open_rows[cohort.phase == UNVERIFIED]].sum())
    if cohort.has("verified"):
        false = float(weight[failed_verification(cohort)].sum())
        return Claims(passed + waiting + false, passed, ratio(false, passed + false))
    if waiting:
        return Claims(passed + waiting, passed, np.nan)
    return Claims(np.nan, np.nan, np.nan)


def failed_verification(cohort: Cohort) -> np.ndarray:
    """Which rows claimed a success that proved false."""
    if not cohort.has("verified"):
        return np.zeros(len(cohort.sample), bool)
    return ~cohort.column("verified").to_numpy(bool, na_value=True)
