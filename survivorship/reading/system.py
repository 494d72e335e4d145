"""`System`: the description of one kind of export, and the description that fits any other table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .sheet import Sheet, plain_names
from .tally import Tally

#: Where one of our columns comes from: the first field present out of a space-separated list
#: (dots reach into nested records), or a function of one record.
Field = str | Callable[[dict[str, Any]], Any]


@dataclass(frozen=True, eq=False)
class System:
    """What one system calls things, and what it hides."""

    name: str
    #: Space-separated fields that together identify the system. Any one entry is enough.
    signs: tuple[str, ...]
    #: Our column to its field. `seen_at` is a time known to have passed, and `due_at` a planned start.
    #: A name that starts with `_` is kept as a label for `adjust` and then dropped.
    fields: Mapping[str, Field]
    #: Status words beyond the usual ones, to an entry of `statuses.MEANINGS`. None withdraws a word.
    statuses: Mapping[str, str | None] = field(default_factory=dict)
    #: The fields that the functions in `fields` look at.
    reads: str = ""
    #: Times with no zone are documented to be UTC.
    utc: bool = False
    #: Row counts that suggest a default limit, for an export that states no total.
    page_sizes: tuple[int, ...] = ()
    #: The system's own rules, applied to the parsed table.
    adjust: Callable[[pd.DataFrame, Tally], pd.DataFrame] | None = None

    def matches(self, sheet: Sheet) -> bool:
        """Whether a sheet has the fields of this system, in any case: `job_id` is not Slurm's `JobID`."""
        return any(
            all(str(sheet.find([name])).strip().lower() == name.lower() for name in sign.split())
            for sign in self.signs
        )

    def headers(self) -> set[str]:
        """The plain names of every column that this system can use."""
        paths = " ".join(
            [*self.signs, self.reads, *(f for f in self.fields.values() if isinstance(f, str))]
        )
        return plain_names(paths.split())


#: Endings of a column's name that give the unit of a length of time, in seconds.
UNITS = {
    ending: size
    for size, endings in {
        1.0: "s sec secs seconds",
        1e-3: "ms millis milliseconds",
        1e-6: "us micros",
        1e-9: "ns nanos",
        60.0: "min mins minutes",
        3600.0: "h hr hrs hours",
    }.items()
    for ending in endings.split()
}


def _with_endings(stems: str, endings: str) -> str:
    return " ".join(
        f"{stem}_{end}".rstrip("_") for stem in stems.split() for end in endings.split("|")
    )


_TIME = "at||time|date|on|ts|timestamp|datetime|utc|at_utc|time_utc|at_ms|time_ms|ms"
_LENGTH = "|" + "|".join(UNITS)
GENERIC = System(
    "a table",
    signs=(),
    fields={
        "run_id": "run_id id execution_id build_id request_id uuid run",
        "status": "status state run_status job_status end_state final_status conclusion outcome result",
        "created_at": _with_endings(
            "created submitted queued enqueued creation submit create", _TIME
        ),
        "started_at": _with_endings("started start begin began", _TIME),
        "ended_at": _with_endings(
            "ended end finished finish completed completion stopped stop closed", _TIME
        ),
        "seen_at": "as_of exported_at",
        "duration": _with_endings(
            "duration elapsed elapsed_time runtime latency wall_time", _LENGTH
        ),
        "timeout": _with_endings("timeout time_limit", _LENGTH),
        "workflow": "workflow workflow_name pipeline pipeline_name job_name job job_type flow_name dag_id agent",
        "version": "version workflow_version release",
        "job_id": "job_id workflow_run_id",
        "attempt": "attempt attempt_number run_attempt try_number",
        "weight": "weight sampling_weight sample_weight",
        "count": "count",
        "verified": "verified is_verified",
        "evaluator": "evaluator evaluator_verdict evaluator_passed",
        "error": "error_class error_type failure_class error",
        "cost": "cost cost_usd total_cost",
        "model": "model",
    },
)
