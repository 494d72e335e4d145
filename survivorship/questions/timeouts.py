"""What should the timeout be?"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arguments import Length, parse_seconds
from ..errors import InputError
from ..estimation.cohort import Cohort
from ..estimation.extrapolation import extrapolation_past
from ..estimation.life_table import TIMED_OUT
from ..estimation.limit_advice import Advice, advice_for, need_of, one_limit_for_all, parts_of
from ..estimation.limits import (
    Effect,
    PresentLimit,
    effects_of,
    limits_worth_trying,
    present_limit,
    worker_time,
)
from ..result import Grouped, Result
from ..runs import Runs
from .asking import By, answer, footer_of

#: A limit within a thousandth of the present one is that limit, as a clock measured it.
_SAME_LIMIT = 1.001


def timeouts(
    runs: Runs, by: By | None = None, *, limits: Iterable[Length] | None = None
) -> Timeouts | Grouped[Timeouts]:
    """The successes that each timeout loses and the worker time it saves, and one to choose.

    Each workflow, under each limit that the export states, gets advice of its own. What a lower
    limit would do is read from the data. What a higher one would do is extrapolated, and labelled
    so. Worker time is that of the ended runs, and stuck runs are counted apart.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, or several, to answer for each label.
    limits : list, optional
        Candidates such as `["10min", "1h"]`. By default they suit the runs.

    Returns
    -------
    Timeouts, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.timeouts(sv.read_runs(sv.example("ledger"))).present
    3600.0
    """
    candidates = None
    if limits is not None:
        if isinstance(limits, str) or not isinstance(limits, Iterable):
            raise InputError("limits is a list, as in limits=['10min', '1h'].")
        candidates = [parse_seconds(limit) for limit in limits]
    return answer(runs, by, lambda cohort: timeouts_of(cohort, candidates))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Timeouts(Result):
    """Advice for each workflow and limit, and what one limit for all the runs would do.

    Attributes
    ----------
    advice : pandas.DataFrame
        One row for each `workflow` and `present` limit, with the most runs `at_stake` first.
        Small workflows are together under `"(others)"`. A row has its `action`, its `runs`, its
        `slowest_success`, and its own value of each attribute below. Where the action is `raise`,
        successes would grow by a share from `gain_low` to `gain_high`.

        =========================== =========================================================
        `action`                    `at_stake`
        =========================== =========================================================
        `raise`                     The most timed-out runs that the new limit could rescue.
        `lower`, `set`, `enforce`   The runs that went past it and did not succeed.
        `investigate`               The timed-out runs. No better limit can be seen for them.
        `keep`, `guard`, `unknown`  Zero. A guard is a lower limit that would save little.
        =========================== =========================================================
    recommended : float
        Seconds, or NaN when there is too little to go by. With several rows of advice it is the
        one limit that suits them all, which is the highest that any needs.
    present : float
        The highest limit that the runs are under, or NaN if there is none or it cannot be seen.
    successes_lost, successes_lost_high, time_saved : float
        The share of successes beyond the recommended limit, the upper end of its 95% interval, and
        the share of the ended runs' worker time. NaN if that limit is above the present one.
    runs, timed_out, stuck : int
        How many runs there are, how many timed out, and how many are stuck.
    timed_out_share : float
        The share of all runs that has timed out.
    mixed : bool
        Whether these runs are under more than one limit.
    limits : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.timeouts(sv.read_runs(sv.example("fleet")))
    >>> found.advice[["workflow", "action", "recommended"]].head(1).to_numpy().tolist()
    [['crawl', 'raise', 2700.0]]
    """

    recommended: float
    present: float
    successes_lost: float
    successes_lost_high: float
    time_saved: float
    runs: int
    timed_out: int
    timed_out_share: float
    stuck: int
    mixed: bool
    advice: pd.DataFrame
    limits: pd.DataFrame

    _summary = ("recommended", "present", "successes_lost", "time_saved", "timed_out")

    def to_frame(self) -> pd.DataFrame:
        """For each `limit` on all the runs: `successes_lost`, its upper end, and `time_saved`.

        Above the present limit a row is `extrapolated`. If the runs are under one limit, it has
        the range by which successes would grow: `gain_low` to `gain_high`.
        """
        return self.limits.copy()


def timeouts_of(cohort: Cohort, candidates: list[float] | None = None) -> Timeouts:
    """The timeout advice for a cohort."""
    all_worker_time = worker_time(cohort)
    advice = []
    needs = []
    for part in parts_of(cohort):
        piece = advice_for(part, all_worker_time)
        advice.append(piece)
        needs.append(need_of(part, piece))
    present = present_limit(cohort)
    recommended = one_limit_for_all(cohort, present.seconds, needs, advice)
    advice.sort(key=lambda piece: (-piece.at_stake, -piece.runs))

    if candidates is None:
        candidates = limits_worth_trying(cohort, present.seconds, recommended)
    limits = np.unique([*candidates, present.seconds, recommended])
    limits = limits[~np.isnan(limits)]
    observed = limits[~(limits > present.seconds * _SAME_LIMIT)].tolist()
    effects = dict(zip(observed, effects_of(cohort, observed), strict=True))

    effect = effects.get(recommended, Effect())
    return Timeouts(
        recommended=recommended,
        present=present.seconds,
        successes_lost=effect.successes_lost,
        successes_lost_high=effect.successes_lost_high,
        time_saved=effect.time_saved,
        runs=round(cohort.sample.total_count),
        timed_out=sum(piece.timed_out for piece in advice),
        timed_out_share=float(cohort.weight_by_outcome[TIMED_OUT] / cohort.sample.total_weight),
        stuck=cohort.count_open(cohort.stuck),
        mixed=present.mixed,
        advice=pd.DataFrame(advice, columns=Advice._fields),
        limits=_table(cohort, present, limits, effects),
        **footer_of(cohort),
    )


def _table(
    cohort: Cohort, present: PresentLimit, limits: np.ndarray, effects: dict[float, Effect]
) -> pd.DataFrame:
    """A row for each limit. Those that have no observed effect are above the present one."""
    is_higher = np.array([limit not in effects for limit in limits], bool)
    observed = np.array([effects.get(limit, Effect()) for limit in limits], float)
    by_field = observed.reshape(len(limits), len(Effect._fields)).T
    columns = {"limit": limits, **dict(zip(Effect._fields, by_field, strict=True))}
    columns["extrapolated"] = is_higher
    if is_higher.any():
        gains = np.full((len(limits), 2), np.nan)
        extrapolation = None if present.mixed else extrapolation_past(cohort, present.seconds)
        if extrapolation is not None:
            gains[is_higher] = [extrapolation.gain(limit) for limit in limits[is_higher]]
        columns["gain_low"], columns["gain_high"] = gains.T
    return pd.DataFrame(columns)
