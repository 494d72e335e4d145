"""The token budget against a known truth, on simulated logs.

PYTHONPATH=tests python tests/benchmarks/tokens.py [SIMULATIONS]
"""

import sys

import numpy as np
from measure import print_heading, print_row
from support.token_logs import double_and_retry, logged, prompted

import survivorship as sv

TOKENS_NEEDED = {
    "gamma, shape 4": lambda rng, n: rng.gamma(4, 500, n),
    "exponential": lambda rng, n: rng.exponential(2000, n),
    "log-normal, sigma 0.7": lambda rng, n: rng.lognormal(7.5, 0.7, n),
    "log-normal, sigma 1.3": lambda rng, n: rng.lognormal(7.5, 1.3, n),
}
NO_CAP = 10**7
#: The p50, p90 and p99 of the standard normal.
NORMAL_QUANTILES = {0.5: 0.0, 0.9: 1.2816, 0.99: 2.3263}


def budget_of(log):
    return sv.token_budget(sv.read_calls(log))


def holds(budget, q, truth):
    low, high = budget.interval(q)
    return low <= truth <= high


def past_the_log(seeds):
    """A p99 that the log cannot show: a cap stops a fifth of the calls, or they are too few."""
    figures = ["Range held the p99", "No upper end", "Advice / truth", "Finish under the advice"]
    print_heading("Tokens needed", "Log", *figures)
    for name, draw in TOKENS_NEEDED.items():
        population = draw(np.random.default_rng(0), 200_000)
        truth = np.quantile(population, 0.99)
        logs = {
            "1,000 calls, cut at p80": (1000, round(np.quantile(population, 0.8))),
            "30 calls": (30, NO_CAP),
        }
        for log, (calls, cap) in logs.items():
            draws = [draw(np.random.default_rng(seed), calls) for seed in seeds]
            budgets = [budget_of(logged(needed, cap)) for needed in draws]
            print_row(
                name,
                log,
                f"{np.mean([holds(budget, 0.99, truth) for budget in budgets]):.0%}",
                f"{np.mean([np.isinf(budget.high) for budget in budgets]):.0%}",
                f"{np.median([budget.cap for budget in budgets]) / truth:.2f}",
                f"{np.mean([np.mean(population <= budget.cap) for budget in budgets]):.1%}",
            )


def repeated_prompts(seeds):
    """How often the interval holds the truth, for 21 prompts that are each asked 100 times."""
    print_heading("Prompt ids", "p50", "p90", "p99")
    logs = [prompted(np.random.default_rng(seed), prompts=21, repeats=100) for seed in seeds]
    for name, missing in {"logged": [], "not logged": ["prompt_id"]}.items():
        budgets = [budget_of(log.drop(columns=missing)) for log in logs]
        held = [
            np.mean([holds(budget, q, np.exp(7 + z)) for budget in budgets])
            for q, z in NORMAL_QUANTILES.items()
        ]
        print_row(name, *(f"{share:.0%}" for share in held))


def retried(seeds):
    """The estimate over the truth, for 1,000 requests whose cap doubles from 1,024."""
    print_heading("The log has", "p50", "p90", "p99")
    missing_columns = {
        "request ids": ["attempt"],
        "attempt numbers": ["request_id"],
        "only caps": ["request_id", "attempt"],
        "not even caps": ["request_id", "attempt", "max_tokens"],
    }
    for name, missing in missing_columns.items():
        ratios = []
        for seed in seeds:
            needed = np.random.default_rng(seed).lognormal(7.3, 0.8, 1000)
            log = double_and_retry(needed.copy, 1024 * 2 ** np.arange(7))
            budget = budget_of(log.drop(columns=missing))
            ratios.append(
                [budget.quantile(q) / np.exp(7.3 + 0.8 * z) for q, z in NORMAL_QUANTILES.items()]
            )
        print_row(name, *(f"{ratio:.2f}" for ratio in np.mean(ratios, axis=0)))


if __name__ == "__main__":
    simulations = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    seeds = range(1000, 1000 + simulations)
    past_the_log(seeds)
    repeated_prompts(seeds)
    retried(seeds)
