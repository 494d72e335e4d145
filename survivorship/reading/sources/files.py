"""Paths, globs, folders, archives and standard input to sheets."""

from __future__ import annotations

import glob
import gzip
import io
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePath
from typing import BinaryIO, TypeAlias

import pyarrow as pa

from ...errors import InputError
from ..names import listed
from ..sheet import Sheet, Wanted
from ..tally import Tally
from . import limits
from .delimited import read_delimited
from .documents import read_json
from .frames import read_parquet
from .workbooks import read_workbook

Bytes: TypeAlias = bytes | mmap.mmap

#: A mapped file stays open, and a process may hold only so many. Smaller ones are read.
_WORTH_MAPPING = 2**22
_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
#: One of these members makes a zip archive a workbook.
_WORKBOOK_MEMBER = re.compile(r"xl/|mimetype$")
#: In a folder or an archive, the files that are read, and those that are passed over in silence.
_EXPORT = re.compile(
    r"(?!readme|licen[cs]e)[^.]*(.*\.(csv|tsv|psv|txt|log|out|(nd)?jsonl?|parquet|pq|xlsx?|ods|gz"
    r"|zip|\d+))?",
    re.IGNORECASE,
)
_HOUSEKEEPING = re.compile(r"\.|__MACOSX|_SUCCESS|_(common_)?metadata|~\$")
#: JSON may follow a few log lines, as in the output of Airflow's command line.
_JSON_START = re.compile(rb'(?:\A\xef\xbb\xbf|^|\r)[ \t]*(\{\s*["}]|\[\s*[\[{\]])', re.MULTILINE)


def read_path(path: str, wanted: Wanted, tally: Tally) -> list[Sheet]:
    """The sheets of a file, a folder, a glob, or standard input (`-`)."""
    if path == "-":
        data = _read_within_limit(sys.stdin.buffer)
        return _read_file(data, "standard input", wanted, tally)

    pattern = os.path.expanduser(path)
    matches = glob.glob(glob.escape(pattern)) or sorted(glob.glob(pattern, recursive=True))
    files = [file for match in matches for file in _files_at(Path(match), tally)]
    if not files:
        raise InputError(f"{path}: no such file, or a folder with no export. Check the path.")
    sheets = []
    for file in dict.fromkeys(files):
        with _explained(file.name):
            sheets += _read_file(_mapped(file), file.name, wanted, tally)
    return sheets


def _files_at(path: Path, tally: Tally) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
    return [path / name for name in _exports_among(inside, tally)]


def _exports_among(names: list[str], tally: Tally) -> list[str]:
    """The exports among the files of a folder or an archive."""
    visible = [name for name in names if not any(map(_HOUSEKEEPING.match, PurePath(name).parts))]
    exports = [name for name in visible if _EXPORT.fullmatch(PurePath(name).name)]
    others = sorted(set(visible) - set(exports))
    tally.note(len(others), f"Files that are not exports were not read: {listed(others, 5)}.")
    return sorted(exports)


def _mapped(path: Path) -> Bytes:
    """The bytes of a file. A pipe has no size and cannot be mapped, so it is read."""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > _WORTH_MAPPING:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return _read_within_limit(file)


def _read_within_limit(file: BinaryIO) -> bytes:
    """At most a little over the limit. One `read` of that size would reserve it all at once."""
    blocks = iter(lambda: file.read(_WORTH_MAPPING), b"")
    return b"".join(islice(blocks, limits.MAX_BYTES // _WORTH_MAPPING + 1))


@contextmanager
def _explained(origin: str) -> Iterator[None]:
    """Turn what the libraries raise about a file into a message."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{origin}: this is not UTF-8 text. Save it as UTF-8, xlsx or Parquet."
        ) from None
    except RecursionError:
        raise InputError(
            f"{origin}: nested deeper than can be read. Export fewer fields."
        ) from None
    except InputError:
        raise
    except (EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, RuntimeError, ValueError):
        raise InputError(
            f"{origin}: the file is damaged, encrypted or cut off. Export it again."
        ) from None
    except OSError as error:
        cause = error.strerror or "the file is damaged or cut off"
        raise InputError(f"{origin}: {cause}. Name a readable file.") from None


def _read_file(data: Bytes, origin: str, wanted: Wanted, tally: Tally) -> list[Sheet]:
    """The sheet of one export, or those of a zip archive of exports."""
    limits.check_bytes(origin, len(data), len(data))
    with _explained(origin):
        if data[:4] != _ZIP or _is_workbook(data):
            return [_read_export(data, origin, wanted)]
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [member for member in archive.infolist() if not member.is_dir()]
        limits.check_bytes(origin, sum(member.file_size for member in members), len(data))
        names = _exports_among([member.filename for member in members], tally)
        return [_read_export(archive.read(name), f"{origin}/{name}", wanted) for name in names]


def _is_workbook(data: Bytes) -> bool:
    return any(map(_WORKBOOK_MEMBER.match, zipfile.ZipFile(io.BytesIO(data)).namelist()))


def _read_export(data: Bytes, origin: str, wanted: Wanted) -> Sheet:
    with _explained(origin):
        if data[:2] == _GZIP:
            data = _gunzipped(data, origin)
        if data[:4] == _PARQUET:
            sheet = read_parquet(pa.py_buffer(data), origin)
        elif data[:4] in (_ZIP, _OLD_WORKBOOK):
            sheet = read_workbook(bytes(data), origin, wanted)
        else:
            sheet = _read_text(data, origin, wanted)
    # Columns are loaded and rows are placed later, and that can fail too.
    sheet.fetch = _explained(origin)(sheet.fetch)
    sheet.pick = sheet.pick and _explained(origin)(sheet.pick)
    sheet.place = _explained(origin)(sheet.place)
    return sheet


def _gunzipped(data: Bytes, origin: str) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as stream:
        for block in iter(lambda: stream.read(2**24), b""):
            unpacked.write(block)
            limits.check_bytes(origin, unpacked.tell(), len(data))
    return unpacked.getvalue()


def _read_text(data: Bytes, origin: str, wanted: Wanted) -> Sheet:
    """JSON, unless a table's header comes before it."""
    head = data[: 2**16]
    if not head.strip(b"\xef\xbb\xbf \t\r\n"):
        raise InputError(f"{origin}: the file is empty. Check that the export command succeeded.")
    if head.count(b"\0") > len(head) // 20:  # UTF-16, or no text at all
        raise UnicodeError
    json_start = (b"{" in head or b"[" in head) and _JSON_START.search(head)
    if json_start and not _has_header(head[: json_start.start(1)], wanted):
        return read_json(data, json_start.start(1), origin, wanted)
    return read_delimited(data, origin, wanted)


def _has_header(lines: bytes, wanted: Wanted) -> bool:
    return any(map(wanted.is_key, re.split(r"[,;|\t\r\n]", lines.decode(errors="replace"))))
