"""Each open run's chance, and whether it is stuck."""

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, export, runs_of
from support.scenarios import with_a_stray

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

LEDGER = sv.read_runs(sv.example("ledger"))


def test_the_ledgers_open_runs_only_lose_hope():
    start = LEDGER.table.started_at.max()
    rates = [
        sv.success_rate(LEDGER.at(start + pd.Timedelta(minutes=m))).estimate
        for m in (59, 61, 70, 120)
    ]
    assert rates == pytest.approx([0.72] * 4)


def test_a_run_is_judged_by_its_own_workflow():
    rows = [("ok", 600, 1)] * 40 + [("ok", 600, 60)] * 40 + [("running", 30, None)] * 2
    frame = sv.open_runs(
        runs_of(*rows, workflow=["quick"] * 40 + ["slow"] * 40 + ["quick", "slow"])
    ).to_frame()
    assert frame[["workflow", "stuck"]].to_numpy().tolist() == [["quick", True], ["slow", False]]


def test_a_few_runs_of_a_new_slow_workflow_are_not_dead():
    rows = [("ok", 600, 0.5)] * 100 + [("running", 300, None)] * 5 + [("running", 10, None)] * 10
    runs = runs_of(*rows, workflow=["quick"] * 105 + ["new"] * 10)
    assert (sv.success_rate(runs).stuck, sv.forecast(runs).high) == (5, 10)


def test_unlabelled_open_runs_are_judged_by_the_pool():
    runs = runs_of(
        *[("ok", 600, 1)] * 150,
        *[("running", 300, None)] * 50,
        workflow=["a", "b"] * 75 + [None] * 50,
    )
    rate = sv.success_rate(runs)
    assert (rate.estimate, rate.stuck, rate.too_early) == (0.75, 50, False)
    assert rate.high - rate.low == pytest.approx(0.12, abs=0.01)


def test_waiting_claims_are_judged_by_their_own_version():
    verified = [True] * 950 + [False] * 50 + [True] * 24 + [False] * 56 + [None] * 920
    runs = runs_of(
        *[("ok", 90, 1)] * 1000,
        *[("ok", 9, 1)] * 1000,
        verified=verified,
        version=np.repeat(["a", "b"], 1000),
    )
    rate = sv.success_rate(runs, by="version")["b"]
    assert rate.low < 0.3 < rate.high < 0.5
    assert sv.compare(runs, by="version").verdict == "worse"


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


def test_hung_runs_of_a_quick_workflow_borrow_no_hope():
    frame = sv.open_runs(sv.read_runs(sv.example("fleet"))).to_frame().set_index("run_id")
    hung = [f"run-{number}" for number in (3925, 3953, 3957, 3964, 3970)]
    assert frame.p_success[hung].max() < 0.07


def in_an_outage(runs, **columns):
    """Some runs that fail in spells, the last of which goes on, and twenty that have just begun."""
    failed = np.resize(np.repeat([True, False, False, False], 25), runs)[::-1]
    rows = [("failed" if bad else "ok", runs + 1 - i, 0.5) for i, bad in enumerate(failed)]
    return runs_of(*rows, *[("running", 0.1, None)] * 20, **columns)


def test_a_constant_column_changes_nothing():
    plain = sv.forecast(in_an_outage(1000)).expected
    assert plain < 0.4 * 20
    for column in ("workflow", "version", "model"):
        assert sv.forecast(in_an_outage(1000, **{column: "x"})).expected == pytest.approx(plain)


def test_no_single_row_switches_the_neighbours_on():
    chances = [sv.forecast(in_an_outage(runs)).expected / 20 for runs in range(476, 484)]
    assert np.ptp(chances) < 0.02


def test_a_forecast_allows_for_open_runs_that_fail_together():
    """In spells of 25, these twenty may well all fail, or mostly succeed."""
    forecast = sv.forecast(in_an_outage(1000))
    assert forecast.low == 0 and forecast.high >= 12


def labelled(locale, of_open_runs):
    rows = [("failed" if each == "ja" else "ok", 999 - i, 1) for i, each in enumerate(locale)]
    table = export(*rows, *[("running", 0.1, None)] * 2, locale=[*locale, *of_open_runs])
    runs = sv.read_runs(table, as_of=NOON, keep=["locale"])
    return sv.open_runs(runs).to_frame().sort_values("run_id").p_success.tolist()


def test_a_kept_label_informs_a_chance():
    locale = np.random.default_rng(0).choice(["en", "ja"], 600, p=[0.8, 0.2])
    english, japanese = labelled(locale, ["en", "ja"])
    assert english > 0.95 and japanese < 0.2


def test_a_label_that_is_filled_in_at_the_end_informs_nothing():
    reason = np.random.default_rng(0).choice(["none", "ja"], 600, p=[0.8, 0.2])
    assert labelled(reason, ["none", "none"]) == pytest.approx([np.mean(reason == "none")] * 2)


def test_sampling_is_not_taken_for_a_burst():
    fleet = simulate(6000, 3, ramp=30)
    kept = (fleet.export.status != "succeeded") | (np.arange(6000) % 10 == 0)
    sampled = sv.read_runs(fleet.export[kept], keep_rates={"succeeded": 0.1})
    assert sv.forecast(sampled).expected == pytest.approx(
        sv.forecast(fleet.runs).expected, rel=0.04
    )


@pytest.mark.parametrize("status", ["running", "failed"])
def test_one_stray_does_not_decide_a_short_window(status):
    fleet = simulate(1500, 0.75, Workload(median=1200, spread=0.8, hang=0.05))
    with_stray, _ = with_a_stray(status)(0)
    rate = sv.success_rate(with_stray)
    assert rate.estimate == pytest.approx(sv.success_rate(fleet.runs).estimate, abs=0.02)
    assert rate.too_early


def test_a_stray_itself_is_stuck():
    ended = [("ok", 45, minutes) for minutes in np.linspace(1, 44, 700)]
    runs = runs_of(*ended, *[("running", 45, None)] * 300, ("running", 4000, None))
    frame = sv.open_runs(runs).to_frame()
    assert frame.run_id[frame.stuck].tolist() == ["r1000"]


def test_a_stray_that_stands_for_few_runs_is_believed():
    """Of the runs that outlast a minute, 19 in 20 succeed, and the one that did not has hung."""
    rows = [("ok", 600, minutes) for minutes in range(2, 21)] + [("running", 600, None)]
    frame = sv.open_runs(runs_of(*rows, ("running", 1, None))).to_frame()
    assert frame.p_success.tolist() == pytest.approx([0, 0.95])


def test_the_pool_does_not_narrow_the_bounds_of_a_large_group():
    """v2's 200 quick successes say nothing of its 100 runs that have outlasted them."""
    old = [("ok", 900, 30)] * 500
    new = [("ok", 9, minutes) for minutes in np.linspace(1, 4, 200)] + [("running", 5, None)] * 100
    rates = sv.success_rate(runs_of(*old, *new, version=["v1"] * 500 + ["v2"] * 300), by="version")
    assert rates["v2"].low < 2 / 3


def test_one_workflow_may_have_a_bad_spell_of_its_own():
    position = np.arange(3000)[::-1]
    workflow = position % 2
    failed = (position // 256 + workflow) % 2 == 0
    rows = [
        ("failed" if bad else "ok", 1 + i, 0.5) for i, bad in zip(position, failed, strict=True)
    ]
    runs = runs_of(*rows, *[("running", 0.1, None)] * 2, workflow=[*workflow, 0, 1])
    in_a_spell, healthy = sv.open_runs(runs).to_frame().sort_values("run_id").p_success
    assert in_a_spell < 0.3 and healthy > 0.7
