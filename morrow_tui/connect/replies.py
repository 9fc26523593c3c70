"""Reading a model's reply, whole or streamed, in OpenAI's, Anthropic's or Ollama's shape."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

MAX_REPLY_BYTES = 32 * 2**20
"""A longer reply is passed on unread."""
_NATURAL_ENDS = ("stop", "end_turn", "stop_sequence", "completed")
_CALLS = ("tool_use", "function_call", "custom_tool_call")


@dataclass
class HeardReply:
    pieces: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    """The ids of its tool calls."""
    signatures: list[str] = field(default_factory=list)
    """Of its reasoning."""
    ended: bool = False
    """Whether the model stopped of its own accord."""

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def is_final(self) -> bool:
        return self.ended and not self.calls

    @property
    def mark(self) -> str:
        """What tells it from another reply, also when a client sends it back."""
        return "".join(self.signatures[:1]) or self.text.strip() or "".join(self.calls[:1])


def events_in(raw: bytes) -> Iterator[Any]:
    """One JSON value, JSON lines or server-sent events. Whatever is none of these is passed over."""
    with suppress(ValueError, RecursionError):
        yield json.loads(raw)
        return
    for line in raw.splitlines():
        if (data := line.removeprefix(b"data:").strip()).startswith(b"{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(data)


def read_reply(events: Iterable[Any]) -> HeardReply:
    reply = HeardReply()
    for event in _objects(list(events)):
        # The last event of a Responses stream repeats the whole reply, so its deltas are not read.
        whole = event.get("response") if event.get("type") == "response.completed" else event
        for part in _objects([whole]):
            first = [choice for choice in _objects(part.get("choices")) if not choice.get("index")]
            for holder in [*first, part]:
                _read(holder, reply)
    return reply


def _read(holder: dict[str, Any], reply: HeardReply) -> None:
    messages = _objects([holder, holder.get("message"), holder.get("delta")]) + _objects(holder.get("output"))
    if isinstance(holder.get("response"), str):
        reply.pieces.append(holder["response"])
    for message in messages:
        if message.get("type") == "reasoning":
            continue
        blocks = [message, *_objects(message.get("content")), *_objects([message.get("content_block")])]
        if isinstance(message.get("content"), str):
            reply.pieces.append(message["content"])
        for block in blocks:
            if isinstance(signature := block.get("signature"), str) and signature:
                reply.signatures.append(signature)
            if block.get("type") in ("text", "text_delta", "output_text") and isinstance(
                block.get("text"), str
            ):
                reply.pieces.append(block["text"])
        calls = [block for block in blocks if block.get("type") in _CALLS] + _objects(
            message.get("tool_calls")
        )
        reply.calls += [str(call.get("call_id") or call.get("id") or "") for call in calls]
    ends = [holder.get(key) for key in ("finish_reason", "stop_reason", "done_reason", "status")]
    ends += [delta.get("stop_reason") for delta in _objects([holder.get("delta")])]
    reply.ended |= any(end in _NATURAL_ENDS for end in ends)


def _objects(values: object) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []
