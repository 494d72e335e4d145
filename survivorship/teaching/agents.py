"""A seeded, synthetic history of an AI agent: retries, denials, false claims, and one slice that does badly."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .fleet import AS_OF

_CAUSES = {  # the share of failures, and the end state
    "tool_transport_error": (0.30, "partly_applied"),
    "retrieval_failure": (0.18, "unresolved"),
    "malformed_output": (0.14, "compensated"),
    "infrastructure_timeout": (0.14, "timed_out_before_acting"),
    "permission_denial": (0.10, "rejected"),
    "budget_exhausted": (0.08, "unresolved"),
    "human_rejection": (0.06, "cancelled"),
}
#: The chance that an attempt fails outright, by locale, and the share of the traffic.
LOCALES = {"en": (0.08, 0.72), "de": (0.08, 0.20), "ja": (0.36, 0.08)}
HANG, FALSE_CLAIM, RETRY = 0.015, 0.06, 0.7


def simulate_agents(jobs: int = 2000, hours: float = 48.0, seed: int = 0) -> pd.DataFrame:
    """One row an attempt. Claims are verified half an hour after they are made, and an evaluator sees some."""
    rng = np.random.default_rng(seed)
    rows: list[dict[str, Any]] = []
    for job, clock in enumerate(np.sort(rng.uniform(-hours * 3600, 0, jobs)), 1):
        locale = rng.choice(list(LOCALES), p=[traffic for _, traffic in LOCALES.values()])
        workflow, median = (("refund", 90), ("research", 240))[int(rng.random() < 0.4)]
        for attempt in (1, 2, 3):
            length, luck = median * rng.lognormal(0, 0.6), rng.random()
            row: dict[str, Any] = {
                "run_id": f"job-{job:04}-{attempt}",
                "job_id": f"job-{job:04}",
                "attempt": attempt,
            }
            row |= {
                "status": "running",
                "started_at": clock,
                "workflow": workflow,
                "locale": locale,
            }
            rows.append(row)
            clock += length
            if luck < HANG or clock > 0:
                break
            failed = luck < HANG + LOCALES[locale][0]
            row |= {
                "ended_at": clock,
                "cost": round(length / 2000, 4),
                "takeover": rng.random() < (0.3 if failed else 0.02),
            }
            if not failed:
                true = rng.random() >= FALSE_CLAIM
                state = "completed_verified" if true else "completed"
                row |= (
                    {"status": state, "verified": true}
                    if clock < -1800
                    else {"status": "completed_awaiting_verification"}
                )
                row["evaluator"] = (
                    rng.random() < (0.97 if true else 0.6) if rng.random() < 0.25 else None
                )
                break
            cause = rng.choice(list(_CAUSES), p=[share for share, _ in _CAUSES.values()])
            row |= {"status": _CAUSES[cause][1], "error": cause}
            clock += 5
            if clock > 0 or cause == "human_rejection" or rng.random() >= RETRY:
                break
    order = "run_id job_id attempt status started_at ended_at workflow locale verified evaluator takeover error cost"
    table = pd.DataFrame(rows, columns=order.split())
    for name in ("started_at", "ended_at"):
        table[name] = AS_OF + pd.to_timedelta(np.floor(table[name].astype(float)), unit="s")
    return table
