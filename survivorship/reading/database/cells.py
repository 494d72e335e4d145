"""The one query that returns a table's runs, so that all are seen at the same moment."""

from __future__ import annotations

import ibis
import pyarrow as pa
from ibis.expr.types import Table, Value

from ...errors import quoted
from ..layout import TIME_ROLES
from .layout import MEAN_AMOUNTS, Description, refusal
from .resolution import Resolution
from .rows import NOTHING, column_of, label_name, labels_of, literal, with_timing

#: So many rows and cells fit in about 4 GB.
MAX_ROWS = 10_000_000
#: The times that a cell gives as their mean distance from when its runs began.
_OFFSET_TIMES = tuple(role for role in TIME_ROLES if role != "as_of")
_DAY = 86_400e6


def fetch(rows: Table, description: Description, resolution: Resolution) -> pa.Table:
    """The cells, and the runs that stay rows, each as a cell of its own with `is_row`."""
    rows = with_timing(rows, description)
    returned = _cells(rows, description, resolution).limit(MAX_ROWS + 1).to_pyarrow()
    if len(returned) > MAX_ROWS:
        raise refusal(
            f"it would return over the limit of {MAX_ROWS:,} rows. {_cause(returned, description)}"
        )
    return returned


def _cells(rows: Table, description: Description, resolution: Resolution) -> Table:
    rows = rows.mutate(count=column_of(rows, "count", default=ibis.literal(1).cast("float64")))
    count = rows["count"]
    # A count that is blank, zero or no whole number is left for a file's rules.
    is_countable = ((count > 0) & (count == count.floor())).fill_null(False)
    is_open = ~rows.is_over & ~rows.is_no_run
    is_row = is_open | rows.is_contested | ~is_countable | resolution.stays_a_row(rows)
    # As columns these are worked out once, where expressions would be at each use.
    rows = rows.mutate(is_row=is_row, **resolution.periods(rows))

    averaged = {role: rows[role] - rows.began for role in _OFFSET_TIMES if role in rows.columns}
    averaged |= {role: rows[role] for role in MEAN_AMOUNTS if role in rows.columns}
    only_keys = {
        **resolution.bins(rows, rows.calendar + rows.part),
        "signs": _signs(list(averaged.values())),
        # Of runs that tie for the latest event, the mean must still be the latest.
        "is_latest": rows.last >= literal(resolution.recent_event),
        # No two rows draw the same number, so each is a cell of its own.
        "row": rows.is_row.ifelse(ibis.random(), NOTHING),
    }
    if description.has_dates_only:
        only_keys |= _dates(rows)
    keys = {name: rows[name] for name in (*labels_of(rows), "calendar", "part", "is_row")}
    keys |= only_keys
    for name in ("id", "other_cells"):
        keys[name] = rows.is_row.ifelse(rows[name], ibis.null(rows[name].type()))

    placed = rows.select(
        "began",
        "records",
        **keys,
        **averaged,
        as_of=column_of(rows, "as_of"),
        runs=rows["count"],
        weight=rows.is_row.ifelse(1.0, rows["count"]),
    )

    def mean(name: str) -> Value:
        return (placed[name] * placed.weight).sum() / placed.weight.sum()

    cells = placed.group_by(list(keys)).aggregate(
        **{name: mean(name) for name in ("began", *averaged)},
        first_began=placed.began.min(),
        last_began=placed.began.max(),
        as_of=placed.as_of.max(),
        runs=placed.runs.sum(),
        records=placed.records.sum(),
        rows=placed.count(),
    )
    return cells.drop(*only_keys)


def _signs(values: list[Value]) -> Value:
    """A code for whether each value is missing, below zero, zero or above it.

    Runs that share it need the same repairs, so their means can be repaired in their place.
    """
    digits = [ibis.cases((each < 0, 1), (each == 0, 2), (each > 0, 3), else_=0) for each in values]
    return sum((digit * 4**place for place, digit in enumerate(digits)), ibis.literal(0, "int32"))


def _dates(rows: Table) -> dict[str, Value]:
    """The days of the start and the end. A mean of several dates would look like a time of day."""
    roles = [role for role in ("created_at", "started_at", "ended_at") if role in rows.columns]
    return {f"day_{role}": (rows[role] / _DAY).floor() for role in roles}


def _cause(returned: pa.Table, description: Description) -> str:
    if 2 * returned["is_row"].to_numpy().sum() > len(returned):
        return "Most are open runs, or share their id with a row that may be the same run."
    values = {
        name: len(returned[label_name(description, name)].unique()) for name in description.labels
    }
    widest = max(values, key=lambda name: values[name])
    return (
        f"Column {quoted(widest)} has {values[widest]:,} values or more. "
        f"Give it fewer in the query or, if it is only a label, columns={{{quoted(widest)}: None}}."
    )
