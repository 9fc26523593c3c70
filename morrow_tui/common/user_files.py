"""Changing a file that is the user's, and not Morrow's."""

import os
import tempfile
from contextlib import suppress
from io import FileIO
from pathlib import Path

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.common.files import write_private


class HalfWrittenError(MorrowError):
    """A write failed and could not be undone. Whoever holds a backup of the file must keep it."""


def overwrite(path: Path, content: bytes) -> None:
    """Replace a file's content whole or not at all. Its links, owner and permissions stay."""
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
        if not os.access(target, os.W_OK):
            raise InputError(f"{target} is read-only. Nothing changed.")
        if status.st_nlink > 1:
            _write_in_place(target, content)  # Replacing it would cut its hard links.
        else:
            _replace(target, content, status)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Nothing changed.") from None


def write_output(path: Path, text: str) -> None:
    """A new file is private. One that is there already keeps its links and permissions."""
    if os.path.isfile(path):
        overwrite(path, text.encode())
    else:
        write_private(path, text)


def _replace(target: Path, content: bytes, status: os.stat_result) -> None:
    handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError, AttributeError):
            os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, status.st_mode & 0o7777)
        os.replace(temporary, target)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _write_in_place(target: Path, content: bytes) -> None:
    """The file is cut to length last, so that the old content can go back into the room that it had."""
    with FileIO(target, "r+") as file:
        before = file.readall()
        try:
            # A kill before the cut then leaves blank lines at the end, and not a piece of the old text.
            _write_from_start(file, content.ljust(len(before), b"\n") if b"\0" not in content else content)
            file.truncate(len(content))
        except BaseException as error:
            _undo(file, before, target, error)
            raise


def _undo(file: FileIO, before: bytes, target: Path, cause: BaseException) -> None:
    with suppress(OSError):  # It may fail where the write did, having mended all that comes before.
        _write_from_start(file, before)
    with suppress(OSError):
        file.truncate(len(before))
        file.seek(0)
        if file.readall() == before:
            return
    reason = getattr(cause, "strerror", None) or "interrupted"
    raise HalfWrittenError(
        f"Writing {target} failed part way ({reason}).{_rescued(before, target)}"
    ) from cause


def _rescued(content: bytes, target: Path) -> str:
    for folder in (target.parent, None):
        with suppress(OSError):
            handle, name = tempfile.mkstemp(dir=folder, prefix=f"{target.name}.", suffix=".before")
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            return f" What it held is in {name}."
    return ""


def _write_from_start(file: FileIO, content: bytes) -> None:
    file.seek(0)
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]
    os.fsync(file.fileno())
