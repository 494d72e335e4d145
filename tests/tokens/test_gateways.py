"""Calls as tracing tools, gateways and streams record them."""

import json

import pandas as pd
import pytest
from support.exports import written
from support.responses import chat, gemini, responses

import survivorship as sv


def rows(calls, *names):
    return calls.table[list(names)].to_numpy().tolist()


def generation(usage, number=1, **more):
    return {
        "id": f"o{number}",
        "traceId": f"t{number}",
        "type": "GENERATION",
        "level": "DEFAULT",
        "startTime": "2026-10-19T09:00:00Z",
        "endTime": "2026-10-19T09:00:05Z",
        "usageDetails": usage,
    } | more


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 10, "output": 100, "output_reasoning_tokens": 600, "total": 710},
        {"input": 4, "input_cache_read": 6, "output": 100, "output_reasoning": 600, "total": 710},
        {"output": 100, "output_reasoning": 600, "output_priority": 700},
        {"output": 0, "output_modality_TEXT": 100, "thoughts_token_count": 600},
        {"input": 10, "output": 700, "completion_details.reasoning": 600, "total": 1310},
        {"input": 4, "input_cached_tokens": 6, "output": 100, "total": 710},
        {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 700, "total": 800},
    ],
)
def test_langfuse_usage_of_each_integration(usage):
    calls = sv.read_calls([generation(usage)])
    assert calls.table["output_tokens"].tolist() == [700]
    assert calls.table["reasoning_tokens"].fillna(600).tolist() == [600]


@pytest.mark.parametrize("as_csv", [False, True])
def test_langfuse_caps_by_any_name(as_csv, tmp_path):
    parameters = [
        {"max_tokens": 500},
        {"max_tokens": "Infinity", "max_output_tokens": 500},
        {"max_new_tokens": "500"},
        {"max_completion_tokens": 500},
    ]
    usage = {"output": 0, "output_reasoning_tokens": 500}
    log = [generation(usage, n, modelParameters=each) for n, each in enumerate(parameters)]
    if as_csv:
        frame = pd.DataFrame(log)
        nested = ["usageDetails", "modelParameters"]
        frame[nested] = frame[nested].map(json.dumps)
        log = written(tmp_path, frame.to_csv(index=False))
    calls = sv.read_calls(log)
    assert rows(calls, "kind", "max_tokens") == [["budget_exhausted", 500]] * 4
    assert "inferred" not in " ".join(calls.notes)


def test_a_generation_with_no_usage_still_counts():
    log = [generation({}, 1), generation({}, 2, level="ERROR"), generation({}, 3, endTime=None)]
    assert sv.read_calls(log).table["kind"].tolist() == ["other", "error", "unfinished"]


def test_openinference_parameters_and_totals():
    request = {"messages": "private", "max_tokens": 1000, "reasoning": {"max_tokens": 50}}
    attributes = {
        "llm.invocation_parameters": json.dumps(request),
        "llm.finish_reason": "stop",
        "llm.token_count.prompt": 10,
        "llm.token_count.completion": 0,
        "llm.token_count.total": 1010,
    }
    pairs = [{"key": key, "value": {"stringValue": str(cell)}} for key, cell in attributes.items()]
    span = {"traceId": "aa", "spanId": "a1", "attributes": pairs}
    span |= {"startTimeUnixNano": 18 * 10**17, "endTimeUnixNano": 18 * 10**17}
    calls = sv.read_calls({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    assert rows(calls, "kind", "output_tokens", "max_tokens") == [["budget_exhausted", 1000, 1000]]
    assert "private" not in calls.table.to_csv()


def test_litellm_payloads():
    def payload(name, cap, response, **more):
        about = {"id": name, "trace_id": "t", "call_type": "acompletion", "status": "success"}
        return about | {"model_parameters": {"max_tokens": cap}, "response": response} | more

    log = [
        payload("a", 500, chat("length", 500, content="x")),
        payload("b", 1000, chat("stop", 700, content="x")),
        payload("c", 1000, chat("stop", 700, content="x"), cache_hit=True),
        payload("d", None, {"object": "list", "data": []}, call_type="aembedding"),
    ]
    calls = sv.read_calls(log)
    assert rows(calls, "capped", "max_tokens", "request_id") == [
        [True, 500, "t"],
        [False, 1000, "t"],
    ]
    assert calls.notes[0].startswith("4 rows in = 2 calls + 0 repeats + 2 left out")


@pytest.mark.parametrize("stored", ["{}", json.dumps(chat("stop", 70, content="x"))])
def test_litellm_spend_logs(stored, tmp_path):
    details = {"usage_object": {"completion_tokens_details": {"reasoning_tokens": 500}}}
    log = pd.DataFrame(
        {
            "request_id": ["a", "b", "c"],
            "call_type": "acompletion",
            "status": ["success", "success", "failure"],
            "completion_tokens": [70, 500, 0],
            "response": [stored, "{}", "{}"],
            "metadata": ["{}", json.dumps(details), "{}"],
            "proxy_server_request": json.dumps({"max_tokens": 500, "messages": "private"}),
        }
    )
    calls = sv.read_calls(written(tmp_path, log.to_csv(index=False)))
    assert calls.table["kind"].tolist() == ["answer", "budget_exhausted", "error"]
    assert set(calls.table["max_tokens"]) == {500}


def test_bedrock_invocation_logs():
    def invocation(name, output, **more):
        request = {"inputBodyJson": {"inferenceConfig": {"maxTokens": 300}}, "inputTokenCount": 9}
        return {"requestId": name, "modelId": "nova", "input": request, "output": output} | more

    message = {"message": {"content": [{"reasoningContent": {}}]}}
    body = {"output": message, "stopReason": "max_tokens", "usage": {"outputTokens": 300}}
    log = [
        invocation("a", {"outputBodyJson": body, "outputTokenCount": 300}),
        invocation("b", {"outputTokenCount": 120}),  # a large body is stored elsewhere
        invocation("c", None, errorCode="ThrottlingException"),
    ]
    assert rows(sv.read_calls(log * 2), "kind", "max_tokens", "model") == [
        [kind, 300, "nova"] for kind in ("budget_exhausted", "answer", "error")
    ]


def gemini_chunk(name, finish, tokens):
    return gemini(finish, {"text": "x"}, candidatesTokenCount=tokens) | {"responseId": name}


def test_gemini_streams_may_interleave_break_and_repeat():
    log = [
        gemini_chunk("a", None, 5),
        gemini_chunk("b", None, 7),
        gemini_chunk("c", None, 3),
        gemini_chunk("a", "MAX_TOKENS", 50),
        gemini_chunk("b", "STOP", 20),
    ]
    assert rows(sv.read_calls(log * 2), "kind", "output_tokens") == [
        ["truncated", 50],
        ["answer", 20],
        ["unfinished", 3],
    ]


def test_chat_streams_that_share_a_mocks_id():
    def stream(tokens):
        about = {"id": "mock", "object": "chat.completion.chunk"}
        return [
            about | {"choices": [{"delta": {"content": "x"}}]},
            about | {"choices": [{"delta": {}, "finish_reason": "stop"}]},
            about | {"choices": [], "usage": {"completion_tokens": tokens}},
        ]

    calls = sv.read_calls(stream(30) + stream(40))
    assert rows(calls, "kind", "output_tokens") == [["answer", 30], ["answer", 40]]


def test_a_poll_and_its_result_are_one_call():
    log = [responses("in_progress"), responses("completed", {"type": "function_call"})]
    calls = sv.read_calls([response | {"id": "r"} for response in log])
    assert calls.table["kind"].tolist() == ["tool_call"]


def test_the_count_of_several_choices_is_not_used():
    response = chat("stop", 900, content="x")
    response["choices"] *= 3
    assert sv.read_calls([response]).table["output_tokens"].isna().all()
