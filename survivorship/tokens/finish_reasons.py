"""What each provider's finish reasons mean. It needs only the standard library."""

from __future__ import annotations

import re
from functools import lru_cache

_FINISH_REASONS = {
    "stop": ["complete", "completed", "end_turn", "eos", "eos_token", "stop", "stop_sequence"],
    "tool": ["function_call", "requires_action", "tool_call", "tool_calls", "tool_use"],
    "cap": ["length", "max_completion_tokens", "max_output_tokens", "max_tokens"],
    # Cut off by something that a larger cap would not lift. vLLM's `repetition` ends a loop.
    "other limit": [
        "budget_exceeded",
        "incomplete",
        "max_messages",
        "model_context_window_exceeded",
        "model_length",
        "reasoning_deadline_exceeded",
        "repetition",
    ],
    "refused": [
        "blocked",
        "blocklist",
        "content_filter",
        "content_filtered",
        "error_toxic",
        "escalation",
        "guardrail_intervened",
        "image_prohibited_content",
        "image_recitation",
        "image_safety",
        "language",
        "model_armor",
        "prohibited_content",
        "recitation",
        "refusal",
        "safety",
        "sensitive",
        "spii",
    ],
    "error": [
        "abort",
        "aborted",
        "canceled",
        "cancelled",
        "error",
        "failed",
        "image_other",
        "insufficient_system_resource",
        "malformed_function_call",
        "malformed_model_output",
        "malformed_response",
        "malformed_tool_use",
        "missing_thought_signature",
        "network_error",
        "no_image",
        "other",
        "pup_limited_disabled",
        "schema_enforcement_failed",
        "server_timeout",
        "timeout",
        "too_many_tool_calls",
        "unexpected_tool_call",
    ],
    # Still running, or paused. Anthropic's `compaction` pauses after summarising the context.
    "unfinished": [
        "compaction",
        "continuation",
        "finish_reason_unspecified",
        "in_progress",
        "pause_turn",
        "queued",
        "requires_continuation",
        "steered",
    ],
    # Ollama's replies when it loads or unloads a model.
    "housekeeping": ["load", "unload"],
}


def _letters(finish: str) -> str:
    """One spelling for `max_tokens`, `maxTokens` and `FinishReason.MAX_TOKENS`."""
    return re.sub(r"[^a-z]", "", finish.lower().removeprefix("finishreason."))


_MEANINGS = {
    _letters(reason): meaning for meaning, reasons in _FINISH_REASONS.items() for reason in reasons
}


@lru_cache(maxsize=256)
def meaning_of(finish: str | None) -> str:
    """Say what a provider's finish reason means.

    Parameters
    ----------
    finish : str or None
        The provider's word, in any case. None means that the reply has not finished.

    Returns
    -------
    str
        `stop`, `tool`, `cap`, `other limit`, `refused`, `error`, `unfinished` or `housekeeping`.
        A word that is not known here means `other`, since providers keep adding them.

    Examples
    --------
    >>> meaning_of("MAX_TOKENS")
    'cap'
    """
    if finish is None:
        return "unfinished"
    return _MEANINGS.get(_letters(finish), "other")
