"""An open run's chance of success, going by the runs that outlasted it.

With F the cumulative incidence of success and S the share still going::

    P(success | still going at age a) = (F(∞) - F(a)) / S(a)

F(∞) includes a credit for the tail, which is where the bounds on a chance come from.
"""

from __future__ import annotations

import numpy as np

from .arrays import divide_or_zero
from .bounds import Chances
from .sample import LARGE_GROUP, Sample
from .shrinkage import NestedGroup, has_no_evidence, nested_groups, own_evidence, shrink
from .tail import OPEN_STRAY


def chances_of_success(sample: Sample, until: np.ndarray | None = None) -> Chances:
    """Each censored row's chance of success, from the pool and then from ever finer groups.

    `until` asks for success by some later ages, in place of ever. Its last axis is the censored
    rows, and the chances have its shape.
    """
    if until is None:
        until = np.full(len(sample.censored), np.inf)
    chances = _from_life_table(sample, until)

    for group in nested_groups(sample):
        keeps_bounds = _keeps_own_bounds(group, sample)
        if has_no_evidence(group.sample) and not np.any(keeps_bounds):
            continue  # the pool's chances stand. With 10,000 workflows this saves a tenth
        pool = chances.take(group.members)
        if not group.is_top and not np.array(pool).any():
            continue  # their whole workflow gives these runs no chance
        own = _from_life_table(group.sample, until[..., group.members])
        # The guess and its bounds are stacked, so that one call shrinks all three.
        shrunk = Chances(*shrink(np.array(own), np.array(pool), own_evidence(group.sample)))
        chances.put(group.members, shrunk.covering(own, where=keeps_bounds))
    return chances.tidied()


def _from_life_table(sample: Sample, until: np.ndarray) -> Chances:
    """(F(until) - F(age)) / S(age). Past the tail's age, F grows by our guess, none or the most."""
    tail = sample.tail
    table = sample.life_table
    slots = np.minimum(sample.slots_passed, table.slots_passed(tail.age))
    still_going = table.read_after(table.survival, slots, before=1.0)
    succeeded_by_now = table.read_after(sample.success_incidence, slots)
    succeeded_by_then = table.read(sample.success_incidence, np.minimum(until, tail.age))
    before_tail = succeeded_by_then - succeeded_by_now

    # A stray has itself been silent for long enough to have hung, unless most runs may be slow.
    has_a_share = (sample.ages <= OPEN_STRAY * tail.age) | tail.may_be_slow
    guess_in_tail = has_a_share * tail.successes * tail.share_arriving(sample.ages, until)
    most_in_tail = has_a_share * tail.most_successes * (until > tail.age)
    to_come = Chances(
        guess=before_tail + guess_in_tail, least=before_tail, most=before_tail + most_in_tail
    )
    return Chances(*divide_or_zero(np.array(to_come), still_going))


def _keeps_own_bounds(group: NestedGroup, whole: Sample) -> np.ndarray | bool:
    """The group's censored rows whose bounds the pool may not narrow.

    Those are all of a large group, and those of a young batch at ages the pool has seldom seen.
    """
    if group.sample.total_count >= LARGE_GROUP:
        return True
    if group.is_top and group.sample.is_young_batch:
        return whole.ended_after(group.sample.ages) < LARGE_GROUP
    return False
