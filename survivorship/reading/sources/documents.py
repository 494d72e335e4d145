"""JSON and JSON Lines to a sheet."""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress

from ...errors import InputError
from ..sheet import Envelope, Record, Sheet, Slim, Wanted
from .flattening import read_records
from .limits import forget
from .lines import read_even_lines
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
#: A smaller file is read too quickly for any trick to help.
_LARGE = 2**18
#: Only objects with this many keys are worth slimming, and only this many kinds are examined.
_MANY_KEYS = 7
_MOST_KINDS = 100


def read_json(data: bytes | mmap.mmap, start: int, origin: str, wanted: Wanted) -> Sheet:
    """Read the JSON values that follow one another from byte `start`."""
    slim = None
    if len(data) > _LARGE and wanted.rows is None:
        with suppress(ValueError):
            return read_even_lines(data, start, origin, wanted)
        slim = _slimmer(wanted)
    lines_above = data[:start].count(b"\n")
    documents = list(_documents(_decoded(data, start), slim, origin, lines_above))
    return read_documents(documents, origin, wanted)


def _decoded(data: bytes | mmap.mmap, start: int) -> str:
    text = str(memoryview(data)[start:], "utf-8")
    forget(data, slice(0, len(data)))
    return text


def _slimmer(wanted: Wanted) -> Slim:
    """A hook for `json` that drops, as each object is parsed, what will not be read.

    The first object with some keys stays whole, so that every column still has its name.
    """
    by_keys: dict[tuple[str, ...], Slim | None] = {}

    def hook(record: Record) -> Record:
        if len(record) < _MANY_KEYS:
            return record
        keys = tuple(record)
        slim = by_keys.get(keys)
        if not slim and keys not in by_keys and len(by_keys) < _MOST_KINDS:
            by_keys[keys] = wanted.slimming(record)
        return slim(record) if slim else record

    return hook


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


def _documents(text: str, slim: Slim | None, origin: str, lines_above: int) -> Iterator[object]:
    decode = json.JSONDecoder(object_hook=slim).raw_decode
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
