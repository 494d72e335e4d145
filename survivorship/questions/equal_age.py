"""Two groups set against each other at the same age, workflow by workflow."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..estimation.incidence import CENSORED
from ..estimation.intervals import critical, wilson
from ..estimation.sample import SUCCEEDED, Sample, split
from ..runs import OUTCOMES
from .cohort import Cohort


class Side:
    """One group of a comparison, divided by workflow."""

    def __init__(self, group: Cohort, stratum: np.ndarray) -> None:
        self.sample = sample = group.sample
        claims = sample.code[group.open] == SUCCEEDED
        #: How much lower and higher the rate may be, for claims that still await verification.
        self.doubt = (
            sample.weight[group.open[claims]]
            @ (group.chance[claims, 1:] - group.chance[claims, :1])
            / sample.total
        )
        parts = {key: rows for key, rows in enumerate(split(stratum)) if len(rows)}
        self.parts = {
            key: _Part(sample.take(rows) if len(parts) > 1 else sample, rows)
            for key, rows in parts.items()
        }


class _Part:
    """The runs of one group and one workflow."""

    def __init__(self, sample: Sample, rows: np.ndarray) -> None:
        self.sample, self.rows = sample, rows
        self._seen: dict[float, tuple[np.ndarray, np.ndarray, float]] = {}

    @cached_property
    def reach(self) -> float:
        """The oldest age to which these runs have been followed well enough to compare."""
        sample = self.sample
        if not len(sample.open):
            return np.inf
        table = sample.incidence
        if not len(table.time):
            return np.nan
        # One run at risk stands for 1 / (unit * total) runs; past ten of them, only a crowd is trusted.
        thin = (table.unit * table.at_risk[0] > 10) & (table.time > sample.age_reached_by(10))
        if thin.any():
            return float(table.time[max(thin.argmax() - 1, 0)])
        return (
            float(table.time[-1])
            if table.survival[-1] > 0 and (sample.tail.most or sample.tail.dominant)
            else np.inf
        )

    @cached_property
    def late(self) -> float:
        """The age by which all but the last hundredth of these runs' successes have arrived."""
        won = self.sample.duration[(self.sample.score > 0) & ~np.isnan(self.sample.duration)]
        return float(np.quantile(won, 0.99)) if len(won) else np.inf

    def one_more(self, age: float) -> float:
        """How far one more success at `age` would move the share, beyond a run's own worth.

        Late successes are rare and carry much weight, so a group usually shows too few of them.
        """
        if not len(self.sample.open) or not np.isfinite(age):
            return 0.0
        table = self.sample.incidence
        beyond = max(float(table.at(table.unit, age)) - 1 / table.at_risk[0], 0.0)
        return beyond * self.sample.total / self.sample.count.sum()

    def at(self, age: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The share of each outcome by `age`, each row's influence on that of success, and the successes to come."""
        sample = self.sample
        if age not in self._seen:
            if not len(sample.open) and not age < np.fmax.reduce(sample.duration, initial=0.0):
                mass = sample.weight / sample.total
                done, ever = mass, 0.0
                influence = mass * (sample.score - mass @ sample.score)
            else:
                table = sample.incidence
                mass = (
                    table.mass
                    if table.events.any()
                    else sample.weight * (sample.code != CENSORED) / sample.total
                )
                done = mass * ~(sample.duration > age)
                ever = (mass - done) @ sample.score + (
                    sample.tails[0].successes if len(sample.open) else 0.0
                )
                influence = table.influence(sample.score, done @ sample.score, age)
            shares = np.bincount(np.minimum(sample.code, CENSORED), done, len(OUTCOMES))
            shares[1] += shares[0] - done @ sample.score
            shares[0] = done @ sample.score
            shares[CENSORED] = 1 - shares[:CENSORED].sum()
            self._seen[age] = shares, influence, float(ever)
        return self._seen[age]


def contrast(base: Side, other: Side, alpha: float, margin: float) -> dict[str, Any]:
    """`other` against `base`: each shared workflow at its own common age, mixed in the same proportions."""
    ages = {
        key: np.minimum(base.parts[key].reach, part.reach)
        for key, part in other.parts.items()
        if key in base.parts
    }
    ages = {key: float(age) for key, age in ages.items() if not np.isnan(age)}
    row: dict[str, Any] = {
        "runs": round(other.sample.count.sum()),
        "verdict": "too_early",
        "moved": None,
    }
    row |= dict.fromkeys(("rate", "baseline_rate", "difference", "low", "high", "age"), np.nan)
    if not ages:
        return row | {"matched": 0.0}
    mix = np.array(
        [1 / (1 / base.parts[key].sample.total + 1 / other.parts[key].sample.total) for key in ages]
    )
    mix /= mix.sum()  # Mantel and Haenszel's weights
    shares, bounds, later = [], [], []
    for side in (base, other):
        influence, found = (
            np.zeros(len(side.sample.code)),
            [side.parts[key].at(age) for key, age in ages.items()],
        )
        for key, weight, (_, pull, _) in zip(ages, mix, found, strict=True):
            influence[side.parts[key].rows] = weight * pull
        shares.append(mix @ np.array([outcomes for outcomes, _, _ in found]))
        later.append(mix @ np.array([rest for _, _, rest in found]))
        rate = shares[-1][0]
        late = mix * [
            side.parts[key].one_more(min(age, base.parts[key].late)) for key, age in ages.items()
        ]
        matched = sum(side.parts[key].sample.count.sum() for key in ages)
        size = min(
            side.sample.effective_size(rate, influence, late @ late),
            np.inf if side.sample.heaviest else matched,
        )
        # Wilson's interval is too bold about a handful of runs, so each end gets half a run's grace.
        z, grace = critical(alpha, side.sample.clusters), 0.5 / (size or 1)
        ends = wilson(rate - grace, size, z)[0], wilson(rate + grace, size, z)[1]
        bounds.append((ends + side.doubt).clip(0, 1))
    (before, after), change = (float(s[0]) for s in shares), shares[1] - shares[0]
    # Newcombe's interval for a difference, from the two Wilson intervals.
    low = after - before - float(np.hypot(after - bounds[1][0], bounds[0][1] - before))
    high = after - before + float(np.hypot(bounds[1][1] - after, before - bounds[0][0]))
    if high < 0 or low > 0:
        row["verdict"] = "worse" if high < 0 else "better"
        row["moved"] = OUTCOMES[1 + int(np.argmax(change[1:] * np.sign(before - after)))]
    elif -margin <= low and high <= margin and later[0] <= 2 * margin:
        row["verdict"] = "no_difference"
    finite = [age for age in ages.values() if np.isfinite(age)]
    return row | {
        "rate": after,
        "baseline_rate": before,
        "difference": after - before,
        "low": low,
        "high": high,
        "age": max(finite, default=np.nan),
        "matched": sum(other.parts[key].sample.total for key in ages) / other.sample.total,
    }
