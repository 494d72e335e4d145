"""The order of day, month and year in dates such as 03/04/26. All files of an export settle it."""

from __future__ import annotations

import re
from datetime import date, timedelta
from typing import NamedTuple

import pyarrow.compute as pc

from .sheet import Column, Sheet
from .tally import Tally
from .values import shows, text

_DATE = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b"


class Order(NamedTuple):
    """Which of a date's three numbers is the year, the month and the day."""

    year: int
    month: int
    day: int


DAY_FIRST = Order(year=2, month=1, day=0)
MONTH_FIRST = Order(year=2, month=0, day=1)
YEAR_FIRST = Order(year=0, month=1, day=2)
_NAMES = {DAY_FIRST: "day-month-year", MONTH_FIRST: "month-day-year", YEAR_FIRST: "year-month-day"}

Parts = tuple[int, ...]


def find_order(columns: list[tuple[Sheet, Column]], day_first: bool | None, tally: Tally) -> Order:
    """The order that the user gives, or else the only one in which every date exists.

    Two-digit years may come first. They do if that packs the dates closer together, since a
    day that is read as a year puts runs of one week years apart.
    """
    if day_first is not None:
        return DAY_FIRST if day_first else MONTH_FIRST
    written = {parts: sheet for sheet, column in columns for parts in _dates_in(column)}
    readings = {order: _read(list(written), order) for order in _NAMES}
    spans = {order: max(days) - min(days) for order, days in readings.items() if days}

    order = min(spans, key=lambda each: spans[each], default=MONTH_FIRST)
    agree = readings[DAY_FIRST] == readings[MONTH_FIRST]
    example = next(iter(written), ())
    remedy = "Say which with day_first=True or False (--day-first, --month-first)."
    if not spans and any(parts[0] > 12 for parts in written):
        cause = "dates put the day first in some rows and the month in others"
        raise written[example].error(f"{cause}. {remedy}", day_first="")
    if order != YEAR_FIRST and {DAY_FIRST, MONTH_FIRST} <= set(spans) and not agree:
        cause = "a date such as {:02}/{:02}/{} reads as both day-month and month-day"
        doubtful = next(parts for parts in written if parts[0] != parts[1])
        raise written[doubtful].error(f"{cause.format(*doubtful)}. {remedy}", day_first="")
    tally.note(
        spans.get(YEAR_FIRST) == spans.get(order, timedelta.max) and len(spans) > 1,
        f"Dates such as {'-'.join(f'{part:02}' for part in example)} were read as "
        f"{_NAMES[order]}. If that is wrong, export years with four digits.",
    )
    return order


def year_first(column: Column, order: Order) -> Column:
    """Text times with each such date rewritten as year-month-day."""
    year, month, day = (f"\\{position + 1}" for position in order)
    short_year = _DATE.replace(r"\d{4}|", "") + ",?"
    column = pc.replace_substring_regex(column, short_year, f"20{year}-{month}-{day}")
    return pc.replace_substring_regex(column, _DATE + ",?", f"{year}-{month}-{day}")


def _dates_in(column: Column) -> list[Parts]:
    """The distinct dates of a column whose first or last rows have some."""
    if not shows(_DATE, column, column[-2000:]):
        return []
    starts = pc.utf8_slice_codeunits(text(column), 0, 11).unique().drop_null()
    found = filter(None, (re.match(_DATE, start) for start in starts.to_pylist()))
    return [tuple(map(int, match.groups())) for match in found]


def _read(written: list[Parts], order: Order) -> list[date]:
    """The dates in one order, or nothing if some date does not exist in it."""
    try:
        return [
            date(2000 + parts[order.year] % 100, parts[order.month], parts[order.day])
            for parts in written
        ]
    except ValueError:
        return []
