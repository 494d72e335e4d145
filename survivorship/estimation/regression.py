"""A ridge logistic regression on labels, in which open runs take part.

Each run has a usual chance of success p. Each of its labels has an effect on the log-odds, and
together they multiply its odds by r. A run's *value* v is 1 if it succeeded, 0 if it ended in
another way, and its chance if it is open. Its likelihood, relative to r = 1, is::

    (v·r + 1 - v) / (p·r + 1 - p)

For an ended run that is the Bernoulli likelihood. A run that has only just started has v = p, and
says nothing. The effects have a normal prior, so a label with few runs stays near zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: Coordinate descent stops when no effect moves by more than this, or after this many sweeps.
TOLERANCE = 0.005
MOST_SWEEPS = 50
#: Newton's method overshoots where the curve is flat, so no step is longer than this.
LONGEST_STEP = 1.0


class Factor(NamedTuple):
    """One column of labels."""

    #: A whole number from 0 up for each row.
    codes: np.ndarray
    #: The variance of the prior on each label's effect. The ridge penalty is its inverse.
    prior_variance: float


def tilt(chance: np.ndarray, odds_ratio: np.ndarray) -> np.ndarray:
    """A chance p with its odds multiplied by r: p·r / (p·r + 1 - p).

    >>> tilt(np.array([0.0, 0.5, 1.0]), np.array(3.0)).tolist()
    [0.0, 0.75, 1.0]
    """
    tilted_odds = chance * odds_ratio
    return tilted_odds / (tilted_odds + 1 - chance)


def fit_effects(
    value: np.ndarray, usual: np.ndarray, count: np.ndarray, factors: Sequence[Factor]
) -> list[np.ndarray]:
    """The effect of each label of each factor on the log-odds, at the posterior's mode.

    Of 1,000 runs with the first label half succeed, as is usual, and with the second a quarter:

    >>> value, count = np.array([1, 0, 1, 0]), np.array([500, 500, 250, 750])
    >>> label = Factor(codes=np.array([0, 0, 1, 1]), prior_variance=10)
    >>> (effects,) = fit_effects(value, np.full(4, 0.5), count, [label])
    >>> np.exp(effects).round(2).tolist()
    [1.0, 0.33]
    """
    effects = [np.zeros(factor.codes.max(initial=0) + 1) for factor in factors]
    odds_ratio = np.ones(len(value))
    for _ in range(MOST_SWEEPS):
        longest = 0.0
        for factor, effect in zip(factors, effects, strict=True):
            # One Newton step for every label of this factor, with the other factors held still.
            expected = tilt(usual, odds_ratio)
            score = np.bincount(factor.codes, count * (tilt(value, odds_ratio) - expected))
            information = np.bincount(factor.codes, count * expected * (1 - expected))
            penalty = 1 / factor.prior_variance
            step = (score - penalty * effect) / (information + penalty)
            step = step.clip(-LONGEST_STEP, LONGEST_STEP)

            effect += step
            odds_ratio *= np.exp(step)[factor.codes]
            longest = max(longest, np.abs(step).max())
        if longest < TOLERANCE:
            break
    return effects
