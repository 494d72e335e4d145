"""What the user says about an export: the keywords of `read_runs`, checked."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from ..arguments import Length, Moment
from ..errors import InputError, quoted
from ..runs import OUTCOMES
from .names import closest, did_you_mean, is_one_of, plain
from .systems.generic import USUAL_FIELDS
from .units import UNITS

#: The columns that `read_runs` makes itself.
_RESERVED = r"outcome phase meaning last_seen_at"
#: A name that means one of these is a slip, and not the name of a further column to keep.
_ESSENTIAL = ("run_id", "status", "created_at", "started_at", "ended_at", "duration")
#: What each keyword must be, and an example.
_FORMS: dict[str, tuple[Any, str]] = {
    "columns": (Mapping, "a dict, as in columns={'started_at': 'began'}"),
    "statuses": (Mapping, "a dict, as in statuses={'PARKED': 'open'}"),
    "units": (Mapping, "a dict, as in units={'duration': 'ms'}"),
    "keep_rates": (Mapping, "a dict, as in keep_rates={'succeeded': 0.05}"),
    "keep": (list | tuple | set | pd.Index, "a list of column names, as in keep=['queue']"),
    "rows": (str | None, "a path, as in rows='data.builds'"),
    "timezone": (str | None, "a name, as in timezone='Europe/Berlin'"),
    "day_first": (bool | None, "True or False"),
}


@dataclass(frozen=True)
class Settings:
    """See `read_runs` for what each one means."""

    as_of: Moment | None = None
    since: Moment | Length | None = None
    rows: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    keep: Iterable[str] = ()
    columns: Mapping[str, str | None] = field(default_factory=dict)
    statuses: Mapping[Any, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    keep_rates: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, **keywords: Any) -> Settings:
        """Check the keywords. None stands for one that was not given."""
        settings = cls(**{name: value for name, value in keywords.items() if value is not None})
        for name, (kind, form) in _FORMS.items():
            if not isinstance(getattr(settings, name), kind):
                raise InputError(f"{name} must be {form}.")
        _check_timezone(settings.timezone)
        _check_units(settings.units)
        _check_keep_rates(settings.keep_rates)
        for ours, theirs in settings.named.items():
            _check_column(ours, theirs)
        return settings

    @property
    def named(self) -> dict[str, str]:
        """Our name to theirs, for each column that the user named or asked to keep."""
        pairs = {name: name for name in self.keep} | dict(self.columns)
        return {
            str(ours): str(theirs) for ours, theirs in pairs.items() if theirs not in (None, "")
        }

    @property
    def status_names(self) -> str:
        """The names that the status column may have, as a field."""
        named = re.sub(r"\W", "", plain(self.named.get("status", "")))
        return named or USUAL_FIELDS["status"]

    @property
    def ignored(self) -> set[str]:
        """The `plain` names, ours or theirs, of the columns to ignore."""
        return {plain(name) for name, theirs in self.columns.items() if theirs in (None, "")}


def read_settings_file(path: Path) -> dict[str, Any]:
    """The keywords in a TOML file."""
    try:
        keywords = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: the settings cannot be read as TOML: {cause}.") from None

    known = [each.name for each in fields(Settings)]
    for name in keywords.keys() - known:
        raise InputError(
            f"{path}: {quoted(name)} is not a setting.{did_you_mean(closest(name, known))} "
            f"The settings are: {', '.join(known)}."
        )
    # "" is a blank that was not filled in.
    keywords = {name: value for name, value in keywords.items() if value != ""}
    Settings.of(**keywords)
    return keywords


def _check_timezone(timezone: str | None) -> None:
    try:
        ZoneInfo(timezone or "UTC")
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"Unknown timezone {quoted(timezone)}. Use a name like Europe/Berlin."
        ) from None


def _check_units(units: Mapping[str, str]) -> None:
    for column, unit in units.items():
        if plain(unit) not in UNITS:
            raise InputError(
                f"units gives {quoted(column)} the unit {quoted(unit)}. "
                "Use ns, us, ms, s, min, h or d."
            )


def _check_keep_rates(keep_rates: Mapping[str, float]) -> None:
    for outcome, rate in keep_rates.items():
        if outcome not in OUTCOMES or not isinstance(rate, Real) or not 0 < float(rate) <= 1:
            raise InputError(
                f"keep_rates has {quoted(outcome)}: {quoted(rate)}. Give an outcome "
                f"({', '.join(OUTCOMES)}) and the fraction of it that was kept, "
                "as in {'succeeded': 0.05}."
            )


def _check_column(ours: str, theirs: str) -> None:
    """A name that is not ours keeps a further column, so a slip would pass in silence."""
    if ours in _RESERVED.split() or ours.startswith("_"):
        raise InputError(
            f"The column name {quoted(ours)} is reserved. For the outcome, name a 'status' "
            f"column. To keep it, rename it: columns={{'their_{ours}': {quoted(theirs)}}}."
        )
    if ours in USUAL_FIELDS or plain(ours) == plain(theirs):
        return
    synonyms = [role for role in _ESSENTIAL if is_one_of(ours, USUAL_FIELDS[role])]
    meant = next(iter(synonyms), None) or closest(ours, USUAL_FIELDS)
    if meant:
        raise InputError(
            f"columns has {quoted(ours)}, which is not one of our names.{did_you_mean(meant)} "
            f"To keep the column as a label, give keep=[{quoted(theirs)}] (--keep)."
        )
    if theirs in _ESSENTIAL:
        raise InputError(
            "columns maps our names to yours. "
            f"Did you mean columns={{{quoted(theirs)}: {quoted(ours)}}}?"
        )
