"""How many open runs will succeed."""

import pandas as pd
import pytest
from support.exports import HISTORY, runs_of
from support.studies import score_forecast

import survivorship as sv
from survivorship.teaching.fleet import simulate


def test_forecast_by_hand():
    runs = runs_of(*HISTORY, *[("running", 5, None)] * 20)
    assert [
        sv.forecast(runs, within).expected for within in (None, "4min", "5min")
    ] == pytest.approx([15, 0, 15])
    assert sv.forecast(runs).low < 15 < sv.forecast(runs).high <= 20


def test_the_forecast_interval_holds():
    fleets = [simulate(1500, 6, ramp=100, seed=seed) for seed in range(60)]
    scores = pd.DataFrame([score_forecast(fleet, 600) for fleet in fleets])
    assert scores.held.sum() >= 55
    assert scores.width.mean() < 0.25 * scores.open_runs.mean()
