"""What share of runs will ever succeed?"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimation import counting
from ..estimation.arrays import sum_by_few_codes
from ..estimation.cohort import UNSEEN, WITHDRAWN, Cohort
from ..estimation.estimate import among_launched
from ..estimation.intervals import FEW_CLUSTERS, Share
from ..estimation.life_table import ABORTED, SUCCEEDED
from ..result import Grouped, Result
from ..runs import OPEN, OUTCOMES, Runs
from .asking import By, answer, footer_of
from .compare import Comparison, recent_against_earlier

_DEFINITIONS = {
    "naive": "succeeded / (succeeded + failed)",
    "terminal": "succeeded / all that ended",
    "started": "succeeded / all runs",
    "best_case": "(succeeded + open) / all runs",
    "age_gate": "succeeded / (ended + open past 3 times the mean)",
    "settled_window": "succeeded / runs older than the longest one",
    "estimate": "(succeeded + open runs' chances) / all runs",
}


def success_rate(
    runs: Runs, by: By | None = None, *, launched: int | None = None
) -> SuccessRate | Grouped[SuccessRate]:
    """The share of all runs that will ever succeed, with a 95% interval.

    The estimate is (successes + the open runs' chances) / all runs. Each open run counts for the
    chance that its age earns it. That assumes that young runs will behave as older ones did, and
    the answer says so when recent runs differ.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, to answer for each of its labels.
    launched : int, optional
        How many runs were launched, from an outside count. Those with no row count as lost.

    Returns
    -------
    SuccessRate, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> rate = sv.success_rate(sv.read_runs(sv.example("ledger")))
    >>> rate.naive, rate.estimate
    (0.9, 0.72)
    """
    if by is not None and launched is not None:
        raise InputError(
            "launched is one count for the whole export, so it cannot go with by=. Leave one out."
        )
    return answer(runs, by, lambda cohort: rate_of(cohort, launched))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SuccessRate(Result):
    """The estimate with its 95% interval, beside the rates that counting alone gives.

    Attributes
    ----------
    estimate, low, high : float
        The share of runs that will ever succeed, and its interval.
    naive, terminal, started, best_case, age_gate, settled_window : float
        Other ways of counting. `to_frame()` defines each.
    tax : float
        The naive rate minus the estimate.
    tax_by_cause : dict
        Its parts: `timed_out`, `aborted`, `open` and `unrecorded`.
    runs : int
        The number of runs recorded.
    counts, weighted_counts : dict
        The runs of each outcome: as recorded, and once sampling is undone.
    stuck, withdrawn, unseen : int
        How many of the open runs are each of these.
    aborted_status : str or None
        The export's commonest word for an aborted run, if it means nothing else there.
    unrecorded : int
        Runs that were launched and never wrote a row.
    too_early : bool
        Whether open runs leave the answer undecided. Read the interval then, not the estimate.
    look_again : pandas.Timestamp or None
        If it is too early, when the open runs will be about twice as old.
    approximate : bool
        Whether the interval rests on fewer than 30 jobs.
    sampling_rate : float
        The runs recorded, over the runs that they stand for.
    claimed, verified, false_claims : float
        Where successes are verified: the shares of all runs that claimed success and that proved
        it, and the share of checked claims that were false.
    recent : Comparison or None
        The latest starts against earlier ones. None for a group, or with too few starts.

    Examples
    --------
    >>> import survivorship as sv
    >>> rate = sv.success_rate(sv.read_runs(sv.example("ledger")))
    >>> round(rate.tax, 2), rate.stuck
    (0.18, 2)
    """

    estimate: float
    low: float
    high: float
    naive: float
    terminal: float
    started: float
    best_case: float
    tax: float
    tax_by_cause: dict[str, float]
    age_gate: float
    settled_window: float
    runs: int
    counts: dict[str, int]
    weighted_counts: dict[str, float]
    stuck: int
    withdrawn: int
    unseen: int
    aborted_status: str | None
    unrecorded: int
    too_early: bool
    look_again: pd.Timestamp | None
    approximate: bool
    sampling_rate: float
    claimed: float
    verified: float
    false_claims: float
    recent: Comparison | None

    _summary = ("estimate", "low", "high", "naive", "terminal", "started", "runs", "too_early")

    def to_frame(self) -> pd.DataFrame:
        """One row for each `rate`, with its `value` and its `definition`."""
        rows = [(name, getattr(self, name), meaning) for name, meaning in _DEFINITIONS.items()]
        return pd.DataFrame(rows, columns=["rate", "value", "definition"])


def rate_of(cohort: Cohort, launched: int | None = None) -> SuccessRate:
    """The success rate of a cohort."""
    sample = cohort.sample
    all_runs = _all_runs(sample.total_weight, launched)
    weight = cohort.weight_by_outcome
    counts = sum_by_few_codes(cohort.outcome, sample.count, len(OUTCOMES)).round().astype(int)

    recorded = Share(cohort.estimate.guess, *cohort.interval)
    estimate = among_launched(recorded, sample.total_weight, all_runs)
    # Where runs have ended and still nothing can be estimated, times are missing, not time.
    lacks_times = np.isnan(estimate.value) and counts[:OPEN].any()
    if lacks_times:
        estimate = Share(np.nan, np.nan, np.nan)
    too_early = cohort.too_early and not lacks_times

    claims = counting.count_claims(cohort)
    is_whole_export = cohort.table_rows is None
    return SuccessRate(
        estimate=estimate.value,
        low=estimate.low,
        high=estimate.high,
        naive=counting.naive(cohort),
        terminal=counting.terminal(cohort),
        started=float(weight[SUCCEEDED] / all_runs),
        best_case=float((weight[SUCCEEDED] + weight[OPEN]) / all_runs),
        tax=counting.naive(cohort) - estimate.value,
        tax_by_cause=counting.tax_by_cause(cohort, estimate.value),
        age_gate=counting.age_gate(cohort),
        settled_window=counting.settled_window(cohort),
        runs=int(counts.sum()),
        counts=dict(zip(OUTCOMES, counts.tolist(), strict=True)),
        weighted_counts=dict(zip(OUTCOMES, weight.tolist(), strict=True)),
        stuck=cohort.count_open(cohort.stuck),
        withdrawn=cohort.count_open(cohort.phase == WITHDRAWN),
        unseen=cohort.count_open(cohort.phase == UNSEEN),
        aborted_status=_aborted_status(cohort),
        unrecorded=round(all_runs - sample.total_weight),
        too_early=too_early,
        look_again=_look_again(cohort) if too_early else None,
        approximate=sample.cluster_count is not None and sample.cluster_count < FEW_CLUSTERS,
        sampling_rate=cohort.sampling_rate,
        claimed=claims.claimed / all_runs,
        verified=claims.verified / all_runs,
        false_claims=claims.false_share,
        recent=recent_against_earlier(cohort) if is_whole_export else None,
        **footer_of(cohort),
    )


def _all_runs(recorded: float, launched: int | None) -> float:
    """The number of runs, counting any that wrote no row."""
    if launched is None:
        return recorded
    if not isinstance(launched, Real) or not round(recorded) <= float(launched) < np.inf:
        raise InputError(
            f"launched is {launched!r}, but the export holds {recorded:,.0f} runs. "
            "Count the same window."
        )
    return max(float(launched), recorded)


def _look_again(cohort: Cohort) -> pd.Timestamp | None:
    """When the oldest ages will have doubled, if waiting can settle any run."""
    as_of = cohort.runs.as_of
    if as_of is None or not (cohort.is_censored & cohort.is_followed).any():
        return None
    wait = cohort.sample.tail.age
    return as_of + pd.Timedelta(np.ceil(wait), unit="s") if wait else None


def _aborted_status(cohort: Cohort) -> str | None:
    """The commonest status of the aborted runs, unless runs with other outcomes have it too."""
    aborted = np.flatnonzero(cohort.outcome == ABORTED)
    if not len(aborted):
        return None
    status = cohort.column("status")
    codes = status.codes
    aborted = aborted[codes[aborted] >= 0]
    if not len(aborted):
        return None
    commonest = int(np.bincount(codes[aborted], cohort.sample.count[aborted]).argmax())
    if ((codes == commonest) & (cohort.outcome != ABORTED)).any():
        return None
    return str(status.categories[commonest])
