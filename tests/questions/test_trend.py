"""The rates in each period."""

import pandas as pd
import pytest
from support.exports import NOON, runs_of

import survivorship as sv


def test_trend():
    rows = (
        [("ok", 170, 10)] * 9
        + [("timeout", 170, 10)]
        + [("ok", 50, 10)] * 9
        + [("running", 2, None)]
    )
    found = sv.trend(runs_of(*rows, version=["a"] * 10 + ["b"] * 10), period="1h", target=0.9)
    frame = found.to_frame()
    assert (frame.period.dt.hour.tolist(), frame.settled.tolist()) == ([9, 11], [True, False])
    assert frame.tax[0] == pytest.approx(0.1) and frame.budget_used[0] == pytest.approx(1)
    assert found.deploys == {"b": NOON - pd.Timedelta(minutes=50)}
