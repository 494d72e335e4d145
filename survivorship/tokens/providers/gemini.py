"""Gemini's generateContent. Its REST API writes camelCase, and its Python SDK snake_case."""

from __future__ import annotations

from .reply import (
    Reply,
    add_hidden_reasoning,
    count,
    drop_shared_counts,
    get,
    has_text,
    objects,
    word,
)

#: LangChain's messages have a `usage_metadata` too, so that name alone is no sign.
_SIGNS = (
    "candidates",
    "usageMetadata",
    "usage_metadata.prompt_token_count",
    "promptFeedback",
    "prompt_feedback",
)


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    return get(body, *_SIGNS) is not None


def read(body: object) -> Reply:
    """Read a response or a chunk of a stream. Of several candidates, the first is judged."""
    candidates = objects(body, "candidates")
    candidate = candidates[0] if candidates else None
    parts = objects(candidate, "content.parts")
    reply = Reply(
        finish=word(candidate, "finishReason", "finish_reason"),
        text=any(_is_answer(part) for part in parts),
        reasoning=any(get(part, "thought") for part in parts),
        tool=any(get(part, "functionCall", "function_call") is not None for part in parts),
    )
    if get(body, "promptFeedback.blockReason", "prompt_feedback.block_reason"):
        reply.finish = "blocked"

    usage = get(body, "usageMetadata", "usage_metadata")
    if usage is not None:
        _add_counts(reply, usage)
    if len(candidates) > 1:
        drop_shared_counts(reply)
    return reply


def _add_counts(reply: Reply, usage: object) -> None:
    """Gemini counts thinking apart from the answer, and leaves out a count that is zero."""
    thinking = count(usage, "thoughtsTokenCount", "thoughts_token_count") or 0
    answer = count(usage, "candidatesTokenCount", "candidates_token_count") or 0
    reply.output_tokens = answer + thinking
    reply.reasoning_tokens = thinking

    # A log may have dropped the count of thinking, which the total still includes.
    prompt = count(usage, "promptTokenCount", "prompt_token_count")
    if prompt and not thinking:
        tool_results = count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count") or 0
        total = count(usage, "totalTokenCount", "total_token_count")
        add_hidden_reasoning(reply, prompt + tool_results, total)


def _is_answer(part: object) -> bool:
    if get(part, "thought"):
        return False
    return has_text(get(part, "text")) or get(part, "inlineData", "inline_data") is not None
