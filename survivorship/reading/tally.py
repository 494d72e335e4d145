"""The account of every row that was read: rows in = runs + repeats + rows left out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from ..runs import OPEN


def over(table: pd.DataFrame) -> pd.Series:
    """Which rows have ended. The status decides that, never the times."""
    return table["meaning"].cat.codes < OPEN


@dataclass
class Tally:
    """Every row leaves a table through this class, so that none leaves silently."""

    rows_in: int = 0
    repeats: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def leave_out(
        self, table: pd.DataFrame, rows: pd.Series | np.ndarray, reason: str
    ) -> pd.DataFrame:
        """`table` without `rows`, which are counted under `reason`."""
        if not rows.any():
            return table
        self.left_out[reason] += int(rows.sum())
        return table[~rows].reset_index(drop=True)

    def without_repeats(self, table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
        """One row for each `key`: ended beats open, then the latest end wins. Rows with no id all stay."""
        suspects = _maybe_repeated(table["run_id"])
        if not len(suspects):
            return table
        key = [name for name in key if name in table]
        rows = table.iloc[suspects]
        rank = rows.assign(over=over(rows)).sort_values(
            ["over", "ended_at", "started_at", "meaning"], ascending=False, kind="stable"
        )
        for name in key[
            1:
        ]:  # a record that leaves out what its only sibling says is not another run
            siblings = rank[name].groupby(rank["run_id"])
            rank[name] = rank[name].fillna(
                siblings.transform("first").where(siblings.transform("nunique") == 1)
            )
        group = rank.groupby(key, dropna=False, observed=True, sort=False).ngroup()
        losers = group.index[group.duplicated()]
        if not len(losers):
            return table
        self.repeats += len(losers)
        table = table.copy(deep=False)
        for name in set(table) - {
            "ended_at",
            "duration",
            "error",
        }:  # a start record and an end record make one run
            if rank[name].isna().any() or name in key[1:]:
                table[name] = table[name].fillna(rank[name].groupby(group).transform("first"))
        return table.drop(losers).reset_index(drop=True)

    def account(self, kept: int, noun: str = "runs") -> list[str]:
        """The sum as a note, unless every row was kept."""
        if self.rows_in == kept:
            return []
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.left_out.items() if n)
        note = f"{self.rows_in:,} rows in = {kept:,} {noun} + {self.repeats:,} repeats"
        note += f" + {self.left_out.total():,} left out" + (f" ({reasons})." if reasons else ".")
        return [note + " Repeats hint that paging also lost rows." * bool(self.repeats)]


def _maybe_repeated(ids: pd.Series) -> np.ndarray:
    """The positions of all ids that occur more than once.

    Sorting a number made from each id's first and last bytes clears most rows at a fraction of the cost
    of hashing the text.
    """
    pieces = (
        pa.table({"id": ids}).drop_null().to_batches(2**15)
    )  # small enough for the processor's cache
    marks = np.concatenate(
        [np.empty(0, np.uint64), *(_mark(piece["id"].cast(pa.large_string())) for piece in pieces)]
    )
    marks.sort()
    if (marks[1:] != marks[:-1]).all():
        return np.empty(0, int)
    return np.flatnonzero(ids.duplicated(keep=False) & ids.notna())


def _mark(ids: pa.LargeStringArray) -> np.ndarray:
    """A number for each id, equal wherever the ids are."""
    _, offsets, data = ids.buffers()
    bounds = np.frombuffer(offsets, np.int64)[ids.offset : ids.offset + len(ids) + 1]
    padded = np.append(
        np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], np.zeros(8, np.uint8)
    )
    words = np.ndarray(
        len(padded) - 7, "<u8", padded, strides=(1,)
    )  # the eight bytes from each position
    start, end = bounds[:-1] - bounds[0], bounds[1:] - bounds[0]
    spare = (8 * (8 - (end - start)).clip(0, 7)).astype(
        np.uint64
    )  # bits that belong to the next id
    return (words[start] << spare) * np.uint64(0x9E3779B97F4A7C15) + (
        words[np.maximum(end - 8, start)] << spare
    )


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The frames one after another, each column keeping its type where some frames lack it."""
    if len(frames) == 1:
        return frames[0]
    table = pd.concat([frame.loc[:, frame.notna().any()] for frame in frames], ignore_index=True)
    for name, kind in {
        name: kind for frame in frames for name, kind in frame.dtypes.items()
    }.items():
        if name not in table:
            table[name] = pd.Series(None, table.index, kind)
        elif table[name].dtype == object or (
            isinstance(kind, pd.CategoricalDtype) and table[name].dtype != "category"
        ):
            table[name] = table[name].astype(object).map(str, na_action="ignore").astype("category")
    return table
