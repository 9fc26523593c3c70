"""What each conversation has been told already.

On disk are only random tags, revision numbers and fingerprints. Those are keyed by the session's id, which is
not kept, so nothing here gives a rule, a fact or a prompt away.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import home_dir
from morrow_tui.connect.hooks.events import Event

_KEPT_DAYS = 90
_FADED = 0


class Sent(NamedTuple):
    revision: int
    wording: str


class Conversation:
    def __init__(self, event: Event, store: Path) -> None:
        """Without a session's id, or a readable file, it starts empty: a repeat is better than a miss."""
        self._key = os.fsencode("\0".join([event.host.name, event.session, os.path.realpath(store)]))
        name = hashlib.sha256(self._key).hexdigest()[:32]
        self._path = _folder() / f"{name}.json" if event.session else None
        self.clear()
        if self._path and os.path.exists(self._path):
            try:
                self._load(self._path)
            except (InputError, KeyError, TypeError, ValueError, AttributeError):
                self.clear()
        self._saved = self._as_json()

    def clear(self) -> None:
        self.rules: dict[str, Sent] = {}
        """By tag."""
        self.seen: set[str] = set()
        """Fingerprints of the facts that were sent, and of the notices that the user needs only once."""
        self.current: list[str] = []
        """The tags of the rules that apply to the turn in progress."""
        self.failing = False

    def fade(self) -> None:
        """After compaction a rule is sent again. It can still be withdrawn, since the summary may repeat it."""
        self.rules = {tag: sent._replace(revision=_FADED) for tag, sent in self.rules.items()}
        self.seen.clear()

    def fingerprint(self, text: str) -> str:
        return hashlib.sha256(text.encode(errors="replace") + b"\0" + self._key).hexdigest()[:12]

    def first_time(self, text: str) -> bool:
        mark = self.fingerprint(text)
        is_new = mark not in self.seen
        self.seen.add(mark)
        return is_new

    def note_failure(self) -> bool:
        """True if the user has yet to hear that Morrow is failing."""
        is_news, self.failing = not self.failing, True
        return is_news

    def save(self) -> None:
        if self._path and (text := self._as_json()) != self._saved:
            with suppress(InputError):
                write_private(self._path, text)

    def _load(self, path: Path) -> None:
        data = read_json(path)
        self.rules = {tag: Sent(*sent) for tag, sent in data["rules"].items()}
        self.current = list(map(str, data["current"]))
        self.seen, self.failing = set(map(str, data["seen"])), bool(data["failing"])

    def _as_json(self) -> str:
        return json.dumps(
            {"rules": self.rules, "current": self.current, "seen": sorted(self.seen), "failing": self.failing}
        )


def forget_old_conversations() -> None:
    for path in _folder().glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                path.unlink()


def _folder() -> Path:
    return home_dir() / "conversations"
