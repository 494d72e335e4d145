"""How large an input may be, and how it is kept from filling memory."""

import mmap

from ...errors import InputError

MAX_BYTES = 2 * 2**30
#: Past `SMALL_BYTES`, a compressed file may grow at most this many times.
MAX_EXPANSION = 200
SMALL_BYTES = 128 * 2**20
MAX_ROWS = 50_000_000
MAX_CELLS = 100_000_000
_REMEDY = "Export a shorter window, or query it as an Ibis table."


def check_bytes(origin: str, size: int, packed: int) -> None:
    """Refuse content of `size` bytes, from a file of `packed` bytes, if it is too large."""
    _check(origin, size, MAX_BYTES, f"larger than the limit of {MAX_BYTES // 2**30} GiB")
    most = max(SMALL_BYTES, packed * MAX_EXPANSION)
    _check(origin, size, most, f"unpacks past the limit of {MAX_EXPANSION} times its size")


def check_count(origin: str, count: int, limit: int, things: str) -> None:
    """Refuse more than `limit` rows or cells."""
    _check(origin, count, limit, f"more {things} than the limit of {limit:,}")


def _check(origin: str, amount: int, limit: int, problem: str) -> None:
    if amount > limit:
        raise InputError(f"{origin}: {problem}. {_REMEDY}")


def forget(data: bytes | mmap.mmap, part: slice) -> None:
    """Stop holding part of a mapped file in this process's memory. It can still be read."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and part.start < len(data):
        first = part.start - part.start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, first, part.stop - first)
