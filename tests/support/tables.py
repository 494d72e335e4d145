"""Messy tables of runs with typed columns, as a database holds them. All are synthetic."""

import numpy as np
import pandas as pd

from survivorship.teaching.fleet import Workload, simulate

WORKLOADS = [
    Workload("quick", median=60, fail=0.05, hang=0.01),
    Workload("heavy", median=900, spread=0.6, fail=0.2, hang=0.03),
]
TIMES = ["created_at", "started_at", "ended_at"]


def tidy(runs, seed=0, **options):
    """A fleet's export. Its statuses are succeeded, failed, timed_out, aborted, running, queued."""
    options = {"hours": 24, "workloads": WORKLOADS} | options
    rows = simulate(runs, seed=seed, **options).export
    return rows.astype(dict.fromkeys(rows.columns.intersection(TIMES), "datetime64[us, UTC]"))


def _some(rows, rng, share=0.05):
    return rng.random(len(rows)) < share


def _with(rows, more):
    return pd.concat([rows, more], ignore_index=True)


def overlapping_pages(rows, rng):
    return _with(rows, rows[_some(rows, rng, 0.3)])


def start_and_end_records(rows, rng):
    is_split = _some(rows, rng, 0.5) & rows.ended_at.notna()
    starts = rows[is_split].assign(status="running", ended_at=rows.ended_at.where(rows.index < 0))
    return _with(rows.assign(started_at=rows.started_at.mask(is_split)), starts)


def corrected_ends(rows, rng):
    again = rows[_some(rows, rng, 0.2) & (rows.ended_at < rows.ended_at.quantile(0.9))]
    return _with(rows, again.assign(ended_at=again.ended_at + pd.Timedelta(5, unit="s")))


def contradictions(rows, rng):
    """Only of runs that are there once, as otherwise nothing says which copies go together."""
    is_once = ~rows.run_id.duplicated(keep=False)
    again = rows[_some(rows, rng) & is_once & (rows.status == "succeeded")]
    return _with(rows, again.assign(status="failed"))


def reused_ids(rows, rng):
    return rows.assign(run_id=rows.run_id.mask(_some(rows, rng), rows.run_id.shift(50)))


def blank_ids(rows, rng):
    return rows.assign(run_id=rows.run_id.mask(_some(rows, rng), "").mask(_some(rows, rng)))


def missing_times(rows, rng):
    return rows.assign(
        started_at=rows.started_at.mask(_some(rows, rng)),
        ended_at=rows.ended_at.mask(_some(rows, rng)),
    )


def odd_ends(rows, rng):
    end = rows.ended_at.mask(_some(rows, rng), pd.Timestamp(0, tz="UTC"))
    end = end.mask(_some(rows, rng), rows.started_at - pd.Timedelta(1, unit="min"))
    return rows.assign(ended_at=end.mask(_some(rows, rng), rows.started_at))


def rows_that_are_no_runs(rows, rng):
    status = rows.status.mask(_some(rows, rng), "skipped").mask(_some(rows, rng), "scheduled")
    return rows.assign(status=status)


def retention(rows, rng):
    return rows[~(rows.ended_at < rows.started_at.quantile(0.3))].reset_index(drop=True)


def exit_codes(rows, rng):
    code = rows.status.map({"succeeded": 0, "failed": 1}).astype("Int64")
    return rows.assign(status=rows.status.mask(code.notna(), "completed"), exit_code=code)


def error_messages(rows, rng):
    kinds = np.array(["ValueError: row ", "lost host ", "http.ReadTimeout after "])
    number = rows.run_id.fillna("").map(lambda run: sum(map(ord, run))).to_numpy()
    messages = pd.Series(kinds[number % 3], rows.index) + rows.run_id.fillna("")
    return rows.assign(error=messages.where(rows.status == "failed"))


def sampling_weights(rows, rng):
    return rows.assign(weight=np.where(rows.workflow == "quick", 5.0, 1.0))


def counts(rows, rng):
    return rows.assign(count=rng.integers(0, 4, len(rows)))


def costs(rows, rng):
    return rows.assign(cost=pd.Series(rng.exponential(size=len(rows))).mask(_some(rows, rng)))


def milliseconds_for_ends(rows, rng):
    length = (rows.ended_at - rows.started_at).dt.total_seconds() * 1000
    return rows.assign(duration_ms=length, ended_at=rows.ended_at.mask(_some(rows, rng, 0.5)))


def verification(rows, rng):
    verified = pd.Series(rng.random(len(rows)) < 0.9, rows.index, "boolean")
    return rows.assign(verified=verified.where((rows.status == "succeeded") & ~_some(rows, rng)))


def an_earlier_snapshot(rows, rng):
    then = rows.exported_at.max() - pd.Timedelta(5, unit="h")
    earlier = rows[(rows.started_at < then) & rows.status.isin(["succeeded", "running"])]
    is_open = ~(earlier.ended_at <= then)
    earlier = earlier.assign(
        status=earlier.status.mask(is_open, "running"),
        ended_at=earlier.ended_at.mask(is_open),
        exported_at=then,
    )
    return _with(rows[~_some(rows, rng)], earlier)


def no_export_time(rows, rng):
    return rows.drop(columns="exported_at")


def stray_times(rows, rng):
    is_stray = rows.index.isin(rows.ended_at.nlargest(2).index)
    return rows.assign(ended_at=rows.ended_at.mask(is_stray, rows.ended_at + pd.Timedelta("9h")))


#: In the order in which they are applied, so that the copies of a row have its count and cost.
MESSES = [
    retention,
    rows_that_are_no_runs,
    missing_times,
    odd_ends,
    sampling_weights,
    counts,
    costs,
    verification,
    stray_times,
    milliseconds_for_ends,
    an_earlier_snapshot,
    no_export_time,
    overlapping_pages,
    start_and_end_records,
    corrected_ends,
    contradictions,
    reused_ids,
    blank_ids,
    error_messages,
    exit_codes,
]


def messes_of(seed):
    """About a third of the messes."""
    rng = np.random.default_rng([seed, 1])
    return [mess for mess in MESSES if rng.random() < 1 / 3]


def messy(runs, seed):
    """A table with some of the messes, in order of start."""
    rng = np.random.default_rng(seed)
    rows = tidy(runs, seed, ramp=rng.choice([1, 20]), queue=rng.choice([0, 60]), deploy=6)
    for mess in messes_of(seed):
        rows = mess(rows, rng)
    return in_order(rows)


def in_order(rows):
    """The order of a file's rows can show where snapshots were joined. A table has no order."""
    return rows.sort_values("started_at", kind="stable", ignore_index=True)
