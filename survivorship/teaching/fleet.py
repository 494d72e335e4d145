"""A seeded fleet of synthetic runs that knows its own truth.

Inside this module a time is in seconds after `AS_OF`, so the past is negative. Reordering the
random draws changes every seeded fleet, and with it the numbers in the course.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

import survivorship as sv

from ..errors import InputError
from ..runs import Runs

#: When every simulated export is taken.
AS_OF = pd.Timestamp("2026-10-19 12:00", tz="UTC")
_SECONDS_PER_HOUR = 3600
#: Times are rounded to the millisecond, as in a real export.
_DECIMALS = 3


@dataclass(frozen=True)
class Workload:
    """One kind of run. Its work is log-normal, and it may fail or be aborted part-way through.

    Attributes
    ----------
    name : str
        Its label in the export's `workflow` column.
    median : float
        The median seconds of work that a run needs.
    spread : float
        The standard deviation of the logarithm of those seconds.
    fail, abort : float
        The shares of runs that fail and that are aborted, unless the timeout comes first.
    hang : float
        The share whose worker dies. They stay open for ever, whatever the timeout.
    timeout : float
        The seconds after which a run is stopped.
    traffic : tuple of float
        Its part of the traffic, relative to other workloads, when the window opens and when it
        closes.

    Examples
    --------
    With a timeout at the median, half of the healthy runs finish in time.

    >>> Workload(median=300, timeout=300, fail=0.2, abort=0, hang=0).truth
    0.4
    """

    name: str = "job"
    median: float = 300.0
    spread: float = 0.7
    fail: float = 0.05
    abort: float = 0.02
    hang: float = 0.03
    timeout: float = np.inf
    traffic: tuple[float, float] = (1.0, 1.0)

    @property
    def truth(self) -> float:
        """The share that succeeds: (1 - fail - abort - hang) * P(work <= timeout)."""
        healthy = 1 - self.fail - self.abort - self.hang
        in_time = NormalDist().cdf(np.log(self.timeout / self.median) / self.spread)
        return healthy * in_time


@dataclass(frozen=True, eq=False)
class Fleet:
    """A simulated export, beside what really becomes of every run in it.

    Attributes
    ----------
    export : pandas.DataFrame
        The rows as an export would hold them.
    fate : pandas.DataFrame
        For the same rows, the final `outcome` (`open` if the run hangs), its `duration`, and the
        seconds of work `needed`.
    truth : float
        The success rate of the process that made these runs.

    Examples
    --------
    >>> fleet = simulate(100)
    >>> list(fleet.fate.columns)
    ['outcome', 'duration', 'needed']
    """

    export: pd.DataFrame
    fate: pd.DataFrame
    truth: float

    @cached_property
    def runs(self) -> Runs:
        """The export, as `read_runs` reads it."""
        return sv.read_runs(self.export)


def simulate(
    runs: int = 1500,
    hours: float = 168.0,
    workloads: Workload | Sequence[Workload] = Workload(),
    *,
    ramp: float = 1.0,
    queue: float = 0.0,
    deploy: float | None = None,
    after: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Fleet:
    """Simulate the runs created in the hours before an export.

    Parameters
    ----------
    runs : int
        How many runs are created.
    hours : float
        The length of the window in which they are created.
    workloads : Workload or sequence of Workload
        The kinds of run. With several, the export has a `workflow` column.
    ramp : float
        How many times busier the end of the window is than its start.
    queue : float
        The mean wait in seconds before a run starts.
    deploy : float, optional
        How many hours ago version `v2` replaced `v1`.
    after : mapping, optional
        What the deploy changed in every workload, as in `{"hang": 0.2}`.
    seed : int
        The same seed gives the same fleet.

    Returns
    -------
    Fleet

    Examples
    --------
    >>> fleet = simulate(1000, 24, Workload(fail=0.1, abort=0, hang=0.1))
    >>> len(fleet.runs), round(fleet.truth, 2)
    (1000, 0.8)
    """
    if runs < 1 or hours <= 0 or ramp <= 0:
        raise InputError("A fleet needs runs, hours and ramp above zero.")
    rng = np.random.default_rng(seed)
    workloads = [workloads] if isinstance(workloads, Workload) else list(workloads)

    position = _positions_in_window(rng, runs, ramp)
    created = (position - 1) * hours * _SECONDS_PER_HOUR
    deployed = np.inf if deploy is None else -deploy * _SECONDS_PER_HOUR
    is_new = created >= deployed

    # One row a run, holding the settings of its workload and version.
    choice = _choose_workloads(rng, workloads, position)
    row = np.where(is_new, choice + len(workloads), choice)
    settings = _settings(workloads, after or {}).take(row).reset_index(drop=True)

    fate = _fates(rng, settings)
    started = (created + rng.exponential(queue, runs)).round(_DECIMALS)
    ended = started + fate["duration"].to_numpy()

    export = pd.DataFrame({"run_id": _run_ids(runs)})
    export["status"] = fate["outcome"].mask(ended > 0, "running").mask(started > 0, "queued")
    if queue:
        export["created_at"] = _timestamps(created)
    export["started_at"] = _timestamps(started)
    export["ended_at"] = _timestamps(ended)
    if len(workloads) > 1:
        export["workflow"] = settings["name"]
    if deploy is not None:
        export["version"] = pd.Series("v1", export.index).mask(is_new, "v2")
    has_timeout = np.isfinite(settings["timeout"])
    if has_timeout.any():
        export["timeout"] = settings["timeout"].astype(float).where(has_timeout)
    export["exported_at"] = AS_OF
    return Fleet(export, fate, float(settings["truth"].mean()))


def _positions_in_window(rng: np.random.Generator, runs: int, ramp: float) -> np.ndarray:
    """When each run is created, from 0 as the window opens to 1 as it closes.

    Traffic at position x is in proportion to ramp ** x, so the share of runs created by then is
    (ramp ** x - 1) / (ramp - 1). This inverts that at uniform draws.
    """
    share = np.sort(rng.random(runs))
    if ramp == 1:
        return share
    return np.log1p(share * (ramp - 1)) / np.log(ramp)


def _choose_workloads(
    rng: np.random.Generator, workloads: list[Workload], position: np.ndarray
) -> np.ndarray:
    """The index of each run's workload, drawn in proportion to the traffic at its position."""
    traffic = []
    for workload in workloads:
        at_opening, at_closing = workload.traffic
        traffic.append(at_opening + (at_closing - at_opening) * position)
    cumulative = np.cumsum(traffic, axis=0)
    draw = rng.random(len(position)) * cumulative[-1]
    return (draw > cumulative).sum(axis=0)


def _settings(workloads: list[Workload], after: Mapping[str, float]) -> pd.DataFrame:
    """A row for each workload before the deploy, and then one for each after it."""
    changed = [Workload(**{**asdict(workload), **after}) for workload in workloads]
    rows = [asdict(workload) | {"truth": workload.truth} for workload in workloads + changed]
    return pd.DataFrame(rows).drop(columns="traffic")


def _fates(rng: np.random.Generator, settings: pd.DataFrame) -> pd.DataFrame:
    """How each run ends and when, however long after the export that is."""
    runs = len(settings)
    needed = settings["median"] * np.exp(settings["spread"] * rng.standard_normal(runs))

    # One draw falls among the shares that fail, are aborted and hang, laid end to end.
    luck = rng.random(runs)
    fails = luck < settings["fail"]
    stops_early = luck < settings["fail"] + settings["abort"]
    hangs = ~stops_early & (luck < settings["fail"] + settings["abort"] + settings["hang"])

    duration = needed.mask(stops_early, needed * rng.random(runs))
    times_out = duration > settings["timeout"]
    duration = duration.mask(times_out, settings["timeout"]).mask(hangs, np.inf)

    # Each line overrides those before it.
    outcome = pd.Series("succeeded", settings.index)
    outcome[stops_early] = "aborted"
    outcome[fails] = "failed"
    outcome[times_out] = "timed_out"
    outcome[hangs] = "open"
    duration = duration.round(_DECIMALS)
    return pd.DataFrame({"outcome": outcome, "duration": duration, "needed": needed})


def _run_ids(runs: int) -> np.ndarray:
    numbers = np.arange(1, runs + 1).astype(str)
    return np.char.add("run-", np.char.zfill(numbers, len(str(runs))))


def _timestamps(seconds: np.ndarray) -> pd.DatetimeIndex:
    """Times as an export shows them: missing if they are still to come."""
    has_passed = seconds <= 0
    microseconds = np.where(has_passed, seconds, 0).round(_DECIMALS) * 1e6
    offsets = microseconds.round().astype("timedelta64[us]")
    times = AS_OF.as_unit("us").to_datetime64() + offsets
    return pd.DatetimeIndex(times, tz="UTC").where(has_passed)
