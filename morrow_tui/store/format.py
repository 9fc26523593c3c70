"""Recognising a store, without loading the migrations."""

import sqlite3
from pathlib import Path

from morrow_tui.common.errors import StoreError

APPLICATION_ID = 0x4D6F7277
FORMAT = 17
"""The number of migrations in `schema`."""


def stored_format(connection: sqlite3.Connection, path: Path) -> int:
    """The file's format number, 0 for a blank one. Refuses files that this Morrow must leave alone."""
    application, version, tables = connection.execute(
        """SELECT application_id, user_version,
                  (SELECT count(*) FROM sqlite_master WHERE tbl_name != '_sqlite_migrations')
           FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{path} is another program's database. Check --db and MORROW_DB.")
    refuse_if_newer(connection, path)
    return int(version)


def refuse_if_newer(connection: sqlite3.Connection, path: Path) -> None:
    """Checked in every transaction, since a newer Morrow may migrate a store that this one has open."""
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StoreError(
            f"{path} was written by a newer Morrow (format {version}; this one reads up to {FORMAT}). "
            "Upgrade Morrow. The store is unchanged."
        )
