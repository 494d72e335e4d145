"""The back-test."""

import pytest

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


def test_backtest_scores_against_what_happened():
    fleet = simulate(3000, 6, Workload(timeout=900), ramp=5, seed=2)
    found = sv.backtest(fleet.runs, moments=8, history=3000)
    for moment in found.moments.itertuples():
        assert (
            moment.truth
            == (fleet.fate.outcome[fleet.export.started_at <= moment.moment] == "succeeded").mean()
        )
        assert moment.estimate == pytest.approx(
            sv.success_rate(fleet.runs.at(moment.moment)).estimate
        )
    error = found.to_frame().set_index("method").error
    assert error["estimate"] < error[["naive", "terminal", "started"]].min() / 3
