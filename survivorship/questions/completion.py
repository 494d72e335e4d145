"""How long do runs take, counting the slow ones that are still going?"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import overload

import numpy as np
import pandas as pd

from ..arguments import Length, check_fraction, parse_seconds
from ..errors import InputError, quoted
from ..estimation.arrays import largest, outline
from ..estimation.cohort import Cohort
from ..estimation.durations import Deadlines, Distribution, Durations, deadlines_of, durations_of
from ..estimation.life_table import ENDINGS, SUCCEEDED
from ..estimation.sample import Sample
from ..estimation.waiting import from_creation, queue_durations, waits_of
from ..result import INTERNAL, Grouped, Result
from ..runs import Runs
from .asking import By, answer, footer_of
from .tables import table_of

QUANTILES = (0.5, 0.9, 0.95, 0.99)
#: What a time is counted over: start to end, creation to start, and creation to end.
CLOCKS = ("run", "queue", "end_to_end")


def completion_times(
    runs: Runs, by: By | None = None
) -> CompletionTimes | Grouped[CompletionTimes]:
    """How long runs take, among those that will end in each outcome.

    Finished runs alone flatter the answer, because the slow ones are the likeliest to be open. So
    each open run passes its weight to the runs of its workflow that lasted longer. Where there are
    creation times, the wait in the queue and the time from end to end are given too.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, or several, to answer for each label.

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
    queue_median, queue_p95 : float
        The seconds within which half, and 95%, of all runs leave the queue. A run that is still
        queued is censored. NaN without creation times.
    end_to_end_median, end_to_end_p95 : float
        As `median` and `p95`, but from creation.
    finished_only_p95 : float
        The p95 that finished runs alone would give.
    slowest : float
        The duration of the slowest success so far.
    quantiles : pandas.DataFrame
        See `to_frame`.
    waiting : pandas.DataFrame
        The same table for each other `clock`: `queue`, and `end_to_end` for the successes.

    Examples
    --------
    >>> import survivorship as sv
    >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
    >>> times.median < times.p95 <= times.slowest
    True
    """

    median: float
    p95: float
    queue_median: float
    queue_p95: float
    end_to_end_median: float
    end_to_end_p95: float
    finished_only_p95: float
    slowest: float
    quantiles: pd.DataFrame
    waiting: pd.DataFrame
    #: By clock and outcome. Without waits there is only the clock `run`.
    distributions: dict[str, dict[str, Distribution]] = field(metadata=INTERNAL)
    deadlines: dict[str, Deadlines] = field(metadata=INTERNAL)
    #: The durations of the successes as if no run were open, at enough points to draw.
    finished_only: Distribution = field(metadata=INTERNAL)

    _summary = ("median", "p95")

    @overload
    def quantile(self, q: float, outcome: str = ..., *, clock: str = ...) -> float: ...
    @overload
    def quantile(
        self, q: Iterable[float], outcome: str = ..., *, clock: str = ...
    ) -> list[float]: ...
    def quantile(
        self, q: float | Iterable[float], outcome: str = "succeeded", *, clock: str = "run"
    ) -> float | list[float]:
        """The duration within which a share of the runs that will end in one way do so.

        Parameters
        ----------
        q : float or list of float
            The share, such as 0.95.
        outcome : str
            `succeeded`, `failed`, `timed_out` or `aborted`.
        clock : str
            `run` counts from the start, and `end_to_end` from creation. `queue` is the wait between
            the two, among all runs whatever their outcome.

        Returns
        -------
        float or list of float
            Seconds, or NaN if that is beyond every age seen.

        Examples
        --------
        >>> import survivorship as sv
        >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
        >>> times.quantile([0.5, 0.95]) == [times.median, times.p95]
        True
        """
        if outcome not in ENDINGS:
            raise InputError(f"Unknown outcome {quoted(outcome)}. Use {', '.join(ENDINGS)}.")
        durations = self.distributions[self._checked(clock, CLOCKS)][outcome]
        if isinstance(q, Iterable) and not isinstance(q, str):
            return [durations.quantile(check_fraction(share, "q")) for share in q]
        return durations.quantile(check_fraction(q, "q"))

    def success_within(self, deadline: Length, *, clock: str | None = None) -> float:
        """The chance that a new run succeeds within a deadline.

        Parameters
        ----------
        deadline : str, float or timedelta
            Such as `"30min"`, or seconds.
        clock : str, optional
            `end_to_end` or `run`. By default the deadline counts from creation, as it does for
            whoever waits, and from the start only if there are no creation times.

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
        return self._deadlines(clock).chance_within(parse_seconds(deadline))

    def interval_within(self, deadline: Length, *, clock: str | None = None) -> tuple[float, float]:
        """The 95% interval of `success_within`.

        Parameters
        ----------
        deadline, clock
            As for `success_within`.

        Returns
        -------
        tuple of float

        Examples
        --------
        >>> import survivorship as sv
        >>> times = sv.completion_times(sv.read_runs(sv.example("ledger")))
        >>> low, high = times.interval_within("1h")
        >>> low < 0.72 < high
        True
        """
        return self._deadlines(clock).interval(parse_seconds(deadline))

    def to_frame(self) -> pd.DataFrame:
        """For each `outcome` and `quantile`: `seconds`, `low`, `high` and `finished_only`."""
        return self.quantiles.copy()

    def _deadlines(self, clock: str | None) -> Deadlines:
        if clock is None:
            return self.deadlines.get("end_to_end", self.deadlines["run"])
        return self.deadlines[self._checked(clock, ("run", "end_to_end"))]

    def _checked(self, clock: str, allowed: tuple[str, ...]) -> str:
        if clock not in allowed:
            raise InputError(f"Unknown clock {quoted(clock)}. Use {', '.join(allowed)}.")
        if clock not in self.distributions:
            raise InputError(
                f"The clock {quoted(clock)} needs to know when these runs were created. Name that "
                "column with columns={'created_at': ...}."
            )
        return clock


def times_of(cohort: Cohort) -> CompletionTimes:
    """The completion times of a cohort."""
    successes = cohort.success_durations
    durations = {"run": _by_outcome(cohort.sample, successes)}
    waiting = {}

    waits = waits_of(cohort)
    if waits is not None and _says_how_long_runs_wait(waits, cohort):
        waiting["queue"] = queue_durations(waits)
        durations["queue"] = dict.fromkeys(ENDINGS, waiting["queue"])
        whole_lives = from_creation(cohort, waits)
        waiting["end_to_end"] = durations_of(whole_lives, SUCCEEDED)
        durations["end_to_end"] = _by_outcome(whole_lives, waiting["end_to_end"])

    def waited(clock: str, q: float) -> float:
        return waiting[clock].estimated.quantile(q) if waiting else np.nan

    return CompletionTimes(
        median=successes.estimated.quantile(0.5),
        p95=successes.estimated.quantile(0.95),
        queue_median=waited("queue", 0.5),
        queue_p95=waited("queue", 0.95),
        end_to_end_median=waited("end_to_end", 0.5),
        end_to_end_p95=waited("end_to_end", 0.95),
        finished_only_p95=successes.finished_only.quantile(0.95),
        slowest=largest(successes.estimated.time),
        quantiles=_quantiles("outcome", durations["run"]),
        waiting=_quantiles("clock", waiting),
        distributions={
            clock: {outcome: found.estimated for outcome, found in by_outcome.items()}
            for clock, by_outcome in durations.items()
        },
        deadlines={
            clock: deadlines_of(found["succeeded"], cohort.too_early, cohort.effective_size)
            for clock, found in durations.items()
            if clock != "queue"
        },
        finished_only=_outline(successes.finished_only),
        **footer_of(cohort),
    )


def _says_how_long_runs_wait(waits: Sample, cohort: Cohort) -> bool:
    """Whether the successes have creation times or, if there is no success yet, any run has."""
    succeeded = cohort.sample.success > 0
    known = ~np.isnan(waits.start)
    return bool((known & succeeded).any() if succeeded.any() else known.any())


def _by_outcome(sample: Sample, successes: Durations) -> dict[str, Durations]:
    others = {outcome: durations_of(sample, ENDINGS.index(outcome)) for outcome in ENDINGS[1:]}
    return {"succeeded": successes, **others}


def _quantiles(kind: str, named: dict[str, Durations]) -> pd.DataFrame:
    rows = []
    for name, durations in named.items():
        if not len(durations.estimated.time):
            continue
        for q in QUANTILES:
            seconds = durations.estimated.quantile(q)
            low, high = durations.interval(q)
            rows.append((name, q, seconds, low, high, durations.finished_only.quantile(q)))
    columns = [kind, "quantile", "seconds", "low", "high", "finished_only"]
    return table_of(rows, columns)


def _outline(durations: Distribution) -> Distribution:
    points = outline(durations.cumulative)
    return Distribution(durations.time[points], durations.cumulative[points], durations.seen)
