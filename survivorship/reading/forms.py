"""Reading a column of times, lengths or numbers by the forms of its values.

A value's form is its text with every digit a 7, so `5m12.3s` has the form `7m77.7s`. A column has
few forms. Each is parsed once, and then the digits of all rows are read together. On 200,000
rows that takes about 0.05 s, where one value at a time takes 9 s for lengths and 15 s for times.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Column

_DIGITS = b"0123456789"
_ZERO = ord("0")
#: The form of a time of day, before any other colon. Only one like 20261019T0930 may have none.
#: A form with no time of day matches too, with every part empty.
_CLOCK = re.compile(
    rb"(?:(?:[^:]*[ T,])?(?P<hours>77?)(?::|(?<=7{8}T77))(?P<minutes>77)"
    rb"(?::?(?P<seconds>77)(?:[.,](?P<fraction>7{1,12}))?)?(?![:7]))?"
)
_AM_OR_PM = re.compile(rb"[7\W][ap]\.?m\b", re.IGNORECASE)


def in_one_piece(column: Column) -> pa.Array:
    return pa.table({"only": column})["only"].combine_chunks()


def in_pieces(column: Column | pd.Series) -> list[pa.Array]:
    """A column in pieces that each fit the processor's cache."""
    return [batch["only"] for batch in pa.table({"only": column}).to_batches(2**15)]


def encoded(column: Column) -> tuple[np.ndarray, pa.Array]:
    """Each row's index into the column's distinct values, the last of which is a missing one."""
    indexed = in_one_piece(pc.dictionary_encode(column))
    found = pa.concat_arrays([indexed.dictionary, pa.nulls(1, indexed.dictionary.type)])
    return indexed.indices.fill_null(len(found) - 1).to_numpy(), found


def _translated(column: Column, these: bytes, those: bytes) -> pa.Array:
    """A text column with each of `these` bytes swapped for one of `those`."""
    whole = in_one_piece(column)
    characters = bytes(whole.buffers()[2] or b"")
    return _rewritten(whole, characters.translate(bytes.maketrans(these, those)))


def _rewritten(text: pa.Array, characters: bytes | np.ndarray) -> pa.Array:
    buffers = [*text.buffers()[:2], pa.py_buffer(characters)]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def of(written: Column) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the forms of a column. The last form, "", is that of no value."""
    codes, forms = encoded(_translated(written, _DIGITS, b"7" * 10))
    return codes, forms.fill_null("").to_pylist()


def lengths(written: Column, parse: Callable[[str], float]) -> np.ndarray:
    """Lengths of time, as the sum of each one's numbers times the units of their places.

    `parse` reads one length. A form that it refuses, or that is no such sum, is a ValueError.
    """
    codes, forms = of(written)
    units = [_units_of(form, parse) for form in forms]
    most = max(map(len, units))
    units_by_place = np.array([each + [0.0] * (most - len(each)) for each in units])

    others = bytes(set(range(256)) - set(_DIGITS + b"."))
    spaced = _translated(written, others, b" " * len(others))
    numbers = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))
    rows = numbers.value_parent_indices().to_numpy()
    places = np.arange(len(rows)) - numbers.offsets.to_numpy()[rows]
    terms = numbers.flatten().cast(pa.float64()).to_numpy() * units_by_place[codes[rows], places]
    sums = np.bincount(rows, terms, len(codes)).round(9)
    return np.where(codes == len(forms) - 1, np.nan, sums)


def _units_of(form: str, parse: Callable[[str], float]) -> list[float]:
    """The seconds that a 1 is worth in each place of a form.

    >>> from survivorship.arguments import spelled_seconds
    >>> _units_of("7m77.7s", spelled_seconds)
    [60.0, 1.0]
    """
    numbers = [float(number) for number in re.findall(r"[7.]+", form)]
    blanks = re.sub(r"[7.]+", "%d", form.replace("%", "%%"))
    units = [parse(blanks % tuple(one_place)) for one_place in np.eye(len(numbers))]
    if form and not np.isclose(np.dot(numbers, units), parse(form), rtol=1e-12, atol=0):
        raise ValueError(form)
    return units


def days_and_clocks(written: Column) -> tuple[pa.Array, np.ndarray]:
    """Each time in its own spelling with its clock set to zero, and what the clock showed.

    An AM or a PM stays in the text, where it keeps its meaning. An impossible clock is NaT.

    >>> days, clocks = days_and_clocks(pa.array(["Oct 19, 2026 9:30 PM", "19.10.26 13:00:01"]))
    >>> days.to_pylist(), clocks.astype("timedelta64[s]").astype(int).tolist()
    (['Oct 19, 2026 0:00 PM', '19.10.26 00:00:00'], [34200, 46801])
    """
    whole = in_one_piece(written.cast(pa.large_string()))
    codes, forms = of(whole)
    clocks = [next(_CLOCK.finditer(form.encode())) for form in forms]
    starts = np.frombuffer(whole.buffers()[1], np.int64)[whole.offset :][: len(whole)]
    # A form with fewer digits in some part reads the spare zero at the end.
    characters = np.frombuffer(bytearray(whole.buffers()[2] or b"") + b"0", np.uint8)

    def take_out(part: str) -> tuple[np.ndarray, np.ndarray]:
        """The number in one part of each clock, and its count of digits. Zeros take its place."""
        first, end = np.array([clock.span(part) for clock in clocks]).T
        width = (end - first)[codes]
        end_in_text = starts + end[codes]
        number = np.zeros(len(whole))
        for digit in range(width.max(initial=0)):
            at = np.where(digit < width, end_in_text - 1 - digit, -1)
            number += (characters[at] - _ZERO) * 10.0**digit
            characters[at] = _ZERO
        return number, width

    hours, minutes, seconds = (take_out(part)[0] for part in ("hours", "minutes", "seconds"))
    fraction, decimals = take_out("fraction")
    is_possible = (hours < 24) & (minutes < 60) & (seconds <= 60)
    hours_in_a_round = np.array([12 if _AM_OR_PM.search(form.encode()) else 24 for form in forms])
    seconds += 3600 * (hours % hours_in_a_round[codes]) + 60 * minutes
    micros = 1e6 * seconds + np.floor(1e6 * fraction / 10.0**decimals)
    shown = np.where(is_possible, micros.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))
    return _rewritten(whole, characters), shown
