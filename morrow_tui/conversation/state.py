"""What Morrow remembers of each conversation between two hook calls: what was told, shown and allowed.

On disk are only random tags, numbers, fingerprints, and the paths of an import or a move. Fingerprints are keyed by the
session's id, which is not kept, so nothing here gives a rule, a fact, a call or a prompt away.
"""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.common.paths import home_dir
from morrow_tui.conversation.told import Told

_KEPT_DAYS = 90


@dataclass
class TurnState:
    """The turn in progress. It ends when the user types the next prompt. Lessons appear by their tags."""

    current: list[str] = field(default_factory=list)
    """The rules that apply."""
    fired: list[str] = field(default_factory=list)
    """Those whose heads are sure of it, and whose reply checks therefore count."""
    broken: list[str] = field(default_factory=list)
    """Those that the reply broke, where the host shows it at one event and takes a retry at another."""
    retried: bool = False
    """Whether its reply has been asked for again."""
    sent_back: int = 0
    """How often it has been sent back for something left undone."""
    has_acted: bool = True
    """Whether the model has made a call since then."""


class Undoable(NamedTuple):
    action: Literal[
        "teach", "revise", "pause", "resume", "everywhere", "allow", "fact", "drop", "accept", "import"
    ]
    subject: str = ""
    """A lesson's tag, a fact's fingerprint, or what `Team.undo` or `RuleFiles.undo` takes."""
    revision: int = 0
    """The one that a `revise` made."""
    home: str = ""
    """The workspace that an `everywhere` left."""


@dataclass
class Offered:
    """What the user was last shown, and so all that a `yes` can mean."""

    drafts: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each draft's id, with that of what it would do."""
    facts: list[str] = field(default_factory=list)
    rival: str = ""
    """The tag of the lesson that `replace` means."""
    loosens: bool = False
    """Whether a draft lets through what its lesson now stops, which takes `replace`."""
    after_steps: int = 0
    """How many steps there were to undo when the drafts were shown. Later ones are undone first."""
    changes: str = ""
    """The fingerprint of a team's changes."""
    changes_shown: int = 0
    imported: list[str] = field(default_factory=list)
    """The fingerprints of an import's changes."""


@dataclass
class Importing:
    """The latest `morrow: import`."""

    paths: list[str] = field(default_factory=list)
    of_chats: bool = False
    is_open: bool = False
    """Whether the assistant owes an answer to `batch`, which has each piece's fingerprint by its number."""
    batch: dict[int, str] = field(default_factory=dict)
    attempts: int = 0


@dataclass
class ContextWindow:
    """What the host loaded from its own files when this context window opened."""

    folder: str = ""
    """The fingerprint of the folder that the conversation began in."""
    opened: float = 0.0
    revision: int = -1
    stamp: str = ""
    """The fingerprint of the imported files' sizes and times."""
    loaded: list[str] = field(default_factory=list)


@dataclass
class SessionState:
    """The rest of a conversation's state. Lessons appear by their tags."""

    seen: list[str] = field(default_factory=list)
    """Fingerprints of the notices that the user needs only once."""
    failing: bool = False
    untold: bool = False
    """Whether there has been a fault of which the host could not tell the user."""
    revision: int = -1
    """Of the store, when the model was last brought up to date."""
    invited: bool = False
    """Whether this context window has been invited to propose lessons."""
    owed: list[str] = field(default_factory=list)
    """Rules that apply, and wait for an event that can carry them."""
    in_results: dict[str, int] = field(default_factory=dict)
    """Rules that came in a tool's result, with the characters of output since."""
    stopped: list[str] = field(default_factory=list)
    """The rules behind the latest stop."""
    stopped_at: int = 0
    offences: list[str] = field(default_factory=list)
    """Fingerprints of each rule of that stop with each thing that it objected to."""
    asked: list[str] = field(default_factory=list)
    """The same for calls that were refused only because the host cannot ask. The user's next prompt lifts them."""
    allowed: list[str] = field(default_factory=list)
    """The same for what may pass, once."""
    allowed_until: int = -1
    account: dict[str, str] = field(default_factory=dict)
    """What became of the rules that mattered to the latest prompt, for `morrow: why`."""
    offered: Offered = field(default_factory=Offered)
    awaited: str = ""
    """The fingerprint of the id of the draft that the assistant has been asked to write."""
    proposed: list[str] = field(default_factory=list)
    """Those of the drafts of its last proposal, while that fails the gates."""
    attempts: int = 0
    subject: str = ""
    """The lesson that was last in play, which a command with no name means."""
    undoable: list[list[Undoable]] = field(default_factory=list)
    """What each of the user's commands did, oldest first."""
    notice: str = ""
    """The fingerprint of the latest notice that a team's changes wait."""
    importing: Importing = field(default_factory=Importing)
    window: ContextWindow = field(default_factory=ContextWindow)


@dataclass
class _Saved:
    told: dict[str, object]
    turn: TurnState
    state: SessionState


class Conversation:
    def __init__(self, host: str, session: str, agent: str, store: Path) -> None:
        """Without a session's id, or a readable file, it starts empty: a repeat is better than a miss."""
        self._key = "\0".join([host, f"{session}/{agent}", os.path.realpath(store)])
        self.name = hashlib.sha256(os.fsencode(self._key)).hexdigest()[:32]
        self._path = _folder() / f"{self.name}.json" if session else None
        self.clear()
        self.is_new = True
        if self._path:
            with suppress(OSError, msgspec.DecodeError, ValueError):
                saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
                self.told = Told.from_json(saved.told, self._key)
                self.turn, self.state, self.is_new = saved.turn, saved.state, False
        self._saved = self._as_json()

    def clear(self) -> None:
        self.told, self.turn, self.state = Told(self._key), TurnState(), SessionState()

    def fade(self) -> None:
        """The context window has been compacted."""
        state = self.state
        self.told, state.revision, state.in_results, state.invited = self.told.faded(), -1, {}, False
        state.window = ContextWindow(state.window.folder)

    def fingerprint(self, text: str) -> str:
        return self.told.fingerprint(text)

    def first_time(self, text: str) -> bool:
        mark = self.fingerprint(text)
        if mark in self.state.seen:
            return False
        self.state.seen.append(mark)
        return True

    def note_failure(self) -> bool:
        """True if the user has yet to hear that Morrow is failing."""
        is_news, self.state.failing = not self.state.failing, True
        return is_news

    def can_remember(self) -> bool:
        """What is refused "once" would be refused for ever if that could not be noted."""
        return self._write(self._saved)

    def save(self) -> None:
        text = self._as_json()
        if text != self._saved and self._write(text):
            self._saved = text

    def _write(self, text: str) -> bool:
        if self._path:
            with suppress(InputError):
                write_private(self._path, text)
                return True
        return False

    def _as_json(self) -> str:
        return msgspec.json.encode(_Saved(self.told.to_json(), self.turn, self.state)).decode()


def forget_old_conversations() -> None:
    for path in _folder().glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                path.unlink()


def _folder() -> Path:
    return home_dir() / "conversations"
