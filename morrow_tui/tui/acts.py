"""What can be done to a lesson, by the same keys wherever one is chosen."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from morrow_tui.common.errors import CancelledError
from morrow_tui.domain import Draft, Entry, Lesson
from morrow_tui.erasure.eraser import BLOCKED, Erasure, ErasurePreview
from morrow_tui.lessons.approval import Outcome
from morrow_tui.tui.dialogs import Field, Form, confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import CAUSE, Done, Shell
from morrow_tui.tui.text import MUTED, WARN, named, paragraphs, plain
from morrow_tui.tui.wording import revised, scope_words

_ERASING = (
    "Its rule, examples, revisions and weights go for good, and so do the logged prompts that hold them."
)


def lesson_verbs(shell: Shell, lesson: Entry) -> Iterator[Verb]:
    yield Key.PAUSE.does(partial(_pause, shell, lesson), "pause" if lesson.status == "live" else "resume")
    yield Key.ERASE.does(partial(_erase, shell, lesson))
    yield Key.OBEYED.does(partial(_test_obedience, shell, lesson))
    yield from _shared_verbs(shell, lesson, [lesson])


def draft_verbs(shell: Shell, draft: Draft) -> Iterator[Verb]:
    """Not for one that the writer has, whose answer would take the place of any edit."""
    yield Key.ERASE.does(partial(_discard, shell, draft), "discard")
    yield from _shared_verbs(shell, draft.lesson, [])


def editor(shell: Shell, lesson_id: str, change: Callable[..., object]) -> Callable[..., Done]:
    """For a job: `change` is given the id and the same arguments. A live lesson gets a draft first."""

    def edit(*arguments: object) -> Done:
        with shell.undoable([lesson_id]), shell.morrow.drafts.editing(lesson_id, origin=CAUSE):
            shell.morrow.inspector.make_editable(lesson_id, origin=CAUSE)
            change(lesson_id, *arguments)
        return Done(sheet=lesson_id)

    return edit


def revise(shell: Shell, lesson: Entry, change: Callable[[], Outcome], success: str) -> None:
    """For a change that goes straight through the gates."""

    def work(job: Job) -> Done:
        job.progress("Running the gates", 0, 0)
        return revised(change(), success)

    shell.change(work, [lesson.id])


def erased(result: Erasure, said: str) -> Done:
    notes = [*result.left, *result.unwritten]
    if result.scrubbed and not notes:
        return Done(said)
    return Done(" ".join(["Erased." if result.scrubbed else BLOCKED, *notes]), warns=True)


def _shared_verbs(shell: Shell, lesson: Entry | Lesson, quoted: list[Entry]) -> Iterator[Verb]:
    yield Key.EDIT.does(partial(edit_wording, shell, lesson.id), "")
    if lesson.workspace or shell.workspace or shell.project:
        yield Key.SCOPE.does(partial(_switch_scope, shell, lesson))
    yield Key.PERSONAL.does(partial(_switch_personal, shell, lesson))
    if lesson.has_head:
        yield Key.ASK.does(partial(_ask, shell, lesson, quoted))


def _pause(shell: Shell, lesson: Entry) -> None:
    def work(job: Job) -> Done:
        pausing = shell.morrow.snapshot().entries.get(lesson.id, lesson).status == "live"
        shell.morrow.catalog.set_paused(lesson.id, pausing, cause=CAUSE)
        warning = " ".join(shell.morrow.rule_files.still_standing(lesson.id)) if pausing else ""
        return Done(f"{named(lesson)} is {'paused' if pausing else 'live again'}. {warning}", bool(warning))

    shell.change(work, [lesson.id])


def _erase(shell: Shell, lesson: Entry) -> None:
    def look(job: Job) -> tuple[str, ErasurePreview]:
        return " ".join(shell.morrow.rule_files.still_standing(lesson.id)), shell.morrow.eraser.preview(
            lesson.id
        )

    def erase(shown: ErasurePreview, job: Job) -> Done:
        with suppress(CancelledError):  # A quit does not take a confirmed erasure back.
            job.progress("Erasing", 0, 0)
        result = shell.morrow.eraser.erase(lesson.id, cause=CAUSE, shown=shown)
        return erased(result, "Erased. None of its text is left in Morrow's files.")

    def ask(found: tuple[str, ErasurePreview]) -> None:
        warning, shown = found
        question = paragraphs(
            plain(lesson.rule, "bold"),
            plain(_ERASING, MUTED),
            plain("\n".join(shown.lines()), WARN),
            plain(warning and f"▲ {warning}", WARN),
        )
        if len(shell.screen_stack) == 1:
            dialog = confirm(
                "Erase this lesson?", question, "erase", lambda: shell.change(partial(erase, shown))
            )
            shell.push_screen(dialog.quoting([lesson]))

    shell.jobs.run(look, ask, group="preview")


def _discard(shell: Shell, draft: Draft) -> None:
    def discard(job: Job) -> Done:
        return erased(shell.morrow.discard_draft(draft.id, cause=CAUSE), "Discarded.")

    effect = "The lesson stays as it was approved." if draft.base_revision else "Its examples go with it."
    question = paragraphs(plain(draft.lesson.rule, "bold"), plain(effect, MUTED))
    title = "Discard this edit?" if draft.base_revision else "Discard this draft?"
    shell.push_screen(confirm(title, question, "discard", lambda: shell.change(discard)))


def edit_wording(shell: Shell, lesson_id: str) -> None:
    """It starts from the edit that is waiting, if there is one."""
    morrow = shell.morrow

    def show(lesson: Lesson) -> None:
        fields = [
            Field("Rule: what the assistant should do", lesson.rule),
            Field("When it applies", lesson.when),
        ]
        shell.push_screen(Form("Edit the rule", fields, editor(shell, lesson_id, morrow.drafts.set_wording)))

    def look(job: Job) -> Lesson:
        waiting = (draft.lesson for draft in morrow.catalog.list_drafts(None) if draft.id == lesson_id)
        return next(waiting, None) or morrow.catalog.get_lesson(lesson_id)

    shell.jobs.run(look, show, group="preview")


def _switch_scope(shell: Shell, lesson: Entry | Lesson) -> None:
    """A project's lesson becomes global, and a global one joins the open project."""
    morrow, project = shell.morrow, shell.workspace or shell.project
    shell.project = shell.project or lesson.workspace

    def work(job: Job) -> str:
        home = morrow.moves.toggle_scope(lesson.id, project, cause=CAUSE)
        besides = morrow.moves.consequence(lesson.id, lesson.workspace) if isinstance(lesson, Entry) else ""
        return f"{named(lesson)} now applies {scope_words(home)}. {besides}"

    shell.change(work, [lesson.id])


def _switch_personal(shell: Shell, lesson: Entry | Lesson) -> None:
    team = shell.morrow.team

    def choose(personal: bool) -> str:
        troubles = team.choose(lesson.id, "personal" if personal else "shared", cause=CAUSE)
        return " ".join(
            [f"{named(lesson)} {'stays out of' if personal else 'goes into'} shared files.", *troubles]
        )

    def work(job: Job) -> str:
        was_personal = lesson.id in team.personal_lessons()
        said = choose(not was_personal)
        shell.undos.append(lambda: choose(was_personal))
        return said

    shell.change(work)


def _ask(shell: Shell, lesson: Entry | Lesson, quoted: list[Entry]) -> None:
    from morrow_tui.tui.questions import QuestionsDialog

    shell.push_screen(QuestionsDialog(lesson).quoting(quoted))


def _test_obedience(shell: Shell, lesson: Entry) -> None:
    from morrow_tui.tui.lab.obey import ObeyScreen

    shell.push_screen(ObeyScreen(lesson.id).quoting([lesson]))
