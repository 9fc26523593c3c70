"""Scoring a file of prompts."""

from collections.abc import Iterator
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, scan_records
from morrow_tui.common.settings import Connection, Profile
from morrow_tui.service.prompts.briefing import Briefing, brief
from morrow_tui.service.prompts.selector import History
from morrow_tui.service.runtime import Runtime


def briefing_json(briefing: Briefing) -> dict[str, Any]:
    selection = briefing.selection
    return {
        "selected": briefing.selected,
        "scores": {lesson_id: round(score, 6) for lesson_id, score in selection.scores.items()},
        "profile": selection.profile,
        "revision": selection.revision,
        "warnings": list(selection.warnings),
        "text": briefing.injection.text,
        "left_out": [*briefing.injection.left_out, *briefing.held_back],
        "not_sent": briefing.not_sent,
    }


def prompt_and_history(record: JsonRecord) -> tuple[str, History]:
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
            yield briefing_json(
                brief(
                    runtime,
                    prompt,
                    Connection(profile),
                    source="",
                    history=history,
                    workspace=workspace,
                    preview=True,
                )
            )
