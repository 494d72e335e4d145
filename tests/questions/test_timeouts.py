"""Advice on timeouts."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.exports import HISTORY, runs_of
from support.operating import under

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


def test_a_lower_limit_is_read_from_the_data():
    frame = sv.timeouts(runs_of(*HISTORY), limits=["5min", "15min"]).to_frame()
    assert frame.successes_lost.tolist()[:2] == [1, 0]
    assert frame.time_saved.tolist()[:2] == pytest.approx([(30 * 5 + 10 * 15) / 520, 50 / 520])


def test_stuck_rows_are_counted_apart_from_the_saving():
    settled = sv.timeouts(runs_of(*HISTORY))
    found = sv.timeouts(runs_of(*HISTORY, *[("running", 50_000, None)] * 3))
    assert found.time_saved == settled.time_saved == pytest.approx(50 / 520)
    assert found.stuck == 3 and "3 open runs are stuck" in str(found)
    assert found.advice.loc[0, ["action", "at_stake"]].tolist() == ["set", 10]


def test_a_saving_that_comes_from_successes_is_no_reason_to_act():
    found = sv.timeouts(runs_of(*[("ok", 900, 1)] * 999, ("ok", 900, 800)))
    assert found.time_saved > 0.4
    assert found.advice.loc[0, ["action", "at_stake"]].tolist() == ["guard", 0]
    assert "from stopping successes" in str(found)


def test_a_saving_of_seconds_in_a_fleet_of_hours_is_no_reason_to_act():
    rows = [("ok", 900, 0.1)] * 99 + [("failed", 900, 2)] + [("ok", 900, 600)] * 100
    found = sv.timeouts(runs_of(*rows, workflow=["tiny"] * 100 + ["build"] * 100))
    assert found.advice.action.tolist() == ["guard", "guard"]
    assert str(found).startswith("No change of timeout would gain much: none of 200 runs")


def test_following_the_advice_does_not_ratchet():
    limits = [np.inf]
    for seed in range(1, 5):
        fleet = simulate(4000, workloads=Workload(timeout=limits[-1]), seed=seed)
        limits.append(sv.timeouts(fleet.runs).recommended)
    assert limits[1] == limits[-1] < np.inf


@pytest.mark.parametrize("slow_runs", [3, 35])
@pytest.mark.parametrize("quick_workflows", [1, 1000])
def test_no_limit_kills_a_rare_slow_workflow(slow_runs, quick_workflows):
    rng = np.random.default_rng(0)
    quick = under(np.inf, rng.uniform(30, 60, 10_000), workflow=np.arange(10_000) % quick_workflows)
    slow = under(np.inf, rng.uniform(5000, 6000, slow_runs), workflow="backup")
    found = sv.timeouts(sv.read_runs(pd.concat([quick, slow])))
    assert found.recommended > 6000 and found.successes_lost == 0
    assert not (found.advice.slowest_success > found.advice.recommended).any()
    assert found.advice.runs.sum() == 10_000 + slow_runs


def test_each_stated_limit_gets_its_own_advice():
    rng = np.random.default_rng(0)
    tight = under(600, rng.lognormal(np.log(300), 0.7, 1000), timeout=600)
    roomy = under(7200, rng.uniform(1000, 4000, 3000), timeout=7200)
    rare = under(1_209_600, np.full(5, 500_000.0), timeout=1_209_600)
    found = sv.timeouts(sv.read_runs(pd.concat([tight, roomy, rare])))

    advice = found.advice[["present", "action", "runs"]].to_numpy().tolist()
    assert advice == [[600, "raise", 1000], [7200, "keep", 3000], [1_209_600, "unknown", 5]]
    assert 0 < found.advice.at_stake[0] <= found.timed_out == (tight.status == "timeout").sum()
    assert found.recommended == found.present == 1_209_600
    assert "from 10 min to 15 min" in str(found) and "14 d" not in str(found)


def test_timeouts_at_no_one_limit_are_counted_and_not_explained():
    rng = np.random.default_rng(0)
    rows = under(rng.uniform(300, 900, 1000), rng.lognormal(np.log(300), 0.7, 1000))
    found = sv.timeouts(sv.read_runs(rows))
    timed_out = (rows.status == "timeout").sum()
    assert np.isnan(found.present)
    assert found.advice.loc[0, ["action", "at_stake"]].tolist() == ["investigate", timed_out]
    assert f"{timed_out} of 1,000 runs ({timed_out / 1000:.1%}) timed out" in found.sentences()[0]


def test_raising_is_not_advised_where_no_success_comes_near_the_limit():
    needed = np.append(np.random.default_rng(0).uniform(100, 800, 900), np.full(100, np.inf))
    found = sv.timeouts(sv.read_runs(under(1000, needed, timeout=1000)), limits=[1500])
    assert found.recommended == 1000 and "raising" not in str(found)
    assert "100 of 1,000 runs" in str(found)
    higher = found.to_frame().iloc[-1]
    assert higher.gain_low == 0 and higher.gain_high < 0.02


def test_a_higher_limit_is_a_labelled_range_that_holds_the_truth():
    work = Workload(timeout=600, hang=0)
    found = sv.timeouts(simulate(5000, workloads=work).runs, limits=[1200])
    row = found.to_frame().set_index("limit").loc[1200]
    assert row.extrapolated
    assert row.gain_low < replace(work, timeout=1200).truth / work.truth - 1 < row.gain_high
    assert found.recommended > 600 and "extrapolation" in str(found)


@pytest.mark.parametrize("hung", [0, 0.1])
@pytest.mark.parametrize(
    "work",
    [stats.lognorm(0.7, scale=300), stats.weibull_min(2, scale=350), stats.fisk(3, scale=200)],
    ids=["log-normal", "Weibull", "log-logistic"],
)
def test_the_gain_holds_the_truth_when_hung_runs_time_out(work, hung):
    held = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        needed = np.where(rng.random(3000) < hung, np.inf, work.rvs(3000, rng))
        table = sv.timeouts(sv.read_runs(under(600, needed))).to_frame().query("extrapolated")
        truth = work.cdf(table.limit) / work.cdf(600) - 1
        held += ((table.gain_low <= truth) & (truth <= table.gain_high)).tolist()
        assert table.gain_low.min() > 0
    assert np.mean(held) >= 0.9


def test_a_cost_of_nothing_comes_with_an_upper_bound():
    found = sv.timeouts(runs_of(*[("ok", 900, 10)] * 100))
    assert found.successes_lost == 0
    assert found.successes_lost_high == pytest.approx(0.037, abs=0.002)  # Wilson's, for 0 of 100
    assert "upper bound 3." in str(found)


def test_counted_rows_get_the_advice_of_their_runs():
    needed = np.random.default_rng(0).lognormal(np.log(300), 0.7, 4000).round(-1)
    rows = under(600, needed, workflow=np.arange(4000) % 2)
    counted = rows.value_counts().reset_index()
    advice = [
        sv.timeouts(sv.read_runs(table, columns=columns)).advice
        for table, columns in ((rows, {}), (counted, {"count": "count"}))
    ]
    pd.testing.assert_frame_equal(*advice)


def test_advice_to_raise_loads_no_heavy_library():
    program = (
        "import sys, survivorship as sv;"
        "found = sv.timeouts(sv.read_runs(sv.example('ledger')));"
        "assert 'extrapolation' in str(found) and found.to_dict()['limits'];"
        "assert not {'lifelines', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_weighted_share_beside_recorded_counts_says_so():
    runs = sv.read_runs(sv.example("ledger"), keep_rates={"succeeded": 0.1})
    assert "5 of 50 runs (1.3% once sampling is undone) timed out" in str(
        sv.timeouts(runs).sentences()
    )
