"""The one way from a correction to a live lesson, whichever front end it comes from and whoever writes it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from morrow_tui.common.errors import EncoderError, InputError, ModelError, NotFoundError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.settings import save_settings
from morrow_tui.domain import BANK, GLOBAL, Draft, Example, Lesson, stops_calls
from morrow_tui.guards import guessing
from morrow_tui.language.corrections import refers_back, separate_rules
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.approval import Approver, Outcome
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts, with_reading
from morrow_tui.lessons.review import Reviewer, acts_unselected
from morrow_tui.runtime import Runtime

if TYPE_CHECKING:
    from morrow_tui.lessons.writer.proposal import Proposal
    from morrow_tui.models.chat import ChatModel, Message
    from morrow_tui.models.discovery import ModelChoice

MENDING_ROUNDS = 2
WHAT_IS_THE_RULE = (
    "That does not make sense on its own. What should the rule be? Say it in full, as in “never push "
    "unless I ask”."
)
NOTHING_FITS = (
    "Nothing in the bank fits, so it has only its own words. Add a few prompts on which it should fire."
)
_EXHAUSTED = "The bank has nothing more that fits. Widen it, add examples, or choose a model to write them."
_SMALL_ANSWER_TOKENS = 500


class UnclearError(InputError):
    """The correction gives no rule that stands alone. The text is the question to put to the user."""


@dataclass(frozen=True)
class _Job:
    more: bool
    conditional: bool
    progress: Progress
    cancel: threading.Event | None


class Teacher:
    """`teach` drafts and writes, `Reviewer.review` shows the result, and `approve` makes it live."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog, self._drafts, self._reviewer = Catalog(runtime), Drafts(runtime), Reviewer(runtime)

    def teach(
        self,
        correction: str,
        *,
        origin: str,
        workspace: str = GLOBAL,
        occasion: Sequence[str] = (),
        writer: str = "",
        examples: Sequence[Example] = (),
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Draft]:
        """A draft for each rule in the correction. With the user's own positives, no writer is asked."""
        draft = self._drafts.create_draft(
            correction,
            origin=origin,
            workspace=workspace,
            occasion=occasion,
            examples=examples,
            written=any(example.positive for example in examples),
        )
        return (
            [draft]
            if draft.written
            else self.write_draft(draft.id, writer=writer, progress=progress, cancel=cancel)
        )

    def write_draft(
        self,
        draft_id: str,
        *,
        writer: str = "",
        more: bool = False,
        conditional: bool = False,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Draft]:
        """Have the writer make lessons of a saved correction. After a failure or a cancel, call again.

        It returns the drafts that the one has become. If the correction gives no rule, the draft goes, and
        `UnclearError` asks for one. `more` adds examples: the held-out ones join the training ones, and fresh ones
        judge it. `conditional` keeps a rule that seems meant for every reply from becoming always-on.
        """
        spec, job = writer or self.current_writer(), _Job(more, conditional, progress, cancel)
        draft = self._drafts.update_draft(draft_id, lambda d: replace(d, writer=spec, notes=()))
        if more:
            draft = self._drafts.update_draft(
                draft_id,
                lambda d: replace(d, attempts=d.attempts + 1, lesson=edits.with_held_out_released(d.lesson)),
            )
        try:
            if spec == BANK:
                return self._with_no_model(draft, job)
            from morrow_tui.models.providers import is_large, open_chat_model

            model = open_chat_model(spec, self._runtime.settings)
            if is_large(spec, model.hosted):
                return self._with_a_large_model(draft, model, job)
            return self._with_a_small_model(draft, model, job)
        except UnclearError:
            self._drafts.drop(draft_id)
            raise

    def write_queue(
        self,
        draft_ids: Sequence[str],
        *,
        writer: str = "",
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> tuple[list[str], dict[str, str]]:
        """Write those that are not written yet. Returns the ids that are ready, and the error of each that is not."""
        ready, failures = [], {}
        for done, draft_id in enumerate(draft_ids):
            progress("Writing lessons", done, len(draft_ids))
            try:
                with suppress(NotFoundError):  # Approved or discarded meanwhile.
                    draft = self._catalog.get_draft(draft_id)
                    written = (
                        [draft] if draft.written else self.write_draft(draft_id, writer=writer, cancel=cancel)
                    )
                    ready += [each.id for each in written]
            except (ModelError, UnclearError) as error:
                failures[draft_id] = str(error)
        return ready, failures

    def approve(
        self,
        draft_ids: Sequence[str],
        *,
        cause: str,
        force: bool = False,
        replacing: str = "",
        shown: Mapping[str, Lesson] | None = None,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Outcome]:
        """Through the gates, and live if they pass. A refused one stays a draft. A ban's head follows later.

        With `shown`, nothing is approved unless every draft is still as the user saw it. A project's draft that is
        `replacing` a global lesson takes its place in that project alone.
        """
        drafts = [self._catalog.get_draft(draft_id) for draft_id in dict.fromkeys(draft_ids)]
        for at, draft in enumerate(drafts):
            if shown is not None and draft.lesson != shown[draft.id]:
                raise InputError("The draft has changed since you saw it. Read it again.")
            if not draft.written and needs_context(draft):
                raise UnclearError(WHAT_IS_THE_RULE)
            if draft.report is None and draft.lesson.workspace and draft.lesson.guard_examples:
                # It may have a global lesson to override.
                drafts[at] = self._reviewer.review(draft.id, replacing=replacing).draft
        rival = self._runtime.snapshot().entries.get(replacing)
        if rival and not rival.workspace and len(drafts) == 1 and drafts[0].lesson.workspace:
            drafts, replacing = [self._drafts.override(drafts[0].id, [rival.tag])], ""
        outcomes: dict[str, Outcome] = {}
        for later in (True, False):
            ids = [draft.id for draft in drafts if self._reviewer.head_waits(draft) == later]
            if ids:
                found = Approver(self._runtime).approve(
                    ids,
                    cause=cause,
                    force=force,
                    replacing=replacing,
                    heads_later=later,
                    shown=shown and {draft.id: draft.lesson for draft in drafts},
                    progress=progress,
                    cancel=cancel,
                )
                outcomes |= zip(ids, found, strict=True)
        return [outcomes[draft.id] for draft in drafts]

    def current_writer(self) -> str:
        """Until the user chooses, the bank: nothing leaves the machine."""
        return self._runtime.settings.writer or BANK

    def large_writer(self, writer: str = "") -> "ChatModel | None":
        """The named writer, or else the chosen one, if it is such a model."""
        spec = writer or self.current_writer()
        if spec == BANK:
            return None
        from morrow_tui.models.providers import is_large, open_chat_model

        model = open_chat_model(spec, self._runtime.settings)
        return model if is_large(spec, model.hosted) else None

    def writer_choices(self) -> "list[ModelChoice]":
        """What is at hand, the best first. The bank is always there."""
        from morrow_tui.models.discovery import ModelChoice, best_of, find_models

        found = find_models(self._runtime.settings)
        bank = ModelChoice(BANK, "No model: the built-in example bank", False, False)
        best = best_of(found) or bank
        return [best, *(choice for choice in (*found, bank) if choice != best)]

    def choose_writer(self, spec: str) -> None:
        if spec != BANK:
            from morrow_tui.models.providers import open_chat_model

            open_chat_model(spec, self._runtime.settings)
        save_settings({"writer": spec})

    def _with_a_large_model(self, draft: Draft, model: "ChatModel", job: _Job) -> list[Draft]:
        from morrow_tui.lessons.proposals import Proposals
        from morrow_tui.lessons.writer import requests

        if job.more or draft.written:
            return [self._with_examples_by(model, draft, job, small=False)]
        taken = list[Draft]()

        def take(proposal: "Proposal") -> list[str]:
            submission = Proposals(self._runtime).take(
                proposal,
                draft,
                model.name,
                instead_of=taken,
                conditional=job.conditional,
                progress=job.progress,
            )
            taken[:] = submission.drafts or taken
            if not (taken or submission.failures):
                raise UnclearError(proposal.question or submission.no_lesson)
            return submission.failures

        try:
            ask_and_mend(model, requests.request_for(draft), take, progress=job.progress, cancel=job.cancel)
        except ModelError:
            if not taken:  # Otherwise what it wrote first stands, with the gates' findings on it.
                raise
        return taken or self._with_no_model(
            self._noted(draft, f"{model.name} wrote nothing usable, so the bank stands in."), job
        )

    def _with_a_small_model(self, draft: Draft, model: "ChatModel", job: _Job) -> list[Draft]:
        """It may change a rule's meaning or invent a ban unnoticed, so it only adds prompts to the bank's lesson.

        Whole topics get none: its few prompts would narrow the head to themselves.
        """
        drafts = self._with_no_model(draft, job)
        for at, each in enumerate(drafts):
            if each.lesson.topics:
                drafts[at] = self._noted(
                    each, f"{model.name} was not asked, since the bank covers whole topics."
                )
            elif each.lesson.has_head:
                # Unwritten meanwhile, so that the next try asks the model again if this one fails.
                self._drafts.update_draft(each.id, lambda d: replace(d, written=draft.written))
                self._with_examples_by(model, each, job, small=True)
                drafts[at] = self._drafts.update_draft(each.id, lambda d: replace(d, written=True))
        return drafts

    def _with_examples_by(self, model: "ChatModel", draft: Draft, job: _Job, *, small: bool) -> Draft:
        from morrow_tui.lessons.writer import requests
        from morrow_tui.lessons.writer.proposal import Proposal, SmallProposal
        from morrow_tui.lessons.writer.sieve import sifted
        from morrow_tui.models.chat import BrokenOffError, UnusableReplyError
        from morrow_tui.models.structured import ask_for

        job.progress(f"{model.name} is writing examples", 0, 0)
        proposal: Proposal | SmallProposal
        try:
            if small:
                proposal = ask_for(
                    model,
                    requests.small_request_for(draft),
                    SmallProposal,
                    max_tokens=_SMALL_ANSWER_TOKENS,
                    seed=draft.attempts,
                    cancel=job.cancel,
                ).value
            else:
                proposal = ask_for(
                    model, requests.request_for(draft, more=True), Proposal, cancel=job.cancel
                ).value
        except (BrokenOffError, UnusableReplyError) as error:
            return self._noted(draft, f"{error} The built-in bank stands in." if small else str(error))
        written = [example for lesson in proposal.lessons for example in lesson.examples(model.name)]
        kept = sifted(draft.lesson, written, self._runtime.embed if small else None)
        return self._drafts.edit_lesson(draft.id, lambda lesson: edits.with_written(lesson, kept))

    def _with_no_model(self, draft: Draft, job: _Job) -> list[Draft]:
        is_fresh = not (job.more or draft.written)
        if is_fresh and needs_context(draft):
            raise UnclearError(WHAT_IS_THE_RULE)
        drafts = self._split(draft) if is_fresh else [draft]
        return [self._from_the_bank(self._by_meaning(each) if is_fresh else each, job) for each in drafts]

    def _split(self, draft: Draft) -> list[Draft]:
        lesson = draft.lesson
        rules = separate_rules(lesson.rule)
        if (
            len(rules) == 1
            or stops_calls(lesson.guards)
            or any(not example.pinned for example in lesson.examples)
        ):
            return [draft]
        self._drafts.drop(draft.id)
        made = [
            self._drafts.create_draft(rule, origin=draft.origin, workspace=lesson.workspace) for rule in rules
        ]
        return [
            self._drafts.update_draft(each.id, lambda d: replace(d, writer=draft.writer)) for each in made
        ]

    def _by_meaning(self, draft: Draft) -> Draft:
        """The catalogue's guard for a ban whose words the literal reading does not know."""
        lesson = draft.lesson
        if stops_calls(lesson.guards) or draft.base_revision or not guessing.candidates(lesson.rule):
            return draft
        from morrow_tui.models.builtin_files import INFERENCE
        from morrow_tui.models.cross_encoders import CrossEncoder, opened

        try:
            if INFERENCE.missing() and self._runtime.may_download:
                INFERENCE.download(self._runtime.progress)
            reading = guessing.guessed(lesson.rule, opened(CrossEncoder, INFERENCE.folder))
        except EncoderError:
            return self._noted(
                draft, "A ready guard may fit, but the model that would judge that is not at hand."
            )
        if not reading.guards:
            return draft
        self._drafts.edit_lesson(
            draft.id, lambda now: with_reading(replace(now, always=False), reading, instead_of=lesson.rule)
        )
        return self._noted(draft, "Its guard was found by meaning, and so only asks.")

    def _from_the_bank(self, draft: Draft, job: _Job) -> Draft:
        lesson = draft.lesson
        stop_if_cancelled(job.cancel)
        if _acts_alone(draft, job) or (lesson.always and not job.more):
            return self._drafts.update_draft(draft.id, lambda d: replace(d, written=True, writer=BANK))
        from morrow_tui.lessons.bank.background import background_of
        from morrow_tui.lessons.bank.matching import suggest_trigger
        from morrow_tui.lessons.triggers import Triggers, chosen_ids

        job.progress("Finding examples in the bank", 0, 0)
        own = [example for example in lesson.examples if example.source == "user" and not example.pinned]
        is_narrowed = (
            lesson.when
            or own
            or any(guard.kind != "reply" for guard in lesson.guards if guard.effect != "hold")
        )
        may_be_always = not (
            is_narrowed or job.conditional or job.more or draft.written or draft.origin == "rules"
        )
        trigger = suggest_trigger(
            lesson, self._runtime.embed, background_of(self._runtime), may_be_always=may_be_always
        )
        if trigger.always:
            return self._drafts.update_draft(
                draft.id, lambda d: replace(d, written=True, lesson=replace(d.lesson, always=True))
            )
        # A trigger that the draft has already is the user's choice, and stays.
        held = chosen_ids(lesson)
        ids = held or [*trigger.topics, *trigger.situations]
        filled = lesson if held else Triggers(self._runtime).with_trigger(lesson, ids)
        added = [example for example in filled.examples if example not in lesson.examples]
        notes = []
        if draft.writer == BANK and filled.has_head and (held or not ids):
            notes.append(_EXHAUSTED if held else NOTHING_FITS)
        return self._drafts.update_draft(
            draft.id,
            lambda d: replace(
                d,
                lesson=edits.with_written(replace(d.lesson, topics=filled.topics), added),
                situations=tuple(name for name in ids if name not in filled.topics),
                notes=(*d.notes, *notes),
                written=True,
            ),
        )

    def _noted(self, draft: Draft, note: str) -> Draft:
        return self._drafts.update_draft(draft.id, lambda d: replace(d, notes=(*d.notes, note)))


def ask_and_mend(
    model: "ChatModel",
    messages: "Sequence[Message]",
    take: "Callable[[Proposal], Sequence[str]]",
    *,
    again: str = "",
    max_tokens: int = 0,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> None:
    """Ask for a proposal, and again while `take` returns what failed. `again` says what to send then."""
    from morrow_tui.lessons.writer.proposal import Proposal
    from morrow_tui.lessons.writer.requests import to_mend
    from morrow_tui.models.chat import UnusableReplyError
    from morrow_tui.models.structured import ANSWER_TOKENS, ask_for

    for done in range(1 + MENDING_ROUNDS):
        progress(f"{model.name} is {'mending' if done else 'writing'} the lesson", 0, 0)
        try:
            filled = ask_for(model, messages, Proposal, max_tokens=max_tokens or ANSWER_TOKENS, cancel=cancel)
            said, failures = filled.reply.spoken, take(filled.value)
            request = to_mend(failures, again)
        except UnusableReplyError as error:
            said, failures = error.reply.spoken if error.reply else "", [*error.problems]
            request = to_mend(failures)
        if not failures:
            return
        messages = [*messages, {"role": "assistant", "content": said}, {"role": "user", "content": request}]


def needs_context(draft: Draft) -> bool:
    """Whether it is still a complaint as typed, which must not go live."""
    lesson = draft.lesson
    has_been_shaped = lesson.rule != lesson.correction or any(
        not example.pinned for example in lesson.examples
    )
    return not (has_been_shaped or draft.base_revision or stops_calls(lesson.guards)) and refers_back(
        lesson.rule
    )


def _acts_alone(draft: Draft, job: _Job) -> bool:
    """A ban goes live on its guards, with no encoder. The bank gives it a trigger afterwards."""
    return acts_unselected(draft.lesson) and not (
        job.more or job.conditional or draft.written or draft.lesson.has_head
    )
