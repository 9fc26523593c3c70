"""The audit trail. An event's text concerns its own subject only, so that erasing that subject is complete."""

import sqlite3
import time
from typing import TYPE_CHECKING, Literal

from morrow_tui.domain import AuditEvent

if TYPE_CHECKING:
    from sqlite_utils import Database

Kind = Literal["lesson", "fact", "store"]


def record(
    db: "Database", action: str, cause: str, subject: str = "", detail: str = "", kind: Kind = "lesson"
) -> None:
    """`action` and `cause` outlive an erasure, so they must be Morrow's words, not the user's."""
    row = {"action": action, "cause": cause, "kind": kind, "subject": subject, "detail": detail}
    db.table("audit").insert({"time": time.time(), **row})


def forget(db: "Database", subject: str, kind: Kind = "lesson") -> None:
    db.execute("UPDATE audit SET subject = '', detail = '' WHERE subject = ? AND kind = ?", [subject, kind])


def events(connection: sqlite3.Connection, search: str = "", limit: int | None = None) -> list[AuditEvent]:
    """Newest first."""
    rows = connection.execute(
        """SELECT number, time, action, cause, subject, detail FROM audit
           WHERE instr(lower(action || ' ' || cause || ' ' || subject || ' ' || detail), lower(?))
           ORDER BY number DESC LIMIT ?""",
        (search, -1 if limit is None else limit),
    )
    return [AuditEvent(*row) for row in rows]


def rename(db: "Database", old: str, new: str) -> None:
    """A draft that replaces a lesson hands its events on, so that erasing that lesson reaches them."""
    db.execute("UPDATE audit SET subject = ? WHERE subject = ? AND kind = 'lesson'", [new, old])
