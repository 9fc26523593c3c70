"""`Morrow`: the core, with the documented methods that are supported for good."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import DEFAULT_BUDGET, Connection, Profile, Settings
from morrow_tui.core import Core
from morrow_tui.domain import Entry, Example, FactState, GuardExample, Status, StoredFact
from morrow_tui.guards.describing import Enforcement, describe, enforcement
from morrow_tui.lessons.approval import Outcome

if TYPE_CHECKING:
    from morrow_tui.guards.verdicts import Verdict

_CAUSE = "python"


@dataclass(frozen=True)
class Selection:
    selected: list[str]
    """The ids of the lessons that apply, best first."""
    scores: dict[str, float]
    text: str
    """What to give the model. Empty when nothing applies."""
    left_out: list[str]
    """Selected lessons that did not fit the budget."""
    warnings: list[str]


@dataclass(frozen=True)
class Lesson:
    id: str
    rule: str
    when: str
    status: Status
    weak: bool
    reasons: tuple[str, ...] = ()
    """From teaching, feedback or import: why the gates refused the change, or else why the lesson is weak."""
    refused: bool = False
    guards: tuple[str, ...] = ()
    """What it does about tool calls and replies, in plain words."""
    enforcement: Enforcement = "not enforced"


@dataclass(frozen=True)
class Check:
    stopped: bool
    """Whether a guard denies it or leaves it to the user."""
    effects: dict[str, str]
    """By lesson id, strongest first: `deny`, `ask`, `hold` or `remind`."""
    reason: str
    """Why it is stopped, for the model. Empty if it is not."""


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    state: FactState
    date: str = ""
    score: float | None = None
    """From recall: 0 to 1."""


def _fact(stored: StoredFact) -> Fact:
    return Fact(stored.id, stored.text, stored.state, stored.date)


def _lesson(entry: Entry, reasons: tuple[str, ...] = (), refused: bool = False) -> Lesson:
    return Lesson(
        entry.id,
        entry.rule,
        entry.when,
        entry.status,
        entry.weak,
        reasons,
        refused,
        tuple(describe(entry)),
        enforcement(entry),
    )


def _check(verdict: "Verdict") -> Check:
    effects: dict[str, str] = {found.lesson.id: found.effect for found in verdict.findings}
    return Check(bool(verdict.stops), effects, verdict.reason)


class Morrow(Core):
    """A store of lessons and facts, as one workspace sees it. Safe to share between threads."""

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        workspace: str | os.PathLike[str] | None = None,
        settings: Settings | None = None,
        download: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        """`workspace` is the one that the documented methods see. The parts are each told theirs."""
        super().__init__(db, settings=settings, download=download, progress=progress)
        self._workspace = workspaces.normalise(workspace)

    def select(
        self,
        prompt: str,
        *,
        history: Sequence[Mapping[str, Any]] = (),
        profile: Profile = "precise",
        budget: int = DEFAULT_BUDGET,
    ) -> Selection:
        """`history` is the chat's earlier messages, and `budget` counts characters."""
        self.approver.finish_few_heads(self._workspace)
        briefing = self.briefer.brief(
            prompt,
            Connection(profile, budget),
            source=_CAUSE,
            history=history,
            workspace=self._workspace,
            preview=True,
        )
        found, injection = briefing.selection, briefing.injection
        left_out = [*injection.left_out, *briefing.held_back]
        return Selection(briefing.selected, dict(found.scores), injection.text, left_out, [*found.warnings])

    def lessons(self) -> list[Lesson]:
        entries = self.catalog.list_lessons(self._workspace)
        return [*map(_lesson, entries)]

    def check_call(self, command: str = "", *, path: str | os.PathLike[str] = "", added: str = "") -> Check:
        """What the guards say to a shell command, or to an edit of `path` that adds text. Nothing is run."""

        if bool(command) == bool(os.fspath(path)):
            raise InputError("Give either a command or a path.")
        call = GuardExample("command" if command else "text", command or added, True, os.fspath(path))
        return _check(self.guards.try_example(call, self._workspace))

    def check_reply(self, reply: str, *, prompt: str = "") -> Check:
        """A lesson that applies to some prompts only checks the reply if it fires on `prompt`."""

        self.approver.finish_few_heads(self._workspace)
        fired = (
            [rule.id for rule in self.selector.select(prompt, workspace=self._workspace).sure]
            if prompt
            else []
        )
        return _check(self.guards.judge_reply(reply, self._workspace, fired=fired))

    def teach(
        self,
        correction: str,
        *,
        positives: Sequence[str] = (),
        negatives: Sequence[str] = (),
        approve: bool = True,
    ) -> Lesson:
        """Without `positives`, the configured writer writes the lesson. A refused lesson stays a draft.

        A correction that holds two rules makes two lessons, of which the first is returned.
        """
        if isinstance(positives, str) or isinstance(negatives, str):
            raise InputError("`positives` and `negatives` are lists of prompts, not single strings.")
        examples = [
            Example(text, side) for side, texts in ((True, positives), (False, negatives)) for text in texts
        ]
        drafts = self.teacher.teach(correction, origin=_CAUSE, workspace=self._workspace, examples=examples)
        ids = [draft.id for draft in drafts]
        return self._described(ids, self.teacher.approve(ids, cause=_CAUSE) if approve else [])[0]

    def feedback(
        self, lesson_id: str, prompt: str, *, should_fire: bool, history: Sequence[Mapping[str, Any]] = ()
    ) -> Lesson:
        from morrow_tui.selection.live import previous_turn

        outcome = self.approver.give_feedback(
            self._id(lesson_id),
            prompt,
            should_fire=should_fire,
            previous=previous_turn(history),
            cause=_CAUSE,
        )
        return self._described([outcome.id], [outcome])[0]

    def import_pack(self, path: str | os.PathLike[str], *, force: bool = False) -> list[Lesson]:

        result = self.packs.import_pack(Path(path), workspace=self._workspace, force=force, cause=_CAUSE)
        return self._described(
            [outcome.id for outcome in result.outcomes] + result.unchanged, result.outcomes
        )

    def pause(self, lesson_id: str) -> None:
        self.catalog.set_paused(self._id(lesson_id), True, cause=_CAUSE)

    def resume(self, lesson_id: str) -> None:
        self.catalog.set_paused(self._id(lesson_id), False, cause=_CAUSE)

    def erase(self, lesson_id: str) -> None:
        """Raises StoreError if a reader kept the bytes from being cleared. The lesson is gone even so."""
        from morrow_tui.erasure.eraser import BLOCKED

        if not self.eraser.erase(self._id(lesson_id), cause=_CAUSE).scrubbed:
            raise StoreError(BLOCKED)

    def remember(self, text: str, *, date: str = "") -> Fact:
        """Save an approved fact, as of today or of `date`. A repeat is merged, and an outdated fact replaced."""
        return _fact(self.memory.remember(text, date=date, workspace=self._workspace, cause=_CAUSE).fact)

    def distil(self, transcript: str | os.PathLike[str], *, model: str | None = None) -> list[Fact]:
        """The newly proposed facts. `model` is a spec such as `ollama:llama3.2`; by default, the writer."""
        opened = self.memory.open_model(model)
        result = self.memory.distil(transcript, opened, workspace=self._workspace, cause=_CAUSE)
        return [*map(_fact, result.new.values())]

    def recall(self, question: str, *, limit: int = 5, approved_only: bool = True) -> list[Fact]:
        """Best first, and empty to abstain. Without `approved_only`, also proposed facts and source turns."""
        found = self.memory.recall(
            question, workspace=self._workspace, limit=limit, approved_only=approved_only
        )
        return [Fact(fact.id, fact.text, fact.state, fact.date, fact.score) for fact in found]

    def facts(self) -> list[Fact]:
        return [*map(_fact, self.memory.facts(self._workspace))]

    def approve_fact(self, fact_id: str) -> None:
        self.memory.approve([fact_id], workspace=self._workspace, cause=_CAUSE)

    def erase_fact(self, fact_id: str) -> None:
        """Raises StoreError as `erase` does."""
        from morrow_tui.erasure.eraser import BLOCKED

        if not self.fact_eraser.erase([fact_id], workspace=self._workspace, cause=_CAUSE).scrubbed:
            raise StoreError(BLOCKED)

    def notebook(self) -> str:
        """The user's own current facts, approved or not, within the `notebook_budget` setting."""
        return self.memory.notebook(self._workspace)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _id(self, given: str) -> str:
        return self.catalog.id_in_sight(given, self._workspace)

    def _described(self, lesson_ids: Sequence[str], outcomes: Sequence[Outcome]) -> list[Lesson]:
        listed = {entry.id: entry for entry in self.catalog.list_lessons(None)}
        gates = {outcome.id: (outcome.report.reasons, not outcome.passed) for outcome in outcomes}
        entries = [listed[lesson_id] for lesson_id in lesson_ids if lesson_id in listed]
        return [_lesson(entry, *gates.get(entry.id, ((), False))) for entry in entries]


@contextmanager
def throwaway_morrow() -> Iterator[Morrow]:
    """An empty store that is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="morrow-demo-", ignore_cleanup_errors=True) as folder,
        Morrow(Path(folder) / "lessons.db") as morrow,
    ):
        yield morrow
