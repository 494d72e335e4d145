"""What should the timeout be?"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import parse_seconds
from ..display.text import duration, percent
from ..errors import InputError
from ..estimation.extrapolation import PastTheLimit
from ..estimation.sample import SUCCEEDED, TIMED_OUT
from ..estimation.tail import tail_at
from ..result import Grouped, Result, jsonable
from ..runs import Runs
from .cohort import Cohort, answer
from .completion import Lengths

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A limit leaves this much room over this quantile of successes, so that applying it again changes nothing.
HEADROOM, COVERED = 1.5, 0.995
ENOUGH_SUCCESSES = 30
_SECONDS, _MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 45), (1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 45)
_HOURS = (1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 72, 120, 168, 240, 336, 504, 720, 1440)
_ROUND = np.concatenate([_SECONDS, np.multiply(_MINUTES, 60), np.multiply(_HOURS, 3600)])


def _rounded_up(seconds: float) -> float:
    return float(_ROUND[seconds <= _ROUND][0] if seconds <= _ROUND[-1] else seconds)


class _Limits:
    """The effect of any limit on one cohort."""

    def __init__(self, cohort: Cohort) -> None:
        self.sample = sample = cohort.sample
        self.successes = Lengths(sample, SUCCEEDED)
        self.ran = np.nan_to_num(np.asarray(cohort.column("duration")))
        self.cut = (sample.code == TIMED_OUT) & (sample.duration > 0)
        stated = (
            np.asarray(cohort.column("timeout")) if cohort.has("timeout") else np.full(1, np.nan)
        )
        self.mixed = len(pd.unique(stated)) > 1
        self.present = np.nan if np.isnan(stated).any() else float(stated.max())
        if (
            np.isnan(stated).all() and self.cut.any()
        ):  # the limit shows as a pile of timeouts that no success passes
            pile = float(np.median(sample.duration[self.cut]))
            self.mixed = bool((self.successes.time > 1.1 * pile).any())
            self.present = np.nan if self.mixed else pile

    def observed(self, limit: float) -> tuple[float, float]:
        """The shares of successes and of worker time so far that lie beyond `limit`."""
        lengths, weight = self.successes, self.sample.weight
        lost = (lengths.mass[lengths.time > limit].sum() + lengths.beyond) / (
            (lengths.seen + lengths.beyond) or np.nan
        )
        return float(lost), float(
            (weight * (self.ran - limit).clip(0)).sum() / ((weight * self.ran).sum() or np.nan)
        )

    def gains(self, limits: np.ndarray) -> Callable[[], np.ndarray] | None:
        """For limits above the present one, a way to get the least and the most that successes would grow by.

        Fitting is slow and often not needed, so it is put off, holding on to no array of runs.
        """
        if not (len(limits) and self.cut.any() and len(self.successes.time) >= 5):
            return None
        sample, timed, seen = self.sample, ~np.isnan(self.sample.duration), self.successes.seen
        finished = sample.code < TIMED_OUT
        fits = PastTheLimit(
            sample.duration[timed], finished[timed], sample.weight[timed], self.present
        )
        tail, cut = (
            tail_at(sample.incidence, sample.successes, self.present * 0.99),
            sample.mass[self.cut].sum(),
        )
        # The fits take every timed-out run to be slow. The tail rule allows that some are hung.
        alive = min(tail.alive / cut, 1.0) * tail.arrived(np.zeros(len(limits)), limits)
        success = tail.successes / tail.alive if tail.alive else seen / sample.mass[finished].sum()
        return lambda: (
            np.quantile([*fits.finishing(limits), alive / 2, alive], [0, 1], axis=0).T
            * cut
            * success
            / seen
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Timeouts(Result):
    """What each candidate limit costs in successes and saves in worker time."""

    #: Seconds. `recommended` is NaN when there is too little to go by, and `present` when there is no limit.
    recommended: float
    present: float
    #: The shares of successes lost and of worker time saved at the recommended limit, if it is not higher.
    successes_lost: float
    time_saved: float
    #: Whether these runs are under more than one limit.
    mixed: bool
    _observed: pd.DataFrame
    _gains: Callable[[], np.ndarray] | None

    formats = dict.fromkeys(("successes_lost", "time_saved", "gain_low", "gain_high"), percent) | {
        "limit": duration
    }
    quantity = "Recommended timeout"
    headline = {
        "recommended": duration,
        "present": duration,
        "successes_lost": percent,
        "time_saved": percent,
    }

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame = self._observed.copy()
        if (higher := frame["extrapolated"]).any():
            frame.loc[higher, ["gain_low", "gain_high"]] = self._gains() if self._gains else np.nan
        return frame

    def to_frame(self) -> pd.DataFrame:
        """One row a limit. Above the present one it is `extrapolated`, with a range for the successes gained."""
        return self._frame.copy()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"limits": jsonable(self._frame)}

    def sentences(self) -> list[str]:
        if np.isnan(self.recommended):
            return [
                f"No timeout to recommend yet: that needs {ENOUGH_SUCCESSES} timed successes, the slowest included."
            ]
        new, old = duration(self.recommended), duration(self.present)
        lost, saved = percent(self.successes_lost), percent(self.time_saved)
        effect = f"it would cost {lost} of successes and save {saved} of worker time"
        if self.recommended > self.present:
            low, high = self._frame.loc[
                self._frame["limit"] == self.recommended, ["gain_low", "gain_high"]
            ].iloc[0]
            lines = [
                f"Try raising the timeout from {old} to {new}: successes are still arriving when it strikes.",
                f"By extrapolation, which no data can check, that is {percent(low)} to {percent(high)} more successes.",
            ]
        elif self.recommended == self.present:
            lines = [f"Keep the timeout at {old}."]
            if self.time_saved >= 0.05:
                lines.append(
                    f"Runs outlive it, though: enforcing it would save {percent(self.time_saved)} of worker time."
                )
        elif np.isnan(self.present) and self.time_saved < 0.01:
            lines = [
                f"Runs do not overstay here. As a guard, a timeout of {new} would cost {lost} of successes."
            ]
        else:
            lines = [
                f"Set a timeout of {new}: {effect}."
                if np.isnan(self.present)
                else f"Lower the timeout from {old} to {new}: {effect}."
            ]
        if self.mixed:
            lines.append("These runs seem to be under different limits, so ask for each with by=.")
        return lines

    def plot(self, ax: Axes | None = None) -> Axes:
        """Successes lost and worker time saved at each limit."""
        from ..display import plots

        return plots.limits(
            self._frame, self.recommended, self.sentences()[0].split(":")[0].rstrip("."), ax
        )


def timeouts_of(cohort: Cohort, candidates: list[float] | None = None) -> Timeouts:
    """The timeout advice for a cohort."""
    cohort.runs.need_rows("timeouts")
    limits = _Limits(cohort)
    lengths, present, recommended = limits.successes, limits.present, np.nan
    if cohort.sample.count[lengths.rows].sum() >= ENOUGH_SUCCESSES and not cohort.too_early:
        needed = HEADROOM * lengths.quantile(COVERED)
        recommended = np.nan if np.isnan(needed) else _rounded_up(needed)
        # Change a limit only for a clear gain: far too much room, or successes crowding up against it.
        crowded = limits.cut.any() and lengths.quantile(0.99) > present / HEADROOM
        if recommended > present / 2 and not (crowded and recommended > present):
            recommended = present
    if candidates is None:
        marks = [lengths.quantile(q) for q in (0.5, 0.9, 0.95, 0.99)] + [2 * recommended]
        candidates = [_rounded_up(mark) for mark in marks if mark <= np.fmin(present, np.inf)]
        candidates += [present * factor for factor in (1.5, 2, 4) if limits.cut.any()]
    tried = np.unique(
        [limit for limit in (*candidates, present, recommended) if not np.isnan(limit)]
    )
    higher, unknown = tried > present * 1.001, (np.nan, np.nan)
    effects = {
        limit: unknown if high else limits.observed(limit)
        for limit, high in zip(tried, higher, strict=True)
    }
    frame = pd.DataFrame(
        [(x, *effects[x]) for x in tried], columns=["limit", "successes_lost", "time_saved"]
    )
    lost, saved = effects.get(recommended, unknown)
    return Timeouts(
        recommended=recommended,
        present=present,
        successes_lost=lost,
        time_saved=saved,
        mixed=limits.mixed,
        _observed=frame.assign(extrapolated=higher),
        _gains=limits.gains(tried[higher]),
        **cohort.footer(),
    )


def timeouts(
    runs: Runs, by: str | None = None, *, limits: Iterable[Any] | None = None
) -> Timeouts | Grouped[Timeouts]:
    """For each candidate limit, the successes lost against the worker time saved, and a recommendation.

    What a lower limit would do is read from the data. What a higher one would do is extrapolated from
    parametric fits, and labelled so. An open run is taken to have held a worker since it started.

    Args:
        limits: Candidates such as `["10min", "1h"]`. By default they suit the runs.
    """
    if isinstance(limits, str | int | float):
        raise InputError("limits is a list, as in limits=['10min', '1h'].")
    candidates = None if limits is None else [parse_seconds(limit) for limit in limits]
    return answer(runs, by, lambda cohort: timeouts_of(cohort, candidates))
