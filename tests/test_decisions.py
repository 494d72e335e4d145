"""What is stuck, what will finish, whether a deploy hurt, the trend, the timeout and the back-test."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from decisions import deploy, forecast_held
from support.exports import NOON, export, runs_of
from support.scenarios import MIX

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

HISTORY = [("failed", 600, 2)] * 10 + [("ok", 600, 10)] * 30 + [("failed", 600, 20)] * 10


def test_open_runs_by_hand():
    found = sv.open_runs(runs_of(*HISTORY, ("running", 1, None), ("running", 5, None)))
    frame = found.to_frame()
    assert frame.run_id.tolist() == ["r50", "r51"]
    assert frame.p_success.tolist() == pytest.approx([(1 - 10 / 51) * 0.75, 0.75])
    assert frame.time_left[1] == pytest.approx(60 * (0.75 * 10 + 0.25 * 20 - 5))


def test_stuck_runs_come_first():
    rows = [*HISTORY, ("running", 5, None), ("running", 500, None), ("running", 7, None)]
    frame = sv.open_runs(runs_of(*rows, timeout=[3600] * 52 + [180])).to_frame()
    assert frame[["run_id", "stuck"]].to_numpy().tolist() == [
        ["r51", True],
        ["r52", True],
        ["r50", False],
    ]


def test_a_run_is_judged_by_its_own_workflow():
    rows = [("ok", 600, 1)] * 40 + [("ok", 600, 60)] * 40 + [("running", 30, None)] * 2
    frame = sv.open_runs(
        runs_of(*rows, workflow=["quick"] * 40 + ["slow"] * 40 + ["quick", "slow"])
    ).to_frame()
    assert frame[["workflow", "stuck"]].to_numpy().tolist() == [["quick", True], ["slow", False]]


def test_the_rule_of_three_flags_a_twentieth_of_exponential_runs():
    rows = pd.DataFrame(
        {"status": "ok", "duration": np.random.default_rng(0).exponential(60, 20_000)}
    )
    assert sv.open_runs(sv.read_runs(rows)).healthy_flagged_by_3x / 20_000 == pytest.approx(
        np.exp(-3), abs=0.004
    )


def test_the_queue_has_its_own_clock():
    rows = export(*[("ok", 600, 10)] * 9, ("queued", np.nan, None))
    rows["created_at"] = (rows.started_at - pd.Timedelta(minutes=90)).fillna(
        NOON - pd.Timedelta(minutes=60)
    )
    runs = sv.read_runs(rows, as_of=NOON)
    run = sv.open_runs(runs).to_frame().iloc[0]
    assert (run.waited, run.time_left, run.p_success, run.stuck) == (
        3600,
        pytest.approx(2400),
        1,
        False,
    )
    assert [sv.forecast(runs, within).expected for within in ("35min", "45min")] == pytest.approx(
        [0, 1]
    )


def test_forecast_by_hand():
    runs = runs_of(*HISTORY, *[("running", 5, None)] * 20)
    assert [
        sv.forecast(runs, within).expected for within in (None, "4min", "5min")
    ] == pytest.approx([15, 0, 15])
    assert sv.forecast(runs).low < 15 < sv.forecast(runs).high <= 20


def test_the_forecast_interval_holds():
    assert (
        sum(forecast_held(simulate(1500, 6, ramp=100, seed=seed), 600)[0] for seed in range(30))
        >= 27
    )


def test_neighbours_inform_a_chance_only_where_runs_fail_in_bursts():
    rng = np.random.default_rng(0)
    bursty = np.append(np.repeat(rng.random(49) < 0.2, 20), [True] * 20)
    chances = []
    for failed in (bursty, np.append(rng.permutation(bursty[:-5]), [True] * 5)):
        rows = [("failed" if bad else "ok", 1001 - i, 0.5) for i, bad in enumerate(failed)] + [
            ("running", 0.1, None)
        ]
        chances.append(sv.forecast(runs_of(*rows, workflow="w")).expected)
    assert chances[0] < 0.4 and chances[1] == pytest.approx(1 - bursty.mean())


def test_a_bad_deploy_is_worse_and_a_harmless_one_is_not():
    bad = [sv.compare(deploy({"hang": 0.2}, 300, seed), by="version") for seed in range(15)]
    assert {(found.verdict, found.moved) for found in bad} == {("worse", "open")}
    assert (
        sum(
            sv.compare(deploy({}, 300, seed), by="version").verdict == "worse" for seed in range(15)
        )
        <= 1
    )
    assert "v2 is worse than v1" in sv.report(deploy({"hang": 0.2}, 300, 0)).alarms[0]


def test_labels_are_ordered_by_first_start():
    runs = runs_of(
        *[("ok", 90, 1)] * 50, *[("failed", 9, 1)] * 50, version=["v9"] * 50 + ["v10"] * 50
    )
    found = sv.compare(runs, by="version")
    assert (found.baseline, found.label, found.verdict, found.moved) == (
        "v9",
        "v10",
        "worse",
        "failed",
    )


def test_the_difference_has_newcombes_interval():
    """Newcombe (1998), example a, with continuity correction: 56 of 70 against 48 of 80."""
    rows = (
        [("ok", 90, 1)] * 48
        + [("failed", 90, 1)] * 32
        + [("ok", 9, 1)] * 56
        + [("failed", 9, 1)] * 14
    )
    found = sv.compare(runs_of(*rows, version=["a"] * 80 + ["b"] * 70), by="version")
    assert [found.difference, found.low, found.high] == pytest.approx(
        [0.2, 0.0428, 0.3422], abs=1e-4
    )


def test_no_difference_needs_evidence():
    assert (
        sv.compare(simulate(20_000, 48, deploy=24, seed=1).runs, by="version").verdict
        == "no_difference"
    )
    just_deployed = simulate(20_000, 1, Workload(fail=0, abort=0), deploy=0.005).runs
    assert sv.compare(just_deployed, by="version").verdict == "too_early"


def test_a_changed_mix_of_work_is_not_a_worse_version():
    fleets = [simulate(3000, 48, MIX, deploy=12, seed=seed).runs for seed in range(20)]
    blind = [replace(runs, table=runs.table.drop(columns="workflow")) for runs in fleets]
    assert sum(sv.compare(runs, by="version").verdict == "worse" for runs in fleets) <= 2
    assert {sv.compare(runs, by="version").verdict for runs in blind} == {"worse"}


def test_many_harmless_groups_raise_no_alarm():
    rows = simulate(20_000, seed=4).export.assign(version=np.arange(20_000) % 100)
    assert (
        not sv.compare(sv.read_runs(rows), by="version")
        .to_frame()
        .verdict.isin(["worse", "better"])
        .any()
    )


def test_trend():
    rows = (
        [("ok", 170, 10)] * 9
        + [("timeout", 170, 10)]
        + [("ok", 50, 10)] * 9
        + [("running", 2, None)]
    )
    found = sv.trend(runs_of(*rows, version=["a"] * 10 + ["b"] * 10), period="1h", target=0.9)
    frame = found.to_frame()
    assert (frame.period.dt.hour.tolist(), frame.settled.tolist()) == ([9, 11], [True, False])
    assert frame.tax[0] == pytest.approx(0.1) and frame.budget_used[0] == pytest.approx(1)
    assert found.deploys == {"b": NOON - pd.Timedelta(minutes=50)}


def test_a_lower_limit_is_read_from_the_data():
    frame = sv.timeouts(runs_of(*HISTORY), limits=["5min", "15min"]).to_frame()
    assert frame.successes_lost.tolist()[:2] == [1, 0]
    assert frame.time_saved.tolist()[:2] == pytest.approx([(30 * 5 + 10 * 15) / 520, 50 / 520])


def test_following_the_advice_does_not_ratchet():
    limits = [np.inf]
    for _ in range(4):
        limits.append(
            sv.timeouts(
                simulate(4000, workloads=Workload(timeout=limits[-1]), seed=len(limits)).runs
            ).recommended
        )
    assert limits[1] == limits[-1] < np.inf


def test_a_higher_limit_is_a_labelled_range_that_holds_the_truth():
    work = Workload(timeout=600, hang=0)
    found = sv.timeouts(simulate(5000, workloads=work).runs, limits=[1200])
    row = found.to_frame().set_index("limit").loc[1200]
    assert (
        row.extrapolated
        and row.gain_low < replace(work, timeout=1200).truth / work.truth - 1 < row.gain_high
    )
    assert found.recommended > 600 and "extrapolation" in str(found)


def test_backtest_scores_against_what_happened():
    fleet = simulate(3000, 6, Workload(timeout=900), ramp=5, seed=2)
    found = sv.backtest(fleet.runs, moments=8, history=3000)
    for moment in found.moments.itertuples():
        assert (
            moment.truth
            == (fleet.fate.outcome[fleet.export.started_at <= moment.moment] == "succeeded").mean()
        )
        assert moment.estimate == pytest.approx(
            sv.success_rate(fleet.runs.at(moment.moment)).estimate
        )
    error = found.to_frame().set_index("method").error
    assert error["estimate"] < error[["naive", "terminal", "started"]].min() / 3
