"""Gemini's Interactions API, whose response is a list of steps and a status."""

from __future__ import annotations

from .reply import Reply, add_hidden_reasoning, count, get, has_text, objects, word

_CLIENT_STEPS = ("user_input", "function_result")
_MODEL_STEPS = ("model_output", "thought", "function_call")
_MEDIA = ("image", "audio", "video", "document")


def matches(body: object) -> bool:
    """Whether `body` has this shape. Only the REST API names it in `object`."""
    if get(body, "object") == "interaction":
        return True
    if not get(body, "status"):
        return False
    if get(body, "usage.total_input_tokens", "usage.total_output_tokens") is not None:
        return True
    steps = get(body, "steps")
    if isinstance(steps, list) and steps:
        return any(get(step, "type") in (*_CLIENT_STEPS, *_MODEL_STEPS) for step in steps)
    # One that is queued or has failed may have no usage and no steps.
    # The SDK gives it every field all the same, and this one is the API's own.
    fields = body if isinstance(body, dict) else dir(body)
    return "previous_interaction_id" in fields


def read(body: object) -> Reply:
    """Read the model's latest turn."""
    items = _latest_turn(body)
    types = [get(item, "type") for item in items]
    texts = [get(item, "text") for item in items if get(item, "type") == "text"]
    reply = Reply(
        finish=_finish_reason(body),
        text=any(has_text(text) for text in texts) or any(name in _MEDIA for name in types),
        reasoning="thought" in types,
        tool="function_call" in types,
        max_tokens=count(body, "generation_config.max_output_tokens"),
    )
    usage = get(body, "usage")
    if usage is not None:
        _add_counts(reply, usage)
    return reply


def _latest_turn(body: object) -> list[object]:
    """What the model produced since the client last spoke, with its outputs unwrapped."""
    # Earlier versions of the API gave exactly that list, as `outputs`.
    items = objects(body, "outputs")
    for step in objects(body, "steps"):
        if get(step, "type") in _CLIENT_STEPS:
            items = []
        elif get(step, "type") == "model_output":
            items += objects(step, "content")
        else:
            items.append(step)
    return items


def _finish_reason(body: object) -> str | None:
    """A model is `incomplete` at its cap. An agent also is when its whole task's budget ends."""
    status = word(body, "status")
    if status == "incomplete" and not get(body, "agent"):
        return "max_tokens"
    return status


def _add_counts(reply: Reply, usage: object) -> None:
    """Thinking is counted apart from the answer, as in generateContent."""
    thinking = count(usage, "total_thought_tokens") or 0
    answer = count(usage, "total_output_tokens") or 0
    reply.output_tokens = answer + thinking
    reply.reasoning_tokens = thinking

    prompt = count(usage, "total_input_tokens")
    if prompt and get(usage, "total_thought_tokens") is None:
        tool_results = count(usage, "total_tool_use_tokens") or 0
        add_hidden_reasoning(reply, prompt + tool_results, count(usage, "total_tokens"))
