"""Ollama's own API: /api/chat and /api/generate."""

from __future__ import annotations

from .chat import read_message
from .reply import Reply, count, get, word


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    return isinstance(get(body, "done"), bool)


def read(body: object) -> Reply:
    """Read a response or a line of a stream."""
    # /api/generate has no message, and puts its fields at the top.
    message = get(body, "message") or body
    reply = read_message(message, get(body, "message.content", "response"))
    reply.output_tokens = count(body, "eval_count")
    if get(body, "done"):
        reply.finish = word(body, "done_reason")
    return reply
