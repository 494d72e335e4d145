"""Some status words only mean "over". A result, a success flag or an exit code then decides."""

from __future__ import annotations

import re
from functools import partial

import numpy as np
import pandas as pd

from . import values
from .names import is_one_of, leaf, plain
from .sheet import Sheet
from .statuses import Vocabulary, is_status_word

RESULTS = """conclusion outcome result
    (run|job|build|task|test|final)?(conclusion|outcome|result|verdict)(state|status|name|type)?
    (exit|final|completion|termination)_status"""
#: An object in which a record may keep how its run went.
_WITHIN = (
    "(result|outcome|output|response|status|state|summary|metrics|metadata|container|process)?"
)
_OF_WHAT = "(is|was|has|task|run|job|build|tests?|goal|overall|final)?"
SUCCESS_FLAGS = f"""{_WITHIN}{_OF_WHAT}(success|succeeded|successful|ok|passed|(re)?solved)
    {_WITHIN}completed_successfully"""
EXIT_CODES = f"{_WITHIN}(exit|return|ret)(code|status|val|value) exit rc"
_HTTP_CODES = f"{_WITHIN}(http_)?(status|response)_code http_(status|code)"
_FIRST_HTTP_ERROR = 400
_WORD_FOR = {True: "succeeded", False: "failed"}
#: A flag whose name is itself a status word, such as `timed_out` or `is_error`.
_FAILURE_FLAGS = """(is|was|has|had)?(timed_out|cancell?ed|aborted|killed|failed|crashed|errored)
    (is|has|had)_error"""
ERRORS = "(error|exception)(message|msg|class|type)?"
#: The columns that may decide, the most telling first.
_VERDICTS = " ".join([RESULTS, _FAILURE_FLAGS, SUCCESS_FLAGS, EXIT_CODES, _HTTP_CODES])
#: An error may be that of an earlier attempt, and another status that of something else. So they
#: decide only where the export shows failures in no other way.
_LAST_RESORTS = rf"(?!prev|last|parent|old|desired|target)\w*(state|status|result|outcome) {ERRORS}"
DECIDERS = f"{_VERDICTS} {_LAST_RESORTS}"

_ONLY_OVER = (
    r"(\w*(status|state))?(completed?|done|finished|terminated|stopped|ended|exited|closed|ok)"
)
#: An "unknown" result is a word that needs a meaning, and not a blank.
_NO_VERDICT = tuple(word for word in values.NO_VALUE if word != "unknown")
#: So many cells, spread over a column, show what it holds.
_SAMPLE = 2000
_NOT_FINAL = ("queued", "running", "stopping", "unverified", "scheduled")
NO_ERROR = (*values.NO_VALUE, "0", "false", "ok", "no error", "success", "{}", "[]")


def as_words(sheet: Sheet, name: str, vocabulary: Vocabulary) -> pd.Categorical:
    """A column as status words. A flag or an exit code is put into words by the column's name."""
    return values.renamed(values.labels(sheet.column(name)), partial(_word, name, vocabulary))


def meanings_in(sheet: Sheet, name: str, vocabulary: Vocabulary) -> set[str | None]:
    """What the first distinct cells of a column mean. None stands for any unknown word."""
    cells = values.text(sheet.column(name).unique()[:_SAMPLE]).fill_null("").to_pylist()
    return {vocabulary.meaning(_word(name, vocabulary, cell)) for cell in cells}


def _word(name: str, vocabulary: Vocabulary, cell: str) -> str:
    def is_named(field: str) -> bool:
        return is_one_of(name, field) or is_one_of(leaf(name), field)

    flag = values.FLAGS.get(plain(cell))
    code = re.fullmatch(r"(-?\d+)(?:\.0)?(?::(\d+))?", cell)  # Slurm adds the signal: 0:15
    if vocabulary.meaning(cell):
        return cell
    if code and is_named(EXIT_CODES):
        return f"exit code {int(code[1]) or int(code[2] or 0)}"
    is_true_or_false = plain(cell) in ("true", "false")
    if re.fullmatch(r"[2-5]\d\d", cell) and is_named(_HTTP_CODES):
        return _WORD_FOR[int(cell) < _FIRST_HTTP_ERROR]
    if flag is not None and (is_named(SUCCESS_FLAGS) or (is_true_or_false and is_named(RESULTS))):
        return _WORD_FOR[bool(flag)]
    return cell


def _verdicts(sheet: Sheet, name: str, vocabulary: Vocabulary) -> pd.Categorical:
    """What one column says of each row."""
    words = _without(as_words(sheet, name, vocabulary), _NO_VERDICT)
    is_flag = all(plain(word) in values.FLAGS for word in words.categories)
    if is_flag and is_one_of(leaf(name), _FAILURE_FLAGS):
        word = re.sub("^(is|was|has|had)", "", plain(leaf(name)))
        raised = _without(values.renamed(words, plain), values.NO)
        return values.renamed(raised, lambda cell: word)
    if is_one_of(name, ERRORS):
        return values.renamed(_without(words, NO_ERROR), lambda cell: "error")
    return words


def _holds_verdicts(sheet: Sheet, name: str, vocabulary: Vocabulary) -> bool:
    """A `result` may hold a run's output. Its words are verdicts if many of them are known."""
    cells = values.without(values.text(sheet.column(name)), _NO_VERDICT).drop_null()
    sample = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1))
    words = _verdicts(Sheet.of(sheet.origin, {name: sample}), name, vocabulary)
    filled = ~words.isna()
    known = filled & ~vocabulary.meanings(words).isna()
    must_be_verdicts = is_one_of(name, "conclusion outcome") and all(
        map(is_status_word, words.categories)
    )
    return bool(must_be_verdicts or 3 * known.sum() >= filled.sum())


def _without(words: pd.Categorical, blanks: tuple[str, ...]) -> pd.Categorical:
    return words.remove_categories([word for word in words.categories if word.casefold() in blanks])


def _only_over(status: pd.Categorical, vocabulary: Vocabulary) -> np.ndarray:
    """Which rows have a word that only means "over".

    Beside a word for success, "terminated" and "stopped" keep their sense of being killed.
    """
    meanings = {word: vocabulary.meaning(word) for word in status.categories}
    has_success = "succeeded" in meanings.values()
    return status.isin(
        [
            word
            for word, meaning in meanings.items()
            if re.fullmatch(_ONLY_OVER, plain(word))
            and (meaning != "aborted" or not has_success)
            and (meaning == "succeeded" or plain(word) not in vocabulary.given)
        ]
    )


def decided(
    sheet: Sheet,
    status: pd.Categorical,
    deciders: list[str],
    vocabulary: Vocabulary,
    is_named: bool,
) -> tuple[pd.Categorical, list[str]]:
    """Each row's final word, and the columns that decided some.

    Any column that says a run did not succeed outweighs one that says it did, or that its verdict
    is still to come. Unless the user named the status, a row whose own word is unknown or blank
    takes the word of a result column.
    """
    if not deciders:
        return status, []
    meaning = vocabulary.meanings(status)
    only_over = _only_over(status, vocabulary)
    is_undecided = only_over.copy()
    can_change = only_over | (meaning.isna() & (not is_named))
    if not can_change.any():
        return status, []

    words = np.asarray(status, object).copy()
    is_claim = np.asarray(meaning == "succeeded")
    marks_failures = bool((meaning == "failed").any())
    marks_successes = False
    used = []
    for name in deciders:
        is_result = is_one_of(name, RESULTS)
        is_last_resort = not any(is_one_of(path, _VERDICTS) for path in (name, leaf(name)))
        is_needless = is_last_resort and (marks_failures or marks_successes)
        if is_needless or not _holds_verdicts(sheet, name, vocabulary):
            continue
        verdict = _verdicts(sheet, name, vocabulary)
        rows = can_change & (only_over | is_result) & ~verdict.isna()
        says = vocabulary.meanings(verdict)
        is_success = np.asarray(says == "succeeded")
        is_news = rows & ~(is_success & is_claim)
        words[is_news] = np.asarray(verdict[is_news], object)
        can_change &= ~rows | is_success | says.isin(_NOT_FINAL)
        is_undecided &= ~rows
        marks_successes |= bool(is_success.any())
        if rows.any():
            used.append(name)

    # Where successes are marked, "completed" with no mark is not known to be one.
    says_ok = status.isin([word for word in status.categories if plain(word) == "ok"])
    words[is_undecided & is_claim & ~says_ok & marks_successes] = None
    return pd.Categorical(words), used
