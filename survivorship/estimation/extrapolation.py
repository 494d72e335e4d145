"""What a higher timeout would gain. The data cannot check any of it, so the answer is a range.

A run that timed out may have been slow or hung, and nothing in its row says which. So the range
goes by the successes alone. Divide the ages before the limit L into windows, each 1.5 times the
one before, and let s₁, s₂ and s₃ be the successes in the last three, with s₃ in (L / 1.5, L].

The density of log duration is log-concave for log-normal, Weibull, gamma and log-logistic
durations. The ratio of one window to the one before can then only fall, so that:

at most
    the k-th window past the limit holds s₃·(s₃ / s₂)ᵏ, until no timed-out run is left.
at least
    the first window past the limit holds half of s₁·(s₃ / s₂)³, and later ones nothing. That is
    half of what a log-normal would put there, since other tails fall faster.

Both are moved outwards by their sampling error.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .cohort import Cohort
from .intervals import Interval, Z, wilson
from .life_table import TIMED_OUT

#: Each window of ages ends at this many times the age at which it begins.
WINDOW = 1.5
#: A run that lasted this share of the limit came near it.
NEAR = 0.9
#: How many times the near ages, from 0.9·L to L, fit in a window on a logarithmic scale.
_NEAR_SPANS_IN_A_WINDOW = np.log(WINDOW) / -np.log(NEAR)
#: Where none was seen, up to three were to be expected (the rule of three).
_RULE_OF_THREE = 3
#: No limit is this many windows above another: 1.5⁴⁰ is over ten million.
_MOST_WINDOWS = 40
#: An error this large already says nothing, and a larger one would overflow.
_LARGEST_LOG_ERROR = 10.0


@dataclass(frozen=True)
class Extrapolation:
    """The successes past a limit. Each amount is a share of the successes within it.

    >>> past = Extrapolation(100.0, least_in_first=0.02, most_in_first=0.08, decay=0.5, most=0.1)
    >>> past.gain(150), past.gain(1000)
    (Interval(low=0.02, high=0.08), Interval(low=0.02, high=0.1))
    """

    limit: float
    #: In the first window past the limit.
    least_in_first: float
    most_in_first: float
    #: The most that each later window holds, over the one before.
    decay: float
    #: If every run that the limit stops were to succeed.
    most: float

    def gain(self, limit: float) -> Interval:
        """The range of the growth in successes under a higher limit."""
        windows = float(np.log(limit / self.limit) / np.log(WINDOW))
        in_each = self.most_in_first * self.decay ** np.arange(_MOST_WINDOWS)
        by_each = np.append(0.0, np.cumsum(in_each))
        high = min(float(np.interp(windows, np.arange(len(by_each)), by_each)), self.most)
        low = self.least_in_first * min(windows, 1.0)
        return Interval(min(low, high), high)


def extrapolation_past(cohort: Cohort, limit: float) -> Extrapolation | None:
    """What can be said past the present limit, or None if it stops no run or none succeeds."""
    sample = cohort.sample
    stopped = (sample.event == TIMED_OUT) & (sample.duration >= NEAR * limit)
    durations = cohort.success_durations
    successes = durations.estimated
    if not stopped.any() or not len(successes.time):
        return None
    stopped_share = float(sample.mass[stopped].sum())
    most = wilson(stopped_share, cohort.effective_size).high / successes.seen
    size = durations.effective_size(successes.done_by(limit / WINDOW) / successes.seen)

    if successes.time[-1] < NEAR * limit:
        unnoticed = _RULE_OF_THREE / size * _NEAR_SPANS_IN_A_WINDOW
        return Extrapolation(limit, 0.0, float(unnoticed), decay=1.0, most=most)

    edges = [limit / WINDOW**3, limit / WINDOW**2, limit / WINDOW, np.inf]
    shares = np.diff([successes.done_by(edge) for edge in edges]) / successes.seen
    if not shares.all():
        # There is no slope to continue.
        return Extrapolation(limit, 0.0, most, decay=1.0, most=most)
    first, second, third = shares.tolist()
    near = 1 - successes.done_by(NEAR * limit) / successes.seen

    def error_factor(powers: tuple[int, int, int]) -> float:
        """exp(z·se) for the logarithm of a product of powers of s₁, s₂ and s₃ (delta method)."""
        variance = (np.square(powers) / shares).sum() / size
        return float(np.exp(min(Z * np.sqrt(variance), _LARGEST_LOG_ERROR)))

    decay = third / second * error_factor((0, -1, 2))
    log_normal = first * (third / second) ** 3 / error_factor((1, -3, 3))
    # Successes may have stopped inside the last window, so it is held to the rate at its end.
    least = min(log_normal, near * _NEAR_SPANS_IN_A_WINDOW, most) / 2
    return Extrapolation(limit, float(least), third * decay, decay, most)
