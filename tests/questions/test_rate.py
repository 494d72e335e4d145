"""The success rate against hand counts."""

import numpy as np
import pandas as pd
import pytest
from support.exports import export, runs_of
from support.scenarios import SCENARIOS

import survivorship as sv
from survivorship.teaching.fleet import simulate

LEDGER = sv.read_runs(sv.example("ledger"))


def test_launched_counts_the_runs_that_wrote_no_row():
    rate = sv.success_rate(LEDGER, launched=60)
    assert [
        rate.estimate,
        rate.started,
        rate.unrecorded,
        rate.tax_by_cause["unrecorded"],
    ] == pytest.approx([0.6, 0.6, 10, 0.12])
    assert rate.low < 0.6 < rate.high
    with pytest.raises(sv.InputError):
        sv.success_rate(LEDGER, launched=49)


def test_a_batch_launched_at_once_is_too_early_and_not_stuck():
    runs, _ = SCENARIOS["a batch launched at once"](0)
    rate = sv.success_rate(runs)
    assert (rate.too_early, rate.stuck) == (True, 0)
    assert str(rate).startswith("Too early to tell")
    assert np.isnan(sv.completion_times(runs).quantile(0.5))


def test_a_group_of_jobs_in_which_nothing_has_ended():
    runs = runs_of(
        *[("ok", 60, 9)] * 4,
        *[("running", 5, None)] * 4,
        job_id=list("aabbccdd"),
        version=list("11112222"),
    )
    assert sv.success_rate(runs, by="version")["2"].too_early


def test_nothing_has_ended():
    rate = sv.success_rate(runs_of(("running", 5, None), ("running", 2, None)))
    assert np.isnan(rate.estimate) and (rate.low, rate.high, rate.too_early) == (0, 1, True)


def test_a_recent_change_is_mentioned():
    assert "recent runs do worse" in str(
        sv.success_rate(simulate(3000, 24, deploy=2, after={"fail": 0.3}).runs)
    )
    assert "recent" not in str(sv.success_rate(simulate(3000, 24).runs))


def test_sampling_carries_through():
    rows = export(*[("ok", 60, 10)] * 4, *[("failed", 60, 2)] * 20, cost=1.0)
    runs = sv.read_runs(rows, keep_rates={"succeeded": 0.05})
    rate = sv.success_rate(runs)
    assert [rate.estimate, rate.sampling_rate, sv.failures(runs).cost_per_success] == pytest.approx(
        [0.8, 0.24, 1.25]
    )
    assert (
        sv.trend(runs).overall
        == pytest.approx(0.8)
        == sv.completion_times(runs).success_within("1h")
    )
    assert "sampled" in str(rate) and "Sampled" in str(sv.failures(runs))
    with pytest.raises(sv.InputError, match="twice"):
        sv.read_runs(rows.assign(weight=2), keep_rates={"succeeded": 0.5})


def test_claims_beside_verified_success():
    verified = [True] * 60 + [False] * 20 + [None] * 20
    runs = runs_of(
        *[("ok", 600, 1)] * 90,
        *[("failed", 600, 1)] * 10,
        verified=verified,
        evaluator=[True, False, None, None] * 25,
    )
    rate = sv.success_rate(runs)
    assert [rate.claimed, rate.verified, rate.false_claims, rate.estimate] == pytest.approx(
        [0.9, 0.6, 0.25, 0.675]
    )
    assert (rate.counts["open"], rate.stuck) == (10, 0)
    assert sv.failures(runs).flags.loc[0, ["column", "rate", "seen"]].tolist() == [
        "evaluator",
        0.5,
        0.5,
    ]


def test_the_ledger():
    rate = sv.success_rate(LEDGER)
    assert [
        rate.naive,
        rate.terminal,
        rate.started,
        rate.best_case,
        rate.estimate,
    ] == pytest.approx([0.9, 0.75, 0.72, 0.76, 0.72])
    assert rate.tax == pytest.approx(0.18) == sum(rate.tax_by_cause.values())
    assert rate.tax_by_cause == pytest.approx(
        {"timed_out": 0.15 * 5 / 8, "aborted": 0.15 * 3 / 8, "open": 0.03, "unrecorded": 0}
    )
    fresh = sv.success_rate(LEDGER.at(LEDGER.table.started_at.max() + pd.Timedelta(seconds=5)))
    assert (rate.stuck, fresh.stuck) == (2, 0)
    assert [fresh.estimate, fresh.age_gate, rate.age_gate] == pytest.approx([0.75, 0.75, 0.72])


def test_quick_failures_do_not_prove_that_the_rest_have_hung():
    """Most runs fail at once, and the others need an hour, which none has had."""
    rate = sv.success_rate(runs_of(*[("failed", 9, 0.2)] * 600, *[("running", 9, None)] * 400))
    assert (rate.too_early, rate.stuck) == (True, 0)
    assert rate.low < 0.01 and rate.high > 0.4


def test_rounding_does_not_decide_whether_exactly_half_hung_is_too_early():
    for pairs in range(3, 20):
        ended = [("ok", 6000 + n, 1 + n / 60) for n in range(pairs)]
        hung = [("running", 6000 + n, None) for n in range(pairs)]
        assert not sv.success_rate(runs_of(*ended, *hung)).too_early, pairs
