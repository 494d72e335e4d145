"""What should the timeout be?"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import Length, parse_seconds
from ..errors import InputError
from ..estimation.cohort import Cohort
from ..estimation.extrapolation import Extrapolation, extrapolation_past
from ..estimation.limits import (
    Effect,
    effects_of,
    limits_worth_trying,
    present_limit,
    recommended_limit,
)
from ..result import INTERNAL, Grouped, Result, jsonable
from ..runs import Runs
from .asking import answer, footer_of

#: A limit within a thousandth of the present one is that limit, as a clock measured it.
_SAME_LIMIT = 1.001


def timeouts(
    runs: Runs, by: str | None = None, *, limits: Iterable[Length] | None = None
) -> Timeouts | Grouped[Timeouts]:
    """The successes that each timeout loses and the worker time it saves, and one to choose.

    What a lower limit would do is read from the data. What a higher one would do is extrapolated,
    and labelled so. An open run is taken to have held a worker since it started.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column, to answer for each of its labels.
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
    """What each candidate limit costs in successes and saves in worker time.

    Attributes
    ----------
    recommended : float
        Seconds, or NaN when there is too little to go by.
    present : float
        The limit that the runs are under, or NaN if there is none.
    successes_lost, time_saved : float
        The shares of successes and of worker time beyond the recommended limit. NaN if that is
        higher than the present one.
    mixed : bool
        Whether these runs are under more than one limit.

    Examples
    --------
    >>> import survivorship as sv
    >>> advice = sv.timeouts(sv.read_runs(sv.example("ledger")), limits=["2h"])
    >>> advice.to_frame().set_index("limit")["extrapolated"].loc[[3600, 7200]].tolist()
    [False, True]
    """

    recommended: float
    present: float
    successes_lost: float
    time_saved: float
    mixed: bool
    #: The table without its gains. Fitting those takes a second, so it waits until they are read.
    observed: pd.DataFrame = field(metadata=INTERNAL)
    extrapolation: Extrapolation | None = field(metadata=INTERNAL)

    _summary = ("recommended", "present", "successes_lost", "time_saved")

    def to_frame(self) -> pd.DataFrame:
        """For each `limit`, `successes_lost` and `time_saved`.

        Above the present limit a row is `extrapolated`, and has the range by which successes
        would grow: `gain_low` to `gain_high`.
        """
        return self._with_gains.copy()

    def to_dict(self) -> dict[str, Any]:
        """The attributes, and the table as `limits`."""
        return super().to_dict() | {"limits": jsonable(self._with_gains)}

    @cached_property
    def _with_gains(self) -> pd.DataFrame:
        higher = self.observed["extrapolated"]
        if not higher.any():
            return self.observed
        table = self.observed.assign(gain_low=np.nan, gain_high=np.nan)
        if self.extrapolation is not None:
            gains = self.extrapolation.gains(table["limit"][higher].to_numpy())
            table.loc[higher, ["gain_low", "gain_high"]] = np.array(gains)
        return table


def timeouts_of(cohort: Cohort, candidates: list[float] | None = None) -> Timeouts:
    """The timeout advice for a cohort."""
    present = present_limit(cohort)
    recommended = recommended_limit(cohort, present.seconds)
    if candidates is None:
        candidates = limits_worth_trying(cohort, present.seconds, recommended)
    limits = np.unique([*candidates, present.seconds, recommended])
    limits = limits[~np.isnan(limits)]

    is_higher = limits > present.seconds * _SAME_LIMIT
    effects = effects_of(cohort, limits[~is_higher])
    observed = pd.DataFrame(
        [(limit, *effects.get(limit, Effect())) for limit in limits],
        columns=["limit", *Effect._fields],
    )
    effect = effects.get(recommended, Effect())
    return Timeouts(
        recommended=recommended,
        present=present.seconds,
        successes_lost=effect.successes_lost,
        time_saved=effect.time_saved,
        mixed=present.mixed,
        observed=observed.assign(extrapolated=is_higher),
        extrapolation=extrapolation_past(cohort, present.seconds) if is_higher.any() else None,
        **footer_of(cohort),
    )
