"""Past chats: the user's corrections are found on this machine, and those that they pick go to the writer."""

import math
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.tool_calls import read_call
from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import source_name
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import canonical, counted, one_line
from morrow_tui.domain import GLOBAL, Draft, Example, Lesson
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import example_line, examples_of
from morrow_tui.guards.project import Project
from morrow_tui.language import cues
from morrow_tui.language.corrections import refers_back
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.review import Reviewer
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.projects.rulefiles.batches import MAX_PIECE_BYTES, Piece, tried, write_in_batches
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import main_root
from morrow_tui.selection.injection import without_injections
from morrow_tui.store import passages
from morrow_tui.transcripts import CallMade, ChatStep, Turn, read_steps

if TYPE_CHECKING:
    from morrow_tui.lessons.writer.proposal import ProposedLesson
    from morrow_tui.models.encoder import Encoder

ORIGIN = "transcript"
BRIEF = (
    "In place of one correction, here are numbered messages from the user's past chats, each after what had just "
    "happened. Give a lesson only where the user objects to the assistant's way of working and would want it "
    "otherwise from then on, even if they put it as a question. A fix for one task, a change of plan, a bug report "
    "or a new request gives none, and most are such. Where a guard can tell, it must stop what they objected to. "
    "Give a rule once, though several messages may ask for it."
)
MAX_KEPT, OFFERED = 3_000, 50
_WORTH_JUDGING, _WORTH_SENDING, _LIKELY = -3.0, -2.0, -0.3
"""Log-odds."""
_MARK = "morrow:"
_LASTING = re.compile(
    r"(?i)\b(?:from (?:now|here) on|going forward|in (?:the )?future|always|never|whenever|every time)\b"
)
_MAX_PROMPT, _MAX_COUNTED, _FOREIGN_SHOWN = 500, 99, 3
_STEPS_SHOWN, _LINE_SHOWN = 10, 300


@dataclass
class Correction:
    text: str
    workspace: str
    message: str
    """The paragraph that it stands in."""
    score: float
    occasion: tuple[str, ...] = ()
    """What had just happened, in the lines that `guards.cases` reads."""
    rejects: bool = False
    """It was typed while turning down the last call of those."""
    prompt: str = ""
    """The request that the assistant had got wrong, if it can serve as an example."""
    said_at: set[object] = field(default_factory=set)

    @property
    def times(self) -> int:
        return len(self.said_at)

    @property
    def stands_alone(self) -> bool:
        return not refers_back(self.text)

    @property
    def key(self) -> str:
        return canonical(self.text)


class PastChats:
    """`find` saves and sends nothing, and `keep` makes drafts."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._open: dict[str, list[Correction]] = {}
        self._searching = threading.Lock()

    def find(
        self,
        paths: Sequence[str | os.PathLike[str]] = (),
        *,
        workspace: str | None = None,
        widely: bool = False,
        warn: Callable[[str], None] = lambda warning: None,
        progress: Progress = no_progress,
    ) -> list[Correction]:
        """Those that have not been dealt with: the most repeated first, then the likeliest.

        With no `paths`, in Claude Code's and Codex's own transcripts. Without a `workspace`, each belongs to the
        project that it was said in, or else is global. `widely` is for a large writer, which drops the wrong ones.
        """
        paths = paths or _own_transcripts()
        steps = chain.from_iterable(
            read_steps(p, skipped=lambda error: warn(f"Skipped: {error}")) for p in paths
        )
        if (first := next(steps, None)) is None:
            raise InputError(f"{source_name(paths[0])} holds no messages.")
        chosen = None if workspace is None else workspaces.normalise(workspace)
        found = self._judged(_noticing_other_languages(chain([first], steps), warn), chosen, progress)
        least = _WORTH_SENDING if widely else _LIKELY
        return self._unread([each for each in found if each.score > least or (widely and each.rejects)])

    def of_project(self, project: str, *, afresh: bool) -> list[Correction]:
        """For a writer that asks batch by batch: the likeliest of one project's, which are searched for once."""
        with self._searching:
            if project not in self._open or (afresh and not self._open[project]):
                found = self.find(widely=True)
                self._open[project] = [each for each in found if each.workspace == project][:OFFERED]
            self._open[project] = self._unread(self._open[project])
            return self._open[project]

    def _unread(self, found: Sequence[Correction]) -> list[Correction]:
        catalog = Catalog(self._runtime)
        lessons = (catalog.get_lesson(entry.id) for entry in catalog.list_lessons(None))
        known = {(n.workspace, canonical(text)) for n in lessons for text in (n.correction, n.rule)}
        with self._runtime.store.read() as connection:
            return [
                each
                for each in found
                if known.isdisjoint((place, each.key) for place in (each.workspace, GLOBAL))
                and not passages.reading(connection, each.workspace, each.key)
            ]

    def keep(
        self,
        chosen: Sequence[Correction],
        *,
        writer: str = "",
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> tuple[list[str], list[str]]:
        """The new drafts' ids, and why any are left. With no large writer, only those that stand alone are kept."""
        before, problems = {draft.id for draft in self.drafts()}, []
        if model := Teacher(self._runtime).large_writer(writer):
            problems = write_in_batches(model, BRIEF, self.pieces(chosen), progress, cancel)
        else:
            for correction in chosen:
                self._as_typed(correction)
        return [draft.id for draft in self.drafts() if draft.id not in before], problems

    def drafts(self, workspace: str | None = None) -> list[Draft]:
        return [draft for draft in Catalog(self._runtime).list_drafts(workspace) if draft.origin == ORIGIN]

    def pieces(self, chosen: Sequence[Correction]) -> list[Piece]:
        pieces = []
        for each in sorted(chosen, key=lambda each: each.workspace):
            said = "The user rejected that call and said" if each.rejects else "The user said"
            text = "\n".join([*each.occasion, f"{said}: {each.message}"])
            take, give_up = partial(self._take, each), partial(self._give_up, each)
            pieces.append(Piece(each.key, each.workspace, "Messages", text, take, give_up))
        return pieces

    def _draft(self, correction: Correction) -> Draft:
        examples = [Example(correction.prompt, True, ORIGIN, pinned=True)] if correction.prompt else []
        return Drafts(self._runtime).create_draft(
            correction.text,
            origin=ORIGIN,
            workspace=correction.workspace,
            examples=examples,
            occasion=correction.occasion,
        )

    def _as_typed(self, correction: Correction) -> None:
        if correction.stands_alone:
            self._draft(correction)

    def _take(self, correction: Correction, proposed: "list[ProposedLesson]", writer: str) -> list[str]:
        waiting = {canonical(draft.lesson.rule) for draft in self.drafts(correction.workspace)}
        repeat_of = Reviewer(self._runtime).repeat_of
        new = [
            n
            for n in proposed
            if not (canonical(n.rule) in waiting or repeat_of(n.rule, correction.workspace))
        ]
        if new:
            asked = self._draft(correction)
            # The message is no rule, so nothing is read from its words or kept of them.
            bare = Lesson(asked.id, "", "", workspace=asked.lesson.workspace, examples=asked.lesson.examples)
            offended = correction.rejects or not correction.stands_alone
            _, failures = tried(self._runtime, replace(asked, lesson=bare), new, writer, offended=offended)
            if failures:
                return failures
        self._note_read(correction, gave_lessons=bool(new))
        return []

    def _give_up(self, correction: Correction) -> None:
        self._as_typed(correction)
        self._note_read(correction, gave_lessons=correction.stands_alone)

    def _note_read(self, correction: Correction, *, gave_lessons: bool) -> None:
        with self._runtime.store.write() as db:
            passages.put_reading(
                db, correction.workspace, correction.key, passages.PassageReading(gave_lessons, True)
            )

    def _judged(
        self, steps: Iterable[ChatStep], workspace: str | None, progress: Progress
    ) -> list[Correction]:
        # Imported here because scikit-learn takes over a second to load.
        from morrow_tui.projects.rulefiles.corrections import fitted_judge, own_paragraphs

        judge, found = fitted_judge(), dict[tuple[str, str], Correction]()
        for turn, before in _messages(steps, progress):
            for paragraph in own_paragraphs(turn.text):
                is_marked = paragraph[: len(_MARK)].lower() == _MARK
                if not (before or is_marked or _LASTING.search(paragraph)):
                    continue  # A first message has nothing to correct.
                text = paragraph[len(_MARK) :].strip() if is_marked else judge.excerpt(paragraph)
                score = math.inf if is_marked else judge.glance(text)
                if len(text.split()) < 2 or not (score > _WORTH_JUDGING or turn.rejects):
                    continue
                place = _project_of(turn.cwd) if workspace is None else workspace
                if (place, canonical(text)) not in found:
                    new = Correction(text, place, paragraph, score, _occasion(before), bool(turn.rejects))
                    new.prompt = _request_in(before, text)
                    found[place, new.key] = new
                said_at = found[place, canonical(text)].said_at
                if (
                    len(said_at) < _MAX_COUNTED
                ):  # A resumed conversation repeats its past, with the same times.
                    said_at.add(turn.time or (turn.conversation, turn.line))
            if len(found) > 2 * MAX_KEPT:
                found = {(each.workspace, each.key): each for each in _best(found.values())}
        best = _best(found.values())
        if doubtful := [each for each in best if each.score < math.inf]:
            progress("Judging the likeliest", 0, 0)
            for each, score in zip(
                doubtful, judge.weigh([c.text for c in doubtful], self._encoder()), strict=True
            ):
                each.score = score
        return _best(best)

    def _encoder(self) -> "Encoder":
        """Never a server's: the search must not send a chat anywhere."""
        from morrow_tui.models.encoders.specs import open_encoder

        runtime = self._runtime
        if runtime.settings.encoder.partition(":")[0] in ("builtin", "folder"):
            return runtime.encoder()
        return open_encoder(Settings(), download=runtime.may_download, progress=runtime.progress)


def _own_transcripts() -> list[Path]:
    places = {"claude-code": "projects", "codex": "sessions"}
    folders = [HOSTS[host].own_folder() / name for host, name in places.items()]
    return [folder for folder in folders if folder.is_dir() and any(folder.rglob("*.jsonl"))] or folders[:1]


def _messages(steps: Iterable[ChatStep], progress: Progress) -> Iterator[tuple[Turn, list[Turn | CallMade]]]:
    """Each of the user's, with their message before it and the last things that the assistant did."""
    count = 0
    for _, own in groupby(steps, key=lambda step: step.conversation):
        asked, done = list[Turn](), deque[Turn | CallMade](maxlen=_STEPS_SHOWN)
        for step in own:
            if count % 2000 == 0:
                progress(f"Read {count:,} messages", count, 0)
            count += 1
            if isinstance(step, Turn) and step.role == "user":
                yield step, [*asked, *done]
                if done and not step.rejects:
                    done.clear()
                asked = [step]
            elif isinstance(step, Turn | CallMade):
                done.append(step)


def _occasion(before: Sequence[Turn | CallMade]) -> tuple[str, ...]:
    lines, project = [], Project()
    for step in before:
        if isinstance(step, CallMade):
            examples = examples_of(Actions(read_call(step.tool, step.arguments, step.cwd), project))
            failed = "failed " * (step.succeeded is False and not step.refused)
            lines += [f"{failed}{example_line(example)}"[: 2 * _LINE_SHOWN] for example in examples[-2:]]
        elif step.role == "user" or step is before[-1]:
            said = one_line(without_injections(step.text), _LINE_SHOWN)
            lines.append(f"{'user' if step.role == 'user' else 'reply'}: {said}")
    while len("".join(lines).encode()) > MAX_PIECE_BYTES // 2:
        del lines[0]
    return tuple(lines)


def _request_in(before: Sequence[Turn | CallMade], correction: str) -> str:
    asked = (step.text for step in before if isinstance(step, Turn) and step.role == "user")
    prompt = without_injections(next(asked, ""))
    is_request = len(prompt) <= _MAX_PROMPT and cues.content_words(prompt) >= 2 and cues.is_request(prompt)
    return prompt if is_request and canonical(correction) not in canonical(prompt) else ""


def _noticing_other_languages(turns: Iterable[ChatStep], warn: Callable[[str], None]) -> Iterator[ChatStep]:
    """The judge knows English only, so silence about the rest would be mistaken for "no corrections"."""
    count, latest, previous = 0, deque[str](maxlen=_FOREIGN_SHOWN), None
    for turn in turns:
        if (
            isinstance(turn, Turn)
            and turn.role == "user"
            and _is_not_english(text := without_injections(turn.text))
        ):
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


def _best(corrections: Iterable[Correction]) -> list[Correction]:
    return sorted(corrections, key=lambda correction: (-correction.times, -correction.score))[:MAX_KEPT]


def _project_of(folder: str) -> str:
    place = workspaces.normalise(folder)
    return main_root(place) if os.path.isabs(place) else place
