"""The verdict on each open run: its chance, every doubt about that chance, and whether it has outlived all."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .bursts import Bursts
from .chances import PRIOR_RUNS, ages_of, bounded, chances, is_young_batch
from .incidence import CENSORED, divide
from .intervals import critical, wilson
from .sample import SUCCEEDED, TIMED_OUT, Sample


def confirmed(
    claims: np.ndarray,
    code: np.ndarray,
    checked: np.ndarray,
    levels: tuple[np.ndarray, ...],
    weight: np.ndarray,
    count: np.ndarray,
) -> np.ndarray:
    """The chance that each waiting claim passes verification, with its bounds, shrunk like any other."""
    passed = code == SUCCEEDED
    if not checked.any():
        # End states do not say which failures were once claims, so take them all to be, and keep the bounds open.
        finished = weight[code < TIMED_OUT].sum()
        return np.array([weight[passed].sum() / finished if finished else 0.5, 0.0, 1.0])
    share = np.full(len(claims), np.average(passed[checked], weights=weight[checked]))
    size, group = np.full(len(claims), count[checked].sum()), np.zeros(len(code), np.int64)
    for level in levels:
        group = pd.factorize(group * (int(level.max()) + 2) + level + 1)[0]
        runs, total, good = (
            np.bincount(group, x)[group[claims]]
            for x in (count * checked, weight * checked, weight * (checked & passed))
        )
        share = (runs * divide(good, total) + PRIOR_RUNS * share) / (runs + PRIOR_RUNS)
        size = np.minimum(size, runs + PRIOR_RUNS)
    cases, case = np.unique(np.column_stack([share, size]), axis=0, return_inverse=True)
    return np.array([(p, *wilson(p, n, critical())) for p, n in cases])[case.ravel()]


def judged(sample: Sample, doubt: np.ndarray) -> np.ndarray:
    """Each censored row's chance, with bounds that also allow for ages being `doubt` seconds too low."""
    ages = ages_of(sample)
    chance = chances(sample, ages)
    if sample.levels or sample.cluster is not None:  # a plain table gets plain Aalen-Johansen
        value = sample.score.astype(float)
        value[sample.open] = chance[:, 0]
        shift = Bursts(sample, value).informed()[sample.open] - chance[:, 0]
        chance = np.where((chance > 0) & (chance < 1), chance + shift[:, None], chance).clip(0, 1)
    if (untimed := np.isnan(sample.duration) & (sample.code < CENSORED)).any():
        # An outcome with no timed run at all could have come at any age, so the bounds let it come last.
        blind = untimed & ~np.isin(sample.code, np.unique(sample.code[~np.isnan(sample.duration)]))
        won, lost = (
            (sample.weight * part)[blind].sum() / sample.total
            for part in (sample.score, 1 - sample.score)
        )
        alive = np.where(
            ages < 0, 1e9, sample.incidence.alive(ages)
        )  # the order matters not to a queued run
        chance[:, 1] *= divide(alive, alive + lost)
        chance[:, 2] += (1 - chance[:, 2]) * divide(won, alive + won)
    if sample.heaviest:  # the sampler may have missed a success slower than any that it kept
        slowest = np.fmax.reduce(sample.duration, where=sample.code == SUCCEEDED, initial=np.nan)
        chance[:, 2] += divide(sample.heaviest / sample.total, sample.incidence.alive(ages)) * (
            ages < 4 * slowest
        )
    if doubt.any():
        later = sample.take(np.arange(len(sample.code)))
        later.duration[sample.open] += doubt
        other = chances(later, ages_of(later))
        chance[:, 1], chance[:, 2] = (
            np.minimum(chance, other)[:, 1],
            np.maximum(chance, other)[:, 2],
        )
    return bounded(chance)


def outlived_all(sample: Sample) -> np.ndarray:
    """Which censored rows are older than every ended run of their stratum, where most runs have ended."""
    older = np.zeros(len(sample.code), bool)
    for rows, stratum in sample.strata:
        judge = stratum if (stratum.code < CENSORED).any() else sample
        if len(stratum.open) and not judge.tail.dominant:
            older[rows] = stratum.duration > np.fmax.reduce(
                judge.duration, where=judge.code < CENSORED, initial=np.nan
            )
    for rows, group in sample.top_groups:
        older[rows] &= not is_young_batch(group)
    return older[sample.open]
