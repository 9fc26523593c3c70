"""Copying the store out, and a copy back in, while other processes go on working."""

import glob
import os
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.store import audit, connections, opening, orphan_log
from morrow_tui.store.database import ERASURES, Store, bump
from morrow_tui.store.faults import is_damage, translated
from morrow_tui.store.format import stored_format
from morrow_tui.store.transactions import StoreWriter

_REPLACED = ".replaced-"


def back_up(store: Store, target: Path) -> None:
    if not os.path.exists(store.path):
        raise StoreError(f"There is no store at {store.path} to back up.")
    if os.path.lexists(target):
        raise StoreError(f"{target} exists already. Pick a new name.")
    with translated(store.path), closing(opening.for_reading(store.path)) as connection:
        _copy_out(connection, target)


def restore(store: Store, source: Path, cause: str) -> Path | None:
    """Make the store hold what `source` holds, whole or not at all. Returns where its earlier content went."""
    with closing(_checked_copy(source)) as copy, translated(store.path), opening.turn(store.path):
        audit.record(copy, "restore", cause, kind="store")
        bump(copy, ERASURES)
        aside = next(p for n in count(1) if not (p := Path(f"{store.path}{_REPLACED}{n}")).exists())
        existed = store.path.is_file() and store.path.stat().st_size > 0
        if not existed:
            opening.spare_path(store.path).unlink(missing_ok=True)
        if existed and is_damaged(store):
            _swap_in(copy, store.path, aside)
            return aside
        with store.alone() as (db, mark):
            if existed:
                _copy_out(db, aside)
            # Counters only rise, so that no process takes the restored store for one that it has seen.
            copy.executemany(
                "INSERT INTO counters VALUES (?1, ?2 + 1) ON CONFLICT DO UPDATE SET value = max(value, ?2) + 1",
                db.execute("SELECT * FROM counters WHERE name NOT IN ('mark', 'unscrubbed')"),
            )
            orphan_log.put_mark(copy, mark)
            try:
                copy.backup(db, progress=_give_up_if_held)
            except BaseException:
                aside.unlink(missing_ok=True)
                raise
        return aside if existed else None


def replaced(store: Store) -> list[Store]:
    """The stores that restores have set aside."""
    paths = store.path.parent.glob(f"{glob.escape(store.path.name)}{_REPLACED}*")
    return [Store(path) for path in sorted(paths) if path.name.rpartition(_REPLACED)[2].isdigit()]


def drop_unfinished(store: Store) -> None:
    """A killed restore leaves half a copy, which an erasure must not."""
    for path in store.path.parent.glob(f".{glob.escape(store.path.name)}*.partial*"):
        path.unlink(missing_ok=True)


def _checked_copy(source: Path) -> StoreWriter:
    if not source.is_file():
        raise StoreError(f"There is no file {source}.")
    try:
        with (
            translated(source),
            closing(connections.connect_read_only(source, wait_seconds=10)) as connection,
        ):
            if not stored_format(connection, source):
                raise StoreError(f"{source} is empty.")
            if not connections.is_whole(connection):
                raise StoreError(f"{source} is damaged.")
            return opening.in_memory(connection)
    except StoreError as error:
        # The advice that follows the first sentence is for the store in use.
        cause = str(error).removeprefix(str(source)).partition(". ")[0].rstrip(".")
        cause = f"it{cause}" if cause.startswith(" ") else "it cannot be read"
        raise StoreError(f"Cannot restore {source}: {cause}. Nothing changed.") from error


def is_damaged(store: Store) -> bool:
    try:
        with store.read() as connection:
            return not connections.is_whole(connection)
    except StoreError as error:
        if is_damage(error.__cause__):
            return True
        raise


def _swap_in(copy: StoreWriter, path: Path, aside: Path) -> None:
    """SQLite cannot write into a damaged file, so the file itself gives way."""
    fresh = path.with_name(f".{path.name}.restored.partial")
    _copy_out(copy, fresh)
    path.replace(aside)
    orphan_log.remove_log(path)
    fresh.replace(path)


def _copy_out(connection: sqlite3.Connection, target: Path) -> None:
    partial = target.with_name(f".{target.name}.partial")
    with translated(target):
        try:
            partial.unlink(missing_ok=True)
            connections.create_private(partial)
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(partial),))
            with closing(connections.connect(partial, wait_seconds=0)) as written:
                # Its pages lie otherwise than the store's, so no log of the store can follow it.
                orphan_log.put_mark(written, orphan_log.new_mark())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _give_up_if_held(status: int, remaining: int, total: int) -> None:
    """Python would go on trying for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise TimeoutError
