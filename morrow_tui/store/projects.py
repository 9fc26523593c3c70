"""Where each repository was last seen, and changing the folder that rows belong to."""

import os

from morrow_tui.common.workspaces import Fingerprint, KnownRepositories
from morrow_tui.store.transactions import StoreReader, StoreWriter

_FOLDER_COLUMNS = ("workspace", "path", "root")


def known_repositories(reader: StoreReader) -> KnownRepositories:
    rows = reader.execute("SELECT root, mark, origin FROM repositories")
    return KnownRepositories({root: Fingerprint(mark, origin) for root, mark, origin in rows})


def put_repository(db: StoreWriter, root: str, fingerprint: Fingerprint) -> None:
    db.execute("INSERT OR REPLACE INTO repositories VALUES (?, ?, ?)", [root, *fingerprint])


def forget_repository(db: StoreWriter, root: str) -> None:
    db.execute("DELETE FROM repositories WHERE root = ?", [root])


def relocate(db: StoreWriter, old: str, new: str) -> None:
    """Rename a folder in every table. A row whose twin is at the new place already stays where it is."""
    names = {"old": old, "new": new, "inside": old + os.sep}
    tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'")
    for (table,) in tables.fetchall():
        for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall():
            if column in _FOLDER_COLUMNS:
                db.execute(
                    f"UPDATE OR IGNORE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE {column} = :old OR substr({column}, 1, length(:inside)) = :inside",
                    names,
                )
    _align_documents(db)


def set_workspace(db: StoreWriter, lesson_id: str, workspace: str) -> None:
    """For a lesson and its draft alike."""
    for table in ("lessons", "drafts"):
        db.execute(f"UPDATE {table} SET workspace = ? WHERE id = ?", [workspace, lesson_id])
    _align_documents(db)


def _align_documents(db: StoreWriter) -> None:
    """Revisions too, so that rolling back does not take a lesson back to its old place."""
    db.execute(
        """UPDATE drafts SET body = json_set(body, '$.lesson.workspace', workspace)
           WHERE json_extract(body, '$.lesson.workspace') != workspace"""
    )
    db.execute(
        """UPDATE revisions SET body = json_set(body, '$.workspace', lessons.workspace) FROM lessons
           WHERE lessons.id = revisions.lesson AND json_extract(body, '$.workspace') != lessons.workspace"""
    )
