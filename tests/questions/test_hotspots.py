"""The labels that lose more runs than they should."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.exports import runs_of
from support.histories import arrivals, counted, history
from support.hotspot_cases import CASES, a_harmless_model_in_a_bad_locale, customers

import survivorship as sv


def rng(seed=0):
    return np.random.default_rng(seed)


def labels_of(runs, **options):
    return sv.hotspots(runs, **options).to_frame()["label"].tolist()


def two_teams(b_ends=("ok",) * 50 + ("failed",) * 50, **columns):
    """With no times. Team a loses 10 runs of 100, and team b by default 50."""
    status = ["ok"] * 90 + ["failed"] * 10 + list(b_ends)
    table = pd.DataFrame({"status": status, "team": ["a"] * 100 + ["b"] * len(b_ends)})
    return sv.read_runs(table.assign(**columns), keep=["team", *columns])


@pytest.mark.parametrize("case", CASES)
def test_the_real_hotspots_are_named_and_no_others(case):
    exactly_right = 0
    for seed in range(6):
        runs, truth = case(rng(seed))
        exactly_right += set(labels_of(runs)) == truth
    assert exactly_right >= 5


def test_a_hand_count():
    found = sv.hotspots(two_teams())
    (row,) = found.to_frame().itertuples()
    assert (row.column, row.label, row.runs, row.outcome) == ("team", "b", 100, "failed")
    assert (row.rate, row.expected, row.excess) == pytest.approx((0.5, 0.9, 40))
    assert "goes with" in found.sentences()[0] and "cause" not in found.sentences()[0]


def test_the_bundled_agents_lose_runs_in_one_locale():
    runs = sv.read_runs(sv.example("agents"), keep=["locale", "takeover"])
    found = sv.hotspots(runs)
    assert found.to_frame()["label"].tolist() == ["ja"]
    assert found.left_out == ["takeover"]
    examples = runs.table[runs.table.run_id.isin(found.findings["examples"][0])]
    assert examples.locale.tolist() == ["ja"] * 3 and (examples.outcome == "failed").all()


def test_findings_are_ranked_by_runs_lost_and_not_by_rate():
    random = rng()
    workflow = random.choice(["good", "large", "dead"], 6000, p=[0.7, 0.29, 0.01])
    chance = np.select([workflow == "large", workflow == "dead"], [0.8, 0.0], 0.95)
    runs = history(random, arrivals(random, 6000), chance, workflow=workflow)
    assert labels_of(runs) == ["large", "dead"]


def test_a_very_bad_label_does_not_hide_another():
    random = rng()
    workflow = random.integers(5, size=5000)
    chance = np.array([0.3, 0.85, 0.97, 0.97, 0.97])[workflow]
    found = sv.hotspots(history(random, arrivals(random, 5000), chance, workflow=workflow))
    assert found.findings["label"].tolist() == ["0", "1"]
    assert found.findings["expected"].tolist() == pytest.approx([0.97, 0.97], abs=0.01)


def test_the_other_columns_are_held_equal_in_what_is_expected():
    """The bad model also gets most of the hard work."""
    random = rng()
    is_hard = random.random(20_000) < 0.5
    is_bad = random.random(20_000) < np.where(is_hard, 0.6, 0.1)
    chance = np.where(is_hard, 0.7, 0.95) - 0.1 * is_bad
    labels = {"workflow": np.where(is_hard, "hard", "easy"), "model": np.where(is_bad, "x", "y")}
    found = sv.hotspots(history(random, arrivals(random, 20_000), chance, **labels)).to_frame()
    excess = found.set_index("label")["excess"]
    assert excess["x"] == pytest.approx(0.1 * is_bad.sum(), rel=0.25)


@pytest.mark.parametrize(
    ("name", "of_success", "of_failure"),
    [
        ("failureMode", ["x", "y"], ["x", "z"]),
        ("code", [0], [1]),
        ("stage", ["deploy"], ["build", "test"]),
        ("message", [None], ["boom"]),
        ("artifact", ["zip", "tar"], [None]),
        ("rescued", [False], [True, False]),
    ],
)
def test_a_column_that_says_how_runs_ended_is_no_label(name, of_success, of_failure):
    failed = (two_teams().table.outcome == "failed").tolist()
    cells = [rng(row).choice(of_failure if lost else of_success) for row, lost in enumerate(failed)]
    found = sv.hotspots(two_teams(**{name: cells}))
    assert found.to_frame()["label"].tolist() == ["b"]
    assert found.left_out == [name] and name in str(found)


def test_ids_are_no_labels_and_columns_can_be_chosen():
    runs = two_teams(
        ticket=[f"t{n}" for n in range(200)], state=["TX"] * 100 + ["CA"] * 99 + ["TX"]
    )
    assert sv.hotspots(runs).columns == ["team"]
    assert labels_of(runs, columns=["state"]) == ["CA"]
    with pytest.raises(sv.InputError, match="no column"):
        sv.hotspots(runs, columns=["nothing"])


def test_of_two_identical_columns_ours_has_the_whole_finding():
    found = sv.hotspots(two_teams(workflow=["p"] * 100 + ["q"] * 100)).to_frame()
    assert found["column"].tolist() == ["workflow"] and found["excess"][0] == pytest.approx(40)


def test_a_missing_label_is_not_blamed():
    runs = two_teams(host=["h"] * 145 + [None] * 55)
    assert labels_of(runs, columns=["host"]) == []


def test_batches_launched_one_after_another_are_compared():
    rows = [("ok", 900, 1)] * 90 + [("failed", 900, 1)] * 10
    rows += [("ok", 90, 1)] * 50 + [("failed", 90, 1)] * 50
    assert labels_of(runs_of(*rows, model=["a"] * 100 + ["b"] * 100)) == ["b"]


def test_a_version_is_not_blamed_for_the_usual_swings():
    blamed = 0
    for seed in range(6):
        random = rng(seed)
        day = arrivals(random, 6000)
        chance = random.uniform(0.7, 1, 30)[day.astype(int)]
        blamed += bool(labels_of(history(random, day, chance, version=day.astype(int))))
    assert blamed <= 1


def test_runs_that_cannot_be_judged_are_left_out():
    assert labels_of(two_teams(["ok"] * 50 + ["failed"] * 50 + ["running"])) == ["b"]
    undecided = sv.hotspots(two_teams(["failed"] * 50 + ["running"] * 50))
    assert undecided.too_early and "%" not in " ".join(undecided.sentences())


def test_a_label_is_not_judged_by_the_few_of_its_runs_that_ended():
    status = ["ok"] * 1900 + ["failed"] * 110 + ["running"] * 90
    table = pd.DataFrame({"status": status, "workflow": ["quick"] * 2000 + ["slow"] * 100})
    assert labels_of(sv.read_runs(table)) == []


def test_two_failures_among_many_customers_are_no_hotspot():
    """One run in 50 fails, so among 300 customers such a pair turns up more than 5% of the time."""
    status = ["failed"] * 2 + (["failed"] + ["ok"] * 49) * 300
    customer = ["unlucky"] * 2 + [f"c{n // 50}" for n in range(15_000)]
    table = pd.DataFrame({"status": status, "customer": customer})
    assert labels_of(sv.read_runs(table, keep=["customer"])) == []


def test_a_slight_excess_in_very_many_runs_is_no_hotspot():
    counts = {"status": ["ok", "failed"] * 2, "count": [900_000, 100_000, 896_000, 104_000]}
    assert labels_of(sv.read_runs(pd.DataFrame(counts | {"workflow": list("aabb")}))) == []


def test_counts_give_the_hotspots_that_rows_do():
    runs, _ = a_harmless_model_in_a_bad_locale(rng())
    rows = sv.hotspots(runs).to_frame()
    counts = sv.hotspots(replace(counted(runs, "6h"), summarised=True)).to_frame()
    assert counts["label"].tolist() == ["ja"] and counts["examples"][0] == []
    figures = ["runs", "rate", "expected", "excess"]
    assert counts[figures].to_numpy() == pytest.approx(rows[figures].to_numpy(), rel=0.02)


def test_sampled_successes_make_no_hotspots():
    blamed = 0
    for seed in range(6):
        random = rng(seed)
        runs = history(random, arrivals(random), 0.9, customer=customers(random, 12_000))
        table = runs.table[["status", "started_at", "ended_at", "customer"]]
        kept = table[(table.status != "succeeded") | (random.random(12_000) < 0.05)]
        sampled = sv.read_runs(kept, keep=["customer"], keep_rates={"succeeded": 0.05})
        blamed += bool(labels_of(sampled))
    assert blamed <= 1
