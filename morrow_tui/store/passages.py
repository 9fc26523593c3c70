"""Where lessons stood in rule files, and the lines that were moved out. A lesson's rows go when it does."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from morrow_tui.store.transactions import StoreReader, StoreWriter


class Source(NamedTuple):
    lesson: str
    path: str
    rule: str
    """As imported, with its headings. The lesson may have been reworded since."""
    body: str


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


def link(db: StoreWriter, source: Source) -> None:
    db.execute(
        """INSERT OR IGNORE INTO passages SELECT :lesson, :path, :rule, :body
           WHERE :lesson IN (SELECT id FROM lessons UNION SELECT id FROM drafts)""",
        source._asdict(),
    )


def sources(connection: StoreReader) -> list[Source]:
    return [Source(*row) for row in connection.execute("SELECT lesson, path, rule, body FROM passages")]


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
