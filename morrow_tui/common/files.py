"""The one place that reads users' files and writes private ones."""

import codecs
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from morrow_tui.common.errors import InputError
from morrow_tui.common.paths import make_private_dir

MAX_FILE_BYTES = 256 * 2**20
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# A file copied out of a chat may still stand in its code fence.
_GAP = re.compile(r"(?:[\s\ufeff]+|^```\w*$)*+", re.MULTILINE)
_NEXT_OBJECT = re.compile(r"\n(?:\{|```)")
_UNDECODED = re.compile("[\udc80-\udcff]")
_TOML_TEXT_OR_JUNK = (
    r'(?P<kept>"{3}(?:\\[\s\S]|[^\\])*?"{3,5}|'
    r"'{3}[\s\S]*?'{3,5}|"
    r'"(?:\\.|[^"\\\n])*+"|'
    r"'[^'\n]*+'|#.*)|\xa0|(?m:^```\w*$)"
)
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class JsonRecord:
    """One JSON object of a file, or the reason why that place holds none."""

    source: str
    line: int
    data: dict[str, Any]
    problem: str = ""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}, line {self.line}: {cause}")


def sniff_encoding(head: bytes) -> str:
    """The encoding that a file's first bytes show. UTF-16 without a mark gives itself away by its NULs."""
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    sample = head[:200]
    if sample[1::2].count(0) > len(sample) / 4 > sample[::2].count(0):
        return "utf-16-le"
    if sample[::2].count(0) > len(sample) / 4 > sample[1::2].count(0):
        return "utf-16-be"
    return "utf-8"


def decode(raw: bytes, source: str, *, lenient: bool = False) -> str:
    """With `lenient`, bytes that are not UTF-8 stay in the text as lone surrogates."""
    encoding = sniff_encoding(raw[:200])
    try:
        text = raw.decode(encoding, "surrogateescape" if lenient and "utf-8" in encoding else "strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise InputError(f"{source}, line {line}: {not_text(error.object[error.start], encoding)}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def not_text(byte: int, encoding: str = "utf-8") -> str:
    return f"byte 0x{byte:02x} is not {encoding.removesuffix('-sig').upper()} text. Save the file as UTF-8."


def source_name(path: str | os.PathLike[str]) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES, *, lenient: bool = False) -> str:
    """Read a file, or standard input for `-`, whatever its mark, UTF flavour or line endings."""
    source = source_name(path)
    try:
        if str(path) == "-":
            return decode(_read_within(sys.stdin.buffer, limit, source), source, lenient=lenient)
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise _too_large(source, limit)
            return decode(_read_within(file, limit, source), source, lenient=lenient)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None


def _read_within(file: BinaryIO, limit: int, source: str) -> bytes:
    raw = bytearray()
    while chunk := file.read(2**20):
        raw += chunk
        if len(raw) > limit:
            raise _too_large(source, limit)
    return bytes(raw)


def _too_large(source: str, limit: int) -> InputError:
    return InputError(f"{source} is larger than the limit of {limit / 2**20:g} MB. Split it.")


def plain_toml(text: str) -> str:
    """TOML as it was before a chat or a web page gave it a code fence and no-break spaces. No line moves."""
    if "```" not in text and "\xa0" not in text:
        return text
    return re.sub(_TOML_TEXT_OR_JUNK, lambda found: found["kept"] or " " * (found[0] == "\xa0"), text)


def read_json(path: str | os.PathLike[str]) -> Any:
    """A file that holds one JSON value."""
    try:
        return _DECODER.decode(read_text(path))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{source_name(path)}, line {line}: {_json_problem(error)}") from None


def read_records(path: str | os.PathLike[str]) -> list[JsonRecord]:
    """The objects of a JSON Lines file or a JSON array. The first bad one is an error."""
    records = []
    for record in scan_records(path):
        if record.problem:
            raise record.error(record.problem)
        records.append(record)
    return records


def scan_records(path: str | os.PathLike[str]) -> Iterator[JsonRecord]:
    """Like `read_records`, but a bad line is yielded with its `problem` and reading goes on."""
    text, source = read_text(path, lenient=True), source_name(path)
    line, counted_to = 1, 0
    for start, value, problem in _values(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        if not problem and not isinstance(value, dict):
            problem = "expected a JSON object such as {...}."
        yield JsonRecord(source, line, {} if problem else value, problem)


def _values(text: str) -> Iterator[tuple[int, Any, str]]:
    at = _skip_gap(text, 0)
    if re.compile(r"\[\s*(\{|\]\s*\Z)").match(text, at):
        yield from _array_values(text, at + 1)
        return
    while at < len(text):
        end = text.find("\n", at)
        end = len(text) if end < 0 else end
        # An object spread over lines opens with a lone brace, and ends before the next one starts a line.
        # Each is cut out, so that a broken one cannot swallow the rest.
        if text[at:end].strip() == "{":
            following = _NEXT_OBJECT.search(text, at)
            end = following.start() if following else len(text)
        piece = text[at:end].rstrip().removesuffix(",")
        try:
            yield _checked(text, at, end, _DECODER.decode(piece))
        except (ValueError, RecursionError) as error:
            yield at + getattr(error, "pos", 0), None, _json_problem(error)
        at = _skip_gap(text, end)


def _checked(text: str, at: int, end: int, value: Any) -> tuple[int, Any, str]:
    stray = _UNDECODED.search(text, at, end)
    return (stray.start(), None, not_text(ord(stray.group()) & 0xFF)) if stray else (at, value, "")


def _array_values(text: str, at: int) -> Iterator[tuple[int, Any, str]]:
    while not text.startswith("]", at := _skip_gap(text, at)):
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "pos", at), None, _json_problem(error)
            return
        yield _checked(text, at, end, value)
        at = _skip_gap(text, end)
        at += text.startswith(",", at)
    if (rest := _skip_gap(text, at + 1)) < len(text):
        yield rest, None, "there is more text after the closing bracket of the array."


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _json_problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')}, column {error.colno})."
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply."
    return "a number is too long to read."


def write_private(path: Path, content: str | bytes) -> None:
    """Replace a file whole or not at all, readable by its owner only."""
    raw = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(raw)
            return
        path = Path(os.path.realpath(path))  # Nor a link, as into a folder of dotfiles.
        make_private_dir(path.parent)
        replace_whole(path, raw)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def replace_whole(path: Path, content: bytes, like: os.stat_result | None = None) -> None:
    """Write beside the file, then swap. It is private, unless it takes its owner and permissions from `like`."""
    import tempfile

    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if like:
            with suppress(OSError, AttributeError):
                os.chown(temporary, like.st_uid, like.st_gid)
            os.chmod(temporary, like.st_mode & 0o7777)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
