"""The lab's own SQLite file, apart from the user's lessons. `lab.record` gives its rows their meaning."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import StoreError
from morrow_tui.store import connections
from morrow_tui.store.faults import translated

Columns = Sequence[Any]
_APPLICATION_ID = 0x4D6F724C
_FORMAT = 1
_WAIT_SECONDS = 20
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, plan_hash TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
    fixture TEXT NOT NULL, settings TEXT NOT NULL, models TEXT NOT NULL, planned INTEGER NOT NULL,
    fixture_hash TEXT NOT NULL, started REAL NOT NULL, version TEXT NOT NULL, summary TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS setups (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, part TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (run, part));
CREATE TABLE IF NOT EXISTS trials (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    model TEXT NOT NULL, mode TEXT NOT NULL, task TEXT NOT NULL, repetition INTEGER NOT NULL,
    messages TEXT NOT NULL, answer TEXT NOT NULL, error TEXT NOT NULL, seconds REAL NOT NULL,
    grades TEXT NOT NULL, details TEXT NOT NULL, UNIQUE (run, model, mode, task, repetition));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_RUNS = """
SELECT id, kind, name, fixture, settings, models, planned, fixture_hash, started, version, summary,
       (SELECT count(*) FROM trials WHERE run = runs.id AND error = ''),
       (SELECT count(*) FROM trials WHERE run = runs.id AND error != '')
FROM runs"""


class LabTables:
    """Holds nothing open, so threads and processes can share it. A missing file reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def begin(self, plan_hash: str, columns: Columns, resumes: Callable[[Columns], bool]) -> int:
        """The id of the plan's latest run if that `resumes`, and otherwise of a new one."""
        with self._open(write=True) as connection:
            connection.execute("BEGIN IMMEDIATE")
            row = connection.execute(f"{_RUNS} WHERE plan_hash = ? ORDER BY id DESC", (plan_hash,)).fetchone()
            if not (row and resumes(row)):
                row = connection.execute(
                    "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '{}') RETURNING id",
                    (plan_hash, *columns),
                ).fetchone()
            return int(row[0])

    def replan(self, run_id: int, settings: str, models: str, planned: int) -> None:
        self._write(
            "UPDATE runs SET settings = ?, models = ?, planned = ? WHERE id = ?",
            [(settings, models, planned, run_id)],
        )

    def summarise(self, run_id: int, summary: str) -> None:
        self._write("UPDATE runs SET summary = ? WHERE id = ?", [(summary, run_id)])

    def save_trials(self, run_id: int, rows: Iterable[Columns]) -> None:
        self._write(
            """INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
               messages = excluded.messages, answer = excluded.answer, error = excluded.error,
               seconds = excluded.seconds, grades = excluded.grades, details = excluded.details""",
            [(run_id, *row) for row in rows],
        )

    def add_setup(self, run_id: int, part: str, body: str) -> None:
        self._write("INSERT OR IGNORE INTO setups VALUES (?, ?, ?)", [(run_id, part, body)])

    def delete(self, run_id: int) -> None:
        self._write("DELETE FROM runs WHERE id = ?", [(run_id,)])

    def runs(self, run_id: int | None = None, limit: int = -1) -> list[Columns]:
        """Newest first. The id goes as text, since a user may type one that no SQLite integer holds."""
        wanted = None if run_id is None else str(run_id)
        return self._read(f"{_RUNS} WHERE ?1 IS NULL OR id = ?1 ORDER BY id DESC LIMIT ?2", wanted, limit)

    def setups(self, run_id: int) -> list[Columns]:
        return self._read("SELECT part, body FROM setups WHERE run = ?", run_id)

    def trials(self, run_id: int) -> list[Columns]:
        return self._read(
            """SELECT model, mode, task, repetition, messages, answer, error, seconds, grades, details
               FROM trials WHERE run = ? ORDER BY id""",
            run_id,
        )

    def _read(self, query: str, *values: object) -> list[Columns]:
        with self._open() as connection:
            return connection.execute(query, values).fetchall()

    def _write(self, statement: str, rows: Sequence[Columns]) -> None:
        with self._open(write=True) as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(statement, rows)

    @contextmanager
    def _open(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with translated(self.path):
            if write:
                connections.create_private(self.path)
            place = self.path if write or self.path.exists() else ":memory:"
            with closing(connections.connect(place, wait_seconds=_WAIT_SECONDS)) as connection:
                self._prepare(connection)
                with connection:
                    yield connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        application, version, tables = connection.execute(
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
        if not (application or version or tables):
            connection.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise StoreError(f"{self.path} is not the lab's record. Move it away.")
        elif version > _FORMAT:
            raise StoreError(f"{self.path} was written by a newer Morrow. Upgrade Morrow. It is unchanged.")
