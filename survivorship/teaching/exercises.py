"""The checks of the course's exercises. A wrong answer is told what went wrong, and never the right one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import survivorship as sv

from ..errors import InputError, quoted
from ..runs import OUTCOMES, Runs
from .mystery import Mystery


@dataclass(frozen=True)
class Exercise:
    """An answer, why it is right, where to look if it is missed, and the usual mistakes."""

    answer: float | str
    why: str
    nudge: str
    mistakes: Mapping[Any, str] = field(default_factory=dict)
    tolerance: float = 0.005

    def _same(self, given: Any, known: float | str) -> bool:
        if isinstance(known, str):
            return given.strip().lower().replace(" ", "_") == known
        return abs(given - known) <= self.tolerance or (math.isnan(given) and math.isnan(known))

    def reply(self, given: Any) -> str:
        if given is ...:
            return "Not answered yet. Replace the three dots and run the cell again."
        word = isinstance(self.answer, str)
        if not isinstance(given, str if word else Real):
            return f"Not yet. Give {'a word in quotes' if word else 'one number'}, not a {type(given).__name__}."
        if self._same(given, self.answer):
            return f"Right. {self.why}"
        if (
            isinstance(given, int | float)
            and abs(given) > 1
            and self._same(given / 100, self.answer)
        ):
            return "Nearly. Give a fraction, such as 0.5 for 50%."
        known = (advice for mistake, advice in self.mistakes.items() if self._same(given, mistake))
        return f"Not yet. {next(known, self.nudge)}"


def _rates(runs: Runs) -> dict[str, float]:
    """Each way of counting the success rate, by name."""
    table = sv.success_rate(runs).to_frame()
    return dict(zip(table["rate"], table["value"], strict=True))


def _own_gap(runs: Runs) -> Exercise:
    rate = _rates(runs)
    return Exercise(
        rate["best_case"] - rate["started"],
        "That is the share of runs that are open, and the most that any treatment of them can matter.",
        "Subtract the started rate from the best case.",
        {
            rate["started"] - rate["best_case"]: "Subtract the other way round.",
            rate["naive"] - rate["estimate"]: "That is the tax.",
        },
        0.001,
    )


def _mystery_rate(case: Mystery) -> Exercise:
    why = f"In the end {case.truth:.1%} of these runs succeeded."
    nudge = "Timeouts, aborts and stuck runs count against the rate; young open runs count for their chance."
    return Exercise(case.truth, why, nudge, tolerance=0.015)


def _mystery_culprit(case: Mystery) -> Exercise:
    columns = dict.fromkeys(
        ("workflow", "region", "version"), "That is a column. Name one of its labels."
    )
    nudge = (
        "Slice by each column, and look for the label whose interval lies well below the others."
    )
    return Exercise(case.culprit, "The fault was planted there.", nudge, columns)


def _mystery_fault(case: Mystery) -> Exercise:
    others = dict.fromkeys(
        OUTCOMES, "That outcome is no more common in the culprit than in the other runs."
    )
    return Exercise(
        case.fault, "That is the planted fault.", f"Choose from: {', '.join(OUTCOMES[1:])}.", others
    )


EXERCISES: dict[str, Exercise | Callable[[Any], Exercise]] = {
    "1.1": Exercise(
        "lower",
        "Fewer holes on the survivors mean that more of the planes hit there were lost.",
        'Answer "higher", "lower" or "same".',
        {
            "higher": "The engines are hit as often as before. Where did the missing holes go?",
            "same": "A part's survival is in proportion to its share of the survivors' hits.",
        },
    ),
    "1.2": Exercise(
        0.584,
        "The same survivors, and a far deadlier hit. Only the count of those that left could tell you.",
        "Call hit_survival with the new number of planes and the same list.",
        {
            0.851: "That is for 400 planes.",
            380 / 500: "That is the share that returned, unhit ones too.",
        },
    ),
    "2.1": Exercise(
        1.0,
        "The service got worse, and the dashboard became perfect.",
        "Count the successes and the failures that are left.",
        {
            0.9: "The four runs are open now, so they leave the denominator.",
            0.72: "That is the started rate.",
        },
    ),
    "2.2": Exercise(
        36 / 60,
        "The naive rate is still 90%, so the tax has grown to 30 points.",
        "A run with no row did not succeed, and belongs in the denominator.",
        {0.72: "That leaves out the ten runs with no row.", 0.9: "That is the naive rate."},
    ),
    "2.3": _own_gap,
    "3.1": Exercise(
        30 / 48,
        "Runs G, I and J outlasted it, with 12, 18 and 18 points of weight, and 30 of those 48 succeeded.",
        "Divide the weight of the successes after that age by all the weight after it.",
        {
            0.3: "Divide by the share that is still going.",
            0.52: "That is a new run's chance.",
            2 / 3: "That counts the ended runs equally. Their weights differ.",
            0.5: "That counts H as lost. It has passed its weight on.",
        },
    ),
    "3.2": Exercise(
        "terminal",
        "A run of age zero has told us nothing, so it gets the average chance of the runs that ended.",
        'Answer "naive", "terminal" or "started".',
        {
            "started": "That gives the new runs no chance.",
            "naive": "New runs can time out or be aborted too.",
        },
    ),
    "4.1": Exercise(
        "shorter",
        "The fresher the export, the more of its slow runs are still open.",
        'Answer "shorter", "longer" or "same".',
        dict.fromkeys(
            ("longer", "same"), "In a younger export, how long can a finished run have taken?"
        ),
    ),
    "4.2": Exercise(
        0.025,
        "A tight limit costs successes, and saves hardly more worker time than a generous one.",
        "Ask timeouts for limits=['5min'], and read successes_lost for index.",
        {0.901: "That is the worker time saved.", 0.975: "That is the share of successes kept."},
        0.003,
    ),
    "5.1": Exercise(
        "too_early",
        "So few runs, and so young, cannot show harm or rule it out.",
        'Answer "worse", "better", "no_difference" or "too_early".',
        {
            "worse": "It is worse, but can a few runs that are minutes old show it?",
            "no_difference": "That needs a narrow interval. No evidence of harm is not evidence of no harm.",
        },
    ),
    "5.2": Exercise(
        -0.131,
        "The interval lies wholly below zero, and the naive rate hardly moved.",
        "Compare the fleet by version, and read .difference.",
        {
            0.131: "Mind the sign: it is the new version minus the old.",
            -0.137: "That is the recent runs against the earlier ones. Give by= to compare versions.",
        },
    ),
    "6.1": Exercise(
        2048,
        "Whenever a cap stops more than 1% of calls, the logged p99 is the cap.",
        "Over 1% of calls would be stopped. What does the log show for each of them?",
        {4096: "That is the old cap, which no call could reach now."},
    ),
    "6.2": Exercise(
        4096 + 8192 + 10_000,
        "More than twice what one call with a high cap would have cost.",
        "A stopped call costs its whole cap, and the last costs what it needs.",
        {
            10_000: "The stopped calls are paid for too.",
            28_672: "The last call ends before its cap.",
        },
    ),
    "7.1": Exercise(
        9 / 19,
        "A service at 90% reads as 47%, with nothing wrong but the sampler.",
        "Of 100 runs, how many successes and how many others are kept?",
        {
            0.9: "That is the truth, which needs weights.",
            0.09: "Divide by the runs kept, not by all.",
        },
    ),
    "7.2": Exercise(
        "no",
        "The estimate for en lies inside the interval for de, so a gap this small could be luck.",
        'Answer "yes" or "no".',
        {"yes": "Compare the gap between the two estimates with the width of their intervals."},
    ),
    "8.1": Exercise(
        "creation",
        "Every run has a creation time, whatever becomes of it.",
        'Answer "creation", "start" or "end".',
        {
            "end": "A hung run has no end time.",
            "start": "A run that never left the queue has no start time.",
        },
    ),
    "8.2": lambda runs: Exercise(
        _rates(runs)["started"],
        "That is the started rate. The open runs can only add to it.",
        "Divide the successes by all runs, open ones included. With sampling, use the weights.",
        tolerance=0.001,
    ),
    "rate": _mystery_rate,
    "culprit": _mystery_culprit,
    "fault": _mystery_fault,
}


def check(name: str, answer: Any, about: Any = None) -> None:
    """Print whether `answer` solves an exercise. `about` is the export or mystery that it depends on."""
    if name not in EXERCISES:
        raise InputError(
            f"There is no exercise {quoted(name)}. Choose from: {', '.join(EXERCISES)}."
        )
    exercise = EXERCISES[name]
    print((exercise if isinstance(exercise, Exercise) else exercise(about)).reply(answer))
