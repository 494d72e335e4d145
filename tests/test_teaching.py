"""Wald's method against the published tables, the simulator against its truth, and the bundled data."""

import pytest

import survivorship as sv
from survivorship.teaching import datasets
from survivorship.teaching.fleet import Workload, simulate
from survivorship.teaching.wald import hit_survival, part_survival

AREAS = {"engines": 35, "fuselage": 45, "fuel": 20, "other": 30}


def by_part(q, hits):
    return part_survival(q, AREAS, dict(zip(AREAS, hits, strict=True))).survival.tolist()


def test_mangel_and_samaniegos_table():
    q = hit_survival(400, [320, 32, 20, 4, 2, 2])
    assert q == pytest.approx(0.851, abs=5e-4)
    assert by_part(q, [19, 39, 18, 26]) == pytest.approx(
        [0.588, 0.940, 0.973, 0.939], abs=0.004
    )  # from rounded shares


def test_walds_table():
    assert hit_survival(400, [240, 68, 29, 12, 10]) == pytest.approx(0.846673, abs=1e-6)
    assert by_part(0.85, [39, 78, 31, 54]) == pytest.approx([0.61, 0.95, 0.85, 0.98], abs=0.005)


def test_impossible_planes():
    assert max(by_part(0.9, [1, 1, 50, 1])) == 1
    with pytest.raises(sv.InputError):
        hit_survival(10, [9, 9])


def test_the_simulator_knows_its_truth():
    fleet = simulate(
        100_000,
        24,
        [Workload(timeout=600), Workload("b", hang=0.2)],
        deploy=6,
        after={"fail": 0.2},
        queue=60,
    )
    assert (fleet.fate.outcome == "succeeded").mean() == pytest.approx(fleet.truth, abs=0.004)
    ended = fleet.runs.table.outcome != "open"
    assert fleet.runs.table.duration[ended].tolist() == pytest.approx(
        fleet.fate.duration[ended].tolist(), abs=1e-6
    )


def test_the_bundled_data_is_what_the_generator_writes(tmp_path):
    datasets.write(tmp_path)
    assert {
        path.name: path.read_bytes() == sv.example(path.stem).read_bytes()
        for path in tmp_path.iterdir()
    } == dict.fromkeys(["ledger.csv", "fleet.csv", "agents.csv", "calls.jsonl"], True)
