"""Gets a JSON object out of a model, however it wraps, repeats or cuts it."""

import itertools
import json
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.common.text import storable
from morrow_tui.models.chat import ChatModel, Message, without_thoughts
from morrow_tui.models.chat import UnusableReplyError as UnusableReplyError
from morrow_tui.models.schemas import Schema, with_schema

_STRING = r'"(?:[^"\\]|\\.)*+"'
_CONTROL = re.compile(r"[\x00-\x1f]")
_TRAILING_COMMA = re.compile(rf'({_STRING}|".*)|,(?=\s*[]}}])', re.DOTALL)
_MAX_STARTS = 50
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


def ask_json(
    model: ChatModel,
    messages: Sequence[Message],
    schema: Schema,
    *,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    cancel: threading.Event | None = None,
    on_text: Callable[[str], None] | None = None,
    attempts: int = 2,
    describe: bool = True,
) -> dict[str, Any]:
    """An object that fits `schema`. An unusable reply is asked for again, up to `attempts` calls in all.

    Turn `describe` off when sample answers in the messages show the shape: a small model follows those better
    than a schema. Errors of the model itself are not retried here, as the clients do that.
    """
    asked = with_schema(messages, schema) if describe else list(messages)
    problem, is_silent = "was not asked", False
    for attempt in range(attempts):
        stop_if_cancelled(cancel)
        reply = model.complete(
            asked,
            schema=schema,
            max_tokens=max_tokens,
            temperature=temperature,
            seed=None if seed is None else seed + attempt,
            cancel=cancel,
            on_text=on_text,
        )
        if (value := parse_json(reply.text, schema)) is not None:
            return value
        is_silent = not reply.spoken
        if reply.cut_off:
            problem = "was cut off before it wrote anything whole"
            max_tokens = max_tokens and max_tokens * 2
        else:
            problem = "did not answer in the JSON form that was asked for"
        # A changed prompt gets a different answer even at temperature 0.
        reminder = "\n\nStart with { and write nothing but the JSON object."
        asked = with_schema(asked, schema)
        asked[-1] = {**asked[-1], "content": asked[-1]["content"] + reminder}
    if is_silent:
        # Not an answer of any kind, so no caller may take it for "nothing found".
        raise ModelError(f"{model.name} wrote nothing, perhaps for thinking too long. Choose another model.")
    raise UnusableReplyError(f"{model.name} {problem}. Try again, or choose another model.")


def parse_json(text: str, schema: Schema) -> dict[str, Any] | None:
    """The first object in `text` that fits. Of one that is cut off or goes bad, the whole items are kept."""
    text = storable(without_thoughts(text))
    lists = [key for key, part in schema.get("properties", {}).items() if part.get("type") == "array"]
    only_list = lists[0] if len(lists) == len(schema.get("properties", {})) == 1 else None
    salvaged: dict[str, Any] | None = None
    # A bare list may stand for the only list that was asked for.
    starts = re.finditer(r"\{|^[ \t]*\[" if only_list else r"\{", text, re.MULTILINE)
    for start in itertools.islice(starts, _MAX_STARTS):
        try:
            value, partial = _decode(text[start.end() - 1 :])
            if isinstance(value, list):
                value = {only_list: value}
            fitted: dict[str, Any] = conform(value, schema, partial=partial)
        except (ValueError, RecursionError, MismatchError):
            continue
        if not partial:
            return fitted
        salvaged = salvaged or fitted
    return salvaged


def _merge_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(merged.get(key), list) and isinstance(value, list):
            merged[key] += value
        else:
            merged.setdefault(key, value)
    return merged


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_merge_repeated_keys, parse_constant=str)


def _decode(text: str) -> tuple[Any, bool]:
    """The value that `text` starts with, and whether only a part of it could be read."""
    text = _TRAILING_COMMA.sub(lambda match: match.group(1) or "", text)
    try:
        return _DECODER.raw_decode(text)[0], False
    except json.JSONDecodeError as error:
        return _whole_items(text[: error.pos].rstrip(), text[error.pos :]), True


def _whole_items(head: str, unread: str) -> Any:
    """What was written before the reply broke off, less an item that may be unfinished."""
    head = _CONTROL.sub(" ", head)
    value = from_json(head, allow_partial=True)
    # A stray quote ends a text early, and a number may have had more digits.
    ends_well = head.endswith((",", "]", "}")) or (head.endswith('"') and not unread.strip())
    closers = ("]}", "]", "}") if ends_well else ()
    if any(_is_json(head.removesuffix(",") + closer) for closer in (*closers, "null}", ":null}")):
        return value
    last = next(reversed(value.values()), None) if isinstance(value, dict) else value
    if isinstance(last, list):
        del last[-1:]
    elif value:
        value.popitem()
    return value


def _is_json(text: str) -> bool:
    with suppress(ValueError):
        return bool(from_json(text))
    return False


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
