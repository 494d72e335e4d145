"""Exports that hold only the survivors from before their window."""

import numpy as np
import pandas as pd
import pytest
from support.scenarios import SCENARIOS

import survivorship as sv
from survivorship.reading.truncation import window_opening
from survivorship.teaching.fleet import AS_OF, Workload, simulate

DAY = pd.Timedelta(1, unit="D")
HOUR = DAY / 24
#: 85% succeed.
HANGING = Workload(fail=0.11, abort=0.02, hang=0.02)
NOTE = "only the runs that lasted"


def notes(runs):
    return " ".join(runs.notes)


def lasting_into(window, export):
    """The rows that retention spares, or that `sacct -S` selects."""
    return export[~(export["ended_at"] < AS_OF - window)]


def three_day_retention(seed=0):
    return lasting_into(3 * DAY, simulate(60_000, 93 * 24, HANGING, seed=seed).export)


@pytest.mark.parametrize("seed", range(3))
def test_retention_does_not_lower_the_rate(seed):
    export = three_day_retention(seed)
    counted = (export["status"] == "succeeded").mean()
    runs = sv.read_runs(export)
    assert counted == pytest.approx(0.53, abs=0.02)
    rate = sv.success_rate(runs)
    assert rate.estimate == pytest.approx(0.85, abs=0.025)  # three standard errors

    early = export[export["started_at"] < export["ended_at"].min()]
    assert len(runs) == len(export) - len(early)
    assert f"{(early['status'] == 'running').sum():,} of them are still open" in notes(runs)
    assert f"{runs.counts['succeeded'] / len(runs):.1%} of runs have succeeded" in notes(runs)
    assert f"{counted:.1%} with them" in notes(runs)


def test_a_few_old_runs_that_were_marked_to_be_kept_do_not_hide_retention():
    export = simulate(60_000, 93 * 24, HANGING).export
    is_kept = export.index % 2000 == 0
    runs = sv.read_runs(export[is_kept | ~(export["ended_at"] < AS_OF - 3 * DAY)])
    assert sv.success_rate(runs).estimate == pytest.approx(0.85, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_sacct_selects_the_long_jobs_from_before_its_window(seed, tmp_path):
    jobs = Workload(median=3600, spread=1.0, fail=0.2, abort=0, hang=0)
    export = lasting_into(8 * HOUR, simulate(30_000, 240, jobs, seed=seed).export)
    words = {"succeeded": "COMPLETED", "failed": "FAILED", "running": "RUNNING"}
    sacct = {
        "JobID": export.index,
        "State": export["status"].map(words),
        "Start": export["started_at"],
        "End": export["ended_at"],
    }
    pd.DataFrame(sacct).to_csv(tmp_path / "jobs.txt", sep="|", index=False)
    runs = sv.read_runs(tmp_path / "jobs.txt")
    assert runs.table["started_at"].min() > AS_OF - 8 * HOUR
    assert len(runs) > 0.98 * (export["started_at"] > AS_OF - 8 * HOUR).sum()


def test_since_replaces_the_inference():
    export = three_day_retention()
    everything = sv.read_runs(export, since="100d")
    assert len(everything) == len(export)
    assert NOTE not in notes(everything) + notes(sv.read_runs(export, since="2d"))


@pytest.mark.parametrize("since", [None, "100d"])
def test_the_table_reads_back_to_the_same_runs(since):
    runs = sv.read_runs(three_day_retention(), since=since)
    pd.testing.assert_frame_equal(
        sv.read_runs(runs.table).table, runs.table, check_categorical=False
    )


def test_a_row_may_stand_for_many_runs():
    old = np.arange(0.0, 1000, 10)
    starts = np.append(old, np.arange(1000.0, 1100, 10))
    ends = np.where(starts < 1000, np.nan, starts + 1)
    assert window_opening(starts, ends, np.ones(110)) is None
    assert window_opening(starts, ends, np.where(starts < 1000, 1, 50)) == 1001


@pytest.mark.parametrize("name", SCENARIOS)
def test_no_scenario_is_taken_for_truncated(name):
    assert not any(NOTE in notes(SCENARIOS[name](seed)[0]) for seed in range(5))


@pytest.mark.parametrize("name", ["ledger", "fleet", "agents", "prefect"])
def test_no_bundled_export_is_taken_for_truncated(name):
    assert NOTE not in notes(sv.read_runs(sv.example(name)))


@pytest.mark.parametrize("ramp", [1, 30])
@pytest.mark.parametrize("seed", range(5))
def test_an_early_outage_stays(ramp, seed):
    export = simulate(3000, 48, HANGING, ramp=ramp, seed=seed).export
    export.loc[export["started_at"] < AS_OF - 40 * HOUR, ["status", "ended_at"]] = "running", None
    assert len(sv.read_runs(export)) == 3000


def test_a_launched_batch_stays():
    batch = simulate(500, 0.05, Workload(median=7200, spread=0.1, fail=0, abort=0)).export
    batch["started_at"] -= 3 * HOUR
    batch["ended_at"] = batch["started_at"] + 2 * HOUR
    later = simulate(200, 1, Workload(median=60), seed=1).export
    export = pd.concat([batch.assign(status="succeeded"), later]).drop(columns="run_id")
    assert len(sv.read_runs(export)) == 700
