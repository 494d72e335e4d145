"""Synthetic exports of any size, the time and memory of a process, and tables of results."""

import compileall
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Usage(NamedTuple):
    """What a process took, and what it printed."""

    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float


def export(folder, runs, shape="plain CSV", *options):
    """The path of a synthetic export, made in another process unless it is there already."""
    folder.mkdir(exist_ok=True)
    path = folder / re.sub(r"\W+", "-", " ".join([shape, str(runs), *options]))
    if not path.exists():
        process(Path(__file__).with_name("writers.py"), path, shape, runs, *options)
    return path


def process(*arguments):
    """Run Python with some arguments."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    seconds = time.perf_counter() - began
    return Usage(seconds, usage.ru_maxrss / 1024, output.strip(), usage.ru_utime + usage.ru_stime)


def race(commands, repeats):
    """Each command's median usage. They take turns, so that a slow spell hits all alike."""
    # An installed package has its bytecode ready, and a checkout may not.
    compileall.compile_dir(Path(__file__).parents[2] / "survivorship", quiet=1)
    turns = [[process(*command) for command in commands] for _ in range(repeats)]
    medians = []
    for usages in zip(*turns, strict=True):
        seconds, peaks, outputs, cpu_seconds = zip(*usages, strict=True)
        medians.append(Usage(median(seconds), median(peaks), outputs[0], median(cpu_seconds)))
    return medians


def print_heading(*names):
    """Start a Markdown table."""
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
