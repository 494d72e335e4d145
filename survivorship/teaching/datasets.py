"""Writes the synthetic files of data/: python -m survivorship.teaching.datasets data"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .agents import simulate_agents
from .fleet import AS_OF, Fleet, Workload, simulate
from .stand_in import StandInModel

MODELS = (StandInModel(), StandInModel("stand-in-mini", median=900, seed=1))
CAP = 4096


def ledger() -> pd.DataFrame:
    """Fifty runs with invented times. The two open ones start last, three days before the export."""
    rng = np.random.default_rng(50)
    status = rng.permutation(
        ["SUCCEEDED"] * 36 + ["FAILED"] * 4 + ["TIMED-OUT"] * 5 + ["ABORTED"] * 3
    )
    usual = pd.Series(status).map({"SUCCEEDED": 14, "FAILED": 5, "ABORTED": 25, "TIMED-OUT": 60})
    minutes = np.where(
        status == "TIMED-OUT", 60, (usual * rng.lognormal(0, 0.55, 48)).round().clip(1, 55)
    )
    last = AS_OF - pd.Timedelta(3, unit="D")
    start = last - pd.to_timedelta(
        np.sort(rng.choice(np.arange(62, 600), 48, replace=False))[::-1], unit="min"
    )
    table = pd.DataFrame(
        {"status": [*status, "RUNNING", "RUNNING"], "started_at": [*start, last, last]}
    )
    table["ended_at"] = table["started_at"] + pd.to_timedelta(
        [*minutes, np.nan, np.nan], unit="min"
    )
    table.insert(0, "run_id", [f"run-{number:02}" for number in range(1, 51)])
    return table.assign(exported_at=AS_OF)


def fleet() -> Fleet:
    """Three days of three workflows, with a deploy six hours ago that made runs hang."""
    workloads = [
        Workload(
            "crawl", median=420, spread=0.8, fail=0.04, hang=0.03, timeout=1800, traffic=(3, 3)
        ),
        Workload(
            "index",
            median=90,
            spread=0.6,
            fail=0.02,
            abort=0.01,
            hang=0.01,
            timeout=3600,
            traffic=(2, 2),
        ),
        Workload("train", median=2700, spread=0.6, fail=0.08, abort=0.04, hang=0.05, timeout=7200),
    ]
    return simulate(4000, 72, workloads, ramp=4, queue=45, deploy=6, after={"hang": 0.14}, seed=7)


def calls() -> list[dict[str, Any]]:
    """A client's log of two stand-in models. It files every empty reply as a transport error."""
    log = []
    for question in range(1200):
        response = MODELS[question % 3 == 2].ask(question, CAP)
        empty = not response["choices"][0]["message"]["content"]
        log.append(
            {"max_tokens": CAP, "error": "transport_error" if empty else None, "response": response}
        )
    return log


def write(folder: Path) -> None:
    """Write every synthetic data set into `folder`."""
    for name, table in {
        "ledger": ledger(),
        "fleet": fleet().export,
        "agents": simulate_agents(),
    }.items():
        table.to_csv(
            folder / f"{name}.csv",
            index=False,
            date_format="%Y-%m-%dT%H:%M:%SZ",
            lineterminator="\n",
        )
    lines = (json.dumps(call, separators=(",", ":")) + "\n" for call in calls())
    (folder / "calls.jsonl").write_bytes("".join(lines).encode())


if __name__ == "__main__":
    write(Path(sys.argv[1]))
