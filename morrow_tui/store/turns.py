"""What the proxy and `wrap` added to each turn of a conversation, in a file beside the store.

It holds digests, tags and Morrow's own wording, and never a user's words, so an erasure has nothing to remove.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morrow_tui.store import connections
from morrow_tui.store.faults import is_damage, translated

KEPT_DAYS = 90
_DAY, _WAIT_SECONDS = 86400, 3.0
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS turns (
    id TEXT PRIMARY KEY, parent TEXT NOT NULL, place TEXT NOT NULL, sent REAL NOT NULL, used REAL NOT NULL,
    body TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS turns_place ON turns (place);
CREATE INDEX IF NOT EXISTS turns_used ON turns (used);
CREATE TABLE IF NOT EXISTS answers (
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE, digest TEXT NOT NULL, PRIMARY KEY (turn, digest));
PRAGMA user_version = 1;
COMMIT;
"""


@dataclass(frozen=True)
class SentTurn:
    """Conversations that begin alike share their turns, until what was added to them differs."""

    id: str
    parent: str
    place: str
    """A digest of the conversation up to this turn."""
    body: dict[str, Any]
    answered_so: bool = False
    """Whether the model once answered it as the conversation that is being looked up shows."""


class TurnLog:
    """Holds nothing open. A missing file reads as empty, and a damaged one is thrown away."""

    def __init__(self, store_path: Path) -> None:
        self.path = store_path.with_name(f"{store_path.name}.turns")

    def at(self, places: Sequence[tuple[str, str]]) -> list[SentTurn]:
        """For pairs of a place and the digest of its answer. By place, and then the latest first."""
        if not places or not self.path.exists():
            return []
        with self._open() as connection:
            rows = connection.execute(
                """SELECT turns.id, turns.parent, place, body, EXISTS (
                       SELECT 1 FROM answers WHERE turn = turns.id AND digest = json_extract(pair.value, '$[1]'))
                   FROM json_each(?) AS pair CROSS JOIN turns ON place = json_extract(pair.value, '$[0]')
                   ORDER BY pair.key, sent DESC""",
                (json.dumps(places),),
            )
            return [SentTurn(row[0], row[1], row[2], json.loads(row[3]), bool(row[4])) for row in rows]

    def add(self, turn: SentTurn, earlier: Sequence[str], answers: Sequence[tuple[str, str]]) -> None:
        """The `earlier` turns of its conversation are kept for as long as it is."""
        now = time.time()
        with self._open() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(
                "INSERT INTO turns VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE SET sent = ?4, used = ?4",
                (turn.id, turn.parent, turn.place, now, json.dumps(turn.body)),
            )
            connection.execute(
                "UPDATE turns SET used = ? WHERE id IN (SELECT value FROM json_each(?)) AND +used < ?",
                (now, json.dumps(earlier), now - _DAY),
            )
            _add_answers(connection, answers)
            connection.execute("DELETE FROM turns WHERE used < ?", (now - KEPT_DAYS * _DAY,))

    def add_answer(self, turn_id: str, digest: str) -> None:
        if self.path.exists():
            with self._open() as connection:
                _add_answers(connection, [(turn_id, digest)])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with translated(self.path):
            connections.create_private(self.path)
            with closing(self._connect()) as connection:
                try:
                    yield connection
                except sqlite3.DatabaseError as error:
                    self._discard_if_damaged(error)
                    raise

    def _connect(self, *, again: bool = True) -> sqlite3.Connection:
        connection = None
        try:
            connection = connections.connect(self.path, wait_seconds=_WAIT_SECONDS)
            # Safe against a kill. A power cut may cost the file, and with it no more than a cache miss.
            connection.execute("PRAGMA synchronous = OFF")
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            if connection:
                connection.close()
            if not (again and self._discard_if_damaged(error)):
                raise
            connections.create_private(self.path)
            return self._connect(again=False)
        return connection

    def _discard_if_damaged(self, error: sqlite3.DatabaseError) -> bool:
        if is_damage(error):
            self.path.unlink(missing_ok=True)
        return is_damage(error)


def _add_answers(connection: sqlite3.Connection, answers: Sequence[tuple[str, str]]) -> None:
    connection.executemany("INSERT OR IGNORE INTO answers SELECT id, ?2 FROM turns WHERE id = ?1", answers)
