"""What each provider's response says, in one shape. It needs only the standard library, and keeps no text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..errors import InputError


@dataclass
class Reply:
    """The facts that decide what kind of reply this was."""

    finish: str | None = None
    text: bool = False
    reasoning: bool = False
    tool: bool = False
    #: The tool call's arguments open a JSON object and stop short of its end.
    broken_tool: bool = False
    refusal: bool = False
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    max_tokens: int | None = None
    model: str | None = None


def get(value: Any, *paths: str) -> Any:
    """The first value present at some dotted paths, in a dict or an SDK object."""
    for path in paths:
        found = value
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else getattr(found, key, None)
        if found is not None:
            return found
    return None


def count(value: Any, *paths: str) -> int | None:
    """A token count, if there is one."""
    found = get(value, *paths)
    if isinstance(found, str) and found.isdecimal():
        found = int(found)
    if found is not None and (
        isinstance(found, bool) or not isinstance(found, int | float) or not -2 <= found < 1e12
    ):
        raise InputError(
            f"The response's {paths[0]} is not a count of tokens. Pass the body as it was returned."
        )
    return None if found is None or found < 0 else int(found)


def _items(value: Any, *paths: str) -> list[Any]:
    found = get(value, *paths) or []
    if not isinstance(found, list | tuple) or any(
        item is None or isinstance(item, str | int | float) for item in found
    ):
        raise InputError(
            f"The response's {paths[0]} is not a list of objects. Pass the body as it was returned."
        )
    return list(found)


def _word(value: Any) -> str | None:
    return None if value in (None, "") else str(getattr(value, "value", value))


def _said(text: Any) -> bool:
    if text is not None and not isinstance(text, str):
        raise InputError("The response's text is not a string. Pass the body as it was returned.")
    return bool(text and not text.isspace())


def _read_message(reply: Reply, message: Any, content: Any) -> Reply:
    """The message of the Chat shape and of Ollama. Reasoning may sit in the content, between think tags."""
    if isinstance(content, list):
        reply.reasoning |= any(get(part, "type") in ("thinking", "reasoning") for part in content)
        content = "".join(
            str(get(part, "text") or "") for part in content if get(part, "type") == "text"
        )
    if _said(content) and (content.lstrip().startswith("<think>") or "</think>" in content):
        reply.reasoning, content = True, content.partition("</think>")[2]
    thoughts = (
        get(message, key)
        for key in ("reasoning_content", "reasoning", "thinking", "reasoning_details")
    )
    reply.reasoning |= any(
        _said(thought) if isinstance(thought, str) else thought for thought in thoughts
    )
    calls = _items(message, "tool_calls")
    reply.text, reply.refusal = _said(content), bool(get(message, "refusal"))
    reply.tool = bool(calls or get(message, "function_call"))
    reply.text |= get(message, "audio") is not None
    if calls and isinstance(arguments := get(calls[-1], "function.arguments"), str):
        reply.broken_tool = arguments.lstrip().startswith("{") and not arguments.rstrip().endswith(
            "}"
        )
    return reply


def _chat(body: Any) -> Reply:
    """OpenAI Chat, DeepSeek, OpenRouter, vLLM and Ollama's /v1. Of several choices, the first is judged."""
    choice = next(iter(_items(body, "choices")), None)
    message = get(choice, "message", "delta")
    reply = Reply(
        "error" if get(choice, "error") else _word(get(choice, "finish_reason")),
        output_tokens=count(body, "usage.completion_tokens"),
        reasoning_tokens=count(
            body, "usage.completion_tokens_details.reasoning_tokens", "usage.reasoning_tokens"
        ),
    )
    if len(_items(body, "choices")) > 1:  # the counts cover them all
        reply.reasoning, reply.output_tokens, reply.reasoning_tokens = (
            bool(reply.reasoning_tokens),
            None,
            None,
        )
    return _read_message(
        reply, message, get(choice, "text") if message is None else get(message, "content")
    )


def _responses(body: Any) -> Reply:
    items = _items(body, "output")
    kinds = [str(get(item, "type")) for item in items]
    messages = [
        item
        for item in items
        if get(item, "type") == "message" and get(item, "phase") != "commentary"
    ]
    parts = [part for message in messages for part in _items(message, "content")]
    text = any(_said(get(part, "text")) for part in parts)
    # A hosted tool, such as a web search, that was followed by more output is no longer waiting for anything.
    waiting = (
        kinds
        if not text
        else [kind for kind in kinds if kind in ("function_call", "custom_tool_call")] + kinds[-1:]
    )
    status = _word(get(body, "status"))
    cut = _word(get(body, "incomplete_details.reason")) if status == "incomplete" else None
    return Reply(
        cut or status,
        text=text,
        reasoning="reasoning" in kinds,
        tool=any(kind.endswith("_call") or kind == "mcp_approval_request" for kind in waiting),
        refusal=any(get(part, "type") == "refusal" for part in parts),
        output_tokens=count(body, "usage.output_tokens"),
        reasoning_tokens=count(body, "usage.output_tokens_details.reasoning_tokens"),
        max_tokens=count(body, "max_output_tokens"),
    )


def _anthropic(body: Any) -> Reply:
    blocks = _items(body, "content")
    kinds = [get(block, "type") for block in blocks]
    return Reply(
        _word(get(body, "stop_reason")),
        text=any(_said(get(block, "text")) for block in blocks if get(block, "type") == "text"),
        reasoning="thinking" in kinds or "redacted_thinking" in kinds,
        tool="tool_use" in kinds,
        output_tokens=count(body, "usage.output_tokens"),
        reasoning_tokens=count(body, "usage.output_tokens_details.thinking_tokens"),
    )


def _gemini(body: Any) -> Reply:
    """Gemini counts thinking apart from the output, and leaves out a count that is zero."""
    candidate, usage = (
        next(iter(_items(body, "candidates")), None),
        get(body, "usageMetadata", "usage_metadata"),
    )
    parts = _items(candidate, "content.parts")
    thoughts = count(usage, "thoughtsTokenCount", "thoughts_token_count") or 0
    visible = count(usage, "candidatesTokenCount", "candidates_token_count") or 0
    blocked = get(body, "promptFeedback.blockReason", "prompt_feedback.block_reason")
    return Reply(
        "blocked" if blocked else _word(get(candidate, "finishReason", "finish_reason")),
        text=any(
            _said(get(part, "text")) or get(part, "inlineData", "inline_data") is not None
            for part in parts
            if not get(part, "thought")
        ),
        reasoning=any(get(part, "thought") for part in parts),
        tool=any(get(part, "functionCall", "function_call") is not None for part in parts),
        output_tokens=None if usage is None else visible + thoughts,
        reasoning_tokens=None if usage is None else thoughts,
    )


def _ollama(body: Any) -> Reply:
    message = get(body, "message")
    reply = Reply(
        _word(get(body, "done_reason")) if get(body, "done") else None,
        output_tokens=count(body, "eval_count"),
    )
    return _read_message(reply, message or body, get(body, "message.content", "response"))


def _failure(body: Any) -> Reply:
    return Reply("content_filter" if get(body, "error.code") == "content_filter" else "error")


def _reader(body: Any) -> Any:
    error = get(body, "error")
    if error and not isinstance(error, str) and not get(body, "choices", "output"):
        return _failure
    if get(body, "choices") is not None:
        return _chat
    if get(body, "object") == "response" or (
        get(body, "status") and isinstance(get(body, "output"), list)
    ):
        return _responses
    if get(body, "type") == "message" or (
        get(body, "stop_reason") and isinstance(get(body, "content"), list)
    ):
        return _anthropic
    if (
        get(
            body,
            "candidates",
            "usageMetadata",
            "usage_metadata.prompt_token_count",
            "promptFeedback",
            "prompt_feedback",
        )
        is not None
    ):
        return _gemini
    if isinstance(get(body, "done"), bool):
        return _ollama
    return _failure if error or get(body, "object") == "error" else None


def read_reply(response: Any) -> Reply | None:
    """The facts of a response or of a line of batch output, or None if it is neither."""
    if get(response, "custom_id") is not None:
        if (result := get(response, "result.type")) is not None:  # Anthropic's batches
            return (
                read_reply(get(response, "result.message"))
                if result == "succeeded"
                else Reply("error")
            )
        body = get(response, "response.body")
        if get(response, "response.status_code") not in (None, 200) or (
            body is None and get(response, "error")
        ):
            return _failure(body)
        response = response if body is None else body
    if (reader := _reader(response)) is None:
        return None
    reply: Reply = reader(response)
    model = get(response, "model", "modelVersion", "model_version")
    reply.model = model if isinstance(model, str) else None
    reply.reasoning |= bool(reply.reasoning_tokens)
    return reply
