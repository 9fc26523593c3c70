"""Finding the transcripts in a file, a folder or a zip, and telling their formats apart."""

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import source_name
from morrow_tui.common.text import storable
from morrow_tui.transcripts import messages
from morrow_tui.transcripts.plain import plain_turns
from morrow_tui.transcripts.sessions import ClaudeCodeSession, CodexSession, is_claude_code, is_codex
from morrow_tui.transcripts.steps import ChatStep, Turn
from morrow_tui.transcripts.window import MAX_STREAM_BYTES, BrokenJsonError, Window, too_large

MAX_FILES = 100_000
MAX_WRAPPERS = 8
MAX_BROKEN_LINES = 100
_MAX_ZIP_DEPTH = 3
_HEAD_CHARS = 2**16
_EXPORT_NAME = re.compile(r"conversations(-\d+)?\.json")
_SUFFIXES = (".jsonl", ".json", ".txt", ".md", ".zip")
_SKIPPED_FOLDERS = ("subagents", "tool-results", "memory", "node_modules")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[{]|\]\s*\Z|\Z)')
_ARRAY_TO_A_LINE = re.compile(r"\[.*\][ \t]*\n\s*\[")


class NotATranscriptError(InputError):
    """Good JSON that holds no conversation."""


def read_steps(
    path: str | os.PathLike[str], *, skipped: Callable[[InputError], None] | None = None
) -> Iterator[ChatStep]:
    """What was said and done in a transcript, an export or a folder of them. `-` is standard input.

    The file is read as the steps are taken, so an `InputError` can follow some good ones. With `skipped`,
    a folder's bad files are reported there, and the others are still read.
    """
    try:
        if str(path) == "-":
            steps = _stream_steps(sys.stdin.buffer, source_name(path), "stdin")
        elif os.path.isdir(path):
            steps = _folder_steps(Path(path), skipped)
        else:
            steps = _file_steps(Path(path), Path(path).stem)
        yield from map(_cleaned, steps)
    except OSError as error:
        raise _unreadable(path, error) from None


def read_turns(
    path: str | os.PathLike[str], *, skipped: Callable[[InputError], None] | None = None
) -> Iterator[Turn]:
    """The same, but only what people and assistants said."""
    return (step for step in read_steps(path, skipped=skipped) if isinstance(step, Turn))


def _unreadable(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.")


def _cleaned(turn: ChatStep) -> ChatStep:
    if not isinstance(turn, Turn):
        return replace(turn, conversation=storable(turn.conversation))
    return replace(
        turn,
        conversation=storable(turn.conversation),
        speaker=storable(turn.speaker),
        text=storable(turn.text).replace("\r\n", "\n"),
        cwd=storable(turn.cwd),
    )


def _folder_steps(folder: Path, skipped: Callable[[InputError], None] | None) -> Iterator[ChatStep]:
    files = _transcripts_in(folder)
    understood = False
    for file in files:
        try:
            yield from _file_steps(file, file.relative_to(folder).with_suffix("").as_posix())
            understood = True
        except NotATranscriptError:
            continue  # Indexes and settings lie beside transcripts.
        except (InputError, OSError) as error:
            if skipped is None:
                raise
            skipped(error if isinstance(error, InputError) else _unreadable(file, error))
            understood = True
    if not understood:
        raise InputError(f"{folder} holds no transcripts ({', '.join(_SUFFIXES)}).")


def _transcripts_in(folder: Path) -> list[Path]:
    found: list[Path] = []
    seen = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS and name[0] != ".")
        if (seen := seen + len(names) + 1) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name a folder inside it.")
        # In an unpacked export, everything beside the conversations is an upload or account data.
        if exported := [name for name in names if _EXPORT_NAME.fullmatch(name)]:
            names, folders[:] = exported, []
        files = (Path(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES) and name[0] != ".")
        found += filter(Path.is_file, files)
    return found


def _file_steps(path: Path, name: str) -> Iterator[ChatStep]:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_STREAM_BYTES:
            raise too_large(str(path))
        if file.peek(4)[:4] in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _zip_steps(file, path)
        else:
            yield from _stream_steps(file, str(path), name, is_json=path.suffix in (".json", ".jsonl"))


def _zip_steps(file: IO[bytes], path: Path) -> Iterator[ChatStep]:
    unpacked = shards = 0
    try:
        for archive, item, source in _members(file, str(path), _MAX_ZIP_DEPTH):
            if (unpacked := unpacked + item.file_size) > MAX_STREAM_BYTES:
                raise too_large(f"{path}, unpacked,")
            if _EXPORT_NAME.fullmatch((name := PurePosixPath(item.filename)).name):
                shards += 1
                with archive.open(item) as member:
                    yield from _stream_steps(member, source, name.stem, is_json=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot unpack {path}: {error}. Download the export again.") from None
    if not shards:
        raise NotATranscriptError(
            f"{path} holds no conversations.json, so it is no ChatGPT or Claude.ai export."
        )


def _members(
    file: IO[bytes], source: str, depth: int
) -> Iterator[tuple[zipfile.ZipFile, zipfile.ZipInfo, str]]:
    """An export's conversation files or, if it has none, each zip inside it followed by that one's."""
    with zipfile.ZipFile(file) as archive:
        items = sorted(archive.infolist(), key=lambda item: item.filename)
        shards = [item for item in items if _EXPORT_NAME.fullmatch(PurePosixPath(item.filename).name)]
        if sum(shard.file_size for shard in shards) > MAX_STREAM_BYTES:
            raise too_large(f"{source}, unpacked,")
        inner = [item for item in items if item.filename.lower().endswith(".zip") and depth > 1]
        for item in shards or [item for item in inner if not item.filename.startswith("__MACOSX")]:
            yield archive, item, (name := f"{source} ({item.filename})")
            if not shards:
                with archive.open(item) as member:
                    yield from _members(member, name, depth - 1)


def _stream_steps(file: IO[bytes], source: str, name: str, *, is_json: bool = False) -> Iterator[ChatStep]:
    """A file named as JSON is never read as plain text, which would pass its tool output off as speech."""
    window = Window(file, source)
    window.next_mark()
    head = window.ahead(_HEAD_CHARS)
    if not is_json and not _JSON_START.match(head):
        return plain_turns(window, name)
    return _json_steps(window, name, is_array=head[:1] == "[" and not _ARRAY_TO_A_LINE.match(head))


def _json_steps(window: Window, name: str, is_array: bool) -> Iterator[ChatStep]:
    broken: list[InputError] = []
    lenient = understood = is_rollout = False
    claude_code, codex = ClaudeCodeSession(name), CodexSession(name)
    number = last_line = 0
    for number, (line, value) in enumerate(_elements(window) if is_array else _lines(window, broken), 1):
        # Messages that share a line are told apart by counting on.
        last_line = max(line, last_line + 1)
        record = messages.as_object(value)
        if is_claude_code(record):
            # Its format is unstable and its files are read while they are written, so bad lines are passed.
            lenient = understood = True
            yield from claude_code.steps(record, last_line)
        elif is_codex(record) or (is_rollout and "type" in record):
            lenient = understood = is_rollout = True
            yield from codex.steps(record, last_line)
        elif broken and not lenient:
            raise broken[0]
        elif isinstance(value, list) or messages.messages_in(record) is not None:
            understood = True
            yield from _wrapped(window, value, name if number == 1 else f"{name}#{number}", None, 0)
        elif messages.is_message(record):
            understood = True
            yield from messages.message_turn(
                record, messages.conversation_id(record) or name, last_line, None
            )
    yield from claude_code.leftovers()
    yield from codex.leftovers()
    if broken and not lenient:
        raise broken[0]
    if number and not understood:
        raise NotATranscriptError(
            window.error('found no messages such as {"role": "user", "content": "..."}.', 1)
        )


def _wrapped(
    window: Window, value: Any, conversation: str, time: float | None, depth: int
) -> Iterator[ChatStep]:
    if depth > MAX_WRAPPERS:
        raise window.error(f"conversations are nested more than {MAX_WRAPPERS} deep.")
    if isinstance(value, dict):
        conversation = messages.conversation_id(value) or conversation
        time = messages.time_of(value) or time
        value = messages.messages_in(value)
    for number, item in enumerate(value, 1):
        record = messages.as_object(item)
        if messages.is_message(record):
            yield from messages.message_turn(record, conversation, number, time)
        elif isinstance(item, list) or messages.messages_in(record) is not None:
            inner = conversation if number == 1 else f"{conversation}#{number}"
            yield from _wrapped(window, item, inner, time, depth + 1)


def _elements(window: Window) -> Iterator[tuple[int, Any]]:
    window.skip_mark()
    while (mark := window.next_mark()) != "]":
        if mark == ",":
            window.skip_mark()
        else:
            yield window.line, window.read_value()
    window.skip_mark()
    if window.next_mark():
        raise window.error("there is more text after the closing bracket of the array.")


def _lines(window: Window, broken: list[InputError]) -> Iterator[tuple[int, Any]]:
    while mark := window.next_mark():
        if mark == ",":
            window.skip_mark()
            continue
        line = window.line
        try:
            yield line, window.read_value()
        except BrokenJsonError as error:
            is_spread = (window.read_line() or "").strip() in ("{", "[")
            if is_spread:
                raise
            # The decoder may have run on into the next line before it gave up.
            broken.append(window.error(str(error).rpartition(": ")[2], line))
            if len(broken) > MAX_BROKEN_LINES:
                raise broken[0] from None
