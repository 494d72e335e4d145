"""How often `hotspots` names the right labels, and how often it blames a harmless one.

PYTHONPATH=tests python tests/benchmarks/hotspots.py [TRIALS]
"""

import sys

import numpy as np
from measure import print_heading, print_row
from support.hotspot_cases import CASES

import survivorship as sv

if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print_heading("Synthetic export", "All real hotspots named", "A harmless label blamed")
    for case in CASES:
        named = blamed = 0
        for seed in range(trials):
            runs, truth = case(np.random.default_rng(seed))
            found = set(sv.hotspots(runs).to_frame()["label"])
            named += truth <= found
            blamed += bool(found - truth)
        power = f"{named / trials:.1%}" if truth else "none to name"
        print_row(case.__name__.replace("_", " "), power, f"{blamed / trials:.1%}")
