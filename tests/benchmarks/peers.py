"""A million runs to a rate with its interval: us and the peers, each as a whole process.

pip install statsmodels survival duckdb
python tests/benchmarks/peers.py SCRATCH_FOLDER [REPEATS]
"""

import sys
from pathlib import Path

from measure import export, print_heading, print_row, race

OURS = """
import sys, survivorship as sv
rate = sv.success_rate(sv.read_runs(sys.argv[1]))
print(f"{rate.estimate:.4f}")
"""
PANDAS = """
import os, sys, numpy as np, pandas as pd
path = sys.argv[1]
name = os.path.basename(path)
if name.startswith("JSON"): runs = pd.read_json(path, lines=True, engine="pyarrow")
elif name.startswith("Parquet"): runs = pd.read_parquet(path)
else: runs = pd.read_csv(path, engine="pyarrow")
for name in ("started_at", "ended_at"):
    if runs[name].dtype.kind != "M":
        parsed = runs[name].astype("string[pyarrow]").astype("timestamp[ms, tz=UTC][pyarrow]")
        runs[name] = parsed.astype("datetime64[ms, UTC]")
as_of = max(runs.started_at.max(), runs.ended_at.max())
time = (runs.ended_at.fillna(as_of) - runs.started_at).dt.total_seconds().to_numpy()
codes = {"running": 0, "succeeded": 1, "failed": 2, "timed_out": 3, "aborted": 4}
code = runs.status.map(codes).to_numpy()
"""
STATSMODELS = f"""{PANDAS}
from statsmodels.duration.survfunc import CumIncidenceRight
fit = CumIncidenceRight(time, code)
print(f"{{fit.cinc[0][-1]:.4f}}")
"""
LIFELINES = f"""{PANDAS}
import warnings; warnings.simplefilter("ignore")
from lifelines import AalenJohansenFitter
fit = AalenJohansenFitter(seed=0).fit(time, code, event_of_interest=1)
print(f"{{fit.cumulative_density_.iloc[-1, 0]:.4f}}")
"""
RUST = """
import sys, numpy as np, pyarrow as pa, pyarrow.compute as pc, pyarrow.csv
from survival._survival import survfitaj
runs = pyarrow.csv.read_csv(sys.argv[1])
start = runs["started_at"].cast(pa.timestamp("ms", "UTC")).cast(pa.int64())
end = runs["ended_at"].cast(pa.timestamp("ms", "UTC")).cast(pa.int64())
as_of = max(pc.max(start).as_py(), pc.max(end).as_py())
time = pc.subtract(end.fill_null(as_of), start).to_numpy() / 1000
states = ["succeeded", "failed", "timed_out", "aborted"]
code = pc.index_in(runs["status"], pa.array(["running", *states])).to_numpy()
fit = survfitaj(time, code, states, timefix=False)
print(f"{fit.pstate[-1][1]:.4f}")
"""
RUNS = 1_000_000
PROGRAMS = ("pandas", "pyarrow", "DuckDB", "PostgreSQL")
COLUMNS = {"": (), ", workflows": ("workflow",), ", workflows, UUIDs": ("workflow", "uuid")}


def against_statsmodels(folder, repeats):
    files = {
        f"CSV by {program}{columns}": (program, *options)
        for program in PROGRAMS
        for columns, options in COLUMNS.items()
    }
    files |= {"JSON Lines": ("JSON Lines",), "Parquet": ("Parquet",)}
    ratios = ["Peer / ours", "In CPU time"]
    print_heading("File", "Our seconds", "Peer's", *ratios, "Our peak MB", "Peer's")
    for name, shape in files.items():
        path = export(folder, RUNS, *shape)
        ours, peer = race([("-c", OURS, path), ("-c", STATSMODELS, path)], repeats)
        seconds = [ours.seconds, peer.seconds]
        ratios = [peer.seconds / ours.seconds, peer.cpu_seconds / ours.cpu_seconds]
        peaks = [f"{usage.megabytes:.0f}" for usage in (ours, peer)]
        print_row(name, *(f"{figure:.2f}" for figure in seconds + ratios), *peaks)


def against_all(folder, repeats):
    path = export(folder, RUNS)
    scripts = {"survivorship": OURS, "statsmodels": STATSMODELS, "Rust survival": RUST}
    usages = race([("-c", script, path) for script in scripts.values()], repeats)
    usages += race([("-c", LIFELINES, path)], 1)  # it is too slow to repeat
    print_heading("Pipeline", "Seconds", "Times ours", "Peak MB", "Rate")
    for name, usage in zip([*scripts, "lifelines"], usages, strict=True):
        ratio = usage.seconds / usages[0].seconds
        cells = [f"{usage.seconds:.2f}", f"{ratio:.2f}", f"{usage.megabytes:.0f}", usage.output]
        print_row(name, *cells)


if __name__ == "__main__":
    scratch = Path(sys.argv[1])
    turns = int(sys.argv[2]) if len(sys.argv) > 2 else 9
    against_statsmodels(scratch, turns)
    against_all(scratch, turns)
