"""From each row's influence on a share, to its variance and to an effective number of runs."""

from __future__ import annotations

import numpy as np

from .arrays import sum_of_squares
from .dependence import FEWEST_FOR_BLOCKS, variance_between
from .intervals import Share, effective_size, wilson
from .sample import Sample


def variance_of(influence: np.ndarray, sample: Sample) -> float:
    """The variance of a sum of influences, for a normal interval.

    It is the largest of three: that of independent runs (the sum of squared influences), that
    between blocks of consecutive starts, and that between jobs.
    """
    independent = sum_of_squares(influence, sample.count)
    in_time = 0.0
    if sample.total_count >= FEWEST_FOR_BLOCKS:
        in_time = sample.batches.variance(influence)
    in_jobs = 0.0
    if sample.job is not None:
        in_jobs = variance_between(np.bincount(sample.job, influence))
    return max(independent, in_time, in_jobs)


def kish_size(weight: np.ndarray, count: np.ndarray | float = 1.0) -> float:
    """Kish's effective number of runs under unequal weights: (Σw)² / Σw².

    >>> kish_size(np.array([5.0, 5.0])), kish_size(np.array([1.0, 3.0]))
    (2.0, 1.6)
    """
    share = weight / weight.sum()
    return float(1 / (share * share / count).sum())


def weighted_share(
    values: np.ndarray, weight: np.ndarray, sample: Sample, largest_size: float = np.inf
) -> Share:
    """The weighted mean of values from 0 to 1, with Wilson's interval on its effective size.

    `values` and `weight` have an entry for each row of the sample. A weight of 0 leaves a row out.
    """
    total = weight.sum()
    if not total > 0 or np.isnan(values).any():
        return Share(np.nan, np.nan, np.nan)
    share = float((weight * values).sum() / total)
    influence = weight / total * (values - share)
    size = effective_size(share, variance_of(influence, sample))
    if np.isinf(size):  # all values are alike
        size = sample.count[weight > 0].sum()
    return Share(share, *wilson(share, min(size, largest_size)))


def influence_on_estimate(sample: Sample, estimate: float, chance: np.ndarray) -> np.ndarray:
    """Each row's influence on the share that will ever succeed, given the censored rows' chances.

    A row moves its own stratum's share, and also how much that stratum counts for.
    """
    influences = []
    for rows, stratum in sample.strata:
        if stratum.needs_life_table:
            table = stratum.life_table
            tail = stratum.tail
            own_share = float(table.read(stratum.success_incidence, tail.age)) + tail.successes
            within = table.influence(stratum.success, own_share, tail.age) * stratum.total_weight
            between = stratum.weight * (own_share - estimate)
            influences.append(within + between)
        else:
            # With no life table of its own, the stratum is a plain mean of outcomes and chances.
            values = stratum.success.astype(float)
            among_censored = np.searchsorted(sample.censored, rows[stratum.censored])
            values[stratum.censored] = chance[among_censored]
            influences.append(stratum.weight * (values - estimate))
    influence = sample.join_strata(influences)
    influence /= sample.total_weight
    return influence


def cautious_size(sample: Sample, share: float, influence: np.ndarray) -> float:
    """The effective size of a share of successes, held to what the ended runs are worth.

    The jackknife sees no risk where nothing has failed yet, so rare outcomes make it too hopeful.
    Sampling that keeps the rare outcomes makes them common, and then there is no such limit.
    """
    size = effective_size(share, variance_of(influence, sample))
    if np.isinf(size) or not 0 < share < 1:
        return _size_without_variation(sample, share)
    if sample.heaviest_weight:
        return size
    return min(size, _worth_of_ended_runs(sample))


def _worth_of_ended_runs(sample: Sample) -> float:
    """Σmass / Σmass²: Kish's size of the ended runs, over the share of runs that they settle.

    With 50 ended runs and 50 that have just begun, each ended one has the mass 1/50, so they are
    worth 50. If the other 50 have hung, each has the mass 1/100, and all 100 runs count.
    """
    # Going stratum by stratum saves joining them, which takes 6 ms for a million runs.
    resolved = 0.0
    squares = 0.0
    for _, stratum in sample.strata:
        mass = stratum.redistributed_weight / sample.total_weight
        resolved += float(mass.sum())
        squares += sum_of_squares(mass, stratum.count)
    return resolved / squares if squares else 0.0


def _size_without_variation(sample: Sample, share: float) -> float:
    """The effective size when all runs ended alike, so that only the design can say."""
    size = _worth_of_ended_runs(sample)
    if sample.heaviest_weight and share < 0.5:
        # Successes, had there been any, might have been kept as rarely as the heaviest row.
        size = min(size, sample.total_weight / sample.heaviest_weight)
    if sample.job is not None and size:
        # Take the runs of one cluster to end alike.
        size = min(size, kish_size(np.bincount(sample.job, sample.mass)))
    return size
