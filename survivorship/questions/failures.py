"""Why do runs not succeed, and what does that cost?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..display import text
from ..display.text import counted, percent
from ..estimation.intervals import wilson
from ..estimation.sample import SUCCEEDED, split
from ..result import Grouped, Result, ratio
from ..runs import OPEN, OUTCOMES, Runs
from .cohort import Cohort, answer
from .retries import attempts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXAMPLES = 3
DENIALS = ("policy denial", "permission denial", "human rejection")
NO_VERDICT, FALSE_CLAIM = "no verdict", "claimed, failed verification"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Failures(Result):
    """The share of all runs lost to each cause. The shares add up to one minus the estimate."""

    lost: float
    #: By error class, or by outcome where a run has none; and by the export's own status word.
    classes: pd.DataFrame
    end_states: pd.DataFrame
    #: Each yes/no column: its rate among the runs that have a value, and the share of all runs that do.
    flags: pd.DataFrame
    #: How many attempts followed a denial in the same job, and some of their ids.
    after_denial: int
    after_denial_examples: list[str]
    #: All spending over the successes, and the mean spending of a successful run alone.
    cost_per_success: float
    cost_of_a_successful_run: float

    formats = dict.fromkeys(("share", "low", "high", "rate", "seen"), percent)
    quantity = "Share of runs lost"
    headline = {"lost": percent, "after_denial": text.number, "cost_per_success": text.number}

    def sentences(self) -> list[str]:
        if self.classes.empty:
            lines = ["No run has failed, timed out, been aborted or got stuck."]
        else:
            top = self.classes.iloc[0]
            lines = [
                f"{percent(self.lost)} of runs do not succeed; the largest cause is "
                f"'{text.label(top['cause'])}', at {percent(top['share'])} of all runs."
            ]
        if self.after_denial:
            ids = ", ".join(map(text.label, self.after_denial_examples))
            lines.append(
                f"{counted(self.after_denial, 'attempt')} followed a denial in the same job, such as {ids}."
            )
        for name, rate, seen in self.flags[["column", "rate", "seen"]].itertuples(index=False):
            part = (
                "runs"
                if seen == 1
                else f"the runs that have a value, which are {percent(seen)} of all runs"
            )
            lines.append(f"Column {text.label(name)} says yes for {percent(rate)} of {part}.")
        if not np.isnan(self.cost_per_success):
            lines.append(
                f"A success costs {text.number(self.cost_per_success)} counting what the other runs spent, "
                f"and {text.number(self.cost_of_a_successful_run)} counting successful runs alone."
            )
        return lines

    def to_frame(self) -> pd.DataFrame:
        """One row a cause, the largest first, with example run ids."""
        return self.classes.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The causes, each in the colour of its usual outcome."""
        from ..display import plots

        return plots.causes(self.classes, self.sentences()[0].rstrip("."), ax)


def _lost_weights(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """The rows that did not succeed, and the share of all runs that each stands for.

    An ended row stands for itself and for the open runs expected to end as it did. What the open runs are
    expected to lose beyond that stays with them, as runs with no verdict.
    """
    sample = cohort.sample
    share = sample.weight / sample.total
    ended = np.flatnonzero((cohort.outcome != SUCCEEDED) & (cohort.outcome != OPEN))
    losing = share[cohort.open] * (1 - np.nan_to_num(cohort.chance[:, 0], nan=1.0))
    live = cohort.live & ~cohort.stuck
    passed_on = (sample.mass[ended] - share[ended]).clip(0)
    moved = min(passed_on.sum(), losing[live].sum())
    losing[live] *= 1 - moved / (losing[live].sum() or 1)
    shares = np.concatenate([share[ended] + passed_on * moved / (passed_on.sum() or 1), losing])
    return np.concatenate([ended, cohort.open])[shares > 1e-12], shares[shares > 1e-12]


def _by_cause(
    cohort: Cohort, rows: np.ndarray, shares: np.ndarray, causes: np.ndarray
) -> pd.DataFrame:
    sample, table = cohort.sample, []
    codes, names = pd.factorize(causes)
    sampled = cohort.sampling_rate != 1
    everything = (
        float((sample.weight**2 / sample.count).sum()) / sample.total**2 if sampled else 0.0
    )
    for name, members in zip(names, split(codes), strict=False):
        mine, part = rows[members], float(shares[members].sum())
        size = cohort.effective_size or float(sample.count.sum())
        if sampled and part < 1:  # a class kept whole is known better than the successes are
            own = float((sample.weight[mine] ** 2 / sample.count[mine]).sum()) / sample.total**2
            size = part * (1 - part) / (own * (1 - part) ** 2 + (everything - own) * part**2)
        # The oldest open runs and the latest ended ones make the best examples.
        best = mine[
            np.argsort(
                np.nan_to_num(sample.start[mine]) * (1 if name == NO_VERDICT else -1), kind="stable"
            )[:EXAMPLES]
        ]
        outcome = OUTCOMES[np.bincount(cohort.outcome[mine]).argmax()]
        seen = round(
            sample.count[mine].sum() if name != NO_VERDICT else shares[members].sum() * sample.total
        )
        table.append((name, outcome, seen, part, *wilson(part, size, cohort.z), cohort.ids(best)))
    frame = pd.DataFrame(
        table, columns=["cause", "outcome", "runs", "share", "low", "high", "examples"]
    )
    return frame.sort_values(["share", "cause"], ascending=[False, True], ignore_index=True)


def _flags(cohort: Cohort) -> pd.DataFrame:
    sample, rows = cohort.sample, []
    for name, kind in cohort.runs.table.dtypes.items():
        if kind == "boolean" and name != "verified":
            column = cohort.column(name)
            seen = sample.weight * ~column.isna()
            if seen.any():
                yes = column.to_numpy(bool, na_value=False)
                rate = ratio(seen[yes].sum(), seen.sum())
                variance = sample.variance(seen * (yes - rate) / seen.sum())
                size = (
                    rate * (1 - rate) / variance
                    if variance > 1e-24
                    else sample.count[seen > 0].sum()
                )
                rows.append(
                    (
                        name,
                        rate,
                        *wilson(rate, size, cohort.z),
                        1.0 if seen.all() else seen.sum() / sample.total,
                    )
                )
    return pd.DataFrame(rows, columns=["column", "rate", "low", "high", "seen"])


def _after_denial(cohort: Cohort) -> np.ndarray:
    denied = cohort.column("error").isin(DENIALS) if cohort.has("error") else np.zeros(1, bool)
    if not denied.any():
        return np.empty(0, int)
    order, opens = attempts(cohort)
    before = np.cumsum(denied[order]) - denied[order]
    return order[before > before[opens][np.cumsum(opens) - 1]]


def _costs(cohort: Cohort) -> tuple[float, float]:
    """A blank cost is taken to be the mean of its outcome, or of all runs if that outcome has none."""
    cost = pd.Series(cohort.column("cost")) if cohort.has("cost") else pd.Series([np.nan])
    if cost.isna().all() or not cohort.weights[SUCCEEDED]:
        return np.nan, np.nan
    # A run that is still going has neither spent all it will nor succeeded, so it is on neither side.
    done = np.ones(len(cost), bool)
    done[cohort.open[~cohort.stuck]] = False
    spent = (
        cost.fillna(cost.groupby(cohort.outcome).transform("mean")).fillna(cost.mean())
        * cohort.sample.weight
    )
    successes = cohort.weights[SUCCEEDED]
    return ratio(spent[done].sum(), successes), ratio(
        spent[cohort.outcome == SUCCEEDED].sum(), successes
    )


def failures_of(cohort: Cohort) -> Failures:
    """The failures of a cohort."""
    cohort.runs.need_rows("failures")
    rows, shares = _lost_weights(cohort)
    outcome = cohort.outcome[rows]
    states = np.where(
        outcome == OPEN, NO_VERDICT, np.asarray(cohort.column("status", rows), object)
    )
    classes = np.array([name.replace("_", " ") for name in (*OUTCOMES[:OPEN], NO_VERDICT)], object)[
        outcome
    ]
    if cohort.has("verified"):
        false = (~cohort.column("verified", rows)).to_numpy(bool, na_value=False)
        states[false], classes[false] = FALSE_CLAIM, "postcondition mismatch"
    if cohort.has("error"):
        error = cohort.column("error", rows)
        classes = np.where(error.isna() | (outcome == OPEN), classes, np.asarray(error, object))
    repeated, (per_success, alone) = _after_denial(cohort), _costs(cohort)
    return Failures(
        lost=float(shares.sum()),
        classes=_by_cause(cohort, rows, shares, classes),
        end_states=_by_cause(cohort, rows, shares, np.where(pd.isna(states), "(blank)", states)),
        flags=_flags(cohort),
        after_denial=round(cohort.sample.count[repeated].sum()),
        after_denial_examples=cohort.ids(repeated[:EXAMPLES]),
        cost_per_success=per_success,
        cost_of_a_successful_run=alone,
        **cohort.footer(),
    )


def failures(runs: Runs, by: str | None = None) -> Failures | Grouped[Failures]:
    """The share of all runs lost to each error class and end state, with example run ids.

    It also gives attempts repeated after a denial, the rate of every yes/no column that was read, such as
    `evaluator` or one named with `columns={"takeover": "takeover"}`, and the cost per success.
    """
    return answer(runs, by, failures_of)
