"""Answers for groups: their labels, their order and their titles."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support.exports import runs_of

import survivorship as sv

FLEET = sv.read_runs(sv.example("fleet"))


def jobs(*groups):
    """Runs from (workflow, successes, failures), which start in that order."""
    rows = []
    workflow = []
    for position, (name, successes, failures) in enumerate(groups):
        rows += [("ok", 900 - position, 1)] * successes + [("failed", 900 - position, 1)] * failures
        workflow += [name] * (successes + failures)
    return runs_of(*rows, workflow=workflow)


def test_groups_print_by_runs_lost_and_stay_in_order_of_first_start():
    runs = jobs(("tiny", 0, 2), ("huge", 900, 100), ("good", 99, 1), ("bad", 50, 50))
    rates = sv.success_rate(runs, by="workflow")
    assert list(rates) == rates.to_frame()["workflow"].tolist() == ["tiny", "huge", "good", "bad"]
    assert rates.sentences()[0].startswith("bad (100 runs): ")
    assert rates.sentences()[-1].startswith("tiny (2 runs): ")
    title = rates.plot().get_title("left").replace("\n", " ")
    assert "50.0% for bad" in title and "99.0% for good" in title and "tiny" not in title


def test_a_list_that_is_cut_says_so():
    runs = jobs(*[(f"w{n}", 30, n) for n in range(25)])
    rates = sv.success_rate(runs, by="workflow")
    assert rates.sentences()[0].startswith("w24 ")
    assert "20 of 25 groups" in rates.sentences()[-1]
    assert "20 of 25" in rates.plot().get_ylabel()


@pytest.mark.parametrize(
    "question",
    [
        sv.success_rate,
        sv.completion_times,
        sv.open_runs,
        sv.forecast,
        sv.trend,
        sv.hotspots,
        sv.timeouts,
        sv.failures,
        sv.retries,
        sv.cumulative_incidence,
    ],
)
def test_by_takes_several_columns(question):
    found = question(FLEET, by=["workflow", "version"])
    sizes = FLEET.table.groupby(["workflow", "version"], observed=True).size()
    assert found.by == ("workflow", "version")
    assert found.sizes == sizes.to_dict()
    assert list(found.to_frame())[:2] == ["workflow", "version"]
    assert f"crawl / v2 ({sizes['crawl', 'v2']} runs)" in str(found)
    assert '["crawl", "v2"]' in found.to_dict()
    assert "crawl" in found._repr_html_() and found.plot().get_title("left")
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_a_combination_has_the_rate_of_its_own_runs():
    runs = runs_of(*[("ok", 9, 1), ("failed", 9, 1)] * 2, workflow="w", version=[1, 1, 2, None])
    rates = sv.success_rate(runs, by=["workflow", "version"])
    assert [rates["w", version].estimate for version in (1, 2, "(none)")] == [0.5, 1, 0]


def test_a_list_of_one_column_is_that_column():
    rates = sv.success_rate(FLEET, by=["version"])
    assert (rates.by, list(rates)) == ("version", ["v1", "v2"])


def test_a_limit_reads_as_a_length_of_time_and_is_still_found_by_its_seconds():
    runs = runs_of(
        *[("ok", 9, 1)] * 30, *[("failed", 9, 1)] * 30, timeout=np.repeat([600, 691200], 30)
    )
    rates = sv.success_rate(runs, by="timeout")
    assert list(rates) == [600, 691200] and list(rates.to_dict()) == ["600.0", "691200.0"]
    assert rates[691200] is rates["8 d"]
    shown = str(rates) + rates._repr_html_() + rates.plot().get_title("left")
    assert "8 d" in shown and "691" not in shown


def test_token_budgets_take_several_columns():
    table = pd.DataFrame(
        {"model": list("aabb") * 30, "team": list("xy") * 60, "output_tokens": np.arange(120) + 1}
    )
    calls = sv.read_calls(table.assign(finish_reason="stop"), columns={"team": "team"})
    budgets = sv.token_budget(calls, by=["model", "team"])
    assert budgets.sizes == dict.fromkeys([("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")], 30)
    assert "a / x (30 calls)" in str(budgets)
