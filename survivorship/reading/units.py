"""Units of time, as a column's name states them or as its numbers show them."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from .names import plain

#: Each unit's size in seconds, and the ways that a column's name may spell it.
_SPELLINGS = {
    "ns": (1e-9, "ns nanos nanoseconds"),
    "us": (1e-6, "us usec micros microseconds"),
    "ms": (1e-3, "ms msec msecs millis millisec milliseconds"),
    "s": (1.0, "s sec secs second seconds"),
    "min": (60.0, "min mins minute minutes"),
    "h": (3600.0, "h hr hrs hour hours"),
    "d": (86400.0, "d day days"),
}
UNITS = {word: unit for unit, (_, words) in _SPELLINGS.items() for word in words.split()}
SECONDS = {unit: size for unit, (size, _) in _SPELLINGS.items()}
#: A pattern for any unit at the end of a name.
ANY_UNIT = f"(in)?({'|'.join(UNITS)})"
#: A length agrees with the times if it is within this factor of them. It may leave out a wait,
#: and no two units are closer than a factor of 24.
_AGREEMENT = 4.5


def unit_in_name(name: str) -> str | None:
    """The unit that a column's name ends in.

    >>> [unit_in_name(name) for name in ("Runtime (min)", "elapsedMs", "durationms", "durations")]
    ['min', 'ms', 'ms', None]
    """
    last_word = "".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)[-1:]).lower()
    # A database may have folded the name to one word. A lone s there is a plural.
    folded = re.findall(
        r"(?:duration|elapsed|time|timeout|limit|latency)(?:in)?(\w\w+)$", last_word
    )
    return next((UNITS[word] for word in [plain(last_word), *folded] if word in UNITS), None)


def unit_by_agreement(numbers: np.ndarray, seconds: np.ndarray) -> str | None:
    """The unit in which some bare `numbers` are usually the same lengths as `seconds`."""
    ratio = pd.Series(seconds / numbers).median()
    return next(
        (unit for unit, size in SECONDS.items() if 1 / _AGREEMENT < ratio / size < _AGREEMENT), None
    )
