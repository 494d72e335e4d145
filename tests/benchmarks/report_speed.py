"""CPU time and memory of `survivorship report`, from fifty runs to a million or more.

python tests/benchmarks/report_speed.py SCRATCH_FOLDER [RUNS [OTHER_CHECKOUT]]

With another checkout, such as one of the last release, its text report takes part too.
"""

import sys
from pathlib import Path

from measure import export, print_heading, print_row, process, race

import survivorship as sv

ADD_LABELS = """
import sys, numpy as np, pandas as pd
source, target, column = sys.argv[1:]
table = pd.read_csv(source, dtype=str)
label = np.random.default_rng(0).integers(0, 10_000, len(table))
table[column] = np.char.add(column[0], label.astype(str))
table.to_csv(target, index=False)
"""
RUN_CHECKOUT = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from survivorship.cli import main
main()
"""
REPORT = ["-m", "survivorship", "report"]


def print_race(commands, repeats):
    """A row for each command, with its time as a multiple of the first's."""
    usages = race(list(commands.values()), repeats)
    print_heading("Command", "CPU seconds", "Over the first", "Peak MB")
    for name, usage in zip(commands, usages, strict=True):
        ratio = usage.cpu_seconds / usages[0].cpu_seconds
        print_row(name, f"{usage.cpu_seconds:.2f}", f"{ratio:.2f}", f"{usage.megabytes:,.0f}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 10**6

    small = {"`import pandas`": ["-c", "import pandas"]}
    small |= {f"The bundled {name}": [*REPORT, sv.example(name)] for name in ("ledger", "fleet")}
    print_race(small, repeats=7)

    path = export(folder, runs, "plain CSV", "workflow", "deploy")
    large = {}
    if len(sys.argv) > 3:
        large["Text, other checkout"] = ["-c", RUN_CHECKOUT, sys.argv[3], "report", path]
    large[f"Text, {runs:,} runs"] = [*REPORT, path]
    large["`--json`"] = [*REPORT, path, "--json"]
    large["`--html`"] = [*REPORT, path, "--html", folder / "report.html"]
    for column in ("customer", "workflow"):
        labelled = folder / f"{column}s-{runs}.csv"
        if not labelled.exists():
            process("-c", ADD_LABELS, path, labelled, column)
        large[f"`--by` over 10,000 {column}s"] = [*REPORT, labelled, "--by", column]
    print_race(large, repeats=3 if runs <= 10**6 else 1)
