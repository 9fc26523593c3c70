"""Asking a model for one object of a given shape, through the server's own structured output where it has one."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

from morrow_tui.common.errors import ModelError
from morrow_tui.common.text import one_line
from morrow_tui.models.chat import ChatModel, Message, Reply, UnusableReplyError, schema_of

Shape = TypeVar("Shape", bound=BaseModel)
ANSWER_TOKENS = 6000
_SHOWN_PROBLEMS = 10


@dataclass(frozen=True)
class Filled(Generic[Shape]):
    value: Shape
    reply: Reply
    """The model's own text, and the tokens that the server counted."""


def ask_for(
    model: ChatModel,
    messages: Sequence[Message],
    shape: type[Shape],
    *,
    max_tokens: int = ANSWER_TOKENS,
    temperature: float | None = None,
    seed: int | None = None,
    cancel: threading.Event | None = None,
) -> Filled[Shape]:
    """One request, with these very messages. An `UnusableReplyError` holds what a caller needs to ask again."""
    reply = model.complete(
        messages,
        schema=schema_of(shape),
        max_tokens=max_tokens,
        temperature=temperature,
        seed=seed,
        cancel=cancel,
    )
    if not reply.spoken:
        # Not an answer of any kind, so no caller may take it for "nothing found".
        raise ModelError(f"{model.name} wrote nothing, perhaps for thinking too long. Choose another model.")
    try:
        if reply.cut_off:  # Repaired, it might pass for whole, with an exception or a condition missing.
            raise UnusableReplyError("was cut off", problems=["The answer was cut off. Write a shorter one."])
        return Filled(parsed(reply.spoken, shape), reply)
    except UnusableReplyError as error:
        cause = "was cut off" if reply.cut_off else "did not answer in the JSON form that was asked for"
        message = f"{model.name} {cause}. Try again, or choose another model."
        raise UnusableReplyError(message, reply, error.problems) from None


def parsed(text: str, shape: type[Shape]) -> Shape:
    """The first object in a model's text that fits, despite a fence, chatter, or stray commas and quotes."""
    problems = ["The answer holds no JSON object."]
    for candidate in _objects_in(text):
        try:
            return shape.model_validate(candidate)
        except ValidationError as error:
            problems = [
                one_line(f"{'.'.join(map(str, found['loc'])) or 'The object'}: {found['msg']}", 300)
                for found in error.errors()[:_SHOWN_PROBLEMS]
            ]
    raise UnusableReplyError(" ".join(problems), problems=problems)


def _objects_in(text: str) -> list[dict[str, Any]]:
    try:
        found = json_repair.loads(text)
    except (ValueError, RecursionError):
        return []
    return [value for value in (found if isinstance(found, list) else [found]) if isinstance(value, dict)]
