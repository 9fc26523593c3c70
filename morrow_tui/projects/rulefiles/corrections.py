"""Finding the user's corrections in transcripts and chat exports, to offer them as drafts."""

import math
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import source_name
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import canonical, counted, one_line
from morrow_tui.domain import GLOBAL, Example
from morrow_tui.language import cues
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.language.triggers import has_no_trigger
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.models.encoder import Encoder
from morrow_tui.models.encoders.specs import open_encoder
from morrow_tui.projects.rulefiles.correction_cues import Candidate, candidate_in
from morrow_tui.projects.rulefiles.own_words import own_paragraphs
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import main_root
from morrow_tui.selection.injection import without_injections
from morrow_tui.transcripts import Turn, read_turns

ORIGIN = "transcript"
MAX_KEPT = 3_000
_WORTH_JUDGING, _LIKELY = -2.5, -0.3
"""Log-odds."""
_MARK = "morrow:"
_MAX_PROMPT = 500
_MAX_COUNTED = 99
_FOREIGN_SHOWN = 3


@dataclass
class Correction:
    text: str
    workspace: str
    evidence: str
    """What it is judged by. Empty if the user marked it as a correction."""
    score: float
    prompt: str = ""
    """The request that the assistant had got wrong, if it can serve as an example."""
    occasions: set[object] = field(default_factory=set)

    @property
    def times(self) -> int:
        return len(self.occasions)

    def add(self, turn: Turn, prompt: str) -> None:
        prompt = without_injections(prompt)
        is_request = (
            len(prompt) <= _MAX_PROMPT and cues.content_words(prompt) >= 2 and cues.is_request(prompt)
        )
        if is_request and not self.prompt and canonical(self.text) not in canonical(prompt):
            self.prompt = prompt
        if self.times < _MAX_COUNTED:
            # A resumed or branched conversation repeats its past, with the same times.
            self.occasions.add(turn.time or (turn.conversation, turn.line))


def own_transcripts() -> list[Path]:
    """Claude Code's and Codex's, where there are any."""
    places = {"claude-code": "projects", "codex": "sessions"}
    folders = [HOSTS[host].own_folder() / name for host, name in places.items()]
    return [folder for folder in folders if folder.is_dir() and any(folder.rglob("*.jsonl"))] or folders[:1]


def find_corrections(
    runtime: Runtime,
    *paths: str | os.PathLike[str],
    workspace: str | None = None,
    skipped: Callable[[InputError], None] | None = None,
    warn: Callable[[str], None] = lambda warning: None,
    progress: Progress = no_progress,
) -> list[Correction]:
    """Those that are no lesson or draft yet: the most repeated first, then the likeliest. Nothing is saved.

    Without a `workspace`, each belongs to the project that it was said in, or else is global.
    """
    chosen = None if workspace is None else workspaces.normalise(workspace)
    turns = _noticing_other_languages(
        chain.from_iterable(read_turns(p, skipped=skipped) for p in paths), warn
    )
    if (first := next(turns, None)) is None:
        raise InputError(f"{source_name(paths[0])} holds no messages.")
    found = corrections_among(chain([first], turns), lambda: _local_encoder(runtime), chosen, progress)
    lessons = (Catalog(runtime).get_lesson(entry.id) for entry in Catalog(runtime).list_lessons(None))
    known = {
        (lesson.workspace, canonical(text)) for lesson in lessons for text in (lesson.correction, lesson.rule)
    }
    return [
        c for c in found if known.isdisjoint((place, canonical(c.text)) for place in (c.workspace, GLOBAL))
    ]


def corrections_among(
    turns: Iterable[Turn],
    encoder: Callable[[], Encoder],
    workspace: str | None = None,
    progress: Progress = no_progress,
) -> list[Correction]:
    # Imported here because scikit-learn takes over a second to load.
    from morrow_tui.projects.rulefiles.correction_judge import fitted_judge

    judge = fitted_judge()
    found: dict[tuple[str, str], Correction] = {}
    for turn, prompt, candidate in _candidates(turns, progress):
        score = judge.glance(candidate.evidence) if candidate.evidence else math.inf
        if score > _WORTH_JUDGING and any(map(str.isalnum, candidate.text)):
            place = _project_of(turn.cwd) if workspace is None else workspace
            new = Correction(candidate.text, place, candidate.evidence, score)
            found.setdefault((place, canonical(new.text)), new).add(turn, prompt)
        if len(found) > 2 * MAX_KEPT:
            found = {(c.workspace, canonical(c.text)): c for c in _best(found.values())}
    best = _best(found.values())
    if doubtful := [correction for correction in best if correction.evidence]:
        progress("Judging the likeliest", 0, 0)
        for correction, score in zip(
            doubtful, judge.weigh([c.evidence for c in doubtful], encoder()), strict=True
        ):
            correction.score = score
    return _best(correction for correction in best if correction.score > _LIKELY)


def save_corrections(runtime: Runtime, chosen: Sequence[Correction]) -> list[str]:
    ids = []
    for correction in chosen:
        always = has_no_trigger(correction.text)
        examples = [Example(correction.prompt, True, ORIGIN)] if correction.prompt and not always else []
        draft = Drafts(runtime).create_draft(
            correction.text,
            origin=ORIGIN,
            workspace=correction.workspace,
            always=always,
            examples=examples,
        )
        ids.append(draft.id)
    return ids


def _noticing_other_languages(turns: Iterable[Turn], warn: Callable[[str], None]) -> Iterator[Turn]:
    """The judge knows English only, so silence about the rest would be mistaken for "no corrections"."""
    count, latest, previous = 0, deque[str](maxlen=_FOREIGN_SHOWN), None
    for turn in turns:
        if turn.role == "user" and _is_not_english(text := without_injections(turn.text)):
            count += 1
            if previous == turn.conversation:
                latest.append(f"“{one_line(text, 60)}”")
        previous = turn.conversation
        yield turn
    if count:
        such_as = f", such as {', '.join(latest)}" if latest else ""
        warn(
            f"Not in English, so any correction there may be missed: {counted(count, 'message')}{such_as}. "
            "`morrow teach` takes a correction in any language."
        )


def _is_not_english(text: str) -> bool:
    """A short reply may be mostly a tool's name, with too few other words to go by."""
    is_short = len(text) <= _MAX_PROMPT and not text.isascii()
    return looks_foreign(text) or (
        is_short and looks_foreign(re.sub(r"[!-~]+", " ", text)) and not cues.is_request(text)
    )


def _candidates(turns: Iterable[Turn], progress: Progress) -> Iterator[tuple[Turn, str, Candidate]]:
    """Each with the turn that it was said in, and the user's message before that."""
    conversation, prompt, has_begun = None, "", False
    for count, turn in enumerate(turns):
        if count % 2000 == 0:
            progress(f"Read {count:,} messages", count, 0)
        if turn.conversation != conversation:
            conversation, prompt, has_begun = turn.conversation, "", False
        if turn.role == "user":
            paragraphs = own_paragraphs(turn.text)
            is_whole = paragraphs == [without_injections(turn.text).strip()]
            for paragraph in paragraphs:
                if paragraph[: len(_MARK)].lower() == _MARK:
                    yield turn, prompt, Candidate(paragraph[len(_MARK) :].strip(), "")
                # An agent that has only called tools has answered too, though it left no turn.
                elif candidate := candidate_in(paragraph, answers_assistant=has_begun, is_whole=is_whole):
                    yield turn, prompt, candidate
            prompt = turn.text
        has_begun = True


def _local_encoder(runtime: Runtime) -> Encoder:
    """Never a server's: old chats must not leave the machine."""
    if runtime.settings.encoder.partition(":")[0] in ("builtin", "folder"):
        return runtime.encoder()
    return open_encoder(Settings(), progress=runtime.progress)


def _best(corrections: Iterable[Correction]) -> list[Correction]:
    return sorted(corrections, key=lambda correction: (-correction.times, -correction.score))[:MAX_KEPT]


def _project_of(folder: str) -> str:
    place = workspaces.normalise(folder)
    return main_root(place) if os.path.isabs(place) else place
