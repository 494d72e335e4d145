"""What a learner's answer means, in whatever form it is written: a number, a word or a time."""

from __future__ import annotations

import math
import re
import warnings
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from .fleet import AS_OF

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?"
_NUMBER = re.compile(
    rf"(?:about|~)?(?P<top>[+-]?{_DECIMAL})(?:(?:/|of|outof|in)(?P<bottom>{_DECIMAL}))?"
    r"(?P<percent>%|percent|(?:percentage)?points?|pts?|pp)?(?P<thousands>k)?(?:tokens|runs)?\.?"
)
#: A comma is a thousands separator in 22,288, and a decimal mark in 62,5 and in 0,625.
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(?!\d)")
#: So that 0.62 and 0.63 both round from 0.625, which floating point would not allow.
_SLACK = 1e-9

#: Other ways to write the words that the exercises ask for.
_SYNONYMS = {
    "too_early": ("too_early_to_tell", "too_early_to_say"),
    "same": ("equal", "unchanged"),
    "lower": ("less", "smaller"),
    "higher": ("more", "larger", "greater"),
    "narrower": ("tighter",),
    "yes": ("y", "true"),
    "no": ("n", "false"),
    "creation": ("created", "created_at"),
    "start": ("started_at",),
    "end": ("ended", "ended_at"),
    "failed": ("fail", "fails", "failure", "failures"),
    "timed_out": ("timeout", "timeouts", "time_out", "timedout"),
    "aborted": ("abort", "aborts", "cancelled", "canceled"),
    "open": ("hang", "hangs", "hung", "hanging", "stuck", "no_verdict"),
}


@dataclass(frozen=True)
class Number:
    """A number as it was written.

    Attributes
    ----------
    value : float
        What it says, without any percent sign: 62.5 for "62.5%".
    step : float
        The place of its last digit that is not zero: 0.01 for 0.62, and 100 for 22,300.
    is_percentage : bool
        Whether it was marked as a percentage, or as points.

    Examples
    --------
    >>> Number(62.0, 1.0).over_100()
    Number(value=0.62, step=0.01, is_percentage=False)
    """

    value: float
    step: float
    is_percentage: bool = False

    def over_100(self) -> Number:
        """The fraction that this number is, if it is a percentage. The 0 of 60% is a digit."""
        return Number(self.value / 100, min(self.step, 1) / 100)

    def rounds_from(self, exact: float) -> bool:
        """Whether `exact`, rounded to this number's digits, gives this number."""
        return abs(self.value - exact) <= self.step / 2 + _SLACK


def read_number(given: object) -> Number | None:
    """Read a number, or text such as "62.5%", "22,288" or "30/48".

    Parameters
    ----------
    given : object
        What the learner wrote.

    Returns
    -------
    Number or None
        None if it is not one finite number.

    Examples
    --------
    >>> read_number("22,300 tokens")
    Number(value=22300.0, step=100.0, is_percentage=False)
    """
    given = _unwrapped(given)
    if not isinstance(given, Real | Decimal | str):
        return None
    if isinstance(given, float):
        given = f"{given:.12g}"  # 100 * 0.57 is 56.99999999999999
    written = "".join(str(given).lower().split()).replace("−", "-")
    comma = "" if _THOUSANDS.match(written) else "."
    parts = _NUMBER.fullmatch(written.replace(",", comma))
    if parts is None:
        return None

    number = Decimal(parts["top"])
    if parts["bottom"]:
        if not Decimal(parts["bottom"]):
            return None
        number /= Decimal(parts["bottom"])
    if parts["thousands"]:
        number *= 1000
    if not math.isfinite(number):
        return None
    step = 10.0 ** int(number.normalize().as_tuple().exponent)
    return Number(float(number), step, bool(parts["percent"]))


def read_word(given: object) -> str | None:
    """Read a word or a short phrase, whatever its case and punctuation.

    Parameters
    ----------
    given : object
        What the learner wrote. True and False are "yes" and "no".

    Returns
    -------
    str or None
        The exercises' own word for it, with `_` for a space. None if it is not text.

    Examples
    --------
    >>> read_word("Too early to tell."), read_word("the terminal rate")
    ('too_early', 'terminal')
    """
    given = _unwrapped(given)
    if not isinstance(given, str | bool):
        return None
    word = "_".join(re.findall(r"[^\W_]+", str(given).lower()))
    word = word.removeprefix("the_").removesuffix("_rate").removesuffix("_time")
    for ours, others in _SYNONYMS.items():
        if word in others:
            return ours
    return word


def read_time(given: object) -> pd.Timestamp | None:
    """Read a moment in a simulated export. Unless it says otherwise, it is in UTC.

    Parameters
    ----------
    given : object
        A timestamp, or text. A time of day alone is on the day of the export.

    Returns
    -------
    pandas.Timestamp or None
        None if it is not a time.

    Examples
    --------
    >>> read_time("6:30")
    Timestamp('2026-10-19 06:30:00+0000', tz='UTC')
    """
    given = _unwrapped(given)
    if isinstance(given, str) and re.match(r"\s*\d\d?(:|\s*[ap]m)", given.lower()):
        given = f"{AS_OF:%Y-%m-%d} {given}"
    if not isinstance(given, str | datetime | np.datetime64):
        return None
    # pandas warns when it has to guess at the format of a date.
    with warnings.catch_warnings(action="ignore"):
        time = pd.to_datetime(given, utc=True, errors="coerce")
    return None if pd.isna(time) else time


def _unwrapped(given: object) -> object:
    """The one value in a selection from a table, which a learner would take for that value."""
    if isinstance(given, pd.Series | pd.Index | pd.DataFrame | np.ndarray) and given.size == 1:
        given = np.asarray(given).flat[0]
    return bool(given) if isinstance(given, np.bool_) else given
