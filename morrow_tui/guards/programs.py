"""What is known of common programs: their names, subcommands and options."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

_EXTENSION = re.compile(r"\.(?:exe|cmd|bat|ps1|phar)$")
_VERSIONED = re.compile(r"(python|pip|pypy|ruby|php|node|perl|gcc|g\+\+|clang|mkfs)(?:-?[\d.]+|\.\w+)")


@dataclass(frozen=True)
class Program:
    subcommands: frozenset[str] = frozenset()
    plain: bool = False
    """Its operands are never a subcommand."""
    single_dash: bool = False
    valued: frozenset[str] = frozenset()
    same: dict[str, dict[str, str]] = field(default_factory=dict)

    def usual(self, word: str, subcommand: str = "") -> str:
        """The one spelling under which synonyms of an option or an operand compare equal."""
        if self.single_dash and word.startswith("--"):
            word = word[1:]
        return self.same.get(subcommand, {}).get(word) or self.same.get("", {}).get(word, word)


@dataclass(frozen=True)
class Wrapper:
    valued: frozenset[str]
    operands: int


def program_name(word: str) -> str:
    """Without its folder, a Windows extension or a package's version."""
    name = word.replace("\\", "/").rsplit("/", 1)[-1].lower()
    return _EXTENSION.sub("", name[:1] + name[1:].partition("@")[0])


def usual_name(name: str) -> str:
    """`pip` for `pip3.12`, `gradle` for `gradlew`."""
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else str(_tables()["names"].get(name, name))


def program(name: str) -> Program:
    return known_programs().get(usual_name(name)) or known_programs()[""]


def is_known(name: str) -> bool:
    return bool(name) and (usual_name(name) in known_programs() or (name,) in wrappers())


@cache
def known_programs() -> dict[str, Program]:
    """Under the empty name stands what holds for any program."""
    tables = _tables()
    plain, single_dash = tables["plain"].split(), tables["single_dash"].split()
    details = {name: {} for name in ("", *plain, *single_dash)} | tables["programs"]
    details |= {name: {"subcommands": words} for name, words in tables["subcommands"].items()}
    return {
        name: Program(
            frozenset(known.get("subcommands", "").split()),
            name in plain,
            name in single_dash,
            frozenset(f"{tables['valued']} {known.get('valued', '')}".split()),
            {
                subcommand: {word: group.split()[0] for group in groups for word in group.split()}
                for subcommand, groups in known.get("same", {}).items()
            },
        )
        for name, known in details.items()
    }


@cache
def wrappers() -> dict[tuple[str, ...], Wrapper]:
    parts = {name: text.partition("|") for name, text in _tables()["wrappers"].items()}
    return {
        tuple(name.split()): Wrapper(frozenset(valued.split()), int(operands or 0))
        for name, (valued, _, operands) in parts.items()
    }


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("programs.toml").read_text("utf-8"))
