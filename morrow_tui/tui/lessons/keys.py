"""What can be done to an approved lesson, by the same keys in every tab that lists one."""

from collections.abc import Callable
from contextlib import suppress

from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.common.errors import CancelledError
from morrow_tui.domain import Entry
from morrow_tui.erasure.eraser import BLOCKED, Erasure, ErasurePreview
from morrow_tui.morrow import Morrow
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.scoping import switch_personal, switch_scope
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import MUTED, WARN, line, named, paragraphs, plain

_KEYS = (
    ("e", "edit", "Edit", "Edit the lesson's rule, examples or patterns"),
    ("p", "pause", "Pause", "Pause or resume the lesson"),
    ("g", "move", "Scope", "Move the lesson between this project and everywhere"),
    ("P", "keep_personal", "Personal", "Keep the lesson out of shared files, or put it in"),
    ("x", "erase", "Erase", "Erase the lesson"),
    ("u", "question", "Ask me", "Answer for the ten past prompts that the lesson is least sure of"),
    ("w", "weights", "Weights", "Show the lesson's weights"),
    ("h", "history", "History", "Show the lesson's revisions, and roll back"),
    ("o", "obey", "Obeyed?", "Does my model obey this lesson?"),
)
_ERASING = (
    "Its rule, examples, revisions and weights go for good, and so do the logged prompts that hold them."
)


def lesson_bindings(in_footer: str) -> list[BindingType]:
    return [
        Binding(key, f"{action}_lesson", name, show=key in in_footer, tooltip=tooltip)
        for key, action, name, tooltip in _KEYS
    ]


class LessonPane(Pane):
    @property
    def lesson(self) -> Entry | None:
        """The lesson under the cursor."""
        raise NotImplementedError

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.lesson is not None or not action.endswith("_lesson")

    def action_edit_lesson(self) -> None:
        if self.lesson:
            self.post_message(OpenLesson(self.lesson.id))

    def action_move_lesson(self) -> None:
        if self.lesson:
            switch_scope(self.shell, self.lesson)

    def action_keep_personal_lesson(self) -> None:
        if self.lesson:
            switch_personal(self.shell, self.lesson)

    def action_pause_lesson(self) -> None:
        if not (lesson := self.lesson):
            return
        pausing = lesson.status == "live"

        def work(job: Job) -> str:
            self.morrow.catalog.set_paused(lesson.id, pausing, cause=CAUSE)
            return _still_standing(self.morrow, lesson) if pausing else ""

        def done(warning: str) -> None:
            self.shell.check_store()
            said = f"{named(lesson)} is {'paused' if pausing else 'live again'}. {warning}".strip()
            self.shell.tell(said, severity="warning" if warning else "information")

        self.jobs.run(work, done, group="pause", queue=True)

    def action_erase_lesson(self) -> None:
        if not (lesson := self.lesson):
            return

        def look(job: Job) -> tuple[str, ErasurePreview]:
            return _still_standing(self.morrow, lesson), self.morrow.eraser.preview(lesson.id)

        def ask(found: tuple[str, ErasurePreview]) -> None:
            warning, shown = found
            question: Content = paragraphs(
                line(lesson.rule, "bold"),
                plain(_ERASING, MUTED),
                plain("\n".join(shown.lines()), WARN),
                plain(warning and f"▲ {warning}", WARN),
            )
            if len(self.app.screen_stack) == 1:
                confirm = Confirm("Erase this lesson?", question, "Erase", self._eraser(lesson, shown))
                self.app.push_screen(confirm.quoting([lesson]))

        self.jobs.run(look, ask, group="standing")

    def action_question_lesson(self) -> None:
        from morrow_tui.tui.lessons.questions import QuestionsDialog

        if self.lesson and self.lesson.has_head:
            self.app.push_screen(QuestionsDialog(self.lesson).quoting([self.lesson]))
        else:
            self.shell.tell("This lesson does not go by the prompt, so there is nothing to ask.")

    def action_weights_lesson(self) -> None:
        from morrow_tui.tui.lessons.weights import WeightsDialog

        if self.lesson:
            self.app.push_screen(WeightsDialog(self.lesson).quoting([self.lesson]))

    def action_history_lesson(self) -> None:
        from morrow_tui.tui.lessons.history import History

        if self.lesson:
            self.app.push_screen(History(self.lesson).quoting([self.lesson]))

    def action_obey_lesson(self) -> None:
        from morrow_tui.tui.lab import ObeyScreen

        if self.lesson:
            self.app.push_screen(ObeyScreen(self.lesson.id).quoting([self.lesson]))

    def _eraser(self, lesson: Entry, shown: ErasurePreview) -> Callable[[], None]:
        def work(job: Job) -> Erasure:
            with suppress(CancelledError):  # A quit does not take a confirmed erasure back.
                job.progress("Erasing", 0, 0)
            return self.morrow.eraser.erase(lesson.id, cause=CAUSE, shown=shown)

        def done(result: Erasure) -> None:
            self.shell.check_store()
            if result.scrubbed and (result.left or result.unwritten):
                self.shell.tell(" ".join(["Erased.", *result.left, *result.unwritten]), severity="warning")
            elif result.scrubbed:
                self.shell.tell("Erased. None of its text is left in Morrow's files.")
            else:
                self.shell.tell(BLOCKED, severity="warning")

        return lambda: self.jobs.run(work, done, group="erase", queue=True)


def _still_standing(morrow: Morrow, lesson: Entry) -> str:
    """A warning if an assistant would still read the rule from a rule file."""
    return " ".join(morrow.rule_files.still_standing(lesson.id))
