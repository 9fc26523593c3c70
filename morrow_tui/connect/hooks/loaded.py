"""Noting the rules that the host has loaded from its own files, so that they are not told twice."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.conversation.told import Telling

if TYPE_CHECKING:
    from morrow_tui.connect.hooks.hook_call import HookCall
    from morrow_tui.domain import Entry


def note_start(hook: "HookCall", *, look_again: bool = False) -> None:
    """Once for each context window, and again when a lesson has changed or a file may have."""
    conversation, window = hook.conversation, hook.conversation.state.window
    window.opened = window.opened or time.time()
    window.folder = window.folder or conversation.fingerprint(hook.event.folder)
    if window.revision == hook.live.revision and not (look_again and window.loaded):
        return
    window.revision, folder = hook.live.revision, _start_folder(hook)
    if not (folder and hook.live.entries and _gets_the_files(hook)):
        return
    rules, live = hook.morrow.loaded_rules, hook.live.entries.values()
    files = rules.at_start(hook.event.host.name, folder)
    standing = rules.lessons_in(files, live)
    # The model has a file as it was when the window opened.
    opened = hook.main.state.window.opened or window.opened
    unchanged = [file for file in files if file.path.stat().st_mtime <= opened]
    fresh = standing if unchanged == files else rules.lessons_in(unchanged, live)
    gone = {*window.loaded} - {rule.tag for rule in standing}
    window.loaded = [rule.tag for rule in standing if rule in fresh or rule.tag in window.loaded]
    told = conversation.told
    conversation.told = replace(told, loaded={tag: t for tag, t in told.loaded.items() if tag not in gone})
    _add(hook, fresh)


def note_result(hook: "HookCall") -> None:
    """A host's own file tools bring the rule files of the folders and paths that they touch."""
    call = hook.event.call
    touched = [*(("read", path) for path in call.reads), *(("write", change.path) for change in call.changes)]
    if touched and not (hook.event.failed or call.command) and hook.morrow.snapshot().rule_files:
        rules, folder = hook.morrow.loaded_rules, _start_folder(hook)
        paths = [(act, str(Path(call.folder, path))) for act, path in touched]
        if folder and _gets_the_files(hook):
            _add(
                hook,
                rules.lessons_in(
                    rules.on_touch(hook.event.host.name, folder, paths), hook.live.entries.values()
                ),
            )


def _add(hook: "HookCall", rules: "list[Entry]") -> None:
    told = hook.conversation.told
    new = {
        rule.tag: Telling(told.turn, told.wording(rule)) for rule in rules if told.turns_since(rule) is None
    }
    hook.conversation.told = replace(told, loaded={**told.loaded, **new})


def _start_folder(hook: "HookCall") -> str:
    """The assistant may have gone further down since. Empty if it has left."""
    here, main = Path(hook.event.folder), hook.main
    folders = (hook.event.folder, *map(str, here.parents))
    return next((folder for folder in folders if main.fingerprint(folder) == main.state.window.folder), "")


def _gets_the_files(hook: "HookCall") -> bool:
    """Some kinds of subagent do without them."""
    event = hook.event
    return not event.agent or event.host.name == "codex" or event.agent_kind == "general-purpose"
