"""Each open run's chance, and whether it is stuck."""

import numpy as np
import pandas as pd
import pytest
from support.exports import runs_of

import survivorship as sv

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
