"""Synthetic responses in each provider's shape, call logs, and token budgets with a known truth."""

import enum
import json
import random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.exports import written
from support.mangling import retyped

import survivorship as sv
from survivorship.teaching.datasets import MODELS


def chat(finish, tokens=100, **message):
    return {
        "choices": [{"finish_reason": finish, "message": message}],
        "usage": {"completion_tokens": tokens},
    }


def responses(status, *output, reason=None):
    return {
        "object": "response",
        "status": status,
        "output": list(output),
        "incomplete_details": {"reason": reason},
    }


def anthropic(stop, *kinds):
    return {
        "type": "message",
        "stop_reason": stop,
        "content": [{"type": kind, "text": "x"} for kind in kinds],
    }


def gemini(finish, *parts, **usage):
    return {
        "candidates": [{"finishReason": finish, "content": {"parts": list(parts)}}],
        "usageMetadata": usage,
    }


def call(arguments):
    return [{"function": {"name": "f", "arguments": arguments}}]


SAID = {"type": "message", "content": [{"type": "output_text", "text": "x"}]}
CASES = [
    ("answer", chat("stop", content="x")),
    ("answer", responses("completed", {"type": "web_search_call"}, SAID)),
    ("answer", anthropic("end_turn", "thinking", "text")),
    ("answer", {"done": True, "done_reason": "stop", "response": "x"}),
    ("tool_call", chat("tool_calls", content="", reasoning_content="x", tool_calls=call("{}"))),
    ("tool_call", responses("completed", {"type": "reasoning"}, {"type": "function_call"})),
    ("tool_call", anthropic("tool_use", "thinking", "tool_use")),
    ("tool_call", gemini("STOP", {"functionCall": {}}, thoughtsTokenCount=9)),
    ("truncated", chat("length", content="x", reasoning="x")),
    ("truncated", chat("length", reasoning="x", tool_calls=call("{"))),
    ("truncated", chat("tool_calls", tool_calls=call('{"a": '))),
    ("truncated", anthropic("model_context_window_exceeded", "thinking")),
    ("budget_exhausted", chat("length", content=" \n", reasoning_content="x")),
    (
        "budget_exhausted",
        chat("length", content=None, reasoning_details=[{"type": "reasoning.encrypted"}]),
    ),
    ("budget_exhausted", chat("length", content="<think>still going")),
    (
        "budget_exhausted",
        responses("incomplete", {"type": "reasoning"}, reason="max_output_tokens"),
    ),
    (
        "budget_exhausted",
        {"custom_id": "1", "response": {"status_code": 200, "body": chat("length", reasoning="x")}},
    ),
    ("budget_exhausted", anthropic("max_tokens", "redacted_thinking")),
    ("budget_exhausted", gemini("MAX_TOKENS", {"text": "x", "thought": True})),
    (
        "budget_exhausted",
        {"done": True, "done_reason": "length", "message": {"content": "", "thinking": "x"}},
    ),
    ("empty", chat("stop", content="", reasoning="x")),
    ("empty", chat("length", content="")),
    ("refused", chat("stop", refusal="x")),
    ("refused", responses("incomplete", {"type": "reasoning"}, reason="content_filter")),
    ("refused", gemini("SAFETY", thoughtsTokenCount=9)),
    ("refused", {"promptFeedback": {"blockReason": "OTHER"}}),
    ("refused", {"error": {"code": "content_filter"}}),
    ("error", {"type": "error", "error": {"type": "overloaded_error"}}),
    ("error", {"custom_id": "1", "response": None, "error": {"code": "batch_expired"}}),
    ("error", chat("insufficient_system_resource", reasoning="x")),
    ("unfinished", chat(None, reasoning="x")),
    ("unfinished", responses("in_progress")),
    ("unfinished", {"done": False, "response": "x"}),
]


def as_objects(value):
    if isinstance(value, dict):
        return SimpleNamespace(**{key: as_objects(item) for key, item in value.items()})
    return [as_objects(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("kind", "response"), CASES)
def test_kinds(kind, response):
    found = sv.diagnose_response(response)
    assert (found.kind, found.reasoning_only) == (kind, kind == "budget_exhausted")
    assert sv.diagnose_response(as_objects(response)) == found
    assert sv.read_calls([response, CASES[0][1]]).table.kind.tolist().count(kind) >= 1


def test_geminis_sdk_and_its_thinking_tokens():
    finish = enum.Enum("FinishReason", {"MAX_TOKENS": "MAX_TOKENS"}).MAX_TOKENS
    usage = {"thoughts_token_count": 90, "candidates_token_count": None}
    found = sv.diagnose_response(
        as_objects({"candidates": [{"finish_reason": finish}], "usage_metadata": usage})
    )
    assert (found.reasoning_only, found.output_tokens) == (True, 90)
    assert (
        sv.diagnose_response(
            gemini("STOP", thoughtsTokenCount=90, candidatesTokenCount=10)
        ).output_tokens
        == 100
    )


def test_the_cap_doubles_up_to_a_ceiling():
    cut = chat("length", reasoning="x")
    assert [
        sv.diagnose_response(cut, cap, ceiling=1000).retry_cap for cap in (None, 400, 800, 1000)
    ] == [
        200,
        800,
        1000,
        None,
    ]
    assert sv.diagnose_response(chat("stop"), 400).retry_cap is None


@pytest.mark.parametrize(
    "response",
    [
        None,
        "text",
        {},
        [],
        {"choices": "x"},
        {"choices": [3]},
        chat("new_reason"),
        chat("stop", "many"),
    ],
)
def test_what_is_not_a_response_is_refused(response):
    with pytest.raises(sv.InputError):
        sv.diagnose_response(response)


def test_a_mangled_log_gives_a_result_or_an_input_error():
    rng, read = random.Random(0), 0
    for _ in range(150):
        try:
            read += (
                len(sv.read_calls([retyped(response, rng) for _, response in rng.sample(CASES, 4)]))
                > 0
            )
        except sv.InputError:
            continue
    assert 0 < read < 150


def test_streams_are_joined_and_housekeeping_is_left_out(tmp_path):
    lines = [
        {"done": False, "thinking": "x", "response": ""},
        {"done": True, "done_reason": "length", "eval_count": 9},
    ]
    lines.append({"done": True, "done_reason": "load"})
    calls = sv.read_calls(written(tmp_path, "\n".join(map(json.dumps, lines))))
    assert calls.table.kind.tolist() == ["budget_exhausted"]
    assert calls.notes[0].startswith("3 rows in = 1 calls + 0 repeats + 2 left out")


@pytest.mark.parametrize("finish_logged", [True, False])
def test_a_missing_cap_is_inferred(finish_logged):
    needed = np.arange(1, 101) * 50
    log = pd.DataFrame(
        {
            "Completion Tokens": needed.clip(max=4096),
            "finish_reason": np.where(needed > 4096, "length", "stop"),
        }
    )
    calls = sv.read_calls(log if finish_logged else log.iloc[:, :1])
    assert (calls.table.capped.sum(), set(calls.table.max_tokens)) == (19, {4096})
    assert "inferred" in calls.notes[-1]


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
    for model in MODELS:
        low, high = by_model[model.name].interval(0.95)
        assert low < np.quantile([model.needs(question) for question in range(4000)], 0.95) < high


def test_when_nothing_finished_no_cap_is_invented():
    budget = sv.token_budget(sv.read_calls([chat("length", reasoning="x")] * 9))
    assert np.isnan(budget.cap) and str(budget).startswith("No cap")


def test_a_small_log_does_not_pin_down_a_high_quantile():
    truth, held = np.exp(7 + 0.7 * 2.326), 0
    for seed in range(30):
        log = pd.DataFrame(
            {
                "output_tokens": np.random.default_rng(seed).lognormal(7, 0.7, 30).round(),
                "finish_reason": "stop",
            }
        )
        low, high = sv.token_budget(sv.read_calls(log)).interval(0.99)
        held += low <= truth and not high < truth
    assert held >= 27


def test_flat_logs_as_people_keep_them():
    apart = pd.DataFrame(
        {
            "output_tokens": [50, 0],
            "reasoning_tokens": [900, 2000],
            "finish_reason": ["STOP", "MAX_TOKENS"],
        }
    )
    assert sv.read_calls(apart).table[["kind", "output_tokens"]].to_numpy().tolist() == [
        ["answer", 950],
        ["budget_exhausted", 2000],
    ]
    assert (
        sv.read_calls(pd.DataFrame({"output_tokens": [30], "error": ["timeout"]})).table.kind[0]
        == "error"
    )
    assert (
        sv.read_calls(pd.json_normalize([chat("stop", 7, content="x")])).table.output_tokens[0] == 7
    )


def test_several_unlogged_caps():
    needed, caps = (
        np.random.default_rng(0).lognormal(7, 0.8, 900).round(),
        np.repeat([1000, 2000, 4000], 300),
    )
    calls = sv.read_calls(pd.DataFrame({"output_tokens": np.minimum(needed, caps)}))
    assert calls.table.capped.sum() == pytest.approx((needed > caps).sum(), abs=2)


def test_repeated_and_missing_responses():
    log = [{"response": chat("stop", content="x") | {"id": f"c{i}"}} for i in range(20)]
    calls = sv.read_calls([*log, *log[:5], {"response": None, "error_class": "timeout"}])
    assert (
        calls.notes[0].startswith("26 rows in = 21 calls + 5 repeats")
        and calls.table.kind.iloc[-1] == "error"
    )
