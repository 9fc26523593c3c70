"""Every key of the app. Each has one meaning, on whichever screen it works.

A screen yields the verbs that work right now. The key bar, the palette and the handling of keys all read that one
list, so a key that is shown always works.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

_SHOWN_AS = {"escape": "esc", "left": "←", "right": "→"}


class Verb(NamedTuple):
    about: str
    """Its name in the palette, and for a click."""
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    label: str = ""
    """Its name in the key bar. Without one it stays out of the bar."""


class Key(Enum):
    """Each is its keys, its usual label in the key bar, and its meaning."""

    CORRECT = "c", "correct", "Correct your assistant, about the chosen row if you are on one"
    TRY = "t", "try", "Type a prompt or a command to try"
    PAUSE = "p f4", "pause", "Pause or resume the lesson"
    ERASE = "x", "erase", "Erase it for good, after asking"
    SHOULD = "+", "mend", "Mend: the lesson should fire on this, or stop it"
    SHOULD_NOT = "-", "mend", "Mend: the lesson should stay quiet on this, or let it through"
    UNDO = "z", "undo", "Undo the last change"
    SEARCH = "/", "search", "Search the list"
    OPEN = "enter", "open", "Open or choose it, or send what is typed"
    DOWN = "down", "", "Go from the line to the lists"
    BACK = "escape", "back", "Go back"
    APPROVE = "a", "approve", "Approve it"
    APPROVE_ALL = "A", "approve all", "Approve all that wait, after showing them"
    FORCE = "F", "force", "Approve, waiving the gate that refused it"
    REPLACE = "r", "replace", "Approve in place of the lesson that it clashes with"
    WRITE = "w", "write", "Have the writer write it, or write more"
    STOP = "ctrl+c", "stop", "Stop the model"
    EDIT = "e", "edit", "Edit its wording"
    FLIP = "f", "flip", "Move the example to the other side"
    DROP = "d", "drop", "Drop the example, the guard or the proposed fact"
    DROP_WRONG = "D", "drop all ✗", "Drop the examples that failed the separation gate"
    PIN = "*", "", "Pin or unpin the prompt, so that no change may flip it"
    VIEW = "v", "in full", "See it in full: a guard's program, every weight, or replaced facts"
    WIDER = ">", "topics", "Fire on more topics"
    NARROWER = "<", "topics", "Fire on fewer topics"
    TOPICS = "s", "", "Select the topics and situations that it fires on"
    ALWAYS = "W", "", "Switch between always on and a trigger"
    ASK = "u", "", "Answer what Morrow is unsure of: a lesson's past prompts, or a fact"
    OBEYED = "o", "", "Test whether your model obeys the lesson"
    SCOPE = "g", "", "Move the lesson between this project and everywhere"
    PERSONAL = "P", "", "Keep the lesson out of shared files, or put it in"
    COPY_RULES = "C", "", "Copy the rules for ChatGPT or Claude.ai"
    COPY_PROMPT = "ctrl+y", "", "Copy the prompt with its rules"
    TEACH = "ctrl+t", "teach it", "Take what is typed as a correction, though it looks like a command"
    MATTERS = "m", "what matters", "What matters: rank the lessons by what they did"
    HISTORY = "h", "history", "History: what has changed"
    NEW = "ctrl+n", "new", "Start a new chat, fact or run"
    READ = "I", "read chats", "Read your past chats"
    EXPORT = "E", "export", "Export the list"
    INJECT = "i", "", "Switch the injection of facts on or off"
    COMPARE = "ctrl+s", "side by side", "Answer three ways: with no memory, similarity search and lessons"
    FAILURES = "!", "failures", "Show only the failures, or all again"
    YES = "y", "yes", "Answer yes"
    NO = "n", "no", "Answer no"
    LEFT = "left", "", "Go to the previous list, measure or question"
    RIGHT = "right", "", "Go to the next list, measure or question"
    RECIPIENT = "ctrl+r", "model", "Choose the model or the assistant that gets it"
    WRITER = "ctrl+o", "", "Choose who writes the lessons"
    PROJECT = "ctrl+g", "", "Go to another project"
    SETUP = "f2", "setup", "Setup: connect an assistant, import, export and share"
    NOTICE = "f3", "", "Open the notice at the top"
    PALETTE = ": ctrl+p", "more", "Search every command"
    HELP = "? f1", "help", "Show this help"
    QUIT = "q ctrl+q", "", "Quit. Drafts are kept"

    def __init__(self, keys: str, label: str, about: str) -> None:
        self.keys, self.label, self.about = tuple(keys.split()), label, about

    def does(self, run: Callable[[], object], label: str | None = None) -> Verb:
        return Verb(self.about, run, self.keys, self.label if label is None else label)


def numbered(number: int, about: str, run: Callable[[], object], label: str = "") -> Verb:
    """A digit chooses among things that the screen numbers."""
    return Verb(about, run, (str(number),), label)


def shown_as(key: str) -> str:
    return _SHOWN_AS.get(key) or key.replace("ctrl+", "^")
