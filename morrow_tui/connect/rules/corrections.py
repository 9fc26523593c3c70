"""Finding the user's corrections in transcripts and chat exports, to offer them as drafts."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import canonical
from morrow_tui.common.transcripts import Turn, read_turns
from morrow_tui.connect.hooks.hosts import HOSTS
from morrow_tui.connect.rules.correction_cues import correction_in
from morrow_tui.select.cues import content_words
from morrow_tui.select.injection import without_injections
from morrow_tui.service import catalog, drafting
from morrow_tui.service.actions import project_root
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.records import GLOBAL, Example
from morrow_tui.teach.triggers import has_no_trigger

ORIGIN = "transcript"
MAX_KEPT = 20_000
_MAX_PROMPT = 500
_MAX_COUNTED = 99


@dataclass
class Correction:
    text: str
    workspace: str
    prompt: str
    """The request that the assistant had got wrong, if it is short enough to serve as an example."""
    time: float = 0.0
    occasions: set[object] = field(default_factory=set)

    @property
    def times(self) -> int:
        return len(self.occasions)


def claude_code_transcripts() -> Path:
    return HOSTS["claude-code"].settings_path().parent / "projects"


def find_corrections(
    runtime: Runtime,
    path: str | os.PathLike[str],
    *,
    workspace: str | None = None,
    skipped: Callable[[InputError], None] | None = None,
    progress: Progress = no_progress,
) -> list[Correction]:
    """Those that are no lesson or draft yet: the most repeated first, then the newest. Nothing is saved.

    Without a `workspace`, each belongs to the project that it was said in, or else is global.
    """
    chosen = None if workspace is None else workspaces.normalise(workspace)
    found = corrections_among(read_turns(path, skipped=skipped), chosen, progress)
    lessons = (catalog.get_lesson(runtime, entry.id) for entry in catalog.list_lessons(runtime, None))
    known = {
        (lesson.workspace, canonical(text)) for lesson in lessons for text in (lesson.correction, lesson.rule)
    }
    return [
        c for c in found if known.isdisjoint((place, canonical(c.text)) for place in (c.workspace, GLOBAL))
    ]


def corrections_among(
    turns: Iterable[Turn], workspace: str | None = None, progress: Progress = no_progress
) -> list[Correction]:
    found: dict[tuple[str, str], Correction] = {}
    conversation, prompt, has_begun = None, "", False
    for count, turn in enumerate(turns):
        if count % 2000 == 0:
            progress(f"Read {count:,} messages", count, 0)
        if turn.conversation != conversation:
            conversation, prompt, has_begun = turn.conversation, "", False
        if turn.role == "user":
            # An agent that has only called tools has answered too, though it left no turn.
            if text := correction_in(turn.text, answers_assistant=has_begun):
                _note(found, turn, text, prompt, _project_of(turn.cwd) if workspace is None else workspace)
            else:
                prompt = turn.text
        has_begun = True
        if len(found) > 2 * MAX_KEPT:
            found = {(c.workspace, canonical(c.text)): c for c in _best(found.values())}
    return _best(found.values())


def save_corrections(runtime: Runtime, chosen: Sequence[Correction]) -> list[str]:
    ids = []
    for correction in chosen:
        always = has_no_trigger(correction.text)
        examples = [Example(correction.prompt, True, ORIGIN)] if correction.prompt and not always else []
        draft = drafting.create_draft(
            runtime,
            correction.text,
            origin=ORIGIN,
            workspace=correction.workspace,
            always=always,
            examples=examples,
        )
        ids.append(draft.id)
    return ids


def _note(found: dict[tuple[str, str], Correction], turn: Turn, text: str, prompt: str, place: str) -> None:
    if not any(map(str.isalnum, text)):
        return
    correction = found.setdefault((place, canonical(text)), Correction(text, place, ""))
    prompt = without_injections(prompt)
    if not correction.prompt and len(prompt) <= _MAX_PROMPT and content_words(prompt) >= 2:
        correction.prompt = prompt
    correction.time = max(correction.time, turn.time or 0.0)
    if correction.times < _MAX_COUNTED:
        # A resumed or branched conversation repeats its past, with the same times.
        correction.occasions.add(turn.time or (turn.conversation, turn.line))


def _best(corrections: Iterable[Correction]) -> list[Correction]:
    return sorted(corrections, key=lambda correction: (-correction.times, -correction.time))[:MAX_KEPT]


def _project_of(folder: str) -> str:
    place = workspaces.normalise(folder)
    return project_root(place) if os.path.isabs(place) else place
