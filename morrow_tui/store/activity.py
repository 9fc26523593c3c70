"""Recently scored prompts, in a second file so that scoring never waits for the store's writers.

Lessons appear here by their opaque tags only.
"""

import json
import re
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import storable
from morrow_tui.domain import STEP_EVENTS, THRESHOLD, ActivityRow, Firings
from morrow_tui.store import connections
from morrow_tui.store.connections import LingeringConnection
from morrow_tui.store.faults import for_lack_of_room, is_damage, translated

MAX_PROMPT_CHARACTERS = 8000
CUT = "\n…\n"
"""Stands for the middle of a longer prompt."""
HOUR = 3600
_HOURS_KEPT = 366 * 24
_DELETIONS = ("", "deletion")
"""The key in `events` that counts deletions."""
_ROWS_FOR_CONTEXT = 500
_BRIEF_WAIT, _PATIENT_WAIT = 0.05, 20.0
_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS prompts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, source TEXT NOT NULL, workspace TEXT NOT NULL,
    profile TEXT NOT NULL, revision INTEGER NOT NULL, scores TEXT NOT NULL, selected TEXT NOT NULL,
    shadow INTEGER NOT NULL, fault TEXT NOT NULL, prompt TEXT NOT NULL, context TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS prompts_time ON prompts (time);
CREATE TABLE IF NOT EXISTS firings (tag TEXT PRIMARY KEY, count INTEGER NOT NULL, last REAL NOT NULL);
COMMIT;
"""
_ACTIONS_SCHEMA = (
    "ALTER TABLE prompts ADD COLUMN event TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE prompts ADD COLUMN kind TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE events (tag TEXT, event TEXT, count INTEGER NOT NULL, PRIMARY KEY (tag, event))",
)
_CONVERSATIONS_SCHEMA = (
    "ALTER TABLE prompts ADD COLUMN conversation TEXT NOT NULL DEFAULT ''",
    "CREATE INDEX prompts_conversation ON prompts (conversation)",
    "CREATE INDEX prompts_event ON prompts (event)",
)
_HOURS_SCHEMA = (
    """CREATE TABLE hours (tag TEXT, event TEXT, hour INTEGER, count INTEGER NOT NULL,
       PRIMARY KEY (tag, event, hour)) WITHOUT ROWID""",
    f"""INSERT INTO hours
        SELECT value, iif(event = '', 'fired', event), CAST(time / {HOUR} AS INTEGER), count(*)
        FROM prompts, json_each(selected)
        WHERE iif(event = '', json_extract(scores, '$."' || value || '"') > {THRESHOLD}, NOT shadow)
        GROUP BY 1, 2, 3""",
)
_HIDING_SECRETS = (
    "UPDATE prompts SET prompt = hidden(prompt) WHERE prompt != hidden(prompt)",
    "UPDATE prompts SET context = hidden(context) WHERE context != hidden(context)",
)
_UPGRADES = {2: _ACTIONS_SCHEMA, 3: _CONVERSATIONS_SCHEMA, 4: _HOURS_SCHEMA, 5: _HIDING_SECRETS}
_VERSION = max(_UPGRADES)
_COLUMNS = """source, workspace, profile, revision, scores, selected, shadow, fault, prompt, context, id, time,
              event, kind, conversation"""


Search = Callable[[Sequence[str]], list[int]]
"""Gives the positions of the texts that hold what is to be erased."""


class _ClearedError(StoreError):
    """The damaged file is gone, and with it whatever was to be deleted from it."""


def clipped(text: str) -> str:
    """Both ends of a long prompt, which is where its request stands, without any secret that was pasted in."""
    # Hidden before the final cut, which could part a secret from its name.
    return _ends(hidden(storable(_ends(text, MAX_PROMPT_CHARACTERS))), MAX_PROMPT_CHARACTERS // 2)


def _ends(text: str, length: int) -> str:
    return text if len(text) <= 2 * length else f"{text[:length]}{CUT}{text[-length:]}"


class ActivityLog:
    def __init__(self, store_path: Path) -> None:
        self.path = store_path.with_name(f"{store_path.name}.activity")
        self._writer = LingeringConnection(self._open_for_recording)

    def record(self, row: ActivityRow, *, keep_prompt: bool, days: int, rows: int) -> int:
        """Best effort: a busy, full or damaged file costs a row, never a prompt. Returns its id, or 0."""
        kept = 0
        if not self.path.exists():
            self.close()
        with (
            suppress(sqlite3.Error, OSError, _ClearedError),
            self._discarded_if_damaged(),
            self._writer.borrowed() as connection,
        ):
            now = row.time or time.time()
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                _count(connection, row, now)
                if keep_prompt or row.fault:
                    texts = (row.prompt, _context_to_keep(connection, row)) if keep_prompt else ("", "")
                    inserted = connection.execute(
                        "INSERT INTO prompts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        (
                            *(now, row.source, storable(row.workspace), row.profile, row.revision),
                            *(json.dumps(row.scores), json.dumps(row.selected), row.shadow),
                            *map(clipped, (row.fault, *texts)),
                            *(row.event, row.kind, row.conversation),
                        ),
                    )
                    kept = inserted.lastrowid or 0
                _expire(connection, days, rows)
        return kept

    def mark_failed(self, row_ids: Sequence[int]) -> None:
        """For calls that were logged as they were let through. Best effort, as `record` is."""
        with suppress(sqlite3.Error, OSError), self._writer.borrowed() as connection:
            connection.executemany(
                "UPDATE prompts SET event = 'failed' WHERE id = ?", [(i,) for i in row_ids]
            )

    def recent(
        self, limit: int, *, search: str = "", actions: bool = False, steps: bool = False
    ) -> list[ActivityRow]:
        """Newest first.

        With `actions`, what guards did is among the prompts, and with `steps` so is every other call and reply.
        """
        wanted = "event = ''"
        if actions:
            wanted = "1" if steps else f"event NOT IN {STEP_EVENTS}"
        escaped = re.sub(r"[!%_]", r"!\g<0>", storable(search[:MAX_PROMPT_CHARACTERS]))
        return self._rows(
            f"prompt LIKE ? ESCAPE '!' AND {wanted} ORDER BY id DESC LIMIT ?", (f"%{escaped}%", limit)
        )

    def of_conversation(self, conversation: str) -> list[ActivityRow]:
        """Oldest first."""
        return self._rows("conversation = ? ORDER BY id", (conversation,))

    def deletions(self) -> int:
        """Moves whenever rows are deleted on purpose: what a process keeps of them must then go."""
        with self._existing(reading=True) as connection:
            query = "SELECT count FROM events WHERE (tag, event) = (?, ?)"
            return int((connection.execute(query, _DELETIONS).fetchone() or [0])[0])

    def _rows(self, condition: str, values: Sequence[object]) -> list[ActivityRow]:
        with self._existing(reading=True) as connection:
            return [
                ActivityRow(*row[:4], json.loads(row[4]), json.loads(row[5]), bool(row[6]), *row[7:])  # type: ignore[call-arg]
                for row in connection.execute(f"SELECT {_COLUMNS} FROM prompts WHERE {condition}", values)
            ]

    def firings(self) -> dict[str, Firings]:
        with self._existing(reading=True) as connection:
            return {tag: Firings(*rest) for tag, *rest in connection.execute("SELECT * FROM firings")}

    def events(self) -> dict[tuple[str, str], int]:
        """How often each thing happened, by tag and event."""
        with self._existing(reading=True) as connection:
            rows = connection.execute("SELECT * FROM events WHERE tag != ''")
            return {(tag, event): count for tag, event, count in rows}

    def by_hour(self, tags: Collection[str], first_hour: int) -> list[tuple[str, str, int, int]]:
        """A tag, `fired` or what its guard did, an hour since the epoch, and how often it happened then."""
        query = "SELECT * FROM hours WHERE tag IN (SELECT value FROM json_each(?)) AND hour >= ?"
        with self._existing(reading=True) as connection:
            return connection.execute(query, (json.dumps([*tags]), first_hour)).fetchall()

    def expire(self, days: int, rows: int) -> None:
        """On a full disk it waits for the next prompt."""
        try:
            with self._existing() as connection:
                _expire(connection, days, rows)
                connection.execute("DELETE FROM hours WHERE hour < ?", (time.time() // HOUR - _HOURS_KEPT,))
        except StoreError as error:
            if not for_lack_of_room(error.__cause__):
                raise

    def delete(self, row_id: int | None) -> None:
        """Delete one row, or all of them."""
        with self._existing() as connection:
            _note_deletion(connection)
            connection.execute(
                "UPDATE prompts SET context = '' WHERE context = (SELECT prompt FROM prompts WHERE id = ?)",
                (row_id,),
            )
            connection.execute("DELETE FROM prompts WHERE ?1 IS NULL OR id = ?1", (row_id,))

    def count_holding(self, search: Search) -> int:
        with self._existing(reading=True) as connection:
            return len(_holding(connection, search))

    def forget(self, search: Search, tag: str = "") -> None:
        """Delete the rows that hold it, and all that is counted under the tag."""
        try:
            self._forget(search, tag)
        except _ClearedError:
            self._forget(search, tag)  # The new file must know of the deletion too.

    def _forget(self, search: Search, tag: str) -> None:
        with translated(self.path):
            connections.create_private(self.path)
        with self._existing() as connection, connection:
            # Locked before the search, so that no row slips in behind it.
            connection.execute("BEGIN IMMEDIATE")
            doomed = [(row_id,) for row_id in _holding(connection, search)]
            connection.executemany("DELETE FROM prompts WHERE id = ?", doomed)
            for table in ("firings", "events", "hours"):
                connection.execute(f"DELETE FROM {table} WHERE tag = ?", (tag,))
            connection.execute("DELETE FROM prompts WHERE event != '' AND selected = ?", (json.dumps([tag]),))
            _note_deletion(connection)

    def scrub(self, wait_seconds: float) -> bool:
        with suppress(_ClearedError), self._existing() as connection:
            return connections.scrub(connection, wait_seconds=wait_seconds)
        return True

    def close(self) -> None:
        self._writer.close()

    def _open_for_recording(self) -> sqlite3.Connection:
        connection = self._open(_BRIEF_WAIT)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    @contextmanager
    def _existing(self, *, reading: bool = False) -> Iterator[sqlite3.Connection]:
        """A missing file reads as empty. So does a damaged one, which is thrown away."""
        with translated(self.path):
            try:
                with self._discarded_if_damaged():
                    connection = self._open(_PATIENT_WAIT, in_memory=not self.path.exists())
            except _ClearedError:
                connection = self._open(_PATIENT_WAIT, in_memory=True)
            except sqlite3.Error as error:
                if not (reading and for_lack_of_room(error)):
                    raise
                connection = connections.connect_read_only(self.path, wait_seconds=_PATIENT_WAIT)
                if connection.execute("PRAGMA user_version").fetchone()[0] < _VERSION:
                    connection.close()
                    connection = self._open(_PATIENT_WAIT, in_memory=True)
            with self._discarded_if_damaged(), closing(connection):
                yield connection

    @contextmanager
    def _discarded_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.close()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            raise _ClearedError("The activity log was damaged and has been cleared.") from None

    def _open(self, wait_seconds: float, *, in_memory: bool = False) -> sqlite3.Connection:
        if not in_memory:
            connections.create_private(self.path)
        connection = connections.connect(":memory:" if in_memory else self.path, wait_seconds=wait_seconds)
        try:
            if connection.execute("PRAGMA user_version").fetchone()[0] < _VERSION:
                _upgrade(connection)
        except sqlite3.Error:
            connection.close()
            raise
        return connection


def _upgrade(connection: sqlite3.Connection) -> None:
    connection.executescript(_SCHEMA)
    connection.create_function("hidden", 1, hidden)
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for version, statements in _UPGRADES.items():
            if connection.execute("PRAGMA user_version").fetchone()[0] < version:
                for statement in (*statements, f"PRAGMA user_version = {version}"):
                    connection.execute(statement)


def _holding(connection: sqlite3.Connection, search: Search) -> set[int]:
    found, rows = set[int](), connection.execute("SELECT id, prompt, context, fault FROM prompts")
    while batch := rows.fetchmany(2000):
        ids, *columns = zip(*batch, strict=True)
        found.update(ids[at] for texts in columns if any(texts) for at in search(texts))
    return found


def _note_deletion(connection: sqlite3.Connection) -> None:
    connection.execute(
        "INSERT INTO events VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1", _DELETIONS
    )


def _context_to_keep(connection: sqlite3.Connection, row: ActivityRow) -> str:
    """A client sends its earlier turns again, erased or not. So after a deletion, only a logged turn is kept."""
    if row.event or not row.context:
        return row.context
    if not connection.execute("SELECT 1 FROM events WHERE (tag, event) = (?, ?)", _DELETIONS).fetchone():
        return row.context
    turn = clipped(row.context).strip()
    recent = connection.execute("SELECT prompt FROM prompts ORDER BY id DESC LIMIT ?", (_ROWS_FOR_CONTEXT,))
    return row.context if any(prompt.strip() == turn for (prompt,) in recent) else ""


def _count(connection: sqlite3.Connection, row: ActivityRow, now: float) -> None:
    acted = [tag for tag in row.selected if row.scores.get(tag, 0) > THRESHOLD]
    if row.event not in ("", "told") and not row.shadow:
        acted = [*row.selected]
    connection.executemany(
        "INSERT INTO hours VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
        [(tag, row.event or "fired", int(now // HOUR)) for tag in acted],
    )
    if not row.event:
        connection.executemany(
            "INSERT INTO firings VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET count = count + 1, last = excluded.last",
            [(tag, now) for tag in row.selected],
        )
    else:
        connection.executemany(
            "INSERT INTO events VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            [(tag, "shadow" if row.shadow else row.event) for tag in row.selected],
        )


def _expire(connection: sqlite3.Connection, days: int, rows: int) -> None:
    connection.execute("DELETE FROM prompts WHERE time < ?", (time.time() - days * 86400,))
    connection.execute("DELETE FROM prompts WHERE id <= (SELECT max(id) FROM prompts) - ?", (rows,))
