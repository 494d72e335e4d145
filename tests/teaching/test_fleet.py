"""The simulator against its own truth."""

import pytest

from survivorship.teaching.fleet import Workload, simulate


def test_the_simulator_knows_its_truth():
    workloads = [Workload(timeout=600), Workload("b", hang=0.2)]
    fleet = simulate(100_000, 24, workloads, deploy=6, after={"fail": 0.2}, queue=60)
    assert (fleet.fate.outcome == "succeeded").mean() == pytest.approx(fleet.truth, abs=0.004)

    ended = fleet.runs.table.outcome != "open"
    exported = fleet.runs.table.duration[ended].tolist()
    assert exported == pytest.approx(fleet.fate.duration[ended].tolist(), abs=1e-6)
