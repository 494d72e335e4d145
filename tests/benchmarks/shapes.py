"""What `read_runs` takes on files of many shapes, beside a plain CSV or a bare `json.load`.

python tests/benchmarks/shapes.py SCRATCH_FOLDER
"""

import sys
from pathlib import Path

from measure import export, print_heading, print_row, process
from writers import NESTED, UNUSUAL, WIDE

#: Prints the least CPU time of some calls, so that imports do not count.
TIMED = """
import sys, time
{setup}
times = []
for _ in range({calls}):
    began = time.process_time()
    {call}
    times.append(time.process_time() - began)
print(min(times))
"""
OURS = {"setup": "from survivorship import read_runs", "call": "read_runs(sys.argv[1])"}
JSON_LOAD = {"setup": "import json", "call": "json.load(open(sys.argv[1]))"}


def timed(reader, path, calls=3):
    """CPU seconds and peak megabytes."""
    usage = process("-c", TIMED.format(**reader, calls=calls), path)
    return float(usage.output), usage.megabytes


def beside_the_first(folder, runs, shapes, calls):
    print_heading(f"{runs:,} runs", "CPU seconds", "Times the first", "Peak MB")
    paths = [export(folder, runs, shape) for shape in shapes]
    results = [timed(OURS, path, calls) for path in paths]
    for shape, (seconds, peak) in zip(shapes, results, strict=True):
        print_row(shape, f"{seconds:.2f}", f"{seconds / results[0][0]:.1f}", f"{peak:.0f}")


def beside_json_load(folder, runs, shapes):
    names = ["File MB", "CPU seconds", "Times `json.load`", "Peak MB", "Peak MB of `json.load`"]
    print_heading(f"{runs:,} runs", *names)
    for shape in shapes:
        path = export(folder, runs, shape)
        seconds, peak = timed(OURS, path, 2)
        bare_seconds, bare_peak = timed(JSON_LOAD, path, 2)
        size = path.stat().st_size / 2**20
        ratio = seconds / bare_seconds
        cells = [f"{size:.0f}", f"{seconds:.2f}", f"{ratio:.1f}", f"{peak:.0f}", f"{bare_peak:.0f}"]
        print_row(shape, *cells)


def main(folder):
    beside_the_first(folder, 200_000, ["plain CSV", *UNUSUAL], calls=3)
    beside_the_first(folder, 600_000, list(WIDE), calls=2)
    beside_json_load(folder, 100_000, NESTED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
