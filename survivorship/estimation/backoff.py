"""Retries that have no row yet. A job that failed a minute ago may be waiting out a backoff.

The wait from a lost attempt to the next one is a duration like any other, and is censored for a job
that has had no retry so far. With Sₖ the Kaplan-Meier curve of that wait after the k-th attempt::

    P(retry | none after waiting w) = 1 - Sₖ(∞) / Sₖ(w)

With pₖ the share of k-th attempts that succeed, a job that reaches its k-th attempt succeeds in the
end with the chance::

    Wₖ = pₖ + (1 - pₖ) · (1 - Sₖ(∞)) · Wₖ₊₁

Each attempt number has its own curve, so a policy that gives up after three attempts is learned.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import divide_or_zero, ratio
from .life_table import CENSORED, SUCCEEDED, LifeTable

#: Attempts after this many earlier ones are few, and are taken to be alike.
DEEPEST = 10
#: Longer than any wait, in seconds. A lost attempt with no end, and no retry, has waited this long.
_FOR_EVER = 1e18


class Attempts(NamedTuple):
    """Every array has one entry an attempt."""

    #: How many attempts came before it in its job.
    earlier: np.ndarray
    #: 1 for a success, its chance if it is open, and otherwise 0.
    value: np.ndarray
    weight: np.ndarray
    #: Whether it ended without success or is stuck, and whether another attempt followed it.
    lost: np.ndarray
    retried: np.ndarray
    #: The seconds from its end to the next attempt, or else to the export. NaN if it has no end.
    wait: np.ndarray


def chance_of_a_later_success(attempts: Attempts) -> np.ndarray:
    """For each attempt with no retry yet, the chance that a later one succeeds if it does not.

    One job was rescued after ten seconds, one was given up, and one has only just failed:

    >>> attempts = Attempts(
    ...     earlier=np.array([0, 1, 0, 0]),
    ...     value=np.array([0.0, 1, 0, 0]),
    ...     weight=np.ones(4),
    ...     lost=np.array([True, False, True, True]),
    ...     retried=np.array([True, False, False, False]),
    ...     wait=np.array([10.0, 500, 600, 2]),
    ... )
    >>> chance_of_a_later_success(attempts)[2:].tolist()
    [0.0, 0.5]
    """
    depth = attempts.earlier.clip(max=DEEPEST)
    chance = np.zeros(len(depth))
    next_in_the_end = 0.0
    for level in np.unique(depth)[::-1]:
        here = Attempts(*(values[depth == level] for values in attempts))
        retry, retry_after_a_loss = _chances_of_a_retry(here)
        succeeds = float(np.average(here.value, weights=here.weight))
        goes_on = (1 - succeeds) * retry_after_a_loss
        if level == DEEPEST:
            # The next attempt is like this one, so W = p + goes_on · W.
            next_in_the_end = float(np.nan_to_num(ratio(succeeds, 1 - goes_on)))
        chance[depth == level] = retry * next_in_the_end
        next_in_the_end = succeeds + goes_on * next_in_the_end
    return chance


def _chances_of_a_retry(attempts: Attempts) -> tuple[np.ndarray, float]:
    """The chance of a retry for each attempt if it is lost, and for one that has just been lost."""
    lost = attempts.lost
    if not lost.any():
        return np.zeros(len(lost)), 0.0
    retried = attempts.retried[lost]
    wait = np.where(np.isnan(attempts.wait[lost]), _FOR_EVER * ~retried, attempts.wait[lost])
    table = LifeTable(wait, np.where(retried, SUCCEEDED, CENSORED), attempts.weight[lost])
    never = float(table.survival[-1])

    chance = np.full(len(lost), 1 - never)
    chance[lost] = 1 - divide_or_zero(never, table.survival_at(wait))
    return chance, 1 - never
