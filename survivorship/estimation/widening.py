"""Flaws in an export that leave each guess alone, and widen the bounds around it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .arrays import divide_or_zero, largest
from .bounds import Chances
from .chances import chances_of_success
from .life_table import SUCCEEDED
from .sample import Sample

#: A success that a sampler missed may have been this many times slower than any that it kept.
SLOWEST_MISSED = 4


def allow_for_untimed_outcomes(chances: Chances, sample: Sample) -> Chances:
    """An outcome with no timed run at all could have come at any age, so let it come last.

    All its runs are then still ahead of each open run. If they failed that lowers the least
    chance, and if they succeeded it raises the most.
    """
    timed = ~np.isnan(sample.duration)
    untimed = ~timed & sample.has_verdict
    if not untimed.any():
        return chances
    never_timed = untimed & ~np.isin(sample.event, np.unique(sample.event[timed]))
    share = sample.weight[never_timed] / sample.total_weight
    succeeded = share @ sample.success[never_timed]
    lost = share @ (1 - sample.success[never_timed])

    # A run that has yet to start has every outcome ahead of it, whatever their order.
    started = sample.ages >= 0
    going = sample.life_table.survival_at(sample.ages)
    least = chances.least * divide_or_zero(going, going + lost)
    most = chances.most + (1 - chances.most) * divide_or_zero(succeeded, going + succeeded)
    return Chances(
        chances.guess,
        least=np.where(started, least, chances.least),
        most=np.where(started, most, chances.most),
    )


def allow_for_a_missed_slow_success(chances: Chances, sample: Sample) -> Chances:
    """A sampler may have dropped a success slower than any that it kept, so allow for one."""
    if not sample.heaviest_weight:
        return chances
    slowest_kept = largest(sample.duration, sample.event == SUCCEEDED)
    within_reach = sample.ages < SLOWEST_MISSED * slowest_kept
    missed_share = sample.heaviest_weight / sample.total_weight
    extra_chance = divide_or_zero(missed_share, sample.life_table.survival_at(sample.ages))
    return chances._replace(most=chances.most + extra_chance * within_reach)


def allow_for_older_ages(chances: Chances, sample: Sample, extra_age: np.ndarray) -> Chances:
    """The export may have been taken later than we think, so cover the chances at older ages."""
    if not extra_age.any():
        return chances
    duration = sample.duration.copy()
    duration[sample.censored] += extra_age
    return chances.covering(chances_of_success(replace(sample, duration=duration)))
