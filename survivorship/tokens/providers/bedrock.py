"""Amazon Bedrock's Converse API."""

from __future__ import annotations

from .reply import Reply, count, get, has_text, objects, word

#: Blocks that are an answer without being plain text. Cited text has a block of its own.
_OTHER_ANSWERS = ("citationsContent", "image", "audio", "video", "document")


def matches(body: object) -> bool:
    """Whether `body` has this shape."""
    if get(body, "stopReason") is None:
        return False
    return get(body, "output.message", "usage.outputTokens") is not None


def read(body: object) -> Reply:
    """Read a response. Each block of its content has one key, which names its type.

    There is no count of reasoning. The total includes cached input, so it shows none either.
    """
    blocks = objects(body, "output.message.content")
    return Reply(
        finish=word(body, "stopReason"),
        text=any(_is_answer(block) for block in blocks),
        reasoning=any(get(block, "reasoningContent") is not None for block in blocks),
        tool=any(_is_for_the_client(get(block, "toolUse")) for block in blocks),
        output_tokens=count(body, "usage.outputTokens"),
    )


def _is_answer(block: object) -> bool:
    return has_text(get(block, "text")) or get(block, *_OTHER_ANSWERS) is not None


def _is_for_the_client(tool_use: object) -> bool:
    return tool_use is not None and get(tool_use, "type") != "server_tool_use"
