"""Synthetic exports in which runs go wrong together: in outages, from a date on, or in one place.

Runs here take seconds and never hang, and the exports hold none that is open. So each rate can be
counted by hand, and nothing but the incident is in play.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from .fleet import AS_OF

#: How often a run succeeds when nothing is wrong, and during an outage.
_HEALTHY = 0.95
_IN_AN_OUTAGE = 0.2
#: Each day has this chance of an outage, which takes up half of that day.
_OUTAGE_CHANCE = 0.4
_OUTAGE_DAYS = 0.5
#: The long-run success rate of the service behind `outages`: 80%.
LONG_RUN_RATE = _HEALTHY - _OUTAGE_CHANCE * _OUTAGE_DAYS * (_HEALTHY - _IN_AN_OUTAGE)
_RUN_LENGTH = pd.Timedelta(30, unit="s")


def outages(seed: int = 0) -> pd.DataFrame:
    """Simulate 3,000 runs in 30 days of a service that never changes, and has outages.

    Usually 95% of runs succeed. Two days in five have an outage of twelve hours, in which 20% do.

    Parameters
    ----------
    seed : int
        Each seed gives another month of the same service.

    Returns
    -------
    pandas.DataFrame
        An export, in order of start.

    Examples
    --------
    >>> len(outages()), round(LONG_RUN_RATE, 2)
    (3000, 0.8)
    """
    rng = np.random.default_rng(seed)
    days = 30
    start = _starts(rng, 3000, days)

    has_outage = rng.random(days) < _OUTAGE_CHANCE
    outage_begins = np.arange(days) + rng.uniform(0, 1 - _OUTAGE_DAYS, days)
    day = start.astype(int)
    into_outage = start - outage_begins[day]
    in_outage = has_outage[day] & (into_outage >= 0) & (into_outage < _OUTAGE_DAYS)
    return _export(rng, start, days, np.where(in_outage, _IN_AN_OUTAGE, _HEALTHY))


def step(days_ago: float, drop: float, seed: int = 0) -> pd.DataFrame:
    """Simulate 12,000 runs in 30 days of a service whose rate falls from 95%, and stays down.

    Parameters
    ----------
    days_ago : float
        How long before the export the rate fell.
    drop : float
        By how much: 0.08 is 8 points.
    seed : int
        The same seed gives the same export.

    Returns
    -------
    pandas.DataFrame
        An export, in order of start.

    Examples
    --------
    >>> step(days_ago=10, drop=0.95)["status"].tail(3).tolist()
    ['failed', 'failed', 'failed']
    """
    rng = np.random.default_rng(seed)
    days = 30
    start = _starts(rng, 12_000, days)
    is_after = start >= days - days_ago
    return _export(rng, start, days, _HEALTHY - drop * is_after)


def bad_region(seed: int = 0) -> pd.DataFrame:
    """Simulate 6,000 runs in a week, with one bad region and a harmless model that it favours.

    Runs in the `region` called `south` succeed 20 points less often. Most of them use the `model`
    called `new`, and few other runs do. Neither the model nor the `customer` has any effect.

    Parameters
    ----------
    seed : int
        The same seed gives the same export.

    Returns
    -------
    pandas.DataFrame
        An export, in order of start.

    Examples
    --------
    >>> list(bad_region().columns[-3:])
    ['region', 'model', 'customer']
    """
    rng = np.random.default_rng(seed)
    runs = 6000
    days = 7
    region = rng.choice(["north", "south"], runs, p=[0.75, 0.25])
    in_south = region == "south"
    uses_new_model = rng.random(runs) < np.where(in_south, 0.8, 0.15)

    export = _export(rng, _starts(rng, runs, days), days, _HEALTHY - 0.2 * in_south)
    export["region"] = region
    export["model"] = np.where(uses_new_model, "new", "old")
    export["customer"] = [f"customer-{number:03}" for number in rng.integers(100, size=runs)]
    return export


def _starts(rng: np.random.Generator, runs: int, days: int) -> np.ndarray:
    """When each run starts, in days since the window opened. All leave time to end in it."""
    latest = days - _RUN_LENGTH / pd.Timedelta(1, unit="D")
    return np.sort(rng.uniform(0, latest, runs))


def _export(
    rng: np.random.Generator, start: np.ndarray, days: int, chance: np.ndarray
) -> pd.DataFrame:
    """An export in which each run succeeds with its own `chance`, and otherwise fails."""
    runs = len(start)
    started_at = (AS_OF + pd.to_timedelta(start - days, unit="D")).floor("s")
    return pd.DataFrame(
        {
            "run_id": [f"run-{number:05}" for number in range(1, runs + 1)],
            "status": np.where(rng.random(runs) < chance, "succeeded", "failed"),
            "started_at": started_at,
            "ended_at": started_at + _RUN_LENGTH,
            "exported_at": AS_OF,
        }
    )
