"""Anthropic's Messages API."""

from __future__ import annotations

from .reply import Reply, count, get, has_text, objects, word


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    if get(body, "type") == "message":
        return True
    return bool(get(body, "stop_reason")) and isinstance(get(body, "content"), list)


def read(body: object) -> Reply:
    """Read a message. A thinking block shows reasoning even when its text is withheld."""
    blocks = objects(body, "content")
    types = [get(block, "type") for block in blocks]
    texts = [get(block, "text") for block in blocks if get(block, "type") == "text"]
    return Reply(
        finish=word(body, "stop_reason"),
        text=any(has_text(text) for text in texts),
        reasoning="thinking" in types or "redacted_thinking" in types,
        tool="tool_use" in types,
        output_tokens=count(body, "usage.output_tokens"),
        reasoning_tokens=count(body, "usage.output_tokens_details.thinking_tokens"),
    )
