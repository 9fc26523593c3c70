"""Scoring a file of prompts."""

from collections.abc import Iterator
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import Record, scan_records
from morrow_tui.common.settings import Profile
from morrow_tui.select.selection import Selection
from morrow_tui.service.prompts.selector import History, select
from morrow_tui.service.runtime import Runtime


def selection_json(selection: Selection) -> dict[str, Any]:
    return {
        "selected": selection.selected,
        "scores": {lesson_id: round(score, 6) for lesson_id, score in selection.scores.items()},
        "profile": selection.profile,
        "revision": selection.revision,
        "warnings": list(selection.warnings),
    }


def prompt_and_history(record: Record) -> tuple[str, History]:
    if record.problem:
        raise record.error(record.problem)
    prompt, history = record.data.get("prompt"), record.data.get("history") or []
    if not isinstance(prompt, str):
        raise record.error("`prompt` must be a string.")
    if not isinstance(history, list) or not all(isinstance(message, dict) for message in history):
        raise record.error("`history` must be a list of chat messages, each with `role` and `content`.")
    return prompt, history


def select_batch(runtime: Runtime, path: str, profile: Profile, workspace: str) -> Iterator[dict[str, Any]]:
    """One result for each line, in order. Nothing is logged."""
    for record in scan_records(path):
        try:
            prompt, history = prompt_and_history(record)
        except InputError as error:
            yield {"selected": [], "scores": {}, "error": str(error)}
        else:
            yield selection_json(
                select(runtime, prompt, history=history, profile=profile, workspace=workspace)
            )
