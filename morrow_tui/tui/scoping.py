"""A lesson's scope: its project or everywhere, and whether a team gets it."""

from collections.abc import Iterable
from pathlib import Path

from morrow_tui.domain import Entry, Lesson
from morrow_tui.morrow import Morrow
from morrow_tui.scopes import scope_name
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.text import named


def scope_words(workspace: str) -> str:
    return f"only in {scope_name(workspace)}" if workspace else "everywhere"


def scopes_of(morrow: Morrow, lessons: Iterable[Entry | Lesson]) -> dict[str, str]:
    """For a job: by id, where each lesson applies and whether it is in a shared file."""
    personal, said = morrow.team.personal_lessons(), {}
    places: dict[str, tuple[str, Path | None]] = {}
    for lesson in lessons:
        if lesson.workspace not in places:
            places[lesson.workspace] = scope_words(lesson.workspace), morrow.team.file_of(lesson.workspace)
        place, file = places[lesson.workspace]
        shared = f", shared in {file.name}" if file else ""
        said[lesson.id] = place + (", personal" if lesson.id in personal else shared)
    return said


def switch_scope(shell: Shell, lesson: Entry | Lesson) -> None:
    """A project's lesson becomes global, and a global one joins the open project."""
    morrow, project = shell.morrow, shell.workspace or shell.project

    def work(job: Job) -> str:
        home = morrow.moves.toggle_scope(lesson.id, project, cause=CAUSE)
        is_approved = lesson.id in morrow.snapshot().entries
        besides = morrow.moves.consequence(lesson.id, lesson.workspace) if is_approved else ""
        return f"{named(lesson)} now applies {scope_words(home)}. {besides}"

    def moved(said: str) -> None:
        shell.project = shell.project or lesson.workspace
        shell.check_store()
        shell.tell(said.strip())

    if lesson.workspace or project:
        shell.jobs.run(work, moved, group="scope", queue=True)
    else:
        shell.tell("No project is open. Start Morrow inside one, or press ctrl+g to choose one.")


def switch_personal(shell: Shell, lesson: Entry | Lesson) -> None:
    def work(job: Job) -> str:
        was_personal = lesson.id in shell.morrow.team.personal_lessons()
        troubles = shell.morrow.team.choose(lesson.id, "shared" if was_personal else "personal", cause=CAUSE)
        fate = "goes into shared files" if was_personal else "stays out of shared files"
        return " ".join([f"{named(lesson)} {fate}.", *troubles])

    def done(said: str) -> None:
        shell.check_store()
        shell.tell(said)

    shell.jobs.run(work, done, group="scope", queue=True)
