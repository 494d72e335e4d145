"""What counting in a database changes, and how long the whole report takes on a huge table.

PYTHONPATH=tests python tests/benchmarks/warehouse.py accuracy
PYTHONPATH=tests python tests/benchmarks/warehouse.py speed SCRATCH_FOLDER [RUNS]

All the runs are synthetic.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import ibis
from measure import print_heading, print_row
from support.tables import tidy

import survivorship as sv

# A week of runs with exponential durations, of which 3% hang and 7% fail. In the last two days,
# 12% fail. So 88.57% succeed.
MAKE = """
COPY (
  SELECT run_id, 'w' || run_id % 10 AS workflow, started_at,
         CASE WHEN luck < 0.03 OR ends > now THEN 'running'
              WHEN luck < IF(run_id < {runs} / 7 * 5, 0.1, 0.15) THEN 'failed'
              ELSE 'succeeded' END AS status,
         CASE WHEN luck >= 0.03 AND ends <= now THEN ends END AS ended_at
  FROM (
    SELECT range AS run_id, random() AS luck, to_timestamp(1792411200) AS now,
           to_timestamp(1792411200 - 604800 * (1 - range / {runs})) AS started_at,
           started_at + to_microseconds((-3e8 * ln(1 - random()))::BIGINT) AS ends
    FROM range({runs})
  )
) TO '{path}'
"""
TABLES = {
    "A week": {"hours": 168},
    "A week, with a queue": {"hours": 168, "queue": 60},
    "A year, with a deploy that hurts": {"hours": 8760, "deploy": 2000, "after": {"fail": 0.25}},
    "Two hours, ramping up": {"hours": 2, "ramp": 100},
}


def accuracy():
    """Each answer from DuckDB, less the one from the same million runs in memory."""
    names = ["Estimate", "Its low end", "Median", "p95", "p99", "Stuck runs"]
    print_heading("Table", "Rows returned", *names)
    for name, options in TABLES.items():
        rows = tidy(1_000_000, **options)
        both = sv.read_runs(ibis.memtable(rows)), sv.read_runs(rows)
        there, here = map(sv.success_rate, both)
        counted, exact = map(sv.completion_times, both)
        print_row(
            name,
            f"{len(both[0].table):,}",
            f"{100 * (there.estimate - here.estimate):+.3f} points",
            f"{100 * (there.low - here.low):+.3f} points",
            *(f"{counted.quantile(q) / exact.quantile(q) - 1:+.2%}" for q in (0.5, 0.95, 0.99)),
            f"{there.stuck - here.stuck:+,}",
        )


def speed(folder, runs=100_000_000):
    path = Path(folder) / f"warehouse-{runs}.parquet"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(MAKE.format(runs=int(runs), path=str(path).replace("'", "''")))
    print_heading(
        "Search for repeats",
        "Rows returned",
        "Reading",
        "Report",
        "CPU time",
        "Peak memory",
        "Found",
    )
    try:
        for search in ("On", "Off"):
            subprocess.run([sys.executable, __file__, "report", path, search], check=True)
    finally:
        path.unlink()


def report(path, search):
    """One row of `speed`, in a process of its own so that the peak memory is its own."""
    engine = ibis.duckdb.connect()
    engine.raw_sql("SET enable_progress_bar = false")
    columns = {} if search == "On" else {"run_id": None}
    began = time.perf_counter()
    runs = sv.read_runs(engine.read_parquet(path), columns=columns)
    read = time.perf_counter()
    found = sv.report(runs)
    str(found)
    reported = time.perf_counter()
    changes = found.answers["trend"].changes["at"].dt.strftime("%d %b %H:%M")
    print_row(
        search,
        f"{len(runs.table):,}",
        f"{read - began:.0f} s",
        f"{reported - read:.0f} s",
        f"{time.process_time():.0f} s",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB",
        f"{found.rate.estimate:.2%}, with changes at {', '.join(changes)}",
    )


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed, "report": report}[sys.argv[1]](*sys.argv[2:])
