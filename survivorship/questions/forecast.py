"""How many of the open runs will succeed?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import parse_seconds
from ..display import text
from ..display.text import counted, number
from ..estimation.bursts import Bursts
from ..estimation.chances import PRIOR_RUNS, ages_of, bounded, chances_by
from ..estimation.incidence import divide
from ..estimation.intervals import critical
from ..progress import progress
from ..result import Grouped, Result
from ..runs import Runs
from .cohort import Cohort, each
from .completion import times_of
from .open_runs import queue_clock

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Outlook:
    """What the whole export says about its open runs, which the forecast of any group then sums."""

    def __init__(self, whole: Cohort) -> None:
        whole.runs.need_rows("forecast")
        self.whole, self._within = whole, {np.inf: whole.chance}
        self._live = whole.live

    @cached_property
    def _bursts(self) -> Bursts:
        return Bursts(self.whole.sample, self.whole.values())

    @cached_property
    def _wait(self) -> np.ndarray:
        return np.nan_to_num(queue_clock(self.whole)[1])[self._live]

    @cached_property
    def _evidence(self) -> np.ndarray:
        evidence = np.full(len(self._live), np.inf)
        if self._live.any():
            evidence[self._live] = self.whole.sample.outlasting(ages_of(self.whole.sample))
        count, weight = self.whole.sample.count, self.whole.sample.weight
        worth = (
            weight.sum() ** 2 / (weight**2 / count).sum() / count.sum()
        )  # of a run, where weights differ
        return evidence * worth + PRIOR_RUNS

    def prepare(self, horizons: list[float]) -> None:
        """Work out each open run's chance of success within each of some horizons, in one pass."""
        if not (new := [within for within in horizons if within not in self._within]):
            return
        sample, chance = self.whole.sample, np.tile(self.whole.chance, (len(new), 1, 1))
        chance[:, ~self._live, :2] = 0.0  # nothing says when a claim will be verified
        if self._live.any() and not np.isnan(chance).any():
            ages, ahead = ages_of(sample), np.array([np.inf, *new])[:, None]
            ever, *soon = chances_by(
                sample, ages, np.where(ages < 0, ahead - self._wait, ages + ahead).clip(min=ages)
            )
            part = divide(np.array(soon), ever).clip(0, 1)
            part[:, ever[:, 2] == 0, 2] = ahead[1:] > 0
            chance[:, self._live] *= part
        self._within.update(zip(new, bounded(chance), strict=True))

    def predict(self, cohort: Cohort, within: float) -> tuple[float, float, float]:
        """The expected successes among a cohort's open runs, and a 95% prediction interval."""
        rows = cohort.places(cohort.open[cohort.followed])
        mine = np.searchsorted(self.whole.open, rows)
        self.prepare([within])
        chance, weight, count = (
            self._within[within][mine],
            self.whole.sample.weight[rows],
            self.whole.sample.count[rows],
        )
        expected, least, most = weight @ chance
        if np.isnan(expected) or not len(rows):
            return float(expected), 0.0, float(weight.sum())
        # A chance of 0 or 1 that rests on few runs is not a certainty, unless the run is past hope.
        evidence = self._evidence[mine]
        p = np.where(
            chance[:, 2] > 0,
            (chance[:, 0] * evidence.clip(max=1e9) + 0.5) / (evidence.clip(max=1e9) + 1),
            0.0,
        )
        spread = np.sqrt(p * (1 - p)) * weight / count
        variance = count @ spread**2 + (count @ (spread / np.sqrt(evidence))) ** 2
        if self._bursts.correlation:
            variance += self._bursts.covariance(rows, spread)
        error = critical() * np.sqrt(variance)
        possible = weight @ (chance[:, 2] > 0)
        low, high = (
            max(np.floor(least - error + 0.5), 0.0),
            min(np.ceil(most + error - 0.5), possible),
        )
        return (
            float(expected),
            float(min(low, np.floor(expected + 1e-9))),
            float(max(high, min(np.ceil(expected), possible))),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Result):
    """Successes among the open runs of this export, with a 95% prediction interval."""

    expected: float
    low: float
    high: float
    open: float
    #: The horizon in seconds, or infinity for "ever".
    within: float
    _outlook: Outlook
    _cohort: Cohort

    formats = {"within": lambda seconds: "ever" if np.isinf(seconds) else text.duration(seconds)}
    quantity = "Open runs that will succeed"
    headline = dict.fromkeys(("expected", "low", "high", "open"), number)

    def sentences(self) -> list[str]:
        if not self.open:
            return ["No run is open, so there is nothing to forecast."]
        runs = counted(self.open, "open run") + " that the sample stands for" * (
            self._cohort.sampling_rate != 1
        )
        if np.isnan(self.expected):
            return [f"No timed run has ended, so any of the {runs} may succeed."]
        when = "" if np.isinf(self.within) else f" within {text.duration(self.within)}"
        claims = self._cohort.column("phase", self._cohort.open) == "unverified"
        return [
            f"About {number(round(self.expected, 1))} of the {runs} will succeed{when} "
            f"(95% prediction interval {number(self.low)} to {number(self.high)})."
        ] + ["Some only await verification, and nothing says when that will come."] * bool(
            claims.any()
        )

    def _at(self, horizons: list[float]) -> pd.DataFrame:
        self._outlook.prepare(horizons)
        rows = [(within, *self._outlook.predict(self._cohort, within)) for within in horizons]
        return pd.DataFrame(rows, columns=["within", "expected", "low", "high"])

    def to_frame(self) -> pd.DataFrame:
        """The forecast within the horizon, if one was given, and in all."""
        return self._at(sorted({self.within, np.inf}))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The successes expected as time goes on."""
        from ..display import plots

        far = (
            self.within
            if 0 < self.within < np.inf
            else np.fmax(times_of(self._cohort).p95, 0) or 3600.0
        )
        frame, in_the_end = (
            self._at(list(far * np.linspace(0, 1, 9) ** 2)),
            self._at([np.inf])["expected"][0],
        )
        return plots.forecast(frame, in_the_end, self.sentences()[0].split(" (")[0], ax)


def forecast_of(cohort: Cohort, outlook: Outlook, within: float) -> Forecast:
    """The forecast for one cohort of the export that `outlook` describes."""
    expected, low, high = outlook.predict(cohort, within)
    return Forecast(
        expected=expected,
        low=low,
        high=high,
        open=float(cohort.sample.weight[cohort.open[cohort.followed]].sum()),
        within=within,
        _outlook=outlook,
        _cohort=cohort,
        **cohort.footer(),
    )


def forecast(runs: Runs, within: Any = None, by: str | None = None) -> Forecast | Grouped[Forecast]:
    """How many of the open runs will succeed: ever, or `within` a time such as `"30min"` from `as_of`.

    The interval is about these runs, not about the process. It allows for luck, for how little history
    each chance rests on, for the unseen tail, and for runs that fail in bursts.
    """
    horizon = np.inf if within is None else parse_seconds(within)
    with progress("Forecasting"):
        whole = Cohort.of(runs)
        outlook = Outlook(whole)
        if by is None:
            return forecast_of(whole, outlook, horizon)
        return each(whole, by, whole.groups(by), lambda group: forecast_of(group, outlook, horizon))
