"""What Morrow needs from a language model, and the forms of JSON schema that its server takes."""

import json
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from morrow_tui.common.errors import ModelError

if TYPE_CHECKING:
    from pydantic import BaseModel

Message = dict[str, str]
"""A chat message with `role` and `content`."""
ONLY_THOUGHT = "used all of its tokens before it wrote an answer, probably on thinking. Choose another model."
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
Schema = dict[str, Any]
_LONGEST_LIST = 100
_LEFT_TO_VALIDATION = ("title", "default", "minLength", "maxLength", "discriminator")


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    prompt_tokens: int | None = None
    reply_tokens: int | None = None

    @property
    def spoken(self) -> str:
        """Without the thoughts that some models write at its start."""
        return without_thoughts(self.text).strip()


class UnusableReplyError(ModelError):
    """The model answered, but not with the JSON that was asked for."""

    def __init__(self, message: str = "", reply: Reply | None = None, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.reply = reply
        self.problems = problems
        """In words for the model, each with the path of the key at fault."""


class BrokenOffError(ModelError):
    """The server is there, but ended the answer early, as Ollama does when a model repeats itself."""


def without_thoughts(text: str) -> str:
    return _THOUGHTS.sub("", text)


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """The spec that opens it, such as `ollama:llama3.2`."""

    @property
    def hosted(self) -> bool:
        """Whether text sent to it may leave this machine."""

    def identity(self) -> str:
        """The name with whatever pins its weights, such as a digest."""

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: Schema | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        cancel: threading.Event | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """Answer, passing each piece to `on_text` as it arrives. Raises ModelError or CancelledError."""


def schema_of(shape: "type[BaseModel]") -> Schema:
    """Without what servers refuse: one that builds a grammar spells out every repetition up to a limit."""

    def plain(part: Schema) -> Schema:
        kept = {key.replace("oneOf", "anyOf"): part[key] for key in part if key not in _LEFT_TO_VALIDATION}
        if kept.get("maxItems", 0) > _LONGEST_LIST:
            del kept["maxItems"]
        return kept

    return _throughout(shape.model_json_schema(), plain)


def strict(schema: Schema) -> Schema | None:
    """The form that OpenAI's strict mode takes, with every key required. None if an object has free keys."""
    open_ended = []

    def closed(part: Schema) -> Schema:
        if "$ref" in part:
            return {"$ref": part["$ref"]}
        if "properties" in part:
            return part | object_of(**part["properties"])
        if part.get("type") == "object" or not part:
            open_ended.append(part)
        return part

    result = _throughout(schema, closed)
    return None if open_ended else result


def object_of(**properties: Schema) -> Schema:
    """An object in the form that strict structured output needs: every key required, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def with_schema(messages: Sequence[Message], schema: Schema | None) -> list[Message]:
    """The messages with the schema spelled out once, for a model that nothing holds to it."""
    request = f"Reply with only a JSON object that follows this schema: {json.dumps(schema)}"
    if schema is None or any(request in message["content"] for message in messages):
        return list(messages)
    return [*messages[:-1], {**messages[-1], "content": f"{messages[-1]['content']}\n\n{request}"}]


def _throughout(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    result = dict(change(schema))
    for key in result.keys() & {"properties", "$defs"}:
        result[key] = {name: _throughout(part, change) for name, part in result[key].items()}
    if "anyOf" in result:
        result["anyOf"] = [_throughout(part, change) for part in result["anyOf"]]
    if "items" in result:
        result["items"] = _throughout(result["items"], change)
    return result
