"""Moving a lesson between a project and everywhere."""

from morrow_tui.domain import GLOBAL
from morrow_tui.service.lessons import catalog
from morrow_tui.service.projects import identity, scopes
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, projects
from morrow_tui.store.database import LESSONS


def move_lesson(runtime: Runtime, lesson_id: str, workspace: str, *, cause: str) -> str:
    """Give a lesson or a draft another workspace, and return that. Its content and its head stay as they are."""
    lesson = catalog.get_lesson(runtime, lesson_id)
    if (home := identity.home_for_new(runtime, workspace)) != lesson.workspace:
        with runtime.store.write(LESSONS) as db:
            projects.set_workspace(db, lesson.id, home)
            audit.record(db, "move", cause, lesson.id, f"to {scopes.scope_name(home)}")
    return home


def toggle_scope(runtime: Runtime, lesson_id: str, place: str, *, cause: str) -> str:
    """A project's lesson becomes global, and a global one joins the project at `place`."""
    is_global = catalog.get_lesson(runtime, lesson_id).workspace == GLOBAL
    home = scopes.required_project(runtime, place) if is_global else GLOBAL
    return move_lesson(runtime, lesson_id, home, cause=cause)
