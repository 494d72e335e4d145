"""The life table, with the Kaplan-Meier and Aalen-Johansen estimators.

At each distinct duration t, let n(t) be the weight at risk, d(t) the weight that ends there, and
dₖ(t) the part of it that ends in outcome k. Then::

    S(t) = ∏ (1 - d(u) / n(u))       over u ≤ t    the share still going (Kaplan-Meier)
    F(t) = Σ S(u-) · dₖ(u) / n(u)    over u ≤ t    the cumulative incidence of k (Aalen-Johansen)

where S(u-) is the share still going just before u.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runs import OPEN, OUTCOMES
from .arrays import divide_or_zero, is_first_of_ties, sum_from_here_on

# A row's event says how it leaves the life table. All but CENSORED are endings, which compete.
SUCCEEDED = OUTCOMES.index("succeeded")
FAILED = OUTCOMES.index("failed")
TIMED_OUT = OUTCOMES.index("timed_out")
ABORTED = OUTCOMES.index("aborted")
CENSORED = OPEN
#: An open run that can no longer succeed: it is being stopped, or is far past its timeout.
PAST_HOPE = CENSORED + 1
#: The names of the outcomes in which a run can end.
ENDINGS = OUTCOMES[:OPEN]
#: Past this many rows, a table that need not be exact rounds its durations up, by under 0.03%.
MANY_ROWS = 50_000


class InfluenceTerms(NamedTuple):
    """For each slot, the terms of the derivative of an incidence F with respect to a row's weight.

    Read at the slot where the row leaves the table, the derivative is `F * B - A`. If the row
    ended there, add `mass_per_weight * indicator + (incidence - F) * per_survivor`.
    """

    incidence: np.ndarray
    #: One over the weight that survives the slot.
    per_survivor: np.ndarray
    #: Sums over slots: A = Σ (ΔF + F·d / (n - d)) / n, and Greenwood's B = Σ d / (n(n - d)).
    A: np.ndarray
    B: np.ndarray


class _Untimed(NamedTuple):
    """Ended rows of one outcome that have no duration, and how their weight is spread on slots."""

    rows: np.ndarray
    spread: np.ndarray


class LifeTable:
    """One slot for each distinct duration, so that ties and zeros are exact.

    An outcome is named by an *indicator*: for each row, 1 if it ended that way and otherwise 0.

    An ended row whose duration is NaN has its weight spread over the timed rows with the same
    event, or over all timed ended rows if there are none. A censored one says nothing.

    Attributes
    ----------
    time : the distinct durations, in order.
    slot : each row's position in `time`. Untimed rows share one more slot, after the last.
    at_risk, events, survival : n, d and S in each slot.
    mass_per_weight : S(t-) / n(t), the share of all runs that a unit of weight ending at t carries.

    Examples
    --------
    >>> event = np.array([SUCCEEDED, CENSORED, FAILED, SUCCEEDED])
    >>> table = LifeTable(np.array([1.0, 2, 2, 3]), event, weight=np.ones(4))
    >>> table.survival.tolist()
    [0.75, 0.5, 0.0]
    >>> table.incidence(event == SUCCEEDED).tolist()
    [0.25, 0.25, 0.75]
    """

    def __init__(
        self, duration: np.ndarray, event: np.ndarray, weight: np.ndarray, *, exact: bool = True
    ) -> None:
        is_large = len(duration) > MANY_ROWS and not exact
        self.time, self.slot = _rounded_slots(duration) if is_large else _slots(duration)
        self.weight = weight
        self.ended = event != CENSORED  # past hope too
        self._untimed = self._spread_untimed(event)

        self.events = self._ending(self.ended)
        open_rows = np.flatnonzero(~self.ended)
        censored = self.sum_by_slot(weight[open_rows], open_rows)
        self.at_risk = sum_from_here_on(self.events + censored)

        # Adding those who go on is exact, where subtracting the events would leave rounding error.
        self._survivors = censored
        self._survivors[:-1] += self.at_risk[1:]
        self.survival = (self._survivors / self.at_risk).cumprod()
        survival_before = np.concatenate(([1.0], self.survival))[:-1]
        self.mass_per_weight = survival_before / self.at_risk

    def incidence(self, indicator: np.ndarray) -> np.ndarray:
        """F, the cumulative incidence of an outcome, in each slot."""
        return (self.mass_per_weight * self._ending(indicator)).cumsum()

    def read(self, curve: np.ndarray, ages: np.ndarray | float, before: float = 0.0) -> np.ndarray:
        """A step curve's value at any ages. It is `before` until the first slot."""
        return self.read_after(curve, self.slots_passed(ages), before)

    def read_after(self, curve: np.ndarray, slots: np.ndarray, before: float = 0.0) -> np.ndarray:
        """A step curve's value once each of some numbers of slots has passed."""
        return np.concatenate(([before], curve))[slots]

    def survival_at(self, ages: np.ndarray | float) -> np.ndarray:
        """S, the share of runs that outlast each of `ages`."""
        return self.read(self.survival, ages, before=1.0)

    def slots_passed(self, ages: np.ndarray | float) -> np.ndarray:
        """How many slots lie at or before each of `ages`."""
        return np.asarray(self.time.searchsorted(ages, side="right"))

    def sum_by_slot(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Sum a value of each row, or of each of `rows`, by slot, leaving out untimed rows."""
        sums = np.bincount(self.slot[rows], values, len(self.time) + 1)
        return sums[:-1].astype(float, copy=False)  # a sum of no values is a whole number

    def sum_from_each_slot(
        self, values: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """As `sum_by_slot`, for each slot with all later ones, and then a zero for none."""
        return sum_from_here_on(np.concatenate((self.sum_by_slot(values, rows), [0.0])))

    def for_each_row(self, values: np.ndarray) -> np.ndarray:
        """Give each row the value of its slot, and an untimed row zero."""
        return np.concatenate((values, [0.0])).take(self.slot)

    def mass(self) -> np.ndarray:
        """The share of all runs that each row carries: its own, and what censored rows left it."""
        per_weight = self.for_each_row(self.mass_per_weight)
        for untimed in self._untimed:
            per_weight[untimed.rows] = untimed.spread @ self.mass_per_weight
        per_weight *= self.weight
        per_weight *= self.ended
        return per_weight

    def influence_terms(self, indicator: np.ndarray) -> InfluenceTerms:
        """The parts of the influence function of an outcome's incidence."""
        gained = self.mass_per_weight * self._ending(indicator)
        incidence = np.cumsum(gained)
        per_survivor = divide_or_zero(1.0, self._survivors)
        odds_of_ending = self.events * per_survivor
        return InfluenceTerms(
            incidence,
            per_survivor,
            A=np.cumsum((gained + odds_of_ending * incidence) / self.at_risk),
            B=np.cumsum(odds_of_ending / self.at_risk),
        )

    def influence(self, indicator: np.ndarray, share: float, age: float = np.inf) -> np.ndarray:
        """Each row's weight times the derivative of `share` with respect to that weight.

        This is the infinitesimal jackknife. `share` is the outcome's incidence at `age`, plus any
        credit for the tail.
        """
        terms = self.influence_terms(indicator)
        slots = int(self.slots_passed(age))

        # A row that ended by this age adds to its outcome, and takes from all that end later.
        derivative = self.for_each_row(self.mass_per_weight) * indicator
        derivative += self.for_each_row(terms.per_survivor * (terms.incidence - share))
        derivative *= self.ended & (self.slot < slots)

        # Every row dilutes the endings of others for as long as it is at risk.
        while_at_risk = share * terms.B - terms.A
        while_at_risk[slots:] = self.read(while_at_risk, age)
        derivative += self.for_each_row(while_at_risk)

        # An untimed row counts as it would in a plain mean.
        for untimed in self._untimed:
            ended_by_then = indicator[untimed.rows] * untimed.spread[:slots].sum()
            derivative[untimed.rows] = (ended_by_then - share) / self.at_risk[0]

        derivative *= self.weight
        return derivative

    def _ending(self, indicator: np.ndarray) -> np.ndarray:
        """dₖ, the weight that ends in an outcome in each slot."""
        weight = self.weight * indicator
        ending = self.sum_by_slot(weight)
        for untimed in self._untimed:
            ending += weight[untimed.rows].sum() * untimed.spread
        return ending

    def _spread_untimed(self, event: np.ndarray) -> list[_Untimed]:
        untimed = self.ended & (self.slot == len(self.time))
        if not untimed.any():
            return []
        found = []
        for kind in np.unique(event[untimed]):
            timed_weight = self.sum_by_slot(self.weight * (event == kind))
            if not timed_weight.any():
                timed_weight = self.sum_by_slot(self.weight * self.ended)
            if timed_weight.any():
                found.append(_Untimed(untimed & (event == kind), timed_weight / timed_weight.sum()))
        return found


def _slots(duration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct durations, and each row's position among them."""
    # NumPy sorts far faster with infinity in place of NaN.
    duration = np.fmin(duration, np.inf)

    # This is `np.unique`, which takes twice as long on the hundred runs of a small group.
    order = duration.argsort()
    in_order = duration[order]
    is_new = is_first_of_ties(in_order)
    slot = np.empty(len(duration), np.intp)
    slot[order] = is_new.cumsum() - 1
    return in_order[is_new & (in_order < np.inf)], slot


def _rounded_slots(duration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_slots`, with each duration rounded up to 12 binary places of its mantissa.

    A positive float's bits, read as a whole number, rise with it. So dropping the last 40 gives a
    slot without sorting, which halves the time of a rate on a million runs.
    """
    dropped_bits = 40
    shortest, longest = 2.0**-20, 2.0**40  # about a microsecond, and more than any duration
    clipped = np.fmin(duration, longest)
    clipped.clip(shortest, longest, out=clipped)
    key = clipped.view(np.int64)
    key += (1 << dropped_bits) - 1
    key >>= dropped_bits
    first = key.min()
    key -= first

    is_used = np.bincount(key) > 0
    time = ((np.flatnonzero(is_used) + first) << dropped_bits).view(np.float64)
    time[time == shortest] = 0.0
    return time[time < longest], (np.cumsum(is_used) - 1).take(key)
