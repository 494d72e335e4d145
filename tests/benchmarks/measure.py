"""Synthetic exports of any size, the time and memory of a process, and tables of results."""

import os
import subprocess
import sys
import time

MAKE = """
import sys, numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv, pyarrow.compute as pc
from survivorship.teaching.fleet import Workload, simulate
path, runs, unit, groups = sys.argv[1], int(sys.argv[2]), sys.argv[3], int(sys.argv[4])
medians = np.geomspace(30, 3000, groups) if groups > 1 else [300]
kinds = [Workload(f"w{i}", median=m, spread=1.0, timeout=12 * m) for i, m in enumerate(medians)]
export = simulate(runs, 168, kinds, ramp=3, deploy=12 if groups > 1 else None, seed=11).export
export = export.drop(columns=["exported_at"] + ["timeout"] * (groups == 1))
table = pa.Table.from_pandas(export, preserve_index=False).replace_schema_metadata()
for name in ("started_at", "ended_at"):
    times = table[name].cast(pa.timestamp(unit, "UTC"), safe=False)
    if not path.endswith("parquet"):
        times = pc.replace_substring(times.cast(pa.timestamp(unit)).cast(pa.string()), " ", "T")
        times = pc.binary_join_element_wise(times, "Z", "")
    table = table.set_column(table.column_names.index(name), name, times)
if path.endswith("csv"):
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
elif path.endswith("jsonl"):
    table.to_pandas().to_json(path, orient="records", lines=True)
elif path.endswith("xlsx"):
    table.to_pandas().to_excel(path, index=False)
else:
    table.to_pandas().to_parquet(path, index=False)
"""


def export(folder, runs, kind="csv", unit="ms", groups=1):
    """The path of a synthetic export, made in another process unless it is there already."""
    path = folder / f"runs-{runs}-{unit}-{groups}.{kind}"
    if not path.exists():
        subprocess.run([sys.executable, "-c", MAKE, path, str(runs), unit, str(groups)], check=True)
    return path


def process(*arguments, repeats=1):
    """The median seconds, the peak megabytes and the last output of a Python process."""
    times = []
    peak = 0
    for _ in range(repeats):
        began = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
        )
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed")
        times.append(time.perf_counter() - began)
        peak = max(peak, usage.ru_maxrss / 1024)
    return sorted(times)[len(times) // 2], peak, output.strip()


def print_heading(*names):
    """Start a Markdown table."""
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
