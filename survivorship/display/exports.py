"""What was read, in words."""

from __future__ import annotations

import pandas as pd

from ..runs import UNFOLLOWED, Runs
from . import text


def describe_runs(runs: Runs) -> str:
    """The counts, `as_of` and the notes of an export."""
    table = runs.table
    counts = runs.counts
    for phase in UNFOLLOWED:
        rows = table["phase"] == phase
        counts[phase] = int(table["count"][rows].sum() if "count" in table else rows.sum())
        counts["open"] -= counts[phase]

    heading = text.tallied(counts, "run")
    if runs.as_of is not None:
        heading += f", as of {text.moment(runs.as_of)}"
    notes = [f"Note: {text.printable(note)}" for note in runs.notes]
    return "\n".join([heading, *notes])


def describe_calls(kinds: pd.Series, notes: list[str]) -> str:
    """The counts and the notes of a log of calls."""
    heading = text.tallied(kinds.value_counts(sort=False).to_dict(), "call")
    return "\n".join([heading, *(f"Note: {text.printable(note)}" for note in notes)])
