"""Why did this reply come back the way it did?"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

from ..errors import InputError, quoted
from .responses import Reply, read_reply

KINDS = (
    "answer",
    "tool_call",
    "truncated",
    "budget_exhausted",
    "empty",
    "refused",
    "error",
    "unfinished",
)
CEILING = 65_536
_FINISHES = {
    "stop": "stop end_turn stop_sequence completed complete eos eos_token",
    "tool": "tool_calls tool_call tool_use function_call",
    "cap": "length max_tokens max_output_tokens max_completion_tokens",
    "other limit": "model_context_window_exceeded model_length max_messages reasoning_deadline_exceeded incomplete",
    "refused": """content_filter refusal blocked safety recitation language blocklist prohibited_content spii
        model_armor escalation image_safety image_prohibited_content image_recitation""",
    "error": """error failed cancelled canceled abort aborted timeout insufficient_system_resource
        schema_enforcement_failed malformed_function_call unexpected_tool_call too_many_tool_calls
        missing_thought_signature malformed_response no_image image_other pup_limited_disabled other""",
    "unfinished": "queued in_progress pause_turn continuation steered finish_reason_unspecified",
    "housekeeping": "load unload",
}
_MEANINGS = {
    word.replace("_", ""): meaning for meaning, words in _FINISHES.items() for word in words.split()
}
_MESSAGES = {
    "answer": "The model answered.",
    "tool_call": "The model called a tool. That is a normal turn, even with no text.",
    "truncated": "The reply was cut off by the token cap.",
    "budget_exhausted": "Reasoning used up the whole token budget before any answer. The network is not at fault.",
    "empty": "The model stopped by itself and said nothing. A larger cap would not help.",
    "refused": "The model refused, or a content filter stopped the reply. A larger cap would not help.",
    "error": "The call ended in an error. The token cap is not the cause.",
    "unfinished": "The reply has not finished: it is still running, was paused, or its stream broke.",
}


@dataclass(frozen=True)
class Diagnosis:
    """What happened to one call. It holds none of the call's text."""

    #: One of `KINDS`.
    kind: str
    #: True when reasoning used up the budget and nothing else came back.
    reasoning_only: bool
    message: str
    #: The cap to retry with, or None if a larger one would not help or the ceiling has been reached.
    retry_cap: int | None
    #: Whether the call stopped at its cap, so that it needed more than `output_tokens`.
    capped: bool
    output_tokens: int | None
    reasoning_tokens: int | None

    def __str__(self) -> str:
        return self.message


@lru_cache(maxsize=256)
def meaning_of(finish: str | None) -> str:
    """What a provider's finish reason means."""
    if finish is None:
        return "unfinished"
    word = re.sub(r"[^a-z]", "", finish.lower().removeprefix("finishreason."))
    if word not in _MEANINGS:
        raise InputError(
            f"Unknown finish reason {quoted(finish)}. Replace it with stop, length, tool_calls or error."
        )
    return _MEANINGS[word]


def kind_of(reply: Reply, cap: int | None) -> tuple[str, bool]:
    """The kind of a reply, and whether its cap stopped it. Empty text alone proves nothing."""
    meaning = meaning_of(reply.finish)
    if meaning in ("error", "unfinished", "refused"):
        return meaning, False
    if reply.refusal:
        return "refused", False
    tool = reply.tool or meaning == "tool"
    # vLLM can report a tool call that the cap cut short as a finished one.
    cut_tool = (
        tool and reply.broken_tool and (cap is None or (reply.output_tokens or cap) >= 0.98 * cap)
    )
    if meaning == "cap" or cut_tool:
        return (
            "truncated"
            if tool or reply.text
            else "budget_exhausted"
            if reply.reasoning
            else "empty",
            True,
        )
    if meaning == "other limit":
        return "truncated", False
    return "tool_call" if tool else "answer" if reply.text else "empty", False


def diagnose_response(
    response: Any, max_tokens: int | None = None, *, ceiling: int = CEILING
) -> Diagnosis:
    """Say what kind of reply this is, and what cap to retry with.

    Args:
        response: A body from OpenAI (Chat, Responses or Batch), DeepSeek, OpenRouter, vLLM, Anthropic,
            Gemini or Ollama, as a dict or the SDK's object.
        max_tokens: The cap that the request set. Without it, the tokens spent stand in.
        ceiling: The largest cap to suggest.

    >>> reply = {"choices": [{"finish_reason": "length", "message": {"content": "", "reasoning": "Hm"}}]}
    >>> diagnose_response(reply, max_tokens=4096).retry_cap
    8192
    """
    if any(not isinstance(cap, Integral) or int(cap) < 0 for cap in (max_tokens or 0, ceiling)):
        raise InputError("max_tokens and ceiling are whole numbers of tokens.")
    reply = read_reply(response)
    if reply is None:
        raise InputError(
            f"This {type(response).__name__} is not a model response that is known here. Pass the whole body, parsed."
        )
    cap = max_tokens or reply.max_tokens
    kind, capped = kind_of(reply, cap)
    message, retry_cap = _MESSAGES[kind], None
    if kind == "truncated" and not capped:
        message = f"The reply was cut off by another limit than the token cap ({reply.finish}). A larger cap would not help."
    elif kind == "empty" and capped:
        message = "The reply stopped at the token cap with no text, and shows no reasoning. It may have been hidden."
    if capped and (spent := cap or reply.output_tokens):
        retry_cap = int(min(2 * spent, ceiling)) if spent < ceiling else None
        message += (
            f" Retry with a cap of {retry_cap:,}."
            if retry_cap
            else f" The ceiling of {ceiling:,} has been reached."
        )
    return Diagnosis(
        kind,
        kind == "budget_exhausted",
        message,
        retry_cap,
        capped,
        reply.output_tokens,
        reply.reasoning_tokens,
    )
