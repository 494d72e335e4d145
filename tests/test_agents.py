"""Sampling, retries, verified success and failures."""

import numpy as np
import pandas as pd
import pytest
from support.exports import export, runs_of

import survivorship as sv


def test_sampling_carries_through():
    rows = export(*[("ok", 60, 10)] * 4, *[("failed", 60, 2)] * 20, cost=1.0)
    runs = sv.read_runs(rows, keep_rates={"succeeded": 0.05})
    rate = sv.success_rate(runs)
    assert [rate.estimate, rate.sampling_rate, sv.failures(runs).cost_per_success] == pytest.approx(
        [0.8, 0.24, 1.25]
    )
    assert (
        sv.trend(runs).overall
        == pytest.approx(0.8)
        == sv.completion_times(runs).success_within("1h")
    )
    assert "sampled" in str(rate) and "Sampled" in str(sv.failures(runs))
    with pytest.raises(sv.InputError, match="twice"):
        sv.read_runs(rows.assign(weight=2), keep_rates={"succeeded": 0.5})


def test_retries_keep_the_first_failure():
    rows = [
        ("ok", 9, 1),
        ("failed", 9, 1),
        ("ok", 7, 1),
        ("failed", 9, 1),
        ("failed", 7, 1),
        ("failed", 9, 1),
    ]
    errors = [
        None,
        "Tool Transport Error",
        None,
        "permission_denial",
        "permission_denial",
        "policy-denial",
    ]
    runs = runs_of(*rows, job_id=list("abbccd"), attempt=[1, 1, 2, 1, 2, 1], error=errors)
    found, why = sv.retries(runs), sv.failures(runs)
    assert [found.first_attempt, found.per_attempt, found.per_job, found.rescued] == pytest.approx(
        [1 / 4, 2 / 6, 2 / 4, 1 / 2]
    )
    assert (why.after_denial, why.after_denial_examples) == (1, ["r4"])
    assert why.classes.cause.tolist() == [
        "permission denial",
        "policy denial",
        "tool transport error",
    ]
    assert why.classes.share.tolist() == pytest.approx([2 / 6, 1 / 6, 1 / 6])


def test_the_eight_end_states():
    states = "completed and verified;completed, awaiting verification;rejected;cancelled;timed out before acting"
    runs = runs_of(
        *[(state, 9, 1) for state in f"{states};partly applied;compensated;unresolved".split(";")]
    )
    assert runs.counts == {"succeeded": 1, "failed": 4, "timed_out": 1, "aborted": 1, "open": 1}
    assert len(sv.failures(runs).end_states) == 7


def test_claims_beside_verified_success():
    verified = [True] * 60 + [False] * 20 + [None] * 20
    runs = runs_of(
        *[("ok", 600, 1)] * 90,
        *[("failed", 600, 1)] * 10,
        verified=verified,
        evaluator=[True, False, None, None] * 25,
    )
    rate = sv.success_rate(runs)
    assert [rate.claimed, rate.verified, rate.false_claims, rate.estimate] == pytest.approx(
        [0.9, 0.6, 0.25, 0.675]
    )
    assert (rate.counts["open"], rate.stuck) == (10, 0)
    assert sv.failures(runs).flags.loc[0, ["column", "rate", "seen"]].tolist() == [
        "evaluator",
        0.5,
        0.5,
    ]


def test_a_yes_no_column_of_the_users_own():
    runs = sv.read_runs(
        pd.DataFrame({"status": "ok", "Human": np.repeat(["Yes", "no"], [1, 3])}),
        columns={"takeover": "human"},
    )
    assert sv.failures(runs).flags.loc[0, ["column", "rate"]].tolist() == ["takeover", 0.25]


def test_unlabelled_open_runs_are_judged_by_the_pool():
    runs = runs_of(
        *[("ok", 600, 1)] * 150,
        *[("running", 300, None)] * 50,
        workflow=["a", "b"] * 75 + [None] * 50,
    )
    rate = sv.success_rate(runs)
    assert (rate.estimate, rate.stuck, rate.too_early) == (0.75, 50, False)
    assert rate.high - rate.low == pytest.approx(0.12, abs=0.01)


def test_waiting_claims_are_judged_by_their_own_version():
    verified = [True] * 950 + [False] * 50 + [True] * 24 + [False] * 56 + [None] * 920
    runs = runs_of(
        *[("ok", 90, 1)] * 1000,
        *[("ok", 9, 1)] * 1000,
        verified=verified,
        version=np.repeat(["a", "b"], 1000),
    )
    rate = sv.success_rate(runs, by="version")["b"]
    assert rate.low < 0.3 < rate.high < 0.5
    assert sv.compare(runs, by="version").verdict == "worse"


def test_retries_are_not_guessed():
    rows = [("failed", 9, 1), ("ok", 7, 1), ("ok", 5, 1), ("failed", 3, 1)]
    with pytest.raises(sv.InputError, match="which attempts belong"):
        sv.retries(runs_of(*rows, attempt=[1, 2, 1, 1]))
    assert sv.retries(runs_of(*rows, job_id="nightly")).per_job == pytest.approx(2 / 3)
    switched = runs_of(
        *rows, job_id=list("aabc"), attempt=[1, 2, 1, 1], model=["small", "large", "small", "small"]
    )
    assert sv.retries(switched, by="model")["small"].rescued == 1
