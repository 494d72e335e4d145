"""A synthetic history of an AI agent: retries, denials, false claims, and one bad locale.

Times are in seconds after the export, so the past is negative. Reordering the random draws
changes agents.csv, and with it the numbers in the course.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from survivorship.teaching.fleet import AS_OF


class Cause(NamedTuple):
    share_of_failures: float
    status: str


class Locale(NamedTuple):
    chance_of_failure: float
    share_of_jobs: float


CAUSES = {
    "tool_transport_error": Cause(0.30, "partly_applied"),
    "retrieval_failure": Cause(0.18, "unresolved"),
    "malformed_output": Cause(0.14, "compensated"),
    "infrastructure_timeout": Cause(0.14, "timed_out_before_acting"),
    "permission_denial": Cause(0.10, "rejected"),
    "budget_exhausted": Cause(0.08, "unresolved"),
    "human_rejection": Cause(0.06, "cancelled"),
}
LOCALES = {"en": Locale(0.08, 0.72), "de": Locale(0.08, 0.20), "ja": Locale(0.36, 0.08)}
MEDIAN_SECONDS = {"refund": 90, "research": 240}
SHARE_OF_RESEARCH = 0.4
CHANCE_OF_HANGING = 0.015
CHANCE_OF_FALSE_CLAIM = 0.06
CHANCE_OF_RETRY = 0.7
MAX_ATTEMPTS = 3
SECONDS_BEFORE_RETRY = 5
SECONDS_BEFORE_VERIFICATION = 1800
SECONDS_PER_UNIT_OF_COST = 2000
SHARE_EVALUATED = 0.25
COLUMNS = [
    "run_id",
    "job_id",
    "attempt",
    "status",
    "started_at",
    "ended_at",
    "workflow",
    "locale",
    "verified",
    "evaluator",
    "takeover",
    "error",
    "cost",
]

Row = dict[str, object]


def simulate_agents(jobs: int = 2000, hours: float = 48.0, seed: int = 0) -> pd.DataFrame:
    """One row for each attempt of the `jobs` that arrived in the last `hours`."""
    rng = np.random.default_rng(seed)
    arrivals = np.sort(rng.uniform(-hours * 3600, 0, jobs))
    rows = []
    for number, arrival in enumerate(arrivals, start=1):
        rows += _attempts(rng, f"job-{number:04}", arrival)

    table = pd.DataFrame(rows, columns=COLUMNS)
    for name in ("started_at", "ended_at"):
        seconds = np.floor(table[name].astype(float))
        table[name] = AS_OF + pd.to_timedelta(seconds, unit="s")
    return table


def _attempts(rng: np.random.Generator, job_id: str, start: float) -> list[Row]:
    """The attempts of one job, until it claims success, hangs or is given up."""
    locale = rng.choice(list(LOCALES), p=[each.share_of_jobs for each in LOCALES.values()])
    workflow = "research" if rng.random() < SHARE_OF_RESEARCH else "refund"
    rows = []
    for attempt in range(1, MAX_ATTEMPTS + 1):
        row: Row = {
            "run_id": f"{job_id}-{attempt}",
            "job_id": job_id,
            "attempt": attempt,
            "status": "running",
            "started_at": start,
            "workflow": workflow,
            "locale": locale,
        }
        rows.append(row)
        duration = MEDIAN_SECONDS[workflow] * rng.lognormal(0, 0.6)
        end = start + duration
        luck = rng.random()
        if luck < CHANCE_OF_HANGING or end > 0:
            break

        row["ended_at"] = end
        row["cost"] = round(duration / SECONDS_PER_UNIT_OF_COST, 4)
        if luck >= CHANCE_OF_HANGING + LOCALES[locale].chance_of_failure:
            row.update(_claim_of_success(rng, end))
            break

        row.update(_failure(rng))
        start = end + SECONDS_BEFORE_RETRY
        if start > 0 or row["error"] == "human_rejection" or rng.random() >= CHANCE_OF_RETRY:
            break
    return rows


def _claim_of_success(rng: np.random.Generator, end: float) -> Row:
    """The columns of an attempt that says it succeeded, which is not always true."""
    row: Row = {"takeover": rng.random() < 0.02}
    is_true = rng.random() >= CHANCE_OF_FALSE_CLAIM
    if end < -SECONDS_BEFORE_VERIFICATION:
        row["status"] = "completed_verified" if is_true else "completed"
        row["verified"] = is_true
    else:
        row["status"] = "completed_awaiting_verification"

    # The evaluator is lenient: it passes most false claims too.
    if rng.random() < SHARE_EVALUATED:
        chance_of_passing = 0.97 if is_true else 0.6
        row["evaluator"] = rng.random() < chance_of_passing
    return row


def _failure(rng: np.random.Generator) -> Row:
    """The columns of an attempt that failed outright."""
    takeover = rng.random() < 0.3
    cause = rng.choice(list(CAUSES), p=[each.share_of_failures for each in CAUSES.values()])
    return {"takeover": takeover, "status": CAUSES[cause].status, "error": cause}
