"""The public Python API. It is kept small, since every name here is supported for good."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.settings import DEFAULT_BUDGET, Connection, Profile
from morrow_tui.domain import Entry, Example, FactState, GuardExample, Status, StoredFact
from morrow_tui.service.lessons import catalog
from morrow_tui.service.lessons.commit import Outcome
from morrow_tui.service.prompts.briefing import brief
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.guards.describing import describe

if TYPE_CHECKING:
    from morrow_tui.service.guards.judging import Verdict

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
        entry.id, entry.rule, entry.when, entry.status, entry.weak, reasons, refused, tuple(describe(entry))
    )


def _check(verdict: "Verdict") -> Check:
    effects: dict[str, str] = {found.lesson.id: found.effect or "remind" for found in verdict.findings}
    return Check(bool(verdict.stops), effects, verdict.reason)


class Morrow:
    """A store of lessons and facts, as one workspace sees it. Safe to share between threads."""

    def __init__(
        self, db: str | os.PathLike[str] | None = None, *, workspace: str | os.PathLike[str] | None = None
    ) -> None:
        self._runtime = Runtime(db)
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
        briefing = brief(
            self._runtime,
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
        entries = catalog.list_lessons(self._runtime, self._workspace)
        return [*map(_lesson, entries)]

    def check_call(self, command: str = "", *, path: str | os.PathLike[str] = "", added: str = "") -> Check:
        """What the guards say to a shell command, or to an edit of `path` that adds text. Nothing is run."""
        from morrow_tui.service.guards.trying import try_example

        if bool(command) == bool(os.fspath(path)):
            raise InputError("Give either a command or a path.")
        call = GuardExample("command" if command else "text", command or added, True, os.fspath(path))
        return _check(try_example(self._runtime, call, self._workspace))

    def check_reply(self, reply: str, *, prompt: str = "") -> Check:
        """A lesson that applies to some prompts only checks the reply if it fires on `prompt`."""
        from morrow_tui.service.guards.judging import judge_reply

        fired = self.select(prompt).selected if prompt else []
        return _check(judge_reply(self._runtime, reply, self._workspace, fired=fired))

    def teach(
        self,
        correction: str,
        *,
        positives: Sequence[str] = (),
        negatives: Sequence[str] = (),
        approve: bool = True,
    ) -> Lesson:
        """Without `positives`, the configured writer supplies the examples. A refused lesson stays a draft."""
        from morrow_tui.service.lessons import approval, draft_editor, draft_writer

        if isinstance(positives, str) or isinstance(negatives, str):
            raise InputError("`positives` and `negatives` are lists of prompts, not single strings.")
        examples = [
            Example(text, side) for side, texts in ((True, positives), (False, negatives)) for text in texts
        ]
        draft = draft_editor.create_draft(
            self._runtime,
            correction,
            origin=_CAUSE,
            workspace=self._workspace,
            examples=examples,
            written=bool(positives),
        )
        if not draft.written:
            draft_writer.write_draft(self._runtime, draft.id)
        outcomes = approval.approve(self._runtime, [draft.id], cause=_CAUSE) if approve else []
        return self._described([draft.id], outcomes)[0]

    def feedback(
        self, lesson_id: str, prompt: str, *, should_fire: bool, history: Sequence[Mapping[str, Any]] = ()
    ) -> Lesson:
        from morrow_tui.select.selection import previous_turn
        from morrow_tui.service.lessons.approval import give_feedback

        outcome = give_feedback(
            self._runtime,
            self._id(lesson_id),
            prompt,
            should_fire=should_fire,
            previous=previous_turn(history),
            cause=_CAUSE,
        )
        return self._described([outcome.id], [outcome])[0]

    def import_pack(self, path: str | os.PathLike[str], *, force: bool = False) -> list[Lesson]:
        from morrow_tui.service.lessons.packs import import_pack

        result = import_pack(self._runtime, Path(path), workspace=self._workspace, force=force, cause=_CAUSE)
        return self._described(
            [outcome.id for outcome in result.outcomes] + result.unchanged, result.outcomes
        )

    def pause(self, lesson_id: str) -> None:
        catalog.set_paused(self._runtime, self._id(lesson_id), True, cause=_CAUSE)

    def resume(self, lesson_id: str) -> None:
        catalog.set_paused(self._runtime, self._id(lesson_id), False, cause=_CAUSE)

    def erase(self, lesson_id: str) -> None:
        """Raises StoreError if a reader kept the bytes from being cleared. The lesson is gone even so."""
        from morrow_tui.service.lessons import erasure

        if not erasure.erase(self._runtime, self._id(lesson_id), cause=_CAUSE).scrubbed:
            raise StoreError(erasure.BLOCKED)

    def remember(self, text: str) -> Fact:
        """Save an approved fact. A repeat is merged, and an outdated fact replaced."""
        from morrow_tui.service.facts.keeping import remember

        return _fact(remember(self._runtime, text, workspace=self._workspace, cause=_CAUSE).fact)

    def distil(self, transcript: str | os.PathLike[str], *, model: str | None = None) -> list[Fact]:
        """The newly proposed facts. `model` is a spec such as `ollama:llama3.2`; by default, the writer."""
        from morrow_tui.service.facts.distilling import configured_model, distil

        opened = configured_model(self._runtime.settings, model)
        result = distil(self._runtime, transcript, opened, workspace=self._workspace, cause=_CAUSE)
        return [*map(_fact, result.new.values())]

    def recall(self, question: str, *, limit: int = 5, approved_only: bool = True) -> list[Fact]:
        """Best first, and empty to abstain. Without `approved_only`, also proposed facts and source turns."""
        from morrow_tui.service.facts import recall

        found = recall(
            self._runtime, question, workspace=self._workspace, limit=limit, approved_only=approved_only
        )
        return [Fact(fact.id, fact.text, fact.state, fact.date, fact.score) for fact in found]

    def facts(self) -> list[Fact]:
        from morrow_tui.service.facts.browsing import list_facts

        return [*map(_fact, list_facts(self._runtime, self._workspace))]

    def approve_fact(self, fact_id: str) -> None:
        from morrow_tui.service.facts.keeping import approve

        approve(self._runtime, [fact_id], workspace=self._workspace, cause=_CAUSE)

    def erase_fact(self, fact_id: str) -> None:
        """Raises StoreError as `erase` does."""
        from morrow_tui.service.facts.erasing import erase
        from morrow_tui.service.lessons.erasure import BLOCKED

        if not erase(self._runtime, [fact_id], workspace=self._workspace, cause=_CAUSE).scrubbed:
            raise StoreError(BLOCKED)

    def notebook(self) -> str:
        """The user's own current facts, approved or not, within the `notebook_budget` setting."""
        from morrow_tui.service.facts.browsing import notebook

        return notebook(self._runtime, self._workspace)

    def close(self) -> None:
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _id(self, given: str) -> str:
        return catalog.id_in_sight(self._runtime, given, self._workspace)

    def _described(self, lesson_ids: Sequence[str], outcomes: Sequence[Outcome]) -> list[Lesson]:
        listed = {entry.id: entry for entry in catalog.list_lessons(self._runtime, None)}
        gates = {outcome.id: (outcome.report.reasons, not outcome.passed) for outcome in outcomes}
        entries = [listed[lesson_id] for lesson_id in lesson_ids if lesson_id in listed]
        return [_lesson(entry, *gates.get(entry.id, ((), False))) for entry in entries]
