"""OpenAI's, Anthropic's and Ollama's formats: the turns of a request, putting text into them, and reading a reply.

No message is ever added: a new system message would replace an Ollama model's own, and a message after a tool
call would part it from its result.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from morrow_tui.conversation.relayed import ClientTurn
from morrow_tui.selection.injection import placed

Body = dict[str, Any]
Route = Literal["chat", "responses", "generate", "messages", "count"]
_ROUTES: dict[str, Route] = {
    "/chat/completions": "chat",
    "/api/chat": "chat",
    "/responses": "responses",
    "/api/generate": "generate",
    # With the version, because other APIs have paths that end in /messages too.
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "count",
}
# The client's own template, a gap in a file to fill, or a picture to draw: notes would corrupt each.
_NOT_A_CONVERSATION = ("raw", "suffix", "width", "height", "steps")
_SIGNED = ("thinking", "redacted_thinking")
_REMINDER = re.compile(r"\s*<system-reminder>.*</system-reminder>\s*", re.DOTALL)
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")
MAX_REPLY_BYTES = 32 * 2**20
"""A longer reply is passed on unread."""
_NATURAL_ENDS = ("stop", "end_turn", "stop_sequence", "completed")
_CALLS = ("tool_use", "function_call", "custom_tool_call")


@dataclass(frozen=True)
class Prompts:
    turns: Sequence[ClientTurn]
    with_notes: Callable[[Mapping[int, str]], Body]
    """A copy of the request in which these turns carry these texts. The original is left as it was."""


def route_of(path: str) -> Route | None:
    """By the path's end, since gateways and Azure put their own prefixes before it."""
    path = path.partition("?")[0].rstrip("/")
    return next((route for end, route in _ROUTES.items() if path.endswith(end)), None)


def find_prompts(route: Route, body: object) -> Prompts | None:
    """None if no person speaks in the request."""
    if not isinstance(body, dict):
        return None
    if route == "responses":
        return _in_field(body, "input") or _in_messages(body, "input", "input_text")
    if route == "generate":
        return None if any(map(body.get, _NOT_A_CONVERSATION)) else _in_field(body, "prompt")
    return _in_messages(body, "messages", "text")


def _in_field(body: Body, field: str) -> Prompts | None:
    text = body.get(field)
    # An empty prompt asks Ollama to load or unload a model.
    if not isinstance(text, str) or not text:
        return None
    return Prompts([ClientTurn(text)], lambda notes: body | {field: placed(text, notes.get(0, ""))})


def _in_messages(body: Body, field: str, text_type: str) -> Prompts | None:
    messages = body.get(field)
    if not isinstance(messages, list):
        return None
    turns, positions, sealed = list[ClientTurn](), list[int](), 0
    for position, message in enumerate(messages):
        if not isinstance(message, dict):
            continue
        if turn := _turn_of(message):
            turns.append(turn)
            positions.append(position)
        elif turns and message.get("role") in ("assistant", None):
            turns[-1] = replace(turns[-1], answer=turns[-1].answer or _answer_of(message))
            if message.get("type") == "reasoning" or any(p.get("type") in _SIGNED for p in _parts(message)):
                sealed = len(turns)
    if not any(turn.is_prompt for turn in turns):
        return None

    def with_notes(notes: Mapping[int, str]) -> Body:
        changed = list(messages)
        for at, text in notes.items():
            changed[positions[at]] = _carrying(messages[positions[at]], text, text_type)
        return body | {field: changed}

    return Prompts([replace(turn, sealed=at < sealed) for at, turn in enumerate(turns)], with_notes)


def _turn_of(message: Body) -> ClientTurn | None:
    if not isinstance(message.get(_content_field(message)) or "", str | list):
        return None
    if message.get("role") == "tool" or message.get("type") in _TOOL_OUTPUTS:
        return ClientTurn(str(message.get("tool_call_id") or message.get("call_id")), is_prompt=False)
    if message.get("role") != "user":
        return None
    parts = _parts(message)
    texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
    own = "\n".join(text for text in texts if not _REMINDER.fullmatch(text))
    calls = [str(part.get("tool_use_id")) for part in parts if part.get("type") == "tool_result"]
    # Anthropic's tool results are user messages. Only words of the person's own make one a prompt.
    return ClientTurn(calls[0], is_prompt=False) if calls and not own.strip() else ClientTurn(own)


def _answer_of(message: Body) -> str:
    if isinstance(text := message.get("content"), str) and text.strip():
        return text
    return read_reply([{"output": [message]} if "type" in message else {"message": message}]).mark


def _parts(message: Body) -> list[Body]:
    content = message.get("content")
    if isinstance(content, list):
        return [part for part in content if isinstance(part, dict)]
    return [{"text": content}]


def _content_field(message: Body) -> str:
    return "output" if message.get("type") in _TOOL_OUTPUTS else "content"


def _carrying(message: Body, notes: str, text_type: str) -> Body:
    field = _content_field(message)
    parts = message.get(field) or ""
    if isinstance(parts, str):
        return message | {field: placed(parts, notes)}
    # Into the last text, because attachments tend to come before the request.
    for at, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            return message | {
                field: [*parts[:at], part | {"text": placed(part["text"], notes)}, *parts[at + 1 :]]
            }
    return message | {field: [*parts, {"type": text_type, "text": notes}]}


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
