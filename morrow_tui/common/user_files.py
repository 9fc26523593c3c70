"""Changing a file that is the user's, and not Morrow's. Its links, owner, encoding and line endings stay."""

import difflib
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.common.files import MAX_FILE_BYTES, read_text, replace_whole, sniff_encoding, write_private

MAX_BYTES = 4 * 2**20
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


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
            replace_whole(target, content, status)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Nothing changed.") from None


def write_output(path: Path, text: str) -> None:
    """A new file is private. One that is there already keeps its links and permissions."""
    if os.path.isfile(path):
        overwrite(path, text.encode())
    else:
        write_private(path, text)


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


@dataclass(frozen=True)
class Document:
    path: Path
    lines: tuple[str, ...] = ()
    """Each with its ending."""
    encoding: str = "utf-8"
    mark: str = ""
    exists: bool = True

    @property
    def bare_lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self.lines]

    @property
    def line_ending(self) -> str:
        return (self.lines and self.lines[0][len(self.bare_lines[0]) :]) or "\n"

    def with_text(self, text: str) -> "Document":
        return self.with_lines(_LINE.findall(text.replace("\n", self.line_ending)))

    def with_lines(self, lines: Iterable[str]) -> "Document":
        return replace(self, lines=tuple(lines))

    def diff(self, new: "Document") -> str:
        name = str(self.path)
        return "\n".join(difflib.unified_diff(self.bare_lines, new.bare_lines, name, name, n=1, lineterm=""))

    def become(self, new: "Document") -> None:
        """Write the new content, unless the file has changed since it was read."""
        if read_document(self.path, missing_ok=True, limit=MAX_FILE_BYTES) != self:
            raise InputError(f"{self.path} has changed meanwhile, and was left alone. Try again.")
        if not self.exists:
            try:
                self.path.touch()
            except OSError as error:
                raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
        overwrite(self.path, (self.mark + "".join(new.lines)).encode(self.encoding))


def read_document(path: Path, *, missing_ok: bool = False, limit: int = MAX_BYTES) -> Document:
    try:
        if missing_ok and not path.exists():
            return Document(path, exists=False)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.")
        if "\0" in read_text(path, limit):
            raise InputError(f"{path} is not a text file.")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    encoding = sniff_encoding(raw).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if raw[0] == 0xFF else "-be"
    text = raw.decode(encoding)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return Document(path, tuple(_LINE.findall(text, len(mark))), encoding, mark)
