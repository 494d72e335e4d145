"""Synthetic model responses in each provider's shape."""

from types import SimpleNamespace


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
