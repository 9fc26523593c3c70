"""Gets a JSON object out of a model, however it wraps, repeats or cuts it."""

import itertools
import json
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.schemas import MismatchError, Schema, conform, with_schema

_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(_STRING + r"|[][{},]", re.DOTALL)
_TRAILING_COMMA = re.compile(rf'({_STRING}|".*)|,(?=\s*[]}}])', re.DOTALL)
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_MAX_STARTS = 50


class UnusableReplyError(ModelError):
    """The model answered, but not with the JSON that was asked for."""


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
    problem = "was not asked"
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
        if reply.cut_off:
            problem = "was cut off before it wrote anything whole"
            max_tokens = max_tokens and max_tokens * 2
        else:
            problem = "did not answer in the JSON form that was asked for"
        # A changed prompt gets a different answer even at temperature 0.
        reminder = "\n\nStart with { and write nothing but the JSON object."
        asked = with_schema(asked, schema)
        asked[-1] = {**asked[-1], "content": asked[-1]["content"] + reminder}
    raise UnusableReplyError(f"{model.name} {problem}. Try again, or choose another model.")


def parse_json(text: str, schema: Schema) -> dict[str, Any] | None:
    """The first object in `text` that fits. Of one that is cut off or goes bad, the whole items are kept."""
    text = _THOUGHTS.sub("", text)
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
        return _DECODER.decode(_closed_after_last_whole_item(text, error.pos)), True


def _closed_after_last_whole_item(text: str, readable: int) -> str:
    closers = ""
    end, ending = 0, ""
    previous = ""
    for token in _TOKEN.finditer(text, 0, readable):
        mark = token.group()[0]
        if mark in "[{":
            closers = {"[": "]", "{": "}"}[mark] + closers
        elif mark in "]}":
            closers = closers[1:]
        is_key = mark == '"' and closers[:1] == "}" and previous in "{,"
        # A stray quote inside a text ends it early, which shows in what follows.
        is_broken = mark == '"' and text[token.end() :].lstrip()[:1] not in ",]}"
        inside_an_item = "]" in closers[1:]
        if mark not in "[{" and not (is_key or is_broken or inside_an_item):
            end, ending = token.start() if mark == "," else token.end(), closers
        previous = mark
    return text[:end] + ending
