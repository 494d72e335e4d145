"""Numbers in human units, and tables as text."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

Format = Callable[[Any], str]
MISSING = "n/a"
_UNITS = (("d", 86400.0, 2), ("h", 3600.0, 2), ("min", 60.0, 2), ("s", 1.0, 1), ("ms", 1e-3, 0))
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u2028\u2029\ufffe\uffff")


def percent(share: float) -> str:
    """`0.9` as `90.0%`. Only 0 and 1 themselves round to 0% and 100%."""
    if math.isnan(share):
        return MISSING
    gap = min(abs(share), abs(1 - share))
    return f"{share:.{1 if gap < 1e-6 or gap >= 5e-4 else -math.floor(math.log10(gap)) - 2}%}"


def points(share: float) -> str:
    """A difference of two shares, in percentage points with a sign."""
    return MISSING if math.isnan(share) else f"{round(100 * share, 1) + 0.0:+.1f}"


def duration(seconds: float) -> str:
    """Seconds in the unit that a person would use."""
    if not math.isfinite(seconds):
        return MISSING
    unit, size, _ = next((u for u in _UNITS if abs(seconds) >= u[1] * u[2] and seconds), _UNITS[3])
    value = seconds / size
    return f"{value:,.0f} {unit}" if value >= 20 else f"{round(value, 1):g} {unit}"


def number(value: float) -> str:
    """A count or amount, with decimals only where they matter."""
    if not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1e-4 else "0"


def yes_no(value: object) -> str:
    return "yes" if value else "no"


def counted(n: float, noun: str) -> str:
    """`1 run`, `2 runs`."""
    return f"{number(n)} {noun}{'' if n == 1 else 'es' if noun.endswith('ss') else 's'}"


def tallied(counts: Mapping[str, int], noun: str) -> str:
    """`3 runs: 2 succeeded, 1 timed out`."""
    parts = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n)
    return f"{counted(sum(counts.values()), noun)}: {parts}"


def moment(time: pd.Timestamp) -> str:
    """A time to the second, with its zone."""
    return f"{time:%Y-%m-%d %H:%M:%S %Z}".strip()


def printable(text: str) -> str:
    """Text with the characters that would steer a terminal, or reorder a line, spelled out."""
    return "".join(
        ascii(c)[1:-1] if c in _REORDERING or unicodedata.category(c) in ("Cc", "Cs") else c
        for c in text
    )


def label(value: object, width: int = 60) -> str:
    """A user's label on one line of bounded length."""
    text = printable(str(value))
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def _cell(value: Any, formatter: Format | None) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(label, value))
    if pd.isna(value):
        return MISSING
    if formatter:
        return formatter(value)
    if pd.api.types.is_bool(value):
        return yes_no(value)
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return number(value) if pd.api.types.is_number(value) else label(value)


def formatted(frame: pd.DataFrame, formats: Mapping[str, Format]) -> pd.DataFrame:
    """`frame` with every cell as text. `formats` maps a column to the function that writes it."""
    cells = [
        [_cell(value, formats.get(name)) for value in column] for name, column in frame.items()
    ]
    names = [label(name).replace("_", " ") for name in frame.columns]
    return pd.DataFrame(zip(*cells, strict=True), columns=names, dtype=object)


def _width(cell: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in cell
    )


def table(cells: pd.DataFrame) -> str:
    """Formatted cells as aligned columns: the first to the left, the rest to the right."""
    rows = [list(cells.columns), *cells.to_numpy().tolist()]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append(
            "  ".join([row[0] + gaps[0], *(g + c for g, c in zip(gaps[1:], row[1:], strict=True))])
        )
    return "\n".join(lines)
