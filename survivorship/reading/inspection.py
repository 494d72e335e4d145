"""How an export is read, or how far the reading got and which settings it needs."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass

import pandas as pd

from ..errors import InputError
from ..runs import Runs
from .advice import missing_times
from .layout import schema_of
from .reader import Reader
from .settings import Settings
from .sources import Source
from .statuses import is_status_word


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `survivorship inspect` shows."""

    #: For each file: its `file` name, the `system` that wrote it, and `where` its rows are.
    files: pd.DataFrame
    schema: pd.DataFrame
    #: Each `status` word, its `outcome` (None if unknown) and its number of `rows`.
    statuses: pd.DataFrame
    #: The runs, or else the message of the refusal.
    runs: Runs | None
    problem: str | None
    #: The keywords of `read_runs` to fill in, with those already given. Empty if none is needed.
    settings: dict[str, object]
    #: For each of our columns that is to be filled in, the columns that could be it.
    candidates: dict[str, list[str]]


def inspect_export(source: Source, **keywords: object) -> Inspection:
    """Read an export as far as it goes. A file that cannot be opened at all is refused."""
    settings = Settings.of(**keywords)
    reader = Reader(settings)
    runs = None
    problem = None
    needed: dict = {}
    try:
        runs = reader.read(source)
    except InputError as error:
        if not reader.layouts and not error.settings:
            raise
        problem = str(error)
        needed = error.settings

    candidates: dict[str, list[str]] = {}
    for layout in reader.layouts:
        candidates |= layout.missing or missing_times(layout)
        if "status" not in layout.chosen:
            candidates["status"] = layout.columns_like("status")
    needed["columns"] = dict.fromkeys(candidates, "") | needed.get("columns", {})

    files = [(each.sheet.origin, each.system.name, each.sheet.where) for each in reader.layouts]
    return Inspection(
        files=pd.DataFrame(files, columns=["file", "system", "where"]),
        schema=schema_of(reader.layouts),
        statuses=_statuses(reader),
        runs=runs,
        problem=problem,
        settings=_merged(asdict(settings), needed),
        candidates=candidates,
    )


def _statuses(reader: Reader) -> pd.DataFrame:
    rows: Counter[tuple[str, str | None]] = Counter()
    for layout in reader.layouts:
        for word, count in pd.Series(layout.status, dtype=object).fillna("").value_counts().items():
            shown = word if is_status_word(word) else "(free text)"
            rows[shown, layout.vocabulary.meaning(word)] += count
    words = [(*word, count) for word, count in rows.most_common()]
    return pd.DataFrame(words, columns=["status", "outcome", "rows"], dtype=object)


def _merged(given: dict, needed: dict) -> dict[str, object]:
    """The settings that were given, with the needed ones added to them."""
    if not any(value != {} for value in needed.values()):
        return {}
    merged = given | needed
    merged |= {name: given[name] | needed.get(name, {}) for name in ("columns", "statuses")}
    return {name: value for name, value in merged.items() if value not in (None, {}, (), [])}
