"""Finding the transcripts in a file, a folder or a zip, and telling their formats apart."""

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import source_name
from morrow_tui.common.text import storable
from morrow_tui.transcripts.plain import plain_turns
from morrow_tui.transcripts.records import NotATranscriptError, json_turns
from morrow_tui.transcripts.turn import Turn
from morrow_tui.transcripts.window import MAX_STREAM_BYTES, Window, too_large

MAX_FILES = 100_000
_MAX_ZIP_DEPTH = 3
_HEAD_CHARS = 2**16
_EXPORT_NAME = re.compile(r"conversations(-\d+)?\.json")
_SUFFIXES = (".jsonl", ".json", ".txt", ".md", ".zip")
_SKIPPED_FOLDERS = ("subagents", "tool-results", "memory", "node_modules")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[{]|\]\s*\Z|\Z)')
_ARRAY_TO_A_LINE = re.compile(r"\[.*\][ \t]*\n\s*\[")


def read_turns(
    path: str | os.PathLike[str], *, skipped: Callable[[InputError], None] | None = None
) -> Iterator[Turn]:
    """What people and assistants said in a transcript, an export or a folder of them. `-` is standard input.

    The file is read as the turns are taken, so an `InputError` can follow some good turns. With `skipped`,
    a folder's bad files are reported there, and the others are still read.
    """
    try:
        if str(path) == "-":
            turns = _stream_turns(sys.stdin.buffer, source_name(path), "stdin")
        elif os.path.isdir(path):
            turns = _folder_turns(Path(path), skipped)
        else:
            turns = _file_turns(Path(path), Path(path).stem)
        yield from map(_cleaned, turns)
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename or path}: {error.strerror or error}.")


def _cleaned(turn: Turn) -> Turn:
    return replace(
        turn,
        conversation=storable(turn.conversation),
        speaker=storable(turn.speaker),
        text=storable(turn.text).replace("\r\n", "\n"),
        cwd=storable(turn.cwd),
    )


def _folder_turns(folder: Path, skipped: Callable[[InputError], None] | None) -> Iterator[Turn]:
    files = _transcripts_in(folder)
    understood = False
    for file in files:
        try:
            yield from _file_turns(file, file.relative_to(folder).with_suffix("").as_posix())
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


def _file_turns(path: Path, name: str) -> Iterator[Turn]:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_STREAM_BYTES:
            raise too_large(str(path))
        if file.peek(4)[:4] in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _zip_turns(file, path)
        else:
            yield from _stream_turns(file, str(path), name, is_json=path.suffix in (".json", ".jsonl"))


def _zip_turns(file: IO[bytes], path: Path) -> Iterator[Turn]:
    unpacked = shards = 0
    try:
        for archive, item, source in _members(file, str(path), _MAX_ZIP_DEPTH):
            if (unpacked := unpacked + item.file_size) > MAX_STREAM_BYTES:
                raise too_large(f"{path}, unpacked,")
            if _EXPORT_NAME.fullmatch((name := PurePosixPath(item.filename)).name):
                shards += 1
                with archive.open(item) as member:
                    yield from _stream_turns(member, source, name.stem, is_json=True)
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


def _stream_turns(file: IO[bytes], source: str, name: str, *, is_json: bool = False) -> Iterator[Turn]:
    """A file named as JSON is never read as plain text, which would pass its tool output off as speech."""
    window = Window(file, source)
    window.next_mark()
    head = window.ahead(_HEAD_CHARS)
    if not is_json and not _JSON_START.match(head):
        return plain_turns(window, name)
    return json_turns(window, name, is_array=head[:1] == "[" and not _ARRAY_TO_A_LINE.match(head))
