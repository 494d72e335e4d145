"""Withdrawn and unseen runs count for their chance, and are otherwise over."""

from dataclasses import replace

import numpy as np
import pytest
from support.exports import HISTORY, runs_of

import survivorship as sv


def no_longer_followed(runs, phase, rows):
    """The same runs, with some of the open ones in another phase."""
    table = runs.table.copy()
    table.loc[rows, "phase"] = phase
    return replace(runs, table=table)


@pytest.mark.parametrize("phase", ["withdrawn", "unseen"])
def test_they_count_for_their_chance_and_are_not_listed(phase):
    going = runs_of(*HISTORY, *[("running", 5, None)] * 4)
    runs = no_longer_followed(going, phase, [50, 51, 52])

    rate = sv.success_rate(runs)
    assert rate.estimate == pytest.approx((30 + 4 * 0.75) / 54)
    assert (rate.counts["open"], getattr(rate, phase)) == (4, 3)
    assert f"1 open, 3 {phase}." in str(rate)
    assert f"The {phase} runs count for the chance they had" in str(rate)
    assert sv.open_runs(runs).open == 1
    assert sv.open_runs(runs).to_frame().run_id.tolist() == ["r53"]
    assert sv.forecast(runs).open == 1
    assert sv.forecast(runs).expected == pytest.approx(0.75)


@pytest.mark.parametrize("timeout", [1800, np.nan])
def test_they_are_never_stuck_or_past_the_age_gate(timeout):
    going = runs_of(*HISTORY, ("running", 500, None), timeout=timeout)
    assert sv.success_rate(going).stuck == 1

    runs = no_longer_followed(going, "withdrawn", [50])
    rate = sv.success_rate(runs)
    assert rate.stuck == 0
    assert rate.age_gate == rate.settled_window == 30 / 50
    assert not {"open_runs", "forecast"} & set(sv.report(runs).answers)


def test_waiting_would_not_settle_them():
    going = runs_of(("failed", 9, 1), *[("running", 5, None)] * 9)
    assert sv.success_rate(going).look_again is not None
    assert not sv.trend(going).to_frame().settled.all()

    runs = no_longer_followed(going, "withdrawn", range(1, 10))
    assert sv.success_rate(runs).too_early
    assert sv.success_rate(runs).look_again is None
    assert sv.trend(runs).to_frame().settled.all()


def test_they_do_not_stop_the_backtest():
    going = runs_of(("running", 5, None), *[("ok", 900 - i, 10) for i in range(60)])
    going.table.loc[0, "started_at"] = going.table.started_at.min()
    assert sv.backtest(going).best is None
    assert sv.backtest(no_longer_followed(going, "withdrawn", [0])).best is not None


def test_a_tax_of_aborts_suggests_withdrawing_them():
    rows = [("ok", 9, 1)] * 40 + [("Cancelled", 9, 1)] * 8 + [("killed", 9, 1)] * 2
    advice = "statuses={'Cancelled': 'withdrawn'} (--status Cancelled=withdrawn)"
    assert advice in str(sv.success_rate(runs_of(*rows)))
    assert "withdrawn" not in str(sv.success_rate(runs_of(*rows, *[("timeout", 9, 1)] * 11)))
    assert "withdrawn" not in str(sv.success_rate(runs_of(*rows, *[("ok", 9, 1)] * 1000)))


def test_the_bounds_allow_for_an_export_taken_later():
    runs = runs_of(*HISTORY, *[("running", 5, None)] * 50)
    doubted = replace(runs, as_of_doubt=3600.0)

    rate = sv.success_rate(doubted)
    assert rate.estimate == sv.success_rate(runs).estimate
    assert rate.low < rate.started < sv.success_rate(runs).low

    withdrawn = no_longer_followed(doubted, "withdrawn", range(50, 100))
    assert sv.success_rate(withdrawn).low == sv.success_rate(runs).low
