"""Status words and error classes to ours. An unknown word is refused, never guessed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, quoted
from .sheet import Sheet, plain
from .tally import Tally
from .values import Column, labels

#: Words that say a run is over, and leave its verdict to a column such as `conclusion` if there is one.
_MERELY_OVER = "completed complete done finished"
_WORDS = {
    "succeeded": f"""{_MERELY_OVER} succeeded succeed success successful ok passed pass resolved
        verified completed_verified completed_and_verified""",
    "failed": """failed fail failure error errored crashed crash exception startup_failure upstream_failed
        out_of_memory oom oom_killed node_fail boot_fail
        rejected partly_applied partially_applied compensated unresolved""",
    "timed_out": """timed_out timeout deadline deadline_exceeded expired time_limit walltime_limit
        timed_out_before_acting timed_out_before_action""",
    "aborted": "aborted abort cancelled canceled cancel killed terminated preempted evicted deleted stopped",
    "running": """running open censored in_progress in_flight processing started active executing
        retrying paused suspended""",
    "queued": "queued pending waiting ready requested submitted created",
    "stopping": "timing_out aborting cancelling canceling stopping terminating",
    "unverified": """unverified awaiting_verification pending_verification completed_unverified
        completed_awaiting_verification completed_pending_verification""",
    "skipped": "skipped",
    "scheduled": "scheduled",
    "not runs": "total grand_total",
    "blank": "",
}
#: What a status can mean. The first four are outcomes, the next four the phases of an open run.
MEANINGS = tuple(_WORDS)
_KNOWN = {plain(word): meaning for meaning, words in _WORDS.items() for word in words.split()}
#: What sets a message apart from a name: length, punctuation, or digits beside other words (an HTTP code aside).
MESSAGE = re.compile(r"\n|.{49}|: |[{}\"@=/]|(\s+\S+){3}|^(?=.*\s).*(\d{4}|\d[^\d\s]|[^\d\s]\d)")
VERDICTS = ("conclusion", "outcome", "result")
NO_VERDICTS = "Column {} does not hold verdicts, so the status alone decides each outcome."
VERIFIED = {word for word in _KNOWN if word.endswith("verified") and _KNOWN[word] == "succeeded"}

ERROR_CLASSES = (
    *(
        "request rejected",
        "missing context",
        "retrieval failure",
        "unsupported task",
        "model refusal",
    ),
    *(
        "malformed output",
        "policy denial",
        "permission denial",
        "tool transport error",
        "tool semantic error",
    ),
    *(
        "stale state",
        "approval timeout",
        "human rejection",
        "postcondition mismatch",
        "compensation failure",
    ),
    *("infrastructure timeout", "budget exhausted", "lost worker", "unknown"),
)


def vocabulary(system: Mapping[str, str | None], user: Mapping[Any, str] | None) -> dict[str, str]:
    """Plain word to meaning: the usual words, then a system's, then the user's."""
    words = {
        w: meaning
        for w, meaning in (_KNOWN | {plain(w): m for w, m in system.items()}).items()
        if meaning
    }
    for word, outcome in (user or {}).items():
        if plain(outcome) not in _KNOWN:
            raise InputError(
                f"statuses maps {quoted(word)} to {quoted(outcome)}. "
                "Map it to succeeded, failed, timed_out, aborted or open, or to skipped to leave it out."
            )
        words[plain(word)] = _KNOWN[plain(outcome)]
    return words


def _key(word: str, words: Mapping[str, str]) -> str:
    """`CANCELLED by 123` is cancelled."""
    return plain(word) if plain(word) in words else plain(re.sub(r" by \d+$", "", word))


def with_verdict(
    sheet: Sheet, status: pd.Categorical, words: Mapping[str, str], tally: Tally
) -> pd.Categorical:
    """Where the status is unknown or only says "over", the word from a column that holds the verdict."""
    if (name := sheet.find(VERDICTS)) is None:
        return status
    vague = [
        w
        for w in status.categories
        if _key(w, words) not in words or plain(w) in _MERELY_OVER.split()
    ]
    replaced = status.isin(vague) | status.isna()
    if not replaced.any() or (verdict := labels(sheet.get(name), fold=True)).isna().all():
        return status
    if {plain(word) for word in verdict.categories} <= {"true", "false"}:
        verdict = verdict.rename_categories(
            lambda word: "succeeded" if plain(word) == "true" else "failed"
        )
    known = verdict.isin([word for word in verdict.categories if plain(word) in words])
    # Such a column, and `result` above all, may hold a run's output instead.
    doubtful = plain(name) == "result" or any(MESSAGE.search(word) for word in verdict.categories)
    if doubtful and known.sum() < (~verdict.isna()).sum() / 2:
        tally.notes.append(NO_VERDICTS.format(quoted(name)))
        return status
    if doubtful and (unknown := replaced & ~verdict.isna() & ~known).any():
        raise sheet.error(
            f"column {quoted(name)} holds verdicts, and this one is unknown. Map it with statuses= (--status).",
            unknown.argmax(),
        )
    return pd.Categorical(
        np.where(replaced, np.asarray(verdict, object), np.asarray(status, object))
    )


def meanings(
    sheet: Sheet, status: pd.Categorical, words: Mapping[str, str], blank: np.ndarray
) -> np.ndarray:
    """Each row's index into `MEANINGS`. `blank` marks the rows that hold nothing at all."""
    names = [*status.categories, ""]
    found = [words.get(_key(word, words)) for word in names]
    codes = np.array(
        [-1 if meaning is None else MEANINGS.index(meaning) for meaning in found], np.int8
    )
    codes = codes[status.codes]
    codes[blank] = MEANINGS.index("blank")
    if (codes < 0).any():
        unknown = [names[code] for code in pd.unique(status.codes[codes < 0])]
        unknown = list(
            dict.fromkeys("(free text)" if MESSAGE.search(word) else word for word in unknown)
        )
        listed = ", ".join(quoted(word) if word else "(blank)" for word in unknown[:8])
        raise sheet.error(
            f"unknown status {listed}{f' and {len(unknown) - 8:,} more' if len(unknown) > 8 else ''}. "
            f"Map each to succeeded, failed, timed_out, aborted, open or skipped, as in "
            f"statuses={{{quoted(unknown[0])}: 'failed'}} (--status {quoted(unknown[0] + '=failed')}).",
            np.argmax(codes < 0),
        )
    return codes


def error_classes(column: Column, trusted: bool) -> tuple[pd.Categorical, bool]:
    """Error classes, with ours in one spelling, and whether the column turned out to hold messages.

    A message may hold anything, so such a column keeps only the classes that we know.
    `trusted` says that the user named the column, which allows longer names.
    """
    found = labels(column, fold=True)
    ours = {plain(name): name for name in ERROR_CLASSES}
    messages = any(
        re.search(r"\n|.{81}" if trusted else MESSAGE, name) for name in found.categories
    )
    names = [ours.get(plain(name), "unknown" if messages else name) for name in found.categories]
    codes, merged = pd.factorize(np.array([*names, None], object))
    return pd.Categorical.from_codes(codes[found.codes], merged), messages
