"""Each host's tools and their arguments, read as one kind of call."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from morrow_tui.common.text import storable

_SHELLS = frozenset("bash shell powershell pwsh run_shell_command run_in_terminal exec_command".split())
_READERS = frozenset("read read_file readfile view view_image read_many_files notebookread".split())
_SEARCHERS = frozenset("grep rg grep_search search_file_content".split())
_DELETERS = frozenset("delete delete_file deletefile".split())
_WRITER = re.compile("edit|write|replace|create_?file")
_PATH = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file", "relative_path")
_SEARCHED = ("path", "paths", "dir_path")
_INCLUDED = ("glob", "include", "include_pattern", "includePattern")
_WHOLE_FILE = ("content", "contents", "file_text")
_NEW = ("new_string", "newString", "new_str", "newText", "new_source", "newCode", "code", "insert_text")
_OLD = ("old_string", "oldString", "old_str", "oldText")
_PATCH_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_RUNS_A_PATCH = re.compile(r"^[^\n]*\bapply_?patch\b", re.MULTILINE)
_CELL_COMMAND = re.compile(r"^[ \t]*(?:\w+ *= *)?(?:!|%(?=(?:pip|conda|mamba|uv) ))(.+)", re.MULTILINE)
# A server's `path` or `command` may mean anything, so it counts only where the tool's own name says what it does.
_MCP_FILE_TOOL = re.compile(r"[_:-](read|write|edit|create|delete|move)_(?:\w+_)?files?$")
_MCP_SHELL_TOOL = re.compile(r"[_:-](?:(?:run|execute|exec)_(?:\w+_)?command|start_process)$")


@dataclass(frozen=True)
class FileChange:
    """Lines of `text` that also stand in `replaced` are not counted as added."""

    path: str
    text: str = ""
    replaced: str | None = ""
    """None when `text` takes the place of the whole file, which is then read to compare."""
    deleted: bool = False
    created: bool | None = None
    """Given for a past call, whose file may exist by now."""


@dataclass(frozen=True)
class ToolCall:
    """Paths are absolute or start at `folder`. Files that the command line touches need not be listed."""

    tool: str = ""
    """The host's name for it."""
    command: str = ""
    reads: tuple[str, ...] = ()
    """Paths, or the globs that a search is limited to."""
    changes: tuple[FileChange, ...] = ()
    folder: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict, compare=False)
    powershell: bool = False
    """Whether the host is known to run `command` in PowerShell."""


def is_mcp(tool: str) -> bool:
    """Copilot names such a tool SERVER-TOOL, and the other hosts give it a prefix."""
    return tool.lower().startswith(("mcp_", "mcp:")) or "-" in tool


def native_path(path: str, *, windows: bool = os.name == "nt") -> str:
    """On Windows, Cursor writes `C:\\a` as `/c:/a`, and Git Bash as `/c/a`."""
    return re.sub(r"^/([A-Za-z]):?(?:/|$)", lambda found: f"{found[1].upper()}:/", path) if windows else path


def read_call(tool: str, given: object, folder: str) -> ToolCall:
    arguments, name = _arguments(given), tool.lower()
    call = ToolCall(tool, folder=folder, arguments=arguments)
    if is_mcp(tool):
        name = _own_name(name, arguments)
        if not name:
            return call
    line, path = _first(arguments, ("command", "cmd", "input", "patch")) or "", _first(arguments, _PATH)
    if name in _SHELLS:
        # Codex also sends patches through its shell.
        patched = _patched(line) if "*** " in line and _RUNS_A_PATCH.search(line) else ()
        place = _first(arguments, ("workdir", "working_directory", "dir_path", "cwd"))
        return replace(
            call,
            command=line,
            changes=tuple(patched),
            folder=os.path.join(folder, native_path(place)) if place else folder,
            powershell=name in ("powershell", "pwsh"),
        )
    if name in _SEARCHERS:
        places = _every(arguments, _SEARCHED)
        included = [
            os.path.join(place, glob) for glob in _every(arguments, _INCLUDED) for place in places or [""]
        ]
        return replace(call, reads=(*places, *included))
    if name in _READERS or arguments.get("command") == "view":
        return replace(call, reads=tuple(_every(arguments, (*_PATH, "paths", "include"))))
    if name in _DELETERS and path:
        return replace(call, changes=(FileChange(path, deleted=True),))
    if name == "move":
        source, target = (_first(arguments, (key,)) or "" for key in ("source", "destination"))
        return replace(call, changes=(FileChange(source, deleted=True), FileChange(target)))
    changes = [*_patched(line), *_edited(arguments, path)]
    if path and not changes and _WRITER.search(name):  # Its text is under a name that is not known here.
        changes = [FileChange(path)]
    if path and path.endswith(".ipynb"):
        return _in_notebook(call, changes)
    return replace(call, changes=tuple(changes))


def _own_name(name: str, arguments: Mapping[str, Any]) -> str:
    """The host's own tool that an MCP tool stands for, if any. One that names a `repo` works on a remote copy."""
    if _MCP_SHELL_TOOL.search(name):
        return "shell"
    found = _MCP_FILE_TOOL.search(name)
    return found[1].replace("create", "write") if found and "repo" not in arguments else ""


def _in_notebook(call: ToolCall, changes: list[FileChange]) -> ToolCall:
    """What is added is the code of the cells, and a cell's `!` lines are commands."""
    if call.arguments.get("cell_type") == "markdown":
        changes = [replace(change, text="") for change in changes]
    changes = [replace(c, text=cell_code(c.text)) if c.replaced is None else c for c in changes]
    commands = [line for change in changes for line in _CELL_COMMAND.findall(change.text)]
    return replace(call, command="\n".join(commands), changes=tuple(changes))


def cell_code(notebook: str) -> str:
    """The text as it is, if it is no notebook."""
    try:
        cells = json.loads(notebook)["cells"]
        return storable("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))
    except (ValueError, KeyError, TypeError, RecursionError):
        return notebook


def _arguments(given: object) -> dict[str, Any]:
    """Copilot may send them as JSON text, and a patch as it is."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            return {"input": given}
    return given if isinstance(given, dict) else {}


def _first(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, str):
            return storable(value)
        if key == "command" and isinstance(value, list) and all(isinstance(word, str) for word in value):
            return storable(shlex.join(value))
    return None


def _every(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> list[str]:
    given = (arguments.get(key) for key in keys)
    values = (value for one in given for value in (one if isinstance(one, list) else [one]))
    return [storable(value) for value in values if isinstance(value, str) and value[:1] not in ("", "!")]


def _edited(arguments: Mapping[str, Any], path: str | None) -> Iterator[FileChange]:
    for key in ("edits", "replacements", "files"):
        parts = arguments.get(key)
        for part in parts if isinstance(parts, list) else ():
            if isinstance(part, str) and key == "files":
                yield FileChange(storable(part))
            elif isinstance(part, dict):
                yield from _change(part, _first(part, _PATH) or path)
    yield from _change(arguments, path)


def _change(arguments: Mapping[str, Any], path: str | None) -> Iterator[FileChange]:
    whole, new = _first(arguments, _WHOLE_FILE), _first(arguments, _NEW)
    if path and whole is not None:
        yield FileChange(path, whole, None)
    elif path and new is not None:
        yield FileChange(path, new, _first(arguments, _OLD) or "")


def _patched(patch: str) -> Iterator[FileChange]:
    """Codex's own form of patch."""
    parts = _PATCH_HEADER.split(patch)
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        yield from hunks(path.strip(), body, deleted=action == "Delete File")


def hunks(path: str, body: str, *, deleted: bool) -> Iterator[FileChange]:
    """One change for each part of a file's patch, with the lines around it, by which it is placed."""
    parts = [part.splitlines() for part in re.split(r"^@@.*\n?", body, flags=re.MULTILINE) if part.strip()]
    for lines in parts or [[]]:
        new, old = ("\n".join(line[1:] for line in lines if line.startswith((sign, " "))) for sign in "+-")
        yield FileChange(path, new, old, deleted)
