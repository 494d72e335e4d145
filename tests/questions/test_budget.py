"""Token budgets with a known truth."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from support.responses import chat
from support.token_logs import double_and_retry, logged, prompted

import survivorship as sv
from survivorship.teaching.stand_in import StandInModel


def test_kaplan_meier_with_differing_caps():
    log = pd.DataFrame(
        {
            "output_tokens": [10, 20, 30, 40, 50],
            "finish_reason": ["stop", "length", "stop", "stop", "stop"],
        }
    )
    budget = sv.token_budget(sv.read_calls(log), target=0.5)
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


def test_a_few_finished_calls_are_no_reason_to_change_the_cap():
    budget = budget_of(logged([100, 101, 102], 500))
    assert np.isnan([budget.cap, budget.next_cap]).all()
    assert "Log more calls" in str(budget)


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


def budget_of(log, **options):
    return sv.token_budget(sv.read_calls(log), **options)


def test_the_curve_and_its_band_match_lifelines():
    rng = np.random.default_rng(0)
    log = logged(rng.lognormal(7, 0.8, 600), rng.choice([1000, 2500, 4000], 600))
    ours = budget_of(log).needed
    theirs = KaplanMeierFitter().fit(log["output_tokens"], log["finish_reason"] == "stop")
    band = theirs.confidence_interval_.loc[ours.tokens].to_numpy()
    assert ours.survival == pytest.approx(theirs.predict(ours.tokens).to_numpy())
    assert ours.survival_low == pytest.approx(band.min(axis=1))
    assert ours.survival_high == pytest.approx(band.max(axis=1))


@pytest.mark.parametrize(
    ("missing", "sign"),
    [
        ([], "request ids"),
        (["attempt"], "request ids"),
        (["attempt", "max_tokens"], "request ids"),
        (["request_id"], "attempt numbers"),
        (["request_id", "max_tokens"], "attempt numbers"),
        (["request_id", "attempt"], "each higher cap"),
        (["request_id", "attempt", "max_tokens"], "each higher cap"),
    ],
)
def test_a_log_of_double_and_retry_gives_what_requests_need(missing, sign):
    needed = np.ceil(np.random.default_rng(0).lognormal(7.3, 0.8, 2000))
    log = double_and_retry(lambda: needed, [1024, 2048, 4096, 8192, 16_384, 32_768])
    budget = budget_of(log.drop(columns=missing))
    for q in (0.5, 0.9, 0.99):
        truth = np.quantile(needed, q, method="inverted_cdf")
        assert budget.quantile(q) == pytest.approx(truth, rel=0.01)
    assert budget.basis == "observed"
    assert sign in budget.notes[-1]


@pytest.mark.parametrize("missing", [[], ["request_id"], ["request_id", "attempt"]])
def test_retries_that_draw_their_tokens_afresh(missing):
    rng = np.random.default_rng(0)
    log = double_and_retry(lambda: rng.exponential(2000, 40_000), [2000, 4000, 8000, 16_000])
    budget = budget_of(log.drop(columns=missing))
    for q in (0.5, 0.9):
        assert budget.quantile(q) == pytest.approx(-2000 * np.log(1 - q), rel=0.03)


def test_retries_at_the_same_cap_add_nothing():
    needed = np.random.default_rng(0).lognormal(7, 0.8, 1000)
    log = double_and_retry(lambda: needed, [2000] * 3)
    expected = budget_of(logged(needed, 2000)).cap
    assert budget_of(log).cap == budget_of(log.drop(columns="request_id")).cap == expected


def test_caps_that_only_differ_and_attempts_that_are_samples_are_no_retries():
    rng = np.random.default_rng(0)
    mixed = logged(rng.lognormal(7, 0.8, 1500), np.repeat([1024, 2048], [1000, 500]))
    samples = logged(rng.lognormal(7, 0.8, 900), 2048).assign(attempt=np.tile([1, 2, 3], 300))
    steps = samples.drop(columns="attempt").assign(request_id=np.repeat(range(300), 3))
    for log in (mixed, mixed.drop(columns="max_tokens"), samples, steps):
        assert "retries" not in " ".join(budget_of(log).notes)


def test_thirty_calls_cannot_show_a_p99():
    log = logged(np.random.default_rng(0).lognormal(7, 0.7, 30), 30_000)
    budget = budget_of(log)
    assert (budget.basis, budget.extrapolated) == ("too_few_calls", True)
    assert budget.cap > log["output_tokens"].max()
    assert "too few calls" in budget.sentences()[0]
    assert budget.quantiles["extrapolated"].tolist() == [False, False, False, True]


def test_one_long_call_does_not_show_where_all_the_capped_ones_end():
    log = logged(np.random.default_rng(0).lognormal(6.5, 0.5, 500), 1000)
    assert budget_of(pd.concat([log, logged([1100], 4000)])).extrapolated


def test_an_extrapolated_cap_is_not_stated_as_fact():
    budget = budget_of(logged(np.random.default_rng(0).lognormal(7, 0.7, 1000), 2000))
    finding, advice, *_ = budget.sentences()
    assert finding.startswith("No cap in the log lets 99% of calls finish")
    assert f"{budget.completion_rate:.1%} finish within 2,000 tokens" in finding
    assert f"{budget.low:,.0f} to {budget.high:,.0f}" in finding
    assert advice.startswith(f"Try a cap of {budget.cap:,.0f} next")


def test_no_cap_is_promised_for_calls_that_loop():
    rng = np.random.default_rng(0)
    needed = np.where(rng.random(3000) < 0.03, np.inf, rng.lognormal(7.3, 0.7, 3000))
    budget = budget_of(logged(needed, 16_384))
    assert (budget.basis, budget.cap, budget.next_cap) == ("out_of_reach", 32_768, 32_768)
    assert (budget.low, budget.high) == (16_384, np.inf)
    assert budget.finished_share == pytest.approx(0.97, abs=0.01)
    assert np.isnan(budget.quantile(0.99))
    assert str(budget).startswith("No cap is known to let 99% of calls finish")
    assert budget.strategies["strategy"].tolist() == ["the usual cap"]


@pytest.mark.parametrize("name", ["prompt_id", "job_id"])
def test_calls_that_repeat_a_prompt_are_not_independent(name):
    truth = np.exp(7 + 1.2816)  # the p90
    held = {True: 0, False: 0}
    for seed in range(60):
        log = prompted(np.random.default_rng(seed), prompts=30, repeats=40)
        for is_named in held:
            ids = {name: log["prompt_id"]} if is_named else {}
            low, high = budget_of(log.drop(columns="prompt_id").assign(**ids)).interval(0.9)
            held[is_named] += low <= truth <= high
    assert held[True] >= 54
    assert held[False] <= 36


def test_copies_of_a_call_narrow_no_interval():
    log = logged(np.random.default_rng(0).lognormal(7, 0.7, 400), 3000)
    copies = pd.concat([log.assign(prompt_id=log.index)] * 10)
    for q in (0.1, 0.5, 0.9):
        assert budget_of(copies).interval(q) == pytest.approx(budget_of(log).interval(q), rel=0.02)


def test_a_few_prompts_are_the_workload_itself():
    log = prompted(np.random.default_rng(0), prompts=3, repeats=200)
    budget = budget_of(log)
    assert budget.interval(0.5) == budget_of(log.drop(columns="prompt_id")).interval(0.5)
    assert "not for new ones" in budget.notes[-1]


def test_a_call_of_an_unknown_kind_is_censored():
    log = logged(np.arange(1, 101) * 10, 4000)
    log.loc[:49, "finish_reason"] = "brand_new"
    assert budget_of(log).quantile(0.5) == 750


def test_reasoning_over_the_output_is_never_clipped_in_silence():
    log = logged(np.arange(1, 101) * 10, 4000)
    log["reasoning_tokens"] = 2 * log["output_tokens"]
    apart = budget_of(log)
    assert (apart.reasoning_share, apart.quantile(0.5)) == (pytest.approx(2 / 3), 1500)
    assert "counts it apart" in apart.notes[0]

    # Under this cap, the sum of the two counts is impossible.
    overlapping = budget_of(log.assign(max_tokens=2500))
    assert np.isnan(overlapping.reasoning_share)
    assert overlapping.quantile(0.5) == 500
    assert "more reasoning than output" in overlapping.notes[0]

    # This cap is for the answer alone, since reasoning passes it.
    assert budget_of(log.assign(max_tokens=1500)).quantile(0.5) == 1500


def test_groups_with_no_upper_end_are_plotted():
    log = logged([*range(100, 900), *[np.inf] * 40], 16_000).assign(model="loops")
    groups = budget_of(pd.concat([log, log.head(500).assign(model="ends")]), by="model")
    assert groups["loops"].high == np.inf
    assert max(label.xy[0] for label in groups.plot().texts) == groups["loops"].cap


def test_a_group_carries_only_its_own_notes():
    log = logged(np.arange(1, 21) * 10, 4000).assign(model=["a", "b"] * 10)
    log.loc[[0, 2], "finish_reason"] = None
    log.loc[1, "finish_reason"] = "error"
    groups = budget_of(log, by="model")
    assert len(groups.notes) == 2
    assert [list(group.notes) for group in groups.values()] == [[note] for note in groups.notes]


def test_a_cap_that_fails_a_few_calls_among_many_short_ones():
    rng = np.random.default_rng(0)
    short = logged(rng.lognormal(5, 0.5, 20_000), 8000)
    long = logged(rng.lognormal(7, 0.7, 300), 2000)
    budget = budget_of(pd.concat([short, long]))
    assert budget.quantile(0.99) < budget.failing_cap == 2000
    assert budget.cap == budget_of(long).cap
    assert "calls whose cap is 2,000" in str(budget)


def any_log(rng):
    """Workloads of any size, shape and cap, as a careless gateway might log them."""
    parts = []
    for _ in range(rng.integers(1, 4)):
        size = rng.choice([8, 40, 400, 3000])
        needed = rng.lognormal(rng.uniform(4, 8), rng.uniform(0.1, 1.5), size)
        needed[rng.random(size) < rng.choice([0, 0.03])] = np.inf
        parts.append(logged(needed, rng.choice([500, 1024, 4096, 16_000])))
    log = pd.concat(parts, ignore_index=True)
    stopped = log["finish_reason"] == "length"
    truth = stopped.groupby(log["max_tokens"]).mean()

    # Reasoning exhausts the stopped calls. The label or the count may hide that, but not both.
    generated = log["output_tokens"]
    log = log.assign(reasoning_tokens=generated.where(stopped, 0), prompt_tokens=50)
    flaw = rng.choice(["none", "says stop", "no label", "hidden", "hidden but for the total"])
    if flaw.startswith("hidden"):
        log = log.drop(columns="reasoning_tokens").assign(output_tokens=generated.mask(stopped, 3))
    if flaw == "hidden but for the total":
        log["total_tokens"] = generated + 50
    if flaw in ("no label", "hidden but for the total"):
        log["finish_reason"] = None
    if flaw == "says stop":
        log["finish_reason"] = "stop"
    return log.assign(prompt_id=rng.integers(0, rng.choice([3, 20, 10**6]), len(log))), truth


def test_the_advised_cap_is_above_every_cap_that_is_failing():
    bases = set()
    for seed in range(200):
        rng = np.random.default_rng(seed)
        log, stopped_share = any_log(rng)
        target = rng.choice([0.8, 0.95, 0.99])
        budget = budget_of(log, target=target)
        failing = stopped_share.index[stopped_share > 1 - target + 1e-9]
        advised = budget.next_cap if np.isnan(budget.cap) else budget.cap
        assert (advised > failing).all(), seed

        bases.add(budget.basis)
        said = str(pickle.loads(pickle.dumps(budget)))
        assert "nan" not in said and "n/a" not in said, seed
        json.dumps(budget.to_dict(), allow_nan=False)
    assert len(bases) == 5
