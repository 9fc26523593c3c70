"""Asking a writer whether a rule applies to some of the user's own prompts."""

import threading
from collections.abc import Sequence

from morrow_tui.domain import Lesson
from morrow_tui.lessons.writer import prompts
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.json_reply import UnusableReplyError, ask_json


def applies_to(
    model: ChatModel, lesson: Lesson, messages: Sequence[str], cancel: threading.Event | None = None
) -> list[bool | None]:
    """None where it cannot say. One call for each message, so that a small model never loses its place."""
    verdicts: list[bool | None] = []
    for message in messages:
        try:
            reply = ask_json(model, prompts.applies_prompt(lesson, message), prompts.APPLIES, cancel=cancel)
        except UnusableReplyError:
            reply = {}
        verdicts.append({"yes": True, "no": False}.get(reply.get("applies", "")))
    return verdicts
