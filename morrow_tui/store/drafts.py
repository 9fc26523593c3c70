"""Drafts, each kept as one JSON document."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from morrow_tui.domain import Draft
from morrow_tui.store.hashes import keyed_digest
from morrow_tui.store.transactions import StoreReader, StoreWriter, dumped, loaded


def get(connection: StoreReader, draft_id: str) -> Draft | None:
    row = connection.execute("SELECT body FROM drafts WHERE id = ?", (draft_id,)).fetchone()
    return loaded(row[0], Draft) if row else None


def every(connection: StoreReader) -> list[Draft]:
    """Oldest first."""
    rows = connection.execute("SELECT body FROM drafts ORDER BY rowid")
    return [loaded(body, Draft) for (body,) in rows]


def free_id(connection: StoreReader, stem: str) -> str:
    """The stem, numbered if a lesson or a draft holds it."""
    taken = "SELECT 1 FROM lessons WHERE id = ?1 UNION SELECT 1 FROM drafts WHERE id = ?1"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not connection.execute(taken, (name,)).fetchone())


def put(db: StoreWriter, draft: Draft) -> Draft:
    draft = replace(draft, updated=time.time())
    body = dumped(draft)
    db.table("drafts").upsert({"id": draft.id, "workspace": draft.lesson.workspace, "body": body}, pk="id")
    return draft


def delete(db: StoreWriter, draft_id: str) -> None:
    db.execute("DELETE FROM drafts WHERE id = ?", [draft_id])


def mark_declined(db: StoreWriter, marks: Iterable[str]) -> None:
    """Only keyed hashes are kept, which give no wording away."""
    for mark in marks:
        db.execute("INSERT OR IGNORE INTO declined VALUES (?)", [keyed_digest(db, mark)])


def is_declined(connection: StoreReader, marks: Iterable[str]) -> bool:
    query = "SELECT 1 FROM declined WHERE digest = ?"
    return any(connection.execute(query, (keyed_digest(connection, mark),)).fetchone() for mark in marks)
