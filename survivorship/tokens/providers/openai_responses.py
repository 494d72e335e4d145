"""OpenAI's Responses API."""

from __future__ import annotations

from .reply import Reply, add_hidden_reasoning, count, get, has_text, objects, word

_CLIENT_TOOLS = ("function_call", "custom_tool_call")


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    if get(body, "object") == "response":
        return True
    return bool(get(body, "status")) and isinstance(get(body, "output"), list)


def read(body: object) -> Reply:
    """Read a response, whose output is a list of messages, reasoning and tool calls."""
    items = objects(body, "output")
    types = [str(get(item, "type")) for item in items]
    parts = []
    for item in items:
        # Commentary is a remark along the way, and not the answer.
        if get(item, "type") == "message" and get(item, "phase") != "commentary":
            parts += objects(item, "content")
    answered = any(has_text(get(part, "text")) for part in parts)

    reply = Reply(
        finish=_finish_reason(body),
        text=answered,
        reasoning="reasoning" in types,
        tool=_waits_for_a_tool(types, answered),
        refusal=any(get(part, "type") == "refusal" for part in parts),
        output_tokens=count(body, "usage.output_tokens"),
        reasoning_tokens=count(body, "usage.output_tokens_details.reasoning_tokens"),
        max_tokens=count(body, "max_output_tokens"),
    )
    prompt_tokens = count(body, "usage.input_tokens")
    add_hidden_reasoning(reply, prompt_tokens, count(body, "usage.total_tokens"))
    return reply


def _finish_reason(body: object) -> str | None:
    status = word(body, "status")
    if status == "incomplete":
        return word(body, "incomplete_details.reason") or status
    return status


def _waits_for_a_tool(types: list[str], answered: bool) -> bool:
    """A hosted tool, such as a web search, is done with once an answer has followed it."""
    if any(name in _CLIENT_TOOLS for name in types):
        return True
    pending = types[-1:] if answered else types
    return any(name.endswith("_call") or name == "mcp_approval_request" for name in pending)
