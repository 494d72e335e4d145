"""OpenAI's Chat Completions. DeepSeek, OpenRouter, vLLM and many gateways use the same shape."""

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

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking", "reasoning_details")


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    return get(body, "choices") is not None


def read(body: object) -> Reply:
    """Read a response or a chunk of a stream. Of several choices, the first is judged."""
    choices = objects(body, "choices")
    choice = choices[0] if choices else None
    message = get(choice, "message", "delta")
    # The older Completions API has text in place of a message.
    content = get(choice, "text") if message is None else get(message, "content")

    reply = read_message(message, content)
    reply.finish = _finish_reason(choice)
    reply.output_tokens = count(body, "usage.completion_tokens")
    reply.reasoning_tokens = count(
        body, "usage.completion_tokens_details.reasoning_tokens", "usage.reasoning_tokens"
    )
    usage = get(body, "usage")
    add_hidden_reasoning(reply, _prompt_tokens(usage), count(usage, "total_tokens"))
    if len(choices) > 1:
        drop_shared_counts(reply)
    return reply


def read_message(message: object, content: object) -> Reply:
    """What a message holds: an answer, reasoning, a tool call or a refusal."""
    reply = _read_content(content)
    reply.text |= get(message, "audio") is not None
    reply.reasoning |= any(_is_filled(get(message, field)) for field in _REASONING_FIELDS)
    reply.refusal = bool(get(message, "refusal"))

    calls = objects(message, "tool_calls")
    reply.tool = bool(calls or get(message, "function_call"))
    if calls:
        reply.broken_tool = _stops_short(get(calls[-1], "function.arguments"))
    return reply


def _prompt_tokens(usage: object) -> int | None:
    """The whole prompt. Some gateways count cached input in the total, but not in the prompt."""
    prompt = count(usage, "prompt_tokens")
    if prompt is None:
        return None
    read = count(usage, "cache_read_input_tokens", "prompt_tokens_details.cached_tokens") or 0
    written = count(usage, "cache_creation_input_tokens") or 0
    cached = read + written

    completion = count(usage, "completion_tokens") or 0
    fills_the_total = prompt + cached + completion == count(usage, "total_tokens")
    if cached > prompt or fills_the_total:
        return prompt + cached
    return prompt


def _finish_reason(choice: object) -> str | None:
    if get(choice, "error"):
        return "error"
    # LiteLLM rewrites errors and words that it does not know as "stop", and keeps the original.
    return word(choice, "provider_specific_fields.native_finish_reason", "finish_reason")


def _read_content(content: object) -> Reply:
    """Tell the answer from reasoning, which may be a typed part or lie between think tags."""
    reply = Reply()
    if isinstance(content, list):
        reply.reasoning = any(get(part, "type") in ("thinking", "reasoning") for part in content)
        texts = [get(part, "text") for part in content if get(part, "type") == "text"]
        content = "".join(str(text) for text in texts if text)

    # The opening tag may have been in the prompt, and the cap may come before the closing one.
    if isinstance(content, str) and (
        content.lstrip().startswith("<think>") or "</think>" in content
    ):
        reply.reasoning = True
        content = content.partition("</think>")[2]
    reply.text = has_text(content)
    return reply


def _is_filled(reasoning: object) -> bool:
    return has_text(reasoning) if isinstance(reasoning, str) else bool(reasoning)


def _stops_short(arguments: object) -> bool:
    if not isinstance(arguments, str):
        return False
    return arguments.lstrip().startswith("{") and not arguments.rstrip().endswith("}")
