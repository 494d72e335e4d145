"""What the report finds, and in what order it says so."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.exports import runs_of

import survivorship as sv
from survivorship.teaching.fleet import AS_OF, Workload, simulate

HEALTHY = Workload(fail=0.04, abort=0, hang=0)
DROP = AS_OF - pd.Timedelta(days=10)


def month(*, drop=0.0, bad_runner=0.0, stuck=0, timeout=np.inf):
    """6,000 runs in 30 days on five runners, with some faults planted."""
    rng = np.random.default_rng(1)
    workload = replace(HEALTHY, timeout=timeout)
    export = simulate(6000, 720, workload, seed=1).export
    export["runner"] = rng.choice(list("abcde"), len(export))
    chance = drop * (export.started_at > DROP) + bad_runner * (export.runner == "c")
    fails = (rng.random(len(export)) < chance) & (export.status == "succeeded")
    export.loc[fails, "status"] = "failed"
    hung = rng.choice(5950, stuck, replace=False)
    export.loc[hung, ["status", "ended_at"]] = ["running", pd.NaT]
    return sv.read_runs(export, keep=["runner"])


def kinds(report):
    return [action["kind"] for action in report.actions]


def test_a_healthy_system_gets_nothing_to_do():
    report = sv.report(month())
    assert (report.actions, report.alarms) == ([], [])
    assert "No one fix stands out" in str(report)
    assert "worse" not in str(report)


def test_things_to_do_are_in_order_of_the_runs_that_they_cost():
    report = sv.report(month(drop=0.1, bad_runner=0.3, stuck=40))
    hotspot, regression, stuck = report.actions
    assert kinds(report) == ["hotspot", "regression", "stuck"]
    assert hotspot["runs_at_stake"] == pytest.approx(0.3 * 0.96 * 1200, rel=0.2)
    assert regression["runs_at_stake"] == pytest.approx(0.1 * 0.96 * 2000, rel=0.3)
    assert stuck["runs_at_stake"] == 40
    assert "runner 'c'" in hotspot["what"]
    assert f"{DROP:%Y-%m-%d}" in regression["what"]


def test_a_regression_is_never_crowded_out():
    report = sv.report(month(drop=0.1, bad_runner=0.4, stuck=300, timeout=700))
    assert sorted(kinds(report)) == ["hotspot", "regression", "timeout"]
    assert kinds(report)[-1] == "regression"


def test_an_alarm_stays_from_day_to_day():
    runs = month(drop=0.1)
    for day in range(5):
        assert sv.report(runs.at(AS_OF - pd.Timedelta(days=day)), brief=True).alarms


def test_a_bad_deploy_is_one_thing_to_do():
    report = sv.report(simulate(4000, 72, HEALTHY, deploy=12, after={"fail": 0.25}).runs)
    assert "v2" in report.answers["hotspots"].findings["label"].tolist()
    assert kinds(report) == ["regression"]


def test_a_version_is_judged_aloud_only_if_it_has_enough_runs():
    export = simulate(4000, 72, HEALTHY, deploy=24).export
    assert "v2 is within 5 points of v1" in str(sv.report(sv.read_runs(export)))
    commits = export.assign(version=[f"commit-{i // 3}" for i in range(len(export))])
    assert "commit-" not in str(sv.report(sv.read_runs(commits)))


def test_groups_are_ranked_and_none_is_a_baseline():
    text = str(sv.report(month(bad_runner=0.3), by="runner"))
    heading, first_row = text.split("== By runner ==\n")[1].splitlines()[:2]
    assert (heading.split()[0], first_row.split()[0]) == ("runner", "c")
    assert "at equal age" not in text


def test_a_cut_list_says_so():
    runs = runs_of(*[("ok", 90, 1), ("failed", 90, 1)] * 60, workflow=np.arange(120) // 4)
    assert "8 of 30 groups" in str(sv.report(runs, by="workflow"))


@pytest.mark.parametrize(("name", "by"), [("fleet", "workflow"), ("agents", None)])
def test_the_text_is_short_and_the_same_when_brief(name, by):
    runs = sv.read_runs(sv.example(name))
    brief = sv.report(runs, by, brief=True)
    assert "backtest" not in brief.answers
    assert str(brief) == str(sv.report(runs, by))
    assert len(str(brief).splitlines()) <= 50


def test_while_it_is_too_early_no_share_is_stated_as_known():
    rows = [("failed", 10, 0.1)] * 10 + [("running", 9.5, None)] * 90
    report = sv.report(runs_of(*rows, error="quota"), target=0.9)
    rate = report.rate
    assert rate.too_early
    known = {f"{share:.1%}" for share in (rate.low, rate.high, rate.naive)}
    for written in (str(report), report.to_markdown(), report.to_html().split("Appendix")[0]):
        assert set(re.findall(r"\d+\.\d%", written)) <= known
        assert "error budget" not in written
