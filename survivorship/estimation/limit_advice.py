"""Advice for each workflow and limit. One pooled limit would kill a rare slow workflow."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runs import OPEN
from . import limits
from .cohort import Cohort
from .extrapolation import extrapolation_past
from .grouping import rows_by_code
from .intervals import Interval
from .life_table import SUCCEEDED, TIMED_OUT
from .limits import Effect

#: The label of the workflows that are too small for advice of their own.
OTHERS = "(others)"
#: Nobody acts on more pieces of advice than this, and each takes time to work out.
MOST_ADVISED = 100
#: A lower limit is only a guard unless it saves this share of worker time, on runs that are lost.
WORTH_SAVING = 0.01
#: So is one that saves less than this share of the time of all workflows together.
NOTICEABLE = 0.001
#: From this share of worker time, runs that outlive their limit are worth stopping.
WORTH_ENFORCING = 0.05
#: From this share of runs, timeouts are worth looking into.
WORTH_INVESTIGATING = 0.01


class Advice(NamedTuple):
    """What to do about the runs of one workflow under one limit. See `Timeouts.advice`."""

    workflow: Hashable | None
    present: float
    action: str
    recommended: float
    at_stake: int
    runs: int
    timed_out: int
    timed_out_share: float
    slowest_success: float
    successes_lost: float
    successes_lost_high: float
    time_saved: float
    gain_low: float
    gain_high: float
    stuck: int
    mixed: bool


class Part(NamedTuple):
    """Runs that get one piece of advice. `workflow` is None if the whole has only one."""

    workflow: Hashable | None
    cohort: Cohort
    #: Whether these are the runs left over, once every other part is large enough.
    is_remainder: bool = False


def parts_of(cohort: Cohort) -> Iterator[Part]:
    """The runs of each workflow under each stated limit.

    Parts that are too small are joined with the others under the same limit. Those that are still
    too small are joined in one last part.

    They come one at a time, as together they would take 1 GB for ten million runs.
    """
    members = _rows_of_parts(cohort)
    several_workflows = np.ptp(cohort.workflow_codes()) > 0
    for key, rows in members.items():
        label = _label(cohort, rows) if several_workflows else None
        if len(members) == 1:
            yield Part(label, cohort)
        else:
            yield Part(label, cohort.take(rows), is_remainder=key == 0)


def _rows_of_parts(cohort: Cohort) -> dict[int, np.ndarray]:
    """The rows of each part, by its key."""
    workflow = cohort.workflow_codes().astype(np.int64)
    limit = np.zeros(len(workflow), np.int64)
    if cohort.has("timeout"):
        limit = pd.factorize(np.asarray(cohort.column("timeout")))[0] + 1
    if np.ptp(workflow) == 0 and np.ptp(limit) == 0:
        return {0: np.arange(len(workflow))}

    # A part's key is positive for one workflow, negative for the others of a limit, or zero.
    key = workflow * (limit.max() + 1) + limit + 1
    key = np.where(_stands_alone(cohort, key), key, -1 - limit)
    key = np.where((key > 0) | _stands_alone(cohort, np.minimum(key, 0)), key, 0)
    part, keys = pd.factorize(key)
    return dict(zip(keys.tolist(), rows_by_code(part), strict=True))


def _stands_alone(cohort: Cohort, key: np.ndarray) -> np.ndarray:
    """Which rows share their key with enough runs. Those with most timeouts, or runs, go first."""
    part = pd.factorize(key)[0]
    count = cohort.sample.count
    runs = np.bincount(part, count)
    timed_out = np.bincount(part, count * (cohort.outcome == TIMED_OUT))
    ranked = np.lexsort([-runs, -timed_out])
    chosen = np.zeros(len(runs), bool)
    chosen[ranked[runs[ranked] >= limits.ENOUGH_SUCCESSES][:MOST_ADVISED]] = True
    return chosen[part]


def _label(cohort: Cohort, rows: np.ndarray) -> Hashable:
    """The workflow of some rows, unless they have several or none."""
    workflow = cohort.workflow_codes(rows)
    if workflow.min() != workflow.max() or not workflow[0]:
        return OTHERS
    return cohort.column("workflow", rows[:1])[0]


def advice_for(part: Part, all_worker_time: float) -> Advice:
    """The limit to recommend for one part, and what it would lose, save or gain."""
    cohort = part.cohort
    present = limits.present_limit(cohort)
    recommended = _recommended(part, present)

    effect = Effect()
    gain = Interval(np.nan, np.nan)
    if recommended > present.seconds:
        extrapolation = extrapolation_past(cohort, present.seconds)
        gain = extrapolation.gain(recommended) if extrapolation else gain
    elif not np.isnan(recommended):
        [effect] = limits.effects_of(cohort, [recommended])

    sample = cohort.sample
    timed_out_share = float(cohort.weight_by_outcome[TIMED_OUT] / sample.total_weight)
    waste = _waste(cohort, recommended, all_worker_time)
    action = _action(present, recommended, waste, timed_out_share)
    if part.is_remainder and present.mixed:
        action = "unknown"  # these runs have nothing in common to look into
    return Advice(
        workflow=part.workflow,
        present=np.nan if present.mixed else present.seconds,
        action=action,
        recommended=recommended,
        at_stake=round(_runs_at_stake(cohort, action, recommended, gain)),
        runs=round(sample.total_count),
        timed_out=round(sample.count[cohort.outcome == TIMED_OUT].sum()),
        timed_out_share=timed_out_share,
        slowest_success=limits.slowest_success(cohort),
        successes_lost=effect.successes_lost,
        successes_lost_high=effect.successes_lost_high,
        time_saved=effect.time_saved,
        gain_low=gain.low,
        gain_high=gain.high,
        stuck=cohort.count_open(cohort.stuck),
        mixed=present.mixed,
    )


def _recommended(part: Part, present: limits.PresentLimit) -> float:
    cohort = part.cohort
    under_several_stated = present.mixed and not np.isnan(present.seconds)
    if under_several_stated or not limits.can_recommend(cohort):
        return np.nan
    needed = limits.needed_limit(cohort)
    if part.workflow == OTHERS:
        # The slowest half percent of these runs may be the whole of one workflow.
        needed = float(np.maximum(needed, limits.limit_that_spares_all(cohort)))
    return limits.in_place_of(present.seconds, needed, limits.is_crowded(cohort, present.seconds))


def _waste(cohort: Cohort, limit: float, all_worker_time: float) -> float:
    """The share of a part's worker time that lost runs spent past a limit, if it is noticeable."""
    seconds = limits.worker_time(cohort, past=limit, among=cohort.outcome != SUCCEEDED)
    if seconds <= NOTICEABLE * all_worker_time:
        return 0.0
    return seconds / limits.worker_time(cohort)


def _action(
    present: limits.PresentLimit, recommended: float, waste: float, timed_out_share: float
) -> str:
    many_time_out = timed_out_share >= WORTH_INVESTIGATING
    if recommended > present.seconds:
        return "raise"
    if recommended < present.seconds and waste >= WORTH_SAVING:
        return "lower"
    if recommended == present.seconds and waste >= WORTH_ENFORCING:
        return "enforce"
    if many_time_out:
        return "investigate"
    if np.isnan(recommended):
        return "unknown"
    if recommended == present.seconds:
        return "keep"
    return "set" if waste >= WORTH_SAVING else "guard"


def _runs_at_stake(cohort: Cohort, action: str, recommended: float, gain: Interval) -> float:
    """The runs that following the advice could rescue, explain, or stop sooner."""
    weight = cohort.weight_by_outcome
    if action == "raise":
        return float(np.fmin(weight[TIMED_OUT], gain.high * weight[SUCCEEDED]))
    if action == "investigate":
        return float(weight[TIMED_OUT])
    if action in ("lower", "set", "enforce"):
        lost = (cohort.outcome != SUCCEEDED) & (cohort.outcome != OPEN)
        return float(cohort.sample.weight[lost & (cohort.sample.duration > recommended)].sum())
    return 0.0


def need_of(part: Part, advice: Advice) -> float:
    """The limit that a part needs.

    A part with too few successes for advice keeps its limit, or else gets one that spares all.
    """
    need = advice.recommended
    if np.isnan(need):
        need = limits.present_limit(part.cohort).seconds
    if np.isnan(need):
        need = limits.limit_that_spares_all(part.cohort)
    return need


def one_limit_for_all(
    whole: Cohort, present: float, needs: list[float], advice: list[Advice]
) -> float:
    """The highest limit that any part needs, which is the only one that suits them all."""
    if len(advice) == 1:
        return advice[0].recommended
    if not limits.can_recommend(whole):
        return np.nan
    crowded = any(piece.action == "raise" for piece in advice)
    return limits.in_place_of(present, float(np.fmax.reduce(needs)), crowded)
