"""What is stuck, and what is only slow."""

import numpy as np
import pandas as pd
import pytest
from support.exports import HISTORY, NOON, export, runs_of

import survivorship as sv


def test_open_runs_by_hand():
    found = sv.open_runs(runs_of(*HISTORY, ("running", 1, None), ("running", 5, None)))
    frame = found.to_frame()
    assert frame.run_id.tolist() == ["r50", "r51"]
    assert frame.p_success.tolist() == pytest.approx([(1 - 10 / 51) * 0.75, 0.75])
    assert frame.time_left[1] == pytest.approx(60 * (0.75 * 10 + 0.25 * 20 - 5))


def test_stuck_runs_come_first():
    rows = [*HISTORY, ("running", 5, None), ("running", 500, None), ("running", 7, None)]
    frame = sv.open_runs(runs_of(*rows, timeout=[3600] * 52 + [180])).to_frame()
    assert frame[["run_id", "stuck"]].to_numpy().tolist() == [
        ["r51", True],
        ["r52", True],
        ["r50", False],
    ]


def test_the_rule_of_three_flags_a_twentieth_of_exponential_runs():
    rows = pd.DataFrame(
        {"status": "ok", "duration": np.random.default_rng(0).exponential(60, 20_000)}
    )
    assert sv.open_runs(sv.read_runs(rows)).healthy_flagged_by_3x / 20_000 == pytest.approx(
        np.exp(-3), abs=0.004
    )


def test_the_queue_has_its_own_clock():
    rows = export(*[("ok", 600, 10)] * 9, ("queued", np.nan, None))
    rows["created_at"] = (rows.started_at - pd.Timedelta(minutes=90)).fillna(
        NOON - pd.Timedelta(minutes=60)
    )
    runs = sv.read_runs(rows, as_of=NOON)
    run = sv.open_runs(runs).to_frame().iloc[0]
    assert (run.waited, run.time_left, run.p_success, run.stuck) == (
        3600,
        pytest.approx(2400),
        1,
        False,
    )
    assert [sv.forecast(runs, within).expected for within in ("35min", "45min")] == pytest.approx(
        [0, 1]
    )


@pytest.mark.parametrize("column", ["timeout", "workflow"])
def test_time_left_is_within_the_runs_own_limit(column):
    short = [("ok", 9000, 10)] * 5 + [("timeout", 9000, 60)] * 2 + [("running", 50, None)]
    long = [("ok", 9000, 600)] * 50
    runs = runs_of(*short, *long, **{column: [3600] * 8 + [86_400] * 50})
    assert sv.open_runs(runs).to_frame().time_left.tolist() == pytest.approx([600])


def test_runs_that_outlasted_a_limit_count_as_stopped_at_it():
    runs = runs_of(*HISTORY, ("running", 5, None), timeout=[7200] * 50 + [900])
    left = sv.open_runs(runs).to_frame().time_left[0]
    assert left == pytest.approx(60 * (0.75 * 10 + 0.25 * 15 - 5))
