"""`Cohort`: runs with their chances. Chances are computed once, and every answer sums the same ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from ..estimation.incidence import CENSORED
from ..estimation.intervals import critical, wilson
from ..estimation.judging import confirmed, judged, outlived_all
from ..estimation.sample import FAILED, LOST, SUCCEEDED, Sample, constant, split
from ..progress import progress
from ..result import NO_LABEL, Grouped, R, ratio
from ..runs import OPEN, OUTCOMES, PHASES, Runs

QUEUED, RUNNING, STOPPING, UNVERIFIED, WITHDRAWN, UNSEEN = range(len(PHASES))
_LEVELS = ("workflow", "timeout", "version")


@dataclass(frozen=True, eq=False)
class Cohort:
    """All the runs of an export, or one group of them."""

    runs: Runs
    #: Positions in `runs.table`, or None for all of it.
    rows: np.ndarray | None
    sample: Sample
    outcome: np.ndarray
    #: The positions of the open runs here. The arrays below have an entry for each.
    open: np.ndarray
    #: The chance of success: our guess, at least and at most. NaN where there is nothing to go by.
    chance: np.ndarray
    stuck: np.ndarray

    @classmethod
    def of(cls, runs: Runs) -> Cohort:
        """Judge every open run of an export."""
        if not isinstance(runs, Runs):
            raise InputError(
                f"Expected runs, not {type(runs).__name__}. Pass it through read_runs() first."
            )
        table = runs.table
        outcome = table["outcome"].cat.codes.to_numpy()
        open_ = np.flatnonzero(outcome == OPEN)
        phase, age = table["phase"].cat.codes.to_numpy()[open_], table["duration"].to_numpy()[open_]
        limit = (
            2 * table["timeout"].to_numpy()[open_]
            if "timeout" in table
            else np.full(len(open_), np.nan)
        )
        overdue = (age > limit) & (phase != UNVERIFIED)

        code, duration = outcome.copy(), table["duration"].to_numpy(copy=True)
        score = (outcome == SUCCEEDED).view(np.int8)
        code[open_[overdue | (phase == STOPPING)]] = LOST
        duration[open_[overdue]] = limit[overdue]
        count = table["count"].to_numpy() if "count" in table else constant(1.0, len(table))
        weight = count * table["weight"].to_numpy() if "weight" in table else count
        levels = tuple(_codes(table[name]) for name in _LEVELS if name in table)
        chance = np.zeros((len(open_), 3))
        if (claims := phase == UNVERIFIED).any():
            checked = (
                table["verified"].notna().to_numpy()
                if "verified" in table
                else np.zeros(len(table), bool)
            )
            chance[claims] = confirmed(open_[claims], outcome, checked, levels, weight, count)
            score = score.astype(float)
            code[open_[claims]], score[open_[claims]] = SUCCEEDED, chance[claims, 0]
        cluster = _clusters(table["job_id"]) if "job_id" in table else None
        heaviest = (
            table["weight"].max()
            if "weight" in table and np.ptp(table["weight"].to_numpy()) > 0
            else 0.0
        )
        sample = Sample(
            duration,
            code,
            score,
            count,
            weight,
            seconds(table["started_at"]),
            cluster,
            levels,
            heaviest,
        )

        live, stuck = code[open_] == CENSORED, overdue.copy()
        followed = phase < WITHDRAWN
        if live.any() and ((code != CENSORED) & ~np.isnan(duration)).any():
            chance[live] = judged(sample, runs.as_of_doubt * followed[live])
            chance[live & np.isnan(age) & (phase == RUNNING), 1] = (
                0.0  # for all we know, it is very old
            )
            stuck[live] = (chance[live, 0] < 0.01) & outlived_all(sample)
        else:
            chance[live] = np.nan, 0.0, 1.0
        return cls(runs, None, sample, outcome, open_, chance, stuck & followed)

    def take(self, rows: np.ndarray) -> Cohort:
        """The group of some rows, in ascending order, with the chances that they have in the whole."""
        outcome = self.outcome[rows]
        open_ = np.flatnonzero(outcome == OPEN)
        mine = np.searchsorted(self.open, rows[open_])
        sample = self.sample.take(rows)
        return Cohort(
            self.runs,
            self.places(rows),
            sample,
            outcome,
            open_,
            self.chance[mine],
            self.stuck[mine],
        )

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where some of these runs stand in `runs.table`."""
        return rows if self.rows is None else self.rows[rows]

    def column(self, name: str, rows: np.ndarray | None = None) -> Any:
        """A column of the table as a pandas array, for these runs or for some of them."""
        array, places = (
            self.runs.table[name].array,
            self.rows if rows is None else self.places(rows),
        )
        return array if places is None else array.take(places)

    def has(self, name: str) -> bool:
        return name in self.runs.table

    def ids(self, rows: np.ndarray) -> list[str]:
        """The ids of some runs. A run that has none is called by its place in the table."""
        ids = self.column("run_id", rows).to_numpy(object, na_value=None)
        return [
            f"row {place + 1}" if name is None else name
            for name, place in zip(ids, self.places(rows), strict=True)
        ]

    def groups(self, by: str, labelled_as: np.ndarray | None = None) -> dict[Any, Cohort]:
        """A cohort for each label of a column, in order of first start. Unlabelled runs form one too.

        With `labelled_as`, each run takes the label of the run at that position.
        """
        if not isinstance(by, str) or by not in self.runs.table:
            raise InputError(
                f"There is no column {quoted(by)} to group by. These runs have: {', '.join(self.runs.table)}. "
                f"To keep another, read with columns={{{quoted(by)}: {quoted(by)}}}."
            )
        codes, labels = pd.Series(self.column(by, labelled_as)).factorize(use_na_sentinel=False)
        names = [NO_LABEL if pd.isna(label) else label for label in labels.tolist()]
        members = split(codes)
        first = [np.fmin.reduce(self.sample.start[rows], initial=np.inf) for rows in members]
        return {names[i]: self.take(members[i]) for i in np.argsort(first, kind="stable")}

    @cached_property
    def live(self) -> np.ndarray:
        """Which open runs are censored: not overdue, being stopped or awaiting verification."""
        return self.sample.code[self.open] == CENSORED

    @cached_property
    def followed(self) -> np.ndarray:
        """Which open runs are neither withdrawn nor unseen."""
        return self.column("phase", self.open).codes < WITHDRAWN

    def values(self) -> np.ndarray:
        """For each run, 1 if it succeeded, its chance if it is open, and otherwise 0."""
        values = (self.outcome == SUCCEEDED) * 1.0
        values[self.open] = self.chance[:, 0]
        return values

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each outcome."""
        return np.bincount(self.outcome, self.sample.weight, len(OUTCOMES))

    @property
    def naive(self) -> float:
        """Successes over successes and failures, as a dashboard counts."""
        return ratio(self.weights[SUCCEEDED], self.weights[SUCCEEDED] + self.weights[FAILED])

    @property
    def terminal(self) -> float:
        """Successes over all runs that ended."""
        return ratio(self.weights[SUCCEEDED], self.weights[:OPEN].sum())

    @cached_property
    def successes(self) -> np.ndarray:
        """The share that will ever succeed: our guess, and the least and the most that the tail allows."""
        return (
            self.weights[SUCCEEDED] + self.sample.weight[self.open] @ self.chance
        ) / self.sample.total

    @cached_property
    def z(self) -> float:
        return critical(clusters=self.sample.clusters)

    @cached_property
    def effective_size(self) -> float:
        share = float(self.successes[0])
        if np.isnan(share):
            return 0.0
        return self.sample.effective_size(
            share, self.sample.influence(share, self.chance[self.live, 0])
        )

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the share that will succeed: sampling error around both ends of the tail."""
        least, most = (
            wilson(float(share), self.effective_size, self.z) for share in self.successes[1:]
        )
        return least[0], most[1]

    @cached_property
    def too_early(self) -> bool:
        """Whether the open runs, more than chance, are what makes the answer uncertain."""
        doubt, (low, high) = self.successes[2] - self.successes[1], self.interval
        mostly_unknown = len(self.sample.open) > 0 and self.sample.mass.sum() < 0.5
        return bool(mostly_unknown or (doubt > 0.05 and doubt > (high - low) / 2))

    def footer(self, *notes: str) -> dict[str, Any]:
        """The `as_of` and `notes` of any answer about these runs, with that answer's own `notes` last."""
        return {"as_of": self.runs.as_of, "notes": [*self._notes, *notes]}

    @cached_property
    def sampling_rate(self) -> float:
        """The runs recorded over the runs that they stand for."""
        return float(self.sample.count.sum() / self.sample.total)

    @cached_property
    def _notes(self) -> list[str]:
        if self.sampling_rate == 1:
            return self.runs.notes
        kept = f"{self.sample.count.sum():,.0f} recorded runs stand for {self.sample.total:,.0f}"
        rate = f"an effective sampling rate of {self.sampling_rate:.1%}"
        return [
            *self.runs.notes,
            f"Sampled: {kept}, {rate}. Rates and times are weighted to match.",
        ]


def answer(runs: Runs, by: str | None, ask: Callable[[Cohort], R]) -> R | Grouped[R]:
    """Ask one question of all the runs, or of each group."""
    with progress("Estimating"):
        cohort = Cohort.of(runs)
        return ask(cohort) if by is None else each(cohort, by, cohort.groups(by), ask)


def each(
    cohort: Cohort, by: str, groups: dict[Any, Cohort], ask: Callable[[Cohort], R]
) -> Grouped[R]:
    """The answer for each of a cohort's `groups`."""
    return Grouped(
        by=by, groups={label: ask(group) for label, group in groups.items()}, **cohort.footer()
    )


def seconds(times: Any) -> np.ndarray:
    """Times as seconds since the epoch, NaN where missing."""
    times = pd.DatetimeIndex(times)
    return np.where(
        times.isna(), np.nan, times.asi8 / (np.timedelta64(1, "s") / np.timedelta64(1, times.unit))
    )


def _codes(column: pd.Series) -> np.ndarray:
    return column.cat.codes.to_numpy() if column.dtype == "category" else pd.factorize(column)[0]


def _clusters(jobs: pd.Series) -> np.ndarray:
    """A code for each job. A run with no job is a cluster of its own."""
    codes = pd.factorize(jobs)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return codes
