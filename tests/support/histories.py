"""Synthetic histories with a known change or a known hotspot, for the tests and the benchmarks."""

import numpy as np
import pandas as pd

import survivorship as sv

FIRST_DAY = pd.Timestamp("2026-09-01", tz="UTC")
DAYS = 30


def on_day(day):
    return FIRST_DAY + pd.to_timedelta(day, unit="D")


def day_of(time):
    return (time - FIRST_DAY) / pd.Timedelta(days=1)


def arrivals(rng, runs=12_000):
    """When each run starts, in days."""
    return np.sort(rng.uniform(0, DAYS, runs))


def history(rng, day, chance, lost="failed", **labels):
    """Runs that start on `day` and succeed with `chance`, as exported at the end of the month."""
    status = np.where(rng.random(len(day)) < chance, "succeeded", lost)
    start = on_day(day).floor("s")
    end = start + pd.to_timedelta(rng.lognormal(np.log(600), 0.7, len(day)).round(), unit="s")
    is_open = end > on_day(DAYS)
    export = pd.DataFrame(
        {
            "run_id": [f"run-{number}" for number in range(len(day))],
            "status": np.where(is_open, "running", status),
            "started_at": start,
            "ended_at": end.where(~is_open),
            **labels,
        }
    )
    return sv.read_runs(export, as_of=on_day(DAYS), keep=list(labels))


def in_outage(rng, day, outages=6, hours=2):
    """Which runs start during one of some outages at random times."""
    began = rng.uniform(0, DAYS, outages)
    since = day[:, None] - began
    return ((since >= 0) & (since < hours / 24)).any(axis=1)


def counted(runs, period="1h"):
    """The same ended runs as a database returns them: counts by period of start, and by labels."""
    table = runs.table[runs.table.outcome != "open"]
    table = table.assign(started_at=table.started_at.dt.floor(period))
    labels = table.select_dtypes("category").columns.difference(["outcome", "phase", "status"])
    counts = table.groupby(["started_at", "status", *labels], observed=True).size()
    counts = counts.reset_index(name="count").assign(duration=600.0)
    return sv.read_runs(counts, as_of=runs.as_of, keep=list(labels), units={"duration": "s"})
