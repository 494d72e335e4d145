"""The runs that do not succeed: what share of all runs each stands for, and what they cost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runs import OPEN
from .arrays import ratio
from .cohort import Cohort
from .intervals import Interval, effective_size, wilson
from .life_table import SUCCEEDED
from .variance import kish_size

#: A share of all runs below this is rounding error.
_NOTHING = 1e-12


class Losses(NamedTuple):
    """The rows that did not or may not succeed, and the share of all runs that each loses."""

    rows: np.ndarray
    share: np.ndarray


def losses_of(cohort: Cohort) -> Losses:
    """Divide one minus the estimate among the rows.

    An ended row stands for itself, and for the open runs that are expected to end as it did. What
    the open runs are expected to lose beyond that stays with them, as runs with no verdict.
    """
    sample = cohort.sample
    own_share = sample.weight / sample.total_weight
    ended = np.flatnonzero((cohort.outcome != SUCCEEDED) & (cohort.outcome != OPEN))
    chance = np.nan_to_num(cohort.chances.guess, nan=1.0)
    open_loss = own_share[cohort.open_rows] * (1 - chance)

    # Move to the ended rows what the life table passes on to them, as far as there is loss to move.
    going = cohort.is_censored & ~cohort.stuck
    inherited = (sample.mass[ended] - own_share[ended]).clip(0)
    moved = min(inherited.sum(), open_loss[going].sum())
    open_loss[going] *= 1 - moved / (open_loss[going].sum() or 1)
    ended_loss = own_share[ended] + inherited * moved / (inherited.sum() or 1)

    rows = np.concatenate([ended, cohort.open_rows])
    share = np.concatenate([ended_loss, open_loss])
    return Losses(rows[share > _NOTHING], share[share > _NOTHING])


def intervals_of_causes(cohort: Cohort, causes: list[Losses]) -> list[Interval]:
    """The 95% interval of the share of all runs that each cause loses."""
    sample = cohort.sample
    all_squares = 1 / kish_size(sample.weight, sample.count) if cohort.is_sampled else np.nan
    intervals = []
    for cause in causes:
        share = float(cause.share.sum())
        if cohort.is_sampled and share < 1:
            size = _size_under_sampling(cohort, cause, all_squares)
        else:
            size = cohort.effective_size or sample.total_count
        intervals.append(wilson(share, size, cohort.z))
    return intervals


def _size_under_sampling(cohort: Cohort, cause: Losses, all_squares: float) -> float:
    """A cause's own effective size: one that a sampler kept whole is known better than successes.

    With w each run's share of all weight, the variance of a share p is Σw²(1 - p)² over the
    cause's runs plus Σw²p² over the others. `all_squares` is Σw² over both.
    """
    sample = cohort.sample
    p = float(cause.share.sum())
    w = sample.weight[cause.rows] / sample.total_weight
    its_squares = float((w * w / sample.count[cause.rows]).sum())
    variance = its_squares * (1 - p) ** 2 + (all_squares - its_squares) * p**2
    return effective_size(p, variance)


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
    cost = pd.Series(cohort.column("cost"))
    mean_of_outcome = cost.groupby(cohort.outcome).transform("mean")
    spent = cost.fillna(mean_of_outcome).fillna(cost.mean()).to_numpy() * cohort.sample.weight

    # A run that is still going has neither spent all it will nor succeeded, so it is left out.
    spent[cohort.open_rows[~cohort.stuck]] = 0.0
    on_successes = spent[cohort.outcome == SUCCEEDED].sum()
    return Costs(ratio(spent.sum(), successes), ratio(on_successes, successes))
