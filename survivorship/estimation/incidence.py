"""The Aalen-Johansen estimator on a life table, with infinitesimal-jackknife standard errors."""

from __future__ import annotations

from functools import cached_property

import numpy as np

#: The code of a censored row. Every other code is a way of ending, and they compete.
CENSORED = 4


def divide(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, and zero where the bottom is zero."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


def _slots(duration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct durations, and each row's place among them. NumPy sorts far faster without NaN."""
    duration = np.fmin(duration, np.inf)
    order = np.argsort(duration)
    duration, new = duration[order], np.ones(len(order), bool)
    np.not_equal(duration[1:], duration[:-1], out=new[1:])
    slot = np.empty(len(order), np.intp)
    slot[order] = np.cumsum(new) - 1
    return duration[new & (duration < np.inf)], slot


class Incidence:
    """The life table of some rows: one slot for each distinct duration, with ties kept exact.

    Curves are asked for by a *score* for each row: 1 if it ended in the outcome of interest, else 0.
    An ended row whose duration is NaN has its weight spread over the timed rows with the same code,
    or over all timed ended rows if there are none. A censored row with no duration says nothing.
    """

    def __init__(self, duration: np.ndarray, code: np.ndarray, weight: np.ndarray) -> None:
        #: Each row's slot. Untimed rows share one more, after the last.
        self.time, self.slot = _slots(duration)
        self.weight, self.ended = weight, code != CENSORED
        self._spread: list[tuple[np.ndarray, np.ndarray]] = []
        untimed = self.ended & (self.slot == len(self.time))
        for kind in set(code[untimed].tolist()):
            shapes = (self._by_slot(weight * like) for like in (code == kind, self.ended))
            if (shape := next((shape for shape in shapes if shape.any()), None)) is not None:
                self._spread.append((untimed & (code == kind), shape / shape.sum()))

        self.events = self._sums(self.ended)
        censored = self._by_slot(weight * ~self.ended)
        self.at_risk = np.cumsum((self.events + censored)[::-1])[::-1]
        self._survivors = np.append(self.at_risk[1:], 0.0)[: len(self.time)] + censored
        self.survival = np.cumprod(self._survivors / self.at_risk)
        #: The probability that one unit of weight carries when it ends in each slot.
        self.unit = np.append(1.0, self.survival)[:-1] / self.at_risk

    def _by_slot(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slot, values, len(self.time) + 1)[:-1]

    def _sums(self, score: np.ndarray) -> np.ndarray:
        weighted = self.weight * score
        return sum(
            (weighted[rows].sum() * shape for rows, shape in self._spread), self._by_slot(weighted)
        )

    def curve(self, score: np.ndarray) -> np.ndarray:
        """The cumulative incidence at each of `time`."""
        return np.cumsum(self.unit * self._sums(score))

    def at(self, curve: np.ndarray, ages: np.ndarray | float, start: float = 0.0) -> np.ndarray:
        """A curve's value at any ages. It is `start` before the first slot."""
        slots = np.searchsorted(self.time, ages, side="right")
        return (
            np.where(slots > 0, curve[slots - 1], start)
            if len(curve)
            else np.full(np.shape(ages), start)
        )

    def alive(self, ages: np.ndarray | float) -> np.ndarray:
        """The share of runs that outlast each of `ages`."""
        return self.at(self.survival, ages, start=1.0)

    @cached_property
    def mass(self) -> np.ndarray:
        """The probability that each ended row carries: its own, and what censored rows passed on to it."""
        mass = self._of(self.unit)
        for rows, shape in self._spread:
            mass[rows] = shape @ self.unit
        return mass * self.weight * self.ended

    def _terms(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each slot: the curve, one over the weight that survives it, and two running sums A and B.

        The derivative of an incidence F with respect to a row's weight is `F * B - A`, read where the row
        leaves the table, plus `unit * score + (curve - F) / survivors` there if the row ended.
        """
        gained, inverse = self.unit * self._sums(score), divide(1.0, self._survivors)
        curve, hazard = np.cumsum(gained), self.events * inverse
        return (
            curve,
            inverse,
            np.cumsum((gained + hazard * curve) / self.at_risk),
            np.cumsum(hazard / self.at_risk),
        )

    def _of(self, values: np.ndarray) -> np.ndarray:
        """A value for each slot as one for each row."""
        return np.append(values, 0.0).take(self.slot)

    def influence(self, score: np.ndarray, value: float, age: float = np.inf) -> np.ndarray:
        """How far each row's weight moves `value`, the incidence at `age` plus any credit for the tail."""
        curve, inverse, A, B = self._terms(score)
        last = np.searchsorted(self.time, age, side="right")
        waiting = value * B - A
        waiting[last:] = self.at(waiting, age)
        slope = self._of(self.unit) * score
        slope += self._of(inverse * (curve - value))
        slope *= self.ended & (self.slot < last)
        slope += self._of(waiting)
        for rows, shape in self._spread:
            slope[rows] = (score[rows] * shape[:last].sum() - value) / self.at_risk[0]
        slope *= self.weight
        return slope

    def standard_errors(
        self, scores: list[np.ndarray], count: np.ndarray, cluster: np.ndarray | None
    ) -> list[np.ndarray]:
        """The standard error of each score's curve in every slot, in time linear in the rows.

        A cluster's influence is `a - F * b + r * (F * B - A)`, with `a` and `b` summed over its rows that
        have left and `r` its weight at risk. Its square is six products, and each changes only when a
        row of that cluster leaves, so their sums over clusters are cumulative sums of those changes.
        """
        if cluster is None:
            order, weight = np.arange(len(self.slot)), self.weight / np.sqrt(count)
            first = np.ones(len(order), bool)
        else:
            order = np.argsort(cluster.astype(np.int64) * (len(self.time) + 1) + self.slot)
            weight, first = self.weight[order], np.diff(cluster[order], prepend=-1) != 0
        slot, starts, member = self.slot[order], np.flatnonzero(first), np.cumsum(first) - 1

        def running(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """A sum within the cluster, just before and just after each row leaves."""
            if cluster is None:
                return np.zeros(1), values
            total = np.cumsum(values)
            after = total - (total - values)[starts][member]
            return np.where(first, 0.0, after - values), after

        def products(
            x: tuple[np.ndarray, np.ndarray], y: tuple[np.ndarray, np.ndarray]
        ) -> np.ndarray:
            return np.bincount(slot, x[1] * y[1] - x[0] * y[0], len(self.time))

        totals = np.add.reduceat(weight, starts)[member]
        gone = running(weight)
        r = totals - gone[0], totals - gone[1]
        rr = np.append(-np.cumsum(products(r, r)[::-1])[::-1][1:], 0.0)
        errors, shared = [], None
        for score in scores:
            F, inverse, A, B = self._terms(score)
            if shared is None:  # b is the same for every score
                b = running((self.ended * self._of(inverse) - self._of(B))[order] * weight)
                shared = np.cumsum(products(b, b)), np.cumsum(products(b, r))
            ending = self._of(self.unit) * score + self._of(inverse * F)
            a = running((self.ended * ending - self._of(A))[order] * weight)
            aa, ab, ar = (np.cumsum(products(a, other)) for other in (a, b, r))
            (bb, br), R = shared, F * B - A
            squares = aa + F * F * bb + R * R * rr
            variance = squares - 2 * F * ab + 2 * R * (ar - F * br)
            errors.append(
                np.sqrt(np.where(variance > 1e-12 * np.abs(squares), variance, 0.0))
            )  # else rounding
        return errors
