"""What is known of common programs, and one run of a program with its arguments sorted by that knowledge."""

import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from morrow_tui.guards.shell import SimpleCommand

_EXTENSION = re.compile(r"\.(?:exe|cmd|bat|ps1|phar)$")
_LOOKED_UP = re.compile(r"\A(?:\$\(|`)(?:which|command -v|type -[pP]) +(\S+?)[)`]\Z")
_CLUSTER = re.compile(r"-[A-Za-z][A-Za-z0-9]")
_VERSIONED = re.compile(r"(python|pip|pypy|ruby|php|node|perl|gcc|g\+\+|clang|mkfs)(?:-?[\d.]+|\.\w+)")


@dataclass(frozen=True)
class Program:
    subcommands: frozenset[str] = frozenset()
    plain: bool = False
    """Its operands are never a subcommand."""
    single_dash: bool = False
    valued: frozenset[str] = frozenset()
    same: dict[str, dict[str, str]] = field(default_factory=dict)
    groups: frozenset[str] = frozenset()
    """Subcommands that only lead to further ones, as `system` does in `docker system prune`."""
    folder_options: tuple[str, ...] = ()
    """Options that name the folder to work in."""
    harmless: tuple[str, ...] = ()
    """Patterns for its runs that change nothing."""

    def usual(self, word: str, subcommand: str = "") -> str:
        """The one spelling under which synonyms of an option or an operand compare equal."""
        if self.single_dash and word.startswith("--"):
            word = word[1:]
        return self.same.get(subcommand, {}).get(word) or self.same.get("", {}).get(word, word)


@dataclass(frozen=True)
class Wrapper:
    valued: frozenset[str]
    operands: int


@dataclass(eq=False)
class ProgramRun:
    words: Sequence[str]
    command: SimpleCommand
    """The command that it is, or that runs it."""
    folder: str = ""
    wrapper: "ProgramRun | None" = None
    upstream: "ProgramRun | None" = None
    scripted: bool = False
    """It stands in a package script or a Make recipe, and not in the call itself."""
    name: str = field(init=False)
    """The program's usual name."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """Under their usual spellings, each with what may be its values."""
    operands: list[str] = field(default_factory=list)
    """Without the values of options that are known to take one."""
    leading: int = 0
    """How many operands may be the subcommand. One that follows an unknown option may be its value instead."""
    implied: list[str] = field(default_factory=list)
    """What it acts on without saying so, such as the branch that is checked out."""

    def __post_init__(self) -> None:
        self.name = usual_name(program_name(self.words[0]))
        self.scripted = self.scripted or bool(self.wrapper and self.wrapper.scripted)
        known, settled = program(self.name), False
        pending, spelt, skipped = "", [], tuple[str, ...]()
        for at, word in enumerate(self.words[1:], 1):
            if word == "--" and pending not in known.valued:
                spelt.append((word, ""))
                self.operands += self.words[at + 1 :]
                self.leading += not settled
                break
            if self.name == "find" and word in ("-exec", "-execdir", "-ok"):
                spelt.append((word, ""))
                skipped = ("+", ";")
            if skipped:  # The words of the command that it runs are not its own.
                skipped = () if word in skipped else skipped
            elif pending in known.valued:
                spelt.append((pending, word))
                pending = ""
            elif is_option(word, known):
                spelt += (found := [*options_in(word, known)])
                pending = "" if found[-1][1] else found[-1][0]
            elif not (self.name == "cargo" and word.startswith("+")):
                spelt += [(pending, word)] if pending else []
                self.operands.append(word)
                self.leading += not settled
                settled, pending = settled or not pending or word in known.subcommands, ""
        for option, value in spelt:
            self.options.setdefault(known.usual(option, self.subcommand), []).extend([value] if value else [])

    @property
    def subcommand(self) -> str:
        first = self.operands[: self.leading]
        return program(self.name).usual(first[-1]) if first else ""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.name, program_name(self.words[0]), self.words[0])))

    def piped_from(self) -> Iterator["ProgramRun"]:
        """The earlier stages of its pipeline, the nearest first."""
        earlier = self.upstream
        for _ in range(20):
            if earlier:
                yield earlier
                earlier = earlier.upstream

    def with_wrappers(self) -> Iterator["ProgramRun"]:
        run: ProgramRun | None = self
        while run:
            yield run
            run = run.wrapper


def is_option(word: str, known: Program) -> bool:
    # Some options of Windows programs begin with a slash.
    return len(word) > 1 and known.usual(word).startswith("-")


def options_in(word: str, known: Program) -> Iterator[tuple[str, str]]:
    """The word as it stands, then each letter if it may be a cluster. Each comes with any value joined to it."""
    name, _, value = word.partition("=")
    yield name, value
    if (_CLUSTER.match(word) and not known.single_dash and known.usual(word) == word) or word[2:3] == ".":
        for at, letter in enumerate(word[1:12], 2):
            if f"-{letter}" in known.valued or not word[at : at + 1].isalnum():
                yield f"-{letter}", word[at:]
                return
            yield f"-{letter}", ""


def program_name(word: str) -> str:
    """Without its folder, a Windows extension or a package's version."""
    word = _LOOKED_UP.sub(r"\1", word)
    name = word.replace("\\", "/").rsplit("/", 1)[-1].lower()
    return _EXTENSION.sub("", name[:1] + name[1:].partition("@")[0])


def usual_name(name: str) -> str:
    """`pip` for `pip3.12`, `gradle` for `gradlew`."""
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else str(_tables()["names"].get(name, name))


def other_names(names: Collection[str]) -> list[str]:
    """Those under which some programs also run: `gradlew` for `gradle`."""
    return [other for other, usual in _tables()["names"].items() if usual in names]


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
            frozenset(f"{tables['valued']} {known.get('valued', '')} {known.get('folder', '')}".split()),
            {
                subcommand: {word: group.split()[0] for group in groups for word in group.split()}
                for subcommand, groups in known.get("same", {}).items()
            },
            frozenset(known.get("groups", "").split()),
            tuple(known.get("folder", "").split()),
            tuple(f"{name} {pattern}" for pattern in known.get("harmless", ())),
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
