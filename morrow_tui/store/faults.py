"""SQLite's and the file system's errors, turned into messages that say what to do."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from morrow_tui.common.errors import OUT_OF_MEMORY, StoreError

_FULL = "Cannot write to {path}: the disk is full or failing. Free some space and try again. Nothing changed."
_DENIED = "Cannot open {path} for writing. Make it and its folder writable, or pick another path."
_BUSY = "Another program is holding {path}. Close it and try again. Nothing changed."
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _FULL,
    sqlite3.SQLITE_READONLY: _DENIED,
    sqlite3.SQLITE_CANTOPEN: _DENIED,
    sqlite3.SQLITE_PERM: _DENIED,
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_NOTADB: "{path} is not a database. Check --db and MORROW_DB, or move that file away.",
    sqlite3.SQLITE_CORRUPT: "{path} is damaged. Restore a backup (`morrow restore FILE`), or move it away.",
}


def for_lack_of_room(error: BaseException | None) -> bool:
    """SQLite also reports a full disk as an I/O error, or as a file that it cannot open."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def is_damage(error: BaseException | None) -> bool:
    return primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def primary_code(error: BaseException | None) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@contextmanager
def translated(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        known = _BY_SQLITE_CODE.get(primary_code(error))
        raise StoreError(known.format(path=path) if known else f"Cannot use {path}: {error}.") from error
    except msgspec.DecodeError as error:
        raise StoreError(_BY_SQLITE_CODE[sqlite3.SQLITE_CORRUPT].format(path=path)) from error
    except MemoryError as error:
        raise StoreError(OUT_OF_MEMORY) from error
    except TimeoutError as error:
        raise StoreError(_BUSY.format(path=path)) from error
    except OSError as error:
        raise StoreError((_FULL if for_lack_of_room(error) else _DENIED).format(path=path)) from error
