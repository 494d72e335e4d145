"""How an export was read, in words and as a settings file."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from ..runs import PHASES
from . import text
from .exports import describe_runs

if TYPE_CHECKING:
    from ..reading.inspection import Inspection

#: A list of files or of status words is cut after this many.
_SHOWN = 30
_HINTS = {
    "statuses": "Each is succeeded, failed, timed_out, aborted, withdrawn, open or skipped.",
    "columns": 'Our name = your column. "" ignores it.',
    "rows": "The path of the runs in the JSON, or the name of the worksheet.",
    "timezone": 'Such as "Europe/Berlin".',
    "day_first": "true if 03/04 is the third of April, and false if it is the fourth of March.",
}


def describe_inspection(found: Inspection) -> str:
    """Where the rows are, the columns, the statuses, and the runs or the settings to fill in."""
    places = [
        f"{file}: read as {system}, from {where}."
        for file, system, where in found.files.head(_SHOWN).itertuples(index=False)
    ]
    used = found.schema["column"].notna()
    blocks = [
        [*places, *_more(len(found.files), "files")],
        _section("Columns", found.schema[used]),
        _other_columns(found.schema[~used]),
        _section("Statuses", _statuses(found.statuses.head(_SHOWN))),
        _more(len(found.statuses), "status words"),
        describe_runs(found.runs).split("\n") if found.runs else [f"Refused: {found.problem}"],
        _settings_file(found.settings, found.candidates),
    ]
    return "\n\n".join("\n".join(map(text.printable, lines)) for lines in blocks if lines)


def _more(total: int, things: str) -> list[str]:
    return [f"And {total - _SHOWN:,} more {things}."] if total > _SHOWN else []


def _section(title: str, frame: pd.DataFrame) -> list[str]:
    """A table with every column to the left, since it holds names."""
    if frame.empty:
        return []
    rows = [list(frame.columns), *frame.map(lambda cell: text.label(cell or "", 80)).to_numpy()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [title, *(f"  {line}" for line in lines)]


def _other_columns(others: pd.DataFrame) -> list[str]:
    return [
        f"{why[0].upper()}{why[1:]}: {', '.join(map(text.label, names))}"
        for why, names in others.groupby("why", sort=False)["source"]
    ]


def _statuses(words: pd.DataFrame) -> pd.DataFrame:
    names: dict[str | None, str] = {phase: f"open ({phase})" for phase in PHASES}
    names |= {"skipped": "left out", "scheduled": "left out", None: "unknown"}
    return words.assign(
        status=[word or "(blank)" for word in words["status"]],
        outcome=[names.get(meaning, meaning) for meaning in words["outcome"]],
        rows=[f"{count:,}" for count in words["rows"]],
    )


def _settings_file(
    settings: Mapping[str, object], candidates: Mapping[str, list[str]]
) -> list[str]:
    """TOML. Its plain keys must come before its tables."""
    if not settings:
        return []
    lines = [
        "# Save from this line on as settings.toml, fill it in, and add --settings settings.toml"
    ]
    tables = {name: value for name, value in settings.items() if isinstance(value, Mapping)}
    for name in [name for name in settings if name not in tables]:
        lines.append(_assignment(name, settings[name], _HINTS.get(name)))
    for name, table in tables.items():
        lines += ["", _commented(f"[{name}]", _HINTS.get(name))]
        for key, value in table.items():
            offered = ", ".join(map(_toml, candidates.get(key, [])[:8]))
            lines.append(_assignment(str(key), value, offered and f"Could be {offered}"))
    return lines


def _assignment(key: str, value: object, comment: str | None) -> str:
    is_bare = re.fullmatch(r"[A-Za-z0-9_-]+", key)
    return _commented(f"{key if is_bare else _toml(key)} = {_toml(value)}", comment)


def _commented(line: str, comment: str | None) -> str:
    return f"{line}  # {comment}" if comment else line


def _toml(value: object) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's too. TOML has no null."""
    return json.dumps("" if value is None else value, ensure_ascii=False, default=str)
