"""Small exports for tests."""

from pathlib import Path

import numpy as np
import pandas as pd

import survivorship as sv

FIXTURES = Path(__file__).parents[1] / "fixtures"
NOON = pd.Timestamp("2026-10-19 12:00", tz="UTC")


def export(*rows, **columns):
    """A DataFrame from rows of (status, minutes before noon of its start, minutes or None)."""
    status, ago, length = zip(*rows, strict=True)
    start = NOON - pd.to_timedelta(np.array(ago, float), unit="min")
    end = start + pd.to_timedelta(np.array(length, float), unit="min")
    table = {
        "run_id": [f"r{i}" for i in range(len(rows))],
        "status": status,
        "started_at": start,
        "ended_at": end,
    }
    return pd.DataFrame(table | columns)


def runs_of(*rows, **columns):
    return sv.read_runs(export(*rows, **columns), as_of=NOON)


def written(folder, text, name="runs.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


#: Fifty runs that ended long ago. Of those that outlast two minutes, three in four succeed.
HISTORY = [("failed", 600, 2)] * 10 + [("ok", 600, 10)] * 30 + [("failed", 600, 20)] * 10
