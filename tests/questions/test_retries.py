"""Attempts and jobs."""

import pytest
from support.exports import runs_of

import survivorship as sv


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


def test_retries_are_not_guessed():
    rows = [("failed", 9, 1), ("ok", 7, 1), ("ok", 5, 1), ("failed", 3, 1)]
    with pytest.raises(sv.InputError, match="which attempts belong"):
        sv.retries(runs_of(*rows, attempt=[1, 2, 1, 1]))
    assert sv.retries(runs_of(*rows, job_id="nightly")).per_job == pytest.approx(2 / 3)
    switched = runs_of(
        *rows, job_id=list("aabc"), attempt=[1, 2, 1, 1], model=["small", "large", "small", "small"]
    )
    assert sv.retries(switched, by="model")["small"].rescued == 1
