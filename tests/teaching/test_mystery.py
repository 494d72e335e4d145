"""The challenge can be solved by the course's methods, and not by the dashboard's."""

import pytest

import survivorship as sv
from survivorship.teaching.exercises import PERSONAL
from survivorship.teaching.mystery import mystery

SEEDS = range(12)


def is_right(name, answer, case):
    return PERSONAL[name](case).reply(answer).startswith("Right.")


@pytest.mark.parametrize("dated", [False, True])
def test_mysteries_differ_and_print_no_answer(dated):
    cases = [mystery(seed, dated=dated) for seed in SEEDS]
    assert len({case.fault for case in cases}) == 4
    assert len({case.culprit for case in cases}) >= 5
    assert {repr(case) for case in cases} == {"Mystery()"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dated", [False, True])
def test_only_the_estimate_is_near_enough_to_the_truth(seed, dated):
    case = mystery(seed, dated=dated)
    rate = sv.success_rate(sv.read_runs(case.export))
    assert is_right("rate", rate.estimate, case)
    for counted in (rate.naive, rate.terminal, rate.started):
        assert not is_right("rate", counted, case)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_hints_lead_to_the_place_the_time_and_the_fault(seed):
    case = mystery(seed, dated=True)
    runs = sv.read_runs(case.export, keep=["region"])
    worst = sv.hotspots(runs).to_frame().iloc[0]
    assert is_right("culprit", worst["label"], case)

    its_runs = runs.query(f"{worst['column']} == '{worst['label']}'")
    trend = sv.trend(runs if worst["column"] == "version" else its_runs)
    assert is_right("when", trend.regression["at"], case)
    assert is_right("when", "08:00", case) == (case.culprit == "v2")
    assert is_right("fault", sv.failures(its_runs).to_frame()["outcome"][0], case)


def test_a_fault_with_no_date_cannot_be_asked_for_one():
    with pytest.raises(sv.InputError, match="dated=True"):
        PERSONAL["when"](mystery(0))
