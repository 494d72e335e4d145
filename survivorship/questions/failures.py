"""Why do runs not succeed, and what does that cost?"""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..estimation.cohort import Cohort
from ..estimation.counting import failed_verification
from ..estimation.grouping import NO_LABEL
from ..estimation.intervals import Interval
from ..estimation.jobs import jobs_of
from ..estimation.losses import (
    Losses,
    costs_of,
    interval_of_still_open,
    intervals_of_causes,
    losses_of,
)
from ..estimation.variance import weighted_share
from ..result import Grouped, Result
from ..runs import OPEN, OUTCOMES, Runs
from .asking import By, answer, footer_of, rows_by_labels
from .tables import table_of

EXAMPLES = 3
#: The error classes in which someone said no, so that trying again is itself a fault.
DENIALS = ("policy denial", "permission denial", "human rejection")
#: The two causes that open runs give. The second is a share that is expected, and has no count.
STUCK = "stuck"
STILL_OPEN = "still open (expected)"
#: The status words that say no more than the outcome does.
_PLAIN_STATUS = re.compile(r"fail(ed|ure)?|timed?[-_ ]?out|abort(ed)?", re.IGNORECASE)


def failures(runs: Runs, by: By | None = None) -> Failures | Grouped[Failures]:
    """The share of all runs lost to each error class and end state, with example run ids.

    It also gives the attempts repeated after a denial, the cost per success, and the rate of every
    yes/no column that was read, such as `evaluator`.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, or several, to answer for each label.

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
        The share of runs that will not succeed. NaN if there are open runs and no times.
    too_early : bool
        Whether open runs leave that share undecided.
    classes : pandas.DataFrame
        The losses by error class. A run with none goes by its status word, or by its outcome if
        that word says no more. See `to_frame`.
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

    _summary = ("lost", "after_denial", "cost_per_success", "too_early")

    def to_frame(self) -> pd.DataFrame:
        """One row a `cause`, the largest first.

        It has the usual `outcome`, the `runs`, their `share` of all runs with `low` and `high`,
        and the ids of some `examples`. Open runs give two causes: `stuck`, and `still open
        (expected)`, which is what the others are expected to lose and so has no count of runs.
        """
        return self.classes.copy()


class _Cause(NamedTuple):
    name: Hashable
    rows: np.ndarray
    share: float


def failures_of(cohort: Cohort) -> Failures:
    """The failures of a cohort."""
    losses = losses_of(cohort)
    after_denial = _rows_after_denial(cohort)
    costs = costs_of(cohort)
    # Where runs have ended and still nothing can be estimated, times are missing, not time.
    lacks_times = np.isnan(cohort.estimate.guess) and (cohort.outcome != OPEN).any()
    return Failures(
        lost=float(losses.ended_share.sum() + losses.stuck_share + losses.still_open),
        too_early=bool(cohort.too_early and not lacks_times),
        classes=_by_cause(cohort, losses, _error_classes(cohort, losses.ended)),
        end_states=_by_cause(cohort, losses, _end_states(cohort, losses.ended)),
        flags=_flags(cohort),
        after_denial=round(cohort.sample.count[after_denial].sum()),
        after_denial_examples=cohort.ids(after_denial[:EXAMPLES]),
        cost_per_success=costs.per_success,
        cost_of_a_successful_run=costs.of_a_successful_run,
        **footer_of(cohort),
    )


def _error_classes(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """The error class of some ended rows, or else what their status or their outcome says."""
    names = np.array([name.replace("_", " ") for name in OUTCOMES], object)
    causes = names[cohort.outcome[rows]]
    for word, members in rows_by_labels({"status": cohort.column("status", rows)}).items():
        if word != NO_LABEL and not _PLAIN_STATUS.fullmatch(str(word)):
            causes[members] = f"status {word}" if str(word).lstrip("-").isdigit() else word
    causes[failed_verification(cohort)[rows]] = "postcondition mismatch"
    if cohort.has("error"):
        error = cohort.column("error", rows)
        causes = np.where(error.isna(), causes, np.asarray(error, object))
    return causes


def _end_states(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """The export's own word for how some rows ended."""
    status = cohort.column("status", rows)
    causes = np.where(status.isna(), "(blank)", np.asarray(status, object))
    causes[failed_verification(cohort)[rows]] = "claimed, failed verification"
    return causes


def _by_cause(cohort: Cohort, losses: Losses, names: np.ndarray) -> pd.DataFrame:
    """The table of losses, given the name of each ended row's cause."""
    causes = [
        _Cause(name, losses.ended[members], float(losses.ended_share[members].sum()))
        for name, members in rows_by_labels({"cause": names}).items()
    ]
    if len(losses.stuck):
        causes.append(_Cause(STUCK, losses.stuck, losses.stuck_share))
    causes.sort(key=lambda cause: (-cause.share, str(cause.name)))
    intervals = intervals_of_causes(cohort, losses, [(rows, share) for _, rows, share in causes])

    table: list[tuple[object, ...]] = []
    for (name, rows, share), interval in zip(causes, intervals, strict=True):
        count = cohort.sample.count[rows]
        outcome = OUTCOMES[np.bincount(cohort.outcome[rows], count).argmax()]
        table.append((name, outcome, round(count.sum()), share, *interval, _examples(cohort, rows)))
    if losses.still_open != 0:
        share = losses.still_open
        place = sum(not cause.share < share for cause in causes)
        table.insert(place, _still_open(cohort, losses))

    columns = ["cause", "outcome", "runs", "share", "low", "high", "examples"]
    frame = table_of(table, columns)
    if losses.still_open != 0:
        frame["runs"] = frame["runs"].astype("Int64")
    return frame


def _still_open(cohort: Cohort, losses: Losses) -> tuple[object, ...]:
    """The row of the open runs that are not stuck."""
    share = losses.still_open
    interval = Interval(np.nan, np.nan)
    if not np.isnan(share):
        interval = interval_of_still_open(cohort, share)
    at_risk = losses.going[losses.going_share != 0]
    return (STILL_OPEN, "open", None, share, *interval, _examples(cohort, at_risk))


def _examples(cohort: Cohort, rows: np.ndarray) -> list[str]:
    """The ids of the latest of some ended rows, or of the oldest of some open ones."""
    if cohort.runs.summarised:
        rows = rows[~cohort.column("run_id", rows).isna()]  # a counted row is no one run
    start = np.nan_to_num(cohort.sample.start[rows])
    rank = np.where(cohort.outcome[rows] == OPEN, start, -start)
    return cohort.ids(rows[np.argsort(rank, kind="stable")[:EXAMPLES]])


def _flags(cohort: Cohort) -> pd.DataFrame:
    sample = cohort.sample
    rows = []
    for name, kind in cohort.runs.table.dtypes.items():
        if kind != "boolean" or name == "verified":
            continue
        column = cohort.column(name)
        weight = sample.weight * ~column.isna()
        if weight.any():
            rate = weighted_share(column.to_numpy(float, na_value=0.0), weight, sample)
            seen = 1.0 if weight.all() else weight.sum() / sample.total_weight
            rows.append((name, *rate, seen))
    return table_of(rows, ["column", "rate", "low", "high", "seen"])


def _rows_after_denial(cohort: Cohort) -> np.ndarray:
    if cohort.has("error"):
        denied = cohort.column("error").isin(DENIALS)
        if denied.any():
            return jobs_of(cohort).rows_after(denied)
    return np.empty(0, int)
