"""JSON and JSON Lines to a sheet."""

from __future__ import annotations

import json
import mmap
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.json

from ...errors import InputError
from ..sheet import Envelope, Record, Sheet, Wanted
from .flattening import read_records
from .frames import read_arrow
from .nesting import find_rows

#: What pages call the number of rows in all pages, and the sign of a further page.
_WRAPPER = "(data|result|response)?"
_PAGING = f"{_WRAPPER}(meta(data)?|paging|pagination|page_info|links|cursors|odata|hits)?"
_TOTAL = f"{_PAGING}total(count|entries|items|results|elements|value)? count odata.count"
_NEXT_PAGE = f"""{_PAGING}next(page|continuation)?(token|cursor|link|url|marker|href)?
    {_PAGING}(has_more|has_next(page)?|is_truncated|(continuation|pagination)_token)
    meta.cursor metadata.continue"""
#: Between two documents there may be white space, or the end of a Markdown fence.
_GAP = re.compile(r"(?:\s|```)*")
#: Arrow reads flat JSON Lines seven times as fast as `json` does. On less, it is not worth trying.
_WORTH_ARROW = 2**18
_ARROW_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


def read_json(data: bytes | mmap.mmap, start: int, origin: str, wanted: Wanted) -> Sheet:
    """Read the JSON values that follow one another from byte `start`."""
    if len(data) > _WORTH_ARROW and wanted.rows is None:
        try:
            sheet = read_arrow(_flat_lines(data, start), origin)
            return replace(sheet, where="its lines", place=lambda row: f"record {row + 1}")
        except (ValueError, KeyError, AttributeError):
            pass  # the lines are nested or uneven, or the file is one document
    lines_above = data[:start].count(b"\n")
    documents = list(_documents(data[start:].decode(), origin, lines_above))
    return read_documents(documents, origin, wanted)


def read_documents(documents: list[object], origin: str, wanted: Wanted) -> Sheet:
    """The rows inside some parsed documents, and what the pages around them say."""
    found = find_rows(documents, origin, wanted)
    sheet = read_records(found.records, origin)
    sheet.where = found.path or sheet.where
    sheet.envelope = _envelope(found.pages, origin)
    return sheet


def _envelope(pages: list[list[Record]], origin: str) -> Envelope:
    """`pages` holds the objects around the rows, one list for each level of nesting."""
    totals = [0]
    has_next_page = False
    exported_at = None
    for level in pages:
        sheet = read_records(level, origin)
        totals += [total for total in sheet.objects(sheet.find(_TOTAL)) if type(total) is int]
        has_next_page |= any(all(sheet.objects(name)) for name in sheet.find_all(_NEXT_PAGE))
        times = sheet.objects(sheet.find("as_of exported_at"))
        exported_at = max(filter(None, times), key=str, default=exported_at)
    return Envelope(max(totals), has_next_page, exported_at)


def _flat_lines(data: bytes | mmap.mmap, start: int) -> pa.Table:
    """Arrow's reading of JSON Lines, if every record has the flat shape of those at both ends."""
    first_lines = data[start : start + 2**16].split(b"\n")[:-1]
    last_lines = data[-(2**16) :].split(b"\n")[1:]
    seen = defaultdict(set)
    for line in filter(bytes.strip, first_lines + last_lines):
        for key, value in json.loads(line).items():
            seen[key].add(type(value))
    schema = pa.schema({key: _arrow_type(types) for key, types in seen.items()})
    return pyarrow.json.read_json(
        pa.BufferReader(pa.py_buffer(data)[start:]),
        pyarrow.json.ReadOptions(block_size=2**22),
        pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
    )


def _arrow_type(types: set[type]) -> pa.DataType:
    """The widest flat type of a field. A nested value then makes Arrow refuse the file."""
    return next((arrow for kind, arrow in _ARROW_TYPES.items() if kind in types), pa.string())


def _documents(text: str, origin: str, lines_above: int) -> Iterator[object]:
    decode = json.JSONDecoder().raw_decode
    position = 0
    while position < len(text):
        try:
            document, end = decode(text, position)
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long")
            line = lines_above + getattr(error, "lineno", 1)
            raise InputError(
                f"{origin}, line {line}: invalid JSON ({cause}). "
                "The file may be cut off. Export it again."
            ) from None
        yield document
        position = next(_GAP.finditer(text, end)).end()
