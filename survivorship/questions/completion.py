"""How long do runs take, counting the slow ones that are still going?"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction, parse_seconds
from ..errors import InputError, quoted
from ..estimation.arrays import largest, outline
from ..estimation.cohort import Cohort
from ..estimation.durations import Deadlines, Distribution, Durations, durations_of
from ..estimation.life_table import ENDINGS
from ..result import INTERNAL, Grouped, Result
from ..runs import Runs
from .asking import answer, footer_of

QUANTILES = (0.5, 0.9, 0.95, 0.99)


def completion_times(
    runs: Runs, by: str | None = None
) -> CompletionTimes | Grouped[CompletionTimes]:
    """How long runs take from their start, among those that will end in each outcome.

    Finished runs alone flatter the answer, because the slow ones are the likeliest to be open. So
    each open run passes its weight to the runs of its workflow that lasted longer.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column, to answer for each of its labels.

    Returns
    -------
    CompletionTimes, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
    >>> times.quantile(0.5, "timed_out")
    3600.0
    """
    return answer(runs, by, times_of)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CompletionTimes(Result):
    """Quantiles of duration for each outcome. A quantile beyond every age seen is NaN.

    Attributes
    ----------
    median, p95 : float
        The seconds within which half, and 95%, of the runs that will succeed do so.
    finished_only_p95 : float
        The p95 that finished runs alone would give.
    slowest : float
        The duration of the slowest success so far.
    quantiles : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
    >>> times.median < times.p95 <= times.slowest
    True
    """

    median: float
    p95: float
    finished_only_p95: float
    slowest: float
    quantiles: pd.DataFrame
    distributions: dict[str, Distribution] = field(metadata=INTERNAL)
    deadlines: Deadlines = field(metadata=INTERNAL)
    #: `time`, and the share of successes done by then: `estimate` and `finished_only`.
    curves: pd.DataFrame = field(metadata=INTERNAL)

    _summary = ("median", "p95")

    def quantile(self, q: float, outcome: str = "succeeded") -> float:
        """The duration within which a share of the runs that will end in one way do so.

        Parameters
        ----------
        q : float
            The share, such as 0.95.
        outcome : str
            `succeeded`, `failed`, `timed_out` or `aborted`.

        Returns
        -------
        float
            Seconds, or NaN if that is beyond every age seen.
        """
        if outcome not in ENDINGS:
            raise InputError(f"Unknown outcome {quoted(outcome)}. Use {', '.join(ENDINGS)}.")
        return self.distributions[outcome].quantile(check_fraction(q, "q"))

    def success_within(self, deadline: Length) -> float:
        """The chance that a new run succeeds within a deadline.

        Parameters
        ----------
        deadline : str, float or timedelta
            Such as `"30min"`, or seconds, from the run's start.

        Returns
        -------
        float
            A share of all runs, or NaN if the tail would decide it.

        Examples
        --------
        >>> import survivorship as sv
        >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
        >>> round(times.success_within("1h"), 2)
        0.72
        """
        return self.deadlines.chance_within(parse_seconds(deadline))

    def to_frame(self) -> pd.DataFrame:
        """For each `outcome` and `quantile`: `seconds`, `low`, `high` and `finished_only`."""
        return self.quantiles.copy()


def times_of(cohort: Cohort) -> CompletionTimes:
    """The completion times of a cohort."""
    successes = cohort.success_durations
    by_outcome = {"succeeded": successes}
    for outcome in ENDINGS[1:]:
        by_outcome[outcome] = durations_of(cohort.sample, ENDINGS.index(outcome))
    return CompletionTimes(
        median=successes.estimated.quantile(0.5),
        p95=successes.estimated.quantile(0.95),
        finished_only_p95=successes.finished_only.quantile(0.95),
        slowest=largest(successes.estimated.time),
        quantiles=_quantiles(by_outcome, cohort.z),
        distributions={outcome: durations.estimated for outcome, durations in by_outcome.items()},
        deadlines=_deadlines(cohort),
        curves=_curves(successes),
        **footer_of(cohort),
    )


def _quantiles(by_outcome: dict[str, Durations], z: float) -> pd.DataFrame:
    rows = []
    for outcome, durations in by_outcome.items():
        if not len(durations.estimated.time):
            continue
        for q in QUANTILES:
            seconds = durations.estimated.quantile(q)
            low, high = durations.interval(q, z)
            rows.append((outcome, q, seconds, low, high, durations.finished_only.quantile(q)))
    columns = ["outcome", "quantile", "seconds", "low", "high", "finished_only"]
    return pd.DataFrame(rows, columns=columns)


def _deadlines(cohort: Cohort) -> Deadlines:
    successes = cohort.success_durations.estimated
    some_may_succeed = successes.seen > 0 or np.isnan(cohort.estimate.guess)
    if some_may_succeed and not len(successes.time):
        known_until = -np.inf
    elif cohort.too_early:
        known_until = cohort.sample.tail.age
    else:
        known_until = np.inf
    tail = cohort.sample.tail if successes.unseen else None
    return Deadlines(successes, tail, known_until)


def _curves(successes: Durations) -> pd.DataFrame:
    estimated = successes.estimated
    finished = successes.finished_only
    points = np.union1d(outline(estimated.cumulative), outline(finished.cumulative))
    return pd.DataFrame(
        {
            "time": estimated.time[points],
            "estimate": estimated.cumulative[points] / estimated.total,
            "finished_only": finished.cumulative[points] / finished.total,
        }
    )
