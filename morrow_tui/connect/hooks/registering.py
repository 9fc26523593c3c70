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

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import cache_dir, home_dir, store_path
from morrow_tui.common.text import storable
from morrow_tui.connect.hooks import DEADLINE_SECONDS, json_edits
from morrow_tui.connect.hooks.hosts import Host
from morrow_tui.connect.hooks.settings_files import Change, read_settings

_TIMEOUT_SECONDS = DEADLINE_SECONDS + 5
_NO_FILE, _BLANK_FILE = "no file", "blank file"


def hook_command(host: Host, db: str | None = None, workspace: str = "") -> str:
    """It names this install and this store in full, since the host may start with another environment."""
    script = Path(sysconfig.get_path("scripts"), "morrow.exe" if os.name == "nt" else "morrow")
    words = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "morrow_tui"]
    words += ["hook", host.name]
    words += ["--db", str(store_path(db))] if db or os.environ.get("MORROW_DB") else []
    words += ["--workspace", workspaces.normalise(workspace)] if workspace else []
    if os.name == "nt":
        return subprocess.list2cmdline(word.replace("\\", "/") for word in words)
    places = {"MORROW_HOME": home_dir, "MORROW_CACHE": cache_dir}
    moved = [f"{name}={place()}" for name, place in places.items() if os.environ.get(name)]
    return shlex.join(["env", *moved, *words] if moved else words)


def plan_connect(host: Host, command: str, project: Path | None = None) -> Change:
    """An entry that is there already keeps its place, matcher and timeout, and gets the current command."""
    if storable(command) != command:
        raise InputError(
            f"A path in `{storable(command)}` is not UTF-8, which {host.title} needs. Rename it."
        )
    path = host.settings_path(project)
    before = read_settings(host, path)
    text = f"{before or ''}{{}}\n" if _is_blank(before) else before or ""
    if "hooks" not in json_edits.parsed(text):
        text = json_edits.appended(text, [], {}, "hooks")
    ours = list(_entries(host, text))
    for event, group, index in ours:
        text = json_edits.replaced(text, ["hooks", event, group, "hooks", index, "command"], command)
    hook = {
        "type": "command",
        "command": command,
        "timeout": _TIMEOUT_SECONDS * host.timeout_units_per_second,
    }
    for event, matcher in host.matchers.items():
        if event not in json_edits.parsed(text)["hooks"]:
            text = json_edits.appended(text, ["hooks"], [], event)
        if not any(event == entry[0] for entry in ours):
            matching: dict[str, object] = {"matcher": matcher} if matcher else {}
            text = json_edits.appended(text, ["hooks", event], matching | {"hooks": [hook]})
    return Change(path, before, text)


def connect(host: Host, change: Change) -> None:
    """Also notes which empty parts were the user's, so that `disconnect` leaves exactly those."""
    before = change.before
    if _is_blank(before):
        _remember(change.path, [_NO_FILE if before is None else _BLANK_FILE])
    elif before and not any(_entries(host, before)):
        hooks = json_edits.parsed(before).get("hooks")
        _remember(change.path, ["hooks"] if hooks == {} else [key for key in hooks or () if hooks[key] == []])
    change.apply()


def plan_disconnect(host: Host, project: Path | None = None) -> Change:
    path = host.settings_path(project)
    before = read_settings(host, path)
    if before is None or _is_blank(before) or not any(_entries(host, before)):
        return Change(path, before, before)
    text, found_empty = before, _found_empty().get(str(path), [])
    for event, group, index in reversed(list(_entries(host, before))):
        groups = json_edits.parsed(text)["hooks"][event]
        if len(groups[group]["hooks"]) > 1:
            text = json_edits.removed(text, ["hooks", event, group, "hooks", index])
        elif len(groups) > 1 or event in found_empty:
            text = json_edits.removed(text, ["hooks", event, group])
        else:
            text = json_edits.removed(text, ["hooks", event])
    if not json_edits.parsed(text)["hooks"] and "hooks" not in found_empty:
        text = json_edits.removed(text, ["hooks"])
    if _is_blank(rest := text.removesuffix("{}\n")):
        if _NO_FILE in found_empty:
            return Change(path, before, None)
        text = rest if _BLANK_FILE in found_empty else text
    return Change(path, before, text)


def _is_blank(text: str | None) -> bool:
    return not (text or "").lstrip("\ufeff").strip()


def _entries(host: Host, text: str) -> Iterator[tuple[str, int, int]]:
    """The event, group and place of each hook that calls Morrow, from whichever install."""
    calls_morrow = re.compile(
        rf"(?<![\w.-])morrow(?:_tui|\.exe)?['\"]?\s(?:.*\s)?hook\s(?:.*\s)?{host.name}\b"
    )
    for event, groups in json_edits.parsed(text).get("hooks", {}).items():
        for group_at, group in _objects(groups):
            for hook_at, hook in _objects(group.get("hooks")):
                if calls_morrow.search(str(hook.get("command"))):
                    yield event, group_at, hook_at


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
