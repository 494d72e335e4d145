"""Scoring answers against a simulation's known truth."""

from typing import NamedTuple

import pandas as pd

import survivorship as sv
from survivorship.teaching.fleet import AS_OF

RATES = ["estimate", "naive", "terminal", "started", "age_gate", "settled_window"]


def study_rate(scenario, seeds):
    """One row a seed: each rate's miss, whether the interval `held`, its `width`, and `early`."""
    rows = []
    for seed in seeds:
        runs, truth = scenario(seed)
        rate = sv.success_rate(runs)
        row = {name: getattr(rate, name) - truth for name in RATES}
        row["held"] = rate.low <= truth <= rate.high
        row["width"] = rate.high - rate.low
        row["early"] = rate.too_early
        rows.append(row)
    return pd.DataFrame(rows)


class ForecastScore(NamedTuple):
    held: bool
    width: float
    open_runs: int


def score_forecast(fleet, within):
    """The forecast's interval against what the fleet's open runs went on to do."""
    is_open = (fleet.runs.table.outcome == "open").to_numpy()
    succeeds = fleet.fate.outcome == "succeeded"
    if within is not None:
        start = (fleet.export.started_at - AS_OF).dt.total_seconds()
        succeeds &= start + fleet.fate.duration <= within
    truth = succeeds[is_open].sum()
    forecast = sv.forecast(fleet.runs, within)
    held = forecast.low <= truth <= forecast.high
    return ForecastScore(held, forecast.high - forecast.low, is_open.sum())
