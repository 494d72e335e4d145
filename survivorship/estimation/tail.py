"""What becomes of the runs that outlast everything seen so far. docs/method.md gives the reasoning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .incidence import Incidence

SLOWEST_DECAY = 0.9


@dataclass(frozen=True)
class Tail:
    """The probability left unresolved at `age`, as shares of all runs."""

    age: float
    unresolved: float
    #: How much of it will still end, and how much of it will succeed: our guess, and at most.
    alive: float
    successes: float
    most: float
    #: What ends in each doubling of age, over what ended in the doubling before.
    decay: float

    @property
    def dominant(self) -> bool:
        """With over half the runs unresolved, a quiet spell is no sign that they are dead."""
        return self.unresolved > 0.5

    def arrived(self, ages: np.ndarray, by: np.ndarray) -> np.ndarray:
        """The share of the live tail, for runs now at `ages`, that will have ended by the ages `by`."""
        since = np.maximum(ages, max(self.age, 1e-9))
        return 1 - max(self.decay, 0.1) ** np.log2(np.maximum(by / since, 1.0))


def tail_at(incidence: Incidence, successes: np.ndarray, age: float, limit: float = np.inf) -> Tail:
    """Continue the last two doublings of age geometrically. `successes` is the curve of success.

    `limit` is a timeout that no run has finished after. Whatever outlived it is not expected to end.
    """
    ages = np.array([age / 4, age / 2, age])
    alive, won = incidence.alive(ages), incidence.at(successes, ages)
    unresolved, (before, last) = float(alive[2]), -np.diff(alive)
    decay = min(last / before, SLOWEST_DECAY) if before > 0 else SLOWEST_DECAY
    ending = min(unresolved, last * decay / (1 - decay)) if age < limit else 0.0
    most = min(unresolved, last * SLOWEST_DECAY / (1 - SLOWEST_DECAY))
    success = (won[2] - won[1]) / last if last > 0 else 0.0
    if unresolved > 0.5:
        most = unresolved
        if won[2] == 0:  # no success has had time to arrive, so the data favour neither end
            ending, success = unresolved, 0.5
    return Tail(age, unresolved, ending, ending * min(success, 1.0), most, decay)
