"""Why did this reply come back the way it did? It needs only the standard library."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

from ..errors import InputError, quoted
from .finish_reasons import meaning_of
from .responses import Reply, read_reply

_MESSAGES = {
    "answer": "The model answered.",
    "tool_call": "The model called a tool. That is a normal turn, even with no text.",
    "truncated": "The reply was cut off by the token cap.",
    "budget_exhausted": (
        "Reasoning used up the whole token budget before any answer. The network is not at fault."
    ),
    "empty": "The model stopped by itself and said nothing. A larger cap would not help.",
    "refused": (
        "The model refused, or a content filter stopped the reply. A larger cap would not help."
    ),
    "error": "The call ended in an error. The token cap is not the cause.",
    "unfinished": (
        "The reply has not finished: it is still running, was paused, or its stream broke."
    ),
    "other": "The finish reason is not one that is known here, so the reply may not be whole.",
}
KINDS = tuple(_MESSAGES)
#: Doubling stops here by default, so that a model that loops for ever has a bounded cost.
CEILING = 65_536
#: The share of a cap that counts as all of it. Providers can stop a little short: 99 of 100.
WHOLE_CAP = 0.98


@dataclass(frozen=True)
class Diagnosis:
    """What happened to one call. It holds none of the call's text, and prints as its message.

    Attributes
    ----------
    kind : str
        One of:

        - `answer` or `tool_call`: a normal turn.
        - `truncated`: text or a tool call was cut off.
        - `budget_exhausted`: it stopped at the cap with reasoning and nothing else.
        - `empty`: there is no text, and no sign of that cause.
        - `refused`: the model refused, or a filter stopped it.
        - `error`: the call failed.
        - `unfinished`: it is still running, was paused, or its stream broke.
        - `other`: the finish reason is not one that is known here.
    reasoning_only : bool
        Whether `kind` is `budget_exhausted`.
    message : str
        What happened, and what to do about it.
    retry_cap : int or None
        Twice the cap, up to the ceiling. None if a larger cap would not help, or if the ceiling
        has been reached.
    capped : bool
        Whether the call stopped at its cap, so that it needed more than `output_tokens`.
    output_tokens : int or None
        The tokens generated, reasoning included. None if the response does not say.
    reasoning_tokens : int or None
        The part of them spent on reasoning. None if the response does not say.

    Examples
    --------
    >>> print(diagnose_response({"done": True, "done_reason": "stop", "response": "42"}))
    The model answered.
    """

    kind: str
    reasoning_only: bool
    message: str
    retry_cap: int | None
    capped: bool
    output_tokens: int | None
    reasoning_tokens: int | None

    def __str__(self) -> str:
        return self.message


def diagnose_response(
    response: object, max_tokens: int | None = None, *, ceiling: int = CEILING
) -> Diagnosis:
    """Say what kind of reply this is, and what cap to retry with.

    It loads no third-party library, so it is cheap to call in a retry loop.

    Parameters
    ----------
    response : dict or object
        A whole response, as parsed JSON or as the SDK's object. It may come from OpenAI (Chat,
        Responses or Batch), DeepSeek, OpenRouter, vLLM, Anthropic, Gemini (generateContent or
        Interactions), Bedrock (Converse) or Ollama.
    max_tokens : int, optional
        The cap that the request set. With it, a reply that used its whole cap is recognised even
        if its finish reason is wrong or missing. Without it, the tokens spent are doubled.
    ceiling : int, default 65536
        The largest cap to suggest.

    Returns
    -------
    Diagnosis

    Raises
    ------
    InputError
        If `response` has no shape that is known here.

    Examples
    --------
    >>> message = {"content": "", "reasoning": "Let me think"}
    >>> response = {"choices": [{"finish_reason": "length", "message": message}]}
    >>> diagnosis = diagnose_response(response, max_tokens=4096)
    >>> diagnosis.kind, diagnosis.retry_cap
    ('budget_exhausted', 8192)
    """
    for tokens in (max_tokens or 0, ceiling):
        if not isinstance(tokens, Integral) or int(tokens) < 0:
            raise InputError("max_tokens and ceiling are whole numbers of tokens.")
    reply = read_reply(response)
    if reply is None:
        raise InputError(
            f"This {type(response).__name__} is not a model response that is known here. "
            "Pass the whole body, parsed."
        )

    cap = max_tokens or reply.max_tokens
    kind, capped = kind_of(reply, cap)
    message = _explanation(kind, capped, reply.finish)

    retry_cap = None
    spent = cap or reply.output_tokens
    if capped and spent:
        if spent < ceiling:
            retry_cap = int(min(2 * spent, ceiling))
            message += f" Retry with a cap of {retry_cap:,}."
        else:
            message += f" The ceiling of {ceiling:,} has been reached."

    return Diagnosis(
        kind=kind,
        reasoning_only=kind == "budget_exhausted",
        message=message,
        retry_cap=retry_cap,
        capped=capped,
        output_tokens=reply.output_tokens,
        reasoning_tokens=reply.reasoning_tokens,
    )


def kind_of(reply: Reply, cap: int | None) -> tuple[str, bool]:
    """Classify a reply. Empty text alone proves nothing: it is normal beside a tool call.

    A reply that used its whole cap was stopped by it, whatever its finish reason, unless it both
    holds an answer or a tool call and is labelled as ended or filtered.

    Parameters
    ----------
    reply : Reply
        The facts of a response.
    cap : int or None
        The cap that the request set, if it is known.

    Returns
    -------
    kind : str
        One of `KINDS`.
    capped : bool
        Whether the cap stopped it.

    Examples
    --------
    >>> kind_of(Reply("length", text=True), cap=None)
    ('truncated', True)
    """
    meaning = meaning_of(reply.finish)
    if _stopped_by_cap(reply, meaning, cap):
        return _kind_at_cap(reply), True
    return _kind_within_cap(reply, meaning), False


def _stopped_by_cap(reply: Reply, meaning: str, cap: int | None) -> bool:
    """Whether the label says so, or the counts do. Gateways rewrite and drop labels."""
    if reply.refusal:
        return False
    if meaning == "cap":
        return True

    said_to_have_ended = meaning in ("stop", "tool")
    if not cap or not reply.output_tokens:
        # vLLM can report a tool call that the cap cut short as a finished one.
        return said_to_have_ended and reply.broken_tool
    if reply.output_tokens < WHOLE_CAP * cap:
        return False

    # It used its whole cap. Only content and a label that agree show that it just fitted.
    has_content = (reply.text or reply.tool) and not reply.broken_tool
    just_fitted = has_content and (said_to_have_ended or meaning == "refused")
    return not just_fitted


def _kind_at_cap(reply: Reply) -> str:
    if reply.text or reply.tool:
        return "truncated"
    return "budget_exhausted" if reply.reasoning else "empty"


def _kind_within_cap(reply: Reply, meaning: str) -> str:
    if meaning in ("error", "unfinished", "refused"):
        return meaning
    if reply.refusal:
        return "refused"
    if meaning == "other":
        return "other"
    if meaning == "other limit":
        return "truncated"
    if reply.tool or meaning == "tool":
        return "tool_call"
    return "answer" if reply.text else "empty"


def _explanation(kind: str, capped: bool, finish: str | None) -> str:
    if kind == "truncated" and not capped:
        return (
            f"The reply was cut off by another limit than the token cap ({finish}). "
            "A larger cap would not help."
        )
    if kind == "empty" and capped:
        return (
            "The reply stopped at the token cap with no text, and shows no reasoning. "
            "It may have been hidden."
        )
    if kind == "other":
        return f"{_MESSAGES[kind]} Look up {quoted(finish)} in the provider's reference."
    return _MESSAGES[kind]
