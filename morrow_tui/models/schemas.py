"""JSON schemas: the forms that servers take, and telling a model about one."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from morrow_tui.models.chat import Message

if TYPE_CHECKING:
    from pydantic import BaseModel

Schema = dict[str, Any]
_LONGEST_LIST = 100
_LEFT_TO_VALIDATION = ("title", "default", "minLength", "maxLength", "discriminator")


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
