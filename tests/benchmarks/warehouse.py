"""A hundred million synthetic runs of Parquet through DuckDB, and the error that binning adds.

PYTHONPATH=tests python tests/benchmarks/warehouse.py SCRATCH_FOLDER [ROWS]
"""

import sys
from pathlib import Path

import duckdb
import ibis
import numpy as np
from measure import process
from support.scenarios import FLEETS

import survivorship as sv
from survivorship.teaching.fleet import simulate

# A week of runs with exponential durations, of which 90% succeed, 7% fail and 3% hang.
MAKE = """
COPY (
  SELECT run_id, 'w' || run_id % 10 AS workflow, started_at,
         CASE WHEN luck < 0.03 OR ends > now THEN 'running'
              WHEN luck < 0.1 THEN 'failed' ELSE 'succeeded' END AS status,
         CASE WHEN luck >= 0.03 AND ends <= now THEN ends END AS ended_at
  FROM (
    SELECT range AS run_id, random() AS luck, to_timestamp(1792411200) AS now,
           to_timestamp(1792411200 - 604800 * (1 - range / {rows})) AS started_at,
           started_at + to_microseconds((-3e8 * ln(1 - random()))::BIGINT) AS ends
    FROM range({rows})
  )
) TO '{path}'
"""
ASK = """
import sys, ibis, survivorship as sv
engine = ibis.duckdb.connect()
engine.raw_sql("SET enable_progress_bar = false")
table = engine.read_parquet(sys.argv[1])
runs = sv.read_runs(table, columns={"run_id": None} if sys.argv[2] == "trusted" else None)
print(f"{sv.success_rate(runs).estimate:.4f} from {len(runs.table):,} rows returned")
"""

if __name__ == "__main__":
    gaps = {False: [], True: []}
    for options in FLEETS.values():
        for seed in range(5):
            fleet = simulate(**options, seed=seed)
            both = sv.read_runs(ibis.memtable(fleet.export)), fleet.runs
            rates, medians = (
                [sv.success_rate(r) for r in both],
                [sv.completion_times(r).median for r in both],
            )
            gaps[rates[1].too_early].append(
                [abs(rates[0].estimate - rates[1].estimate), abs(medians[0] / medians[1] - 1)]
            )
    for early, found in gaps.items():
        middle, most = np.median(found, 0), np.max(found, 0)
        print(
            f"{len(found)} exports, too early: {early}. "
            f"Binning moved the estimate by {middle[0]:.3%} (at most {most[0]:.3%}) "
            f"and the median duration by {middle[1]:.2%} (at most {most[1]:.2%})"
        )

    rows = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000_000
    path = Path(sys.argv[1]) / f"warehouse-{rows}.parquet"
    if not path.exists():
        duckdb.sql(MAKE.format(rows=rows, path=path))
    for ids in ("checked", "trusted"):
        print(
            "{}, ids {}: {:.1f} s, {:.0f} MB, {}".format(rows, ids, *process("-c", ASK, path, ids))
        )
