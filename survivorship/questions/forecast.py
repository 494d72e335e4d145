"""How many of the open runs will succeed?"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arguments import Length, parse_seconds
from ..estimation.cohort import UNVERIFIED, Cohort
from ..estimation.forecast import Outlook
from ..progress import progress
from ..result import INTERNAL, Grouped, Result
from ..runs import Runs
from .asking import By, answer_each, cohort_of, footer_of, groups_of

#: The timeline's horizons as parts of its length, closer together where it rises fastest.
_TIMELINE = np.linspace(0, 1, 9) ** 2
_AN_HOUR = 3600.0


def forecast(
    runs: Runs, within: Length | None = None, by: By | None = None
) -> Forecast | Grouped[Forecast]:
    """How many of the open runs will succeed.

    The interval is about these runs, not about the process. It allows for luck, for how little
    history each chance rests on, for the unseen tail, and for runs that fail in bursts. Withdrawn
    and unseen runs are no longer going, and are left out.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    within : str, float or timedelta, optional
        A time after `as_of`, such as `"30min"`. By default, ever.
    by : str or list of str, optional
        A column, to answer for each of its labels.

    Returns
    -------
    Forecast, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> fleet = sv.read_runs(sv.example("fleet"))
    >>> sv.forecast(fleet, within="5min").expected < sv.forecast(fleet).expected
    True
    """
    horizon = parse_horizon(within)
    with progress("Forecasting"):
        whole = cohort_of(runs)
        outlook = outlook_of(whole, horizon)
        if by is None:
            return forecast_of(whole, outlook, horizon)
        groups = groups_of(whole, by)
        return answer_each(whole, by, groups, lambda group: forecast_of(group, outlook, horizon))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Result):
    """Successes among the open runs of this export.

    Attributes
    ----------
    expected, low, high : float
        The number of successes, and its 95% prediction interval.
    open : float
        The number of open runs, once sampling is undone.
    within : float
        The horizon in seconds, or infinity for "ever".
    unverified : int
        How many of the open runs have ended, and only await verification.
    sampled : bool
        Whether the runs recorded stand for others.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.forecast(sv.read_runs(sv.example("ledger")))
    >>> found.expected, found.open
    (0.0, 2.0)
    """

    expected: float
    low: float
    high: float
    open: float
    within: float
    unverified: int
    sampled: bool
    #: The columns of `to_frame`, at horizons from zero to infinity.
    timeline: pd.DataFrame = field(metadata=INTERNAL)

    _summary = ("expected", "low", "high", "open")

    def to_frame(self) -> pd.DataFrame:
        """`expected`, `low` and `high`: `within` the horizon if one was given, and in all."""
        asked = self.timeline["within"].isin([self.within, np.inf])
        return self.timeline[asked].reset_index(drop=True)


def parse_horizon(within: Length | None) -> float:
    """A `within` argument in seconds."""
    return np.inf if within is None else parse_seconds(within)


def outlook_of(whole: Cohort, horizon: float) -> Outlook:
    """An export's outlook, on a timeline up to the horizon or else the p95 of successes."""
    if 0 < horizon < np.inf:
        length = horizon
    else:
        p95 = whole.success_durations.estimated.quantile(0.95)
        length = p95 if p95 > 0 else _AN_HOUR
    return Outlook(whole, (length * _TIMELINE).tolist())


def forecast_of(cohort: Cohort, outlook: Outlook, horizon: float) -> Forecast:
    """The forecast for one cohort of the export that `outlook` describes."""
    predictions = outlook.predict(cohort)
    timeline = pd.DataFrame(
        [(seconds, *prediction) for seconds, prediction in predictions.items()],
        columns=["within", "expected", "low", "high"],
    )
    return Forecast(
        expected=predictions[horizon].expected,
        low=predictions[horizon].low,
        high=predictions[horizon].high,
        open=float(cohort.sample.weight[cohort.open_rows[cohort.is_followed]].sum()),
        within=horizon,
        unverified=cohort.count_open(cohort.phase == UNVERIFIED),
        sampled=cohort.is_sampled,
        timeline=timeline,
        **footer_of(cohort),
    )
