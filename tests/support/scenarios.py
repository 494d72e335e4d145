"""Simulated exports whose true success rate is known, for the tests and the benchmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd

import survivorship as sv
from survivorship.teaching.fleet import AS_OF, Workload, simulate

USUAL = Workload(timeout=1800)
SLOW = Workload(median=1200, spread=0.8, hang=0.05, timeout=7200)


def plain(options):
    def make(seed):
        fleet = simulate(**options, seed=seed)
        return fleet.runs, fleet.truth

    return make


def with_a_stray(status):
    """A short window, and one run from three days before it."""

    def make(seed):
        fleet = simulate(1500, 0.75, Workload(median=1200, spread=0.8, hang=0.05), seed=seed)
        start = AS_OF - pd.Timedelta(days=3)
        stray = fleet.export.head(1).assign(run_id="stray", status=status, started_at=start)
        stray["ended_at"] = pd.Series([start + pd.Timedelta(days=2)]).dt.as_unit("us")
        return sv.read_runs(pd.concat([stray, fleet.export])), fleet.truth

    return make


def batch(seed):
    """500 runs launched together, at minute 10. A tenth failed at once; the rest need 30 min."""
    rng = np.random.default_rng(seed)
    failed = rng.random(500) < 0.1
    ages = np.where(failed, rng.uniform(0, 5, 500), 600)
    return sv.read_runs(
        pd.DataFrame({"status": np.where(failed, "failed", "running"), "duration": ages})
    ), 0.9


def sampled(seed):
    """Every failure and open run, and one success in twenty."""
    fleet = simulate(10_000, 24, Workload(fail=0.05, abort=0.01, hang=0.03), seed=seed)
    kept = (fleet.export["status"] != "succeeded") | (
        np.random.default_rng([seed, 1]).random(10_000) < 0.05
    )
    return sv.read_runs(fleet.export[kept], keep_rates={"succeeded": 0.05}), fleet.truth


def failing_together(extra_failures):
    """A week of 3,000 runs, of which some more fail by when they start.

    `extra_failures(rng, hour)` gives each run's chance of that, and its mean in the long run.
    """

    def make(seed):
        rng = np.random.default_rng([seed, 2])
        fleet = simulate(3000, 168, USUAL, seed=seed)
        export = fleet.export.copy()
        hour = (export.started_at - AS_OF).dt.total_seconds().to_numpy() / 3600
        chance, mean = extra_failures(rng, hour)
        fails = (rng.random(len(export)) < chance) & (export.status == "succeeded")
        export.loc[fails, "status"] = "failed"
        return sv.read_runs(export), fleet.truth * (1 - mean)

    return make


def outages(rng, hour):
    """About one a day, each of two hours, in which four runs in five fail."""
    begins = rng.uniform(-170, 0, rng.poisson(170 / 24))
    since = hour[:, None] - begins
    in_outage = ((since >= 0) & (since < 2)).any(axis=1)
    return 0.8 * in_outage, 0.8 * (1 - np.exp(-2 / 24))


def daily_cycle(rng, hour):
    """Up to 30% more fail at the peak of a day, and each day has a load of its own."""
    load = rng.random(8)[(-hour // 24).astype(int)]
    return 0.15 * load * (1 + np.sin(2 * np.pi * (hour / 24 + rng.random()))), 0.075


MIX = [
    Workload("quick", median=60, fail=0.02, abort=0, hang=0.01, traffic=(1, 0.05)),
    Workload("heavy", median=1500, spread=0.4, fail=0.3, hang=0.05, traffic=(0.02, 1)),
]
FLEETS = {
    "steady": {"hours": 168, "workloads": USUAL},
    "ramping": {"hours": 6, "workloads": USUAL, "ramp": 100, "queue": 30},
    "40 runs": {"runs": 40, "hours": 4, "workloads": USUAL},
    "99% success": {"hours": 12, "workloads": Workload(fail=0.005, abort=0.002, hang=0.003)},
    "window shorter than the timeout": {"hours": 0.75, "workloads": SLOW},
    "long tail": {"hours": 4, "workloads": Workload(spread=1.8, hang=0)},
    "long tail with hangs": {"hours": 4, "workloads": Workload(spread=1.8, hang=0.06)},
    "a changed mix of workflows": {"hours": 3, "workloads": MIX, "ramp": 10},
}
SCENARIOS = {name: plain(options) for name, options in FLEETS.items()} | {
    "one zombie in a short window": with_a_stray("running"),
    "one slow success in a short window": with_a_stray("succeeded"),
    "a batch launched at once": batch,
    "one success in twenty kept": sampled,
}
DEPENDENT = {"outages": failing_together(outages), "a daily cycle": failing_together(daily_cycle)}


def deploy(after, median, seed):
    """Half a day at 175 runs an hour, so that the version deployed two hours ago has about 350."""
    workload = Workload(median=median, fail=0.04, abort=0.01, hang=0.06, timeout=12 * median)
    return simulate(2100, 12, workload, deploy=2, after=after, seed=seed).runs


def placebo(runs, rng, lost=0.0):
    """2,000 runs up to a random moment, with the latest 300 called v2.

    v2 loses the share `lost` of its successes.
    """
    table = runs.table.dropna(subset="started_at").drop(columns="created_at", errors="ignore")
    stop = rng.integers(2000, len(table))
    window = table.sort_values("started_at")[stop - 2000 : stop].reset_index(drop=True)
    is_new = window.index >= 1700
    window["version"] = pd.Categorical(np.where(is_new, "v2", "v1"))
    is_lost = is_new & (window.outcome == "succeeded") & (rng.random(2000) < lost)
    window.loc[is_lost, "outcome"] = "failed"
    return replace(runs, table=window).at(window.started_at.max())
