"""How often the 95% interval holds the truth, and how far each rate misses it.

PYTHONPATH=tests python tests/benchmarks/intervals.py [SIMULATIONS]
"""

import sys

import numpy as np
from measure import print_heading, print_row
from support.scenarios import DEPENDENT, SCENARIOS
from support.studies import RATES, study_rate


def main(simulations):
    seeds = range(1000, 1000 + simulations)
    rates = [name.replace("_", " ") for name in RATES]
    print_heading("Scenario", "Held", "Width", "Too early", "Bias", *rates)
    for name, scenario in (SCENARIOS | DEPENDENT).items():
        found = study_rate(scenario, seeds)
        errors = found[RATES].abs().mean()
        print_row(
            name,
            f"{found.held.mean():.1%}",
            f"{100 * found.width.mean():.1f}",
            f"{found.early.mean():.0%}",
            f"{100 * found.estimate.mean():+.2f}",
            *("n/a" if np.isnan(error) else f"{100 * error:.1f}" for error in errors),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
