"""OTLP/JSON spans and Langfuse observations to one table of spans."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import langfuse, otlp, values
from .embedded import unpacked
from .repeats import keep_first, repeated_ids
from .sheet import Sheet, as_column
from .tally import Tally
from .times import Clock

TOKEN_COUNTS = [name for name in otlp.ATTRIBUTES if name.endswith("tokens")]
_IDS = ("trace", "span", "parent")
_NUMBERS = [*TOKEN_COUNTS, "cost", "weight"]
_COLUMNS = [*langfuse.FIELDS, *otlp.ATTRIBUTES, "remote", "weight", "task", "result"]


def is_trace(sheet: Sheet) -> bool:
    """Whether a sheet holds spans and not runs."""
    is_langfuse = sheet.find("traceId") and sheet.find(
        "parentObservationId isRootObservation level"
    )
    return bool(is_langfuse or otlp.is_otlp(sheet))


def read_spans(
    sheets: list[Sheet], clock: Clock, extra: Mapping[str, str], tally: Tally
) -> pd.DataFrame:
    """Each span once, in order of start. `extra` maps further columns to attribute names.

    A trace can cross files, so they are read together. Token counts are floats, and the rest
    is text.
    """
    spans = pd.concat([_spans_in(sheet, clock, extra) for sheet in sheets], ignore_index=True)
    spans = _with_blank_columns(spans, ["trace", "span"])
    if spans.empty or spans["trace"].isna().any():
        raise sheets[0].error("there are no spans, or some have no trace id. Export them again.")

    tally.rows_in += len(spans)
    namesakes = spans.iloc[repeated_ids(spans["span"])].sort_values("end", ascending=False)
    repeated = namesakes[namesakes.duplicated(["trace", "span"], keep=False)]
    spans = keep_first(spans, repeated, repeated.groupby(["trace", "span"]).ngroup(), tally)
    spans = spans.sort_values(["start", "span"], ignore_index=True)
    return _with_blank_columns(spans, [*_COLUMNS, *extra])


def _with_blank_columns(spans: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The spans, with each of some columns that they lack."""
    blanks = dict.fromkeys(names) | dict.fromkeys(set(names) & set(_NUMBERS), np.nan)
    for name in blanks.keys() - set(spans):
        spans[name] = blanks[name]
    return spans


def _spans_in(sheet: Sheet, clock: Clock, extra: Mapping[str, str]) -> pd.DataFrame:
    if otlp.is_otlp(sheet):
        of_spans = otlp.span_sheet(sheet, extra)
        sheet.release()
        return _typed(of_spans, {name: name for name in of_spans.names}, clock)

    sheet = unpacked(sheet, langfuse.OBJECTS)
    found = {ours: sheet.find(field) for ours, field in langfuse.FIELDS.items()}
    found |= {ours: sheet.find_named(theirs) for ours, theirs in extra.items()}
    spans = _typed(sheet, {ours: name for ours, name in found.items() if name}, clock)

    candidates = list(langfuse.token_counts(sheet).items())
    for ours, field in langfuse.ALTERNATIVES.items():
        candidates += [(ours, _values(sheet, name, ours)) for name in sheet.find_all(field)]
    for ours, column in candidates:
        best = spans.get(ours, column)
        spans[ours] = best.where(best.notna(), column)
    return spans


def _typed(sheet: Sheet, sources: dict[str, str], clock: Clock) -> pd.DataFrame:
    sheet.load(sources.values())
    times = {name: as_column(sheet.objects(sources.pop(name, None))) for name in ("start", "end")}
    spans = pd.DataFrame(clock.read(sheet, times, utc=True))
    for ours, name in sources.items():
        spans[ours] = _values(sheet, name, ours)
    return spans


def _values(sheet: Sheet, name: str, ours: str) -> pd.Series:
    if ours in _NUMBERS:
        return pd.Series(numbers_or_blanks(sheet, name))
    cells = values.text(sheet.column(name))
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    if ours in _IDS:  # all are distinct, so as Python's strings they would be large and slow
        return pd.Series(pd.arrays.ArrowStringArray(cells.cast(pa.large_string())))
    return cells.to_pandas().astype(object)


def numbers_or_blanks(sheet: Sheet, name: str, whole: bool = False) -> np.ndarray:
    """As `values.numbers`, but a word or a code is a blank. "Infinity" and -1 both mean no cap."""
    try:
        return values.numbers(sheet, name, whole)
    except InputError:
        cells = values.text(sheet.column(name))
        is_number = pc.match_substring_regex(cells, r"^[$€£]?\.?\p{Nd}")
        sheet.put(name, pc.if_else(is_number, cells, None))
        return values.numbers(sheet, name, whole)
