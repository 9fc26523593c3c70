"""Changing a file that is the user's, and not Morrow's."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from morrow_tui.common.errors import InputError


def overwrite(path: Path, content: bytes) -> None:
    """Replace a file's content whole or not at all. Its links, owner and permissions stay."""
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
        if not os.access(target, os.W_OK):
            raise InputError(f"{target} is read-only. Nothing changed.")
        if status.st_nlink > 1:
            target.write_bytes(content)  # Replacing it would cut its hard links.
        else:
            _replace(target, content, status)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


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
