"""Error columns to classes. A message may hold anything, so only what is allowed is kept."""

from __future__ import annotations

import re
from functools import cache

import pandas as pd

from . import values
from .names import is_one_of, is_quotable, mention, plain
from .sheet import Sheet
from .tally import Tally

ERROR_CLASSES = (
    "request rejected",
    "missing context",
    "retrieval failure",
    "unsupported task",
    "model refusal",
    "malformed output",
    "policy denial",
    "permission denial",
    "tool transport error",
    "tool semantic error",
    "stale state",
    "approval timeout",
    "human rejection",
    "postcondition mismatch",
    "compensation failure",
    "infrastructure timeout",
    "budget exhausted",
    "lost worker",
    "unknown",
)
_OURS = {plain(name): name for name in ERROR_CLASSES}
_NO_ERROR = tuple(word for word in values.NO_VALUE if word not in ERROR_CLASSES)
#: The names of a column that says it holds classes.
CLASS_COLUMNS = "(error|failure|exception)_(class|type|kind|category|code|label)"
#: An exception's class at the start of a message, or an API's type of error alone.
_EXCEPTION = re.compile(
    r"(?:[a-z_]\w*\.)*((?:[A-Z][A-Za-z]*)?(?:Error|Exception|Timeout|Exceeded|Interrupt|Exit))"
    r"(?=$|[:( ])|([a-z]+(?:_[a-z]+)?_error)$"
)
#: In a column that the user named, anything on one line of this length is a class.
_LONGEST_NAMED = 80


def error_classes(sheet: Sheet, name: str, is_named: bool, tally: Tally) -> pd.Categorical:
    """The class of each row's error, with ours in one spelling. Missing where there is none."""
    written = values.labels(values.without(values.text(sheet.column(name)), _NO_ERROR))
    holds_classes = is_one_of(name, CLASS_COLUMNS) and not is_named

    def is_class(cell: str) -> bool:
        is_short = len(cell) <= _LONGEST_NAMED and "\n" not in cell
        return (is_named and is_short) or (
            holds_classes and (is_quotable(cell) or cell.replace(".", "").isidentifier())
        )

    @cache
    def class_of(cell: str) -> str | None:
        if plain(cell) in _OURS or is_class(cell):
            return _OURS.get(plain(cell), cell)
        exception = _EXCEPTION.match(cell)
        return exception and (exception[1] or exception[2])

    tally.note(
        any(
            class_of(cell) not in (cell, _OURS.get(plain(cell), cell))
            for cell in written.categories
        ),
        f"Column {mention(name)} may hold private text, so only known error classes and the "
        "names of exceptions were kept. "
        f"To keep all of it, give columns={{'error': {mention(name)}}}.",
    )
    return values.renamed(written, class_of)
