"""The closing challenge: a synthetic export with one planted fault, different for each seed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from .fleet import AS_OF, Fleet, Workload, simulate

_MEDIAN_SECONDS = {"billing": 300, "search": 700, "export": 1200}
_HEALTHY = [
    Workload(name, median, spread=0.5, fail=0.04, abort=0.02, hang=0.05, timeout=6 * median)
    for name, median in _MEDIAN_SECONDS.items()
]
_REGIONS = ("east", "west", "north")
_FAULTS = ("failed", "timed_out", "aborted", "open")
#: The version is listed twice, as it would otherwise seldom be drawn.
_SUSPECTS = (*_MEDIAN_SECONDS, *_REGIONS, "v2", "v2")
_HOURS_SINCE_DEPLOY = 4
#: A dated fault that is not the deploy's begins this many hours ago: well before the deploy.
_HOURS_SINCE_FAULT = (5.5, 7.5)


@dataclass(frozen=True, eq=False)
class Mystery:
    """An export, and what the learner has to find in it. Printing it gives nothing away.

    Attributes
    ----------
    export : pandas.DataFrame
        The runs, each with a `workflow`, a `region` and a `version`.
    truth : float
        The share of these runs that goes on to succeed.
    culprit : str
        The workflow, region or version with the fault.
    fault : str
        The outcome that the fault makes more common.
    began : pandas.Timestamp or None
        When the fault began, if it has a date.
    deployed : pandas.Timestamp
        When `v2` replaced `v1`.

    Examples
    --------
    >>> mystery(0)
    Mystery()
    """

    export: pd.DataFrame = field(repr=False)
    truth: float = field(repr=False)
    culprit: str = field(repr=False)
    fault: str = field(repr=False)
    began: pd.Timestamp | None = field(repr=False)
    deployed: pd.Timestamp = field(repr=False)


def mystery(seed: int, *, dated: bool = False) -> Mystery:
    """Simulate twelve ever busier hours, with a fault in one workflow, region or version.

    Parameters
    ----------
    seed : int
        From 0 up. It decides the runs, the fault and the culprit.
    dated : bool
        Let the fault begin part-way through, at a time that the learner has to find. The export
        then has twice the runs, since only the later ones show the fault.

    Returns
    -------
    Mystery

    Examples
    --------
    >>> len(mystery(7).export)
    6000
    """
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {quoted(seed)}.")
    rng = np.random.default_rng([seed, 1])
    fault = str(rng.choice(_FAULTS))
    share_affected = rng.uniform(0.15, 0.3)

    # One seed gives both fleets the same runs, so each row can be taken from either.
    runs = 12_000 if dated else 6000
    healthy = _service(runs, _HEALTHY, seed)
    broken = _service(runs, [_with_fault(each, fault, share_affected) for each in _HEALTHY], seed)

    labels = healthy.export[["workflow", "version"]].copy()
    labels["region"] = rng.choice(_REGIONS, len(labels))
    culprit = str(rng.choice(_SUSPECTS))
    at_fault = labels.eq(culprit).any(axis=1)

    began = None
    if dated:
        hours_ago = _HOURS_SINCE_DEPLOY if culprit == "v2" else rng.uniform(*_HOURS_SINCE_FAULT)
        began = _hours_before_export(hours_ago)
        at_fault &= healthy.export["started_at"] >= began

    export = pd.concat([healthy.export[~at_fault], broken.export[at_fault]]).sort_index()
    export["region"] = labels["region"]
    if dated:
        export = export.drop(columns="timeout")  # a changed limit would give the answers away
    outcome = healthy.fate["outcome"].mask(at_fault, broken.fate["outcome"])
    truth = float((outcome == "succeeded").mean())
    return Mystery(export, truth, culprit, fault, began, _hours_before_export(_HOURS_SINCE_DEPLOY))


def _hours_before_export(hours: float) -> pd.Timestamp:
    return AS_OF - pd.Timedelta(round(60 * hours), unit="min")


def _service(runs: int, workloads: list[Workload], seed: int) -> Fleet:
    return simulate(runs, 12, workloads, ramp=12, deploy=_HOURS_SINCE_DEPLOY, seed=seed)


def _with_fault(workload: Workload, fault: str, share: float) -> Workload:
    """A workload in which a further `share` of runs has the outcome `fault`."""
    if fault == "failed":
        return replace(workload, fail=workload.fail + share)
    if fault == "aborted":
        return replace(workload, abort=workload.abort + share)
    if fault == "open":
        return replace(workload, hang=workload.hang + share)
    # About that share of the work outlasts this timeout: 17% at 1.6 medians, and 30% at 1.3.
    medians = 1.9 - 2 * share
    return replace(workload, timeout=round(workload.median * medians))
