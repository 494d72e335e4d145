"""From `Runs` to a `Cohort`: every open run gets a chance of success, and may be called stuck.

An open run is one of three things:

past hope
    It is being stopped, or is far past its timeout. Its chance is zero.
a claim
    It has ended, says that it succeeded, and awaits verification. See `claims`.
censored
    Anything else. Its chance depends on its age. See `chances`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ..runs import OPEN, PERIOD_START, Runs
from . import widening
from .arrays import constant, epoch_seconds
from .bounds import Chances
from .bursts import NO_BURSTS, Bursts, fit_bursts
from .chances import chances_of_success
from .claims import chances_of_passing
from .cohort import NO_CHANCE, RUNNING, STOPPING, UNVERIFIED, Cohort, is_followed
from .grouping import cluster_codes, label_codes
from .life_table import CENSORED, PAST_HOPE, SUCCEEDED
from .regression import tilt
from .sample import Sample

#: A run is overdue at this many times its timeout. Schedulers are often somewhat late to kill.
OVERDUE = 2
#: No weight is below this part of the largest, so that ratios of weights can be squared.
LIGHTEST = 1e-12
#: Weights that differ by less than this part, as rounded ones do, are no sign of sampling.
_ALIKE = 0.01
#: The columns that say which runs are alike, from the coarsest to the finest.
GROUPINGS = ("workflow", "timeout", "version")
#: Columns of labels that say how a run ended, and so nothing of an open one.
_ABOUT_THE_END = ("status", "outcome", "phase", "error")


def judge(runs: Runs) -> Cohort:
    """Judge every open run of an export.

    >>> import survivorship as sv
    >>> cohort = judge(sv.read_runs(sv.example("ledger")))
    >>> cohort.chances.guess.tolist(), cohort.stuck.tolist()
    ([0.0, 0.0], [True, True])
    """
    table = runs.table
    sample = _as_recorded(table)
    outcome = sample.event
    open_rows = np.flatnonzero(outcome == OPEN)
    phase = table["phase"].cat.codes.to_numpy()[open_rows]
    age = sample.duration[open_rows]
    chances = Chances.alike(len(open_rows), guess=0.0, least=0.0, most=0.0)

    # Runs past hope leave the life table by an ending of their own.
    is_claim = phase == UNVERIFIED
    overdue_at = OVERDUE * _timeouts(table)[open_rows]
    overdue = (age > overdue_at) & ~is_claim
    sample = replace(sample, event=outcome.copy())
    sample.event[open_rows[overdue | (phase == STOPPING)]] = PAST_HOPE
    if overdue.any():
        sample = replace(sample, duration=sample.duration.copy())
        sample.duration[open_rows[overdue]] = overdue_at[overdue]

    # A claim has ended, and is a success as far as it is likely to pass.
    if is_claim.any():
        claims = open_rows[is_claim]
        chances.put(is_claim, chances_of_passing(sample, claims, _checked(table)))
        sample = replace(sample, success=sample.success.astype(float))
        sample.event[claims] = SUCCEEDED
        sample.success[claims] = chances.guess[is_claim]

    # The rest are censored, and are judged by the runs that ended, if any has a duration.
    censored = sample.event[open_rows] == CENSORED
    stuck = overdue.copy()
    bursts = NO_BURSTS
    if sample.needs_life_table:
        by_age = chances_of_success(sample)
        bursts = _bursts(sample, by_age, table)
        extra_age = runs.as_of_doubt * is_followed(phase[censored])
        chances.put(censored, _adjusted(by_age, sample, bursts, extra_age))
        # For all we know, a running run with no start is very old.
        chances.least[censored & np.isnan(age) & (phase == RUNNING)] = 0.0
        stuck[censored] = (chances.guess[censored] < NO_CHANCE) & _outlived_all(sample)
    else:
        chances.put(censored, Chances.alike(1, guess=np.nan, least=0.0, most=1.0))

    return Cohort(
        runs=runs,
        columns={name: table[name].array for name in table},
        table_rows=None,
        sample=sample,
        outcome=outcome,
        open_rows=open_rows,
        phase=phase,
        chances=chances,
        stuck=stuck & is_followed(phase),
        bursts=bursts,
    )


def _as_recorded(table: pd.DataFrame) -> Sample:
    """The table as arrays, with every open run censored."""
    outcome = table["outcome"].cat.codes.to_numpy()
    count = table["count"].to_numpy() if "count" in table else constant(1.0, len(table))
    weight = count
    heaviest_weight = 0.0
    if "weight" in table:
        sampling_weight = table["weight"].to_numpy()
        sampling_weight = sampling_weight.clip(min=LIGHTEST * sampling_weight.max())
        weight = count * sampling_weight
        if np.ptp(sampling_weight) > _ALIKE * sampling_weight.max():
            heaviest_weight = float(sampling_weight.max())
    return Sample(
        duration=table["duration"].to_numpy(),
        event=outcome,
        success=(outcome == SUCCEEDED).view(np.int8),
        count=count,
        weight=weight,
        start=epoch_seconds(table.get(PERIOD_START, table["started_at"])),
        cluster=cluster_codes(table["job_id"]) if "job_id" in table else None,
        groupings=_groupings(table),
        heaviest_weight=heaviest_weight,
    )


def _groupings(table: pd.DataFrame) -> tuple[np.ndarray, ...]:
    codes = [label_codes(table[name]) for name in GROUPINGS if name in table]
    return tuple(labels for labels in codes if np.ptp(labels) > 0)


def _timeouts(table: pd.DataFrame) -> np.ndarray:
    if "timeout" not in table:
        return constant(np.nan, len(table))
    return table["timeout"].to_numpy()


def _checked(table: pd.DataFrame) -> np.ndarray:
    """Which rows made a claim that has been checked."""
    if "verified" not in table:
        return np.zeros(len(table), bool)
    return table["verified"].notna().to_numpy()


def _bursts(sample: Sample, chances: Chances, table: pd.DataFrame) -> Bursts:
    """The effects of neighbours in time, of jobs, and of the columns of labels."""
    labels = [] if sample.cluster is None else [sample.cluster]
    for name, dtype in table.dtypes.items():
        if dtype != "category" or name in (*_ABOUT_THE_END, *GROUPINGS):
            continue
        # A column that is filled in when a run ends is the same for every open run. It would
        # credit them with the outcomes of whichever ended runs left it blank.
        codes = label_codes(table[name])
        if name == "model" or np.ptp(codes[sample.censored]) > 0:
            labels.append(codes)
    return fit_bursts(sample, chances.guess, labels)


def _adjusted(chances: Chances, sample: Sample, bursts: Bursts, extra_age: np.ndarray) -> Chances:
    """The chances by age, with bounds that allow for flaws in the export, and moved by bursts."""
    chances = widening.allow_for_untimed_outcomes(chances, sample)
    chances = widening.allow_for_a_missed_slow_success(chances, sample)
    chances = widening.allow_for_older_ages(chances, sample, extra_age)
    odds_ratio = bursts.odds_ratios(sample.censored)
    return Chances(*(tilt(chance, odds_ratio) for chance in chances.tidied()))


def _outlived_all(sample: Sample) -> np.ndarray:
    """Which censored rows are older than every ended run of their stratum.

    Where most runs have yet to end, being the oldest means nothing.
    """
    outlived = np.zeros(len(sample), bool)
    for rows, stratum in sample.strata:
        peers = stratum if stratum.has_verdict.any() else sample
        if len(stratum.censored) and not peers.tail.may_be_slow:
            age = stratum.duration[stratum.censored]
            outlived[rows[stratum.censored]] = age > peers.longest_ended
    for rows, group in sample.top_groups:
        if group.is_young_batch:
            outlived[rows] = False
    return outlived[sample.censored]
