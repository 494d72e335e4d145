"""Completion times."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, export, runs_of

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

LEDGER = sv.read_runs(sv.example("ledger"))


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


def test_quantile_takes_a_list():
    times = sv.completion_times(LEDGER)
    assert times.quantile(np.array([0.5, 0.95])) == [times.median, times.p95]
    with pytest.raises(sv.InputError):
        times.quantile([0.5, 95])


def test_a_deadline_counts_the_queue():
    # Traffic grows so fast that over a third of the runs are still queued or running.
    work = Workload(median=200, spread=0.5, hang=0)
    fleet = simulate(20_000, 3, work, ramp=300, queue=900, seed=1)
    assert (fleet.export.status == "queued").mean() > 0.25
    rng = np.random.default_rng(0)
    running = rng.lognormal(np.log(200), 0.5, 400_000)
    end_to_end = running + rng.exponential(900, 400_000)

    times = sv.completion_times(fleet.runs)
    low, high = times.interval_within("10min")
    assert low < work.truth * (end_to_end <= 600).mean() < high < low + 0.04
    assert low < times.success_within("10min") < high
    from_start = times.success_within("10min", clock="run")
    assert from_start == pytest.approx(work.truth * (running <= 600).mean(), abs=0.01)

    assert [times.queue_median, times.queue_p95] == pytest.approx(900 * np.log([2, 20]), rel=0.05)
    assert times.quantile([0.5, 0.95], clock="end_to_end") == pytest.approx(
        np.quantile(end_to_end, [0.5, 0.95]), rel=0.05
    )
    queue = times.waiting.query("clock == 'queue' and quantile == 0.5").iloc[0]
    assert queue.finished_only < 0.8 * queue.seconds
    assert "wait in the queue" in str(times)


def test_a_wait_that_most_runs_have_not_finished_is_not_stated():
    rows = export(*[("ok", 50, 1)] * 10, *[("queued", np.nan, None)] * 30)
    rows["created_at"] = NOON - pd.Timedelta(minutes=55)
    times = sv.completion_times(sv.read_runs(rows, as_of=NOON))
    assert np.isnan(times.queue_median) and "Most runs wait" in str(times)
    assert times.success_within("30min") == pytest.approx(0.25)
    assert np.isnan(times.success_within("2h"))


def test_another_clock_needs_creation_times():
    times = sv.completion_times(LEDGER)
    assert np.isnan(times.queue_median) and "queue" not in str(times)
    with pytest.raises(sv.InputError, match="created"):
        times.quantile(0.5, clock="queue")
    with pytest.raises(sv.InputError, match="Unknown clock"):
        times.success_within("1h", clock="queue")


@pytest.mark.parametrize("alike", ["in one job", "in one spell"])
def test_intervals_allow_for_runs_that_take_like_times(alike):
    held = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        group = np.arange(1000) // 25
        if alike == "in one job":
            group = rng.permutation(group)
        minutes = np.exp(rng.normal(size=40)[group] + rng.normal(0, 0.3, 1000))
        rows = export(*zip(["ok"] * 1000, 9000 - np.arange(1000), minutes, strict=True))
        if alike == "in one job":
            rows["job_id"] = group
        times = sv.completion_times(sv.read_runs(rows, as_of=NOON))
        median = times.to_frame().iloc[0]
        low, high = times.interval_within("1min")
        held.append([median.low <= 60 <= median.high, low <= 0.5 <= high])
    assert (np.mean(held, axis=0) >= 0.85).all()


def test_the_table_has_no_idle_column_and_no_unit_in_a_heading():
    settled = sv.completion_times(LEDGER)._repr_html_()
    assert "finished only" not in settled and "seconds" not in settled
    assert "finished only" in sv.completion_times(simulate(500, 1, ramp=30).runs)._repr_html_()


@pytest.mark.parametrize("question", [sv.completion_times, sv.cumulative_incidence])
def test_groups_are_drawn_as_success_against_time(question):
    hasty = [("ok", 900, 1)] * 10 + [("failed", 900, 1)] * 30
    careful = [("ok", 900, 10)] * 36 + [("failed", 900, 10)] * 4
    lucky = [("ok", 900, 1)] * 2
    model = ["hasty"] * 40 + ["careful"] * 40 + ["lucky"] * 2 + ["untimed"]
    runs = runs_of(*hasty, *careful, *lucky, ("ok", np.nan, None), model=model)

    ax = question(runs, by="model").plot()
    heights = {line.get_label().split()[0]: line.get_ydata()[-1] for line in ax.lines}
    assert heights == pytest.approx({"lucky": 1, "careful": 0.9, "hasty": 0.25, "untimed": 0})
    assert "25.0% for hasty to 90.0% for careful" in ax.get_title("left").replace("\n", " ")


def test_curves_by_group_are_each_groups_own():
    fleet = sv.read_runs(sv.example("fleet"))
    alone = sv.cumulative_incidence(fleet.query("workflow == 'crawl'"))
    grouped = sv.cumulative_incidence(fleet, by="workflow")
    pd.testing.assert_frame_equal(grouped["crawl"].to_frame(), alone.to_frame())
    with pytest.raises(sv.InputError, match="by="):
        sv.cumulative_incidence(fleet, "workflow")
    with pytest.raises(sv.InputError, match="read_runs"):
        sv.cumulative_incidence([1], ["failed"], by="workflow")
