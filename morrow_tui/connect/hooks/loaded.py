"""Noting the rules that the host has loaded from its own files, so that they are not told twice."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morrow_tui.connect.hooks.events import Event
from morrow_tui.conversation.state import Conversation
from morrow_tui.conversation.told import Telling
from morrow_tui.domain import Entry
from morrow_tui.morrow import Morrow


@dataclass
class HostFiles:
    morrow: Morrow
    event: Event
    conversation: Conversation
    main: Conversation

    def note_start(self, *, look_again: bool = False) -> None:
        """Once for each context window, and again when a lesson has changed or an imported file has."""
        window, live = self.conversation.state.window, self.morrow.snapshot().live(self.event.workspace)
        window.opened = window.opened or time.time()
        window.folder = window.folder or self.conversation.fingerprint(self.event.folder)
        stamp = window.stamp
        if look_again and window.loaded:
            window.stamp = self.conversation.fingerprint(repr(self.morrow.loaded_rules.stamps()))
        if (window.revision, window.stamp) == (live.revision, stamp):
            return
        window.revision, folder = live.revision, self._start_folder()
        if not (folder and live.entries):
            return
        rules = self.morrow.loaded_rules
        files = rules.at_start(self.event.host.name, folder)
        standing = rules.lessons_in(files, live.entries.values())
        # The model has a file as it was when the window opened.
        opened = self.main.state.window.opened or window.opened
        unchanged = [file for file in files if file.path.stat().st_mtime <= opened]
        fresh = standing if len(unchanged) == len(files) else rules.lessons_in(unchanged, standing)
        kept = {rule.tag for rule in fresh} | ({rule.tag for rule in standing} & {*window.loaded})
        gone, window.loaded = {*window.loaded} - kept, sorted(kept)
        self._note(fresh, but=gone)

    def note_result(self) -> None:
        """A host's own file tools bring the rule files of the folders and paths that they touch."""
        event, call, snapshot = self.event, self.event.call, self.morrow.snapshot()
        touched = [("read", path) for path in call.reads] + [
            ("write", change.path) for change in call.changes
        ]
        folder = self._start_folder() if touched and snapshot.rule_files else ""
        if folder and not (event.failed or call.command):
            rules, paths = self.morrow.loaded_rules, [(act, Path(call.folder, path)) for act, path in touched]
            files = rules.on_touch(event.host.name, folder, paths)
            self._note(rules.lessons_in(files, snapshot.live(event.workspace).entries.values()), but=set())

    def _note(self, rules: Sequence[Entry], *, but: set[str]) -> None:
        told = self.conversation.told
        loaded = {tag: telling for tag, telling in told.loaded.items() if tag not in but}
        for rule in rules:
            if told.turns_since(rule) is None:
                loaded[rule.tag] = Telling(told.turn, told.wording(rule))
        self.conversation.told = replace(told, loaded=loaded)

    def _start_folder(self) -> str:
        """Where the host began. Empty if it has left that, or for a kind of subagent that may do without the files."""
        event, main = self.event, self.main
        if event.agent and event.host.name != "codex" and event.agent_kind != "general-purpose":
            return ""
        folders = (event.folder, *map(str, Path(event.folder).parents))
        return next(
            (folder for folder in folders if main.fingerprint(folder) == main.state.window.folder), ""
        )
