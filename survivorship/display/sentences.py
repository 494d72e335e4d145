"""Sentences that are left unsaid when a number in them is not known."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any, NamedTuple

from . import text

_WRITERS: dict[str, text.Format] = {
    "percent": text.percent,
    "estimate": text.percent,
    "points": text.points,
    "duration": text.duration,
    "number": text.number,
    "moment": text.moment,
    "minute": text.minute,
    "day": text.day,
    "label": text.label,
}


class Words(NamedTuple):
    """An answer in words."""

    #: Heads a figure. It is short, and has no full stop.
    title: str
    #: The one sentence to read.
    finding: str
    #: Further sentences. An empty one is left out.
    details: Sequence[str] = ()

    @classmethod
    def plain(cls, title: str, details: Sequence[str] = ()) -> Words:
        """Words whose finding is their title."""
        return cls(title, f"{title}.", details)


def sentence(template: str, values: Mapping[str, Any], too_early: bool = False) -> str:
    """Fill a template, or give an empty string if any value in it is undefined.

    A field may name how to write it: `percent`, `points`, `duration`, `number`, `moment`, `minute`,
    `day`, `label`, or any of Python's own formats. An `estimate` is a percent that is undefined
    while it is too early to tell. Pass users' text as a value, never as part of the template.

    >>> sentence("About {share:percent} succeed.", {"share": 0.9})
    'About 90.0% succeed.'
    >>> sentence("About {share:percent} succeed.", {"share": math.nan}) or "Unknown."
    'Unknown.'
    >>> sentence("About {share:estimate} succeed.", {"share": 0.9}, too_early=True)
    ''
    """
    parts = []
    for literal, name, style, _ in Formatter().parse(template):
        parts.append(literal)
        if name is None:
            continue
        value = values[name]
        if _is_undefined(value) or (style == "estimate" and too_early):
            return ""
        parts.append(_WRITERS[style](value) if style in _WRITERS else format(value, style or ""))
    return "".join(parts)


def _is_undefined(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))
