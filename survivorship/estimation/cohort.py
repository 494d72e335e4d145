"""`Cohort`: runs with their chances. Chances are computed once, and every answer sums the same."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..runs import OPEN, OUTCOMES, PHASES, UNFOLLOWED, Runs
from .arrays import sum_by_few_codes
from .bounds import Chances, Estimate
from .bursts import NO_BURSTS, Bursts
from .durations import Durations, durations_of
from .estimate import TOLERABLE_GAP, interval_around, open_runs_decide, share_that_will_succeed
from .intervals import Interval
from .life_table import CENSORED, SUCCEEDED
from .sample import Sample
from .variance import cautious_size, influence_on_estimate

QUEUED = PHASES.index("queued")
RUNNING = PHASES.index("running")
STOPPING = PHASES.index("stopping")
UNVERIFIED = PHASES.index("unverified")
WITHDRAWN = PHASES.index("withdrawn")
UNSEEN = PHASES.index("unseen")
#: An open run with a smaller chance than this is not expected to succeed.
NO_CHANCE = 0.01
#: For each phase, whether its runs are followed. The last entry is for the code -1, of no phase.
_IS_FOLLOWED = np.array([name not in UNFOLLOWED for name in (*PHASES, None)])


def is_followed(phase: np.ndarray) -> np.ndarray:
    """Which open runs a later export could still settle: all but the withdrawn and the unseen."""
    return _IS_FOLLOWED[phase]


@dataclass(frozen=True, eq=False)
class Cohort:
    """All the runs of an export, or one group of them. `judging.judge` builds the first."""

    runs: Runs
    #: The columns of `runs.table`. Taking them from the frame cost each small group 0.05 ms.
    columns: dict[str, pd.api.extensions.ExtensionArray]
    #: The positions of these rows in `runs.table`, or None for all of it.
    table_rows: np.ndarray | None
    sample: Sample
    #: Each row's position in `OUTCOMES`. Unlike `sample.event`, it is what the export says.
    outcome: np.ndarray
    #: The positions of the open rows. The fields below have one entry for each of them.
    open_rows: np.ndarray
    phase: np.ndarray
    #: A guess is NaN where no timed run has ended.
    chances: Chances
    stuck: np.ndarray
    #: What runs of the whole export have in common. A group does not keep it.
    bursts: Bursts = NO_BURSTS

    @cached_property
    def estimate(self) -> Estimate:
        """The share of runs that will ever succeed."""
        return share_that_will_succeed(
            successes=self.weight_by_outcome[SUCCEEDED],
            chances=self.chances,
            open_weight=self.sample.weight[self.open_rows],
            runs=self.sample.total_weight,
        )

    @cached_property
    def effective_size(self) -> float:
        """How many independent, ended runs would pin the estimate down as well as these do."""
        share = self.estimate.guess
        if np.isnan(share):
            return 0.0
        influence = influence_on_estimate(self.sample, share, self.chances.guess[self.is_censored])
        return cautious_size(self.sample, share, influence)

    @cached_property
    def interval(self) -> Interval:
        """The 95% interval of the estimate."""
        return interval_around(self.estimate, self.effective_size)

    @cached_property
    def too_early(self) -> bool:
        """Whether most runs are unresolved, or the open ones decide the answer."""
        if not len(self.open_rows):
            return False
        if self.sample.is_mostly_unresolved:
            return True
        return self.estimate.gap > TOLERABLE_GAP and open_runs_decide(self.estimate, self.interval)

    @cached_property
    def success_durations(self) -> Durations:
        """How long the runs that succeed take."""
        return durations_of(self.sample, SUCCEEDED)

    @cached_property
    def weight_by_outcome(self) -> np.ndarray:
        """The total weight of each of `OUTCOMES`."""
        return sum_by_few_codes(self.outcome, self.sample.weight, len(OUTCOMES))

    @property
    def sampling_rate(self) -> float:
        """The runs recorded, over the runs that they stand for."""
        return self.sample.total_count / self.sample.total_weight

    @property
    def is_sampled(self) -> bool:
        """Whether the runs recorded stand for some other number of runs."""
        return self.sampling_rate != 1

    @cached_property
    def is_censored(self) -> np.ndarray:
        """Which open rows are censored: not past hope, and not awaiting verification."""
        return self.sample.event[self.open_rows] == CENSORED

    @cached_property
    def is_followed(self) -> np.ndarray:
        """Which open rows are neither withdrawn nor unseen."""
        return is_followed(self.phase)

    def count_open(self, which: np.ndarray) -> int:
        """The number of runs in some of the open rows."""
        return round(self.sample.count[self.open_rows[which]].sum())

    def values(self) -> np.ndarray:
        """For each row, 1 if it succeeded, its chance if it is open, and otherwise 0."""
        values = (self.outcome == SUCCEEDED).astype(float)
        values[self.open_rows] = self.chances.guess
        return values

    def take(self, rows: np.ndarray) -> Cohort:
        """The cohort of some rows, in ascending order, with the chances they have in the whole."""
        outcome = self.outcome[rows]
        open_rows = np.flatnonzero(outcome == OPEN)
        among_open = np.searchsorted(self.open_rows, rows[open_rows])
        return Cohort(
            runs=self.runs,
            columns=self.columns,
            table_rows=self.in_table(rows),
            sample=self.sample.take(rows),
            outcome=outcome,
            open_rows=open_rows,
            phase=self.phase[among_open],
            chances=self.chances.take(among_open),
            stuck=self.stuck[among_open],
        )

    def in_table(self, rows: np.ndarray) -> np.ndarray:
        """Where some of these rows stand in `runs.table`."""
        return rows if self.table_rows is None else self.table_rows[rows]

    def has(self, name: str) -> bool:
        """Whether the table has a column."""
        return name in self.columns

    def column(self, name: str, rows: np.ndarray | None = None) -> pd.api.extensions.ExtensionArray:
        """A column of the table, for all these rows or for some of them."""
        values = self.columns[name]
        positions = self.table_rows if rows is None else self.in_table(rows)
        return values if positions is None else values.take(positions)

    def workflow_codes(self, rows: np.ndarray | None = None) -> np.ndarray:
        """A code from 1 up for each row's workflow, and 0 where it has none."""
        if self.has("workflow"):
            return self.column("workflow", rows).codes + 1
        return np.zeros(len(self.sample if rows is None else rows), np.int8)

    def ids(self, rows: np.ndarray) -> list[str]:
        """The ids of some rows. A run that has none is called by its place in the table."""
        ids = self.column("run_id", rows).to_numpy(object, na_value=None)
        return [
            f"row {position + 1}" if run_id is None else run_id
            for run_id, position in zip(ids, self.in_table(rows), strict=True)
        ]
