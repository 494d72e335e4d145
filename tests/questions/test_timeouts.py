"""Advice on timeouts."""

from dataclasses import replace

import numpy as np
import pytest
from support.exports import HISTORY, runs_of

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


def test_a_lower_limit_is_read_from_the_data():
    frame = sv.timeouts(runs_of(*HISTORY), limits=["5min", "15min"]).to_frame()
    assert frame.successes_lost.tolist()[:2] == [1, 0]
    assert frame.time_saved.tolist()[:2] == pytest.approx([(30 * 5 + 10 * 15) / 520, 50 / 520])


def test_following_the_advice_does_not_ratchet():
    limits = [np.inf]
    for seed in range(1, 5):
        fleet = simulate(4000, workloads=Workload(timeout=limits[-1]), seed=seed)
        limits.append(sv.timeouts(fleet.runs).recommended)
    assert limits[1] == limits[-1] < np.inf


def test_a_higher_limit_is_a_labelled_range_that_holds_the_truth():
    work = Workload(timeout=600, hang=0)
    found = sv.timeouts(simulate(5000, workloads=work).runs, limits=[1200])
    row = found.to_frame().set_index("limit").loc[1200]
    assert (
        row.extrapolated
        and row.gain_low < replace(work, timeout=1200).truth / work.truth - 1 < row.gain_high
    )
    assert found.recommended > 600 and "extrapolation" in str(found)
