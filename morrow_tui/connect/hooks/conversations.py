"""What Morrow remembers of each conversation between two hook calls.

On disk are only random tags, numbers and fingerprints. Those are keyed by the session's id, which is not kept,
so nothing here gives a rule, a fact or a prompt away.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import home_dir
from morrow_tui.connect.hooks.events import Event
from morrow_tui.conversation.told import Telling, Told

_KEPT_DAYS = 90


@dataclass
class TurnState:
    """The turn in progress. It ends when the user types the next prompt. Lessons appear by their tags."""

    current: list[str] = field(default_factory=list)
    """The rules that apply."""
    fired: list[str] = field(default_factory=list)
    """Those whose heads are sure of it, and whose reply checks therefore count."""
    asked: list[str] = field(default_factory=list)
    """Those that have held a call in place of asking the user."""
    broken: list[str] = field(default_factory=list)
    """Those that the reply broke, where the host shows it at one event and takes a retry at another."""
    retried: bool = False


@dataclass
class SessionState:
    """The rest of a conversation's state. Lessons appear by their tags."""

    seen: list[str] = field(default_factory=list)
    """Fingerprints of the notices that the user needs only once."""
    failing: bool = False
    revision: int = -1
    """Of the store, when the model was last brought up to date."""
    owed: list[str] = field(default_factory=list)
    """Rules that apply, and wait for an event that can carry them."""
    in_results: dict[str, int] = field(default_factory=dict)
    """Rules that came in a tool's result, with the characters of output since."""
    checks_calls: bool = False
    """Whether the host has shown a call before running it."""
    stopped: list[str] = field(default_factory=list)
    """The rules behind the latest stop."""
    stopped_at: int = 0
    allowed_until: int = -1
    """The last turn in which `morrow: allow` still lets a call through."""
    allowed: list[str] = field(default_factory=list)
    """The rules that it lifts. Empty for any."""
    account: dict[str, str] = field(default_factory=dict)
    """What became of the rules that mattered to the latest prompt, for `morrow: why`."""
    draft: str = ""
    """The fingerprint of the id of the draft that `morrow: yes` means."""
    rival: str = ""
    """The live rule that it is closest to."""
    reverses: bool = False
    rival_revision: int = 0
    approving: bool = False
    """`morrow: yes` is still at work on it."""
    subject: str = ""
    """The lesson that was last in play, which a command with no name means."""
    undoable: list[list[Any]] = field(default_factory=list)
    """What the user has done, oldest first: an action, a tag and a revision number."""
    notice: str = ""
    """The fingerprint of the latest notice that a team's changes wait."""
    offered: str = ""
    """The fingerprint of the changes that it was about."""
    erasures: int = 0
    turns_since_erasure: int = 1_000


class Conversation:
    def __init__(self, event: Event, store: Path) -> None:
        """Without a session's id, or a readable file, it starts empty: a repeat is better than a miss."""
        # Copilot and VS Code cannot always be told apart, and one session must not get two files.
        host = "copilot" if event.host.name == "vscode" else event.host.name
        self._key = "\0".join([host, f"{event.session}/{event.agent}", os.path.realpath(store)])
        name = hashlib.sha256(os.fsencode(self._key)).hexdigest()[:32]
        self._path = _folder() / f"{name}.json" if event.session else None
        self.clear()
        self.is_new = True
        if self._path and os.path.exists(self._path):
            try:
                self._load(read_json(self._path))
                self.is_new = False
            except (InputError, KeyError, TypeError, ValueError, AttributeError):
                self.clear()
        self._saved = self._as_json()

    def clear(self) -> None:
        self.told, self.turn, self.state = Told(self._key), TurnState(), SessionState()

    def fade(self) -> None:
        """The context window has been compacted."""
        self.told, self.state.revision, self.state.in_results = self.told.faded(), -1, {}

    def first_time(self, text: str) -> bool:
        if is_new := (mark := self.told.fingerprint(text)) not in self.state.seen:
            self.state.seen.append(mark)
        return is_new

    def note_failure(self) -> bool:
        """True if the user has yet to hear that Morrow is failing."""
        is_news, self.state.failing = not self.state.failing, True
        return is_news

    def can_remember(self) -> bool:
        """What is refused "once" would be refused for ever if that could not be noted."""
        return self._write(self._saved)

    def save(self) -> None:
        if (text := self._as_json()) != self._saved and self._write(text):
            self._saved = text

    def _write(self, text: str) -> bool:
        if self._path:
            with suppress(InputError):
                write_private(self._path, text)
                return True
        return False

    def _load(self, data: dict[str, Any]) -> None:
        if "told" not in data:  # From the first release, which did not count turns.
            rules = {
                tag: Telling(0 if revision else None, str(mark))
                for tag, (revision, mark) in data["rules"].items()
            }
            self.told = Told(self._key, rules=rules)
            return
        self.told = Told.from_json(data["told"], self._key)
        for part, values in ((self.turn, data["turn"]), (self.state, data["state"])):
            for key, default in vars(part).items():
                if type(value := values.get(key, default)) is not type(default):
                    raise TypeError(key)
                setattr(part, key, value)

    def _as_json(self) -> str:
        return json.dumps({"told": self.told.to_json(), "turn": vars(self.turn), "state": vars(self.state)})


def forget_old_conversations() -> None:
    for path in _folder().glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                path.unlink()


def _folder() -> Path:
    return home_dir() / "conversations"
