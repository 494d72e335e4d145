"""Forecasts, comparisons and token budgets on public logs, which are not part of this project.

PYTHONPATH=tests python tests/benchmarks/real_logs.py FOLDER [MOMENTS]

FOLDER holds NAME/runs.csv.gz for the logs below, and lrm_token_economy/calls.csv.gz.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_heading, print_row
from support.scenarios import placebo

import survivorship as sv

HISTORY = 2000
BROKEN = dict.fromkeys(
    ["parse_error", "agent_installation_failed", "unknown_agent_error"], "failed"
)
LOGS = {
    "iu_mason": {"columns": {"workflow": "time_limit_s"}, "statuses": {"no_end_record": "open"}},
    "bitcoin_ci": {},
    "bitcoin_ci, without its job ids": {"columns": {"job_id": None}},
    "alibaba_genai": {"columns": {"workflow": "request_type"}},
    "terminal_bench": {
        "columns": {"workflow": "task_id"},
        "statuses": BROKEN | dict.fromkeys(["agent_timeout", "test_timeout"], "timed_out"),
    },
}


def rewound(runs, moments):
    """The latest 2,000 runs at the start of each of some random runs, and what then happened."""
    table = runs.table.dropna(subset="started_at").drop(columns="created_at", errors="ignore")
    table = table.sort_values("started_at", ignore_index=True)
    # Runs from before a log begins appear only because they lasted into it.
    table = table[table.started_at >= table.ended_at.min() - pd.Timedelta(hours=1)].reset_index(
        drop=True
    )
    for row in np.random.default_rng(2027).integers(HISTORY, len(table), moments):
        stop = table.started_at.searchsorted(table.started_at[row], side="right")
        window = table[stop - HISTORY : stop].reset_index(drop=True)
        then = replace(runs, table=window).at(table.started_at[row])
        live = then.table.outcome == "open"
        if live.any():
            yield then, (window.outcome[live] == "succeeded").sum()


def score(runs, moments):
    rows = []
    for then, truth in rewound(runs, moments):
        forecast = sv.forecast(then)
        live = then.table.outcome == "open"
        duration = then.table.duration
        terminal = (then.table.outcome[~live] == "succeeded").mean()
        gate = terminal * (duration[live] <= 3 * duration[~live].mean()).sum()
        held = forecast.low <= truth <= forecast.high
        width = forecast.high - forecast.low
        misses = [abs(guess - truth) for guess in (forecast.expected, gate, terminal * live.sum())]
        rows.append([live.sum(), *misses, held, width, forecast.expected - truth])
    return np.mean(rows, axis=0)


def placebos(logs, moments):
    """How often the latest 300 of 2,000 runs are called worse: as they are, and when harmed."""
    print()
    print_heading("Log", "Placebo blamed", "If taken to be independent", "Quarter lost, caught")
    for name, runs in logs.items():
        rng = np.random.default_rng(2027)
        harmless = [sv.compare(placebo(runs, rng), "version") for _ in range(moments)]
        harmed = [sv.compare(placebo(runs, rng, lost=0.25), "version") for _ in range(moments)]
        blamed = np.mean([found.verdict == "worse" for found in harmless])
        swings = np.mean([found.doubt == "swings" and found.difference < 0 for found in harmless])
        caught = np.mean([found.verdict == "worse" for found in harmed])
        print_row(name, f"{blamed:.1%}", f"{blamed + swings:.1%}", f"{caught:.1%}")


def tokens(path):
    calls = pd.read_csv(path)
    truth = calls.output_tokens.quantile(0.95)
    cap = round(calls.output_tokens.quantile(0.8))
    capped = calls.assign(
        output_tokens=calls.output_tokens.clip(upper=cap),
        finish_reason=calls.finish_reason.mask(calls.output_tokens > cap, "length"),
        max_tokens=cap,
    )
    budget = sv.token_budget(sv.read_calls(capped))
    low, high = budget.interval(0.95)
    estimate = f"{budget.quantile(0.95):,.0f} ({low:,.0f} to {high:,.0f})"
    print(f"\nCap {cap:,}: p95 is {truth:,.0f}; estimated {estimate}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    moments = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    methods = ["Our error", "Age gate", "Terminal rate", "Ours / age gate"]
    print_heading("Log", "Open runs", *methods, "Bias", "Held", "Width")
    logs = {
        name: sv.read_runs(folder / name.split(",")[0] / "runs.csv.gz", **options)
        for name, options in LOGS.items()
    }
    for name, runs in logs.items():
        live, ours, gate, terminal, held, width, bias = score(runs, moments)
        errors = f"{ours:.2f} | {gate:.2f} | {terminal:.2f} | {ours / gate:.3f} | {bias:+.2f}"
        print(f"| {name} | {live:.1f} | {errors} | {held:.1%} | {width:.1f} |", flush=True)
    placebos({name: runs for name, runs in logs.items() if name != "terminal_bench"}, moments)
    tokens(folder / "lrm_token_economy" / "calls.csv.gz")
