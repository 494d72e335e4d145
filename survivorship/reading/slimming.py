"""What can be dropped from a large JSON export while it is parsed.

Most of a platform's record is never read, such as the repository in each run of GitHub's.
Dropping it at once halves the memory for 100,000 such runs.
"""

from __future__ import annotations

from functools import partial

from . import otlp
from .columns import names_to_read
from .names import plain
from .settings import Settings
from .sheet import Record, Slim
from .sources.flattening import read_records
from .systems.generic import GENERIC, OWN_TABLE
from .systems.known import SYSTEMS, recognise

#: Every name that some system reads or is recognised by.
_KNOWN = [str(field) for each in SYSTEMS for field in (*each.signs, *each.fields.values())]


def slimming(settings: Settings, record: Record) -> Slim | None:
    """A function that slims objects like `record`, if it is a span or a known system's run."""
    named = settings.named
    if {"traceid", "starttimeunixnano"} <= set(map(plain, record)):
        return partial(otlp.slimmed, otlp.keys_to_read(named.values()))

    system, sheet = recognise(read_records([record], ""), settings.status_names)
    if system in (GENERIC, OWN_TABLE) or sheet.home:
        return None
    mentioned = plain(" ".join([*_KNOWN, *named.values(), *names_to_read(sheet, system, settings)]))
    kept = [key for key in record if plain(key) in mentioned]
    return lambda each: {key: each[key] for key in kept}
