"""On how many days a report that is run every hour raises an alarm, in simulation.

PYTHONPATH=tests python tests/benchmarks/alarms.py [DAYS [FLEET]]

Each day is a fleet of its own, rewound to each of its last 24 hours. In the steady fleets every
alarm is false. The last fleet did get worse, to show what that strictness still catches.
"""

import sys
from collections import Counter

import pandas as pd
from measure import print_heading, print_row
from support.scenarios import DEPENDENT, USUAL

import survivorship as sv
from survivorship.questions.asking import cohort_of
from survivorship.questions.compare import newest_version, recent_against_earlier
from survivorship.questions.trend import trend_of
from survivorship.teaching.fleet import AS_OF, Workload, simulate

A_YEAR = 365 * 86400
CHECKS = ("trend", "newest_version", "recent")
MIX = [Workload("quick", median=60, fail=0.02), Workload("slow", median=1500, fail=0.2)]


def simulated(*arguments, **options):
    return lambda seed: simulate(*arguments, **options, seed=seed).runs


FLEETS = {
    "steady, 3,000 runs in a week": simulated(3000, 168, USUAL),
    "steady, 600 runs in two days": simulated(600, 48, USUAL),
    "two workflows and a harmless deploy": simulated(6000, 72, MIX, deploy=20),
    "a daily cycle": lambda seed: DEPENDENT["a daily cycle"](seed)[0],
    "a deploy that fails 10 points more": simulated(
        6000, 72, USUAL, deploy=20, after={"fail": 0.15}
    ),
}


def checks_that_raise_an_alarm(runs):
    """The report's three checks, without its other answers, which would triple the time."""
    cohort = cohort_of(runs)
    comparisons = {
        "newest_version": newest_version(cohort),
        "recent": recent_against_earlier(cohort),
    }
    raised = {name for name, found in comparisons.items() if found and found.verdict == "worse"}
    if trend_of(cohort, period=A_YEAR).alarm:
        raised.add("trend")
    return raised


def checks_in_a_day(runs):
    """The checks that raise an alarm in any of the last 24 hours."""
    hours = pd.date_range(end=AS_OF, periods=24, freq="h")
    raised = [checks_that_raise_an_alarm(runs.at(hour)) for hour in hours]
    assert bool(raised[-1]) == bool(sv.report(runs, brief=True).alarms)
    return set().union(*raised)


if __name__ == "__main__":
    days = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    chosen = sys.argv[2] if len(sys.argv) > 2 else ""
    print_heading("Fleet", "Days with an alarm", *(f"From `{check}`" for check in CHECKS))
    for name, make in FLEETS.items():
        if chosen not in name:
            continue
        raised = [checks_in_a_day(make(seed)) for seed in range(2000, 2000 + days)]
        by_check = Counter(check for checks in raised for check in checks)
        any_alarm = f"{sum(map(bool, raised))} of {days}"
        print_row(name, any_alarm, *(str(by_check[check]) for check in CHECKS))
