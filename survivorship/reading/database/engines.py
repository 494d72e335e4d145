"""What differs between engines: their types, and their functions for times."""

from __future__ import annotations

import ibis
from ibis.expr.types import Table, Value

#: Engines' own functions for microseconds since the epoch. Ibis's way is slow on DuckDB, and
#: missing on Spark.
_MICROSECONDS = {"duckdb": "epoch_us", "pyspark": "unix_micros"}


def in_plain_types(table: Table) -> Table:
    """A table that Arrow can hold. A struct's fields get dotted names, as in a Parquet file."""
    columns: dict[str, Value] = {}
    for name in table.columns:
        columns |= _plain_columns(name, table[name])
    return table.select(**columns)


def _plain_columns(name: str, column: Value) -> dict[str, Value]:
    kind = column.type()
    engine = column.get_backend().name
    if kind.is_struct():
        fields = [_plain_columns(f"{name}.{field}", column[field]) for field in kind.names]
        return {path: field for found in fields for path, field in found.items()}
    if kind.is_interval() and engine in ("duckdb", "postgres"):
        column = _call("date_part", "float64", ibis.literal("epoch"), column)
    if kind.is_timestamp() and engine == "postgres":
        column = _call("isfinite", "boolean", column).ifelse(column, ibis.null(kind))
    if kind.is_string() and engine == "postgres":
        column = column + ""  # Ibis takes an enum for text, and so would leave out a cast
    is_foreign = kind.is_unknown() and not _is_zoned_nanoseconds(column)
    if is_foreign or kind.is_uuid() or kind.is_json() or kind.is_inet():
        column = column.cast("string")
    return {name: column}


def _is_zoned_nanoseconds(column: Value) -> bool:
    """DuckDB has such timestamps, and Ibis has no type for them."""
    return "TIMESTAMPTZ_NS" in str(column.type())


def holds_times(column: Value) -> bool:
    """Whether a column is of dates or timestamps."""
    return column.type().is_date() or column.type().is_timestamp() or _is_zoned_nanoseconds(column)


def microseconds(column: Value) -> Value:
    """Dates or timestamps as microseconds since the epoch."""
    if column.type().is_date():
        return column.cast("timestamp").epoch_seconds().cast("float64") * 1e6
    if _is_zoned_nanoseconds(column):
        nanoseconds = _call("epoch_ns", "int64", column)
        return _call("divide", "int64", nanoseconds, ibis.literal(1000)).cast("float64")
    if function := _MICROSECONDS.get(column.get_backend().name):
        return _call(function, "int64", column).cast("float64")
    # Engines round seconds differently, so the fraction is taken off and put back.
    whole = column.truncate("s").epoch_seconds().cast("float64")
    return whole * 1e6 + column.microsecond() % 10**6


def trimmed(text: Value) -> Value:
    """Text without the spaces around it, by SQL's own `trim`."""
    return _call("trim", "string", text)


def _call(function: str, returns: str, *arguments: Value) -> Value:
    """Call an engine's own function, of one argument or two."""

    def of_one(first: Value) -> Value: ...
    def of_two(first: Value, second: Value) -> Value: ...

    signature = ([argument.type() for argument in arguments], returns)
    stand_in = of_one if len(arguments) == 1 else of_two
    return ibis.udf.scalar.builtin(stand_in, name=function, signature=signature)(*arguments)
