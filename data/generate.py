"""Write the synthetic data sets into a folder: python data/generate.py data"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from agent_history import simulate_agents

from survivorship.teaching.fleet import AS_OF, Fleet, Workload, simulate
from survivorship.teaching.stand_in import StandInModel

LEDGER_COUNTS = {"SUCCEEDED": 36, "FAILED": 4, "TIMED-OUT": 5, "ABORTED": 3}
LEDGER_TIMEOUT_MINUTES = 60
LEDGER_MEDIAN_MINUTES = {
    "SUCCEEDED": 14,
    "FAILED": 5,
    "TIMED-OUT": LEDGER_TIMEOUT_MINUTES,
    "ABORTED": 25,
}
TOKEN_CAP = 4096


def ledger() -> pd.DataFrame:
    """Fifty runs with invented times. The two open ones start last, 3 days before the export."""
    rng = np.random.default_rng(50)
    status = rng.permutation(np.repeat(list(LEDGER_COUNTS), list(LEDGER_COUNTS.values())))
    ended = len(status)

    # Only a run that timed out lasts as long as the timeout.
    median = pd.Series(status).map(LEDGER_MEDIAN_MINUTES)
    minutes = (median * rng.lognormal(0, 0.55, ended)).round().clip(1, 55)
    minutes = np.where(status == "TIMED-OUT", LEDGER_TIMEOUT_MINUTES, minutes)

    # All the others have ended by the time that the open runs start.
    last_start = AS_OF - pd.Timedelta(3, unit="D")
    minutes_earlier = np.sort(rng.choice(np.arange(62, 600), ended, replace=False))[::-1]
    starts = last_start - pd.to_timedelta(minutes_earlier, unit="min")

    table = pd.DataFrame(
        {
            "run_id": [f"run-{number:02}" for number in range(1, 51)],
            "status": [*status, "RUNNING", "RUNNING"],
            "started_at": [*starts, last_start, last_start],
        }
    )
    durations = pd.to_timedelta([*minutes, np.nan, np.nan], unit="min")
    table["ended_at"] = table["started_at"] + durations
    table["exported_at"] = AS_OF
    return table


def fleet() -> Fleet:
    """Three days of three workflows, with a deploy six hours ago that made runs hang."""
    crawl = Workload(
        "crawl", median=420, spread=0.8, fail=0.04, hang=0.03, timeout=1800, traffic=(3, 3)
    )
    index = Workload(
        "index",
        median=90,
        spread=0.6,
        fail=0.02,
        abort=0.01,
        hang=0.01,
        timeout=3600,
        traffic=(2, 2),
    )
    train = Workload(
        "train", median=2700, spread=0.6, fail=0.08, abort=0.04, hang=0.05, timeout=7200
    )
    return simulate(
        runs=4000,
        hours=72,
        workloads=[crawl, index, train],
        ramp=4,
        queue=45,
        deploy=6,
        after={"hang": 0.14},
        seed=7,
    )


def calls() -> list[dict[str, object]]:
    """A client's log of two stand-in models. It files every empty reply as a transport error."""
    large = StandInModel()
    small = StandInModel("stand-in-mini", median=900, seed=1)
    log: list[dict[str, object]] = []
    for question in range(1200):
        model = small if question % 3 == 2 else large
        response = model.ask(question, TOKEN_CAP)
        answer = response["choices"][0]["message"]["content"]
        error = None if answer else "transport_error"
        log.append({"max_tokens": TOKEN_CAP, "error": error, "response": response})
    return log


def write(folder: Path) -> None:
    """Write every synthetic data set into `folder`, with the same bytes on every system."""
    tables = {"ledger": ledger(), "fleet": fleet().export, "agents": simulate_agents()}
    for name, table in tables.items():
        path = folder / f"{name}.csv"
        table.to_csv(path, index=False, date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n")

    lines = [json.dumps(call, separators=(",", ":")) + "\n" for call in calls()]
    (folder / "calls.jsonl").write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write(Path(sys.argv[1]))
