"""The chance that a claim of success, not yet checked, will pass verification."""

from __future__ import annotations

import numpy as np

from .arrays import crossed, divide_or_zero
from .bounds import Chances
from .intervals import critical_value, wilson
from .life_table import SUCCEEDED, TIMED_OUT
from .sample import Sample
from .shrinkage import PRIOR_RUNS, shrink


def chances_of_passing(sample: Sample, waiting: np.ndarray, checked: np.ndarray) -> Chances:
    """For the rows at `waiting`, the share of `checked` claims that passed, shrunk over groups.

    The bounds are Wilson's interval on the checked claims of the smallest group.
    """
    passed = sample.event == SUCCEEDED
    if not checked.any():
        # Nothing says which failures were once claims, so take them all to be, with open bounds.
        finished = sample.weight[sample.event < TIMED_OUT].sum()
        guess = sample.weight[passed].sum() / finished if finished else 0.5
        return Chances.alike(len(waiting), guess=guess, least=0.0, most=1.0)

    share = np.full(len(waiting), np.average(passed[checked], weights=sample.weight[checked]))
    size = np.full(len(waiting), sample.count[checked].sum())
    group = np.zeros(len(sample), np.int64)
    for labels in sample.groupings:
        group = crossed(group, labels)
        checks = np.bincount(group, sample.count * checked)[group[waiting]]
        weight_checked = np.bincount(group, sample.weight * checked)
        weight_passed = np.bincount(group, sample.weight * (checked & passed))
        own = divide_or_zero(weight_passed, weight_checked)[group[waiting]]
        share = shrink(own, share, checks)
        size = np.minimum(size, checks + PRIOR_RUNS)

    # The claims of one group share an interval, so each is worked out once.
    cases, case = np.unique(np.column_stack([share, size]), axis=0, return_inverse=True)
    intervals = np.array([wilson(p, n, critical_value()) for p, n in cases])
    low, high = intervals[case.ravel()].T
    return Chances(share, low, high)
