"""Two groups set against each other at the same age, workflow by workflow.

A young group has more open runs than an old one, which is no fault of its own. So each workflow
that both groups have is read at the oldest age to which both were followed. The workflows are
then mixed in the same proportions on both sides, so that a change in the mix is no difference.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..runs import OPEN, OUTCOMES
from .arrays import largest
from .cohort import UNVERIFIED, Cohort
from .grouping import rows_by_code
from .intervals import Share, critical_value, newcombe, wilson
from .life_table import CENSORED, FAILED, SUCCEEDED
from .sample import Sample
from .variance import cautious_size

#: The largest workflows are held constant one by one, and the rest together.
MAX_STRATA = 30
#: A life table is thin where one run at risk stands for more than this many, and fewer are at risk.
THIN = 10
#: Wilson's interval is too bold about a handful of runs, so each end moves out by half a run.
CONTINUITY_CORRECTION = 0.5


class Contrast(NamedTuple):
    """One group against the baseline, in the share that has succeeded at equal age."""

    runs: int
    rate: float = np.nan
    baseline_rate: float = np.nan
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    verdict: str = "too_early"
    #: The outcome that took up most of a real difference.
    moved: str | None = None
    #: The oldest age at which a workflow was read. NaN if all have settled.
    age: float = np.nan
    #: The share of the group's runs whose workflow could be compared.
    matched: float = 0.0


class _AtAge(NamedTuple):
    """Where the runs of one stratum stand at some age."""

    #: The share of runs in each of `OUTCOMES`.
    shares: np.ndarray
    #: Each row's influence on the share that has succeeded.
    influence: np.ndarray
    successes_to_come: float


class _Stratum:
    """The runs of one group and one workflow. `rows` are their positions in the group."""

    def __init__(self, sample: Sample, rows: np.ndarray) -> None:
        self.sample = sample
        self.rows = rows
        # The baseline meets many groups, mostly at the same ages.
        self._at_age: dict[float, _AtAge] = {}

    @cached_property
    def follow_up(self) -> float:
        """The oldest age at which these runs can be compared: infinite if they have settled."""
        sample = self.sample
        if not len(sample.censored):
            return np.inf
        table = sample.life_table
        if not len(table.time):
            return np.nan
        thin_from = self._last_age_before_thin()
        if thin_from is not None:
            return thin_from
        more_may_succeed = sample.tail.most_successes > 0 or sample.tail.dominant
        if table.survival[-1] > 0 and more_may_succeed:
            return float(table.time[-1])
        return np.inf

    def _last_age_before_thin(self) -> float | None:
        """The last age before a few runs would speak for many, or None if they never do."""
        table = self.sample.life_table
        runs_stood_for = table.mass_per_weight * table.at_risk[0]
        thin = (runs_stood_for > THIN) & (table.time > self.sample.age_reached_by(THIN))
        if not thin.any():
            return None
        return float(table.time[max(thin.argmax() - 1, 0)])

    @cached_property
    def late_age(self) -> float:
        """The age by which all but the last hundredth of these runs' successes have arrived."""
        sample = self.sample
        durations = sample.duration[(sample.success > 0) & ~np.isnan(sample.duration)]
        return float(np.quantile(durations, 0.99)) if len(durations) else np.inf

    def influence_of_a_late_success(self, age: float, baseline: _Stratum) -> float:
        """How far one more late success would move the share by `age`, beyond a run's own worth.

        Late successes are rare and inherit much weight, so a young group usually shows none, and
        the jackknife then misses their variance. The baseline says how late they come.
        """
        if not len(self.sample.censored):
            return 0.0
        age = min(age, baseline.late_age)
        if not np.isfinite(age):
            return 0.0
        table = self.sample.life_table
        inherited = float(table.read(table.mass_per_weight, age)) - 1 / table.at_risk[0]
        weight_of_a_run = self.sample.total_weight / self.sample.total_count
        return max(inherited, 0.0) * weight_of_a_run

    def at(self, age: float) -> _AtAge:
        """Where these runs stand at `age`."""
        if age not in self._at_age:
            sample = self.sample
            all_ended = not len(sample.censored) and age >= largest(sample.duration, default=0.0)
            self._at_age[age] = self._by_counting() if all_ended else self._by_life_table(age)
        return self._at_age[age]

    def _by_counting(self) -> _AtAge:
        sample = self.sample
        mass = sample.weight / sample.total_weight
        shares = self._shares(mass)
        return _AtAge(shares, mass * (sample.success - shares[SUCCEEDED]), 0.0)

    def _by_life_table(self, age: float) -> _AtAge:
        sample = self.sample
        table = sample.life_table
        mass = table.mass
        if not table.events.any():
            # No ending has a time, so each stands for itself alone.
            mass = sample.weight * table.ended / sample.total_weight
        ends_later = sample.duration > age
        shares = self._shares(mass * ~ends_later)

        to_come = float((mass * sample.success).sum(where=ends_later))
        if len(sample.censored):
            to_come += sample.tail.successes
        return _AtAge(shares, table.influence(sample.success, shares[SUCCEEDED], age), to_come)

    def _shares(self, mass: np.ndarray) -> np.ndarray:
        """The mass in each outcome. A claim fails as far as it is unlikely to pass."""
        sample = self.sample
        shares = np.bincount(np.minimum(sample.event, CENSORED), mass, len(OUTCOMES))
        succeeded = (mass * sample.success).sum()
        shares[FAILED] += shares[SUCCEEDED] - succeeded
        shares[SUCCEEDED] = succeeded
        shares[OPEN] = 1 - shares[:OPEN].sum()
        return shares


class Side:
    """One group of a comparison. `stratum` has a code from 0 up for each of its rows."""

    def __init__(self, group: Cohort, stratum: np.ndarray) -> None:
        sample = group.sample
        self.sample = sample
        self.strata = {
            code: _Stratum(sample if len(rows) == len(sample) else sample.take(rows), rows)
            for code, rows in enumerate(rows_by_code(stratum))
            if len(rows)
        }

        # Claims that await verification may turn out worse or better than we guess.
        is_claim = group.phase == UNVERIFIED
        claims = group.chances.take(is_claim)
        share = sample.weight[group.open_rows[is_claim]] / sample.total_weight
        self.claims_may_lose = float(share @ (claims.guess - claims.least))
        self.claims_may_gain = float(share @ (claims.most - claims.guess))


def sides_by_workflow(whole: Cohort, groups: list[Cohort]) -> list[Side]:
    """Each group as a side, with a stratum for each of the largest workflows of the whole."""
    if not whole.has("workflow"):
        return pooled_sides(groups)
    largest_first = np.argsort(-np.bincount(whole.workflow_codes()), kind="stable")
    stratum_of_workflow = np.argsort(largest_first).clip(max=MAX_STRATA)
    return [Side(group, stratum_of_workflow[group.workflow_codes()]) for group in groups]


def pooled_sides(groups: list[Cohort]) -> list[Side]:
    """Each group as a side of one stratum."""
    return [Side(group, np.zeros(len(group.sample), np.int8)) for group in groups]


class _Match(NamedTuple):
    """A stratum that both sides have, the age at which it is read, and its share of the mix."""

    code: int
    age: float
    share: float


class _Standardised(NamedTuple):
    """One side at the matched ages, with its strata in the common mix."""

    rate: Share
    shares: np.ndarray
    successes_to_come: float


def contrast(baseline: Side, other: Side, alpha: float, margin: float) -> Contrast:
    """`other` against `baseline`, with an interval that misses with the chance `alpha`.

    There is no difference only if the interval is within `margin` of zero, and the baseline has
    few successes still to come: at a young age, any two groups look alike.
    """
    runs = round(other.sample.total_count)
    matches = _matches(baseline, other)
    if not matches:
        return Contrast(runs)
    old = _standardised(baseline, matches, baseline, alpha)
    new = _standardised(other, matches, baseline, alpha)
    difference = new.rate.value - old.rate.value
    low, high = newcombe(new.rate, old.rate)

    verdict = "too_early"
    moved = None
    if high < 0 or low > 0:
        verdict = "worse" if high < 0 else "better"
        opposite_change = (old.shares - new.shares) * np.sign(difference)
        moved = OUTCOMES[FAILED + int(np.argmax(opposite_change[FAILED:]))]
    elif -margin <= low and high <= margin and old.successes_to_come <= 2 * margin:
        verdict = "no_difference"

    matched_weight = sum(other.strata[match.code].sample.total_weight for match in matches)
    return Contrast(
        runs=runs,
        rate=new.rate.value,
        baseline_rate=old.rate.value,
        difference=difference,
        low=low,
        high=high,
        verdict=verdict,
        moved=moved,
        age=max((match.age for match in matches if np.isfinite(match.age)), default=np.nan),
        matched=matched_weight / other.sample.total_weight,
    )


def _matches(baseline: Side, other: Side) -> list[_Match]:
    """The strata that can be compared, with Mantel and Haenszel's weights 1 / (1/n₀ + 1/n₁)."""
    matches = []
    for code, new in other.strata.items():
        old = baseline.strata.get(code)
        if old is None or np.isnan(old.follow_up) or np.isnan(new.follow_up):
            continue
        weight = 1 / (1 / old.sample.total_weight + 1 / new.sample.total_weight)
        matches.append(_Match(code, min(old.follow_up, new.follow_up), weight))
    total = sum(match.share for match in matches)
    return [match._replace(share=match.share / total) for match in matches]


def _standardised(side: Side, matches: list[_Match], baseline: Side, alpha: float) -> _Standardised:
    shares = np.zeros(len(OUTCOMES))
    influence = np.zeros(len(side.sample))
    to_come = 0.0
    late_variance = 0.0
    matched_runs = 0.0
    for match in matches:
        stratum = side.strata[match.code]
        at_age = stratum.at(match.age)
        shares += match.share * at_age.shares
        influence[stratum.rows] = match.share * at_age.influence
        to_come += match.share * at_age.successes_to_come
        late = stratum.influence_of_a_late_success(match.age, baseline.strata[match.code])
        late_variance += (match.share * late) ** 2
        matched_runs += stratum.sample.total_count

    rate = float(shares[SUCCEEDED])
    size = cautious_size(side.sample, rate, influence, late_variance)
    if not side.sample.heaviest_weight:
        size = min(size, matched_runs)
    z = critical_value(alpha)
    correction = CONTINUITY_CORRECTION / (size or 1)
    low = wilson(rate - correction, size, z).low - side.claims_may_lose
    high = wilson(rate + correction, size, z).high + side.claims_may_gain
    return _Standardised(Share(rate, max(low, 0.0), min(high, 1.0)), shares, to_come)
