"""How often `trend` dates a step, and how often it sees a change where there is none.

PYTHONPATH=tests python tests/benchmarks/changes.py [TRIALS]

Each history is synthetic, with 12,000 runs over 30 days.
"""

import sys

import numpy as np
from measure import print_heading, print_row
from support.histories import WITHOUT_A_CHANGE, arrivals, daily_alarms, day_of, history, step

import survivorship as sv

#: The days between which the step falls, and the number of two-hour outages.
STEPS = {
    "90% to 82%, between days 3 and 27": (3, 27, 0),
    "the same, two days before the export": (28, 28, 0),
    "the same, among six outages": (3, 27, 6),
}


def score_step(rng, first, last, outages):
    """Whether the step was dated within a day, whether it is an alarm, and whether it is alone."""
    on = rng.uniform(first, last)
    found = sv.trend(step(rng, on, outages), period="7d")
    dated = any(abs(day_of(at) - on) <= 1 for at in found.changes["at"])
    return dated, found.alarm, len(found.changes) > 1


def score_stability(rng, drop):
    """Whether a daily check raised an alarm for a drop on day 10, and whether it ever lapsed."""
    day = arrivals(rng)
    alarms = daily_alarms(history(rng, day, np.where(day < 10, 0.9, 0.9 - drop)), range(11, 31))
    return any(alarms), alarms != sorted(alarms)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print_heading("Step", "Dated within a day", "Alarm", "A second change seen")
    for name, options in STEPS.items():
        scores = [score_step(np.random.default_rng(seed), *options) for seed in seeds]
        print_row(name, *(f"{share:.1%}" for share in np.mean(scores, axis=0)))

    print_heading("No step", "A change seen", "Alarm")
    for make in WITHOUT_A_CHANGE:
        trends = [sv.trend(make(np.random.default_rng(seed)), period="7d") for seed in seeds]
        scores = [(len(found.changes) > 0, found.alarm) for found in trends]
        shares = (f"{share:.1%}" for share in np.mean(scores, axis=0))
        print_row(make.__name__.replace("_", " "), *shares)

    print_heading("Checked daily for 20 days, a tenth of the trials", "Alarm raised", "It lapsed")
    for drop in (0.08, 0.05, 0.03):
        scores = [score_stability(np.random.default_rng(seed), drop) for seed in seeds[::10]]
        shares = (f"{share:.0%}" for share in np.mean(scores, axis=0))
        print_row(f"a drop of {100 * drop:.0f} points", *shares)
