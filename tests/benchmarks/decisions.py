"""Verdicts on deploys, and how often the other intervals hold, in simulation.

python tests/benchmarks/decisions.py [SIMULATIONS]
"""

import sys
from collections import Counter
from statistics import NormalDist

import numpy as np
import pandas as pd
from support.scenarios import FLEETS

import survivorship as sv
from survivorship.teaching.fleet import AS_OF, Workload, simulate


def deploy(after, median, seed):
    """Half a day at 175 runs an hour, so that the version deployed two hours ago has about 350."""
    workload = Workload(median=median, fail=0.04, abort=0.01, hang=0.06, timeout=12 * median)
    return simulate(2100, 12, workload, deploy=2, after=after, seed=seed).runs


def forecast_held(fleet, within):
    live = (fleet.runs.table.outcome == "open").to_numpy()
    start = (fleet.export.started_at - AS_OF).dt.total_seconds()
    in_time = True if within is None else start + fleet.fate.duration <= within
    truth = ((fleet.fate.outcome == "succeeded") & in_time)[live].sum()
    forecast = sv.forecast(fleet.runs, within)
    return forecast.low <= truth <= forecast.high, forecast.high - forecast.low, live.sum()


def token_range_held(draw, seed):
    needed = np.ceil(draw(np.random.default_rng(seed), 1000))
    population = draw(np.random.default_rng(0), 200_000)
    cap, truth = round(np.quantile(population, 0.8)), np.quantile(population, 0.95)
    log = pd.DataFrame(
        {
            "output_tokens": needed.clip(max=cap),
            "finish_reason": np.where(needed > cap, "length", "stop"),
        }
    )
    budget = sv.token_budget(sv.read_calls(log))
    low, high = budget.interval(0.95)
    return low <= truth <= high, budget.quantile(0.95) / truth


if __name__ == "__main__":
    seeds = range(1000, 1000 + int(sys.argv[1] if len(sys.argv) > 1 else 400))
    print(
        "| Deploy | Median run | worse | too_early | no_difference | better | Report's alarm |\n"
        + "|---" * 7
        + "|"
    )
    for name, after in {"hangs from 6% to 20%": {"hang": 0.2}, "harmless": {}}.items():
        for median in (300, 1200):
            fleets = [deploy(after, median, seed) for seed in seeds]
            verdicts = Counter(sv.compare(runs, by="version").verdict for runs in fleets)
            shares = " | ".join(
                f"{verdicts[v] / len(seeds):.1%}"
                for v in ("worse", "too_early", "no_difference", "better")
            )
            alarms = np.mean([bool(sv.report(runs).alarms) for runs in fleets[:100]])
            print(f"| {name} | {median // 60} min | {shares} | {alarms:.0%} |", flush=True)

    print(
        "\n| Scenario | Open runs | Held, ever | Width | Held, within 10 min | Width |\n"
        + "|---" * 6
        + "|"
    )
    for name, options in FLEETS.items():
        fleets = [simulate(**options | {"queue": 0}, seed=seed) for seed in seeds]
        ever, soon = (
            np.mean([forecast_held(fleet, within) for fleet in fleets], axis=0)
            for within in (None, 600)
        )
        print(
            f"| {name} | {ever[2]:.0f} | {ever[0]:.1%} | {ever[1]:.1f} | {soon[0]:.1%} | {soon[1]:.1f} |",
            flush=True,
        )

    work = Workload(hang=0.03)
    p95, held = work.median * np.exp(work.spread * NormalDist().inv_cdf(0.95)), []
    for seed in seeds:
        frame = sv.completion_times(simulate(1500, 3, work, ramp=10, seed=seed).runs).to_frame()
        row = frame[(frame.outcome == "succeeded") & (frame["quantile"] == 0.95)].iloc[0]
        held.append(
            [row.low <= p95 and not row.high < p95, row.seconds / p95, row.finished_only / p95]
        )
    print(
        "\nThe p95 duration on a ramp: held {:.1%}; ours {:.2f} and finished runs {:.2f} of the truth".format(
            *np.mean(held, axis=0)
        )
    )

    print("\n| Tokens needed | Range held the p95 | Estimate / truth |\n|---|---|---|")
    for name, draw in {
        "gamma, shape 4": lambda rng, n: rng.gamma(4, 500, n),
        "exponential": lambda rng, n: rng.exponential(2000, n),
        "log-normal, sigma 0.7": lambda rng, n: rng.lognormal(7.5, 0.7, n),
        "log-normal, sigma 1.3": lambda rng, n: rng.lognormal(7.5, 1.3, n),
    }.items():
        print(
            "| {} | {:.0%} | {:.2f} |".format(
                name, *np.mean([token_range_held(draw, seed) for seed in seeds[:100]], axis=0)
            )
        )
