"""Is the success rate moving?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction, parse_seconds
from ..errors import InputError
from ..estimation import counting
from ..estimation.cohort import NO_CHANCE, Cohort
from ..estimation.periods import by_period, calendar_times, suitable_period
from ..estimation.recency import first_starts
from ..result import Grouped, Result
from ..runs import Runs
from .asking import answer, footer_of

#: More periods than this are a slip in the argument, and would take minutes.
MAX_PERIODS = 2000


def trend(
    runs: Runs, by: str | None = None, *, period: Length | None = None, target: float | None = None
) -> Trend | Grouped[Trend]:
    """The rates and the tax of the runs that started in each period.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column, to answer for each of its labels.
    period : str, float or timedelta, optional
        A length such as `"1h"` or `"7d"`. By default it suits the export.
    target : float, optional
        A success rate to aim for. The answer then gives the error budget used.

    Returns
    -------
    Trend, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.trend(sv.read_runs(sv.example("ledger")), target=0.9)
    >>> round(found.budget_used, 1)
    2.8
    """
    length = None if period is None else parse_seconds(period)
    if target is not None:
        check_fraction(target, "target")
    return answer(runs, by, lambda cohort: trend_of(cohort, length, target))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trend(Result):
    """The rates of the runs that started in each period.

    Attributes
    ----------
    period : float
        The length of a period, in seconds.
    latest, overall : float
        The estimate in the latest period, and over all of them.
    target : float
        As given to `trend`, or NaN.
    budget_used : float
        The runs that will not succeed, over those that the target allows.
    too_early : bool
        Whether open runs leave the overall estimate undecided.
    deploys : dict
        When each version after the first started its first run.
    periods : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> list(sv.trend(sv.read_runs(sv.example("fleet"))).deploys)
    ['v2']
    """

    period: float
    latest: float
    overall: float
    target: float
    budget_used: float
    too_early: bool
    deploys: dict[Hashable, pd.Timestamp]
    periods: pd.DataFrame

    _summary = ("latest", "overall", "budget_used")

    def to_frame(self) -> pd.DataFrame:
        """One row a period. It is `settled` once none of its open runs can still succeed."""
        return self.periods.copy()


def trend_of(cohort: Cohort, period: float | None = None, target: float | None = None) -> Trend:
    """The trend of a cohort."""
    time = calendar_times(cohort)
    known_times = time[~np.isnan(time)]
    period = _checked_period(period, known_times)
    rows = [_row(begins, runs) for begins, runs in by_period(cohort, time, period)]
    periods = pd.DataFrame(rows)

    allowed_loss = np.nan if target is None else 1 - target
    if target is not None and rows:
        periods["budget_used"] = (1 - periods["estimate"]) / allowed_loss

    notes = []
    if 0 < len(known_times) < len(time):
        notes.append(f"{len(time) - len(known_times):,} runs have no time and are in no period.")
    return Trend(
        period=period,
        latest=float(periods["estimate"].iloc[-1]) if rows else np.nan,
        overall=cohort.estimate.guess,
        target=np.nan if target is None else target,
        budget_used=(1 - cohort.estimate.guess) / allowed_loss,
        too_early=cohort.too_early,
        deploys=_deploys(cohort, time),
        periods=periods,
        **footer_of(cohort, *notes),
    )


def _checked_period(period: float | None, times: np.ndarray) -> float:
    span = float(np.ptp(times)) if len(times) else 0.0
    if period is None:
        return suitable_period(span, len(times))
    if period == 0 or span / period > MAX_PERIODS:
        raise InputError(
            f"That period gives more than the limit of {MAX_PERIODS:,} periods. "
            "Choose a longer one."
        )
    return period


def _row(begins: pd.Timestamp, cohort: Cohort) -> dict[str, object]:
    return {
        "period": begins,
        "runs": round(cohort.sample.total_count),
        "estimate": cohort.estimate.guess,
        "low": cohort.interval.low,
        "high": cohort.interval.high,
        "naive": counting.naive(cohort),
        "terminal": counting.terminal(cohort),
        "started": counting.started(cohort),
        "tax": counting.naive(cohort) - cohort.estimate.guess,
        "settled": bool((cohort.chances.guess[cohort.is_followed] < NO_CHANCE).all()),
    }


def _deploys(cohort: Cohort, time: np.ndarray) -> dict[Hashable, pd.Timestamp]:
    as_of = cohort.runs.as_of
    if as_of is None:
        return {}
    later_versions = first_starts(cohort, time).iloc[1:]
    return {
        version: pd.Timestamp(seconds, unit="s", tz=as_of.tz)
        for version, seconds in later_versions.items()
    }
