"""Columns as people write them, to labels, numbers, lengths of time and yes/no answers."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arguments import spelled_seconds
from ..errors import quoted
from .sheet import Sheet, plain

Column: TypeAlias = pa.Array | pa.ChunkedArray
NO_VALUE = (
    "",
    "-",
    "--",
    "—",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "<na>",
    "null",
    "none",
    "nil",
    "\\n",
    "unknown",
)
NO_ID = ("", "-", "NA", "N/A", "nan", "NaN", "null", "NULL", "None")
_NO_LIMIT = ("unlimited", "partition_limit", "invalid", "infinite", "infinity", "inf", "never")
_YES = ("true", "yes", "y", "t", "1", "pass", "passed", "verified", "wahr", "vrai")
_NO = ("false", "no", "n", "f", "0", "fail", "failed", "falsch", "faux")
ANSWERS = (
    dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0) | {"pending": np.nan, "awaiting": np.nan}
)
#: A number in which a mark can only be the decimal one.
_DECIMAL = r"^[$€£]?(0{0}\d+|\d{{4,}}{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{1,3}}([., ]\d{{3}})+{0}\d\d?) ?[$€£]?$"
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)")


def text(column: Column) -> Column:
    """Any column as trimmed text."""
    if pa.types.is_floating(
        column.type
    ):  # a spreadsheet's 49621857359.0 is an id, not 4.9621857359e+10
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(whole, column, 0).cast(pa.int64()).cast(pa.string())
        return pc.if_else(whole, digits, column.cast(pa.string()))
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def identifiers(column: Column) -> pd.arrays.ArrowStringArray:
    """Ids as text. The spellings of "none" are missing, so that they never make rows repeats of each other."""
    ids = text(column)
    if (pc.min(pc.binary_length(ids)).as_py() or 0) <= 4:
        ids = pc.if_else(pc.is_in(ids, pa.array(NO_ID)), None, ids)
    # In one piece, because picking a few rows from many pieces joins them all each time.
    return pd.arrays.ArrowStringArray(
        pa.chunked_array([ids] if isinstance(ids, pa.Array) else ids)
        .cast(pa.large_string())
        .combine_chunks()
    )


def distinct(column: Column) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct texts. A missing value is the last, empty, text."""
    if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.string())
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    words = [word or "" for word in text(encoded.dictionary).to_pylist()]
    return encoded.indices.fill_null(len(words)).to_numpy(), [*words, ""]


def labels(column: Column, fold: bool = False) -> pd.Categorical:
    """A column of labels. Blank ones are missing.

    With `fold`, labels that differ only in case, width or a final full stop take their commonest spelling.
    """
    codes, words = distinct(column)
    words = [unicodedata.normalize("NFC", word) for word in words]
    keys = (
        [unicodedata.normalize("NFKC", word).casefold().removesuffix(".") for word in words]
        if fold
        else words
    )
    if fold and len(set(keys)) < len(set(words)):
        uses = np.bincount(codes, minlength=len(words))
        usual = {key: word for _, word, key in sorted(zip(uses, words, keys, strict=True))}
        words = [usual[key] for key in keys]
    merged, names = pd.factorize(np.array([word or None for word in words], object))
    merged = merged.astype(np.min_scalar_type(-len(words)))
    return pd.Categorical.from_codes(merged.take(codes), names, validate=False)


def _each_distinct(
    sheet: Sheet, name: str, column: Column, parse: Callable[[str], float], kind: str
) -> np.ndarray:
    codes, words = distinct(column)
    values = np.full(len(words), np.nan)
    for i, word in enumerate(words):
        try:
            values[i] = np.nan if word.casefold() in NO_VALUE else parse(word)
        except (ValueError, KeyError, OverflowError):
            raise sheet.error(
                f"{quoted(word)} in column {quoted(name)} {kind}", np.argmax(codes == i)
            ) from None
    return values[codes]


def floats(column: Column) -> np.ndarray | None:
    """The column as floats if it is plainly numeric, else None."""
    if pa.types.is_boolean(column.type):
        return None
    try:
        column[:200].cast(
            pa.float64(), safe=False
        )  # a cast that fails is slow, so try a few rows first
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return None


def shows(pattern: str, *columns: Column) -> bool:
    """Whether any of the first values of some text columns matches."""
    texts = (
        text(column[:5000])
        for column in columns
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    )
    return any(pc.any(pc.match_substring_regex(words, pattern)).as_py() for words in texts)


def _points_group_digits(sheet: Sheet, column: Column, whole: bool) -> bool:
    """Whether `1.800` here is eighteen hundred: in a count, or in a file with decimal commas."""
    doubtful = shows(r"^[1-9]\d{0,2}(\.\d{3})+$", column) and not shows(
        _DECIMAL.format(r"\."), column
    )
    if whole and doubtful and not shows(r"^\d+$|\.\d*[1-9]", column):
        raise sheet.error("counts such as 2.000 read two ways. Write them with no point.")
    return doubtful and (whole or shows(_DECIMAL.format(","), *sheet.columns.values()))


def _plain_floats(sheet: Sheet, column: Column, whole: bool = False) -> np.ndarray | None:
    return (
        None
        if pa.types.is_temporal(column.type) or _points_group_digits(sheet, column, whole)
        else floats(column)
    )


def _number_parser(sheet: Sheet, column: Column, whole: bool) -> Callable[[str], float]:
    """A parser that takes the decimal mark from the values that show it, and refuses `1,234` if none does."""
    own = [shows(_DECIMAL.format(mark), column) for mark in (",", r"\.")]
    comma, point = (
        own
        if any(own)
        else [shows(_DECIMAL.format(mark), *sheet.columns.values()) for mark in (",", r"\.")]
    )
    comma = (
        (comma and not point and not whole) or own[0] or _points_group_digits(sheet, column, whole)
    )
    settled = point or whole or shows(r",\d{3},", column)

    def parse(word: str) -> float:
        word = re.sub(r"[\s'’$€£]", "", unicodedata.normalize("NFKC", word)).replace("−", "-")
        grouped = re.match(rf"-?\d{{1,3}}({'[.]' if comma else ','}\d{{3}})+(?!\d)", word)
        if "," in word and not comma and not (settled and grouped):
            raise ValueError
        if grouped:
            word = word.replace("." if comma else ",", "")
        return float(word.replace(",", "."))

    return parse


def numbers(sheet: Sheet, name: str, column: Column, whole: bool = False) -> np.ndarray:
    """Numbers that are zero or more, NaN where blank. `whole` ones may be written `1,234` or `1.234`."""
    values = _plain_floats(sheet, column, whole)
    if values is None:
        kind = "is not a number, or reads two ways. Write it like 1234.5."
        values = _each_distinct(sheet, name, column, _number_parser(sheet, column, whole), kind)
    bad = (values < 0) | (values > 1e15) | (whole & (values > np.floor(values)))
    if bad.any():
        kind = "a whole number" if whole else "a number"
        raise sheet.error(
            f"column {quoted(name)} needs {kind} from 0 up, not {values[bad][0]:g}.", bad.argmax()
        )
    return values


def _spelled_seconds(word: str) -> float:
    if word.casefold() in _NO_LIMIT:
        return np.nan
    return spelled_seconds(word)


def seconds(sheet: Sheet, name: str, column: Column, unit: float = 1.0) -> np.ndarray:
    """Lengths of time in seconds, from numbers of `unit` seconds, `1-02:03:04`, `90s` or `PT90S`."""
    if pa.types.is_interval(column.type):
        spans = column.to_pylist()
        return np.array(
            [x and 86400 * (30 * x.months + x.days) + x.nanoseconds / 1e9 for x in spans], float
        )
    if pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    values = _plain_floats(sheet, column)
    if values is None:
        number = _number_parser(sheet, column, whole=False)

        def parse(word: str) -> float:
            return _spelled_seconds(word) if re.search(r"[:a-zA-Z]", word) else number(word) * unit

        kind = "is not a length of time, or reads two ways. Write it like 90.5, 90s or 00:01:30."
        values, unit = _each_distinct(sheet, name, column, parse, kind), 1.0
    return np.where(np.abs(values * unit) < 1e11, values * unit, np.nan)


def answers(sheet: Sheet, name: str, column: Column) -> pd.arrays.BooleanArray:
    """A yes/no column, missing where blank."""
    kind = "is not yes or no. Write true or false, or leave it blank."
    values = _each_distinct(sheet, name, column, lambda word: ANSWERS[plain(word)], kind)
    return pd.arrays.BooleanArray(values == 1, np.isnan(values))


def labels_or_answers(column: Column) -> pd.Categorical | pd.arrays.BooleanArray:
    """A column of the user's own: yes/no if that is all it holds, and labels otherwise."""
    found = labels(column, fold=True)
    words = [plain(word) for word in found.categories]
    if not words or not set(words) <= {"true", "false", "yes", "no", "y", "n", "1", "0"}:
        return found
    values = np.array([*(ANSWERS[word] for word in words), np.nan])[found.codes]
    return pd.arrays.BooleanArray(values == 1, np.isnan(values))
