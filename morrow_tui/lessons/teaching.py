"""The way from a correction to a draft that is ready to approve."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from morrow_tui.common.errors import InputError, ModelError, MorrowError, NotFoundError
from morrow_tui.common.invisible import visible
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.settings import save_settings
from morrow_tui.common.text import canonical, one_line
from morrow_tui.domain import BANK, GLOBAL, Draft, Example, Lesson, Status
from morrow_tui.language.triggers import has_no_trigger
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.approval import Approver, Outcome
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.matching import (
    Match,
    Trigger,
    fitting_situations,
    rank_situations,
    stops_calls,
    suggest_trigger,
)
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts, checked_text
from morrow_tui.lessons.examples import identity, with_written
from morrow_tui.lessons.review import Reviewer
from morrow_tui.lessons.triggers import Triggers, chosen_ids
from morrow_tui.lessons.writer.synthesis import rewrite_correction, write_examples
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.json_reply import UnusableReplyError
from morrow_tui.models.providers import is_large, open_chat_model
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.selection.live import previous_turn
from morrow_tui.selection.views import views_of

if TYPE_CHECKING:
    from morrow_tui.models.discovery import ModelChoice

NOTHING_FITS = (
    "Nothing in the bank fits, so it has only its own words. Add a few prompts on which it should fire."
)
_EXHAUSTED = "The bank has nothing more that fits. Widen it, add examples, or choose a model to write them."
_APPROVED_UNSEEN = ("rules", "hook")
"""The user approves these without seeing the writer's work, so they keep their wording and its guards only hold."""
_ENOUGH = 8
_SEEDS = 4

ORIGIN = "hook"

ORIGIN = "mcp"
MAX_WAITING = 50
_ENOUGH_POSITIVES = 4


@dataclass(frozen=True)
class Proposal:
    id: str
    status: Status
    new: bool


State = Literal["unwritten", "refused", "ready"]


@dataclass(frozen=True)
class Approval:
    outcomes: Sequence[Outcome]
    held_back: Sequence[str] = ()
    """Drafts with a conflict or a warning that the user should see first."""


class Teacher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._approver = Approver(runtime)
        self._catalog = Catalog(runtime)
        self._drafts = Drafts(runtime)
        self._reviewer = Reviewer(runtime)
        self._triggers = Triggers(runtime)
        self._scopes = Scopes(runtime)

    def writer_choices(self) -> "list[ModelChoice]":
        """What is at hand, for the first-run picker. The bank is always there."""
        from morrow_tui.models.discovery import ModelChoice, find_models

        bank = ModelChoice(BANK, "No model: the built-in example bank", False, False)
        return [*find_models(self._runtime.settings), bank]

    def choose_writer(self, spec: str) -> None:
        if spec != BANK:
            open_chat_model(spec, self._runtime.settings)
        save_settings({"writer": spec})

    def current_writer(self) -> str:
        """Until the user chooses, the bank: nothing leaves the machine."""
        return self._runtime.settings.writer or BANK

    def write_draft(
        self,
        draft_id: str,
        *,
        writer: str = "",
        more: bool = False,
        conditional: bool = False,
        on_change: Callable[[Draft], None] = lambda draft: None,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Draft:
        """Word the rule and write its examples, saving each as it comes. After a failure or a cancel, call again.

        `more` makes a further attempt: the held-out examples join the training ones, and fresh ones judge it.
        `conditional` keeps a rule that seems meant for every reply from becoming always-on.
        """
        spec = writer or self.current_writer()
        model = None if spec == BANK else open_chat_model(spec, self._runtime.settings)

        def save(change: Callable[[Draft], Draft]) -> Draft:
            on_change(saved := self._drafts.update_draft(draft_id, change))
            return saved

        draft = save(lambda d: replace(d, writer=spec, notes=()))
        untouched = draft.lesson.rule == draft.lesson.correction and draft.origin not in _APPROVED_UNSEEN
        if model and untouched and not more and not draft.written:
            progress("Wording the rule", 0, 0)
            draft = save(_rewording(model, draft.lesson, conditional, cancel))
        trigger = Trigger(always=True)
        if more or not draft.lesson.always:
            open_to_all = not (conditional or more or draft.written or draft.origin == "rules")
            trigger = self._suggested(
                draft.lesson, open_to_all and not (model and is_large(spec, model.hosted))
            )
        if trigger.always:
            save(_guarding(model, draft, cancel))
            return save(lambda d: replace(d, written=True, lesson=replace(d.lesson, always=True)))
        stop_if_cancelled(cancel)
        if more:
            draft = save(
                lambda d: replace(d, attempts=d.attempts + 1, lesson=edits.with_held_out_released(d.lesson))
            )
        if model:
            written = write_examples(
                model,
                draft.lesson,
                embed=self._runtime.embed,
                seeds=self._seeds(draft.lesson),
                attempt=draft.attempts,
                cancel=cancel,
                progress=progress,
            )
            try:
                for example in written:
                    on_change(
                        self._drafts.edit_lesson(draft_id, partial(edits.with_written, written=[example]))
                    )
            except UnusableReplyError as error:
                note = f"{error} The built-in bank stands in."
                save(lambda d: replace(d, notes=(*d.notes, note)))
        draft = save(_guarding(model, draft, cancel))
        # A small model's positives are too much alike to teach a head alone.
        varied = model and is_large(spec, model.hosted) and len(draft.lesson.texts(positive=True)) >= _ENOUGH
        return save(self._from_bank(draft, replace(trigger, situations=()) if varied else trigger))

    def write_queue(
        self,
        draft_ids: Sequence[str],
        *,
        writer: str = "",
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> dict[str, str]:
        """Write the drafts that still lack examples. Returns the model's error for each one that failed."""
        waiting = [draft_id for draft_id in draft_ids if not self._catalog.get_draft(draft_id).written]
        failures, started = {}, time.monotonic()

        def report(drafts_done: int, label: str, done: int, total: int) -> None:
            share = (drafts_done + (done / total if total else 0)) / len(waiting)
            left = (time.monotonic() - started) * (1 - share) / share if share else 0
            estimate = f"{left / 60:.0f} min" if left > 90 else f"{left:.0f} s"
            progress(
                f"Writing examples, about {estimate} left" if share else label, drafts_done, len(waiting)
            )

        for done, draft_id in enumerate(waiting):
            report(done, "Writing examples", 0, 0)
            try:
                self.write_draft(draft_id, writer=writer, progress=partial(report, done), cancel=cancel)
            except ModelError as error:
                failures[draft_id] = str(error)
        progress("Writing examples", len(waiting), len(waiting))
        return failures

    def match_situations(self, lesson: Lesson) -> list[Match]:
        """All the bank's situations, the best fit first."""
        return rank_situations(lesson, self._runtime.embed, background_of(self._runtime))

    def set_situations(self, draft_id: str, situation_ids: Sequence[str]) -> Draft:
        """Swap the bank's examples for those of other situations. Examples from elsewhere stay."""
        return self._triggers.choose(draft_id, situation_ids)

    def capture(
        self, correction: str, earlier: Sequence[str], place: str, *, everywhere: bool = False
    ) -> Draft:
        """Save a draft, with the last of the `earlier` prompts as a pinned positive. A repeat makes no second one."""
        correction = checked_text(correction, "correction")
        # What is said in one project must not reach the others unasked.
        workspace = GLOBAL if everywhere else self._scopes.workspace_for(place)
        if not (workspace or everywhere):
            raise InputError("The assistant did not say which folder it works in.")
        pinned = [_pinned(earlier)] if earlier else []
        for draft in self._catalog.list_drafts(workspace):
            repeats = canonical(draft.lesson.correction) == canonical(correction)
            if repeats and (draft.origin, draft.lesson.workspace) == (ORIGIN, workspace):
                return self._drafts.add_example(draft.id, pinned[0]) if pinned else draft
        always = has_no_trigger(correction)
        return self._drafts.create_draft(
            correction, origin=ORIGIN, workspace=workspace, always=always, examples=pinned
        )

    def write_captured(self) -> None:
        """Try once for each captured draft, with the writer that the user chose. A failure becomes a note on it."""
        if not self._runtime.store.path.exists():
            return
        with self._writing():
            for draft in self._catalog.list_drafts(None):
                if draft.origin == ORIGIN and not (draft.written or draft.notes):
                    with suppress(NotFoundError):  # Approved or discarded meanwhile.
                        self._write(draft.id)

    def make_live(self, draft_id: str, replacing: str = "") -> None:
        """Finish a draft's examples and put it through the gates. If they refuse, it stays a draft."""
        from morrow_tui.domain import BANK
        from morrow_tui.lessons.approval import Approver

        with self._writing():
            draft = next((d for d in self._catalog.list_drafts(None) if d.id == draft_id), None)
            if draft is None:  # Another process got there first.
                return
            if not draft.written and not draft.notes:
                self._write(draft_id)
            if not self._catalog.get_draft(draft_id).written:  # The user's writer has failed.
                self.write_draft(draft_id, writer=BANK)
            Approver(self._runtime).approve([draft_id], cause=ORIGIN, replacing=replacing)

    def propose(
        self,
        rule: str,
        when: str,
        positives: Sequence[str],
        negatives: Sequence[str],
        *,
        always: bool = False,
        workspace: str = GLOBAL,
    ) -> Proposal:
        """A repeat changes nothing, so that a draft cannot be altered while the user is reading it."""
        rule, when = checked_text(rule, "rule"), visible(when).strip()
        if always and (when or positives or negatives):
            raise InputError("An always-on lesson takes no `when` and no examples.")
        if not always and not (when and positives):
            raise InputError("Give `when` and `positives`, or set `always` for a rule that has no trigger.")
        examples, workspace = _examples(positives, negatives), self._scopes.workspace_for(workspace)
        for entry in self._catalog.list_lessons(workspace):
            if (canonical(entry.rule), canonical(entry.when)) == (canonical(rule), canonical(when)):
                return Proposal(entry.id, entry.status, new=False)
        if sum(draft.origin == ORIGIN for draft in self._catalog.list_drafts(workspace)) >= MAX_WAITING:
            raise InputError(
                f"{MAX_WAITING} proposals are waiting already. The user must review those first."
            )
        draft = self._drafts.create_draft(
            rule,
            origin=ORIGIN,
            workspace=workspace,
            rule=rule,
            when=when,
            always=always,
            examples=examples,
            written=always or sum(example.positive for example in examples) >= _ENOUGH_POSITIVES,
        )
        return Proposal(draft.id, "draft", new=True)

    def write_waiting(
        self, *, progress: Progress = no_progress, cancel: threading.Event | None = None
    ) -> dict[str, str]:
        """Write every draft that lacks examples, going on where an earlier run stopped. Returns errors by draft."""
        while True:
            waiting = [d.id for d in self._catalog.list_drafts(None) if state_of(d) == "unwritten"]
            # A draft that is discarded meanwhile must not end the queue.
            with suppress(NotFoundError):
                return self.write_queue(waiting, progress=progress, cancel=cancel)

    def approve_unless_doubtful(
        self,
        draft_ids: Sequence[str],
        *,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Approval:
        """Approve drafts whose review nobody has seen, except those whose review has something to say."""
        doubtful = []
        for done, draft_id in enumerate(draft_ids):
            stop_if_cancelled(cancel)
            progress("Looking for conflicts", done, len(draft_ids))
            review = self._reviewer.review(draft_id)
            if review.conflicts or review.warnings:
                doubtful.append(draft_id)
        clear = [draft_id for draft_id in draft_ids if draft_id not in doubtful]
        progress("Running the gates", 0, 0)
        return Approval(
            self._approver.approve(clear, cause=cause, progress=progress, cancel=cancel), doubtful
        )

    def _suggested(self, lesson: Lesson, open_to_all: bool) -> Trigger:
        narrowed = (
            lesson.when
            or any(guard.effect == "remind" for guard in lesson.guards)
            or any(not e.pinned for e in lesson.examples)
        )
        may_be_always = open_to_all and not (narrowed or stops_calls(lesson))
        return suggest_trigger(
            lesson, self._runtime.embed, background_of(self._runtime), may_be_always=may_be_always
        )

    def _seeds(self, lesson: Lesson) -> list[str]:
        ranked = self.match_situations(lesson)
        return [
            prompt
            for match in ranked[: len(fitting_situations(ranked))]
            for prompt in match.situation.prompts
        ][:_SEEDS]

    def _from_bank(self, draft: Draft, trigger: Trigger) -> Callable[[Draft], Draft]:
        """A trigger that the draft has already is the user's choice, and stays."""
        held = chosen_ids(draft.lesson)
        ids = held or [*trigger.topics, *trigger.situations]
        filled = draft.lesson if held else self._triggers.with_trigger(draft.lesson, ids)
        added = [example for example in filled.examples if example not in draft.lesson.examples]
        notes = (
            []
            if draft.writer != BANK or (ids and not held) or not filled.has_head
            else [_EXHAUSTED if held else NOTHING_FITS]
        )
        return lambda d: replace(
            d,
            lesson=edits.with_written(replace(d.lesson, topics=filled.topics), added),
            situations=tuple(name for name in ids if name not in filled.topics),
            notes=(*d.notes, *notes),
            written=True,
        )

    def _writing(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(f"{self._runtime.store.path}.writing.lock", mode=0o600)

    def _write(self, draft_id: str) -> None:

        try:
            self.write_draft(draft_id)
        except MorrowError as error:
            note = f"Its examples could not be written. {error}"
            self._drafts.update_draft(draft_id, lambda draft: replace(draft, notes=(*draft.notes, note)))


def _rewording(
    model: ChatModel, lesson: Lesson, conditional: bool, cancel: threading.Event | None
) -> Callable[[Draft], Draft]:
    rewrite = rewrite_correction(model, lesson.correction, cancel=cancel)

    def change(draft: Draft) -> Draft:
        now = draft.lesson
        if (now.rule, now.when, now.always) != (lesson.rule, lesson.when, lesson.always):
            return draft  # The user's own edit, made while the model was thinking, wins.
        always = now.always or (rewrite.always and not (conditional or now.examples or now.when))
        return replace(
            draft,
            lesson=replace(now, rule=rewrite.rule, when=rewrite.when or now.when, always=always),
            notes=rewrite.notes,
        )

    return change


def _guarding(
    model: ChatModel | None, draft: Draft, cancel: threading.Event | None
) -> Callable[[Draft], Draft]:
    """The writer's guards, the first time that a new lesson is written."""
    if model is None or draft.written:
        return lambda d: d
    from morrow_tui.lessons.writer.guards import with_written_guards, written_guards

    trusted = is_large(model.name, model.hosted) and draft.origin not in _APPROVED_UNSEEN
    try:
        written = (
            written_guards(model, draft.lesson.correction, cancel)
            if trusted or not draft.lesson.guards
            else []
        )
    except ModelError as error:
        note = f"The writer added no guards. {error}"
        return lambda d: replace(d, notes=(*d.notes, note))
    return lambda d: replace(
        d, lesson=with_written_guards(d.lesson, written, writer=model.name, trusted=trusted)
    )


def _pinned(earlier: Sequence[str]) -> Example:
    *before, prompt = earlier
    context = previous_turn([{"role": "user", "content": turn} for turn in before])
    follows_up = any(view.kind == "follow-up" for view in views_of(prompt, context))
    return Example(prompt, True, pinned=True, context=context if follows_up else "")


def _examples(positives: Sequence[str], negatives: Sequence[str]) -> tuple[Example, ...]:
    """Treated as any writer's are: repeats dropped, and a quarter held out."""
    wanted = {identity(Example(text, True)) for text in positives}
    for text in negatives:
        if identity(Example(text, False)) in wanted:
            raise InputError(f"{one_line(text, 60)!r} is among both the positives and the negatives.")
    sides = ((True, positives), (False, negatives))
    written = [Example(visible(text), side, ORIGIN) for side, texts in sides for text in texts]
    return with_written(Lesson("", "", ""), written).examples


def state_of(draft: Draft) -> State:
    if draft.lesson.always:
        return "ready"
    if not draft.written:
        return "unwritten"
    return "refused" if draft.report and not draft.report.passed else "ready"
