"""Status words to their meanings. An unknown word is refused, and never guessed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from ..runs import OPEN, OUTCOMES, PHASES
from .names import is_quotable, listed, mention, plain
from .sheet import Sheet

#: The meanings of a run that will not change again, and of one whose clock has stopped.
OVER = (*OUTCOMES[:OPEN], "withdrawn")
STOPPED = (*OVER, "unverified")
#: What a status can mean: a way of ending, a phase of an open run, or a row that is no run.
#: The parsed rows of every export hold one of these in their `meaning` column.
MEANINGS = tuple(dict.fromkeys([*STOPPED, *PHASES, "skipped", "scheduled"]))

_WORDS = {
    "succeeded": """completed complete done finished succeeded succeed success successful ok passed
        pass resolved verified completed_verified completed_and_verified exit_code_0""",
    "failed": """failed fail failure error errored crashed crash exception startup_failure
        upstream_failed out_of_memory oom oom_killed node_fail boot_fail
        rejected partly_applied partially_applied compensated unresolved""",
    "timed_out": """timed_out timeout deadline deadline_exceeded expired time_limit walltime_limit
        timed_out_before_acting timed_out_before_action""",
    "aborted": """aborted abort cancelled canceled cancel killed terminated preempted evicted
        deleted stopped""",
    "queued": """queued pending waiting ready requested submitted created not_started preparing
        runnable in_queue waiting_for_resource waiting_for_callback""",
    "running": """running open censored in_progress in_flight processing started active executing
        retrying paused suspended""",
    "stopping": "timing_out aborting cancelling canceling stopping terminating",
    "unverified": """unverified awaiting_verification pending_verification completed_unverified
        completed_awaiting_verification completed_pending_verification""",
    "withdrawn": "withdrawn",
    "skipped": "skipped manual not_built not_executed action_required",
    "scheduled": "scheduled",
}
_USUAL = {plain(word): meaning for meaning, words in _WORDS.items() for word in words.split()}
#: Words that say a success was verified, with no need of a `verified` column.
VERIFIED = {"verified", "completedverified", "completedandverified"}
#: An enum's own name before its value, or who did it after: `RunState.DONE`, `CANCELLED by 7`.
_TRIMMINGS = re.compile(r"^\w*(status|state)[._]| by \d+$", re.IGNORECASE)

#: Parts of a word that make one outcome likely, and those that cast doubt on any.
_HINTS = {
    "timed_out": r"timed?out|deadline",
    "withdrawn": r"supersed",
    "aborted": r"cancel+ed|aborted|killed",
    "failed": r"fail|error|crash|unstable",
}
_DOUBTS = r"^no|not|without|succe|pass|complete|retry|pending|ignor|allow|expect|recover|over$"
#: With more unknown words than this, a column holds something other than statuses.
_MOST_UNKNOWN = 30
_CHOICES = "succeeded, failed, timed_out, aborted, withdrawn or open, or to skipped to leave it out"


@dataclass(frozen=True)
class Vocabulary:
    """The meaning of each `plain` word: the usual ones, then a system's, then the user's."""

    words: Mapping[str, str | None]
    #: The words that the user mapped.
    given: frozenset[str]

    @classmethod
    def of(cls, system: Mapping[str, str | None], user: Mapping[object, str]) -> Vocabulary:
        for word, outcome in user.items():
            if plain(outcome) not in _USUAL:
                raise InputError(
                    f"statuses maps {quoted(word)} to {quoted(outcome)}. Map it to {_CHOICES}.",
                    {"statuses": {word: ""}},
                )
        of_system = {plain(word): meaning for word, meaning in system.items()}
        of_user = {plain(word): _USUAL[plain(outcome)] for word, outcome in user.items()}
        return cls(_USUAL | of_system | of_user, frozenset(of_user))

    def meaning(self, word: str) -> str | None:
        """What a word means, or None if it is unknown."""
        for spelling in (plain(word), plain(_TRIMMINGS.sub("", word))):
            if spelling in self.words:
                return self.words[spelling]
        if word.startswith("exit code "):
            return "failed"
        return None

    def meanings(self, status: pd.Categorical) -> pd.Categorical:
        """The meaning of each row, missing where its word is unknown. A blank is the word ""."""
        of_words = pd.Categorical(
            [*map(self.meaning, status.categories), self.meaning("")], MEANINGS
        )
        return pd.Categorical.from_codes(
            of_words.codes.take(status.codes), MEANINGS, validate=False
        )


USUAL = Vocabulary.of({}, {})


def is_over(table: pd.DataFrame) -> pd.Series:
    """Which parsed rows have ended. The status decides that, and never the times."""
    return table["meaning"].cat.codes < len(OVER)


def has_stopped(table: pd.DataFrame) -> pd.Series:
    """Which parsed rows have ended, or only await verification."""
    return table["meaning"].cat.codes < len(STOPPED)


def likely_outcome(word: str) -> str:
    """The outcome that an unknown word plainly suggests, or "" if it suggests none.

    >>> [likely_outcome(word) for word in ("agent_timeout", "parse_error", "no_error", "PARKED")]
    ['timed_out', 'failed', '', '']
    """
    hinted = [outcome for outcome, hint in _HINTS.items() if re.search(hint, plain(word))]
    return "" if re.search(_DOUBTS, plain(word)) else next(iter(hinted), "")


def is_status_word(word: str) -> bool:
    """Whether a message may quote a cell as a status. A long number may be someone's account."""
    return is_quotable(word) and not re.search(r"\d{4}|@", word)


def check_known(sheet: Sheet, name: str, status: pd.Categorical, meaning: pd.Categorical) -> None:
    """Refuse the rows whose status has no meaning, and say how to give it one."""
    unknown = meaning.isna()
    if not unknown.any():
        return
    row = np.argmax(unknown)
    words = pd.Series(status[unknown]).astype(object).fillna("").value_counts().index
    quotable = [word for word in words if is_status_word(word)]
    is_nested = not {"(a list)", "(an object)"}.isdisjoint(words)
    if len(words) > _MOST_UNKNOWN or is_nested or not quotable:
        raise sheet.error_at(
            row,
            f"unknown status in column {mention(name)}, which holds more than short status words. "
            "Name the status with columns={'status': ...} (--column) or the rows with rows= "
            "(--rows), or map each value with statuses= (--status). "
            f"The columns are: {listed(sheet.names)}.",
            columns={"status": ""},
        )
    suggested = {word: likely_outcome(word) for word in quotable}
    shown = listed(quotable, 8).replace("''", "(blank)")
    word = max(quotable, key=lambda each: bool(suggested[each]))
    outcome = suggested[word] or "OUTCOME"
    raise sheet.error_at(
        row,
        f"unknown status {shown}. Map each to {_CHOICES}, as in "
        f"statuses={{{quoted(word)}: {quoted(outcome)}}} (--status {quoted(f'{word}={outcome}')}).",
        statuses=suggested,
    )
