"""Standard errors along a whole incidence curve, in time linear in the rows.

The variance at one age is the sum over clusters of their squared influence, which is the
infinitesimal jackknife of R's `survival`. Doing that afresh at each age would be quadratic.

With F, A and B as in `InfluenceTerms`, a cluster's influence at any age is::

    a - F·b + r·R,    where R = F·B - A

Here a and b are sums over its rows that have left the table, and r is its weight still at risk.
The square of this needs six products: aa, ab, ar, bb, br and rr. Each changes only when one of
the cluster's rows leaves, so its total over clusters is a cumulative sum of those changes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import sum_from_here_on
from .life_table import LifeTable

#: A variance this small beside the squares that it is the difference of is rounding error.
_ROUNDING = 1e-12


class _Step(NamedTuple):
    """A sum over a row's cluster, just before and just after that row leaves the table."""

    before: np.ndarray
    after: np.ndarray


class _Departures:
    """The rows cluster by cluster, in the order in which they leave the table."""

    def __init__(self, table: LifeTable, count: np.ndarray, cluster: np.ndarray | None) -> None:
        self._slots = len(table.time)
        self._clustered = cluster is not None
        self._order: np.ndarray | slice
        if cluster is None:
            # A row of several independent runs has the variance of one, times their count.
            self._order = slice(None)
            self._weight = table.weight / np.sqrt(count)
        else:
            self._order = np.argsort(cluster.astype(np.int64) * (self._slots + 1) + table.slot)
            self._weight = table.weight[self._order]
            self._is_first = np.diff(cluster[self._order], prepend=-1) != 0
            self._firsts = np.flatnonzero(self._is_first)
            self._cluster = np.cumsum(self._is_first) - 1
        self._slot = table.slot[self._order]

    def departed(self, values: np.ndarray) -> _Step:
        """The weighted sum of `values` over the cluster's rows that have left."""
        weighted = values[self._order] * self._weight
        if not self._clustered:
            return _Step(np.zeros(1), weighted)
        running = np.cumsum(weighted)
        in_earlier_clusters = (running - weighted)[self._firsts]
        after = running - in_earlier_clusters[self._cluster]
        return _Step(np.where(self._is_first, 0.0, after - weighted), after)

    def at_risk(self, unit: float) -> _Step:
        """The weight of the cluster's rows that have not left, in some unit of weight."""
        whole = self._weight / unit
        if self._clustered:
            whole = np.add.reduceat(whole, self._firsts)[self._cluster]
        gone = self.departed(np.full(len(whole), 1 / unit))
        return _Step(whole - gone.before, whole - gone.after)

    def change(self, x: _Step, y: _Step) -> np.ndarray:
        """How much the total of x·y over clusters changes in each slot."""
        changes = x.after * y.after - x.before * y.before
        return np.bincount(self._slot, changes, self._slots)[: self._slots]

    def total(self, x: _Step, y: _Step) -> np.ndarray:
        """The total of x·y over clusters after each slot, for a product that starts at zero."""
        return np.cumsum(self.change(x, y))


def standard_errors(
    table: LifeTable, indicators: list[np.ndarray], count: np.ndarray, cluster: np.ndarray | None
) -> list[np.ndarray]:
    """The standard error of each outcome's incidence, in each slot of the table."""
    rows = _Departures(table, count, cluster)
    terms = [table.influence_terms(indicator) for indicator in indicators]

    # Counting r in this unit, and R per it, keeps their squares finite whatever the weights.
    unit = table.at_risk[0]

    # r, b and B are the same for every outcome. As r ends at zero, rr is summed from the end.
    per_survivor = terms[0].per_survivor
    B = terms[0].B
    r = rows.at_risk(unit)
    b = rows.departed(table.ended * table.for_each_row(per_survivor) - table.for_each_row(B))
    rr = np.append(-sum_from_here_on(rows.change(r, r))[1:], 0.0)
    bb = rows.total(b, b)
    br = rows.total(b, r)

    errors = []
    for indicator, own in zip(indicators, terms, strict=True):
        F = own.incidence
        R = (F * B - own.A) * unit
        on_ending = table.for_each_row(table.mass_per_weight) * indicator
        on_ending += table.for_each_row(per_survivor * F)
        a = rows.departed(table.ended * on_ending - table.for_each_row(own.A))

        squares = rows.total(a, a) + F * F * bb + R * R * rr
        variance = squares - 2 * F * rows.total(a, b) + 2 * R * (rows.total(a, r) - F * br)
        variance[variance <= _ROUNDING * np.abs(squares)] = 0.0
        errors.append(np.sqrt(variance))
    return errors
