"""Looking lessons up, with their record of firings and revisions, and pausing them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from morrow_tui.activity import Activity
from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.text import one_line, storable
from morrow_tui.domain import (
    GLOBAL,
    AuditEvent,
    Draft,
    Entry,
    Example,
    Firings,
    GateReport,
    Lesson,
    Revision,
    Status,
)
from morrow_tui.guards import describing
from morrow_tui.guards.cases import example_text
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons
from morrow_tui.store.database import LESSONS
from morrow_tui.store.transactions import StoreReader


@dataclass(frozen=True)
class Overlap:
    first: str
    second: str
    share: float
    """The share of one's positives on which the other fires too, whichever way is larger."""


@dataclass(frozen=True)
class LessonRecord:
    """An approved lesson, as a list searches it."""

    lesson: Entry
    overlaps: tuple[str, ...]
    """The ids of the lessons that fire on the same examples."""
    searched: str
    """Its id, wording, status and remarks, in lower case."""


@dataclass(frozen=True)
class RevisionStep:
    revision: Revision
    diff: tuple[tuple[Literal["+", "-"], str], ...]
    """Against the revision before it."""


class Catalog:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._activity = Activity(runtime)

    def id_in_sight(self, lesson_id: str, workspace: str) -> str:
        """The lesson that an id means in a workspace, so that no command reaches into another by accident."""
        in_sight = {entry.id: entry for entry in self.list_lessons(workspace)}
        for entry in in_sight.values():
            is_qualified = entry.id != lesson_id and bare_id(entry.id, entry.workspace) == lesson_id
            if is_qualified and (entry.workspace or lesson_id not in in_sight):
                return entry.id
        if lesson_id not in in_sight:
            home = self.get_lesson(lesson_id).workspace
            raise NotFoundError(
                f"{lesson_id} belongs to the workspace {home}, and is only seen from there (--here, --workspace)."
            )
        return lesson_id

    def known_workspaces(self) -> list[str]:
        """Every workspace that holds a lesson or a draft."""
        with self._runtime.store.read() as connection:
            return sorted(lessons.workspaces(connection) - {GLOBAL})

    def list_drafts(self, workspace: str | None = GLOBAL) -> list[Draft]:
        """The drafts that a workspace sees, oldest first. None sees all."""
        with self._runtime.store.read() as connection:
            found = drafts.every(connection)
        if workspace is None:
            return found
        place = workspaces.normalise(workspace)
        snapshot, drafted = self._runtime.snapshot(), {draft.lesson.workspace for draft in found}
        homes = {snapshot.home_of(place), snapshot.repositories.nearest(place, drafted)}
        return [draft for draft in found if draft.lesson.workspace in (GLOBAL, *homes)]

    def list_lessons(self, workspace: str | None = GLOBAL) -> list[Entry]:
        """Live and paused lessons by id, then drafts of new ones. None sees all workspaces."""
        snapshot = self._runtime.snapshot()
        approved = list(snapshot.entries.values()) if workspace is None else snapshot.in_sight(workspace)
        new = [draft.lesson for draft in self.list_drafts(workspace) if draft.id not in snapshot.entries]
        return approved + [
            Entry(
                n.id, n.rule, n.when, "draft", n.workspace, n.always, guards=n.guards, unenforced=n.unenforced
            )
            for n in new
        ]

    def get_lesson(self, lesson_id: str) -> Lesson:
        """The approved content, or the draft's if it has never been approved."""
        with self._runtime.store.read() as connection:
            lesson = lessons.get(connection, storable(lesson_id))
        return lesson or self.get_draft(lesson_id).lesson

    def any_erased(self, entries: list[Entry]) -> bool:
        """By tag, since an erased lesson's id can be used again."""
        tags = {entry.tag for entry in self._runtime.snapshot().entries.values()}
        return any(entry.tag not in tags for entry in entries)

    def get_draft(self, draft_id: str) -> Draft:
        with self._runtime.store.read() as connection:
            draft = drafts.get(connection, storable(draft_id))
            approved = draft is None and lessons.entry(connection, storable(draft_id))
        if approved:
            raise NotFoundError(f"{draft_id} is approved already.")
        if draft is None:
            raise not_found(draft_id)
        return draft

    def gate_reports(self) -> dict[str, GateReport]:
        with self._runtime.store.read() as connection:
            return lessons.reports(connection)

    def revisions(self, lesson_id: str) -> list[Revision]:
        with self._runtime.store.read() as connection:
            return lessons.revisions(connection, storable(lesson_id))

    def audit_events(self, search: str = "", limit: int | None = None) -> list[AuditEvent]:
        with self._runtime.store.read() as connection:
            return audit.events(connection, storable(search), limit)

    def set_paused(self, lesson_id: str, paused: bool, *, cause: str) -> None:
        """Holds from the next prompt in every process, and refits nothing."""
        status: Status = "paused" if paused else "live"
        with self._runtime.store.read() as connection:
            if approved_entry(connection, lesson_id).status == status:
                return
        with self._runtime.store.write(LESSONS) as db:
            approved_entry(db, lesson_id)
            lessons.set_status(db, lesson_id, status)
            audit.record(db, "pause" if paused else "resume", cause, lesson_id)
        self._runtime.lessons_changed()

    def records(self, overlaps: Sequence[Overlap] = ()) -> list[LessonRecord]:
        """For every workspace."""
        firings, entries = self._activity.firings(), self._runtime.snapshot().entries
        partners: dict[str, list[str]] = {name: [] for name in entries}
        for pair in overlaps:
            if all(name in entries and entries[name].status == "live" for name in (pair.first, pair.second)):
                partners[pair.first].append(pair.second)
                partners[pair.second].append(pair.first)
        records = []
        for lesson in entries.values():
            remarks = {
                "weak": lesson.weak,
                "overlaps": partners[lesson.id],
                "never fired": lesson.status == "live" and not firings.get(lesson.id, Firings()).count,
                "always on": lesson.always,
            }
            words = [lesson.id, lesson.rule, lesson.when, lesson.status, *filter(remarks.get, remarks)]
            records.append(LessonRecord(lesson, tuple(partners[lesson.id]), " ".join(words).casefold()))
        return records

    def history(self, lesson_id: str) -> list[RevisionStep]:
        """Newest first."""
        saved = self.revisions(lesson_id)
        contents = [{}, *(dict(_parts(revision.lesson)) for revision in saved)]
        steps = []
        for revision, (before, after) in zip(saved, pairwise(contents), strict=True):
            diff: list[tuple[Literal["+", "-"], str]] = []
            for key in before | after:
                if before.get(key) != after.get(key):
                    diff += [("-", before[key])] if key in before else []
                    diff += [("+", after[key])] if key in after else []
            steps.append(RevisionStep(revision, tuple(diff)))
        return steps[::-1]


def not_found(lesson_id: str) -> NotFoundError:
    return NotFoundError(f"There is no lesson {one_line(lesson_id, 80)!r}. `morrow list` shows the ids.")


def approved_entry(connection: StoreReader, lesson_id: str) -> Entry:
    if entry := lessons.entry(connection, storable(lesson_id)):
        return entry
    if drafts.get(connection, storable(lesson_id)):
        raise InputError(f"{lesson_id} is still a draft. Approve it first.")
    raise not_found(lesson_id)


def _parts(lesson: Lesson) -> Iterator[tuple[object, str]]:
    """Each line of a lesson's content, under a key that lasts while the line changes."""
    fields = {
        "rule": lesson.rule,
        "when": lesson.when,
        "always on": "yes" if lesson.always else "",
        "topics": ", ".join(lesson.topics),
        "not enforced": lesson.unenforced,
    }
    yield from ((name, f"{name}: {value}") for name, value in fields.items() if value)
    yield from (((example.text, example.context), _example_line(example)) for example in lesson.examples)
    yield from ((guard, describing.guard_line(guard)) for guard in lesson.guards)
    for call in lesson.guard_examples:
        yield (
            (call.kind, call.path, call.text, call.hold, call.before),
            f"{describing.example_side(call)}: {example_text(call)}",
        )


def _example_line(example: Example) -> str:
    part = " (pinned)" if example.pinned else " (held out)" if example.held_out else ""
    return f"{'fires' if example.positive else 'quiet'}{part}: {example.text}"


def id_suffix(workspace: str) -> str:
    """What a pack's id gains when another workspace holds it already."""
    return f"@{workspace or 'global'}"


def bare_id(lesson_id: str, workspace: str) -> str:
    """Without that suffix, which may name a folder where the project used to be."""
    return re.sub(
        r"(?<=.)@(?:global|(?:/|[A-Za-z]:\\).*)\Z", "", lesson_id.removesuffix(id_suffix(workspace))
    )
