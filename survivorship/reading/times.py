"""Times in any usual spelling to UTC, without guessing a zone or the order of day and month."""

from __future__ import annotations

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import dates, forms
from .names import mention
from .sheet import Column, Sheet
from .tally import Tally
from .values import NO_VALUE, TRIAL_ROWS, floats, text, without

_NAT = np.datetime64("NaT", "us")
#: Year 1, epoch zero in any zone, and year 9999 all stand for "no time".
EARLIEST = np.datetime64("1970-01-02", "us")
LATEST = np.datetime64("2200-01-01", "us")
_PLACEHOLDER = r"^(000|(1[0-8]|2[2-9]|[3-9]\d)\d\d[-/])"
_HAS_ZONE = r"\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)$|T\d{6}.*Z$"
_NAMED_ZONE = r" [A-Z]{1,3}[A-Z]T\b"
#: Replacements, in order, that bring other spellings to the ISO one that Arrow reads.
_TO_ISO = (
    (r"(:\d\d)[.,]0+", r"\1"),
    (r"(UTC|GMT) ?([+-])(\d)(:?\d\d)?$", r"\1\20\3\4"),  # UTC-7
    (r" ?(?:UTC|GMT)?([+-]\d\d:?\d\d)(?: [A-Z]{3,5}| \(.*\)|\[.*\])$", r"\1"),
    (r" ?(UTC|GMT|z)$", "Z"),
    (r"(:\d\d) (UTC|GMT) (\d{4})$", r"\1 \3 Z"),  # the output of `date -u`
    (r"(?: | ?UTC ?| ?GMT ?)([+-]\d\d(:?\d\d)?)$", r"\1"),
    (r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", r"\1-\2-\3"),
)
#: Digits alone, such as 202610190930, give the day, the minute or the second.
_COMPACT = (8, 12, 14)
#: Spreadsheets count days from 1899-12-30. These bounds are 1982 and 2091.
_SPREADSHEET_DAYS = (30_000, 70_000)
_SPREADSHEET_EPOCH = 25_569


class Stamps(NamedTuple):
    """Parsed times, and whether each had a zone. Those that had none are wall-clock times."""

    times: np.ndarray
    has_zone: np.ndarray | bool


@dataclass
class Clock:
    """Reads the times of one export, and keeps track of whether they carried a zone."""

    timezone: str | None = None
    order: dates.Order = dates.MONTH_FIRST
    #: Where the first time with a zone, and the first without, was seen.
    seen: dict[bool, str] = field(default_factory=dict)

    def read(self, sheet: Sheet, columns: dict[str, Column], utc: bool) -> dict[str, pd.Series]:
        """Parse some columns of a sheet. With `utc`, their system says that no zone means UTC."""
        with ThreadPoolExecutor() as pool:  # Arrow parses without the interpreter's lock
            parsed = list(pool.map(partial(self._parse, sheet), columns, columns.values()))
        times = {
            name: self._in_utc(stamps, utc, f"{sheet.origin}, column {mention(name)}")
            for name, stamps in zip(columns, parsed, strict=True)
        }
        if len(self.seen) == 2 and not self.timezone:
            raise InputError(
                f"{self.seen[False]}: times have no zone, but others do ({self.seen[True]}). "
                "Say which zone they are in, such as timezone='Europe/Berlin' (--timezone).",
                {"timezone": ""},
            )
        return times

    def note_zone(self, tally: Tally) -> None:
        tally.note(
            False in self.seen and not self.timezone,
            "Times have no zone and were read as UTC. "
            "If the clocks changed meanwhile, give timezone=.",
        )

    def _parse(self, sheet: Sheet, name: str, column: Column) -> Stamps:
        """Three readings, each slower than the one before and able to read more."""
        return _uniform(sheet, name, column) or self._with_blanks(sheet, name, text(column))

    def _with_blanks(self, sheet: Sheet, name: str, written: Column) -> Stamps:
        """Times among which are words and placeholders for no time."""
        written = without(pc.if_else(_matches(written, _PLACEHOLDER), None, written), NO_VALUE)
        return _uniform(sheet, name, written) or self._spelled(sheet, name, written)

    def _in_utc(self, stamps: Stamps, utc: bool, place: str) -> pd.Series:
        ticks = stamps.times.view(np.int64)  # NaT is the smallest integer
        is_real = (ticks >= EARLIEST.astype(np.int64)) & (ticks < LATEST.astype(np.int64))
        times = stamps.times
        times[~is_real] = _NAT
        is_local = is_real & ~np.asarray(stamps.has_zone | utc)
        for has_zone, rows in ((True, is_real & ~is_local), (False, is_local)):
            if rows.any():
                self.seen.setdefault(has_zone, place)
        if self.timezone:
            # An hour that a clock change repeats cannot be placed, so it is a missing time.
            wall = pd.DatetimeIndex(times[is_local])
            zoned = wall.tz_localize(self.timezone, ambiguous="NaT", nonexistent="shift_forward")
            times[is_local] = zoned.tz_convert(None).to_numpy()
        return _as_series(times)

    def _spelled(self, sheet: Sheet, name: str, written: Column) -> Stamps:
        """Times in mixed or local spellings. Each distinct day is read once."""
        days, clocks = forms.days_and_clocks(written)
        codes, spellings = forms.encoded(days)
        by_code = replace(sheet, place=lambda code: sheet.place(int(np.argmax(codes == code))))
        stamps = self._each_spelling(by_code, name, spellings)
        times = stamps.times[codes] + clocks
        unread = np.isnat(times) & written.is_valid().to_numpy(zero_copy_only=False)
        sheet.refuse(
            unread,
            lambda row: (
                f"{mention(written[row].as_py())} in column {mention(name)} is not a time. Write "
                "it like 2026-10-19T09:30:00Z, or give timezone= if it ends in the name of a zone."
            ),
            timezone="",
        )
        return Stamps(times, np.asarray(stamps.has_zone)[codes])

    def _each_spelling(self, sheet: Sheet, name: str, column: Column) -> Stamps:
        """The slow reading of any times. One that cannot be read is missing."""
        column = dates.year_first(column, self.order)
        for pattern, replacement in _TO_ISO:
            column = pc.replace_substring_regex(column, pattern, replacement)
        if self.timezone:
            column = pc.replace_substring_regex(column, _NAMED_ZONE + "$", "")

        is_number = _matches(column, r"^-?\d+([.,]\d+)?$")
        digits = pc.replace_substring(pc.if_else(is_number, column, None), ",", ".")
        counted = _counted(sheet, name, digits.cast(pa.float64()).to_numpy(zero_copy_only=False))
        times = np.where(is_number, counted.times, _NAT)

        # Without a year pandas would assume today, and it would ignore a zone name such as CEST.
        is_dated = _matches(column, r"\d{4}|\d-[A-Za-z]{3}-\d\d") & ~is_number
        is_dated &= ~_matches(column, rf"\d.*({_NAMED_ZONE}|UTC|GMT)|^\d{{4}}-\d\d?$")
        has_zone = _matches(column, _HAS_ZONE)
        for rows in (is_dated & has_zone, is_dated & ~has_zone):  # or pandas lends one an offset
            times[rows] = _by_pandas(column.filter(rows).to_pandas())
        return Stamps(times, np.where(is_number, counted.has_zone, has_zone))


def micros(times: pd.Series) -> np.ndarray:
    """Times as microseconds since the epoch, NaN where missing. A float holds them exactly."""
    ticks = times.to_numpy("datetime64[us]").view(np.int64)
    values = ticks.astype(float)
    values[ticks == _NAT.astype(np.int64)] = np.nan
    return values


def times_in(table: pd.DataFrame, name: str) -> pd.Series:
    """A column of times, all missing if the export lacks it."""
    return table.get(name, pd.Series(pd.NaT, table.index, "datetime64[us, UTC]"))


def from_micros(values: np.ndarray) -> pd.Series:
    """Microseconds since the epoch as times in UTC."""
    return _as_series(np.fmax(values, _NAT.astype(np.int64)).astype(np.int64))


def _as_series(times: np.ndarray) -> pd.Series:
    index = pd.DatetimeIndex(times.view(np.int64), dtype="datetime64[us, UTC]", copy=False)
    return pd.Series(index.array, copy=False)


def _matches(column: Column, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(column, pattern)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _uniform(sheet: Sheet, name: str, column: Column) -> Stamps | None:
    """The times of a column that is typed, numeric or ISO throughout. Otherwise None."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _by_arrow(column, getattr(column.type, "tz", None))
    numbers = floats(column)
    if numbers is not None:
        return _counted(sheet, name, numbers)
    return _by_arrow(column, "UTC") or _by_arrow(column, None)


def _by_arrow(column: Column, zone: str | None) -> Stamps | None:
    """Arrow's quick reading of ISO times that all have a zone, or all have none."""
    for unit in ("us", "ns"):  # the first holds any year, and the second nine decimals
        with suppress(pa.ArrowException):
            column[:TRIAL_ROWS].cast(pa.timestamp(unit, zone), safe=False)
            return Stamps(_cast(column, unit, zone), bool(zone))
    return None


def _cast(column: Column, unit: str, zone: str | None) -> np.ndarray:
    """A column as times. Going piece by piece saves 30 MB on a million."""
    times = np.empty(len(column), "datetime64[us]")
    done = 0
    for piece in forms.in_pieces(column):
        parsed = piece.cast(pa.timestamp(unit, zone), safe=False)
        parsed = parsed.cast(pa.timestamp("us", zone), safe=False)
        times[done : done + len(piece)] = parsed.to_numpy(zero_copy_only=False)
        done += len(piece)
    return times


def _counted(sheet: Sheet, name: str, numbers: np.ndarray) -> Stamps:
    """Spreadsheet days, compact dates, or epoch seconds to nanoseconds, told apart by size."""
    is_year_9999 = numbers // 1e5 == 2_534_023
    numbers = np.where((numbers > 0) & ~is_year_9999, numbers, np.nan)
    scale = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1e6, 1e3, 1.0], 1e-3)
    values = numbers * scale

    is_wall_time = (numbers > _SPREADSHEET_DAYS[0]) & (numbers < _SPREADSHEET_DAYS[1])
    values[is_wall_time] = np.round((numbers[is_wall_time] - _SPREADSHEET_EPOCH) * 86_400e3) * 1e3
    for digits in _COMPACT:
        year = numbers // 10 ** (digits - 4)
        rows = (year >= 1990) & (year < 2100)
        values[rows] = _compact(numbers[rows].astype(np.int64) * 10 ** (14 - digits))
        is_wall_time |= rows

    # These bounds are 1973 and 2191.
    unread = ~((values >= 1e14) & (values <= 7e15)) & ~np.isnan(numbers)
    sheet.refuse(
        unread,
        lambda row: (
            f"{numbers[row]:.15g} in column {mention(name)} is not an epoch or spreadsheet "
            "time. If it is a length of time, name it with columns={'duration': ...}."
        ),
    )
    ticks = np.nan_to_num(values).round().astype(np.int64)
    return Stamps(ticks.view("datetime64[us]"), ~is_wall_time)


def _compact(numbers: np.ndarray) -> np.ndarray:
    """Numbers such as 20261019093000 as microseconds, or NaN for an impossible time."""
    codes, days = pd.factorize(numbers // 10**6)
    midnights = micros(
        pd.to_datetime(pd.Series(days.astype(str)), format="%Y%m%d", errors="coerce")
    )
    hours, minutes, seconds = (numbers // place % 100 for place in (10**4, 100, 1))
    is_possible = (hours < 24) & (minutes < 60) & (seconds < 60)
    return np.where(
        is_possible, midnights[codes] + 1e6 * (3600 * hours + 60 * minutes + seconds), np.nan
    )


def _by_pandas(words: pd.Series) -> np.ndarray:
    """Each layout is tried on what the ones before it left, since the last is very slow."""
    times = np.full(len(words), _NAT)
    with warnings.catch_warnings(action="ignore"):
        for layout in ("ISO8601", "mixed"):
            left = np.isnat(times)
            parsed = pd.to_datetime(words[left], format=layout, utc=True, errors="coerce")
            times[left] = parsed.dt.tz_convert(None).to_numpy().astype("datetime64[us]")
    return times
