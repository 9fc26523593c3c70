"""Each host's tools and their arguments, read as one kind of call."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from morrow_tui.common.text import storable
from morrow_tui.transcripts.messages import as_object

_SHELLS = frozenset("bash shell powershell run_shell_command run_in_terminal exec_command".split())
_READERS = frozenset("read read_file readfile view".split())
_DELETERS = frozenset("delete delete_file deletefile".split())
_WRITER = re.compile("edit|write|replace|create_?file")
_PATH = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
_WHOLE_FILE = ("content", "contents", "file_text")
_NEW = ("new_string", "newString", "new_str", "new_source", "newCode", "code", "insert_text")
_OLD = ("old_string", "oldString", "old_str")
_PATCH_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_RUNS_A_PATCH = re.compile(r"^[^\n]*\bapply_?patch\b", re.MULTILINE)


@dataclass(frozen=True)
class FileChange:
    """Lines of `text` that also stand in `replaced` are not counted as added."""

    path: str
    text: str = ""
    replaced: str | None = ""
    """None when `text` takes the place of the whole file, which is then read from disk to compare."""
    deleted: bool = False


@dataclass(frozen=True)
class ToolCall:
    """Paths are absolute or start at `folder`. Files that the command line touches need not be listed."""

    tool: str = ""
    """The host's name for it. A command of a tool named PowerShell is read as PowerShell."""
    command: str = ""
    reads: tuple[str, ...] = ()
    changes: tuple[FileChange, ...] = ()
    folder: str = ""


def read_call(tool: str, given: object, folder: str) -> ToolCall:
    """A tool that neither runs a command nor touches a file gives a call with nothing in it."""
    arguments, name = _arguments(given), tool.lower()
    if name.startswith(("mcp_", "mcp:")):  # Its `path` or `command` may mean anything.
        return ToolCall(tool, folder=folder)
    line, path = _first(arguments, ("command", "cmd", "input", "patch")) or "", _first(arguments, _PATH)
    if name in _SHELLS:
        # Codex also sends patches through its shell.
        patched = _patched(line) if "*** " in line and _RUNS_A_PATCH.search(line) else ()
        place = _first(arguments, ("workdir", "working_directory", "dir_path", "cwd"))
        return ToolCall(tool, line, (), tuple(patched), _joined(folder, place))
    if name in _READERS or arguments.get("command") == "view":
        return ToolCall(tool, reads=(path,) if path else (), folder=folder)
    if name in _DELETERS and path:
        return ToolCall(tool, changes=(FileChange(path, deleted=True),), folder=folder)
    changes = [*_patched(line), *_edited(arguments, path)]
    if path and not changes and _WRITER.search(name):  # Its text is under a name that is not known here.
        changes = [FileChange(path)]
    return ToolCall(tool, changes=tuple(changes), folder=folder)


def _joined(folder: str, place: str | None) -> str:
    return os.path.join(folder, place) if place else folder


def _arguments(given: object) -> dict[str, Any]:
    """Copilot may send them as JSON text, and a patch as it is."""
    if not isinstance(given, str):
        return as_object(given)
    try:
        return as_object(json.loads(given))
    except (ValueError, RecursionError):
        return {"input": given}


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return storable(value)
        if key == "command" and isinstance(value, list) and all(isinstance(word, str) for word in value):
            return storable(shlex.join(value))
    return None


def _edited(arguments: dict[str, Any], path: str | None) -> Iterator[FileChange]:
    for key in ("edits", "replacements", "files"):
        for part in parts if isinstance(parts := arguments.get(key), list) else ():
            if isinstance(part, str) and key == "files":
                yield FileChange(storable(part))
            elif isinstance(part, dict):
                yield from _change(part, _first(part, _PATH) or path)
    yield from _change(arguments, path)


def _change(arguments: dict[str, Any], path: str | None) -> Iterator[FileChange]:
    whole, new = _first(arguments, _WHOLE_FILE), _first(arguments, _NEW)
    if path and whole is not None:
        yield FileChange(path, whole, None)
    elif path and new is not None:
        yield FileChange(path, new, _first(arguments, _OLD) or "")


def _patched(patch: str) -> Iterator[FileChange]:
    parts = _PATCH_HEADER.split(patch)
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        lines = body.splitlines()
        added, removed = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "+-")
        yield FileChange(path.strip(), added, removed, deleted=action == "Delete File")
