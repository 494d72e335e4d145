"""The closing challenge: a synthetic export with one planted fault, different for each seed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from .fleet import Fleet, Workload, simulate

_MEDIAN_SECONDS = {"billing": 300, "search": 700, "export": 1200}
_HEALTHY = [
    Workload(name, median, spread=0.5, fail=0.04, abort=0.02, hang=0.05, timeout=6 * median)
    for name, median in _MEDIAN_SECONDS.items()
]
_REGIONS = ("east", "west", "north")
_FAULTS = ("failed", "timed_out", "aborted", "open")
#: The version is listed twice, as it would otherwise seldom be drawn.
_SUSPECTS = (*_MEDIAN_SECONDS, *_REGIONS, "v2", "v2")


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

    Examples
    --------
    >>> mystery(0)
    Mystery()
    """

    export: pd.DataFrame = field(repr=False)
    truth: float = field(repr=False)
    culprit: str = field(repr=False)
    fault: str = field(repr=False)


def mystery(seed: int) -> Mystery:
    """Simulate twelve ever busier hours, with a fault in one workflow, region or version.

    Parameters
    ----------
    seed : int
        From 0 up. It decides the runs, the fault and the culprit.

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
    healthy = _service(_HEALTHY, seed)
    broken = _service([_with_fault(each, fault, share_affected) for each in _HEALTHY], seed)

    labels = healthy.export[["workflow", "version"]].copy()
    labels["region"] = rng.choice(_REGIONS, len(labels))
    culprit = str(rng.choice(_SUSPECTS))
    in_culprit = labels.eq(culprit).any(axis=1)

    export = pd.concat([healthy.export[~in_culprit], broken.export[in_culprit]]).sort_index()
    export["region"] = labels["region"]
    outcome = healthy.fate["outcome"].mask(in_culprit, broken.fate["outcome"])
    truth = float((outcome == "succeeded").mean())
    return Mystery(export, truth, culprit, fault)


def _service(workloads: list[Workload], seed: int) -> Fleet:
    return simulate(runs=6000, hours=12, workloads=workloads, ramp=12, deploy=4, seed=seed)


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
