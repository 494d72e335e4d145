"""The columns of a log to a table of facts about its calls. No text is carried over."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..reading import values
from ..reading.decoration import without_decoration
from ..reading.error_classes import error_classes
from ..reading.layout import GUESSED, NAMED, Layout, looks_like
from ..reading.names import is_one_of, listed, plain
from ..reading.sheet import Sheet
from ..reading.spans import numbers_or_blanks
from ..reading.statuses import USUAL
from ..reading.systems.generic import GENERIC
from ..reading.tally import Tally
from .fields import COUNTS, ERRORS, FIELDS, IDS, STATUSES

#: An id is one short word, in a column whose name says that it holds ids.
_ID = r"^[\w.:/@#=+-]{1,80}$"
_ID_COLUMNS = r"\w*(id|hash|key)"
#: LiteLLM logs these beside completions. None of them generates tokens under a cap.
_OTHER_CALL_TYPES = re.compile("embed|rerank|moderation|image|transcription|speech|mcp")


class Columns(NamedTuple):
    """What the user said with `columns=`."""

    named: dict[str, str]
    #: The `plain` names, ours or theirs, that are not to be read.
    ignored: set[str]


def data_rows(sheet: Sheet, columns: Columns, tally: Tally) -> Sheet:
    """A flat table without its totals, units and other rows that are no calls."""
    # The last row is judged by all its cells, so one pass over the file may as well load them.
    sheet.load(sheet.names)
    layout = _layout(sheet, columns, {"output_tokens": COUNTS["output_tokens"]})
    candidates = _count_columns(layout, "output_tokens", columns)
    samples = [values.sample(sheet.column(name)) for name in candidates]
    if not any(looks_like("output_tokens", sample) for sample in samples):
        raise sheet.error(
            "no model responses, and no column with numbers of output tokens. Name it with "
            f"columns={{'output_tokens': ...}} (--column). The columns are: {listed(sheet.names)}."
        )

    counts = sheet.column(candidates[0])
    is_text = counts.type in (pa.string(), pa.large_string())
    is_count = pc.ascii_is_decimal(counts) if is_text else counts.is_valid()
    suspects = ~is_count.fill_null(False).to_numpy(zero_copy_only=False)

    # A total is a number too. It comes last, or is labelled in the first column.
    suspects[-1:] = True
    first = sheet.column(sheet.names[0])
    if first.type in (pa.string(), pa.large_string()):
        is_total = pc.match_substring_regex(first, r"(?i)^\s*(total|grand|sub|sum|gesamt)")
        suspects |= is_total.fill_null(False).to_numpy(zero_copy_only=False)
    data = without_decoration(sheet, suspects, tally)
    return data if len(data) < len(sheet) else sheet  # which saves copying every column


def read_facts(sheet: Sheet, columns: Columns, tally: Tally) -> pd.DataFrame:
    """One row for each row of a sheet, with every count, and what else the log has of `FIELDS`.

    `_failed` says that the log calls it a failure, and `_no_call` that nothing was generated.
    """
    fields = {ours: field for ours, field in FIELDS.items() if ours not in COUNTS}
    if sheet.find("call_type"):  # LiteLLM gives one trace id to all the tries of a request
        fields["request_id"] = f"trace_id {fields['request_id']}"
        fields["job_id"] = "session_id"
    layout = _layout(sheet, columns, fields)
    sheet.check_distinct(choice.source for choice in layout.chosen.values())

    facts = {ours: _counts(layout, ours, columns) for ours in COUNTS}
    facts["finish_reason"] = pd.Categorical.from_codes(np.full(len(sheet), -1), [])
    for ours, choice in layout.chosen.items():
        if ours == "error":
            facts[ours] = error_classes(sheet, choice.source, choice.why == NAMED, tally)
        elif ours not in COUNTS:
            facts[ours] = _read(sheet, choice.source, ours)
    facts["_failed"] = _has_failed(layout, columns)
    facts["_no_call"] = _is_no_call(sheet)
    return pd.DataFrame(facts, copy=False)


def _layout(sheet: Sheet, columns: Columns, fields: dict[str, str]) -> Layout:
    layout = Layout(sheet, GENERIC, USUAL)
    layout.take_named(columns.named)
    layout.choose(fields, GUESSED, columns.ignored)
    return layout


def _count_columns(layout: Layout, ours: str, columns: Columns) -> list[str]:
    if ours in columns.named:
        return [layout.chosen[ours].source]
    if plain(ours) in columns.ignored:
        return []
    taken = {layout.chosen[role].source for role in columns.named if role in COUNTS}
    found = layout.sheet.find_all(COUNTS[ours])
    return [name for name in found if plain(name) not in columns.ignored and name not in taken]


def _counts(layout: Layout, ours: str, columns: Columns) -> np.ndarray:
    """Each row's count, from the first of its columns that the row fills."""
    names = _count_columns(layout, ours, columns)
    layout.sheet.check_distinct(names)
    counts = np.full(len(layout.sheet), np.nan)
    for name in names:
        found = numbers_or_blanks(layout.sheet, name, whole=True)
        np.copyto(counts, found, where=np.isnan(counts))
    return counts


def _read(sheet: Sheet, name: str, ours: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
    if ours == "weight":
        return values.numbers(sheet, name)
    if ours == "attempt":
        return numbers_or_blanks(sheet, name)
    if ours in ("call_id", "_time"):  # these are compared, and then dropped
        return values.identifiers(sheet.column(name))
    if ours in IDS:
        return _ids(sheet, name)
    return values.labels(sheet.column(name))


def _ids(sheet: Sheet, name: str) -> pd.api.extensions.ExtensionArray:
    """Ids as they are written. Anything else, such as a prompt, is replaced by its hash."""
    ids = pd.Series(values.identifiers(sheet.column(name)))
    is_id = ids.str.match(_ID, na=False) & is_one_of(name, _ID_COLUMNS)
    is_text = (ids.notna() & ~is_id).to_numpy(bool)
    if is_text.any():
        codes, texts = pd.factorize(ids[is_text])
        hashes = [f"#{number:016x}" for number in pd.util.hash_array(texts.to_numpy(object))]
        ids[is_text] = np.array(hashes, object)[codes]
    return ids.array


def _has_failed(layout: Layout, columns: Columns) -> np.ndarray:
    """Which rows have an error, or a status that says so."""
    sheet = layout.sheet
    errors = sheet.find_all(ERRORS)
    if "error" in columns.named:
        errors.append(layout.chosen["error"].source)
    tests = dict.fromkeys(sheet.find_all(STATUSES), _says_failed) | dict.fromkeys(errors, _is_error)

    failed = np.zeros(len(sheet), bool)
    for name, test in tests.items():
        if plain(name) not in columns.ignored:
            failed |= _rows_where(sheet, name, test)
    return failed


def _is_error(cell: str) -> bool:
    says_no = cell in values.NO_VALUE or values.FLAGS.get(cell) == 0 or cell in ("ok", "{}")
    return cell == "unknown" or not says_no


def _says_failed(status: str) -> bool:
    is_http_error = bool(re.fullmatch(r"[45]\d\d", status))
    return is_http_error or USUAL.meaning(status) in ("failed", "timed_out", "aborted")


def _is_no_call(sheet: Sheet) -> np.ndarray:
    """Which rows of LiteLLM's logs are embeddings and the like, or replays from its cache."""
    call_type = sheet.find("call_type")
    if call_type is None:
        return np.zeros(len(sheet), bool)
    no_call = _rows_where(sheet, call_type, _OTHER_CALL_TYPES.search)
    for name in sheet.find_all("cache_hit"):
        no_call |= _rows_where(sheet, name, values.FLAGS.get)
    return no_call


def _rows_where(sheet: Sheet, name: str, test: Callable[[str], object]) -> np.ndarray:
    """Which rows pass a test of their cell in lower case. Each distinct cell is tested once."""
    codes, cells = values.distinct(sheet.column(name))
    return np.array([bool(test(cell.casefold())) for cell in cells])[codes]
