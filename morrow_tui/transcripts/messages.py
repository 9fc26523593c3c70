"""Chat JSON, ChatGPT exports and Claude.ai exports: lists of messages under various names."""

from collections.abc import Iterator
from typing import Any

from morrow_tui.transcripts.steps import Turn, is_role_word, parse_time, role_of

Json = dict[str, Any]

_LISTS = "messages chat_messages turns conversation conversations chats sessions history dialogue".split()
_CONVERSATION_IDS = ("conversation_id", "conversation", "session_id", "session", "chat_id")
_TIMES = ("timestamp", "time", "date", "date_time", "created_at", "create_time", "created")
_BODIES = ("content", "text", "parts", "value", "message")
_TEXT_BLOCKS = (None, "text", "Text", "input_text", "output_text", "audio_transcription")


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def words_in(content: object) -> str:
    """The text of a string or of a list of blocks, without tool calls, their results, thoughts or images."""
    blocks = content if isinstance(content, list) else [content]
    texts = (_block_text(block) if isinstance(block, dict) else block for block in blocks)
    return "\n\n".join(text.strip() for text in texts if isinstance(text, str) and text.strip())


def _block_text(block: Json) -> object:
    is_text = block.get("type", block.get("content_type")) in _TEXT_BLOCKS and not block.get("thought")
    return block.get("text") if is_text else None


def messages_in(record: Json) -> list[Any] | None:
    """The messages or conversations that a record wraps, in order. None if it wraps none."""
    if isinstance(record.get("mapping"), dict):
        return _shown_branch(record)
    return next((record[key] for key in _LISTS if isinstance(record.get(key), list)), None)


def is_message(record: Json) -> bool:
    return bool(_role_label(record) or _name(record)) and any(key in record for key in _BODIES)


def conversation_id(record: Json) -> str:
    keys = _CONVERSATION_IDS if is_message(record) else (*_CONVERSATION_IDS, "uuid", "id")
    return next((str(record[key]) for key in keys if isinstance(record.get(key), str | int)), "")


def time_of(record: Json) -> float | None:
    return next(filter(None, (parse_time(record[key]) for key in _TIMES if key in record)), None)


def message_turn(message: Json, conversation: str, line: int, time: float | None) -> Iterator[Turn]:
    label, name = _role_label(message), _name(message)
    role = role_of(label or name)
    text = next(filter(None, (words_in(message.get(key)) for key in _BODIES)), "")
    if role and text:
        speaker = next((word for word in (name, label) if word and not is_role_word(word)), role)
        yield Turn(conversation, role, speaker, text, time_of(message) or time, line)


def _role_label(message: Json) -> str:
    return _first_string(message, ("role", "sender", "from")) or _first_string(
        as_object(message.get("author")), ("role",)
    )


def _name(message: Json) -> str:
    return _first_string(message, ("speaker", "name", "author"))


def _first_string(record: Json, keys: tuple[str, ...]) -> str:
    return next((record[key].strip() for key in keys if isinstance(record.get(key), str)), "")


def _shown_branch(conversation: Json) -> list[Json]:
    """ChatGPT keeps every edit and retry in a tree. Only the path to the current node was the conversation."""
    nodes = {key: as_object(node) for key, node in conversation["mapping"].items()}
    key = conversation.get("current_node")
    if not isinstance(key, str) or key not in nodes:
        key = _latest_leaf(nodes)
    branch = []
    # Taking each node out as it is passed ends a cycle.
    while isinstance(key, str) and (node := nodes.pop(key, None)) is not None:
        if message := _shown_message(as_object(node.get("message"))):
            branch.append(message)
        key = node.get("parent")
    return branch[::-1]


def _latest_leaf(nodes: dict[str, Json]) -> str | None:
    parents = {node["parent"] for node in nodes.values() if isinstance(node.get("parent"), str)}
    leaves = [key for key in nodes if key not in parents] or list(nodes)
    return max(
        reversed(leaves), key=lambda key: time_of(as_object(nodes[key].get("message"))) or 0, default=None
    )


def _shown_message(message: Json) -> Json | None:
    content, role = as_object(message.get("content")), _role_label(message).lower()
    if (
        role not in ("user", "assistant")
        or message.get("recipient") not in (None, "all")
        or as_object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or content.get("content_type") not in (None, "text", "Text", "multimodal_text", "code")
    ):
        return None
    return {"role": role, "content": content.get("parts") or content.get("text"), "time": time_of(message)}
