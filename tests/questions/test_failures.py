"""Why runs do not succeed."""

import numpy as np
import pandas as pd
from support.exports import runs_of

import survivorship as sv


def test_the_eight_end_states():
    states = [
        "completed and verified",
        "completed, awaiting verification",
        "rejected",
        "cancelled",
        "timed out before acting",
        "partly applied",
        "compensated",
        "unresolved",
    ]
    runs = runs_of(*[(state, 9, 1) for state in states])
    assert runs.counts == {"succeeded": 1, "failed": 4, "timed_out": 1, "aborted": 1, "open": 1}
    assert len(sv.failures(runs).end_states) == 7


def test_a_yes_no_column_of_the_users_own():
    runs = sv.read_runs(
        pd.DataFrame({"status": "ok", "Human": np.repeat(["Yes", "no"], [1, 3])}),
        columns={"takeover": "human"},
    )
    assert sv.failures(runs).flags.loc[0, ["column", "rate"]].tolist() == ["takeover", 0.25]
