"""A million runs to a rate with its interval: us and the peers, each as a whole process.

pip install statsmodels survival
python tests/benchmarks/peers.py SCRATCH_FOLDER [REPEATS]
"""

import sys
from pathlib import Path
from statistics import median

from measure import export, print_heading, print_row, process

OURS = """
import sys, survivorship as sv
rate = sv.success_rate(sv.read_runs(sys.argv[1]))
print(f"{rate.estimate:.4f}")
"""
PANDAS = """
import sys, numpy as np, pandas as pd
path = sys.argv[1]
if path.endswith("csv"): runs = pd.read_csv(path, engine="pyarrow")
elif path.endswith("jsonl"): runs = pd.read_json(path, lines=True, engine="pyarrow")
else: runs = pd.read_parquet(path)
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
CASES = [
    ("csv", "s", {"statsmodels": STATSMODELS, "Rust survival": RUST}),
    ("csv", "ms", {"statsmodels": STATSMODELS, "Rust survival": RUST, "lifelines": LIFELINES}),
    ("jsonl", "ms", {"statsmodels": STATSMODELS}),
    ("parquet", "ms", {"statsmodels": STATSMODELS}),
]


def race(path, pipelines, repeats):
    """Each pipeline's results. They take turns, so that a slow spell hits all alike."""
    results = {name: [] for name in pipelines}
    for turn in range(repeats):
        for name, script in pipelines.items():
            if name != "lifelines" or turn == 0:  # it is too slow to repeat
                results[name].append(process("-c", script, path))
    return results


def main(folder, repeats):
    print_heading("Input", "Pipeline", "Seconds", "Peak MB", "Times ours", "Rate")
    for kind, unit, peers in CASES:
        path = export(folder, 1_000_000, kind, unit)
        results = race(path, {"survivorship": OURS} | peers, repeats)
        ours = median(seconds for seconds, _, _ in results["survivorship"])
        for name, turns in results.items():
            times, peaks, rates = zip(*turns, strict=True)
            seconds = median(times)
            figures = [f"{seconds:.2f}", f"{max(peaks):.0f}", f"{seconds / ours:.2f}", rates[0]]
            print_row(f"{kind}, {unit}", name, *figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 15)
