"""Seconds for every reader, question, plot and command, from fifty runs to ten million.

python tests/benchmarks/scale.py SCRATCH_FOLDER [LARGEST]
"""

import json
import sys
from pathlib import Path

import pandas as pd
from measure import export, print_heading, print_row, process, race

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
timed("hotspots", lambda: ask(sv.hotspots, runs))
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
REPORT = ("-m", "survivorship", "report")


def column(folder, runs, by_group):
    labels = ["workflow", "deploy", *(["groups"] if by_group else [])]
    path = export(folder, runs, "plain CSV", *labels)
    found = json.loads(process("-c", API, path, "by" if by_group else "all").output)
    for shape, most in {"Parquet": 10**7, "JSON Lines": 10**6, "xlsx": 10**5}.items():
        if runs <= most and not by_group:
            usage = process("-c", READ, export(folder, runs, shape, *labels))
            found[f"read {shape}"] = float(usage.output)

    command = [*REPORT, path, *(["--by", "workflow"] if by_group else [])]
    found["`survivorship report`"] = process(*command).seconds
    with_html = process(*command, "--html", folder / "report.html")
    return found | {"with `--html`": with_html.seconds, "its peak GB": with_html.megabytes / 1024}


def by_size(folder, largest):
    cases = {f"{runs:,}": (runs, False) for runs in (10**3, 10**5, 10**6, 10**7) if runs <= largest}
    most = min(largest, 10**6)
    cases[f"{most:,} by 1,000 groups"] = (most, True)
    table = pd.DataFrame({name: column(folder, *case) for name, case in cases.items()})
    print_heading("", *table)
    for name, row in table.iterrows():
        print_row(name, *("" if pd.isna(figure) else f"{figure:.2f}" for figure in row))


def start_up(folder):
    path = export(folder, 50)
    commands = {
        "`import pandas`": ("-c", "import pandas"),
        "`survivorship --help`": ("-m", "survivorship", "--help"),
        "`read_runs` on 50 runs": ("-c", READ, path),
        "`survivorship report` on 50 runs": (*REPORT, path),
    }
    usages = race(commands.values(), repeats=9)
    print_heading("Whole process", "Seconds", "Times `import pandas`")
    for name, usage in zip(commands, usages, strict=True):
        print_row(name, f"{usage.seconds:.2f}", f"{usage.seconds / usages[0].seconds:.2f}")


if __name__ == "__main__":
    start_up(Path(sys.argv[1]))
    by_size(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10**7)
