"""Which open runs are stuck, and which are only slow?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..estimation.arrays import largest
from ..estimation.cohort import QUEUED, Cohort
from ..estimation.counting import past_the_age_gate
from ..estimation.life_table import SUCCEEDED
from ..estimation.waiting import Queue, queue_of, time_left
from ..result import Grouped, Result
from ..runs import Runs
from .asking import By, answer, footer_of

#: `to_dict` lists no more than this many runs, so that a report stays small.
LISTED = 1000


def open_runs(runs: Runs, by: By | None = None) -> OpenRuns | Grouped[OpenRuns]:
    """Each open run's age, chance of success and expected time left, and whether it is stuck.

    A run is stuck when it is open past twice its timeout, or is older than every ended run with a
    chance below 1%. It may have succeeded and lost its end record: it has no verdict, which is not
    a failure. Withdrawn and unseen runs are no longer going, and are left out.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, or several, to answer for each label.

    Returns
    -------
    OpenRuns, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.open_runs(sv.read_runs(sv.example("ledger"))).stuck
    2
    """
    return answer(runs, by, open_runs_of)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OpenRuns(Result):
    """Every open run, worst first.

    Attributes
    ----------
    open, stuck, queued : int
        How many runs are open, and how many of those are stuck or have yet to start.
    longest_wait : float
        The seconds that the oldest queued run has waited.
    flagged_by_3x : int
        How many open runs are past three times their workflow's mean duration.
    healthy_flagged_by_3x : int
        How many runs went past that too, and then succeeded.
    runs : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.open_runs(sv.read_runs(sv.example("ledger"))).runs["p_success"].tolist()
    [0.0, 0.0]
    """

    open: int
    stuck: int
    queued: int
    longest_wait: float
    flagged_by_3x: int
    healthy_flagged_by_3x: int
    runs: pd.DataFrame

    _summary = ("stuck", "open", "queued", "flagged_by_3x")

    def to_frame(self) -> pd.DataFrame:
        """One row a run.

        It has `run_id`, `age`, `p_success`, `stuck`, `time_left` (if it ends), `past_3x`, `phase`
        and, where some are queued, `waited`. The time left is held to the run's own timeout, apart
        from any wait in the queue.
        """
        return self.runs.copy()

    def to_dict(self) -> dict[str, Any]:
        """The counts, and the worst thousand runs."""
        return Result.to_dict(replace(self, runs=self.runs.head(LISTED)))


def open_runs_of(cohort: Cohort, brief: bool = False) -> OpenRuns:
    """The open runs of a cohort. `brief` leaves out `time_left`, which takes longest."""
    past_3x = past_the_age_gate(cohort)
    queue = queue_of(cohort)
    healthy_flagged = cohort.sample.count[past_3x & (cohort.outcome == SUCCEEDED)].sum()
    return OpenRuns(
        open=cohort.count_open(cohort.is_followed),
        stuck=cohort.count_open(cohort.stuck),
        queued=cohort.count_open(cohort.phase == QUEUED),
        longest_wait=largest(queue.waited),
        flagged_by_3x=cohort.count_open(past_3x[cohort.open_rows] & cohort.is_followed),
        healthy_flagged_by_3x=round(healthy_flagged),
        runs=_worst_first(cohort, queue, past_3x, brief),
        **footer_of(cohort),
    )


def _worst_first(cohort: Cohort, queue: Queue, past_3x: np.ndarray, brief: bool) -> pd.DataFrame:
    """The followed runs: the stuck, then those with the least chance, then the oldest, by id."""
    ids = np.array(cohort.ids(cohort.open_rows), object)
    age = np.asarray(cohort.column("duration", cohort.open_rows))
    order = np.lexsort([pd.factorize(ids, sort=True)[0], -age, cohort.chances.guess, ~cohort.stuck])
    order = order[cohort.is_followed[order]]
    rows = cohort.open_rows[order]

    columns = {
        "run_id": pd.Series(ids[order], dtype=object),
        "age": age[order],
        "p_success": cohort.chances.guess[order],
        "stuck": cohort.stuck[order],
    }
    if not brief:
        columns["time_left"] = time_left(cohort, queue)[order]
    columns["past_3x"] = past_3x[rows]
    columns["phase"] = cohort.column("phase", rows)
    if (cohort.phase == QUEUED).any():
        columns["waited"] = queue.waited[order]
    if cohort.has("workflow"):
        columns["workflow"] = cohort.column("workflow", rows)
    if (cohort.sample.count[rows] != 1).any():
        columns["count"] = cohort.sample.count[rows]
    if cohort.has("weight"):
        columns["weight"] = cohort.column("weight", rows)
    return pd.DataFrame(columns)
