"""One run of one program, with its arguments sorted into options and operands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from morrow_tui.guards.programs import Program, program, program_name, usual_name
from morrow_tui.guards.shell import SimpleCommand

_CLUSTER = re.compile(r"-[A-Za-z][A-Za-z0-9]")


@dataclass(eq=False)
class ProgramRun:
    words: Sequence[str]
    command: SimpleCommand
    """The command that it is, or that runs it."""
    folder: str = ""
    wrapper: "ProgramRun | None" = None
    upstream: "ProgramRun | None" = None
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
        known, settled = program(self.name), False
        pending, spelt = "", []
        for at, word in enumerate(self.words[1:], 1):
            if word == "--":
                spelt.append((word, ""))
                self.operands += self.words[at + 1 :]
                self.leading += not settled
                break
            if pending in known.valued:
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
