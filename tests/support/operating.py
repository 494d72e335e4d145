"""Synthetic exports with a known truth about timeouts and retries."""

import numpy as np
import pandas as pd

from .exports import export


def under(limit, needed, **columns):
    """Runs that succeed if they get the seconds that they need. A hung run needs infinity."""
    status = np.where(needed > limit, "timeout", "ok")
    return pd.DataFrame({"status": status, "duration": np.minimum(needed, limit), **columns})


def retried_fleet(seed, jobs, backoff, minutes=240, warm_up=0):
    """Three attempts of five minutes, each with a 60% chance, so 93.6% of jobs succeed."""
    rng = np.random.default_rng(seed)
    job = np.arange(jobs)
    ago = rng.uniform(0, minutes + warm_up, jobs)
    attempts = []
    for attempt in (1, 2, 3):
        succeeds = rng.random(len(job)) < 0.6
        status = np.where(ago < 5, "running", np.where(succeeds, "ok", "failed"))
        rows = zip(status, ago, np.where(ago < 5, np.nan, 5), strict=True)
        attempts.append(export(*rows, job_id=job, attempt=attempt)[(ago > 0) & (ago < minutes)])
        job = job[~succeeds]
        ago = ago[~succeeds] - 5 - backoff * rng.uniform(0.8, 1.2, len(job))
    return pd.concat(attempts).drop(columns="run_id")
