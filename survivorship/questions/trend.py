"""Is the success rate moving?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import check_fraction, parse_seconds
from ..display import text
from ..display.text import percent
from ..errors import InputError
from ..estimation.sample import SUCCEEDED, split
from ..result import SHOWN_ROWS, Grouped, Result, jsonable, ratio
from ..runs import TIMES, Runs
from .cohort import Cohort, answer, seconds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PERIODS = 2000
_PERIODS = np.array(
    [10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, *np.multiply([1, 7, 28, 91, 364], 86400)], float
)
_A_MONDAY = 4 * 86400


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trend(Result):
    """The rates of the runs that started in each period."""

    #: The length of a period in seconds, and the estimate in the latest one and over all of them.
    period: float
    latest: float
    overall: float
    target: float
    #: The runs that will not succeed, over those that the target allows.
    budget_used: float
    #: When each version after the first started its first run.
    deploys: dict[str, pd.Timestamp]
    _frame: pd.DataFrame

    formats = dict.fromkeys(
        ("naive", "terminal", "started", "estimate", "low", "high", "budget_used"), percent
    ) | {"tax": text.points}
    quantity = "Success in the latest period"
    headline = dict.fromkeys(("latest", "overall", "budget_used"), percent)

    def sentences(self) -> list[str]:
        if self._frame.empty:
            return ["No run has a start time, so there is no trend."]
        last, length = self._frame.iloc[-1], text.duration(self.period)
        lines = [
            f"In the latest period of {length}, {'' if last['settled'] else 'an estimated '}{percent(self.latest)} of "
            f"runs succeed ({percent(last['low'])} to {percent(last['high'])}), "
            f"against {percent(self.overall)} overall."
        ]
        if np.isnan(self.latest):
            lines = ["No timed run has ended, so there is no trend yet."]
        if not np.isnan(self.budget_used):
            lines.append(
                f"Against a target of {percent(self.target)}, {self.budget_used:.0%} of the error budget is used."
            )
        return lines

    def to_frame(self) -> pd.DataFrame:
        """One row a period. It is `settled` once none of its open runs can still succeed."""
        return self._frame.copy()

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The latest periods."""
        return text.formatted(self._frame.tail(rows), self.formats)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"periods": jsonable(self._frame)}

    def plot(self, ax: Axes | None = None) -> Axes:
        """The estimate and the naive rate over time, with deploys marked."""
        from ..display import plots

        title = f"Latest period: {percent(self.latest)} of runs succeed, against {percent(self.overall)} overall"
        return plots.trend(self._frame, self.deploys, self.target, title, ax)


def _period_row(cohort: Cohort) -> dict[str, Any]:
    weights, estimate = cohort.weights, float(cohort.successes[0])
    return {
        "runs": round(cohort.sample.count.sum()),
        "estimate": estimate,
        "low": cohort.interval[0],
        "high": cohort.interval[1],
        "naive": cohort.naive,
        "terminal": cohort.terminal,
        "started": ratio(weights[SUCCEEDED], weights.sum()),
        "tax": cohort.naive - estimate,
        "settled": bool((cohort.chance[cohort.followed, 0] < 0.01).all()),
    }


def trend_of(cohort: Cohort, period: float | None = None, target: float | None = None) -> Trend:
    """The trend of a cohort."""
    cohort.runs.need_rows("trend")
    start, as_of = cohort.sample.start, cohort.runs.as_of
    for name in filter(cohort.has, TIMES):  # a run that never started is placed by its other times
        if np.isnan(start).any():
            start = np.where(np.isnan(start), seconds(cohort.column(name)), start)
    dated = np.flatnonzero(~np.isnan(start))
    undated = len(start) - len(dated)
    notes = (
        [f"{undated:,} runs have no time and are in no period."] if undated and len(dated) else []
    )
    span = np.ptp(start[dated]) if len(dated) else 0.0
    if period is None:  # at most 30 periods, with about 50 runs or more in each
        period = float(
            _PERIODS[
                min(
                    np.searchsorted(_PERIODS, span / np.clip(len(dated) / 50, 3, 30)),
                    len(_PERIODS) - 1,
                )
            ]
        )
    elif period == 0 or span / period > MAX_PERIODS:
        raise InputError(
            f"That period gives more than the limit of {MAX_PERIODS:,} periods. Choose a longer one."
        )

    rows, deploys = [], {}
    if as_of is not None and len(dated):
        origin = _A_MONDAY - as_of.utcoffset().total_seconds()
        index = ((start[dated] - origin) // period).astype(np.int64)
        for step, members in enumerate(split(index - index.min())):
            if len(members):
                begins = pd.Timestamp(origin + (index.min() + step) * period, unit="s", tz=as_of.tz)
                rows.append({"period": begins} | _period_row(cohort.take(dated[members])))
        if cohort.has("version"):
            first = (
                pd.Series(start)
                .groupby(cohort.column("version"), observed=True)
                .min()
                .dropna()
                .sort_values()
            )
            deploys = {
                label: pd.Timestamp(time, unit="s", tz=as_of.tz)
                for label, time in first.iloc[1:].items()
            }
    frame, allowed = pd.DataFrame(rows), np.nan if target is None else 1 - target
    if target is not None and rows:
        frame["budget_used"] = (1 - frame["estimate"]) / allowed
    return Trend(
        period=period,
        latest=rows[-1]["estimate"] if rows else np.nan,
        overall=float(cohort.successes[0]),
        target=1 - allowed,
        budget_used=float((1 - cohort.successes[0]) / allowed),
        deploys=deploys,
        _frame=frame,
        **cohort.footer(*notes),
    )


def trend(
    runs: Runs, by: str | None = None, *, period: Any = None, target: float | None = None
) -> Trend | Grouped[Trend]:
    """The rates and the tax of the runs that started in each period.

    Args:
        period: A length such as `"1h"` or `"7d"`. By default it suits the export.
        target: A success rate to aim for. The answer then gives the error budget used.
    """
    length = None if period is None else parse_seconds(period)
    goal = None if target is None else check_fraction(target, "target")
    return answer(runs, by, lambda cohort: trend_of(cohort, length, goal))
