"""The chance that a claim of success, not yet checked, will pass verification."""

from __future__ import annotations

import numpy as np

from .bounds import Chances
from .intervals import wilson
from .life_table import SUCCEEDED, TIMED_OUT
from .sample import Sample
from .shrinkage import PRIOR_RUNS, shrunk_means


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

    count = sample.count * checked
    means, checks = shrunk_means(passed, sample.weight * checked, count, sample.groupings)
    share = means[waiting]
    size = np.minimum(checks[waiting] + PRIOR_RUNS, count.sum())

    # The claims of one group share an interval, so each is worked out once.
    cases, case = np.unique(np.column_stack([share, size]), axis=0, return_inverse=True)
    intervals = np.array([wilson(p, n) for p, n in cases])
    low, high = intervals[case.ravel()].T
    return Chances(share, low, high)
