"""The closing challenge: a synthetic export with one planted fault, different for each seed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from .fleet import Workload, simulate

_HEALTHY = [
    Workload(name, median, spread=0.5, fail=0.04, abort=0.02, hang=0.05, timeout=6 * median)
    for name, median in {"billing": 300, "search": 700, "export": 1200}.items()
]
_REGIONS = ("east", "west", "north")


@dataclass(frozen=True, eq=False)
class Mystery:
    """An export, and what the learner has to find in it."""

    export: pd.DataFrame = field(repr=False)
    #: The share of these runs that goes on to succeed.
    truth: float = field(repr=False)
    #: The workflow, region or version with the fault, and the outcome that it makes more common.
    culprit: str = field(repr=False)
    fault: str = field(repr=False)


def mystery(seed: int) -> Mystery:
    """Twelve hours of a service that grows ever busier, with a fault in one workflow, region or version."""
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {quoted(seed)}.")
    rng = np.random.default_rng([seed, 1])
    fault, size = (
        str(rng.choice(["failed", "timed_out", "aborted", "open"])),
        rng.uniform(0.15, 0.3),
    )

    def broken(kind: Workload) -> Workload:
        if fault == "timed_out":
            return replace(kind, timeout=round(kind.median * (1.9 - 2 * size)))
        name = {"failed": "fail", "aborted": "abort", "open": "hang"}[fault]
        return replace(kind, **{name: getattr(kind, name) + size})

    # One seed gives both fleets the same runs, so each row can be taken from either.
    well, ill = (
        simulate(6000, 12, kinds, ramp=12, deploy=4, seed=seed)
        for kinds in (_HEALTHY, [broken(kind) for kind in _HEALTHY])
    )
    labels = well.export[["workflow", "version"]].assign(
        region=rng.choice(_REGIONS, len(well.export))
    )
    culprit = str(rng.choice([*(kind.name for kind in _HEALTHY), *_REGIONS, "v2", "v2"]))
    hit = labels.eq(culprit).any(axis=1)
    export = (
        pd.concat([well.export[~hit], ill.export[hit]]).sort_index().assign(region=labels["region"])
    )
    fate = well.fate["outcome"].mask(hit, ill.fate["outcome"])
    return Mystery(export, float((fate == "succeeded").mean()), culprit, fault)
