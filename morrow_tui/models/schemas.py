"""JSON schemas: telling a model about one, and holding its answer to it."""

import json
from collections.abc import Sequence
from typing import Any

from morrow_tui.common.text import storable
from morrow_tui.models.chat import Message

Schema = dict[str, Any]
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


class MismatchError(ValueError):
    """A value does not have the shape that its schema asks for."""


def object_of(**properties: Schema) -> Schema:
    """An object in the form that strict structured output needs: every key required, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def is_strict(schema: Schema) -> bool:
    """Whether OpenAI's strict mode would take it."""
    properties = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(
        properties
    )
    parts = [*properties.values(), *([schema["items"]] if "items" in schema else [])]
    return (closed or schema.get("type") != "object") and all(map(is_strict, parts))


def with_schema(messages: Sequence[Message], schema: Schema | None) -> list[Message]:
    """The messages with the schema spelled out once, for a model that nothing holds to it."""
    request = f"Reply with only a JSON object that follows this schema: {json.dumps(schema)}"
    if schema is None or any(request in message["content"] for message in messages):
        return list(messages)
    return [*messages[:-1], {**messages[-1], "content": f"{messages[-1]['content']}\n\n{request}"}]


def conform(value: Any, schema: Schema, *, partial: bool = False) -> Any:
    """The value without unknown keys and without list items that are malformed or repeated.

    Types, `enum`, `required` and `maxItems` are enforced. In a `partial` object, a list that the reply never
    reached counts as empty.
    """
    kinds = schema.get("type", list(_TYPES))
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not any(type(value) in _TYPES[kind] for kind in kinds) or value not in schema.get("enum", [value]):
        raise MismatchError
    if isinstance(value, dict) and "properties" in schema:
        return _conform_object(value, schema, partial)
    if isinstance(value, list):
        return _conform_list(value, schema.get("items", {}))[: schema.get("maxItems")]
    return storable(value) if isinstance(value, str) else value


def _conform_object(value: dict[str, Any], schema: Schema, partial: bool) -> dict[str, Any]:
    kept = {}
    for key, part in schema["properties"].items():
        try:
            kept[key] = conform(value[key], part)
        except (KeyError, MismatchError):
            if partial and part.get("type") == "array":
                kept[key] = []
            elif key in schema.get("required", ()):
                raise MismatchError from None
    if partial and not any(kept.values()):
        raise MismatchError
    return kept


def _conform_list(values: list[Any], schema: Schema) -> list[Any]:
    kept: dict[object, Any] = {}
    for position, value in enumerate(values):
        try:
            item = conform(value, schema)
        except MismatchError:
            continue
        # Numbers, flags and choices repeat for good reasons; a text or a record that does is a model's loop.
        may_repeat = not isinstance(item, str | dict) or "enum" in schema
        kept.setdefault(position if may_repeat else json.dumps(item, sort_keys=True), item)
    if values and not kept:
        raise MismatchError
    return list(kept.values())
