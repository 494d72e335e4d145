"""The checks of the course's exercises. A wrong answer gets a hint, and never the right answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import survivorship as sv

from ..errors import InputError, quoted
from ..runs import OUTCOMES, Runs
from .answers import Number, read_number, read_time, read_word
from .mystery import Mystery


@dataclass(frozen=True)
class Exercise:
    """The answer to one exercise, and what to say to each try.

    A number is right if it is right to the digits given, or is within the tolerance: for 0.625,
    all of 0.6, 0.62 and "63%" will do. The usual mistakes are recognised in the same way.

    Attributes
    ----------
    answer : float, str or pandas.Timestamp
        The right number, word or time. A word is in lower case, with `_` for a space. A number
        from -1 to 1 is a share, which may also be given as a percentage.
    why : str
        What a right answer is told.
    nudge : str
        What a wrong answer is told, unless it is one of the `mistakes`.
    mistakes : mapping
        The usual wrong answers, and what each is told.
    tolerance : float
        How far off a number may be, or a time in seconds.

    Examples
    --------
    >>> Exercise(answer=0.72, why="36 of 50.", nudge="Count every run.").reply("72%")
    'Right. 36 of 50.'
    """

    answer: float | str | pd.Timestamp
    why: str
    nudge: str
    mistakes: Mapping[Any, str] = field(default_factory=dict)
    tolerance: float = 0.005

    def reply(self, given: object) -> str:
        """Say whether a try is right.

        Parameters
        ----------
        given : object
            What the learner wrote. The blank is `...`.

        Returns
        -------
        str

        Examples
        --------
        >>> Exercise(answer="no", why="It could be luck.", nudge="Look again.").reply(" No")
        'Right. It could be luck.'
        """
        if given is ...:
            return "Not answered yet. Replace the three dots and run the cell again."

        meant: Number | str | pd.Timestamp | None
        if isinstance(self.answer, str):
            meant = read_word(given)
            wanted = "a word in quotes"
        elif isinstance(self.answer, pd.Timestamp):
            meant = read_time(given)
            wanted = 'one time, such as "09:30"'
        else:
            meant = self._number_meant(given, self.answer)
            wanted = "one number"
        if meant is None:
            return f"Not yet. Give {wanted}."

        replies = [(self.answer, f"Right. {self.why}")]
        replies += [(mistake, f"Not yet. {hint}") for mistake, hint in self.mistakes.items()]
        # A mistake of exactly 0.5 gets its hint, even though 0.48 would round to it.
        fitting = [reply for known, reply in replies if self._is_close(meant, known)]
        fitting += [reply for known, reply in replies if _is_rounded_from(meant, known)]
        return next(iter(fitting), f"Not yet. {self.nudge}")

    @staticmethod
    def _number_meant(given: object, answer: float) -> Number | None:
        """The number given, with a percentage turned into a fraction even if it has no sign."""
        number = read_number(given)
        if number is None:
            return None
        fraction = number.over_100()
        is_share = abs(answer) <= 1
        reads_as_percentage = abs(number.value) > 1 or fraction.rounds_from(answer)
        if number.is_percentage or (is_share and reads_as_percentage):
            return fraction
        return number

    def _is_close(self, meant: Number | str | pd.Timestamp, known: Any) -> bool:
        if isinstance(meant, str):
            return meant == known
        if not isinstance(meant, Number):
            return abs(meant.timestamp() - known.timestamp()) <= self.tolerance
        return abs(meant.value - known) <= self.tolerance


def _is_rounded_from(meant: object, known: Any) -> bool:
    """Whether a number gives some digits of another. A 0 or a 1 gives none of 0.625."""
    return isinstance(meant, Number) and meant.step <= abs(known) and meant.rounds_from(known)


#: The exercises whose answer is the same for every learner.
FIXED = {
    "1.1": Exercise(
        answer="lower",
        why="Fewer holes on the survivors mean that more of the planes hit there were lost.",
        nudge='Answer "higher", "lower" or "same".',
        mistakes={
            "higher": "The engines are hit as often as before. Where did the missing holes go?",
            "same": "A part's survival is in proportion to its share of the survivors' hits.",
        },
    ),
    "1.2": Exercise(
        answer=0.584,
        why=(
            "The same survivors, and a far deadlier hit. "
            "Only the count of those that left could tell you."
        ),
        nudge="Call hit_survival with the new number of planes and the same list.",
        mistakes={
            0.851: "That is for 400 planes.",
            380 / 500: "That is the share that returned, unhit ones too.",
        },
    ),
    "2.1": Exercise(
        answer=1.0,
        why="The service got worse, and the dashboard became perfect.",
        nudge="Count the successes and the failures that are left.",
        mistakes={
            0.9: "The four runs are open now, so they leave the denominator.",
            0.72: "That is the started rate.",
        },
    ),
    "2.2": Exercise(
        answer=36 / 60,
        why="The naive rate is still 90%, so the tax has grown to 30 points.",
        nudge="A run with no row did not succeed, and belongs in the denominator.",
        mistakes={
            0.72: "That leaves out the ten runs with no row.",
            0.9: "That is the naive rate.",
        },
    ),
    "3.1": Exercise(
        answer=30 / 48,
        why=(
            "Runs G, I and J outlasted it, with 12, 18 and 18 points of weight, "
            "and 30 of those 48 succeeded."
        ),
        nudge="Divide the weight of the successes after that age by all the weight after it.",
        mistakes={
            0.3: "Divide by the share that is still going.",
            0.52: "That is a new run's chance.",
            2 / 3: "That counts the ended runs equally. Their weights differ.",
            0.5: "That counts H as lost. It has passed its weight on.",
        },
    ),
    "3.2": Exercise(
        answer="terminal",
        why=(
            "A run of age zero has told us nothing, "
            "so it gets the average chance of the runs that ended."
        ),
        nudge='Answer "naive", "terminal" or "started".',
        mistakes={
            "started": "That gives the new runs no chance.",
            "naive": "New runs can time out or be aborted too.",
        },
    ),
    "4.1": Exercise(
        answer="shorter",
        why="The fresher the export, the more of its slow runs are still open.",
        nudge='Answer "shorter", "longer" or "same".',
        mistakes=dict.fromkeys(
            ("longer", "same"), "In a younger export, how long can a finished run have taken?"
        ),
    ),
    "4.2": Exercise(
        answer=0.025,
        why="So tight a limit loses about as much in successes as it saves in worker time.",
        nudge="Ask timeouts for limits=['5min'], and read successes_lost for index.",
        mistakes={
            0.493: "That is the row for a limit of 90 seconds.",
            0.035: "That is the upper end of its interval.",
            0.975: "That is the share of successes kept.",
        },
        tolerance=0.003,
    ),
    "5.1": Exercise(
        answer="too_early",
        why="So few runs, and so young, cannot show harm or rule it out.",
        nudge='Answer "worse", "better", "no_difference" or "too_early".',
        mistakes={
            "worse": "It is worse, but can a few runs that are minutes old show it?",
            "no_difference": (
                "That needs a narrow interval. No evidence of harm is not evidence of no harm."
            ),
        },
    ),
    "5.2": Exercise(
        answer=-0.131,
        why="The interval lies wholly below zero, and the naive rate hardly moved.",
        nudge="Compare the fleet by version, and read .difference.",
        mistakes={
            0.131: "Mind the sign: it is the new version minus the old.",
            -0.136: (
                "That is the recent runs against the earlier ones. Give by= to compare versions."
            ),
        },
        tolerance=0.003,
    ),
    "6.1": Exercise(
        answer=2048,
        why="Whenever a cap stops more than 1% of calls, the logged p99 is the cap.",
        nudge="Over 1% of calls would be stopped. What does the log show for each of them?",
        mistakes={4096: "That is the old cap, which no call could reach now."},
    ),
    "6.2": Exercise(
        answer=4096 + 8192 + 10_000,
        why="More than twice what one call with a high cap would have cost.",
        nudge="A stopped call costs its whole cap, and the last costs what it needs.",
        mistakes={
            10_000: "The stopped calls are paid for too.",
            28_672: "The last call ends before its cap.",
        },
    ),
    "7.1": Exercise(
        answer=9 / 19,
        why="A service at 90% reads as 47%, with nothing wrong but the sampler.",
        nudge="Of 100 runs, how many successes and how many others are kept?",
        mistakes={
            0.9: "That is the truth, which needs weights.",
            0.09: "Divide by the runs kept, not by all.",
        },
    ),
    "7.2": Exercise(
        answer="no",
        why=(
            "The estimate for en lies inside the interval for de, "
            "so a gap this small could be luck."
        ),
        nudge='Answer "yes" or "no".',
        mistakes={
            "yes": "Compare the gap between the two estimates with the width of their intervals."
        },
    ),
    "8.1": Exercise(
        answer="creation",
        why="Every run has a creation time, whatever becomes of it.",
        nudge='Answer "creation", "start" or "end".',
        mistakes={
            "end": "A hung run has no end time.",
            "start": "A run that never left the queue has no start time.",
        },
    ),
    "9.1": Exercise(
        answer=0.151,
        why="Wednesday's runs failed in bunches, so they tell you less than Monday's did.",
        nudge="Divide the blocks' standard deviation by the root of ten, and multiply by 2.26.",
        mistakes={
            0.08: "That is the textbook's figure, which ignores the blocks.",
            0.211: "That is the standard deviation of one block, and we have the average of ten.",
            0.067: "Now multiply by 2.26.",
        },
    ),
    "9.2": Exercise(
        answer="narrower",
        why="Shuffled, Tuesday looks like Monday. Without start times, nothing shows the outage.",
        nudge='Answer "wider", "narrower" or "same".',
        mistakes={
            "same": "The textbook's interval is. But do the blocks still disagree as much?",
            "wider": "With the failures spread over all ten, do the blocks disagree more, or less?",
        },
    ),
    "9.3": Exercise(
        answer=30,
        why="Nearly all of its losses come with the regions in which it runs.",
        nudge="Subtract the losses that you would expect from the 580.",
        mistakes={
            550: "That is how many you would expect it to lose. How many more did it?",
            430: "That judges all of its runs by the north, and most are in the south.",
            130: "That weighs the regions equally, and it has twice the runs in the south.",
            -30: "Mind the sign: it is the runs lost minus those expected.",
        },
    ),
}


def _rates(runs: Runs) -> dict[str, float]:
    """Each way of counting the success rate, by name."""
    table = sv.success_rate(runs).to_frame()
    return dict(zip(table["rate"], table["value"], strict=True))


def _gap_between_bounds(runs: Runs) -> Exercise:
    rate = _rates(runs)
    gap = rate["best_case"] - rate["started"]
    tax = rate["naive"] - rate["estimate"]
    return Exercise(
        answer=gap,
        why=(
            "That is the share of runs that are open, "
            "and the most that any treatment of them can matter."
        ),
        nudge="Subtract the started rate from the best case.",
        mistakes={-gap: "Subtract the other way round.", tax: "That is the tax."},
        tolerance=0.001,
    )


def _started_rate(runs: Runs) -> Exercise:
    return Exercise(
        answer=_rates(runs)["started"],
        why="That is the started rate. The open runs can only add to it.",
        nudge=(
            "Divide the successes by all runs, open ones included. With sampling, use the weights."
        ),
        tolerance=0.001,
    )


def _mystery_rate(case: Mystery) -> Exercise:
    return Exercise(
        answer=case.truth,
        why=f"In the end {case.truth:.1%} of these runs succeeded.",
        nudge=(
            "Timeouts, aborts and stuck runs count against the rate; "
            "young open runs count for their chance."
        ),
        tolerance=0.015,
    )


def _mystery_start(case: Mystery) -> Exercise:
    if case.began is None:
        raise InputError("This fault has no date. Make the case with mystery(seed, dated=True).")
    return Exercise(
        answer=case.began,
        why=f"The fault began at {case.began:%H:%M} UTC.",
        nudge="Look for the moment when the rate fell. It is plainest in the culprit's runs.",
        mistakes={
            case.deployed: "That is when v2 went out. Had the rate already fallen by then?",
        },
        tolerance=45 * 60,
    )


def _mystery_culprit(case: Mystery) -> Exercise:
    columns = ("workflow", "region", "version")
    mistakes = dict.fromkeys(columns, "That is a column. Name one of its labels.")
    if case.began is not None:
        mistakes["v2"] = "Its runs are all recent, so any recent fault makes it look bad."
    return Exercise(
        answer=case.culprit,
        why="The fault was planted there.",
        nudge=(
            "Slice by each column, "
            "and look for the label whose interval lies well below the others."
        ),
        mistakes=mistakes,
    )


def _mystery_fault(case: Mystery) -> Exercise:
    faults = [outcome for outcome in OUTCOMES if outcome != "succeeded"]
    advice = "That outcome is no more common in the culprit than in the other runs."
    return Exercise(
        answer=case.fault,
        why="That is the planted fault.",
        nudge=f"Choose from: {', '.join(faults)}.",
        mistakes=dict.fromkeys(OUTCOMES, advice),
    )


#: The exercises whose answer depends on the learner's own export or mystery.
PERSONAL: dict[str, Callable[..., Exercise]] = {
    "2.3": _gap_between_bounds,
    "8.2": _started_rate,
    "rate": _mystery_rate,
    "culprit": _mystery_culprit,
    "fault": _mystery_fault,
    "when": _mystery_start,
}


def check(name: str, answer: object, about: Runs | Mystery | None = None) -> None:
    """Print whether an answer solves an exercise.

    Parameters
    ----------
    name : str
        The exercise, such as `"2.1"`.
    answer : object
        A number, a word or a time. A number may be text, such as `"62.5%"` or `"22,288"`.
        The blank is `...`.
    about : Runs or Mystery, optional
        The export or mystery that the answer depends on, if it does.

    Examples
    --------
    >>> check("2.2", 0.9)
    Not yet. That is the naive rate.
    """
    if name in FIXED:
        exercise = FIXED[name]
    elif name in PERSONAL:
        exercise = PERSONAL[name](about)
    else:
        names = ", ".join(sorted([*FIXED, *PERSONAL]))
        raise InputError(f"There is no exercise {quoted(name)}. Choose from: {names}.")
    print(exercise.reply(answer))
