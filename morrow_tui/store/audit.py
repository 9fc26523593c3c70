"""The audit trail. An event's text concerns its own subject only, so that erasing that subject is complete."""

import time
from typing import Literal

from morrow_tui.domain import AuditEvent
from morrow_tui.store.transactions import StoreReader, StoreWriter

Kind = Literal["lesson", "fact", "store"]


def record(
    db: StoreWriter, action: str, cause: str, subject: str = "", detail: str = "", kind: Kind = "lesson"
) -> None:
    """`action` and `cause` outlive an erasure, so they must be Morrow's words, not the user's."""
    row = {"action": action, "cause": cause, "kind": kind, "subject": subject, "detail": detail}
    db.table("audit").insert({"time": time.time(), **row})


def forget(db: StoreWriter, subject: str, kind: Kind = "lesson") -> None:
    db.execute("UPDATE audit SET subject = '', detail = '' WHERE subject = ? AND kind = ?", [subject, kind])


def events(connection: StoreReader, search: str = "", limit: int | None = None) -> list[AuditEvent]:
    """Newest first."""
    rows = connection.execute(
        """SELECT number, time, action, cause, subject, detail FROM audit
           WHERE instr(lower(action || ' ' || cause || ' ' || subject || ' ' || detail), lower(?))
           ORDER BY number DESC LIMIT ?""",
        (search, -1 if limit is None else limit),
    )
    return [AuditEvent(*row) for row in rows]


def last_time(connection: StoreReader) -> float | None:
    row = connection.execute("SELECT time FROM audit ORDER BY number DESC").fetchone()
    return float(row[0]) if row else None


def has_withdrawn_since(connection: StoreReader, moment: float) -> bool:
    """Whether a rule has been paused, erased or given a new revision, other than by feedback."""
    query = """SELECT 1 FROM audit WHERE time > ? AND kind = 'lesson' AND (action IN ('pause', 'erase')
               OR (action != 'feedback' AND detail GLOB 'revision *' AND CAST(substr(detail, 10) AS INTEGER) > 1))"""
    return connection.execute(query, (moment,)).fetchone() is not None


def rename(db: StoreWriter, old: str, new: str) -> None:
    """A draft that replaces a lesson hands its events on, so that erasing that lesson reaches them."""
    db.execute("UPDATE audit SET subject = ? WHERE subject = ? AND kind = 'lesson'", [new, old])
