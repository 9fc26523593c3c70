"""A lesson's scope: its project, or everywhere."""

from morrow_tui.domain import Entry, Lesson
from morrow_tui.service.projects import moving
from morrow_tui.service.projects.scopes import scope_name
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.text import named


def scope_words(workspace: str) -> str:
    return f"only in {scope_name(workspace)}" if workspace else "everywhere"


def switch_scope(shell: Shell, lesson: Entry | Lesson) -> None:
    """A project's lesson becomes global, and a global one joins the open project."""
    project = shell.workspace or shell.project

    def moved(home: str) -> None:
        # The same key must be able to bring back a lesson of a project that is not the open one.
        shell.project = lesson.workspace or shell.project
        shell.check_store()
        shell.tell(f"{named(lesson)} now applies {scope_words(home)}.")

    if not (lesson.workspace or project):
        shell.tell("No project is open. Start Morrow inside one, or press ctrl+g to choose one.")
        return
    shell.jobs.run(
        lambda job: moving.toggle_scope(shell.runtime, lesson.id, project, cause=CAUSE),
        moved,
        group="scope",
        queue=True,
    )
