"""Why do runs not succeed, and what does that cost?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..estimation.cohort import Cohort
from ..estimation.counting import failed_verification
from ..estimation.grouping import rows_by_label
from ..estimation.jobs import jobs_of
from ..estimation.losses import Losses, costs_of, intervals_of_causes, losses_of
from ..estimation.variance import weighted_share
from ..result import Grouped, Result
from ..runs import OPEN, OUTCOMES, Runs
from .asking import answer, footer_of

EXAMPLES = 3
#: The error classes in which someone said no, so that trying again is itself a fault.
DENIALS = ("policy denial", "permission denial", "human rejection")
NO_VERDICT = "no verdict"


def failures(runs: Runs, by: str | None = None) -> Failures | Grouped[Failures]:
    """The share of all runs lost to each error class and end state, with example run ids.

    It also gives the attempts repeated after a denial, the cost per success, and the rate of every
    yes/no column that was read, such as `evaluator`.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column, to answer for each of its labels.

    Returns
    -------
    Failures, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> round(sv.failures(sv.read_runs(sv.example("ledger"))).lost, 2)
    0.28
    """
    return answer(runs, by, failures_of)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Failures(Result):
    """The share of all runs lost to each cause. The shares add up to one minus the estimate.

    Attributes
    ----------
    lost : float
        The share of runs that will not succeed.
    too_early : bool
        Whether open runs leave that share undecided.
    classes : pandas.DataFrame
        The losses by error class, or by outcome where a run has none. See `to_frame`.
    end_states : pandas.DataFrame
        The same by the export's own status word.
    flags : pandas.DataFrame
        For each yes/no `column`: its `rate` among the runs that have a value, with `low` and
        `high`, and the share of all runs `seen` to have one.
    after_denial : int
        How many attempts followed a denial in the same job.
    after_denial_examples : list of str
        Some of their ids.
    cost_per_success, cost_of_a_successful_run : float
        All spending over the successes, and the mean spending of a successful run alone.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.failures(sv.read_runs(sv.example("ledger"))).end_states["runs"].tolist()
    [5, 4, 3, 2]
    """

    lost: float
    too_early: bool
    classes: pd.DataFrame
    end_states: pd.DataFrame
    flags: pd.DataFrame
    after_denial: int
    after_denial_examples: list[str]
    cost_per_success: float
    cost_of_a_successful_run: float

    _summary = ("lost", "after_denial", "cost_per_success")

    def to_frame(self) -> pd.DataFrame:
        """One row a `cause`, the largest first.

        It has the usual `outcome`, the `runs`, their `share` of all runs with `low` and `high`,
        and the ids of some `examples`.
        """
        return self.classes.copy()


def failures_of(cohort: Cohort) -> Failures:
    """The failures of a cohort."""
    losses = losses_of(cohort)
    after_denial = _rows_after_denial(cohort)
    costs = costs_of(cohort)
    return Failures(
        lost=float(losses.share.sum()),
        too_early=cohort.too_early or bool(np.isnan(cohort.estimate.guess)),
        classes=_by_cause(cohort, losses, _error_classes(cohort, losses.rows)),
        end_states=_by_cause(cohort, losses, _end_states(cohort, losses.rows)),
        flags=_flags(cohort),
        after_denial=round(cohort.sample.count[after_denial].sum()),
        after_denial_examples=cohort.ids(after_denial[:EXAMPLES]),
        cost_per_success=costs.per_success,
        cost_of_a_successful_run=costs.of_a_successful_run,
        **footer_of(cohort),
    )


def _error_classes(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """The error class of some rows, or their outcome where they have none."""
    outcome = cohort.outcome[rows]
    names = np.array([name.replace("_", " ") for name in OUTCOMES], object)
    causes = names[outcome]
    causes[failed_verification(cohort)[rows]] = "postcondition mismatch"
    if cohort.has("error"):
        error = cohort.column("error", rows)
        causes = np.where(error.isna(), causes, np.asarray(error, object))
    causes[outcome == OPEN] = NO_VERDICT
    return causes


def _end_states(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """The export's own word for how some rows ended."""
    status = cohort.column("status", rows)
    causes = np.where(status.isna(), "(blank)", np.asarray(status, object))
    causes[failed_verification(cohort)[rows]] = "claimed, failed verification"
    causes[cohort.outcome[rows] == OPEN] = NO_VERDICT
    return causes


def _by_cause(cohort: Cohort, losses: Losses, causes: np.ndarray) -> pd.DataFrame:
    sample = cohort.sample
    by_cause = {
        cause: Losses(losses.rows[members], losses.share[members])
        for cause, members in rows_by_label(causes).items()
    }
    intervals = intervals_of_causes(cohort, list(by_cause.values()))

    table = []
    for (cause, (rows, shares)), interval in zip(by_cause.items(), intervals, strict=True):
        share = float(shares.sum())
        start = np.nan_to_num(sample.start[rows])
        if cause == NO_VERDICT:
            # Only part of each open run is lost, and the oldest make the best examples.
            runs = share * sample.total_weight
            examples = rows[np.argsort(start, kind="stable")[:EXAMPLES]]
        else:
            runs = sample.count[rows].sum()
            examples = rows[np.argsort(-start, kind="stable")[:EXAMPLES]]
        outcome = OUTCOMES[np.bincount(cohort.outcome[rows]).argmax()]
        table.append((cause, outcome, round(runs), share, *interval, cohort.ids(examples)))

    columns = ["cause", "outcome", "runs", "share", "low", "high", "examples"]
    frame = pd.DataFrame(table, columns=columns)
    return frame.sort_values(["share", "cause"], ascending=[False, True], ignore_index=True)


def _flags(cohort: Cohort) -> pd.DataFrame:
    sample = cohort.sample
    rows = []
    for name, kind in cohort.runs.table.dtypes.items():
        if kind != "boolean" or name == "verified":
            continue
        column = cohort.column(name)
        weight = sample.weight * ~column.isna()
        if weight.any():
            rate = weighted_share(column.to_numpy(float, na_value=0.0), weight, sample, cohort.z)
            seen = 1.0 if weight.all() else weight.sum() / sample.total_weight
            rows.append((name, *rate, seen))
    return pd.DataFrame(rows, columns=["column", "rate", "low", "high", "seen"])


def _rows_after_denial(cohort: Cohort) -> np.ndarray:
    if cohort.has("error"):
        denied = cohort.column("error").isin(DENIALS)
        if denied.any():
            return jobs_of(cohort).rows_after(denied)
    return np.empty(0, int)
