"""Responses whose labels mislead or are new, and each provider's own way of counting."""

import pandas as pd
import pytest
from support.responses import anthropic, as_objects, chat, gemini, responses

import survivorship as sv
from survivorship.tokens.responses import read_reply


def diagnosed(response, cap=None):
    """The diagnosis, which must be the same for parsed JSON and for an SDK's object."""
    diagnosis = sv.diagnose_response(response, cap)
    assert sv.diagnose_response(as_objects(response), cap) == diagnosis
    return diagnosis


@pytest.mark.parametrize(
    "response",
    [
        chat("brand_new", content="x"),
        anthropic("brand_new", "text"),
        gemini("brand_new", {"text": "x"}),
        responses("brand_new"),
        responses("incomplete", reason="brand_new"),
        {"done": True, "done_reason": "brand_new", "response": "x"},
    ],
)
def test_an_unknown_finish_reason_is_counted_under_a_kind_that_says_so(response):
    diagnosis = diagnosed(response)
    assert (diagnosis.kind, diagnosis.capped, diagnosis.retry_cap) == ("other", False, None)
    assert "brand_new" in diagnosis.message

    calls = sv.read_calls([chat("stop", content="x"), response])
    assert calls.table["kind"].tolist() == ["answer", "other"]


def test_an_unknown_finish_reason_does_not_refuse_a_flat_table():
    log = pd.DataFrame({"output_tokens": [10, 20], "finish_reason": ["stop", "brand_new"]})
    assert sv.read_calls(log).table["kind"].tolist() == ["answer", "other"]


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (chat("repetition", content="x x x"), "truncated"),
        (anthropic("compaction", "compaction"), "unfinished"),
        (anthropic("server_timeout", "text"), "error"),
    ],
)
def test_finish_reasons_that_a_larger_cap_would_not_mend(response, kind):
    diagnosis = diagnosed(response, cap=1000)
    assert (diagnosis.kind, diagnosis.retry_cap) == (kind, None)


@pytest.mark.parametrize(
    ("rewritten", "original", "kind"),
    [
        ("stop", "MALFORMED_FUNCTION_CALL", "error"),
        ("length", "compaction", "unfinished"),
        ("stop", "end_turn", "answer"),
    ],
)
def test_the_providers_finish_reason_beats_litellms_rewriting(rewritten, original, kind):
    response = chat(rewritten, content="x")
    response["choices"][0]["provider_specific_fields"] = {"native_finish_reason": original}
    assert diagnosed(response).kind == kind


def with_usage(response, **usage):
    return response | {"usage": usage}


@pytest.mark.parametrize(
    "finish", ["stop", None, "tool_calls", "error", "content_filter", "incomplete", "brand_new"]
)
def test_an_empty_reply_that_used_its_whole_cap_was_capped_whatever_its_label(finish):
    assert diagnosed(chat(finish, 1000, content=""), cap=1000).retry_cap == 2000
    assert diagnosed(chat(finish, 990, reasoning="x"), cap=1000).kind == "budget_exhausted"
    assert not diagnosed(chat(finish, 900, content=""), cap=1000).capped


@pytest.mark.parametrize(
    "response",
    [
        with_usage(anthropic("end_turn", "thinking"), output_tokens=1000),
        with_usage(responses("completed", {"type": "reasoning"}), output_tokens=1000),
        gemini("STOP", thoughtsTokenCount=1000),
        {"done": True, "response": "", "thinking": "x", "eval_count": 1000},
    ],
)
def test_the_count_beats_the_label_for_every_provider(response):
    assert diagnosed(response, cap=1000).kind == "budget_exhausted"


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (chat("stop", 1000, content="x"), "answer"),
        (chat("tool_calls", 1000, tool_calls=[{"function": {"arguments": "{}"}}]), "tool_call"),
        (chat("stop", 1000, refusal="x"), "refused"),
        (chat(None, 1000, content="x"), "truncated"),
        (chat("brand_new", 1000, content="x"), "truncated"),
    ],
)
def test_content_at_the_cap_is_whole_only_if_its_label_says_that_it_ended(response, kind):
    diagnosis = diagnosed(response, cap=1000)
    assert (diagnosis.kind, diagnosis.capped) == (kind, kind == "truncated")


def test_a_filter_that_stops_an_answer_near_its_cap_is_still_a_refusal():
    assert diagnosed(chat("content_filter", 990, content="x"), cap=1000).kind == "refused"


def test_counts_that_cover_several_choices_are_no_evidence():
    several = chat("stop", 1000, content="")
    several["choices"] *= 2
    candidates = gemini("STOP", candidatesTokenCount=1000)
    candidates["candidates"] *= 2
    for response in (several, candidates):
        diagnosis = diagnosed(response, cap=1000)
        assert (diagnosis.capped, diagnosis.output_tokens) == (False, None)


@pytest.mark.parametrize(
    ("usage", "output", "reasoning"),
    [
        ({"completion_tokens": 3}, 1000, 997),
        ({"completion_tokens": 3, "reasoning_tokens": 997}, 1000, 997),
        ({"completion_tokens": 1000, "reasoning_tokens": 997}, 1000, 997),
        ({}, 1000, None),
        ({"completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 8}}, 1000, 997),
        # Here the rest of the total is input that the prompt count leaves out.
        ({"completion_tokens": 3, "cache_read_input_tokens": 997}, 3, None),
        ({"completion_tokens": 995, "cache_creation_input_tokens": 5}, 995, None),
        ({"completion_tokens": 3, "cache_read_input_tokens": 900}, 100, 97),
        ({"completion_tokens": 3, "prompt_tokens": 0}, 3, None),
        ({"completion_tokens": 3, "total_tokens": 0}, 3, None),
    ],
)
def test_total_less_prompt_shows_hidden_reasoning(usage, output, reasoning):
    usage = {"prompt_tokens": 10, "total_tokens": 1010} | usage
    diagnosis = diagnosed(with_usage(chat("stop", content="x"), **usage))
    assert (diagnosis.output_tokens, diagnosis.reasoning_tokens) == (output, reasoning)


@pytest.mark.parametrize(
    "response",
    [
        with_usage(responses("completed"), input_tokens=10, output_tokens=0, total_tokens=1010),
        gemini("STOP", promptTokenCount=10, toolUsePromptTokenCount=50, totalTokenCount=1060),
    ],
)
def test_other_providers_totals_show_hidden_reasoning(response):
    diagnosis = diagnosed(response, cap=1000)
    assert (diagnosis.kind, diagnosis.reasoning_tokens) == ("budget_exhausted", 1000)


@pytest.mark.parametrize(
    "mislabelled",
    [
        chat("stop", 1000, content=""),
        with_usage(
            chat(None, content="Th"), prompt_tokens=10, completion_tokens=3, total_tokens=1010
        ),
    ],
)
def test_the_advised_cap_is_above_one_that_stops_mislabelled_calls(mislabelled):
    answers = [chat("stop", tokens, content="x") for tokens in range(200, 600, 50)]
    log = [{"max_tokens": 1000, "response": each} for each in [*answers, mislabelled, mislabelled]]
    calls = sv.read_calls(log)
    assert calls.table["capped"].sum() == 2
    assert sv.token_budget(calls).cap > 1000


def converse(stop, *blocks):
    return {
        "output": {"message": {"role": "assistant", "content": list(blocks)}},
        "stopReason": stop,
        "usage": {
            "inputTokens": 5,
            "cacheReadInputTokens": 900,
            "outputTokens": 100,
            "totalTokens": 1005,
        },
    }


def interaction(status, *steps, **fields):
    usage = {
        "total_input_tokens": 5,
        "total_output_tokens": 10,
        "total_thought_tokens": 90,
        "total_tokens": 105,
    }
    return {"status": status, "steps": list(steps), "usage": usage, **fields}


TEXT = {"type": "text", "text": "x"}
MODEL_OUTPUT = {"type": "model_output", "content": [TEXT]}
USER_INPUT = {"type": "user_input", "content": [TEXT]}
THOUGHT = {"type": "thought"}
FUNCTION_CALL = {"type": "function_call"}
REASONING_BLOCK = {"reasoningContent": {"reasoningText": {"text": "x"}}}


@pytest.mark.parametrize(
    ("response", "kind", "capped"),
    [
        (converse("end_turn", REASONING_BLOCK, {"text": "x"}), "answer", False),
        (converse("end_turn", {"citationsContent": {"content": [TEXT]}}), "answer", False),
        (converse("end_turn", {"toolUse": {"type": "server_tool_use"}}, TEXT), "answer", False),
        (converse("end_turn"), "empty", False),
        (converse("tool_use", {"toolUse": {"name": "f"}}), "tool_call", False),
        (converse("max_tokens", {"text": "x"}), "truncated", True),
        (converse("max_tokens", REASONING_BLOCK, {"toolUse": {}}), "truncated", True),
        (converse("max_tokens", REASONING_BLOCK), "budget_exhausted", True),
        (converse("model_context_window_exceeded", {"text": "x"}), "truncated", False),
        (converse("guardrail_intervened", {"text": "x"}), "refused", False),
        (converse("content_filtered"), "refused", False),
        (converse("malformed_model_output"), "error", False),
        (converse("malformed_tool_use"), "error", False),
        (interaction("completed", THOUGHT, MODEL_OUTPUT), "answer", False),
        (interaction("completed", FUNCTION_CALL, USER_INPUT, MODEL_OUTPUT), "answer", False),
        (interaction("completed", outputs=[THOUGHT, TEXT]), "answer", False),
        (interaction("requires_action", FUNCTION_CALL), "tool_call", False),
        (interaction("incomplete", THOUGHT, MODEL_OUTPUT), "truncated", True),
        (interaction("incomplete", MODEL_OUTPUT, USER_INPUT, THOUGHT), "budget_exhausted", True),
        (interaction("incomplete", MODEL_OUTPUT, agent="researcher"), "truncated", False),
        (interaction("budget_exceeded", MODEL_OUTPUT), "truncated", False),
        (interaction("requires_continuation", THOUGHT), "unfinished", False),
        (interaction("failed"), "error", False),
    ],
)
def test_converse_and_interactions(response, kind, capped):
    diagnosis = diagnosed(response)
    assert (diagnosis.kind, diagnosis.capped, diagnosis.output_tokens) == (kind, capped, 100)
    assert sv.read_calls([response]).table["kind"].tolist() == [kind]


@pytest.mark.parametrize(
    "response",
    [
        {"object": "interaction", "status": "in_progress"},
        {"status": "in_progress", "steps": [USER_INPUT]},
        {"status": "queued", "steps": None, "previous_interaction_id": None},
    ],
)
def test_an_interaction_with_no_usage_yet(response):
    assert diagnosed(response).kind == "unfinished"


def test_an_interaction_repeats_its_cap():
    response = interaction("incomplete", THOUGHT, generation_config={"max_output_tokens": 128})
    assert diagnosed(response).retry_cap == 256


def test_flat_rows_are_not_taken_for_responses():
    row = {"id": "a", "model": "m", "status": "completed", "steps": [{"type": "search"}]}
    calls = sv.read_calls([row | {"stopReason": "end_turn", "output_tokens": 7}])
    assert calls.table["output_tokens"].tolist() == [7]


def litellm(**fields):
    return {"call_type": "acompletion", "model": "m", "completion_tokens": 0, **fields}


@pytest.mark.parametrize(
    "failure",
    [
        litellm(status="failure", response={}, error_str="Timeout"),
        litellm(response="{}", error_str="", error_information={"error_class": "Timeout"}),
        {"response": {}, "error": "Timeout"},
        {"choices": [], "error": "Timeout"},
        {"done": False, "response": "", "error": "The model crashed"},
        {"Error": {"Code": "ThrottlingException"}, "ResponseMetadata": {"HTTPStatusCode": 429}},
    ],
)
def test_a_failed_call_with_an_empty_response_is_counted(failure):
    assert sv.diagnose_response(failure).kind == "error"
    success = litellm(status="success", response=chat("stop", content="x"), error_str=None)
    assert sv.read_calls([success, failure]).table["kind"].tolist() == ["answer", "error"]


def test_a_log_that_keeps_no_responses_is_read_by_its_counts():
    log = [
        litellm(status="success", response={}, completion_tokens=7),
        litellm(status="failure", response={}),
    ]
    assert sv.read_calls(log).table["output_tokens"].tolist() == [7, 0]


@pytest.mark.parametrize(
    "response",
    [
        chat("stop") | {"id": "r1"},
        responses("completed") | {"id": "r1"},
        anthropic("end_turn") | {"id": "r1"},
        gemini(None) | {"responseId": "r1"},
        gemini("STOP") | {"response_id": "r1", "id": "row 7"},
        interaction("completed", id="r1"),
        converse("end_turn") | {"ResponseMetadata": {"RequestId": "r1"}},
        {"id": "line 7", "custom_id": "a", "response": {"body": chat("stop") | {"id": "r1"}}},
        {
            "custom_id": "a",
            "result": {"type": "succeeded", "message": anthropic("end_turn") | {"id": "r1"}},
        },
    ],
)
def test_a_reply_keeps_its_providers_id(response):
    assert read_reply(response).response_id == "r1"
    assert read_reply(as_objects(response)).response_id == "r1"


def test_a_missing_or_blank_id_identifies_nothing():
    assert read_reply({"done": True}).response_id is None
    assert read_reply(interaction("completed", id="")).response_id is None
