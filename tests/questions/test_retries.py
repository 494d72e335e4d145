"""Attempts and jobs."""

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON, runs_of
from support.operating import retried_fleet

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


@pytest.mark.parametrize("warm_up", [0, 120])
def test_jobs_that_wait_out_a_backoff_are_not_lost(warm_up):
    fleets = [retried_fleet(seed, 2000, backoff=30, warm_up=warm_up) for seed in range(20)]
    found = [sv.retries(sv.read_runs(rows, as_of=NOON)) for rows in fleets]
    assert np.mean([one.per_job for one in found]) == pytest.approx(0.936, abs=0.005)
    assert np.mean([one.first_attempt for one in found]) == pytest.approx(0.6, abs=0.01)
    in_the_end = pd.DataFrame(one.rates.iloc[2] for one in found)
    assert ((in_the_end.low < 0.936) & (in_the_end.high > 0.936)).mean() >= 0.85
    assert "still to come" in str(found[0])
    assert bool(found[0].began_earlier) == bool(warm_up)


def test_a_job_that_is_going_may_yet_be_retried():
    rows = retried_fleet(0, 20_000, backoff=0, minutes=30)
    assert sv.retries(sv.read_runs(rows, as_of=NOON)).per_job == pytest.approx(0.936, abs=0.01)


def test_retries_are_found_without_attempt_numbers():
    rows = retried_fleet(0, 2000, backoff=30)
    numbered = sv.retries(sv.read_runs(rows, as_of=NOON))
    plain = sv.retries(
        sv.read_runs(rows.drop(columns="attempt").assign(run_id=range(len(rows))), as_of=NOON)
    )
    assert (plain.retried, plain.per_job) == (numbered.retried, pytest.approx(numbered.per_job))


@pytest.mark.parametrize("pipelines", [3, 200])
@pytest.mark.parametrize(
    "minutes_apart, columns",
    [(0, []), (0, ["attempt"]), (2, ["workflow"]), (2, ["workflow", "attempt"])],
)
def test_the_steps_of_a_pipeline_do_not_rescue_each_other(pipelines, minutes_apart, columns):
    found = sv.retries(steps_of_pipelines(pipelines, minutes_apart, columns))
    assert found.retried == 0 and found.per_job == pytest.approx(found.per_attempt)


def test_nor_do_unnamed_steps_that_run_one_after_another():
    runs = steps_of_pipelines(200, minutes_apart=2, columns=[])
    assert sv.retries(runs).retried == 0
    assert sv.retries(runs, by="job_id").to_frame().rescued.isna().all()


def steps_of_pipelines(pipelines, minutes_apart, columns):
    pipeline, step = np.divmod(np.arange(5 * pipelines), 5)
    status = np.random.default_rng(0).choice(["ok", "failed"], len(step), p=[0.7, 0.3])
    rows = zip(status, 9000 - 20 * pipeline - minutes_apart * step, [1] * len(step), strict=True)
    known = {"workflow": step, "attempt": 1}
    return runs_of(*rows, job_id=pipeline, **{name: known[name] for name in columns})


def test_a_rerun_of_a_pipeline_retries_each_step_by_itself():
    rows = [("failed", 9, 1), ("failed", 9, 1), ("ok", 5, 1), ("failed", 5, 1)]
    runs = runs_of(*rows, job_id="a", workflow=["lint", "test"] * 2, attempt=[1, 1, 2, 2])
    found = sv.retries(runs)
    assert (found.jobs, found.retried, found.per_job, found.overwritten) == (2, 2, 0.5, 0)


def test_an_export_of_latest_attempts_keeps_every_job():
    rows = [("ok", 9, 1), ("ok", 8, 1), ("failed", 7, 1)]
    found = sv.retries(runs_of(*rows, job_id=list("abc"), attempt=[2, 1, 3]))
    assert (found.jobs, found.overwritten) == (3, 2)
    assert [found.first_attempt, found.per_job] == pytest.approx([1 / 3, 2 / 3])


def test_the_only_job_is_never_left_out():
    found = sv.retries(runs_of(("failed", 9, 1), ("ok", 7, 1), job_id="a", attempt=[2, 3]))
    assert (found.jobs, found.per_job, found.began_earlier) == (1, 1, 0)


def test_jobs_that_have_yet_to_run_do_not_narrow_the_interval():
    ended = [("ok", 90, 1), ("failed", 90, 1)] * 10
    alone = sv.retries(runs_of(*ended)).rates
    with_queue = sv.retries(runs_of(*ended, *[("queued", np.nan, None)] * 500)).rates
    assert with_queue.low[[0, 2]].tolist() == pytest.approx(alone.low[[0, 2]].tolist())
