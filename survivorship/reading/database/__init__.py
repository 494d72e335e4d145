"""An Ibis table to `Runs`. The engine does only what needs every row.

It returns a smaller export, which is then read as a file would be. In it the open runs and the
latest ones are rows, and the other ended runs are counted in *cells*: one for each period of
start, set of labels, status and bin of duration. A cell has the mean times of its runs.

1. `layout` learns from the first rows which column is which, and what each status means.
2. `rows` puts the table under our names.
3. `repeats` merges the rows that are plainly one run.
4. `resolution` chooses the periods, the bins, and the runs that stay rows.
5. `cells` counts the rest.
6. `export` puts what came back under the table's own names.
"""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
from ibis.common.exceptions import OperationNotDefinedError, UnsupportedOperationError
from ibis.expr.types import Table

from ...arguments import is_moment, parse_moment
from ...runs import Runs, window_start
from ..settings import Settings
from . import cells, export, resolution
from .engines import in_plain_types
from .layout import ORIGIN, Description, describe, refusal
from .repeats import merge_repeats
from .rows import under_our_names


def summarise(table: Table, settings: Settings) -> Runs:
    """Read a table. One with no more rows than would be returned anyway is read whole."""
    name = _name_of(table)
    table = in_plain_types(table)
    if table.count().execute() <= resolution.LATEST_RUNS:
        runs = export.read_whole(table.to_pyarrow(), settings)
    else:
        try:
            runs = _counted(table, describe(table, settings), settings)
        except (OperationNotDefinedError, UnsupportedOperationError) as error:
            engine = table.get_backend().name
            raise refusal(f"{engine} cannot count the runs ({error}). Use DuckDB.") from None
    return replace(runs, source=name)


def _name_of(table: Table) -> str:
    """A query has no name, and Ibis makes one up for a file or a frame."""
    name = getattr(table.op(), "name", "ibis_")
    return ORIGIN if name.startswith("ibis_") else name


def _counted(table: Table, description: Description, settings: Settings) -> Runs:
    as_of = None
    if settings.as_of is not None:
        as_of = parse_moment(settings.as_of, settings.timezone)
    since = _window_start(table, description, settings, as_of)

    rows = under_our_names(table, description)
    merged = merge_repeats(rows, description)
    # The engine merges anew for each query, so the resolution is chosen without that if it can be.
    surveyed = merged.rows if merged.has_many_repeats else rows
    chosen = resolution.choose(surveyed, description, as_of, since, settings.timezone)
    returned = cells.fetch(merged.rows, description, chosen)
    settings = replace(settings, as_of=as_of, since=since)
    return export.read_counted(returned, description, chosen, merged, settings)


def _window_start(
    table: Table, description: Description, settings: Settings, as_of: pd.Timestamp | None
) -> pd.Timestamp | None:
    """`since` as a time, which no period may straddle. Finding `as_of` for it takes a reading."""
    if settings.since is None:
        return None
    if is_moment(settings.since):
        return parse_moment(settings.since, settings.timezone)
    if as_of is None:
        as_of = _counted(table, description, replace(settings, since=None)).as_of
    return window_start(settings.since, as_of)
