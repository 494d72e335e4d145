"""The estimate against its properties, and against simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, export, runs_of
from support.scenarios import DEPENDENT, MIX, SCENARIOS
from support.studies import study_rate

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

#: A little over each scenario's mean width in docs/benchmarks.md.
WIDEST = {
    "steady": 0.041,
    "ramping": 0.043,
    "40 runs": 0.233,
    "99% success": 0.014,
    "window shorter than the timeout": 0.29,
    "long tail": 0.06,
    "long tail with hangs": 0.126,
    "a changed mix of workflows": 0.18,
    "one zombie in a short window": 0.288,
    "one slow success in a short window": 0.288,
    "a batch launched at once": 0.99,
    "one success in twenty kept": 0.025,
}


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
    """An interval that holds only 85% of the time would fail each scenario 19 times in 20."""
    found = study_rate(SCENARIOS[name], range(100))
    assert found.held.sum() >= 91
    assert found.width.mean() < WIDEST[name]


@pytest.mark.parametrize("name", DEPENDENT)
def test_the_interval_holds_when_runs_fail_together(name):
    found = study_rate(DEPENDENT[name], range(100))
    assert found.held.sum() >= 88
    assert found.width.mean() < 0.11


def test_young_runs_do_not_narrow_the_interval():
    rate = sv.success_rate(runs_of(*[("ok", 60, 10)] * 50, *[("running", 1, None)] * 40))
    assert rate.low <= 0.928653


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


def test_runs_of_one_job_count_as_one_piece_of_evidence():
    rows = [("ok" if job % 4 else "failed", 9, 1) for job in range(12) for _ in range(20)]
    alone, together = (
        sv.success_rate(runs_of(*rows)),
        sv.success_rate(runs_of(*rows, job_id=np.arange(240) // 20)),
    )
    assert together.high - together.low > 4 * (alone.high - alone.low)
    assert together.approximate and not alone.approximate


@pytest.mark.parametrize("limit_known", [True, False])
def test_timeouts_that_wrote_no_end(limit_known):
    fleet = simulate(20_000, 1, Workload(timeout=450, hang=0), ramp=30)
    rows = fleet.export.assign(
        ended_at=fleet.export.ended_at.mask(fleet.export.status == "timed_out")
    )
    rate = sv.success_rate(sv.read_runs(rows, columns=None if limit_known else {"timeout": None}))
    assert rate.low < fleet.truth < rate.high


def test_a_sampler_may_have_dropped_the_slowest_success():
    """Thirty open runs are older than the three successes kept, each of which stands for fifty."""
    rows = [("ok", 60, 5)] * 3 + [("failed", 60, 2)] * 20 + [("running", 12, None)] * 30
    sampled = sv.read_runs(export(*rows), as_of=NOON, keep_rates={"succeeded": 0.02})
    assert sv.forecast(sampled).high == 30
    assert sv.forecast(runs_of(*rows[:3] * 50, *rows[3:])).high == 0


def test_the_interval_with_launched_is_that_of_all_the_launched_runs():
    """If 100 of 200 wrote a row and all of those succeeded, half of 200 succeeded."""
    rate = sv.success_rate(runs_of(*[("ok", 9, 1)] * 100), launched=200)
    assert [rate.low, rate.high] == pytest.approx([0.431, 0.569], abs=0.005)


def test_jobs_that_all_succeeded_count_once_each():
    rate = sv.success_rate(runs_of(*[("ok", 9, 1)] * 500, job_id=np.arange(500) // 50))
    assert rate.low == pytest.approx(0.722467, abs=1e-6)  # Wilson's, for 10 of 10


def test_a_sampler_that_kept_no_success_does_not_prove_that_there_were_none():
    rows = export(*[("failed", 9, 1)] * 100, *[("killed", 9, 1)] * 2)
    rate = sv.success_rate(sv.read_runs(rows, keep_rates={"aborted": 0.02}))
    assert rate.high == pytest.approx(0.489891, abs=1e-6)  # Wilson's, for 0 of 200 / 50
