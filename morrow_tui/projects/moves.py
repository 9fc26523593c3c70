"""Moving a lesson between a project and everywhere, and what `morrow doctor` checks about projects."""

import os
import shlex

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, rule_name
from morrow_tui.domain import GLOBAL
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.projects.kept_files import keep_current
from morrow_tui.projects.team import Team
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, main_root, scope_name
from morrow_tui.store import audit, projects
from morrow_tui.store.database import LESSONS


class Moves:
    """`morrow.moves`: changing which workspace a lesson belongs to."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)
        self._team = Team(runtime)
        self._scopes = Scopes(runtime)

    def move_lesson(self, lesson_id: str, workspace: str, *, cause: str) -> str:
        """Give a lesson or a draft another workspace, and return that. Its content and its head stay as they are."""
        lesson = self._catalog.get_lesson(lesson_id)
        if (home := self._scopes.home_for_new(workspace)) != lesson.workspace:
            entries = self._runtime.snapshot().entries
            for other in entries.values() if home == GLOBAL and lesson.id in entries else ():
                if other.tag in lesson.overrides and other.status == "live" and not other.workspace:
                    raise InputError(
                        f"It takes the place of {rule_name(other.rule)} in its project, and would clash with "
                        "that everywhere. Pause or erase that one first."
                    )
            with self._runtime.store.write(LESSONS) as db:
                projects.set_workspace(db, lesson.id, home)
                audit.record(db, "move", cause, lesson.id, f"to {scope_name(home)}")
            self._runtime.lessons_changed()
        return home

    def consequence(self, lesson_id: str, before: str) -> str:
        """What a move from the workspace `before` did to shared files, or nothing."""
        home = self._catalog.get_lesson(lesson_id).workspace
        if home == before or lesson_id in self._team.personal_lessons():
            return ""
        left, joined = self._team.file_of(before), self._team.file_of(home)
        said = [f"It has left {left.name}, so others will see it removed."] if left else []
        return " ".join(said + ([f"It is now shared through {joined.name}."] if joined else []))

    def toggle_scope(self, lesson_id: str, place: str, *, cause: str) -> str:
        """A project's lesson becomes global, and a global one joins the project at `place`."""
        is_global = self._catalog.get_lesson(lesson_id).workspace == GLOBAL
        home = self._scopes.required_project(place) if is_global else GLOBAL
        return self.move_lesson(lesson_id, home, cause=cause)

    def left_behind(self, place: str) -> list[str]:
        """A line if an earlier repository in this folder had lessons, and the present one has none."""
        snapshot = self._runtime.snapshot()
        if not snapshot.workspaces - {GLOBAL} or snapshot.home_of(place):
            return []
        self._scopes.follow(place)
        root = main_root(place)
        return [
            "Morrow takes this for a new repository, so the lessons and guards of the earlier one do not act here. "
            f"To keep them, run: morrow project --adopt {shlex.quote(folder)}"
            for folder in self._runtime.snapshot().workspaces
            if folder.partition(" (earlier ")[0] == root and os.path.isabs(root)
        ][:1]

    def check_projects(self) -> str:
        self._scopes.follow(os.curdir)
        problems = [
            f"The lessons of {folder} reach no project. A repository that has moved finds them at its next prompt; "
            f"else run this where they belong: morrow project --adopt {shlex.quote(folder)}"
            for folder in self._scopes.stranded()
        ]
        if problems := problems + keep_current(self._runtime):
            raise InputError("\n".join(problems))
        return (
            f"{counted(sum(map(os.path.isabs, self._runtime.snapshot().workspaces)), 'folder')} with lessons"
        )
