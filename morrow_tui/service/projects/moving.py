"""Moving a lesson between a project and everywhere."""

from morrow_tui.domain import GLOBAL
from morrow_tui.service.lessons import catalog
from morrow_tui.service.projects import identity, scopes, team
from morrow_tui.service.projects.kept_files import keep_current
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
        keep_current(runtime)
    return home


def consequence(runtime: Runtime, lesson_id: str, before: str) -> str:
    """What a move from the workspace `before` did to shared files, or nothing."""
    home = catalog.get_lesson(runtime, lesson_id).workspace
    if home == before or lesson_id in team.personal_lessons(runtime):
        return ""
    left, joined = team.file_of(runtime, before), team.file_of(runtime, home)
    said = [f"It has left {left.name}, so others will see it removed."] if left else []
    return " ".join(said + ([f"It is now shared through {joined.name}."] if joined else []))


def toggle_scope(runtime: Runtime, lesson_id: str, place: str, *, cause: str) -> str:
    """A project's lesson becomes global, and a global one joins the project at `place`."""
    is_global = catalog.get_lesson(runtime, lesson_id).workspace == GLOBAL
    home = scopes.required_project(runtime, place) if is_global else GLOBAL
    return move_lesson(runtime, lesson_id, home, cause=cause)
