"""A table under our names, in the engine. Times are microseconds since the epoch.

Users' names and values enter a query only as Ibis identifiers and literals, which are quoted.
"""

from __future__ import annotations

import ibis
import numpy as np
from ibis.expr.types import Table, Value

from ...errors import quoted
from ..layout import TIME_ROLES
from ..times import EARLIEST, LATEST
from ..units import SECONDS
from ..values import NO_ID
from . import engines
from .layout import AMOUNTS, Description, as_label, refusal

NOTHING = ibis.null("float64")
#: Epoch seconds from 2001 to 2191. No other way of writing a time as a number falls in between.
_EPOCH_SECONDS = (1e9, 7e9)
#: An amount past this is NaN or infinite, and would spoil the mean of its cell.
_LARGEST_AMOUNT = 1e30


def under_our_names(table: Table, description: Description) -> Table:
    """The table's `id`, times, amounts and labels, and what each row's status means.

    `is_over` marks the runs that have ended, and `is_no_run` the skipped and scheduled rows.
    `other_cells` is a hash of the columns that have no role.
    """
    is_no_run = description.means("skipped", "scheduled")
    columns = {"is_over": description.is_over, "is_no_run": is_no_run}
    for role, name in description.layout.sources(TIME_ROLES).items():
        columns[role] = is_no_run.ifelse(NOTHING, _microseconds(table, name))
    for role, name in description.layout.sources(AMOUNTS).items():
        columns[role] = _amount(table, name)
    columns["id"] = ibis.null("int64")
    columns["other_cells"] = _hash_of_other_cells(table, description)
    if description.id_role:
        ids = _identifiers(table[description.source(description.id_role)])
        columns["id"] = is_no_run.ifelse(ibis.null(ids.type()), ids)
    for name, label in description.labels.items():
        columns[label_name(description, name)] = label
    return table.select(**columns)


def label_name(description: Description, name: str) -> str:
    """What a label is called in a query, where no name of the user's can meet one of ours."""
    return f"label_{list(description.labels).index(name)}"


def labels_of(rows: Table) -> list[str]:
    return [name for name in rows.columns if name.startswith("label_")]


def column_of(rows: Table, *names: str, default: Value = NOTHING) -> Value:
    """The first of some columns of numbers that the table has, or else the default."""
    return next((rows[name] for name in names if name in rows.columns), default)


def literal(number: float) -> Value:
    """A number in a query, where NaN is null."""
    return NOTHING if np.isnan(number) else ibis.literal(float(number), "float64")


def with_timing(rows: Table, description: Description) -> Table:
    """Add when each run `began`, when it ended, its `last` event, its `length` and its `wait`.

    These only decide which runs may share a cell. The times themselves are repaired afterwards.
    """
    choice = description.layout.chosen.get("duration")
    unit = 1e6 * SECONDS[(choice and choice.unit) or "s"]
    given = column_of(rows, "duration", "_duration") * unit
    given = (given >= 0).ifelse(given, NOTHING)

    created = column_of(rows, "created_at")
    start = column_of(rows, "started_at", "created_at")
    end = column_of(rows, "ended_at")
    between = (end >= start).ifelse(end - start, NOTHING)
    lengths = [given, between] if description.duration_comes_first else [between, given]

    began = ibis.coalesce(start, end - given.nullif(0), created, end)
    ended = ibis.coalesce(end, start + given)
    return rows.mutate(
        began=began,
        ended=ended,
        last=ibis.greatest(began, ended.fill_null(began), created.fill_null(began)),
        length=ibis.coalesce(*lengths),
        wait=ibis.coalesce(start, end) - created,
    )


def _microseconds(table: Table, name: str) -> Value:
    """A column of times, with nulls for the placeholders that stand for no time."""
    kind = table[name].type()
    if kind.is_numeric() or kind.is_null():
        return _from_epoch(table, name)
    if not engines.holds_times(table[name]):
        raise refusal(f"column {quoted(name)} is not a timestamp. Cast it in the query.")
    micros = engines.microseconds(table[name])
    is_real = micros.between(float(EARLIEST.astype(np.int64)), float(LATEST.astype(np.int64)))
    return is_real.ifelse(micros, NOTHING)


def _from_epoch(table: Table, name: str) -> Value:
    """Epoch seconds to nanoseconds, told apart by size. Zero and below stand for no time."""
    number = _amount(table, name)
    first, last = _EPOCH_SECONDS
    cases = [
        (number.between(first * per_second, last * per_second), number * (1e6 / per_second))
        for per_second in (1.0, 1e3, 1e6, 1e9)
    ]
    micros = ibis.cases(*cases)
    if table.filter(micros.isnull(), number > 0).limit(1).count().execute():
        raise refusal(
            f"column {quoted(name)} has numbers that are not epoch times. "
            "Cast it to a timestamp in the query."
        )
    return micros


def _amount(table: Table, name: str) -> Value:
    kind = table[name].type()
    if not kind.is_numeric() and not kind.is_null():
        raise refusal(f"column {quoted(name)} is not a number. Cast it in the query.")
    number = table[name].cast("float64")
    return (number.abs() < _LARGEST_AMOUNT).ifelse(number, NOTHING)


def _identifiers(column: Value) -> Value:
    if column.type().is_integer():
        return column
    text = engines.trimmed(column.cast("string"))
    return text.isin(NO_ID).ifelse(ibis.null("string"), text)


def _hash_of_other_cells(table: Table, description: Description) -> Value:
    layout = description.layout
    unused = [name for name in layout.unused() if name not in layout.others]
    texts = [as_label(table[name]).cast("string").fill_null("") for name in unused]
    return ibis.literal("\x1f").join(["", *texts]).hash()
