"""What a higher timeout would gain. The data cannot check any of it, so the answer is a range."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from .arrays import ratio
from .cohort import Cohort
from .intervals import Interval
from .life_table import TIMED_OUT
from .limits import timed_successes, was_cut_off
from .tail import Tail, read_tail

#: Durations are fitted in bins 2% wide, which keeps the fits quick and stable.
_BIN_WIDTH = 0.02
#: With fewer timed successes than this, nothing is fitted.
FEWEST_SUCCESSES = 5


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """All that the fits need, in a few hundred numbers. Fitting is slow, so it is put off."""

    limit: float
    #: Bins of runs: their duration over the limit, whether they finished, and their weight.
    duration: np.ndarray
    finished: np.ndarray
    weight: np.ndarray
    #: The tail, read just before the limit strikes.
    tail: Tail
    #: The share of all runs that the limit cuts off.
    cut_off: float
    #: How much successes would grow if every one of those runs finished.
    gain_if_all_finish: float

    def gains(self, limits: np.ndarray) -> list[Interval]:
        """The range of the growth in successes under each higher limit.

        Parametric fits take every timed-out run to be slow. The tail rule, and half of it, allow
        that some are hung. The range spans them all.
        """
        not_hung = min(self.tail.ending / self.cut_off, 1.0)
        by_tail = not_hung * self.tail.share_arriving(0.0, limits)
        finishing = np.array([*self._finishing_by_fits(limits), by_tail / 2, by_tail])
        gains = finishing * self.gain_if_all_finish
        return [Interval(float(gain.min()), float(gain.max())) for gain in gains.T]

    def _finishing_by_fits(self, limits: np.ndarray) -> list[np.ndarray]:
        """For each model that fits, the share of cut-off runs that would finish by each limit.

        With H the cumulative hazard, that is 1 - exp(H(present limit) - H(higher limit)).
        """
        from lifelines import LogLogisticFitter, LogNormalFitter, WeibullFitter
        from lifelines.exceptions import ConvergenceError

        shares = []
        for model in (WeibullFitter(), LogNormalFitter(), LogLogisticFitter()):
            with warnings.catch_warnings(action="ignore"):
                try:
                    model.fit(self.duration, self.finished, weights=self.weight)
                except (ConvergenceError, ValueError):
                    continue
                at_present = model.cumulative_hazard_at_times(1.0).iloc[0]
                at_higher = model.cumulative_hazard_at_times(limits / self.limit).to_numpy()
                share = 1 - np.exp(at_present - at_higher)
            if np.isfinite(share).all():
                shares.append(share)
        return shares


def extrapolation_past(cohort: Cohort, limit: float) -> Extrapolation | None:
    """What can be said past the present limit, or None if it cuts off nothing or few succeed."""
    sample = cohort.sample
    cut_off = float(sample.mass[was_cut_off(sample)].sum())
    if not cut_off or np.count_nonzero(timed_successes(sample)) < FEWEST_SUCCESSES:
        return None

    finished = sample.event < TIMED_OUT
    successes = cohort.success_durations.estimated.seen
    tail = read_tail(sample.life_table, sample.success_incidence, age=0.99 * limit)
    success_share = ratio(tail.successes, tail.ending)
    if np.isnan(success_share):
        # The tail says nothing, so go by all the runs that finished.
        success_share = successes / sample.mass[finished].sum()

    # A cell is a bin and whether its runs finished, packed as 2·bin + finished.
    timed = ~np.isnan(sample.duration)
    log_duration = np.log(np.maximum(sample.duration[timed] / limit, 1e-6))
    cell = 2 * np.round(log_duration / _BIN_WIDTH).astype(np.int64) + finished[timed]
    weight = np.bincount(cell - cell.min(), sample.weight[timed])
    bins, bin_finished = np.divmod(np.flatnonzero(weight) + cell.min(), 2)
    return Extrapolation(
        limit=limit,
        duration=np.exp(bins * _BIN_WIDTH),
        finished=bin_finished,
        weight=weight[weight > 0],
        tail=tail,
        cut_off=cut_off,
        gain_if_all_finish=float(cut_off * success_share / successes),
    )
