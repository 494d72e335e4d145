"""Verdicts on deploys, and how often the other intervals hold, in simulation.

PYTHONPATH=tests python tests/benchmarks/decisions.py [SIMULATIONS]
"""

import sys
from collections import Counter
from statistics import NormalDist

import numpy as np
import pandas as pd
from measure import print_heading, print_row
from support.scenarios import FLEETS, deploy
from support.studies import score_forecast

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate

VERDICTS = ("worse", "too_early", "no_difference", "better")
DEPLOYS = {"hangs from 6% to 20%": {"hang": 0.2}, "harmless": {}}


def deploys(seeds):
    print_heading("Deploy", "Median run", *VERDICTS, "Report's alarm")
    for name, after in DEPLOYS.items():
        for median in (300, 1200):
            fleets = [deploy(after, median, seed) for seed in seeds]
            verdicts = Counter(sv.compare(runs, by="version").verdict for runs in fleets)
            shares = [f"{verdicts[verdict] / len(seeds):.1%}" for verdict in VERDICTS]
            alarms = np.mean([bool(sv.report(runs).alarms) for runs in fleets[:100]])
            print_row(name, f"{median // 60} min", *shares, f"{alarms:.0%}")


def forecasts(seeds):
    print_heading("Scenario", "Open runs", "Held, ever", "Width", "Held, within 10 min", "Width")
    for name, options in FLEETS.items():
        fleets = [simulate(**options | {"queue": 0}, seed=seed) for seed in seeds]
        cells = []
        for within in (None, 600):
            mean = pd.DataFrame([score_forecast(fleet, within) for fleet in fleets]).mean()
            cells += [f"{mean.held:.1%}", f"{mean.width:.1f}"]
        print_row(name, f"{mean.open_runs:.0f}", *cells)


def completion_times(seeds):
    work = Workload(hang=0.03)
    truth = work.median * np.exp(work.spread * NormalDist().inv_cdf(0.95))
    rows = []
    for seed in seeds:
        table = sv.completion_times(simulate(1500, 3, work, ramp=10, seed=seed).runs).to_frame()
        rows.append(table.query("outcome == 'succeeded' and quantile == 0.95"))
    p95 = pd.concat(rows)
    # A high end of NaN is in the tail, so the interval is open above.
    held = (p95.low <= truth) & (truth <= p95.high.fillna(np.inf))
    print(
        f"\nThe p95 duration on a ramp: held {held.mean():.1%}; "
        f"ours {p95.seconds.mean() / truth:.2f} "
        f"and finished runs {p95.finished_only.mean() / truth:.2f} of the truth"
    )


if __name__ == "__main__":
    simulations = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    seeds = range(1000, 1000 + simulations)
    deploys(seeds)
    forecasts(seeds)
    completion_times(seeds)
