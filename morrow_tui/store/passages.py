"""Where lessons stood in rule files, and the lines that were moved out. A lesson's rows go when it does."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from morrow_tui.common.text import canonical
from morrow_tui.store.hashes import keyed_digest
from morrow_tui.store.transactions import StoreReader, StoreWriter

LinkState = Literal["", "removed", "undone"]


class Source(NamedTuple):
    """A lesson's passage. It holds no words of the passage that the lesson does not, since several may share one."""

    lesson: str
    path: str
    rule: str
    """The lesson's, as imported. The user may have reworded it since."""
    mark: str
    above: str
    """The passage's headings."""
    files: str = ""
    """The globs that its file was for."""
    state: LinkState = ""
    """Why the lesson is paused, if that was for the passage's sake."""
    root: str = ""
    """The name by which assistants reach its file: that file's, a link's, or that of a file that includes it."""


class PassageReading(NamedTuple):
    """What came of a passage or a past message."""

    gave_lessons: bool
    settled: bool
    """A large model or the user has decided, and no guess."""


class Line(NamedTuple):
    number: int
    """In the file before the move."""
    gap: int
    """How many of the remaining lines stood above it."""
    text: str
    removed: bool
    """False for front matter and headings that stayed."""


@dataclass(frozen=True)
class Cut:
    """One rule's lines. Each cut has its own copy of shared headings, so that the last erasure takes them."""

    lesson: str
    body: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Move:
    outline: bytes
    """Two bytes of checksum for each remaining line: enough to find the gaps again, and no text."""
    cuts: tuple[Cut, ...]
    number: int = 0


def mark_of(body: str) -> str:
    """The same however a passage is wrapped, and wherever it stands."""
    return hashlib.sha256(canonical(body).encode(errors="replace")).hexdigest()[:16]


def link(db: StoreWriter, source: Source) -> None:
    db.execute(
        """INSERT OR REPLACE INTO passages SELECT :lesson, :path, :rule, :mark, :above, :files, :state, :root
           WHERE :lesson IN (SELECT id FROM lessons UNION SELECT id FROM drafts)""",
        source._asdict(),
    )


def unlink(db: StoreWriter, source: Source) -> None:
    db.execute("DELETE FROM passages WHERE (lesson, path, rule, mark) = (?, ?, ?, ?)", source[:4])


def set_state(db: StoreWriter, lesson_id: str, state: LinkState) -> None:
    db.execute("UPDATE passages SET state = ? WHERE lesson = ?", [state, lesson_id])


def sources(connection: StoreReader) -> list[Source]:
    return [Source(*row) for row in connection.execute("SELECT * FROM passages ORDER BY rowid")]


def paths(connection: StoreReader) -> list[str]:
    query = "SELECT path FROM passages UNION SELECT root FROM passages WHERE root != ''"
    return [path for (path,) in connection.execute(query)]


def reading(connection: StoreReader, workspace: str, text: str) -> PassageReading | None:
    query = "SELECT gave_lessons, settled FROM readings WHERE workspace = ? AND digest = ?"
    row = connection.execute(query, (workspace, keyed_digest(connection, text))).fetchone()
    return PassageReading(*map(bool, row)) if row else None


def put_reading(db: StoreWriter, workspace: str, text: str, found: PassageReading) -> None:
    """Only a keyed hash of the text is kept."""
    row = [workspace, keyed_digest(db, text), *found]
    db.execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)", row)


def drop_reading(db: StoreWriter, workspace: str, text: str) -> None:
    db.execute("DELETE FROM readings WHERE workspace = ? AND digest = ?", [workspace, keyed_digest(db, text)])


def last_import(connection: StoreReader) -> str:
    row = connection.execute("SELECT body FROM last_import").fetchone()
    return row[0] if row else ""


def set_last_import(db: StoreWriter, body: str) -> None:
    db.execute("INSERT OR REPLACE INTO last_import (rowid, body) VALUES (1, ?)", [body])


def put_move(db: StoreWriter, path: str, move: Move) -> int:
    number = db.execute("INSERT INTO moves (path, outline) VALUES (?, ?)", [path, move.outline]).lastrowid
    rows = [(number, cut.lesson, cut.body, json.dumps(cut.lines, ensure_ascii=False)) for cut in move.cuts]
    db.executemany("INSERT INTO cuts VALUES (?, ?, ?, ?)", rows)
    return int(number or 0)


def moved_paths(connection: StoreReader) -> list[str]:
    return [path for (path,) in connection.execute("SELECT DISTINCT path FROM moves ORDER BY path")]


def moved_lessons(connection: StoreReader) -> frozenset[str]:
    return frozenset(lesson_id for (lesson_id,) in connection.execute("SELECT DISTINCT lesson FROM cuts"))


def moves(connection: StoreReader, path: str) -> list[Move]:
    """Newest first, the order in which to undo them."""
    found = connection.execute("SELECT number, outline FROM moves WHERE path = ? ORDER BY 1 DESC", (path,))
    return [Move(outline, _cuts(connection, number), number) for number, outline in found.fetchall()]


def delete_moves(db: StoreWriter, numbers: Sequence[int]) -> None:
    db.executemany("DELETE FROM moves WHERE number = ?", [(number,) for number in numbers])


def _cuts(connection: StoreReader, move: int) -> tuple[Cut, ...]:
    rows = connection.execute("SELECT lesson, body, lines FROM cuts WHERE move = ? ORDER BY rowid", (move,))
    return tuple(
        Cut(lesson, body, tuple(Line(*line) for line in json.loads(lines))) for lesson, body, lines in rows
    )
