"""Asking the user about their own past prompts: should this lesson have gone with it?"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted
from morrow_tui.domain import Entry, Lesson
from morrow_tui.lessons.questions import NeedsConsentError, UnsurePrompt
from morrow_tui.tui.dialogs import Dialog, Field, Form, confirm, typed_path
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import CAUSE, Done
from morrow_tui.tui.text import ACCENT, BAD, COOL, MUTED, joined, line, lines, named, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.wording import revised

_MARKS = {True: plain("+", ACCENT), False: plain("−", COOL), None: plain("·", MUTED)}
_NONE = "Morrow has no past prompt to ask about yet. Press I to use a ChatGPT or Claude.ai export, or transcripts."


class QuestionsDialog(Dialog):
    """The answers are saved after the last one, or on esc."""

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

    def verbs(self) -> Iterator[Verb]:
        if not (self.jobs.running("writer") or self.jobs.running("load")):
            if len(self._said) < len(self._asked):
                yield Key.YES.does(partial(self._say, True))
                yield Key.NO.does(partial(self._say, False))
                yield Key.RIGHT.does(partial(self._say, None), "skip")
                yield Key.WRITE.does(self._ask_writer, "ask the writer")
            if self._said:
                yield Key.LEFT.does(self._back, "back")
            yield Key.READ.does(self._choose_chats)
        yield Key.BACK.does(partial(self.close, self._save), "done")

    def _say(self, applies: bool | None) -> None:
        self._said.append(applies)
        self._advance()

    def _back(self) -> None:
        self._said.pop()
        self._advance()

    def _choose_chats(self) -> None:
        field = Field(
            "A ChatGPT or Claude.ai export, a transcript, or a folder of them. It is read on this machine."
        )
        form = Form("Which chats?", [field], typed_path, verb="read", then=lambda path: self._load([path]))
        self.app.push_screen(form)

    def _ask_writer(self, agreed: bool = False) -> None:
        rest = self._asked[len(self._said) :]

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
                confirm("Send these prompts?", shown, "send", lambda: self._ask_writer(True))
            )

        self._panel.show("The writer is answering…")
        self.jobs.run(work, answered, group="writer", failed=failed)

    def _load(self, chats: Sequence[Path]) -> None:
        def work(job: Job) -> list[UnsurePrompt]:
            return self.morrow.questions.least_sure(
                self._lesson_id, chats, progress=job.progress, cancel=job.cancel
            )

        def loaded(found: list[UnsurePrompt]) -> None:
            self._asked = [*self._asked, *(question for question in found if question not in self._asked)]
            self._advance()

        self._asked = self._asked[: len(self._said)]
        self._panel.show("Looking for the prompts that it is least sure of…")
        self.jobs.run(
            work, loaded, group="load", failed=lambda error: self._panel.show(plain(f"✗ {error}", BAD))
        )

    def _advance(self) -> None:
        at = len(self._said)
        if not self._asked:
            self._panel.show(plain(_NONE))
        elif at == len(self._asked):
            self.close(self._save)
        else:
            question = self._asked[at]
            marks = joined(
                *map(_MARKS.__getitem__, self._said), plain(f"{at + 1} of {len(self._asked)}", MUTED), by=" "
            )
            before = line(f"after: {question.context}", MUTED) if question.context else ""
            self._panel.show(paragraphs(marks, lines(before, plain(question.prompt, "bold"))))

    def _save(self) -> None:
        shell, lesson_id = self.shell, self._lesson_id
        answers = [
            (asked, said) for asked, said in zip(self._asked, self._said, strict=False) if said is not None
        ]

        def work(job: Job) -> Done:
            outcome = shell.morrow.questions.answer(lesson_id, answers, cause=CAUSE)
            said = f"It has learnt from {counted(len(answers), 'answer')}"
            return revised(outcome, said) if outcome else Done(f"{said}.")

        if answers:
            shell.change(work, [lesson_id])
