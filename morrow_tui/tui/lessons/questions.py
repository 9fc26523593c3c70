"""Asking the user about their own past prompts: should this lesson have gone with it?"""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted
from morrow_tui.domain import Entry, Lesson
from morrow_tui.lessons.approval import Outcome
from morrow_tui.lessons.questions import NeedsConsentError, UnsurePrompt
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.dialogs.prompts import Confirm, Field, Form, typed_path
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.revising import report_revision
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import ACCENT, BAD, COOL, MUTED, joined, line, lines, named, paragraphs, plain
from morrow_tui.tui.widgets.hints import Hint, Hints
from morrow_tui.tui.widgets.panel import Panel

_CHATS = Hint("c", "Other chats", "choose_chats")
_ANSWERS = (
    Hint("y", "Yes", "say(True)"),
    Hint("n", "No", "say(False)"),
    Hint("s", "Skip", "say(None)"),
    Hint("b", "Back", "back"),
    Hint("w", "Ask the writer", "ask_writer"),
)
_MARKS = {True: plain("+", ACCENT), False: plain("−", COOL), None: plain("·", MUTED)}
_NONE = "Morrow has no past prompt to ask about yet. Press c to use a ChatGPT or Claude.ai export, or transcripts."


class QuestionsDialog(Dialog[None]):
    """The answers are saved after the last one, or on esc."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, label) for key, label, action in (*_ANSWERS, _CHATS)
    ]

    def __init__(self, lesson: Entry | Lesson) -> None:
        super().__init__(f"Does {named(lesson)} apply?")
        self._lesson_id = lesson.id
        self._asked: Sequence[UnsurePrompt] = ()
        self._said: list[bool | None] = []
        self._panel = Panel(id="question", classes="")

    def body(self) -> ComposeResult:
        yield self._panel

    def on_mount(self) -> None:
        self._load(())

    def action_say(self, applies: bool | None) -> None:
        if self.is_active and len(self._said) < len(self._asked) and not self.jobs.running("writer"):
            self._said.append(applies)
            self._advance()

    def action_back(self) -> None:
        if self._said and not self.jobs.running("writer"):
            self._said.pop()
            self._advance()

    def action_choose_chats(self) -> None:
        field = Field(
            "A ChatGPT or Claude.ai export, a transcript, or a folder of them. It is read on this machine."
        )
        form = Form("Which chats?", [field], typed_path, verb="Read", then=lambda path: self._load([path]))
        self.app.push_screen(form)

    def action_ask_writer(self, agreed: bool = False) -> None:
        if not (rest := self._asked[len(self._said) :]) or self.jobs.running("writer"):
            return

        def work(job: Job) -> list[tuple[UnsurePrompt, bool]]:
            job.progress("Asking the writer", 0, 0)
            return self.morrow.questions.writer_answers(
                self._lesson_id, rest, may_leave_machine=agreed, cancel=job.cancel
            )

        def answered(found: list[tuple[UnsurePrompt, bool]]) -> None:
            self._said += map(dict(found).get, rest)
            self._advance()

        def failed(error: MorrowError) -> None:
            self._advance()
            if not isinstance(error, NeedsConsentError):
                self.shell.report_error(error)
                return
            shown = paragraphs(
                plain(str(error), "bold"), lines(*(line(f"· {q.prompt}", MUTED) for q in rest))
            )
            self.app.push_screen(
                Confirm("Send these prompts?", shown, "Send", lambda: self.action_ask_writer(True))
            )

        self._panel.show("The writer is answering…")
        self.jobs.run(work, answered, group="writer", failed=failed)

    def action_close(self) -> None:
        if self.is_active:
            self._save()
            self.answer(None)

    def _load(self, chats: Sequence[Path]) -> None:
        def work(job: Job) -> list[UnsurePrompt]:
            return self.morrow.questions.least_sure(
                self._lesson_id, chats, progress=job.progress, cancel=job.cancel
            )

        def loaded(found: list[UnsurePrompt]) -> None:
            self._asked = [*self._asked, *(question for question in found if question not in self._asked)]
            self._advance()

        self._asked = self._asked[: len(self._said)]
        self._show(plain("Looking for the prompts that it is least sure of…", MUTED), ())
        self.jobs.run(
            work, loaded, group="load", failed=lambda error: self._show(plain(f"✗ {error}", BAD), [_CHATS])
        )

    def _advance(self) -> None:
        at = len(self._said)
        if not self._asked:
            self._show(plain(_NONE), [_CHATS])
        elif at == len(self._asked):
            self.action_close()
        else:
            question = self._asked[at]
            marks = joined(
                *map(_MARKS.__getitem__, self._said), plain(f"{at + 1} of {len(self._asked)}", MUTED), by=" "
            )
            before = line(f"after: {question.context}", MUTED) if question.context else ""
            self._show(paragraphs(marks, lines(before, plain(question.prompt, "bold"))), [*_ANSWERS, _CHATS])

    def _show(self, text: Content, hints: Sequence[Hint]) -> None:
        self._panel.show(text)
        self.query_one(Hints).show([*hints, Hint("esc", "Done", "close")])

    def _save(self) -> None:
        shell, lesson_id = self.shell, self._lesson_id
        answers = [
            (asked, said) for asked, said in zip(self._asked, self._said, strict=False) if said is not None
        ]

        def work(job: Job) -> Outcome | None:
            return shell.morrow.questions.answer(lesson_id, answers, cause=CAUSE)

        def done(outcome: Outcome | None) -> None:
            report_revision(shell, outcome, f"It has learnt from {counted(len(answers), 'answer')}")

        if answers:
            shell.jobs.run(work, done, group="revise", queue=True)
