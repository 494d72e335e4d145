"""Timestamps in any usual spelling to UTC, without guessing a zone or the order of day and month."""

from __future__ import annotations

import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, quoted
from .sheet import Sheet
from .values import NO_VALUE, Column, floats, text

_NAT = np.datetime64("NaT", "us")
#: Year 1, epoch zero in any zone, and year 9999 all stand for "no time".
EARLIEST, LATEST = np.datetime64("1970-01-02", "us"), np.datetime64("2200-01-01", "us")
_TWO_WAYS = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b"
_ZONED = r"\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)$|T\d{6}.*Z$"
_TIDY = (  # what Arrow's ISO parser would stumble on
    (r"(\.\d{6})\d+", r"\1"),
    (r"(:\d\d),(\d{1,6})\d*", r"\1.\2"),
    (r" ?(?:UTC|GMT)?([+-]\d\d:?\d\d)(?: [A-Z]{3,5}| \(.*\)|\[.*\])$", r"\1"),
    (r" ?(UTC|GMT|z)$", "Z"),
    (r" (?:UTC|GMT)?([+-]\d\d(:?\d\d)?)$", r"\1"),
    (r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", r"\1-\2-\3"),
)


@dataclass
class Clock:
    """Reads the times of one export, and keeps track of whether they carried a zone."""

    timezone: str | None = None
    day_first: bool | None = None
    #: Where the first time with a zone, and the first without, was seen.
    seen: dict[bool, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError, TypeError):
            raise InputError(
                f"Unknown timezone {quoted(self.timezone)}. Use a name like Europe/Berlin."
            ) from None

    def read(
        self, sheet: Sheet, columns: dict[str, Column], utc: bool = False
    ) -> dict[str, pd.Series]:
        """Parse the time columns of a sheet. With `utc`, the system says that no zone means UTC."""
        with ThreadPoolExecutor() as pool:  # Arrow parses without the interpreter's lock
            parsed = dict(
                zip(
                    columns,
                    pool.map(partial(_typed, sheet), columns, columns.values()),
                    strict=True,
                )
            )
        odd = {name: text(columns[name]) for name, done in parsed.items() if done is None}
        day_first = self._order(sheet, odd) if odd else False
        times = {}
        for name, done in parsed.items():
            values, zoned = done or _spelled(
                sheet, name, odd[name], day_first, self.timezone is not None
            )
            ticks = values.view(np.int64)  # NaT is the smallest integer
            real = (ticks >= EARLIEST.astype(np.int64)) & (ticks < LATEST.astype(np.int64))
            values = np.where(real, values, _NAT)
            local = real & ~np.asarray(zoned | utc)
            for has_zone, rows in ((True, real & ~local), (False, local)):
                if rows.any():
                    self.seen.setdefault(has_zone, f"{sheet.origin}, column {quoted(name)}")
            if self.timezone and local.any():
                # An hour that a clock change repeats cannot be placed, so it counts as a missing time.
                wall = pd.DatetimeIndex(values[local])
                zone = wall.tz_localize(self.timezone, ambiguous="NaT", nonexistent="shift_forward")
                values[local] = zone.tz_convert(None).to_numpy()
            times[name] = in_utc(values)
        if len(self.seen) == 2 and not self.timezone:
            raise InputError(
                f"{self.seen[False]}: times have no zone, but others do ({self.seen[True]}). "
                "Say which zone they are in, such as timezone='Europe/Berlin' (--timezone)."
            )
        return times

    def notes(self) -> list[str]:
        """What was assumed about zones."""
        if False in self.seen and not self.timezone:
            return [
                "Times have no zone and were read as UTC. If the clocks changed meanwhile, give timezone=."
            ]
        return []

    def _order(self, sheet: Sheet, columns: dict[str, Column]) -> bool:
        """Whether dates like 03/04/2026 put the day first, as the user or any unambiguous one shows."""
        if self.day_first is not None:
            return self.day_first
        starts = [
            pc.utf8_slice_codeunits(column, 0, 11).unique().drop_null()
            for column in columns.values()
        ]
        dates = [re.match(_TWO_WAYS, start) for column in starts for start in column.to_pylist()]
        pairs = [(int(date[1]), int(date[2]), int(date[3])) for date in dates if date]
        day_first, month_first = (any(pair[i] > 12 for pair in pairs) for i in (0, 1))
        doubtful = next((pair for pair in pairs if pair[0] != pair[1]), None)
        if doubtful and day_first == month_first:
            cause = (
                "dates put the day first in some rows and the month in others"
                if day_first
                else (
                    "a date such as {:02}/{:02}/{} reads as both day-month and month-day".format(
                        *doubtful
                    )
                )
            )
            raise sheet.error(
                f"{cause}. Say which with day_first=True or False (--day-first, --month-first)."
            )
        return day_first


def in_utc(values: np.ndarray) -> pd.Series:
    """Microseconds since the epoch as a zoned Series, without a copy."""
    times = pd.DatetimeIndex(values.view(np.int64), dtype="datetime64[us, UTC]", copy=False)
    return pd.Series(times.array, copy=False)


def _stamps(column: Column, zoned: bool) -> np.ndarray | None:
    """Arrow's fast reading of ISO times that all have a zone, or all have none."""
    kind = pa.timestamp("us", "UTC" if zoned else None)
    try:
        column[:200].cast(kind, safe=False)  # a cast that fails is slow, so try a few rows first
        return column.cast(kind, safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return None


def _typed(sheet: Sheet, name: str, column: Column) -> tuple[np.ndarray, np.ndarray | bool] | None:
    """The times, and whether each has a zone, for columns that need no look at single values."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        zones = [getattr(column.type, "tz", None) is not None]
    elif (numbers := floats(column)) is not None:
        return _counted(sheet, name, numbers)
    else:
        zones = [True, False]
    return next(
        ((values, zoned) for zoned in zones if (values := _stamps(column, zoned)) is not None), None
    )


def _counted(sheet: Sheet, name: str, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spreadsheet days, or epoch seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
    numbers = np.where(numbers > 0, numbers, np.nan)
    serial = (numbers > 30_000) & (numbers < 70_000)
    micros = numbers * np.select(
        [numbers < 1e11, numbers < 1e14, numbers < 1e17], [1e6, 1e3, 1.0], 1e-3
    )
    bad = ~serial & ((micros < 1e14) | (micros > 7e15)) & (numbers // 1e5 != 2_534_023)  # year 9999
    if bad.any():
        raise sheet.error(
            f"{numbers[bad][0]:g} in column {quoted(name)} is not an epoch or spreadsheet time. "
            "If it is a length of time, name it with columns={'duration': ...}.",
            bad.argmax(),
        )
    micros = np.where(
        serial, np.round((np.where(serial, numbers, 0) - 25_569) * 86_400e3) * 1e3, micros
    )
    return np.nan_to_num(micros).round().astype(np.int64).view("datetime64[us]"), ~serial


def _spelled(
    sheet: Sheet, name: str, column: Column, day_first: bool, zone_given: bool
) -> tuple[np.ndarray, np.ndarray | bool]:
    """Times in mixed or local spellings. Whatever is left after tidying goes to pandas."""

    def matches(pattern: str) -> np.ndarray:
        return (
            pc.match_substring_regex(column, pattern)
            .fill_null(False)
            .to_numpy(zero_copy_only=False)
        )

    blank = pc.or_(
        pc.is_in(pc.utf8_lower(column), pa.array(NO_VALUE)), pc.starts_with(column, "000")
    )
    original = column = pc.if_else(blank, None, column)
    short = pc.replace_substring_regex(column, *_TIDY[0]) if matches(r"\.\d{7}").any() else column
    if done := _typed(sheet, name, short):
        return done
    column = pc.replace_substring_regex(column, r"^(\d\d?[/.-]\d\d?[/.-])(\d\d)\b", r"\120\2")
    column = pc.replace_substring_regex(
        column, _TWO_WAYS + ",?", r"\3-\2-\1" if day_first else r"\3-\1-\2"
    )
    for pattern, replacement in _TIDY:
        column = pc.replace_substring_regex(column, pattern, replacement)
    if zone_given:
        column = pc.replace_substring_regex(column, r" [A-Z]{1,3}[A-Z]T$", "")

    values = np.full(len(column), _NAT)
    counted, zoned = matches(r"^-?\d+([.,]\d+)?$"), matches(_ZONED)
    digits = pc.replace_substring(pc.if_else(counted, column, None), ",", ".").cast(pa.float64())
    epochs, has_zone = _counted(sheet, name, digits.to_numpy(zero_copy_only=False))
    values[counted] = epochs[counted]
    # Without a year pandas would assume today, and it would ignore a zone name such as CEST.
    dated = (
        matches(r"\d{4}|\d-[A-Za-z]{3}-\d\d")
        & ~counted
        & ~matches(r"\d.* [A-Z]{1,3}[A-Z]T\b|^\d{4}-\d\d?$")
    )
    for rows, zone in ((dated & zoned, True), (dated & ~zoned, False)):
        stamps = _stamps(column.filter(rows), zone)
        values[rows] = _by_pandas(column.filter(rows).to_pandas()) if stamps is None else stamps
    bad = np.isnat(values) & column.is_valid().to_numpy(zero_copy_only=False) & ~matches("^9999-")
    if bad.any():
        raise sheet.error(
            f"{quoted(original[int(bad.argmax())].as_py())} in column {quoted(name)} is not a time. "
            "Write it like 2026-10-19T09:30:00Z, or give timezone= if it ends in the name of a zone.",
            bad.argmax(),
        )
    return values, np.where(counted, has_zone, zoned)


def _by_pandas(words: pd.Series) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        twelve_hour = "%Y-%m-%d %I:%M:%S %p" if words.iloc[0].endswith("M") else "ISO8601"
        values = np.full(len(words), _NAT)
        for layout in (twelve_hour, "mixed"):
            left = np.isnat(values)
            parsed = pd.to_datetime(words[left], format=layout, utc=True, errors="coerce")
            values[left] = parsed.dt.tz_convert(None).to_numpy().astype("datetime64[us]")
    return values
