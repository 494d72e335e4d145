"""Completion times."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from support.exports import NOON

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

LEDGER = sv.read_runs(sv.example("ledger"))


def test_completion_times_undo_the_flattery_of_finished_runs():
    work = Workload(hang=0, spread=0.8)
    times = sv.completion_times(simulate(40_000, 3, work, ramp=3000, seed=1).runs)
    row = times.to_frame().query("outcome == 'succeeded' and quantile == 0.9").iloc[0]
    truth = work.median * np.exp(work.spread * NormalDist().inv_cdf(0.9))
    assert row.finished_only < 0.9 * truth
    assert row.low < truth < row.high < 1.1 * row.low
    assert times.success_within("5min") == pytest.approx(work.truth / 2, abs=0.01)


def test_completion_times_of_settled_runs_are_plain_quantiles():
    seconds = LEDGER.table.duration[LEDGER.table.outcome == "succeeded"]
    times = sv.completion_times(LEDGER)
    assert times.quantile(0.9) == np.quantile(seconds, 0.9, method="inverted_cdf")
    assert times.quantile(0.5, "timed_out") == 3600
    assert times.success_within(pd.Timedelta(days=9)) == pytest.approx(0.72)
    assert times.as_of == NOON
