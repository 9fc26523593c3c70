"""What people call commands, files, constructs and habits of writing. The tables stand beside this file."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

COMMENT = r"^\s*(?://|/\*|\*(?:\s|$)|#(?:\s|$)|--\s|<!--)"
DOCUMENTS = "*.{md,mdx,rst,txt,adoc}"
_ENDINGS = r"(?:[bgmpt]?(?:ing|ed)|e?s|[de])?"


@dataclass(frozen=True)
class Concept:
    """One entry of a table. `says` finds it in a correction; in its source, `~` stands for a word's endings."""

    name: str
    says: re.Pattern[str]
    patterns: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    stops: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    takes: str = ""
    """What may follow it in a ban without narrowing the ban."""
    prose: bool = False
    """It counts in comments and documents too."""


def words(expression: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-])(?:{expression.replace('~', _ENDINGS)})(?![\w-]|\.\w)", re.IGNORECASE)


@cache
def concepts(table: str) -> tuple[Concept, ...]:
    """`actions`, `files`, `constructs`, `habits` or `topics`."""
    return tuple(
        Concept(name, words(entry.pop("says")), **{key: _value(key, value) for key, value in entry.items()})
        for name, entry in _table(table).items()
    )


def concept(table: str, name: str) -> Concept:
    return next(found for found in concepts(table) if found.name == name)


def longest_at_start(table: str, text: str) -> tuple[Concept, str] | None:
    """The concept that covers most of the start of the text, and what is left."""
    found = [(match.end(), entry) for entry in concepts(table) if (match := entry.says.match(text))]
    end, entry = max(found, key=lambda pair: pair[0], default=(0, None))
    return (entry, text[end:].strip()) if entry else None


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(_table("words")[name].split())


@cache
def families() -> list[list[str]]:
    """Groups of programs that do one job."""
    return [family.split() for family in _table("words")["families"]]


def is_english(word: str) -> bool:
    return word.lower() in _dictionary()


@cache
def _dictionary() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker()


def _value(key: str, value: Any) -> Any:
    if key == "files":
        # `@name` stands for the globs of that kind of file.
        kinds = _table("files")
        return tuple(g for glob in value for g in (kinds[glob[1:]]["files"] if glob[0] == "@" else [glob]))
    return tuple(value) if isinstance(value, list) else value


def _table(name: str) -> dict[str, Any]:
    return {key: dict(value) if isinstance(value, dict) else value for key, value in _parsed(name).items()}


@cache
def _parsed(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
