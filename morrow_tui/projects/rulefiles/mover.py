"""Moving live rules out of their files, and restoring them. The backup is in the store, where erase reaches it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.projects.rulefiles import locations
from morrow_tui.projects.rulefiles.cuts import cut_out, put_back
from morrow_tui.projects.rulefiles.passages import Passage
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, lessons, passages
from morrow_tui.store.database import LESSONS
from morrow_tui.store.passages import Move


@dataclass(frozen=True)
class Removal:
    """What moving would do to one file."""

    before: Document
    after: Document
    move: Move

    @property
    def diff(self) -> str:
        return self.before.diff(self.after)


@dataclass(frozen=True)
class Backup:
    path: Path
    lessons: tuple[str, ...]
    paused: tuple[str, ...]
    """Those of them that the file would put in force again."""
    diff: str = ""
    """What restoring would add to the file as it is now."""
    problem: str = ""

    @property
    def rules(self) -> int:
        return len(self.lessons)


def plan_removal(document: Document, leaving: Mapping[Passage, str]) -> Removal | None:
    """`leaving` gives each passage's lesson."""
    return Removal(document, *cut_out(document, leaving)) if leaving else None


def move_out(runtime: Runtime, removal: Removal, *, cause: str) -> None:
    # The backup comes first. After a kill in between, restoring finds the rules in place and adds nothing.
    with runtime.store.write(LESSONS) as db:
        if not all(lessons.entry(db, cut.lesson) for cut in removal.move.cuts):
            raise InputError(
                f"A lesson was erased meanwhile, so {removal.before.path} was left alone. Try again."
            )
        number = passages.put_move(db, str(removal.before.path), removal.move)
    try:
        removal.before.become(removal.after)
    except InputError:
        with runtime.store.write(LESSONS) as db:
            passages.delete_moves(db, [number])
        raise
    _record(runtime, "move out", cause, [removal.move])


def backups(runtime: Runtime, host: str = "", project: Path | None = None) -> list[Backup]:
    """The files that rules were moved out of: all, or all but other hosts' own, or those in a folder."""
    with runtime.store.read() as connection:
        found = {Path(path): passages.moves(connection, path) for path in passages.moved_paths(connection)}
    paused = {entry.id for entry in runtime.snapshot().entries.values() if entry.status == "paused"}
    others = HOSTS.keys() - {host} if host else ()
    return [
        _backup(path, moves, paused)
        for path, moves in found.items()
        if locations.sole_reader(path) not in others
        and (project is None or path.is_relative_to(os.path.realpath(project)))
    ]


def restore(runtime: Runtime, path: Path, *, cause: str) -> int:
    """Put a file's rules back, but for erased ones, and say how many. The lessons stay as they are."""
    path = Path(os.path.realpath(path))
    with runtime.store.read() as connection:
        moves = passages.moves(connection, str(path))
    if not moves:
        raise NotFoundError(f"No rules have been moved out of {path}.")
    before, after = _restored(path, moves)
    if after.lines != before.lines:
        before.become(after)
    _record(runtime, "restore", cause, moves, done_with=[move.number for move in moves])
    return len({cut.lesson for move in moves for cut in move.cuts})


def _backup(path: Path, moves: list[Move], all_paused: set[str]) -> Backup:
    ids = tuple(dict.fromkeys(cut.lesson for move in moves for cut in move.cuts))
    paused = tuple(lesson_id for lesson_id in ids if lesson_id in all_paused)
    try:
        before, after = _restored(path, moves)
    except InputError as error:
        return Backup(path, ids, paused, problem=str(error))
    return Backup(path, ids, paused, before.diff(after))


def _restored(path: Path, moves: list[Move]) -> tuple[Document, Document]:
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} is gone. Make it again to restore {path.name} there.")
    before = after = read_document(path, missing_ok=True)
    for move in moves:
        after = Document(path, put_back(after, move).lines)
    return before, after


def _record(
    runtime: Runtime, action: str, cause: str, moves: list[Move], done_with: Iterable[int] = ()
) -> None:
    with runtime.store.write(LESSONS) as db:
        passages.delete_moves(db, list(done_with))
        for lesson_id in dict.fromkeys(cut.lesson for move in moves for cut in move.cuts):
            if lessons.entry(db, lesson_id):
                audit.record(db, action, cause, lesson_id, "rule file")
