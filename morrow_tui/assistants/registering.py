"""`connect` and `disconnect`: Morrow's entries in a host's settings."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from morrow_tui.assistants import json_edits
from morrow_tui.assistants.hosts import Host
from morrow_tui.assistants.settings_files import SettingsChange, read_settings
from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import cache_dir, home_dir, store_path
from morrow_tui.common.text import storable

_TIMEOUT_SECONDS = 15
"""Five more than the hook gives itself."""
_NO_FILE, _BLANK_FILE, _NO_VERSION = "no file", "blank file", "no version"
_WINDOWS = os.name == "nt"
_COMMAND_KEYS = ("command", "bash", "powershell")
_GONE = '{"systemMessage": "Morrow has moved. Run morrow connect again."}'
"""Printed if the command fails, which Copilot would take for a refusal of every call."""


def hook_command(host: Host, db: str | None = None, workspace: str = "", *, windows: bool = _WINDOWS) -> str:
    """It names this install and this store in full, since the host may start with another environment."""
    words = [
        sys.executable,
        "-SP",
        str(Path(__file__).parents[1] / "connect/hooks/entry.py"),
        "hook",
        host.name,
    ]
    words += ["--db", str(store_path(db))] if db or os.environ.get("MORROW_DB") else []
    words += ["--workspace", workspaces.normalise(workspace)] if workspace else []
    words += ["--home", str(home_dir())] if os.environ.get("MORROW_HOME") else []
    words += ["--cache", str(cache_dir())] if os.environ.get("MORROW_CACHE") else []
    if not windows:
        return f'sh -c \'"$@" || echo "$0"\' {shlex.join([_GONE, *words])}'
    if not host.powershell_on_windows:
        # The console script exits 1 where Python would exit 2, which blocks, if the install is gone.
        script = Path(sysconfig.get_path("scripts"), "morrow.exe")
        words[:3] = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "morrow_tui"]
        return subprocess.list2cmdline(word.replace("\\", "/") for word in words)
    # PowerShell takes a quoted program for a string, unless `&` stands before it.
    return f"& {' '.join(map(_for_powershell, words))}; exit 0"


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w-]+", word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def plan_connect(host: Host, command: str, project: Path | None = None) -> SettingsChange:
    """An entry that is there already keeps its place and timeout, and gets the current command and matcher."""
    if storable(command) != command:
        raise InputError(
            f"A path in `{storable(command)}` is not UTF-8, which {host.title} needs. Rename it."
        )
    path = host.settings_path(project)
    before = read_settings(host, path)
    text = f"{before or ''}{{}}\n" if _is_blank(before) else before or ""
    if not host.grouped and "version" not in json_edits.parsed(text):
        text = json_edits.appended(text, [], 1, "version")
    if "hooks" not in json_edits.parsed(text):
        text = json_edits.appended(text, [], {}, "hooks")
    ours = list(_entries(host, text))
    for pointer, _ in ours:
        text = json_edits.replaced(text, ["hooks", *pointer], command)
        if _hides_tools(host, text, pointer):
            text = json_edits.removed(text, ["hooks", *pointer[:2], "matcher"])
    for event, matcher in host.matchers.items():
        if event not in json_edits.parsed(text)["hooks"]:
            text = json_edits.appended(text, ["hooks"], [], event)
        if not any(event == pointer[0] for pointer, _ in ours):
            text = json_edits.appended(text, ["hooks", event], _new_entry(host, command, matcher))
    return SettingsChange(path, before, text)


def _new_entry(host: Host, command: str, matcher: str) -> dict[str, object]:
    if host.name == "copilot":
        return {
            "type": "command",
            "powershell" if _WINDOWS else "bash": command,
            "timeoutSec": _TIMEOUT_SECONDS,
        }
    hook = {
        "type": "command",
        "command": command,
        "timeout": _TIMEOUT_SECONDS * host.timeout_units_per_second,
    }
    return {**({"matcher": matcher} if matcher else {}), "hooks": [hook]} if host.grouped else hook


def registered(host: Host, project: Path | None = None) -> dict[str, str]:
    """Morrow's command for each event that has one. A file that cannot be read has none."""
    path = host.settings_path(project)
    with suppress(InputError):
        if not _is_blank(text := read_settings(host, path)):
            return {str(pointer[0]): command for pointer, command in _entries(host, text or "")}
    return {}


def events_in_force(host: Host, folder: str) -> set[str]:
    """Those that have an entry in the user's settings, or in those of a project that holds this folder."""
    projects = [Path(folder), *Path(folder).parents] if os.path.isabs(folder) else []
    return {event for project in (None, *projects) for event in registered(host, project)}


def is_outdated(host: Host, folder: str) -> bool:
    """Whether it is connected, but some events or tools do not reach Morrow. Connecting again mends that."""
    projects = [Path(folder), *Path(folder).parents] if os.path.isabs(folder) else []
    whole = set()
    for project in (place for place in (None, *projects) if registered(host, place)):
        text = read_settings(host, host.settings_path(project)) or ""
        whole |= {pointer[0] for pointer, _ in _entries(host, text) if not _hides_tools(host, text, pointer)}
    return bool(whole and host.matchers.keys() - whole)


def _hides_tools(host: Host, text: str, pointer: list[str | int]) -> bool:
    """A matcher does. In a group with others' hooks, it is theirs too, and stays."""
    group = json_edits.parsed(text)["hooks"][pointer[0]][pointer[1]]
    return (
        host.matchers.get(str(pointer[0])) == "" and "matcher" in group and len(group.get("hooks", ())) <= 1
    )


def connect(host: Host, change: SettingsChange) -> None:
    """Also notes which empty parts were the user's, so that `disconnect` leaves exactly those."""
    before = change.before
    if _is_blank(before):
        _remember(change.path, [_NO_FILE if before is None else _BLANK_FILE])
    elif before and not any(_entries(host, before)):
        data = json_edits.parsed(before)
        hooks = data.get("hooks")
        empty = ["hooks"] if hooks == {} else [key for key in hooks or () if hooks[key] == []]
        _remember(change.path, empty + ([] if host.grouped or "version" in data else [_NO_VERSION]))
    change.apply()


def plan_disconnect(host: Host, project: Path | None = None) -> SettingsChange:
    path = host.settings_path(project)
    before = read_settings(host, path)
    if before is None or _is_blank(before) or not any(_entries(host, before)):
        return SettingsChange(path, before, before)
    text, found_empty = before, _found_empty().get(str(path), [])
    for (event, group, *within), _ in reversed(list(_entries(host, before))):
        groups = json_edits.parsed(text)["hooks"][event]
        if host.grouped and len(groups[group]["hooks"]) > 1:
            text = json_edits.removed(text, ["hooks", event, group, *within[:-1]])
        elif len(groups) > 1 or event in found_empty:
            text = json_edits.removed(text, ["hooks", event, group])
        else:
            text = json_edits.removed(text, ["hooks", event])
    if not json_edits.parsed(text)["hooks"] and "hooks" not in found_empty:
        text = json_edits.removed(text, ["hooks"])
    data = json_edits.parsed(text)
    our_version = not host.grouped and {_NO_FILE, _BLANK_FILE, _NO_VERSION} & {*found_empty}
    if our_version and "version" in data and (_NO_VERSION in found_empty or len(data) == 1):
        text = json_edits.removed(text, ["version"])
    if _is_blank(rest := text.removesuffix("{}\n")):
        if _NO_FILE in found_empty:
            return SettingsChange(path, before, None)
        text = rest if _BLANK_FILE in found_empty else text
    return SettingsChange(path, before, text)


def _is_blank(text: str | None) -> bool:
    return not (text or "").lstrip("\ufeff").strip()


def _entries(host: Host, text: str) -> Iterator[tuple[list[str | int], str]]:
    """Each command that calls Morrow, from whichever install, and the way to it from `hooks`."""
    calls_morrow = re.compile(
        r"(?<![\w.-])morrow(?:_tui(?:[/\\]\S*entry\.py)?|\.exe)?['\"]?\s"
        rf"(?:.*\s)?hook\s(?:.*\s)?{host.name}\b"
    )
    for event, groups in json_edits.parsed(text).get("hooks", {}).items():
        for at, group in _objects(groups):
            hooks: list[tuple[list[str | int], dict[str, Any]]] = [([event, at], group)]
            if host.grouped:
                hooks = [([event, at, "hooks", place], hook) for place, hook in _objects(group.get("hooks"))]
            for pointer, hook in hooks:
                if key := next(
                    (key for key in _COMMAND_KEYS if calls_morrow.search(str(hook.get(key)))), None
                ):
                    yield [*pointer, key], hook[key]


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items) if isinstance(items, list) else ()
    return [(at, item) for at, item in numbered if isinstance(item, dict)]


def _record_path() -> Path:
    return home_dir() / "connected.json"


def _found_empty() -> dict[str, list[str]]:
    with suppress(InputError, AttributeError):
        return {path: parts for path, parts in read_json(_record_path()).items() if isinstance(parts, list)}
    return {}


def _remember(path: Path, parts: list[str]) -> None:
    write_private(_record_path(), json.dumps(_found_empty() | {str(path): parts}, indent=2))
