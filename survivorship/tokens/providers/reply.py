"""`Reply`, the one shape that every response is read into, and the tools that read its fields.

A response is parsed JSON or an SDK's object, so any field may be missing or of another type.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...errors import InputError

#: Ollama writes -1 and -2 for "no cap". Nothing lower is known to mean anything.
_LOWEST_CODE = -2
#: No call is this long, so such a number is something else, like a timestamp.
_TOO_MANY_TOKENS = 1e12


@dataclass
class Reply:
    """The facts that decide what kind of reply this was. It keeps none of the text.

    Attributes
    ----------
    finish : str or None
        The finish reason, in the provider's own word.
    text, reasoning, tool, refusal : bool
        Whether there is an answer, any sign of reasoning, a tool call, and a refusal.
    broken_tool : bool
        Whether the tool call's arguments open a JSON object and stop short of its end.
    output_tokens : int or None
        All the tokens generated, reasoning included.
    reasoning_tokens : int or None
        The part of them spent on reasoning.
    several_choices : bool
        Whether the response's counts cover several choices, and so were dropped.
    max_tokens : int or None
        The cap, where the response repeats it.
    model : str or None
        The model's name.
    response_id : str or None
        The provider's id for the call, which every chunk of a stream shares. Ollama gives none.
    """

    finish: str | None = None
    text: bool = False
    reasoning: bool = False
    tool: bool = False
    broken_tool: bool = False
    refusal: bool = False
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    several_choices: bool = False
    max_tokens: int | None = None
    model: str | None = None
    response_id: str | None = None


def add_hidden_reasoning(reply: Reply, prompt_tokens: int | None, total_tokens: int | None) -> None:
    """Correct a reply's counts where total - prompt shows more output than was reported.

    Some servers leave reasoning out of the output count, and still include it in the total.

    >>> reply = Reply(output_tokens=3)
    >>> add_hidden_reasoning(reply, prompt_tokens=10, total_tokens=1010)
    >>> reply.output_tokens, reply.reasoning_tokens
    (1000, 997)
    """
    # Every call has a prompt, so a count of zero means that it was not counted.
    if not prompt_tokens or total_tokens is None or total_tokens < prompt_tokens:
        return
    generated = total_tokens - prompt_tokens
    if reply.output_tokens is None:
        reply.output_tokens = generated
    elif generated > reply.output_tokens:
        hidden = generated - reply.output_tokens
        reply.output_tokens = generated
        reply.reasoning_tokens = max(hidden, reply.reasoning_tokens or 0)


def drop_shared_counts(reply: Reply) -> None:
    """Forget counts that cover several choices, as they do not say how long the first was."""
    reply.reasoning |= bool(reply.reasoning_tokens)
    reply.several_choices = True
    reply.output_tokens = None
    reply.reasoning_tokens = None


def get(value: object, *paths: str) -> Any:
    """The first value present at some dotted paths, in a dict or an SDK's object.

    >>> get({"usage": {"output_tokens": 7}}, "usage.completion_tokens", "usage.output_tokens")
    7
    """
    for path in paths:
        found = value
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else getattr(found, key, None)
        if found is not None:
            return found
    return None


def count(value: object, *paths: str) -> int | None:
    """The token count at the first of some paths that is present, if there is one.

    >>> count({"max_tokens": "4096"}, "max_tokens")
    4096
    """
    found = get(value, *paths)
    if found is None:
        return None
    if isinstance(found, str) and found.isdecimal():
        found = int(found)
    is_number = isinstance(found, int | float) and not isinstance(found, bool)
    if not is_number or not _LOWEST_CODE <= found < _TOO_MANY_TOKENS:
        raise _malformed(paths[0], "a count of tokens")
    return None if found < 0 else int(found)


def objects(value: object, path: str) -> list[object]:
    """The list of objects at a path. It is empty where there is none."""
    found = get(value, path) or []
    if not isinstance(found, list | tuple):
        raise _malformed(path, "a list of objects")
    if any(item is None or isinstance(item, str | int | float) for item in found):
        raise _malformed(path, "a list of objects")
    return list(found)


def word(value: object, *paths: str) -> str | None:
    """The label at the first of some paths that is present. An SDK may hold it in an enum."""
    found = get(value, *paths)
    if found in (None, ""):
        return None
    return str(getattr(found, "value", found))


def has_text(text: object) -> bool:
    """Whether a text field holds more than white space."""
    if text is None:
        return False
    if not isinstance(text, str):
        raise _malformed("text", "a string")
    return text != "" and not text.isspace()


def _malformed(field: str, expected: str) -> InputError:
    return InputError(
        f"The response's {field} is not {expected}. Pass the body as it was returned."
    )
