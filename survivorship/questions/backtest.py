"""Which way of counting would have been right, on this export's own history?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..display import text
from ..errors import InputError
from ..estimation.sample import SUCCEEDED
from ..result import Grouped, Result, jsonable
from ..runs import Runs
from .cohort import Cohort, answer, seconds
from .rate import rate_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHODS = ("naive", "terminal", "started", "age_gate", "settled_window", "estimate")
MIN_RUNS, MOMENTS, HISTORY = 20, 20, 2000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Backtest(Result):
    """Each method's error against the share of the same runs that went on to succeed."""

    #: The method with the smallest mean absolute error, and that of the estimate.
    best: str | None
    error: float
    #: One row a moment: every method's answer, and the `truth`.
    moments: pd.DataFrame

    formats = dict.fromkeys(
        ("error", "worst"), lambda gap: text.MISSING if np.isnan(gap) else f"{100 * gap:.2f}"
    ) | {
        "bias": text.points,
        "method": lambda name: name.replace("_", " "),
    }
    quantity = "Mean miss of the estimate"
    headline = {"error": text.percent, "best": text.label}

    def to_frame(self) -> pd.DataFrame:
        """One row a method: its mean absolute `error`, its `bias`, its `worst` miss and how often it answered."""
        return _scores(self.moments)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"methods": jsonable(self.to_frame())}

    def sentences(self) -> list[str]:
        if self.best is None:
            return [
                f"There is too little history to back-test: that needs {MIN_RUNS} runs whose outcomes are now known."
            ]
        errors = 100 * self.to_frame().set_index("method")["error"]
        others = [
            f"the {name} rate by {errors[name]:.2f}"
            for name in ("naive", "started")
            if errors[name] >= 0
        ]
        lines = [
            f"Rewound to {text.counted(len(self.moments), 'moment')}, the estimate missed by {errors['estimate']:.2f} "
            f"points on average, {' and '.join(others)}."
        ]
        if self.best != "estimate":
            lines.append(
                f"The {self.best.replace('_', ' ')} rate did best here, missing by {errors[self.best]:.2f}."
            )
        return lines

    def plot(self, ax: Axes | None = None) -> Axes:
        """Every method's miss at every moment."""
        from ..display import plots

        title = (
            f"The {self.best.replace('_', ' ')} came closest to what then happened"
            if self.best
            else "Too little history"
        )
        return plots.misses(_misses(self.moments), title, ax)


def _misses(moments: pd.DataFrame) -> pd.DataFrame:
    return moments[list(METHODS)].sub(moments["truth"], axis=0).astype(float)


def _scores(moments: pd.DataFrame) -> pd.DataFrame:
    miss = _misses(moments)
    scores = {
        "error": miss.abs().mean(),
        "bias": miss.mean(),
        "worst": miss.abs().max(),
        "moments": miss.count(),
    }
    return pd.DataFrame(scores).rename_axis("method").reset_index()


def backtest_of(cohort: Cohort, moments: int = MOMENTS, history: int = HISTORY) -> Backtest:
    """The back-test of a cohort."""
    cohort.runs.need_rows("backtest")
    sample, created = cohort.sample, cohort.sample.start
    if cohort.has("created_at"):
        created = np.fmin(created, seconds(cohort.column("created_at")))
    order = np.argsort(created)[: np.count_nonzero(~np.isnan(created))]
    born = created[order]
    # The truth must be observed, so stop before the runs whose outcome is still in doubt.
    doubtful = np.zeros(len(created))
    doubtful[cohort.open] = sample.weight[cohort.open] * np.nan_to_num(cohort.chance[:, 0], nan=1.0)
    doubtful[cohort.open[~cohort.followed]] = 0.0
    outcomes = (cohort.outcome == SUCCEEDED) * 1.0
    outcomes[cohort.open[~cohort.followed]] = np.nan_to_num(cohort.chance[~cohort.followed, 0])
    known = int((np.cumsum(doubtful[order]) <= 0.5).sum())
    first = max(MIN_RUNS, min(known // 4, history))
    rows = []
    for last in (
        np.unique(born[np.linspace(first - 1, known - 1, moments).astype(int)])
        if known >= first
        else ()
    ):
        stop = int(np.searchsorted(born, last, side="right"))
        window = np.sort(order[np.searchsorted(born, born[max(stop - history, 0)]) : stop])
        table = cohort.runs.table.take(cohort.places(window))
        moment = pd.Timestamp(round(last * 1e6), unit="us", tz="UTC")
        then = rate_of(Cohort.of(replace(cohort.runs, table=table).at(moment)))
        truth = np.average(outcomes[window], weights=sample.weight[window])
        rows.append(
            [
                moment,
                then.runs,
                then.counts["open"],
                *(getattr(then, name) for name in METHODS),
                truth,
            ]
        )
    frame = pd.DataFrame(rows, columns=["moment", "runs", "open", *METHODS, "truth"])
    errors = _scores(frame).set_index("method")["error"]
    tied = errors["estimate"] <= errors.min() + 1e-12
    best = None if np.isnan(errors["estimate"]) else "estimate" if tied else errors.idxmin()
    return Backtest(best=best, error=float(errors["estimate"]), moments=frame, **cohort.footer())


def backtest(
    runs: Runs, by: str | None = None, *, moments: int | None = None, history: int = HISTORY
) -> Backtest | Grouped[Backtest]:
    """Rewind the export to many moments, and score every method against what then happened.

    Each moment is the creation of some run. The methods see only what an export would then have held.

    Args:
        moments: How many moments to try. By default 20, or with over 50 groups 1,000 between them.
        history: How many of the latest runs each rewound export holds.
    """
    if not (
        isinstance(history, int)
        and history >= MIN_RUNS
        and (moments is None or (isinstance(moments, int) and moments >= 1))
    ):
        raise InputError(
            f"moments must be a whole number from 1 up, and history from {MIN_RUNS} up."
        )
    groups = runs.table[by].nunique() if isinstance(runs, Runs) and by in runs.table else 1
    each = moments or int(np.clip(1000 // max(groups, 1), 2, MOMENTS))
    return answer(runs, by, lambda cohort: backtest_of(cohort, each, history))
