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


def steady(rng):
    return history(rng, arrivals(rng), 0.9, rng.choice(["failed", "aborted"], 12_000))


def steady_and_rarely_failing(rng):
    return history(rng, arrivals(rng), 0.995)


def steady_with_outages(rng):
    day = arrivals(rng)
    return history(rng, day, np.where(in_outage(rng, day), 0.1, 0.9))


def steady_with_a_daily_cycle(rng):
    day = arrivals(rng)
    return history(rng, day, 0.9 + 0.07 * np.sin(2 * np.pi * day))


def steady_with_good_and_bad_days(rng):
    day = arrivals(rng)
    return history(rng, day, rng.uniform(0.8, 1, DAYS)[day.astype(int)])


def steady_in_jobs_that_fail_together(rng):
    job = np.arange(12_000) // 20
    chance = np.where(rng.random(600) < 0.08, 0.1, 0.98)[job]
    return history(rng, arrivals(rng, 600)[job], chance, job_id=job)


def a_shift_in_the_mix(rng):
    day = arrivals(rng)
    is_hard = rng.random(len(day)) < np.where(day > 20, 0.7, 0.1)
    workflow = np.where(is_hard, "hard", "easy")
    return history(rng, day, np.where(is_hard, 0.7, 0.95), workflow=workflow)


#: Histories in which no workflow's rate changes for long.
WITHOUT_A_CHANGE = [
    steady,
    steady_and_rarely_failing,
    steady_with_outages,
    steady_with_a_daily_cycle,
    steady_with_good_and_bad_days,
    steady_in_jobs_that_fail_together,
    a_shift_in_the_mix,
]


def step(rng, on, outages=0, **labels):
    """90% succeed until day `on`, and 82% from then on."""
    day = arrivals(rng)
    chance = np.where(day < on, 0.9, 0.82)
    chance[in_outage(rng, day, outages)] = 0.1
    return history(rng, day, chance, **{name: of_day(day) for name, of_day in labels.items()})


def daily_alarms(runs, days):
    """Whether the trend raises an alarm in the export as it stood on each of some days."""
    return [sv.trend(runs.at(on_day(day)), period="28d").alarm for day in days]
