"""What the rules of several systems share."""

from __future__ import annotations

import pandas as pd

from ..names import plain
from ..sheet import Record
from ..tally import amounts

DAY = pd.Timedelta(1, unit="D")
#: Thirty years. A longer span is a placeholder, and would overflow a time.
_LONGEST_SECONDS = 1e9


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """A column of text, all missing if the export lacks it."""
    return table.get(name, pd.Series(None, table.index, object)).astype(object)


def span(seconds: pd.Series) -> pd.Series:
    """Seconds, as numbers or as text, as timedeltas."""
    numbers = pd.to_numeric(seconds, errors="coerce").clip(0, _LONGEST_SECONDS)
    return pd.to_timedelta(numbers, unit="s").dt.as_unit("us")


def items(records: object) -> list[Record]:
    """The records of a nested list, with their keys in `plain` spelling."""
    if not isinstance(records, list):
        return []
    return [
        {plain(key): value for key, value in record.items()}
        for record in records
        if isinstance(record, dict)
    ]


def is_true(value: object) -> bool:
    return plain(str(value)) in ("true", "1")


def link_attempts(table: pd.DataFrame) -> None:
    """Where a retry keeps the id of its first attempt, that id names the job."""
    if (amounts(table, "attempt") > 1).any():
        table["job_id"] = table.get("job_id", table["run_id"])


def reveal_as_of(table: pd.DataFrame, seconds_so_far: pd.Series) -> None:
    """A running row's start plus its time so far is when the export was taken.

    A run that was paused shows less. So unless repeats show that snapshots were joined, the
    latest such time holds for the whole file.
    """
    revealed = table["started_at"] + span(seconds_so_far)
    if not table["run_id"].duplicated().any():
        revealed = revealed.groupby(table["_file"]).transform("max")
    table["as_of"] = table.get("as_of", revealed).fillna(revealed)
