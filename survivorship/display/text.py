"""Numbers in human units, and tables as text."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from os.path import commonprefix
from typing import Any

import pandas as pd

#: A function that writes one value for people.
Format = Callable[[Any], str]
#: An undefined value in a table. A sentence never shows one.
MISSING = "n/a"
#: A label is written whole up to this many columns. A longer one is a document, not a name.
LONGEST_LABEL = 300
#: In a terminal's table, a first cell wider than this gets a line of its own.
_WIDEST_FIRST_CELL = 56

#: Each unit, its seconds, and the shortest time that is written in it.
_UNITS = (
    ("d", 86400, 2 * 86400),
    ("h", 3600, 2 * 3600),
    ("min", 60, 2 * 60),
    ("s", 1, 1),
    ("ms", 1e-3, 0),
)
#: Characters that change the direction of text or break a line, and two that XML forbids.
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u2028\u2029\ufffe\uffff")


def percent(share: float) -> str:
    """A share in percent. Only 0 and 1 themselves round to 0% and 100%.

    >>> percent(0.9), percent(0.99996)
    ('90.0%', '99.996%')
    """
    if math.isnan(share):
        return MISSING
    gap = min(abs(share), abs(1 - share))
    decimals = 1
    if 1e-6 <= gap < 5e-4:
        decimals = -math.floor(math.log10(gap)) - 2
    return f"{share:.{decimals}%}"


def points(share: float) -> str:
    """A difference of two shares, in percentage points with a sign.

    >>> points(-0.131)
    '-13.1'
    """
    if math.isnan(share):
        return MISSING
    rounded = round(100 * share, 1) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{rounded:+.1f}"


def duration(seconds: float) -> str:
    """Seconds in the unit that a person would use.

    >>> duration(90), duration(150)
    ('90 s', '2.5 min')
    """
    if not math.isfinite(seconds):
        return MISSING
    if seconds == 0:
        return "0 s"
    unit, size = next((unit, size) for unit, size, least in _UNITS if abs(seconds) >= least)
    value = seconds / size
    if value >= 20:
        return f"{value:,.0f} {unit}"
    return f"{round(value, 1):g} {unit}"


def number(value: float) -> str:
    """A count or an amount, with decimals only where they matter."""
    if not math.isfinite(value):
        return MISSING
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1e-4 else "0"


def quantile(q: float) -> str:
    """`0.95` as `p95`."""
    return f"p{100 * q:g}"


def yes_no(value: object) -> str:
    """`yes` or `no`."""
    return "yes" if value else "no"


def spaced(name: str) -> str:
    """`timed_out` as `timed out`."""
    return name.replace("_", " ")


def counted(n: float, noun: str) -> str:
    """`1 run`, `2 runs`."""
    if n == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("ss") else "s"
    return f"{number(n)} {noun}{ending}"


def is_or_are(n: float) -> str:
    """The verb for `n` things."""
    return "is" if n == 1 else "are"


def tallied(counts: Mapping[str, int], noun: str) -> str:
    """`3 runs: 2 succeeded, 1 timed out`."""
    parts = ", ".join(f"{n:,} {spaced(name)}" for name, n in counts.items() if n)
    return f"{counted(sum(counts.values()), noun)}: {parts}"


def moment(time: pd.Timestamp) -> str:
    """A time to the second, with its zone."""
    return f"{time:%Y-%m-%d %H:%M:%S %Z}".strip()


def minute(time: pd.Timestamp) -> str:
    """A time to the minute, with its zone."""
    return f"{time:%Y-%m-%d %H:%M %Z}".strip()


def day(time: pd.Timestamp) -> str:
    """The date of a time."""
    return f"{time:%Y-%m-%d}"


def listed(things: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = things
    return f"{', '.join(others)} and {last}" if others else last


def printable(text: str) -> str:
    """Text with the characters that would steer a terminal, or reorder a line, spelled out."""
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    is_control_or_surrogate = unicodedata.category(character) in ("Cc", "Cs")
    if is_control_or_surrogate or character in _REORDERING:
        return ascii(character).strip("'")
    return character


def lines(texts: Iterable[str]) -> str:
    """Each text on a line of its own, made printable."""
    return "\n".join(map(printable, texts))


def label(value: object, width: int = LONGEST_LABEL) -> str:
    """A user's label on one line, with its middle left out if it is wider than `width` columns."""
    whole = printable(str(value))
    if columns(whole) <= width:
        return whole
    return f"{_start(whole, width // 2)}…{_end(whole, width // 2 - 1)}"


def labels(values: Iterable[object], width: int = LONGEST_LABEL) -> list[str]:
    """Each value's `label`, unless that would hide how it differs from the most similar one.

    >>> labels([f"nightly tests on {os} with all features" for os in ("linux", "macos")], 24)
    ['nigh… on linux with…ures', 'nigh… on macos with…ures']
    """
    wholes = [printable(str(value)) for value in values]
    distinct = list(dict.fromkeys(wholes))
    names = {}
    uses: Counter[str] = Counter()
    for whole in distinct:
        name = whole if columns(whole) <= width else _shortened_among(whole, distinct, width)
        uses[name] += 1
        names[whole] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return [names[whole] for whole in wholes]


def _shortened_among(whole: str, wholes: list[str], width: int) -> str:
    """A label's two ends and, if they do not show it, the place where it parts from the others."""
    shared = (commonprefix([whole, other]) for other in wholes if other != whole)  # noqa: RUF071
    before = max(shared, key=len, default="")
    after = whole[len(before) :]
    if min(columns(before), columns(after)) < width // 2:
        return label(whole, width)

    head = _start(whole, width // 5)
    tail = _end(whole, width // 5)
    room = width - columns(head + tail) - 2
    place = _start(_end(before, room // 3) + after, room)
    return f"{head}…{place}…{tail}"


def _start(text: str, width: int) -> str:
    """As much of the start of a text as fits in `width` columns."""
    widths = accumulate(map(columns, text[:width]))
    return text[: sum(so_far <= width for so_far in widths)]


def _end(text: str, width: int) -> str:
    return _start(text[::-1], width)[::-1]


def columns(text: str) -> int:
    """The columns that text takes in a terminal: none for an accent, two for a wide character."""
    spacing = [character for character in text if not unicodedata.combining(character)]
    wide = [character for character in spacing if unicodedata.east_asian_width(character) in "WF"]
    return len(spacing) + len(wide)


def formatted(frame: pd.DataFrame, formats: Mapping[str, Format]) -> pd.DataFrame:
    """`frame` with every cell as text. `formats` maps a column to the function that writes it."""
    cells = [
        [_cell(value, formats.get(name)) for value in column] for name, column in frame.items()
    ]
    names = [spaced(label(name)) for name in frame.columns]
    return pd.DataFrame(zip(*cells, strict=True), columns=names, dtype=object)


def _cell(value: Any, write: Format | None) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(label, value))
    if pd.isna(value):
        return MISSING
    if write is not None:
        return write(value)
    if pd.api.types.is_bool(value):
        return yes_no(value)
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return number(value) if pd.api.types.is_number(value) else label(value)


def table_rows(cells: pd.DataFrame) -> list[str]:
    """Formatted cells as aligned lines: the first column to the left, the rest to the right."""
    rows = [list(cells.columns), *cells.to_numpy().tolist()]
    first_widths, *widths = [list(map(columns, column)) for column in zip(*rows, strict=True)]
    first_width = max((width for width in first_widths if width <= _WIDEST_FIRST_CELL), default=0)
    aligned = []
    for first, *rest in rows:
        if columns(first) > first_width:
            aligned.append(first)
            first = ""
        left = first + _padding(first, first_width)
        right = [
            _padding(cell, max(width)) + cell for cell, width in zip(rest, widths, strict=True)
        ]
        aligned.append("  ".join([left, *right]).rstrip())
    return aligned


def _padding(cell: str, width: int) -> str:
    return " " * (width - columns(cell))
