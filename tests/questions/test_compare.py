"""Whether one group is worse than another."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, runs_of
from support.scenarios import DEPENDENT, MIX, deploy, placebo

import survivorship as sv
from survivorship.estimation import recency
from survivorship.teaching.fleet import Workload, simulate


def test_a_bad_deploy_is_worse_and_a_harmless_one_is_not():
    bad = [sv.compare(deploy({"hang": 0.2}, 300, seed), by="version") for seed in range(15)]
    assert {(found.verdict, found.moved) for found in bad} == {("worse", "open")}
    harmless = [sv.compare(deploy({}, 300, seed), by="version") for seed in range(15)]
    assert sum(found.verdict == "worse" for found in harmless) <= 1
    assert "v2 is worse than v1" in sv.report(deploy({"hang": 0.2}, 300, 0)).alarms[0]


def test_labels_are_ordered_by_time_and_not_by_name():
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
    # Without the workflows the drop is plain, though a steady drift may pass for a swing.
    for found in (sv.compare(runs, by="version") for runs in blind):
        assert found.difference < -0.05 and (found.verdict == "worse" or found.doubt == "swings")


def test_many_harmless_groups_raise_no_alarm():
    rows = simulate(20_000, seed=4).export.assign(version=np.arange(20_000) % 100)
    verdicts = sv.compare(sv.read_runs(rows), by="version").to_frame().verdict
    assert not verdicts.isin(["worse", "better"]).any()


def settled(succeeds, **columns):
    """Runs that have all ended, a minute apart."""
    start = NOON - pd.to_timedelta(np.arange(len(succeeds), 0, -1) + 1, unit="min")
    status = np.where(succeeds, "ok", "failed")
    return sv.read_runs(
        pd.DataFrame({"status": status, "started_at": start, "duration_s": 30, **columns})
    )


def versions(*parts, seed=0):
    """Settled runs from (version, runs, rate), in that order."""
    names, sizes, rates = zip(*parts, strict=True)
    succeeds = np.random.default_rng(seed).random(sum(sizes)) < np.repeat(rates, sizes)
    return settled(succeeds, version=np.repeat(names, sizes))


@pytest.mark.parametrize("name", DEPENDENT)
def test_a_placebo_is_seldom_blamed_when_runs_fail_together(name):
    """Taking the runs to be independent blames about a fifth of these."""
    rng = np.random.default_rng(0)
    fleets = [DEPENDENT[name](seed)[0] for seed in range(40)]
    found = [sv.compare(placebo(runs, rng), by="version") for runs in fleets * 3]
    assert np.mean([each.verdict == "worse" for each in found]) <= 0.08
    swing = next(each for each in found if each.doubt == "swings" and each.difference < 0)
    assert "v2 is below v1, but within this history's usual swings" in str(swing)
    harmful = [sv.compare(placebo(runs, rng, lost=0.25), by="version") for runs in fleets]
    assert np.mean([each.verdict == "worse" for each in harmful]) >= 0.65


def test_runs_of_one_job_are_one_piece_of_evidence():
    rng = np.random.default_rng(0)
    job = rng.permutation(2000) // 20
    succeeds = (rng.random(100) < 0.7)[job]
    alone = sv.compare(settled(succeeds, version=job % 2), by="version")
    together = sv.compare(settled(succeeds, version=job % 2, job_id=job), by="version")
    assert (together.high - together.low) / (alone.high - alone.low) == pytest.approx(
        np.sqrt(20), rel=0.1
    )


@pytest.mark.parametrize("column", ["workflow", "model"])
def test_a_shift_in_the_mix_of_many_labels_is_no_difference(column):
    """The first 30 labels are the largest. v2 has more of the hard ones among the rest."""
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        is_new = np.arange(8000) >= 4000
        is_hard = rng.random(8000) < np.where(is_new, 0.8, 0.2)
        rare = rng.integers(30, 130, 8000) + 100 * is_hard
        label = np.where(rng.random(8000) < 0.5, rng.integers(0, 30, 8000), rare)
        succeeds = rng.random(8000) < np.where(label >= 130, 0.5, 0.95)
        found.append(sv.compare(settled(succeeds, version=is_new, **{column: label}), "version"))
    assert sum(each.verdict == "worse" for each in found) <= 1
    assert abs(np.mean([each.difference for each in found])) < 0.01


def test_a_version_that_brings_a_new_model_is_still_compared():
    runs = versions(("v1", 500, 0.95), ("v2", 500, 0.7))
    model = np.repeat(["old", "new"], [502, 498])
    found = sv.compare(sv.read_runs(runs.table.assign(model=model)), by="version")
    assert (found.verdict, found.to_frame().matched[0]) == ("worse", 1)


def test_many_small_workflows_with_runs_in_flight_favour_no_version():
    def difference(seed, after):
        runs = deploy(after, 1200, seed)
        workflow = np.random.default_rng(seed).integers(0, 200, len(runs))
        return sv.compare(sv.read_runs(runs.table.assign(workflow=workflow)), "version").difference

    assert abs(np.mean([difference(seed, {}) for seed in range(12)])) < 0.012
    assert np.mean([difference(seed, {"hang": 0.2}) for seed in range(4)]) < -0.06


def test_a_slower_version_is_not_worse_once_its_runs_have_had_time():
    work = Workload(hang=0.06)
    fleets = [simulate(4000, 12, work, deploy=3, after={"median": 900}, seed=s) for s in range(10)]
    assert abs(np.mean([sv.compare(fleet.runs, "version").difference for fleet in fleets])) < 0.012


@pytest.mark.parametrize("lost", ["fail", "hang"])
def test_a_faster_version_that_loses_more_is_not_better(lost):
    work = Workload(median=1200, fail=0.05, abort=0, hang=0.05)
    after = {"median": 200, lost: 0.25}
    fleets = [simulate(6000, 6, work, deploy=0.25, after=after, seed=seed) for seed in range(10)]
    found = [sv.compare(fleet.runs, by="version") for fleet in fleets]
    assert "better" not in {each.verdict for each in found}
    assert any("may only be faster" in str(each) for each in found)


def test_a_canary_run_does_not_reverse_the_order():
    found = sv.compare(versions(("v2", 1, 1), ("v1", 500, 0.95), ("v2", 500, 0.7)), by="version")
    assert (found.label, found.baseline, found.verdict) == ("v2", "v1", "worse")


def test_one_run_of_a_newer_version_does_not_hide_the_one_before():
    runs = versions(("v1", 500, 0.95), ("v2", 500, 0.7), ("v3", 1, 1))
    found = sv.compare(runs, by="version")
    assert (found.label, found.verdict) == ("v2", "worse")
    assert "v2 is worse than v1" in sv.report(runs).alarms[0]


def test_a_few_runs_that_all_fail_are_not_passed_over():
    runs = versions(("v1", 500, 0.95), ("v2", 500, 0.95), ("v3", 12, 0))
    assert "v3 is worse than v2" in str(sv.compare(runs, by="version"))
    assert "v3 is worse than v2" in sv.report(runs).alarms[0]


def test_the_baseline_is_the_version_before_unless_it_is_given():
    runs = versions(("v1", 800, 0.7), ("v2", 800, 0.95), ("v3", 800, 0.8))
    found = sv.compare(runs, by="version")
    assert (found.label, found.baseline, found.verdict) == ("v3", "v2", "worse")
    assert found.runs_at_stake == pytest.approx(0.15 * 800, rel=0.2)
    assert "v3 is worse than v2" in sv.report(runs).alarms[0]
    found = sv.compare(runs, by="version", baseline="v1")
    assert (found.label, found.baseline, found.verdict) == ("v3", "v1", "better")
    with pytest.raises(sv.InputError, match="v1"):
        sv.compare(runs, by="version", baseline="v0")


def test_labels_that_run_side_by_side_are_each_set_against_the_rest():
    rng = np.random.default_rng(0)
    model = rng.choice(list("abcde"), 4000)
    succeeds = rng.random(4000) < np.where(model == "c", 0.7, 0.9)
    found = sv.compare(settled(succeeds, model=model), by="model")
    assert (found.label, found.baseline, found.verdict) == ("c", "the rest", "worse")
    assert found.difference == pytest.approx(
        succeeds[model == "c"].mean() - succeeds[model != "c"].mean()
    )
    assert len(found.to_frame()) == 5 and "(c)" in str(found)


def test_two_agents_on_the_same_tasks_are_paired():
    """McNemar's standard error is that of the differences within tasks."""
    rng = np.random.default_rng(0)
    first = rng.random(500) < 0.5
    second = first ^ (rng.random(500) < 0.08)
    runs = settled(
        np.append(first, second), model=np.repeat(["a", "b"], 500), workflow=[*range(500)] * 2
    )
    found = sv.compare(runs, by="model")
    differences = second.astype(int) - first
    assert found.difference == pytest.approx(differences.mean())
    width = 2 * 1.96 * differences.std(ddof=1) / np.sqrt(500)
    assert width < found.high - found.low < 1.2 * width


def test_settled_runs_are_too_few_and_not_too_early():
    found = sv.compare(versions(("v1", 40, 0.8), ("v2", 40, 0.8)), by="version")
    assert (found.verdict, found.doubt) == ("too_early", "few_runs")
    assert "too few runs" in str(found).lower()
    assert "too early" not in (str(found) + found._repr_html_()).lower()


def test_a_sure_difference_that_is_tiny_raises_no_alarm():
    runs = versions(("v1", 100_000, 0.95), ("v2", 100_000, 0.945))
    found = sv.compare(runs, by="version")
    assert found.high < 0 and found.verdict == "no_difference"
    assert sv.compare(runs, by="version", margin=0.005).verdict == "worse"


def test_two_jobs_a_side_are_little_evidence():
    job = np.arange(400) % 4
    verdicts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        succeeds = rng.random(400) < rng.beta(4, 2, 4)[job]
        verdicts.append(
            sv.compare(settled(succeeds, version=job % 2, job_id=job), "version").verdict
        )
    assert verdicts.count("worse") + verdicts.count("better") <= 4


def test_runs_that_only_borrow_their_chances_show_no_likeness():
    """Each of v2's workflows has a few runs, half of which have only just begun."""
    old = [("ok", 900, 10)] * 2000
    new = [("ok", 60, 10)] * 200 + [("running", 1, None)] * 200
    runs = runs_of(*old, *new, version=["v1"] * 2000 + ["v2"] * 400, workflow=[*range(100)] * 24)
    assert sv.compare(runs, by="version").doubt == "open_runs"


def test_claims_that_await_verification_widen_a_comparison():
    verified = [True] * 900 + [False] * 100 + [True] * 4 + [False] + [None] * 995
    runs = runs_of(*[("ok", 9, 1)] * 2000, verified=verified, version=np.repeat(["a", "b"], 1000))
    assert sv.compare(runs, by="version").low < -0.25


def test_a_young_groups_last_run_does_not_speak_for_all_its_open_ones():
    def rate_if_the_last_run(status):
        old = [("ok", 900, 30)] * 900 + [("failed", 900, 30)] * 100
        new = [("running", 5, None)] * 200 + [(status, 40, 30), ("running", 40, None)]
        runs = runs_of(*old, *new, version=["v1"] * 1000 + ["v2"] * 202)
        return sv.compare(runs, by="version").to_frame().rate[0]

    assert rate_if_the_last_run("ok") - rate_if_the_last_run("failed") < 0.02


def test_a_check_of_only_the_latest_runs_says_so(monkeypatch):
    fleet = sv.read_runs(sv.example("fleet"))
    assert "Only the latest" not in " ".join(sv.compare(fleet).notes)
    monkeypatch.setattr(recency, "RECENT_HISTORY", 2000)
    monkeypatch.setattr(recency, "PLENTY", 1000)
    assert "Only the latest 2,000 starts are compared." in sv.compare(fleet).notes
    notes = sv.report(fleet, brief=True).answers["newest_version"].notes
    assert "Only the latest 1,000 runs of each version are compared." in notes
