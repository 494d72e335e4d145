"""What the engine returned, as an export under the table's own names, and then as `Runs`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...runs import PERIOD_START, Runs
from ..layout import TIME_ROLES, schema_of
from ..reader import Reader
from ..settings import Settings
from ..systems.generic import GENERIC
from ..tally import Tally
from ..times import from_micros, micros
from .layout import IDS, MEAN_AMOUNTS, Description, sheet_of
from .repeats import Merged
from .resolution import Resolution
from .rows import label_name

#: Columns that the export has and the table may not. No table's column is likely to be named so.
_RUNS = "(runs in the cell)"
_ROWS = "(rows in the cell)"
_OTHER_CELLS = "(other cells)"


@dataclass
class _TallyOfCells(Tally):
    """An account of the table's own rows, of which a cell stands for many."""

    rows_in_table: int = 0

    def leave_out(
        self, table: pd.DataFrame, rows: pd.Series | np.ndarray, reason: str
    ) -> pd.DataFrame:
        self.left_out[reason] += int((table["_rows"][rows].astype(int) - 1).sum())
        return super().leave_out(table, rows, reason)

    def all_notes(self, kept: int, noun: str = "runs") -> list[str]:
        account = Tally(self.rows_in_table, self.repeats, self.left_out, self.notes)
        return account.all_notes(self.rows_in_table - self.repeats - self.left_out.total(), noun)


def read_whole(rows: pa.Table, settings: Settings) -> Runs:
    """Read all the rows of a small table."""
    return Reader(settings).read(sheet_of(rows))


def read_counted(
    returned: pa.Table,
    description: Description,
    resolution: Resolution,
    merged: Merged,
    settings: Settings,
) -> Runs:
    """Read the rows and cells that the engine returned."""
    # Rows come before cells, since the rules for a file judge a column by its first values.
    # The other columns break ties, so that the engine's order has no say in any answer.
    ascending = dict.fromkeys(["began", *returned.column_names], "ascending")
    returned = returned.sort_by([("is_row", "descending"), *ascending.items()])
    rows_in_table = int(_numbers(returned, "records").sum())
    tally = _TallyOfCells(
        rows_in_table=rows_in_table,
        repeats=rows_in_table - int(_numbers(returned, "rows").sum()),
        notes=[*description.notes, _note_on_cells(resolution)],
    )
    tally.note(
        description.source("job_id") is not None,
        "Counted runs have no job_id, so they are not clustered on it, and retries are not known.",
    )
    tally.note(
        merged.is_parent_id and description.id_role == "run_id",
        "Most ids are shared by rows that contradict each other, so those count as distinct runs. "
        "If another column identifies a run, name it with columns={'run_id': ...}.",
    )
    tally.ids_elsewhere = max(merged.ids - pc.count_distinct(returned["id"]).as_py(), 0)

    export = _under_its_own_names(returned, description)
    runs = Reader(_settings_for(description, merged, settings), tally).read(sheet_of(export))

    table = runs.table.drop(columns="job_id", errors="ignore")
    table[PERIOD_START] = _period_starts(table["started_at"], returned, resolution)
    return replace(
        runs,
        table=table,
        schema=schema_of([description.layout]),
        summarised=True,
        period=resolution.period,
    )


def _numbers(returned: pa.Table, name: str) -> np.ndarray:
    return returned[name].cast(pa.float64(), safe=False).to_numpy()


def _under_its_own_names(returned: pa.Table, description: Description) -> pa.Table:
    columns = {name: returned[label_name(description, name)] for name in description.labels}

    # Rounding in a long sum must not move the mean past the runs themselves.
    began = _numbers(returned, "began").round()
    began = began.clip(_numbers(returned, "first_began"), _numbers(returned, "last_began"))
    for role, name in description.layout.sources(TIME_ROLES).items():
        time = _numbers(returned, role).round()
        time = time if role == "as_of" else began + time
        zone = None if name in description.wall_clocks else "UTC"
        columns[name] = pa.array(from_micros(time)).cast(pa.timestamp("us", zone))
    for role, name in description.layout.sources(MEAN_AMOUNTS).items():
        columns[name] = returned[role]
    # Of a run's id and its job's, only the first has come back.
    ids = list(description.layout.sources(IDS).values())
    columns |= dict.fromkeys(ids, pa.nulls(len(returned), pa.string()))
    columns |= dict.fromkeys(ids[:1], returned["id"])
    columns[_OTHER_CELLS] = returned["other_cells"]
    columns[description.source("count") or _RUNS] = returned["runs"]
    columns[_ROWS] = returned["rows"]
    return pa.table(columns)


def _settings_for(description: Description, merged: Merged, settings: Settings) -> Settings:
    """The user's settings, with the columns that the export adds."""
    columns = {**settings.columns, "_rows": _ROWS}
    if not description.source("count"):
        columns["count"] = _RUNS
    # The rows that came back need not show that the id is a parent's, but a job's id always is.
    if merged.is_parent_id and description.layout.system is GENERIC:
        columns |= {"job_id": description.source(str(description.id_role)), "run_id": None}
    return replace(settings, columns=columns)


def _period_starts(starts: pd.Series, returned: pa.Table, resolution: Resolution) -> pd.Series:
    """For each start, the first start of its period. The latest runs keep their own."""
    places = pd.DataFrame(
        {name: _numbers(returned, name) for name in ("calendar", "part", "first_began")}
    )
    firsts = np.sort(places.groupby(["calendar", "part"])["first_began"].min().to_numpy())
    start = micros(starts)
    is_counted = start <= resolution.recent_start
    period = np.searchsorted(firsts, start[is_counted], side="right") - 1
    start[is_counted] = firsts[period.clip(0)]
    return from_micros(start)


def _note_on_cells(resolution: Resolution) -> str:
    return (
        "The database counted all but the latest ended runs by period of start and in bins of "
        f"duration {np.expm1(resolution.bin_width):.0%} wide, each with the mean times of its runs."
    )
