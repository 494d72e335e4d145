"""Whether one group is worse than another."""

from dataclasses import replace

import numpy as np
import pytest
from support.exports import runs_of
from support.scenarios import MIX, deploy

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


def test_a_bad_deploy_is_worse_and_a_harmless_one_is_not():
    bad = [sv.compare(deploy({"hang": 0.2}, 300, seed), by="version") for seed in range(15)]
    assert {(found.verdict, found.moved) for found in bad} == {("worse", "open")}
    harmless = [sv.compare(deploy({}, 300, seed), by="version") for seed in range(15)]
    assert sum(found.verdict == "worse" for found in harmless) <= 1
    assert "v2 is worse than v1" in sv.report(deploy({"hang": 0.2}, 300, 0)).alarms[0]


def test_labels_are_ordered_by_first_start():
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
    assert {sv.compare(runs, by="version").verdict for runs in blind} == {"worse"}


def test_many_harmless_groups_raise_no_alarm():
    rows = simulate(20_000, seed=4).export.assign(version=np.arange(20_000) % 100)
    verdicts = sv.compare(sv.read_runs(rows), by="version").to_frame().verdict
    assert not verdicts.isin(["worse", "better"]).any()
