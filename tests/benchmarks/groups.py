"""The CPU time of changes, hotspots and `by=` on many runs, beside that of the success rate.

PYTHONPATH=tests python tests/benchmarks/groups.py [RUNS] [CUSTOMERS]

The export is synthetic and hard: each of its four label columns has a real hotspot.
"""

import sys
import time

import numpy as np
import pandas as pd
from measure import print_heading, print_row
from support.histories import arrivals, history

import survivorship as sv


def export(runs, customers):
    rng = np.random.default_rng(0)
    day = arrivals(rng, runs)
    codes = {
        "workflow": rng.integers(30, size=runs),
        "model": rng.integers(5, size=runs),
        "customer": rng.integers(customers, size=runs),
        "version": (day > 20).astype(int),
    }
    chance = np.full(runs, 0.9)
    for name, factor in {"workflow": 0.8, "model": 0.9, "customer": 0.4, "version": 0.9}.items():
        chance[codes[name] == 1] *= factor
    labels = {
        name: pd.Categorical(values).rename_categories("x{}".format)
        for name, values in codes.items()
    }
    return history(rng, day, chance, rng.choice(["failed", "aborted"], runs), **labels)


def seconds(question, runs, by=None):
    began = time.process_time()
    str(question(runs, by=by))
    return time.process_time() - began


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    customers = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000
    runs = export(size, customers)
    print_heading("Question", "All runs, s", f"By {customers:,} customers, s")
    for question in (sv.success_rate, sv.trend, sv.hotspots, sv.report):
        times = seconds(question, runs), seconds(question, runs, "customer")
        print_row(question.__name__, *(f"{each:.1f}" for each in times))
