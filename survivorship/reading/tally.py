"""The account of every row that was read: rows in = runs + repeats + rows left out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Tally:
    """The counts of the rows that left, and the notes for the user."""

    rows_in: int = 0
    repeats: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    #: The distinct ids of runs that a database counted, and that are so not in the table.
    ids_elsewhere: int = 0

    def leave_out(
        self, table: pd.DataFrame, rows: pd.Series | np.ndarray, reason: str
    ) -> pd.DataFrame:
        """`table` without `rows`, which are counted under `reason`."""
        if not rows.any():
            return table
        self.left_out[reason] += int(rows.sum())
        return table[~rows].reset_index(drop=True)

    def note(self, how_many: float, note: str) -> None:
        """Add a note unless it is about nothing. `{}` in it stands for `how_many`."""
        if how_many:
            self.notes.append(note.replace("{}", f"{how_many:,.0f}", 1))

    def all_notes(self, kept: int, noun: str = "runs") -> list[str]:
        """The sum, unless every row was kept, and then each other note once."""
        notes = list(dict.fromkeys(self.notes))
        if self.rows_in == kept:
            return notes
        account = (
            f"{self.rows_in:,} rows in = {kept:,} {noun} + {self.repeats:,} repeats"
            f" + {self.left_out.total():,} left out"
        )
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in (+self.left_out).items())
        if reasons:
            account += f" ({reasons})"
        return [f"{account}.", *notes]


def amounts(table: pd.DataFrame, name: str, default: float = np.nan) -> np.ndarray:
    """A column of numbers, which is `default` in every row if the export lacks it."""
    return np.broadcast_to(table.get(name, default), len(table))


def runs_in(table: pd.DataFrame, rows: pd.Series | np.ndarray) -> int:
    """How many runs some rows, a mask, hold."""
    return int(amounts(table, "count", default=1)[np.asarray(rows)].sum())


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The frames one after another. A column keeps its type where some frames lack it."""
    if len(frames) == 1:
        return frames[0]
    table = pd.concat([frame.loc[:, frame.notna().any()] for frame in frames], ignore_index=True)
    types = {name: kind for frame in frames for name, kind in frame.dtypes.items()}
    for name, kind in types.items():
        if name not in table:
            table[name] = pd.Series(None, table.index, kind)
        elif table[name].dtype == object or (
            kind == "category" and table[name].dtype != "category"
        ):
            table[name] = table[name].astype(object).map(str, na_action="ignore").astype("category")
    return table
