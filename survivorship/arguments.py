"""Checking and parsing the arguments that users pass."""

from __future__ import annotations

import re
from datetime import timedelta, tzinfo
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from .errors import InputError, quoted

#: A length of time: seconds, a timedelta, or text such as `"30min"`.
Length: TypeAlias = float | str | timedelta | np.timedelta64
#: A point in time: text such as `"2026-10-19T09:30Z"`, or any kind of timestamp.
Moment: TypeAlias = str | pd.Timestamp | np.datetime64

#: A stopwatch reading: `02:03`, `01:02:03`, Slurm's `1-02:03:04` or Python's `1 day, 2:03:04`.
_STOPWATCH = re.compile(r"(?:(\d+)(?:-| days?,? ))?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)")
_SECONDS_IN_EACH_PART = (86400, 3600, 60, 1)


def spelled_seconds(word: str) -> float:
    """The seconds in a length of time that states its unit. Anything else is a ValueError.

    >>> [spelled_seconds(word) for word in ("1m30s", "PT90S", "1.5 mins", "00:01:30")]
    [90.0, 90.0, 90.0, 90.0]
    """
    stopwatch = _STOPWATCH.fullmatch(word)
    if stopwatch:
        parts = [float(part or 0) for part in stopwatch.groups()]
        return float(np.dot(parts, _SECONDS_IN_EACH_PART))

    lower = word.casefold()
    if not re.search(r"\d\s*[a-zµμ]", lower):
        raise ValueError(word)
    if lower.startswith("p"):  # ISO 8601
        return float(pd.Timedelta(word.upper()).total_seconds())

    # pandas knows "min" and not "mins", and wants days and weeks as capitals.
    singular = re.sub(r"(?<=[a-z]{2})s\b", "", lower)
    singular = re.sub(r"(?<![a-z])weeks?\b", "w", singular)
    for_pandas = re.sub(r"(?<![a-z])[dw](?![a-z])", lambda unit: unit[0].upper(), singular)
    return float(pd.to_timedelta([for_pandas])[0] / np.timedelta64(1, "s"))


def parse_seconds(length: Length) -> float:
    """An argument such as `"30min"`, a timedelta or a number of seconds, in seconds."""
    try:
        if isinstance(length, timedelta | np.timedelta64):
            seconds = pd.Timedelta(length).total_seconds()
        elif isinstance(length, str) and re.search(r"[:a-df-zA-Z]", length):  # 1e3 is a number
            seconds = spelled_seconds(length.strip())
        else:
            seconds = float(length)
    except (ValueError, TypeError, OverflowError):
        seconds = np.nan
    if not seconds >= 0:
        raise InputError(
            f"{quoted(length)} is not a length of time. "
            "Write it like '30min', '2h' or 90 (seconds)."
        )
    return float(seconds)


def is_moment(value: object) -> bool:
    """Whether an argument is written as a point in time. It must start with the year."""
    if isinstance(value, Real | timedelta | np.timedelta64):
        return False
    return bool(re.match(r"now$|\d{4}[-/.]\d|\d{8}(T|$)|\d{4}$", str(value).strip()))


def parse_moment(moment: Moment, zone: tzinfo | str | None) -> pd.Timestamp:
    """A point in time as a Timestamp in `zone`, which is also the zone of text that states none."""
    problem = InputError(f"{quoted(moment)} is not a time. Write it like 2026-10-19T09:30:00Z.")
    if not is_moment(moment):
        raise problem
    if isinstance(moment, str) and moment == "now":
        return pd.Timestamp.now(zone or "UTC")
    try:
        when = pd.Timestamp(moment)
        if when.tzinfo is None:
            return when.tz_localize(zone or "UTC")
        return when.tz_convert(zone or "UTC")
    except Exception:  # pandas 2 raises pytz's own classes for an hour that a clock change repeats
        raise problem from None


def check_fraction(value: float, name: str) -> float:
    """Return an argument that must lie strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"{name} must be a fraction between 0 and 1, such as 0.95, not {quoted(value)}."
        )
    return value
