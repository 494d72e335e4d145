"""The runs that do not succeed: what share of all runs each stands for, and what they cost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runs import OPEN, OUTCOMES
from .arrays import ratio
from .cohort import Cohort
from .intervals import Interval, effective_size, wilson
from .life_table import SUCCEEDED
from .variance import kish_size, variance_of

#: A share of all runs below this is rounding error.
_NOTHING = 1e-12
#: A variance takes a pass over all rows, so only this many of the largest causes get their own.
_OWN_VARIANCES = 20


class Losses(NamedTuple):
    """One minus the estimate, divided among the rows. Every share is of all runs."""

    #: The rows that ended without success. Each stands for itself, and for the open runs that are
    #: expected to end as it did.
    ended: np.ndarray
    ended_share: np.ndarray
    #: The open rows that are stuck, and their share.
    stuck: np.ndarray
    stuck_share: float
    #: The other open rows, and what each is expected to lose. NaN where no timed run has ended.
    going: np.ndarray
    going_share: np.ndarray
    #: The part of that which has moved to the ended rows.
    moved: float

    @property
    def still_open(self) -> float:
        """What the open runs that are not stuck will lose in ways that no ended run shows."""
        share = float(self.going_share.sum() - self.moved)
        return 0.0 if share < _NOTHING else share


def losses_of(cohort: Cohort) -> Losses:
    """The losses of a cohort."""
    sample = cohort.sample
    ended = np.flatnonzero((cohort.outcome != SUCCEEDED) & (cohort.outcome != OPEN))
    own_share = sample.weight[ended] / sample.total_weight
    open_loss = sample.weight[cohort.open_rows] / sample.total_weight * (1 - cohort.chances.guess)

    # Move to the ended rows what the life table passes on to them, as far as there is loss to move.
    inherited = (sample.mass[ended] - own_share).clip(0)
    movable = np.nansum(open_loss[cohort.is_censored & ~cohort.stuck])
    moved = float(min(inherited.sum(), movable))
    return Losses(
        ended=ended,
        ended_share=own_share + inherited * moved / (inherited.sum() or 1),
        stuck=cohort.open_rows[cohort.stuck],
        stuck_share=float(open_loss[cohort.stuck].sum()),
        going=cohort.open_rows[~cohort.stuck],
        going_share=open_loss[~cohort.stuck],
        moved=moved,
    )


def intervals_of_causes(
    cohort: Cohort, losses: Losses, causes: list[tuple[np.ndarray, float]]
) -> list[Interval]:
    """The 95% interval of each cause's share of all runs, given its rows and that share.

    The largest causes come first. The rest take the smallest effective size among those.
    """
    sizes = [_size_of_cause(cohort, losses, *cause) for cause in causes[:_OWN_VARIANCES]]
    sizes += [min(sizes, default=0.0)] * (len(causes) - len(sizes))

    # Where nothing can be said of the open runs, any cause may yet take them all.
    unknown = losses.going[np.isnan(losses.going_share)]
    room = float(cohort.sample.weight[unknown].sum() / cohort.sample.total_weight)
    return [
        Interval(wilson(share, size).low, wilson(share + room, size).high)
        for (_, share), size in zip(causes, sizes, strict=True)
    ]


def _size_of_cause(cohort: Cohort, losses: Losses, rows: np.ndarray, share: float) -> float:
    """A cause's own effective size. It may come in bursts, or be kept whole by a sampler.

    What the cause inherited goes back to the open rows. Otherwise the latest starts, which have yet
    to fail, would look like a spell of good luck.
    """
    sample = cohort.sample
    own_share = sample.weight / sample.total_weight
    influence = -share * own_share
    influence[rows] += own_share[rows]
    inherited = share - own_share[rows].sum()
    if inherited > _NOTHING:
        influence[losses.going] += inherited * losses.going_share / losses.going_share.sum()
    size = effective_size(min(share, 1.0), variance_of(influence, sample))

    # Open runs tell nothing of causes, so the size is held to what the ended runs are worth.
    if cohort.is_sampled and np.isfinite(size):
        return size
    settled = sample.mass.sum()
    return min(size, kish_size(sample.mass, sample.count) / settled) if settled else 0.0


def interval_of_still_open(cohort: Cohort, share: float) -> Interval:
    """The interval of what open runs will lose, which spans the bounds on their chances."""
    estimate = cohort.estimate
    least = share - (estimate.most - estimate.guess)
    most = share + (estimate.guess - estimate.least)
    size = cohort.effective_size
    return Interval(wilson(least, size).low, wilson(most, size).high)


class Costs(NamedTuple):
    """What a success costs."""

    #: All spending over the successes.
    per_success: float
    #: The mean spending of a successful run alone.
    of_a_successful_run: float


def costs_of(cohort: Cohort) -> Costs:
    """A blank cost is taken to be the mean of its outcome, or of all runs if that has none."""
    successes = cohort.weight_by_outcome[SUCCEEDED]
    if not cohort.has("cost") or cohort.column("cost").isna().all():
        return Costs(np.nan, np.nan)
    cost = np.array(cohort.column("cost"), float)
    weight = cohort.sample.weight
    known = ~np.isnan(cost)
    spent_by_outcome = np.bincount(cohort.outcome[known], (cost * weight)[known], len(OUTCOMES))
    runs_by_outcome = np.bincount(cohort.outcome[known], weight[known], len(OUTCOMES))
    mean_cost = np.full(len(OUTCOMES), spent_by_outcome.sum() / runs_by_outcome.sum())
    np.divide(spent_by_outcome, runs_by_outcome, out=mean_cost, where=runs_by_outcome > 0)
    spent = np.where(known, cost, mean_cost[cohort.outcome]) * weight

    # A run that is still going has neither spent all it will nor succeeded, so it is left out.
    spent[cohort.open_rows[~cohort.stuck]] = 0.0
    on_successes = spent[cohort.outcome == SUCCEEDED].sum()
    return Costs(ratio(spent.sum(), successes), ratio(on_successes, successes))
