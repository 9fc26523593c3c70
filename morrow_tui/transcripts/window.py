"""A sliding window over a text stream, so that memory follows the longest record and not the file."""

import codecs
import io
import json
import re
from typing import IO, Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import not_text, sniff_encoding

MAX_STREAM_BYTES = 8 * 2**30
MAX_RECORD_CHARS = 128 * 2**20
CHUNK_BYTES = 2**18
_GAP = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder(strict=False)
_LONGEST_TOKEN = 16


class BrokenJsonError(InputError):
    """The value at the window's position is not JSON. The position has not moved."""


def too_large(source: str) -> InputError:
    return InputError(f"{source} is larger than the limit of {MAX_STREAM_BYTES / 2**30:g} GB. Split it.")


class Window:
    def __init__(self, file: IO[bytes], source: str) -> None:
        self.source = source
        self.line = 1
        self._file = file
        self._text = ""
        self._at = 0
        head = file.read(CHUNK_BYTES)
        self._bytes_read = 0
        self._encoding = sniff_encoding(head)
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._append(head)

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.source}, line {line or self.line}: {cause}")

    def ahead(self, count: int) -> str:
        """The next characters, left unread."""
        while len(self._text) - self._at < count and self._grow():
            pass
        return self._text[self._at : self._at + count]

    def next_mark(self) -> str:
        """Pass blank space, and show the character after it: nothing at the end."""
        while not (found := _GAP.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._grow():
                return ""
        self._move_to(found.start())
        return found[0]

    def skip_mark(self) -> None:
        self._move_to(self._at + 1)

    def read_line(self) -> str | None:
        while (end := self._text.find("\n", self._at)) < 0 and self._grow():
            pass
        if self._at >= len(self._text):
            return None
        end = len(self._text) if end < 0 else end + 1
        line = self._text[self._at : end]
        self._move_to(end)
        return line.removesuffix("\n")

    def read_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _LONGEST_TOKEN
                line = self.line + self._text.count("\n", self._at, error.pos)
                if cut_off and self._grow():
                    continue
                cause = "it ends too early" if cut_off else error.msg.removesuffix(" at")
                raise BrokenJsonError(self.error(f"not valid JSON ({cause}).", line)) from None
            except RecursionError:
                raise self.error("the JSON is nested too deeply.") from None
            except ValueError:
                raise self.error("a number is too long to read.") from None
            self._move_to(end)
            return value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _grow(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD_CHARS:
            raise self.error(
                f"one line or conversation is longer than {MAX_RECORD_CHARS // 2**20} MB. Split it."
            )
        # Doubling keeps the repeated attempts at one long record linear in its length.
        return self._append(self._file.read(max(CHUNK_BYTES, min(held, MAX_RECORD_CHARS - held))))

    def _append(self, raw: bytes) -> bool:
        self._bytes_read += len(raw)
        if self._bytes_read > MAX_STREAM_BYTES:
            raise too_large(self.source)
        try:
            text = self._newlines.decode(self._decoder.decode(raw), final=not raw)
        except UnicodeDecodeError as error:
            line = self.line + self._text.count("\n", self._at) + error.object.count(b"\n", 0, error.start)
            raise self.error(not_text(error.object[error.start], self._encoding), line) from None
        if text:
            self._text, self._at = self._text[self._at :] + text, 0
        return bool(raw or text)
