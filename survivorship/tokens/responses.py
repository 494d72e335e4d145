"""Which provider wrote a response, and so how to read it. It needs only the standard library."""

from __future__ import annotations

from .providers import (
    anthropic,
    bedrock,
    chat,
    gemini,
    gemini_interactions,
    ollama,
    openai_responses,
)
from .providers.reply import Reply, count, get, word

__all__ = ["Reply", "count", "get", "read_reply"]

#: Each has `matches(body)` and `read(body)`. The first that matches reads the body.
_PROVIDERS = (chat, openai_responses, anthropic, gemini, ollama, bedrock, gemini_interactions)
#: Where Gemini, boto3 and the rest put a response's id. A log's own row id may be in `id`.
_IDS = ("responseId", "response_id", "ResponseMetadata.RequestId", "id")


def read_reply(response: object) -> Reply | None:
    """Read the facts of a response, or of a line of batch output.

    Parameters
    ----------
    response : dict or object
        Parsed JSON, or an SDK's object.

    Returns
    -------
    Reply or None
        None if it has no shape that is known here.

    Examples
    --------
    >>> read_reply({"type": "message", "stop_reason": "max_tokens", "content": []}).finish
    'max_tokens'
    """
    if get(response, "custom_id") is not None:
        return _read_batch_line(response)
    return _read_body(response)


def _read_batch_line(line: object) -> Reply | None:
    # Anthropic's batches.
    result = get(line, "result.type")
    if result == "succeeded":
        return _read_body(get(line, "result.message"))
    if result is not None:
        return Reply("error")

    # OpenAI's batches.
    body = get(line, "response.body")
    rejected = get(line, "response.status_code") not in (None, 200)
    never_ran = body is None and get(line, "error")
    if rejected or never_ran:
        return _read_error(body)
    return _read_body(line if body is None else body)


def _read_body(body: object) -> Reply | None:
    reply = _read_by_shape(body)
    if reply is None:
        return None
    model = get(body, "model", "modelVersion", "model_version")
    if isinstance(model, str):
        reply.model = model
    reply.response_id = word(body, *_IDS)
    # An error beside a reply that never finished explains why.
    if reply.finish is None and get(body, "error"):
        reply.finish = "error"
    if reply.reasoning_tokens:
        reply.reasoning = True
    return reply


def _read_by_shape(body: object) -> Reply | None:
    # An error object with no output is the provider's. Text may be only a log's own label.
    error = get(body, "error")
    if error and not isinstance(error, str) and not get(body, "choices", "output"):
        return _read_error(body)
    for provider in _PROVIDERS:
        if provider.matches(body):
            return provider.read(body)
    if error or _records_a_failure(body):
        return _read_error(body)
    return None


def _records_a_failure(body: object) -> bool:
    """Whether this is what vLLM, boto3 or LiteLLM writes when a call raises."""
    if get(body, "object") == "error" or get(body, "Error.Code"):
        return True
    # Some logs leave every response empty, so that alone shows no failure.
    has_no_response = get(body, "response") in ({}, "{}")
    return has_no_response and bool(
        get(body, "error_str") or get(body, "error_information.error_class")
    )


def _read_error(body: object) -> Reply:
    """Azure reports a blocked prompt as an error, though it is a refusal."""
    if get(body, "error.code") == "content_filter":
        return Reply("content_filter")
    return Reply("error")
