"""The rates in each period, and the changes in them."""

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, runs_of
from support.histories import (
    WITHOUT_A_CHANGE,
    a_shift_in_the_mix,
    arrivals,
    counted,
    daily_alarms,
    day_of,
    history,
    on_day,
    step,
)

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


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


def rng(seed=0):
    return np.random.default_rng(seed)


def days_of(found):
    return [day_of(at) for at in found.changes["at"]]


def test_a_step_is_dated_within_a_day():
    dated = held = 0
    for seed in range(10):
        on = 4 + 2.5 * seed
        found = sv.trend(step(rng(seed), on), period="7d")
        assert found.alarm
        dated += abs(day_of(found.regression["at"]) - on) <= 1
        held += found.regression["low"] <= -0.08 <= found.regression["high"]
    assert dated >= 9 and held >= 8


@pytest.mark.parametrize("make", WITHOUT_A_CHANGE)
def test_no_change_is_seen_where_there_is_none(make):
    found = [sv.trend(make(rng(seed)), period="7d") for seed in range(8)]
    assert sum(len(trend.changes) > 0 for trend in found) <= 1
    assert list(found[0].changes)[:5] == ["at", "before", "after", "low", "high"]


def test_a_shift_in_the_mix_is_named_as_one():
    found = sv.trend(a_shift_in_the_mix(rng()))
    assert not found.alarm and day_of(found.mix_shifted_at) == pytest.approx(20, abs=1)
    assert "mix of workflows" in str(found)


def test_a_label_that_switched_with_a_change_is_named():
    found = sv.trend(step(rng(), 20, model=lambda day: np.where(day < 20, "large", "small")))
    assert found.changes["switched"].tolist() == ["model"]
    assert "when the model changed" in found.sentences()[0]


@pytest.mark.parametrize(
    "model",
    [
        lambda day: np.where(np.arange(len(day)) % 2, "large", "small"),
        lambda day: (4 * day).astype(int).astype(str),
    ],
    ids=["side by side", "a new label every six hours"],
)
def test_labels_that_did_not_switch_with_a_change_are_not_named(model):
    assert sv.trend(step(rng(), 20, model=model)).changes["switched"].tolist() == [None]


def test_a_change_has_its_rates_its_cost_and_its_deploy():
    runs = step(rng(), 20, version=lambda day: np.select([day < 8, day < 20], ["a", "b"], "c"))
    found = sv.trend(runs)
    (change,) = found.changes.itertuples()
    assert (change.before, change.after) == pytest.approx((0.9, 0.82), abs=0.015)
    assert change.lost == pytest.approx(0.08 * 4000, rel=0.2)
    assert change.deploy == "c" and "when c was deployed" in found.sentences()[0]


@pytest.mark.parametrize("period", ["1s", "6h"])
def test_a_deploy_is_named_despite_an_early_canary_or_a_coarse_clock(period):
    random = rng()
    day = arrivals(random)
    version = np.where(day > 20.02, "new", "old")
    version[[0, 3000]] = "new"
    runs = history(random, day, np.where(day > 20.02, 0.3, 0.9), version=version)
    assert sv.trend(counted(runs, period)).changes["deploy"].tolist() == ["new"]


def test_a_deploy_on_another_day_is_not_named():
    found = sv.trend(step(rng(), 20, version=lambda day: np.where(day < 17, "a", "b")))
    assert found.changes["deploy"].tolist() == [None]


def test_an_alarm_stays_from_day_to_day():
    for seed in range(3):
        alarms = daily_alarms(step(rng(seed), 10), range(11, 31, 2))
        assert alarms == sorted(alarms) and alarms[2]


def test_an_alarm_outlives_some_of_its_evidence():
    """Every 10th run fails, then every 5th, and then every 7th, which alone is no clear change."""
    number = np.arange(3000)
    day = number / 100
    every = np.select([day < 6, day < 11], [10, 5], 7)
    runs = history(rng(), day, number % every > 0)
    assert daily_alarms(runs, range(14, 31, 4)) == [True] * 5


def test_a_drop_no_longer_holds_once_the_rate_is_back():
    """The recovery is too recent to be dated as a change of its own."""
    number = np.arange(2400)
    day = number / 100
    every = np.where((day >= 18) & (day < 21), 5, 10)
    found = sv.trend(history(rng(), day, number % every > 0))
    assert found.changes["holds"].tolist() == [False] and not found.alarm


@pytest.mark.parametrize(("first", "last", "rate"), [(10, 20, 0.8), (14, 17, 0.7)])
def test_a_drop_that_recovered_is_no_alarm(first, last, rate):
    random = rng()
    day = arrivals(random)
    found = sv.trend(history(random, day, np.where((day > first) & (day < last), rate, 0.92)))
    assert days_of(found) == pytest.approx([first, last], abs=0.5)
    assert not found.alarm and found.regression is None
    assert "recovered" in str(found)


def test_a_drop_that_partly_recovered_is_still_an_alarm():
    random = rng()
    day = arrivals(random)
    found = sv.trend(history(random, day, np.select([day < 10, day < 20], [0.95, 0.6], 0.85)))
    assert found.changes["alarm"].tolist() == [True, False]
    assert found.regression["lost"] == pytest.approx(4000 * 0.35 + 4000 * 0.1, rel=0.1)


@pytest.mark.parametrize("step_on", [15, np.inf])
def test_last_nights_outage_neither_makes_a_change_nor_hides_one(step_on):
    random = rng()
    day = arrivals(random)
    chance = np.select([(day > 29.5) & (day < 29.8), day > step_on], [0.0, 0.82], 0.9)
    found = sv.trend(history(random, day, chance))
    assert days_of(found) == pytest.approx([] if np.isinf(step_on) else [15], abs=1)


def test_waves_of_aborts_do_not_hide_a_rise_in_failures():
    random = rng()
    day = arrivals(random)
    aborted = random.random(len(day)) < random.uniform(0, 0.5, 30)[day.astype(int)]
    chance = np.where(day < 22, 0.96, 0.9) * ~aborted
    found = sv.trend(history(random, day, chance, np.where(aborted, "aborted", "failed")))
    assert found.regression["among"] == "not_aborted"
    assert day_of(found.regression["at"]) == pytest.approx(22, abs=1)
    assert found.sentences()[0].startswith("Among runs that were not aborted")


def test_young_open_runs_make_no_change():
    work = Workload(median=1200, abort=0.15, fail=0.02, hang=0.1)
    for seed in range(4):
        assert sv.trend(simulate(6000, 12, work, ramp=30, seed=seed).runs).changes.empty


def test_a_slight_drop_in_very_many_runs_is_no_alarm():
    hours = np.arange(720)
    failed = rng().binomial(10_000, np.where(hours < 400, 0.1, 0.104))
    counts = pd.DataFrame(
        {
            "started_at": on_day(np.tile(hours, 2) / 24),
            "status": np.repeat(["failed", "succeeded"], 720),
            "count": np.append(failed, 10_000 - failed),
            "duration_s": 60,
        }
    )
    found = sv.trend(sv.read_runs(counts))
    assert days_of(found) == pytest.approx([400 / 24], abs=0.5)
    assert not found.alarm


def test_counts_give_the_changes_that_rows_do():
    runs = step(rng(), 20, workflow=lambda day: np.arange(len(day)) % 3)
    rows = sv.trend(runs).regression
    counts = sv.trend(counted(runs)).regression
    assert abs(rows["at"] - counts["at"]) < pd.Timedelta(hours=6)
    figures = ["before", "after", "low", "high"]
    assert counts[figures].tolist() == pytest.approx(rows[figures].tolist(), abs=0.003)


def test_a_drop_is_not_taken_for_jobs_failing_together():
    day = np.arange(2000) / 67
    runs = history(rng(), day, np.arange(2000) % np.where(day < 15, 20, 2) > 0, job_id=day // 3)
    assert days_of(sv.trend(runs)) == pytest.approx([15], abs=0.5)


def test_sampled_successes_are_weighted():
    runs = step(rng(), 15)
    table = runs.table[["status", "started_at", "ended_at"]]
    kept = table[(table.status != "succeeded") | (rng(1).random(len(table)) < 0.1)]
    (change,) = sv.trend(sv.read_runs(kept, keep_rates={"succeeded": 0.1})).changes.itertuples()
    assert change.low < -0.08 < change.high
    assert change.lost == pytest.approx(0.08 * 6000, rel=0.3)


def test_a_period_is_printed_with_its_dates():
    rows = [("ok", 60 * 24 * 10, 1)] * 30 + [("ok", 60, 1)] * 30
    found = sv.trend(runs_of(*rows), period="7d")
    assert "from 2026-10-19 00:00 to 2026-10-19 12:00 UTC" in found.sentences()[0]


def test_groups_share_one_period_and_are_drawn_as_lines():
    random = rng()
    day = arrivals(random)
    workflow = np.where((day > 29) & (random.random(len(day)) < 0.2), "new", "old")
    found = sv.trend(history(random, day, 0.9, workflow=workflow), by="workflow")
    assert found["new"].period == found["old"].period == 86400
    lines = {line.get_label().split()[0]: line for line in found.plot().get_lines()}
    assert len(lines["old"].get_xdata()) == 30 and len(lines["new"].get_xdata()) == 1


def test_without_times_there_is_no_rate_and_no_budget():
    runs = sv.read_runs(pd.DataFrame({"status": ["ok", "failed", "running"] * 30}))
    found = sv.trend(runs, target=0.9)
    assert "%" not in " ".join(found.sentences()) and found.changes.empty


def test_while_it_is_too_early_there_is_no_rate_and_no_budget():
    rows = [("failed", 10, 0.1)] * 10 + [("running", 9.5, None)] * 90
    found = sv.trend(runs_of(*rows), target=0.9)
    assert [sentence[:17] for sentence in found.sentences()] == ["Too early to tell"]
    assert f"{found.budget_used:.1%}" not in found._repr_html_()
