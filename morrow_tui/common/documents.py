"""A text file as lines that can be written back with its own encoding, mark and line endings."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import MAX_FILE_BYTES, read_text, sniff_encoding
from morrow_tui.common.user_files import overwrite

MAX_BYTES = 4 * 2**20
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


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
