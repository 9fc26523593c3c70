"""Does my model obey this? One lesson's prompts, answered with the rule and without."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from morrow_tui.common.errors import CancelledError, MorrowError
from morrow_tui.common.text import counted
from morrow_tui.conversation import chat
from morrow_tui.lab.grading import demands
from morrow_tui.lab.obedience import Answer, Exam, exam_of, sit, tally, verdict
from morrow_tui.models.providers import open_chat_model
from morrow_tui.tui.dialogs import Dialog
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.lab.results import grade_line, mark, section
from morrow_tui.tui.pickers import ModelPicker
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, bar, joined, line, lines, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_SIDES = {True: "with the rule", False: "without"}


class ObeyScreen(Dialog):
    """Asks the chat model at once, or first asks which model that is."""

    DEFAULT_CSS = """
    ObeyScreen #summary { text-wrap: nowrap; text-overflow: ellipsis; }
    ObeyScreen #answers, ObeyScreen #answer { height: 1fr; }
    """

    def __init__(self, lesson_id: str) -> None:
        super().__init__(f"Does my model obey {lesson_id}?", large=True)
        self._lesson_id, self._model, self._problem, self._asking = lesson_id, "", "", False
        self._exam: Exam | None = None
        self._answers: list[Answer] = []
        self._summary, self._panel = Static(id="summary"), Panel(id="answer")
        self._table: Table[Answer] = Table(
            Column("", lambda answer: mark(answer.grade, answer.error), width=1),
            Column(
                "", lambda answer: line(_SIDES[answer.with_rule], "" if answer.with_rule else MUTED), width=13
            ),
            Column("", lambda answer: line(answer.prompt, MUTED)),
            Column("", lambda answer: answer.error or answer.text),
            key=lambda answer: (answer.prompt, answer.with_rule),
            id="answers",
            classes="box",
        )

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._table
        yield self._panel

    def on_mount(self) -> None:
        self.jobs.run(
            lambda job: (
                exam_of(self.morrow.catalog.get_lesson(self._lesson_id)),
                self.morrow.settings.chat_model,
            ),
            lambda found: self._begin(*found),
            failed=self._failed,
        )

    def on_table_highlighted(self) -> None:
        if (answer := self._table.current) is None:
            return self._panel.show("", "")
        ending = plain("(cut off at the length limit)", WARN) if answer.cut_off else ""
        grade = grade_line(_SIDES[answer.with_rule], answer.grade, answer.error)
        self._panel.show(
            paragraphs(lines(grade, answer.error or answer.text, ending), section("Prompt", answer.prompt))
        )
        self._panel.scroll_home(animate=False)

    def verbs(self) -> Iterator[Verb]:
        if answer := self._table.current:
            yield Key.YES.does(partial(self._judge, answer.judged(True)), "obeys")
            yield Key.NO.does(partial(self._judge, answer.judged(False)), "does not")
        yield Key.RECIPIENT.does(self._choose_model)
        yield from super().verbs()

    def _judge(self, judged: Answer) -> None:
        self._answers[self._table.cursor] = judged
        self._draw()
        self._table.action_move(1)

    def _choose_model(self) -> None:
        current = self.shell.overview.settings.chat_model
        self.app.push_screen(ModelPicker("Which model do you use?", self.morrow, self._ask, current))

    def _begin(self, exam: Exam, spec: str) -> None:
        self._exam = exam
        self._draw()
        if spec:
            self._ask(spec)
        else:
            self._choose_model()

    def _ask(self, spec: str) -> None:
        if not (exam := self._exam):
            return

        def work(job: Job) -> None:
            settings = self.morrow.settings
            model = open_chat_model(spec, settings)
            if not settings.chat_model:
                chat.choose_model(self.morrow, spec)
            job.send(self._started, f"{model.name} ({'hosted' if model.hosted else 'local'})")
            for answer in sit(exam, model, job.progress, job.cancel):
                job.send(self._answered, answer)

        self.jobs.stop("ask")
        self.jobs.run(work, lambda _: self._ended(), group="ask", failed=self._failed)

    def _started(self, model: str) -> None:
        self._model, self._problem, self._asking, self._answers = model, "", True, []
        self._draw()

    def _answered(self, answer: Answer) -> None:
        self._answers.append(answer)
        self._draw()

    def _ended(self) -> None:
        self._asking = False
        self._draw()

    def _failed(self, error: MorrowError) -> None:
        if not isinstance(error, CancelledError):
            self._problem = str(error)
            self.shell.report_error(error)
            self._ended()

    def _draw(self) -> None:
        self._table.show([*self._answers])
        parts = []
        if exam := self._exam:
            checked = " and ".join(demands(exam.checks))
            parts = [
                _labelled("rule", line(exam.lesson.rule)),
                _labelled(
                    "check", line(checked or "none, as the rule holds no literal value: you are the judge")
                ),
                _labelled(
                    "model",
                    line(f"{self._model or 'none chosen'}, on {counted(len(exam.prompts), exam.source)}"),
                ),
                *(self._score(side) for side in _SIDES),
            ]
        self._summary.update(lines(*parts, self._conclusion()))

    def _score(self, with_rule: bool) -> Content:
        obeyed, graded = tally(self._answers, with_rule=with_rule)
        meter = bar(obeyed / max(graded, 1), 24, ACCENT if with_rule else "$text-secondary")
        return _labelled(_SIDES[with_rule], joined(meter, f"{obeyed} of {graded}" if graded else "", by=" "))

    def _conclusion(self) -> Content:
        if self._problem:
            return line(f"✗ {self._problem}", BAD)
        if self._asking and self._exam:
            return plain(f"Asking… {len(self._answers)} of {2 * len(self._exam.prompts)} answered", MUTED)
        if waiting := sum(not answer.grade and not answer.error for answer in self._answers):
            return plain(f"{counted(waiting, 'answer')} to judge: y if it follows the rule, n if not.", WARN)
        if found := verdict(self._answers):
            errors = sum(bool(answer.error) for answer in self._answers)
            left_out = f" ({counted(errors, 'error')} left out.)" if errors else ""
            return plain(found.reason + left_out, f"bold {GOOD if found.passed else WARN}")
        if self._answers:
            return plain("! The model gave errors, so nothing is known. Press ctrl+r to try again.", WARN)
        return plain("Press ctrl+r to choose a model." if self._exam and not self._model else "…", MUTED)


def _labelled(label: str, text: Content) -> Content:
    return joined(plain(f"{label:<14}", MUTED), text)
