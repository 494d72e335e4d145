"""The gates of a pipeline: whether a report passes each one, and why."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..questions.report import Report
from . import text
from .answers.report import ReportView

#: An estimate that falls short by no more than this is short only by rounding error.
_ROUNDING = 1e-12


class Verdict(NamedTuple):
    """What one gate found."""

    gate: str
    passed: bool
    why: str

    def __str__(self) -> str:
        return text.printable(f"{self.gate} {'passed' if self.passed else 'failed'}: {self.why}")


def fail_under(report: Report, floor: float) -> Verdict:
    """Passes if the estimate is known, and reaches the floor."""
    rate = report.rate
    view = ReportView(report)
    gate = "--fail-under"
    required = f"{100 * floor:.10g}%"
    if rate.too_early or math.isnan(rate.estimate):
        why = f"{view.words().finding} Passing needs an estimate, of at least {required}."
        return Verdict(gate, False, why)

    passed = rate.estimate >= floor - _ROUNDING
    runs = text.counted(rate.runs, "run")
    runs += view.say(" that started from {first_start:minute} to {last_start:minute}")
    stands = "reaches" if passed else "is below"
    estimate = _on_its_side(rate.estimate, floor)
    return Verdict(gate, passed, f"the estimate of {estimate} {stands} {required}, for the {runs}.")


def fail_on_regression(report: Report) -> Verdict:
    """Passes if the report has no alarm."""
    alarms = report.alarms
    return Verdict(
        "--fail-on-regression", not alarms, " ".join(alarms) or ReportView(report).all_clear()
    )


def _on_its_side(share: float, floor: float) -> str:
    """A share in percent, with enough decimals that rounding does not take it across the floor.

    >>> _on_its_side(0.9196, 0.92), _on_its_side(0.92, 0.92)
    ('91.96%', '92.0%')
    """
    lowest = floor - _ROUNDING
    decimals = 1
    while decimals < 10 and (round(share, decimals + 2) >= lowest) != (share >= lowest):
        decimals += 1
    return f"{share:.{decimals}%}"
