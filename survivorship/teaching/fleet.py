"""A seeded fleet of synthetic runs that knows its own truth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

import survivorship as sv

from ..errors import InputError
from ..runs import OUTCOMES, Runs

AS_OF = pd.Timestamp("2026-10-19 12:00", tz="UTC")


@dataclass(frozen=True)
class Workload:
    """One kind of run. Its work is log-normal, and it fails or is aborted part-way through. Times are seconds."""

    name: str = "job"
    median: float = 300.0
    spread: float = 0.7
    fail: float = 0.05
    abort: float = 0.02
    #: The share whose worker dies: they stay open for ever, whatever the timeout.
    hang: float = 0.03
    timeout: float = np.inf
    #: Its part of the traffic, relative to other workloads, when the window opens and when it closes.
    traffic: tuple[float, float] = (1.0, 1.0)

    @property
    def truth(self) -> float:
        """The share of such runs that succeed."""
        in_time = NormalDist().cdf(np.log(self.timeout / self.median) / self.spread)
        return (1 - self.fail - self.abort - self.hang) * in_time


@dataclass(frozen=True, eq=False)
class Fleet:
    """A simulated export beside what really becomes of every run in it."""

    #: The rows as an export would hold them.
    export: pd.DataFrame
    #: For the same rows: the final `outcome` (`open` if it hangs), `duration`, and the seconds of work `needed`.
    fate: pd.DataFrame
    #: The success rate of the process that made these runs.
    truth: float

    @cached_property
    def runs(self) -> Runs:
        return sv.read_runs(self.export)


def simulate(
    runs: int = 1500,
    hours: float = 168.0,
    workloads: Workload | Sequence[Workload] = Workload(),
    *,
    ramp: float = 1.0,
    queue: float = 0.0,
    deploy: float | None = None,
    after: dict[str, float] | None = None,
    seed: int = 0,
) -> Fleet:
    """Simulate the runs created in the last `hours`, and export them.

    Args:
        ramp: How many times busier the end of the window is than its start.
        queue: The mean wait in seconds before a run starts.
        deploy: How many hours ago version `v2` replaced `v1`.
        after: What the deploy changed in every workload, as in `{"hang": 0.2}`.
    """
    if runs < 1 or hours <= 0 or ramp <= 0:
        raise InputError("A fleet needs runs, hours and ramp above zero.")
    rng = np.random.default_rng(seed)
    kinds = [workloads] if isinstance(workloads, Workload) else list(workloads)
    along = np.sort(rng.random(runs))
    along = along if ramp == 1 else np.log1p(along * (ramp - 1)) / np.log(ramp)
    created = (along - 1) * hours * 3600
    traffic = np.cumsum(
        [kind.traffic[0] + (kind.traffic[1] - kind.traffic[0]) * along for kind in kinds], axis=0
    )
    which = (rng.random(runs) * traffic[-1] > traffic).sum(axis=0)
    new = created >= (np.inf if deploy is None else -deploy * 3600)
    variants = [*kinds, *(replace(kind, **(after or {})) for kind in kinds)]  # type: ignore[arg-type]

    def each(name: str) -> np.ndarray:
        return np.array([getattr(variant, name) for variant in variants])[which + len(kinds) * new]

    needed = each("median") * np.exp(each("spread") * rng.standard_normal(runs))
    luck, timeout = rng.random(runs), each("timeout")
    edges = np.cumsum([each("fail"), each("abort"), each("hang")], axis=0)
    outcome = np.select(list(luck < edges), [1, 3, 4], 0)
    length = np.select([outcome == 0, outcome == 4], [needed, np.inf], needed * rng.random(runs))
    cut = (length > timeout) & (outcome != 4)
    outcome, length = np.where(cut, 2, outcome), np.where(cut, timeout, length).round(3)
    started = (created + rng.exponential(queue, runs)).round(3)

    def times(seconds: np.ndarray) -> pd.DatetimeIndex:
        micros = np.where(seconds <= 0, seconds, 0).round(3) * 1e6
        stamps = (micros.round().astype(np.int64) + AS_OF.value // 1000).view("datetime64[us]")
        return pd.DatetimeIndex(stamps, tz="UTC").where(seconds <= 0)

    status = np.where(started + length <= 0, outcome, np.where(started <= 0, 4, 5))
    export = {
        "run_id": np.char.add(
            "run-", np.char.zfill(np.arange(1, runs + 1).astype(str), len(str(runs)))
        ),
        "status": np.array([*OUTCOMES[:4], "running", "queued"], object)[status],
        "created_at": times(created) if queue else None,
        "started_at": times(started),
        "ended_at": times(started + length),
        "workflow": each("name").astype(object) if len(kinds) > 1 else None,
        "version": None if deploy is None else np.array(["v1", "v2"], object)[new * 1],
        "timeout": np.where(np.isinf(timeout), np.nan, timeout)
        if np.isfinite(timeout).any()
        else None,
        "exported_at": AS_OF,
    }
    fate = pd.DataFrame(
        {"outcome": np.array(OUTCOMES, object)[outcome], "duration": length, "needed": needed}
    )
    return Fleet(
        pd.DataFrame({k: v for k, v in export.items() if v is not None}),
        fate,
        float(each("truth").mean()),
    )
