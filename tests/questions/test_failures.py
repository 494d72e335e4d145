"""Why runs do not succeed."""

import numpy as np
import pandas as pd
import pytest
from support.exports import HISTORY, runs_of

import survivorship as sv
from survivorship.teaching.fleet import Workload, simulate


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


def test_without_times_open_runs_are_not_successes():
    runs = sv.read_runs(pd.DataFrame({"status": ["ok"] * 5 + ["failed"] + ["running"] * 4}))
    found = sv.failures(runs)
    failed, still_open = found.classes.itertuples()
    assert np.isnan(found.lost) and np.isnan(still_open.share)
    assert (failed.runs, failed.share) == (1, 0.1) and failed.high > 0.5
    assert "Without times" in str(found) and "%" not in found._repr_html_()

    only_open = sv.failures(sv.read_runs(pd.DataFrame({"status": ["ok", "running"]})))
    assert "No run has failed" not in str(only_open)


def test_no_share_is_shown_while_it_is_too_early():
    found = sv.failures(runs_of(*[("oom", 10, 0.1)] * 10, *[("running", 9.5, None)] * 90))
    assert found.too_early and "with 10 runs" in str(found)
    assert "%" not in found._repr_html_()
    assert [label.get_text() for label in found.plot().texts] == ["10"]


def test_a_status_that_says_more_than_its_outcome_is_the_cause():
    statuses = ["COMPLETED"] * 9 + ["OUT_OF_MEMORY"] * 4 + ["FAILED"] * 3 + ["TIMEOUT"] * 2
    found = sv.failures(sv.read_runs(pd.DataFrame({"status": statuses})))
    assert found.classes.cause.tolist() == ["OUT_OF_MEMORY", "failed", "timed out"]
    assert "says only that they failed" in str(sv.failures(runs_of(*HISTORY)))


def test_stuck_runs_are_counted_and_expected_losses_are_not():
    runs = sv.read_runs(sv.example("fleet"))
    found = sv.failures(runs)
    counts = found.classes.set_index("cause")["runs"]
    assert counts["stuck"] == sv.open_runs(runs).stuck
    assert pd.isna(counts["still open (expected)"])
    assert found.classes.share.sum() == pytest.approx(1 - sv.success_rate(runs).estimate)


def test_a_success_never_costs_nothing():
    assert "costs" not in str(sv.failures(runs_of(*HISTORY, cost=0.0)))
    assert "A success costs 0.00005 " in str(sv.failures(runs_of(*HISTORY, cost=0.00003)))


def test_a_cause_that_a_sampler_kept_whole_is_known_as_well_as_its_count():
    # 400 timeouts are all kept, beside 2,000 failures and one in ten of 17,600 successes.
    statuses = np.repeat(["timeout", "failed", "ok"], [400, 2000, 1760])
    runs = sv.read_runs(pd.DataFrame({"status": statuses}), keep_rates={"succeeded": 0.1})
    cause = sv.failures(runs).classes.set_index("cause").loc["timed out"]

    rng = np.random.default_rng(0)
    timeouts, failures, kept = rng.poisson([400, 2000, 1760], (20_000, 3)).T
    spread = np.ptp(np.quantile(timeouts / (timeouts + failures + 10 * kept), [0.025, 0.975]))
    assert cause.high - cause.low == pytest.approx(spread, rel=0.05)


def test_a_cause_that_comes_in_outages_has_an_interval_that_holds():
    held = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        in_outage = np.repeat(rng.random(100) < 0.2, 20)
        statuses = np.where(in_outage, "timeout", "ok")
        runs = runs_of(*zip(statuses, 9000 - np.arange(2000), [1] * 2000, strict=True))
        cause = sv.failures(runs).classes.iloc[0]
        held.append(cause.low <= 0.2 <= cause.high)
    assert np.mean(held) >= 0.85


def test_young_runs_are_not_taken_for_a_spell_of_good_luck():
    work = Workload(hang=0, timeout=600)
    found = sv.failures(simulate(20_000, 3, work, ramp=300, seed=0).runs)
    cause = found.classes.set_index("cause").loc["timed out"]
    settled = simulate(200_000, 3, work, seed=1).fate.outcome
    assert cause.low < (settled == "timed_out").mean() < cause.high < cause.low + 0.03


def test_counted_rows_lose_what_their_runs_do():
    counted = pd.DataFrame(
        {"status": ["ok", "ok", "ok", "oom"], "cost": [1, 5, None, 2], "n": [90, 10, 50, 50]}
    )
    found = sv.failures(sv.read_runs(counted, columns={"count": "n"}))
    one_by_one = sv.failures(
        sv.read_runs(counted.loc[counted.index.repeat(counted.n)].drop(columns="n"))
    )
    assert found.cost_per_success == pytest.approx(one_by_one.cost_per_success)
    pd.testing.assert_frame_equal(found.classes.iloc[:, :-1], one_by_one.classes.iloc[:, :-1])


def test_runs_that_have_yet_to_start_do_not_narrow_an_interval():
    alone = sv.failures(runs_of(*HISTORY)).classes.iloc[0]
    with_queue = sv.failures(runs_of(*HISTORY, *[("queued", np.nan, None)] * 500)).classes.iloc[0]
    assert [with_queue.low, with_queue.high] == pytest.approx([alone.low, alone.high])
