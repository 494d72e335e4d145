"""One spelling for column names and status words, and what of a file a message may quote."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache

from ..errors import quoted

#: A name, a status word or a time is at most this long. Anything longer may be private text.
_QUOTABLE = re.compile(r"[\w .:,/+@#$%!()\[\]-]{0,40}")
_MOST_WORDS = 4
#: Scripts that use no spaces say a whole sentence in a few characters.
_MOST_WIDE_CHARACTERS = 6
_LISTED = 25
_OPTIONAL_GROUP = r"\((?:[^()]|\([^()]*\))*\)\?"
_OPTIONAL_ENDS = re.compile(f"^(?:{_OPTIONAL_GROUP})+|(?:{_OPTIONAL_GROUP})+$")


@lru_cache(maxsize=4096)
def plain(name: object) -> str:
    """A name without its case, spaces and punctuation.

    >>> [plain(name) for name in ("Started At", "started_at", "@startedAt", "-11", "1.0")]
    ['startedat', 'startedat', 'startedat', '-11', '1']
    """
    text = unicodedata.normalize("NFKC", str(name)).casefold().strip()
    if re.fullmatch(r"-?\d+(\.0)?", text):  # exit code -11 is not 11
        return text.removesuffix(".0")
    return re.sub(r"[\W_]+", "", text) or text


@cache
def patterns(field: str) -> list[tuple[re.Pattern[str], str]]:
    """A field's space-separated names, best first, as regular expressions over `plain` names.

    Each comes after its core, which is the expression without its optional ends. Compiling a
    whole expression only where its core is found saves 20 ms at start-up.

    >>> [(core.pattern, whole) for core, whole in patterns("(job)?start(ed)?_at(utc)?")]
    [('start(ed)?at', '(job)?start(ed)?at(utc)?')]
    """
    wholes = [re.sub(r"[._]", "", name).lower() for name in field.split()]
    return [(re.compile(_OPTIONAL_ENDS.sub("", whole)), whole) for whole in wholes]


def matching(spellings: Collection[str], field: str) -> Iterator[str]:
    """Those of some `plain` names that are a field's, best first."""
    for core, whole in patterns(field):
        yield from (each for each in filter(core.search, spellings) if re.fullmatch(whole, each))


def is_one_of(name: object, field: str) -> bool:
    """Whether a name, in any spelling, is one of a field's names."""
    return next(matching([plain(name)], field), None) is not None


def leaf(name: str) -> str:
    """The last part of a dotted name."""
    return name.rpartition(".")[2]


def is_quotable(text: str) -> bool:
    """Whether a cell is short and simple enough to be a name or a time, and not free text."""
    words = re.findall(r"[^\W\d_]{2,}", text.replace("_", ""))
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in text)
    is_short = len(words) <= _MOST_WORDS and wide <= _MOST_WIDE_CHARACTERS
    return is_short and ": " not in text and bool(_QUOTABLE.fullmatch(text))


def mention(text: object) -> str:
    """A cell or a column name for a message: quoted, unless it may be private."""
    if is_quotable(str(text)):
        return quoted(text)
    return "(free text)"


def listed(names: Iterable[str], most: int = _LISTED) -> str:
    """Some names for a message, and how many more there are."""
    mentions = list(dict.fromkeys(map(mention, names)))
    shown = ", ".join(mentions[:most]) or "none"
    if len(mentions) > most:
        shown += f" and {len(mentions) - most:,} more"
    return shown


def closest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` may be a misspelling of."""
    by_spelling = {plain(choice): choice for choice in choices}
    close = get_close_matches(plain(name), by_spelling, n=1, cutoff=0.8)
    return next((by_spelling[spelling] for spelling in close), None)


def did_you_mean(name: str | None) -> str:
    """A suggestion to follow a sentence, or nothing."""
    return f" Did you mean {mention(name)}?" if name else ""
