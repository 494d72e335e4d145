"""The success rate and completion times against hand counts, properties and simulations with a known truth."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from intervals import study
from support.exports import NOON, runs_of
from support.scenarios import MIX, SCENARIOS

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

LEDGER = sv.read_runs(sv.example("ledger"))


def figures(runs):
    rate = sv.success_rate(runs)
    return pytest.approx([rate.estimate, rate.low, rate.high], abs=1e-9)


def random_rows(seed, groups=True):
    rng = np.random.default_rng(seed)
    size = rng.integers(3, 200)
    status = rng.choice(
        ["ok", "failed", "timeout", "killed", "running", "queued"],
        size,
        p=rng.dirichlet([4, 1, 1, 1, 2, 0.3]),
    )
    duration = np.where(
        status == "queued", np.nan, rng.lognormal(2, rng.uniform(0.2, 2), size).round()
    )
    rows = pd.DataFrame({"status": status, "duration": duration})
    rows.loc[0] = "ok", 5.0
    return rows.assign(workflow=rng.choice(list("abc"), size)) if groups and seed % 2 else rows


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


@pytest.mark.parametrize(
    ("successes", "low", "high"), [(50, 0.928652, 1), (36, 0.583349, 0.825258), (0, 0, 0.071348)]
)
def test_with_no_open_runs_the_interval_is_wilsons(successes, low, high):
    rate = sv.success_rate(
        runs_of(*[("ok", 9, 1)] * successes, *[("failed", 9, 1)] * (50 - successes))
    )
    assert [rate.estimate, rate.low, rate.high] == pytest.approx(
        [successes / 50, low, high], abs=1e-6
    )


def test_the_ledgers_open_runs_only_lose_hope():
    start = LEDGER.table.started_at.max()
    rates = [
        sv.success_rate(LEDGER.at(start + pd.Timedelta(minutes=m))).estimate
        for m in (59, 61, 70, 120)
    ]
    assert rates == pytest.approx([0.72] * 4)


def test_young_runs_do_not_narrow_the_interval():
    rate = sv.success_rate(runs_of(*[("ok", 60, 10)] * 50, *[("running", 1, None)] * 40))
    assert rate.low <= 0.928653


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


@pytest.mark.parametrize("seed", range(40))
def test_properties(seed):
    rows = random_rows(seed)
    rate = sv.success_rate(sv.read_runs(rows))
    assert rate.started - 1e-12 <= rate.estimate <= rate.best_case + 1e-12
    assert 0 <= rate.low <= rate.estimate <= rate.high <= 1 and rate.low < rate.high
    mine = [rate.estimate, rate.low, rate.high]
    assert mine == figures(sv.read_runs(rows.sample(frac=1, random_state=seed)))
    assert mine == figures(sv.read_runs(rows.assign(duration=rows.duration * 3600)))
    assert mine == figures(sv.read_runs(rows.value_counts(dropna=False).reset_index()))


@pytest.mark.parametrize("seed", range(20))
def test_successes_plus_chances_are_aalen_johansen(seed):
    rows = random_rows(seed, groups=False).dropna()
    rows.loc[-1] = (
        "failed",
        rows.duration.max() + 1,
    )  # the oldest run has ended, so there is no tail
    runs = sv.read_runs(rows)
    curve = (
        sv.cumulative_incidence(runs.table.duration, runs.table.outcome).to_frame().cif_succeeded
    )
    assert sv.success_rate(runs).estimate == pytest.approx(curve.iloc[-1])


def test_every_answer_sums_the_same_chances():
    runs = simulate(1500, 3, MIX, ramp=10, deploy=1, queue=30).runs
    rate, chances = sv.success_rate(runs), sv.open_runs(runs).to_frame().p_success.sum()
    assert rate.estimate * 1500 == pytest.approx(rate.counts["succeeded"] + chances)
    assert sv.forecast(runs).expected == pytest.approx(chances)
    assert sv.failures(runs).lost == pytest.approx(1 - rate.estimate)
    for frame in (sv.success_rate(runs, by="version").to_frame(), sv.trend(runs).to_frame()):
        assert np.average(frame.estimate, weights=frame.runs) == pytest.approx(rate.estimate)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_interval_holds_the_truth(name):
    """A quick look. benchmarks/intervals.py measures it properly."""
    assert study(SCENARIOS[name], range(30)).held.sum() >= 26


def test_a_batch_launched_at_once_is_too_early_and_not_stuck():
    runs, _ = SCENARIOS["a batch launched at once"](0)
    rate = sv.success_rate(runs)
    assert (rate.too_early, rate.stuck) == (True, 0)
    assert str(rate).startswith("Too early to tell")
    assert np.isnan(sv.completion_times(runs).quantile(0.5))


def test_nothing_has_ended():
    rate = sv.success_rate(runs_of(("running", 5, None), ("running", 2, None)))
    assert np.isnan(rate.estimate) and (rate.low, rate.high, rate.too_early) == (0, 1, True)


def test_runs_of_one_job_count_as_one_piece_of_evidence():
    rows = [("ok" if job % 4 else "failed", 9, 1) for job in range(12) for _ in range(20)]
    alone, together = (
        sv.success_rate(runs_of(*rows)),
        sv.success_rate(runs_of(*rows, job_id=np.arange(240) // 20)),
    )
    assert together.high - together.low > 4 * (alone.high - alone.low)
    assert together.approximate and not alone.approximate


def test_a_group_of_jobs_in_which_nothing_has_ended():
    runs = runs_of(
        *[("ok", 60, 9)] * 4,
        *[("running", 5, None)] * 4,
        job_id=list("aabbccdd"),
        version=list("11112222"),
    )
    assert sv.success_rate(runs, by="version")["2"].too_early


def test_a_recent_change_is_mentioned():
    assert "recent runs do worse" in str(
        sv.success_rate(simulate(3000, 24, deploy=2, after={"fail": 0.3}).runs)
    )
    assert "recent" not in str(sv.success_rate(simulate(3000, 24).runs))


def test_completion_times_undo_the_flattery_of_finished_runs():
    work = Workload(hang=0, spread=0.8)
    times = sv.completion_times(simulate(40_000, 3, work, ramp=3000, seed=1).runs)
    row = times.to_frame().query("outcome == 'succeeded' and quantile == 0.9").iloc[0]
    truth = work.median * np.exp(work.spread * NormalDist().inv_cdf(0.9))
    assert row.finished_only < 0.9 * truth
    assert row.low < truth < row.high < 1.1 * row.low
    assert times.success_within("5min") == pytest.approx(work.truth / 2, abs=0.01)


def test_completion_times_of_settled_runs_are_plain_quantiles():
    seconds = LEDGER.table.duration[LEDGER.table.outcome == "succeeded"]
    times = sv.completion_times(LEDGER)
    assert times.quantile(0.9) == np.quantile(seconds, 0.9, method="inverted_cdf")
    assert times.quantile(0.5, "timed_out") == 3600
    assert times.success_within(pd.Timedelta(days=9)) == pytest.approx(0.72)
    assert times.as_of == NOON


def test_a_few_runs_of_a_new_slow_workflow_are_not_dead():
    rows = [("ok", 600, 0.5)] * 100 + [("running", 300, None)] * 5 + [("running", 10, None)] * 10
    runs = runs_of(*rows, workflow=["quick"] * 105 + ["new"] * 10)
    assert (sv.success_rate(runs).stuck, sv.forecast(runs).high) == (5, 10)


@pytest.mark.parametrize("limit_known", [True, False])
def test_timeouts_that_wrote_no_end(limit_known):
    fleet = simulate(20_000, 1, Workload(timeout=450, hang=0), ramp=30)
    rows = fleet.export.assign(
        ended_at=fleet.export.ended_at.mask(fleet.export.status == "timed_out")
    )
    rate = sv.success_rate(sv.read_runs(rows, columns=None if limit_known else {"timeout": None}))
    assert rate.low < fleet.truth < rate.high
