"""Token budgets with a known truth."""

import numpy as np
import pandas as pd
import pytest
from support.responses import chat

import survivorship as sv
from survivorship.teaching.stand_in import StandInModel


def test_kaplan_meier_with_differing_caps():
    log = pd.DataFrame(
        {
            "output_tokens": [10, 20, 30, 40, 50],
            "finish_reason": ["stop", "length", "stop", "stop", "stop"],
        }
    )
    budget = sv.token_budget(sv.read_calls(log))
    # After the first call 80% remain, and the last three share that: 20%, 47%, 73%, 100%.
    assert [budget.quantile(q) for q in (0.2, 0.45, 0.5, 0.74)] == [10, 30, 40, 50]
    assert not budget.extrapolated


def test_an_exponential_tail_is_recovered_with_its_costs():
    needed = np.ceil(np.random.default_rng(0).exponential(1000, 50_000))
    budget = sv.token_budget(
        sv.read_calls(pd.DataFrame({"output_tokens": needed.clip(max=1500), "max_tokens": 1500})),
        price=2,
    )
    assert budget.extrapolated and budget.low < 1000 * np.log(100) < budget.high
    assert budget.cap == pytest.approx(1000 * np.log(100), rel=0.04)
    one_cap = needed.clip(max=budget.cap).mean()
    ladder = one_cap + sum(rung * (needed > rung).mean() for rung in (1500, 3000))
    assert budget.strategies.tokens.tolist() == pytest.approx(
        [needed.clip(max=1500).mean(), one_cap, ladder], rel=0.02
    )
    assert budget.strategies.cost[1] == pytest.approx(budget.strategies.tokens[1] * 2e-6)


def test_the_bundled_log():
    calls = sv.read_calls(sv.example("calls"))
    budget, by_model = sv.token_budget(calls), sv.token_budget(calls, by="model")
    assert budget.misfiled == {"transport_error": budget.counts["budget_exhausted"]}
    assert budget.empty_tokens == 4096 * budget.counts["budget_exhausted"]
    for model in (StandInModel(), StandInModel("stand-in-mini", median=900, seed=1)):
        low, high = by_model[model.name].interval(0.95)
        assert low < np.quantile([model.needs(question) for question in range(4000)], 0.95) < high


def test_when_nothing_finished_no_cap_is_invented():
    budget = sv.token_budget(sv.read_calls([chat("length", reasoning="x")] * 9))
    assert np.isnan(budget.cap) and str(budget).startswith("No cap")


def test_a_small_log_does_not_pin_down_a_high_quantile():
    truth = np.exp(7 + 0.7 * 2.326)
    intervals = []
    for seed in range(30):
        tokens = np.random.default_rng(seed).lognormal(7, 0.7, 30).round()
        log = pd.DataFrame({"output_tokens": tokens, "finish_reason": "stop"})
        intervals.append(sv.token_budget(sv.read_calls(log)).interval(0.99))
    low, high = np.transpose(intervals)
    assert np.isfinite(high).all()
    assert ((low <= truth) & (truth <= high)).sum() >= 27
    assert truth / 3 < np.median(low) < np.median(high) < 10 * truth
