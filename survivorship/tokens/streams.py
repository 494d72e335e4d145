"""The lines of a streamed reply, joined into one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .providers import gemini, ollama
from .responses import Reply, get

#: What a poll of OpenAI's Responses says before the reply is ready.
_WAITING = ("queued", "in_progress")


@dataclass
class Line:
    """One record of a log, or the lines of a stream so far."""

    #: The position of the record, or of the first line.
    row: int
    body: object
    #: None if the record holds no response that can be read.
    reply: Reply | None


def join_streams(lines: Iterable[Line]) -> list[Line]:
    """One line a call. A stream that broke off stays, as one call with no finish reason."""
    calls = []
    latest: dict[str | None, Line] = {}
    for line in lines:
        if line.reply is None or not _may_be_a_piece(line.body):
            calls.append(line)
            continue
        # Ollama gives no id, and so its streams can be told apart only by their model.
        key = line.reply.response_id or line.reply.model
        stream = latest.get(key)
        if stream and stream.reply and _continues(stream.reply, stream.body, line.reply):
            stream.reply = _joined(stream.reply, line.reply)
            stream.body = line.body
        else:
            latest[key] = line
            calls.append(line)
    return calls


def _may_be_a_piece(body: object) -> bool:
    """Nothing marks a chunk of Gemini's or a line of Ollama's as only a part of the reply."""
    is_marked = get(body, "object") in ("chat.completion.chunk", "response")
    return is_marked or gemini.matches(body) or ollama.matches(body)


def _continues(so_far: Reply, last_body: object, piece: Reply) -> bool:
    """Whether a piece belongs to the stream before it, and does not begin another call."""
    has_ended = so_far.finish not in (None, *_WAITING) or get(last_body, "done")
    if not has_ended:
        # A poll with no id cannot be matched with its result.
        return so_far.finish is None or piece.response_id is not None

    # The counts may come in a line of their own, after the finish reason.
    if piece.response_id is None or piece.text or piece.tool:
        return False
    return piece.finish is None or so_far.output_tokens is None


def _joined(so_far: Reply, piece: Reply) -> Reply:
    """Counts in a stream are running totals, so the largest is the whole."""
    return Reply(
        finish=piece.finish or so_far.finish,
        text=so_far.text or piece.text,
        reasoning=so_far.reasoning or piece.reasoning,
        tool=so_far.tool or piece.tool,
        refusal=so_far.refusal or piece.refusal,
        output_tokens=_largest(so_far.output_tokens, piece.output_tokens),
        reasoning_tokens=_largest(so_far.reasoning_tokens, piece.reasoning_tokens),
        max_tokens=piece.max_tokens or so_far.max_tokens,
        model=so_far.model or piece.model,
        response_id=so_far.response_id,
    )


def _largest(*counts: int | None) -> int | None:
    return max((count for count in counts if count is not None), default=None)
