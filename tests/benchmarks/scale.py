"""Seconds for every reader, question, plot and command, from a thousand runs to ten million.

python tests/benchmarks/scale.py SCRATCH_FOLDER [LARGEST]
"""

import json
import sys
from pathlib import Path

import pandas as pd
from measure import export, process

API = """
import io, json, sys, time
import lifelines, matplotlib.pyplot as plt, numpy as np, survivorship as sv
[getattr(sv, name) for name in sv.__all__]
seconds, by = {}, "workflow" if sys.argv[2] == "by" else None
def timed(name, work):
    began = time.perf_counter()
    result = work()
    seconds[name] = time.perf_counter() - began
    return result
def ask(question, *arguments, **options):
    result = question(*arguments, **options)
    str(result), result.to_frame()
    return result
def draw(result):
    result.plot().figure.savefig(io.BytesIO())
    plt.close()
runs = timed("read CSV", lambda: sv.read_runs(sys.argv[1]))
plots = {}
questions = "success_rate completion_times open_runs forecast trend timeouts backtest failures"
for name in [*questions.split(), "retries"]:
    result = timed(name, lambda: ask(getattr(sv, name), runs, by=by))
    timed("plot", lambda: draw(result))
    plots[name] = seconds.pop("plot")
timed("compare", lambda: ask(sv.compare, runs, by=by or "version"))
seconds["the slowest plot"] = max(plots.values())
del result
rng, size = np.random.default_rng(0), len(runs.table)
if not by:
    arrays = runs.table.duration, runs.table.outcome, rng.uniform(1, 20, size)
    timed("standard errors, weighted", lambda: sv.cumulative_incidence(*arrays).to_frame())
    clusters = rng.integers(0, size // 10, size)
    arrays = *arrays, clusters
    timed("standard errors, clustered too", lambda: sv.cumulative_incidence(*arrays).to_frame())
import pandas as pd
needed = rng.lognormal(7.5, 0.8, size).round()
log = pd.DataFrame({"output_tokens": needed.clip(max=4096), "max_tokens": 4096})
log["model"] = runs.table.workflow
by = by and "model"
timed("read_calls and token_budget", lambda: ask(sv.token_budget, sv.read_calls(log), by))
print(json.dumps(seconds))
"""
READ = """
import sys, time, survivorship as sv
read_runs = sv.read_runs
began = time.perf_counter()
read_runs(sys.argv[1])
print(time.perf_counter() - began)
"""


def column(folder, runs, groups):
    path = export(folder, runs, groups=groups)
    by = ["--by", "workflow"] if groups == 1000 else []
    found = json.loads(process("-c", API, path, "by" if by else "all")[2])
    for kind, most in {"parquet": 10**7, "jsonl": 10**7, "xlsx": 10**5}.items():
        if runs <= most and not by:
            found[f"read {kind}"] = float(
                process("-c", READ, export(folder, runs, kind, groups=groups))[2]
            )
    command = ["-m", "survivorship", "report", path, *by]
    found["`survivorship report`"] = process(*command)[0]
    found["with `--html`"], found["its peak GB"], _ = process(
        *command, "--html", folder / "report.html"
    )
    found["its peak GB"] /= 1024
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    largest = int(sys.argv[2]) if len(sys.argv) > 2 else 10**7
    cases = {f"{runs:,}": (runs, 5) for runs in (10**3, 10**5, 10**6, 10**7) if runs <= largest}
    cases["1,000,000 by 1,000 groups"] = (10**6, 1000)
    table = pd.DataFrame({name: column(folder, *case) for name, case in cases.items()})
    print("| | " + " | ".join(table) + " |\n" + "|---" * (len(cases) + 1) + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join("" if pd.isna(x) else f"{x:.2f}" for x in row) + " |")
    print(f"\n--help: {process('-m', 'survivorship', '--help', repeats=5)[0]:.2f} s")
