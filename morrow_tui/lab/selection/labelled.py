"""Prompts labelled with the lessons that they should get."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, read_records, source_name
from morrow_tui.conversation.briefing import prompt_and_history
from morrow_tui.conversation.selector import History


@dataclass(frozen=True)
class Labelled:
    prompt: str
    expect: frozenset[str]
    allow: frozenset[str] = frozenset()
    """These count neither way."""
    kind: str = ""
    history: History = ()

    def within(self, lesson_ids: Collection[str]) -> "Labelled":
        """As it is labelled for a store that holds only these lessons."""
        return replace(self, expect=self.expect.intersection(lesson_ids))


def read_labelled(path: str | os.PathLike[str]) -> list[Labelled]:
    prompts = [_labelled(record) for record in read_records(path)]
    if not prompts:
        raise InputError(f"{source_name(path)} holds no prompts.")
    return prompts


def _labelled(record: JsonRecord) -> Labelled:
    prompt, history = prompt_and_history(record)
    if "expect" not in record.data:
        raise record.error("`expect` is missing. Give the ids of the lessons that must fire, or [] for none.")
    kind = record.data.get("kind") or ""
    if not isinstance(kind, str):
        raise record.error("`kind` must be a string.")
    return Labelled(prompt, _ids(record, "expect"), _ids(record, "allow"), kind, history)


def _ids(record: JsonRecord, key: str) -> frozenset[str]:
    ids = record.data.get(key) or []
    if not isinstance(ids, list) or not all(isinstance(lesson_id, str) for lesson_id in ids):
        raise record.error(f"`{key}` must be a list of lesson ids.")
    return frozenset(ids)
