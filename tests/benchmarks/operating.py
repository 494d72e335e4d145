"""How often the gain from a higher timeout holds the truth, and the error of the rate for jobs.

PYTHONPATH=tests python tests/benchmarks/operating.py [SEEDS]
"""

import sys

import numpy as np
from measure import print_heading
from scipy import stats
from support.exports import NOON
from support.operating import retried_fleet, under

import survivorship as sv

WORK = {
    "log-normal": stats.lognorm(0.7, scale=300),
    "Weibull": stats.weibull_min(2, scale=350),
    "log-logistic": stats.fisk(3, scale=200),
    "exponential": stats.expon(scale=200),
}


def gains_held(work, hung, runs, seeds):
    """Over limits that stop 2% to 40% of healthy runs, each raised 1.5, 2 and 4 times."""
    held = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        limit = work.ppf(rng.uniform(0.6, 0.98))
        needed = np.where(rng.random(runs) < hung, np.inf, work.rvs(runs, rng))
        export = under(limit, needed, timeout=limit)
        table = sv.timeouts(sv.read_runs(export)).to_frame().query("extrapolated")
        truth = work.cdf(table["limit"]) / work.cdf(limit) - 1
        held += ((table["gain_low"] <= truth) & (truth <= table["gain_high"])).tolist()
    return np.mean(held)


def jobs(warm_up, seeds):
    """The mean rate for jobs, and how often its interval holds the true 93.6%."""
    rates = []
    for seed in range(seeds):
        runs = sv.read_runs(retried_fleet(seed, 2000, backoff=30, warm_up=warm_up), as_of=NOON)
        rate = sv.retries(runs).rates.set_index("among").loc["jobs, in the end"]
        rates.append([rate["rate"], rate["low"] <= 0.936 <= rate["high"]])
    return np.mean(rates, axis=0)


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 45
    fleets = [(hung, runs) for runs in (300, 5000) for hung in (0, 0.1)]
    print_heading("Durations", *(f"{runs:,} runs, {hung:.0%} hang" for hung, runs in fleets))
    for name, work in WORK.items():
        held = [f"{gains_held(work, hung, runs, seeds):.0%}" for hung, runs in fleets]
        print(f"| {name} | {' | '.join(held)} |", flush=True)

    print_heading("Window of four hours", "Rate for jobs", "Held")
    for name, warm_up in (("opens on an idle system", 0), ("opens on a busy one", 120)):
        rate, held = jobs(warm_up, seeds)
        print(f"| {name} | {rate:.1%} | {held:.0%} |")
