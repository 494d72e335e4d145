"""How often the 95% interval holds the truth, and how far each rate misses it.

python tests/benchmarks/intervals.py [SIMULATIONS]
"""

import sys

import numpy as np
import pandas as pd
from support.scenarios import SCENARIOS

import survivorship as sv

RATES = ["estimate", "naive", "terminal", "started", "age_gate", "settled_window"]


def study(make, seeds):
    rows = []
    for seed in seeds:
        runs, truth = make(seed)
        rate = sv.success_rate(runs)
        misses = {name: getattr(rate, name) - truth for name in RATES}
        rows.append(
            misses
            | {
                "held": rate.low <= truth <= rate.high,
                "width": rate.high - rate.low,
                "early": rate.too_early,
            }
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    seeds = range(1000, 1000 + int(sys.argv[1] if len(sys.argv) > 1 else 1000))
    print(
        "| Scenario | Held | Width | Too early | Bias | "
        + " | ".join(n.replace("_", " ") for n in RATES)
        + " |"
    )
    print("|---" * (5 + len(RATES)) + "|")
    for name, make in SCENARIOS.items():
        found = study(make, seeds)
        errors = ["n/a" if np.isnan(e) else f"{100 * e:.1f}" for e in found[RATES].abs().mean()]
        summary = (
            f"{found.held.mean():.1%} | {100 * found.width.mean():.1f} | {found.early.mean():.0%}"
        )
        print(
            f"| {name} | {summary} | {100 * found.estimate.mean():+.2f} | {' | '.join(errors)} |",
            flush=True,
        )
