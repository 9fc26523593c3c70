"""The record of every run: a private SQLite file that never holds the user's own lessons."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from morrow_tui import __version__
from morrow_tui.common.errors import NotFoundError, StoreError
from morrow_tui.common.paths import home_dir
from morrow_tui.common.text import storable
from morrow_tui.lab.runs import Grade, Run, RunPlan, Slot, Trial
from morrow_tui.store import connections
from morrow_tui.store.faults import translated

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


def content_hash(value: Any) -> str:
    """Of the content, so that a file's layout, encoding and line endings do not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class LabRecord:
    """Holds nothing open, so threads and processes can share it. A missing file reads as empty."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or home_dir() / "lab.db"

    def begin(self, plan: RunPlan, *, fresh: bool = False) -> Run:
        """The latest run of this plan if it is unfinished, and otherwise a new one."""
        plan_hash = content_hash(asdict(plan))
        with self._open(write=True) as connection:
            connection.execute("BEGIN IMMEDIATE")
            row = connection.execute(f"{_RUNS} WHERE plan_hash = ? ORDER BY id DESC", (plan_hash,)).fetchone()
            if row and not fresh and not _run(row).finished:
                return _run(row)
            parts = [json.dumps(part) for part in (plan.fixture, plan.settings, plan.models)]
            stamp = (content_hash(plan.fixture), time.time(), __version__)
            (run_id,) = connection.execute(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '{}') RETURNING id",
                (plan_hash, plan.kind, storable(plan.name), *parts, plan.trials, *stamp),
            ).fetchone()
        return self.run(run_id)

    def save(self, run_id: int, *trials: Trial) -> None:
        """Each takes the place of whatever its slot held, and is on disk when this returns."""
        with self._open(write=True) as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(
                """INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                   messages = excluded.messages, answer = excluded.answer, error = excluded.error,
                   seconds = excluded.seconds, grades = excluded.grades, details = excluded.details""",
                [(run_id, *_row(trial)) for trial in trials],
            )

    def replan(self, run_id: int, plan: RunPlan) -> None:
        """For a run that goes on with more steps or more models."""
        with self._open(write=True) as connection:
            connection.execute(
                "UPDATE runs SET settings = ?, models = ?, planned = ? WHERE id = ?",
                (json.dumps(plan.settings), json.dumps(plan.models), plan.trials, run_id),
            )

    def summarise(self, run_id: int, summary: Mapping[str, Any]) -> None:
        with self._open(write=True) as connection:
            connection.execute("UPDATE runs SET summary = ? WHERE id = ?", (json.dumps(summary), run_id))

    def setup(self, run_id: int, work_out: Callable[[], Any], part: str = "setup") -> Any:
        """What some trials need beforehand, as JSON. It is worked out once, however often the run resumes."""
        if part not in self.setups(run_id):
            body = json.dumps(work_out())
            with self._open(write=True) as connection:
                connection.execute("INSERT OR IGNORE INTO setups VALUES (?, ?, ?)", (run_id, part, body))
        return self.setups(run_id)[part]

    def setups(self, run_id: int) -> dict[str, Any]:
        with self._open() as connection:
            rows = connection.execute("SELECT part, body FROM setups WHERE run = ?", (run_id,))
            return {part: json.loads(body) for part, body in rows}

    def delete(self, run_id: int) -> None:
        with self._open(write=True) as connection:
            connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))

    def stamp(self) -> tuple[int, int]:
        """Moves with every write, by any process."""
        try:
            status = self.path.stat()
        except OSError:
            return 0, 0
        return status.st_mtime_ns, status.st_size

    def runs(self) -> list[Run]:
        """Newest first."""
        with self._open() as connection:
            return [_run(row) for row in connection.execute(f"{_RUNS} ORDER BY id DESC")]

    def run(self, run_id: int | None = None) -> Run:
        """Without an id, the newest."""
        with self._open() as connection:
            row = connection.execute(
                f"{_RUNS} WHERE :id IS NULL OR id = :id ORDER BY id DESC",
                {"id": None if run_id is None else str(run_id)},
            ).fetchone()
        if row:
            return _run(row)
        if run_id is None:
            raise NotFoundError("The lab has no runs yet. Start one with `morrow eval trials`.")
        raise NotFoundError(f"The lab has no run {run_id}. `morrow eval runs` lists them.")

    def trials(self, run_id: int) -> list[Trial]:
        """In the order in which they were first tried."""
        with self._open() as connection:
            rows = connection.execute(
                """SELECT model, mode, task, repetition, messages, answer, error, seconds, grades, details
                   FROM trials WHERE run = ? ORDER BY id""",
                (run_id,),
            )
            return [_trial(row) for row in rows]

    def answered(self, run_id: int) -> dict[Slot, Trial]:
        """What a resumed run need not repeat. Errors are tried again."""
        return {trial.slot: trial for trial in self.trials(run_id) if not trial.error}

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


def _run(row: tuple[Any, ...]) -> Run:
    run_id, kind, name, fixture, settings, models, planned, digest, started, version, summary, *counts = row
    plan = RunPlan(kind, name, json.loads(fixture), json.loads(settings), json.loads(models), planned)
    return Run(run_id, plan, digest, started, version, counts[0], counts[1], json.loads(summary))


def _row(trial: Trial) -> tuple[Any, ...]:
    grades = {measure: asdict(grade) for measure, grade in trial.grades.items()}
    texts = (json.dumps(trial.messages), storable(trial.answer), storable(trial.error))
    return (*trial.slot, *texts, trial.seconds, json.dumps(grades), json.dumps(trial.details))


def _trial(row: tuple[Any, ...]) -> Trial:
    messages, answer, error, seconds, grades, details = row[4:]
    graded = {measure: Grade(**grade) for measure, grade in json.loads(grades).items()}
    return Trial(Slot(*row[:4]), json.loads(messages), answer, error, seconds, graded, json.loads(details))
