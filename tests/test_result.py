"""What every result has in common, and what every question refuses."""

import pickle
from dataclasses import replace

import pandas as pd
import pytest
from support.exports import HISTORY, runs_of

import survivorship as sv
from survivorship.teaching.fleet import simulate

FLEET = sv.read_runs(sv.example("fleet"))
QUESTIONS = [
    sv.success_rate,
    sv.completion_times,
    sv.open_runs,
    sv.forecast,
    sv.compare,
    sv.trend,
    sv.hotspots,
    sv.timeouts,
    sv.backtest,
    sv.failures,
    sv.retries,
    sv.report,
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_result_pickles_without_its_runs(question):
    result = question(FLEET)
    pickled = pickle.dumps(result)
    assert b"Cohort" not in pickled and b"Sample" not in pickled
    copy = pickle.loads(pickled)
    assert str(copy) == str(result)
    assert copy.to_dict() == result.to_dict()


def test_a_rate_is_small_however_many_runs_it_has():
    assert len(pickle.dumps(sv.success_rate(simulate(50_000).runs))) < 25_000


def test_the_check_that_a_rate_prints_is_in_its_dict():
    rate = sv.success_rate(FLEET)
    assert "recent runs do worse" in str(rate)
    assert rate.to_dict()["recent"]["verdict"] == "worse"


def test_groups_keep_as_of_and_notes():
    runs = replace(FLEET, notes=["A note."])
    first = sv.success_rate(runs, by="version").to_dict()["v1"]
    assert first["as_of"] == FLEET.as_of.isoformat()
    assert first["notes"] == ["A note."]
    assert "notes" not in sv.report(runs, by="version").to_dict()["by"]["v1"]


def test_tab_offers_only_what_users_need():
    offered = {name for name in dir(sv.forecast(FLEET)) if not name.startswith("_")}
    attributes = {"expected", "low", "high", "open", "within", "unverified", "sampled"}
    common = {"as_of", "notes", "sentences", "plot", "to_dict", "to_frame"}
    assert offered == attributes | common


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("by", [[], 3, ["workflow", None], ["workflow", "nothing"]])
def test_by_names_columns(question, by):
    with pytest.raises(sv.InputError, match="column"):
        question(FLEET, by=by)


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("weights", [[1e-300] * 53, [1.0] * 40 + [1e-300] * 13])
def test_a_tiny_weight_divides_nothing_by_zero(question, weights):
    runs = runs_of(
        *HISTORY, *[("running", 5, None)] * 3, weight=weights, version=["a"] * 40 + ["b"] * 13
    )
    assert "nan" not in str(question(runs, by="version"))


def test_only_the_ratios_of_weights_matter():
    rows = [*HISTORY, ("running", 5, None)]
    tiny = sv.cumulative_incidence(runs_of(*rows, weight=1e-300)).to_frame()
    pd.testing.assert_frame_equal(tiny, sv.cumulative_incidence(runs_of(*rows)).to_frame())
