"""A lesson's scope: its project or everywhere, and whether a team gets it."""

from collections.abc import Iterable
from pathlib import Path

from morrow_tui.domain import Entry, Lesson
from morrow_tui.service.projects import moving, team
from morrow_tui.service.projects.scopes import scope_name
from morrow_tui.service.runtime import Runtime
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.text import named


def scope_words(workspace: str) -> str:
    return f"only in {scope_name(workspace)}" if workspace else "everywhere"


def scopes_of(runtime: Runtime, lessons: Iterable[Entry | Lesson]) -> dict[str, str]:
    """For a job: by id, where each lesson applies and whether it is in a shared file."""
    personal, said = team.personal_lessons(runtime), {}
    places: dict[str, tuple[str, Path | None]] = {}
    for lesson in lessons:
        if lesson.workspace not in places:
            places[lesson.workspace] = scope_words(lesson.workspace), team.file_of(runtime, lesson.workspace)
        place, file = places[lesson.workspace]
        shared = f", shared in {file.name}" if file else ""
        said[lesson.id] = place + (", personal" if lesson.id in personal else shared)
    return said


def switch_scope(shell: Shell, lesson: Entry | Lesson) -> None:
    """A project's lesson becomes global, and a global one joins the open project."""
    runtime, project = shell.runtime, shell.workspace or shell.project

    def work(job: Job) -> str:
        home = moving.toggle_scope(runtime, lesson.id, project, cause=CAUSE)
        is_approved = lesson.id in runtime.snapshot().entries
        besides = moving.consequence(runtime, lesson.id, lesson.workspace) if is_approved else ""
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
        was_personal = lesson.id in team.personal_lessons(shell.runtime)
        troubles = team.choose(
            shell.runtime, lesson.id, "shared" if was_personal else "personal", cause=CAUSE
        )
        fate = "goes into shared files" if was_personal else "stays out of shared files"
        return " ".join([f"{named(lesson)} {fate}.", *troubles])

    def done(said: str) -> None:
        shell.check_store()
        shell.tell(said)

    shell.jobs.run(work, done, group="scope", queue=True)
