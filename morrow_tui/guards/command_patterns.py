"""Command patterns: a program, then any of its subcommands, operands, options and NAME=value settings."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from morrow_tui.common.text import storable
from morrow_tui.guards.expressions import alternatives, compiled
from morrow_tui.guards.git_runs import ANY_BRANCH
from morrow_tui.guards.programs import ProgramRun, is_option, options_in, program, program_name
from morrow_tui.guards.wrappers import ASSIGNMENT

MENTIONS = " =~ "
_PRINTERS = frozenset("echo printf grep rg ag man which".split())


class CommandPattern:
    """Operands must come in order, with any others between; the first is the subcommand unless `*` precedes it.

    Options may stand anywhere, under any spelling. `A | B` is B with A piped into it, and a last `$`
    allows no further operand. `>` asks for output into a file, and `<<` for a here-document. A quoted phrase
    is looked for inside the arguments, whatever its case, and so is a last regular expression after ` =~ `.
    """

    def __init__(self, words: list[str], *, loose: bool = False, expression: str = "") -> None:
        """With `loose`, only a word that is known for a subcommand must come first."""
        self.upstream, self.expression = None, expression
        if "|" in words[1:-1]:
            cut = words.index("|", 1)
            self.upstream, words = CommandPattern(words[:cut]), words[cut + 1 :]
        self.settings = [word for word in words if ASSIGNMENT.match(word)]
        self.writes, self.has_input = ">" in words, "<<" in words
        first, *rest = [word for word in words if word not in (*self.settings, ">", "<<")] or ["*"]
        self.program = first if is_wild(first) else program_name(first)
        self.closed = rest[-1:] == ["$"]
        self.phrases = [word.casefold() for word in rest if " " in word]
        rest = [word for word in rest[: len(rest) - self.closed] if " " not in word]
        known = self._known = program(self.program)
        self.options: list[str] = []
        self.operands: list[str] = []
        for before, word in zip(["", *rest], rest, strict=False):
            if is_option(word, known):
                self.options.append(word)
            elif (before in known.valued and not before.startswith("--")) or (
                before in known.valued and word != "*"
            ):
                self.options[-1] += f"={word}"
            elif word != "*":
                self.operands.append(word)
        head = self.operands[0] if self.operands else ""
        follows_star = bool(head) and "*" in rest[: rest.index(head)]
        self.anchored = bool(head) and not (
            known.plain or follows_star or is_wild(self.program) or (loose and head not in known.subcommands)
        )

    @property
    def key(self) -> tuple[str, str]:
        """For an index: the program and one word that a call must have. Either is empty if it is not fixed."""
        fixed = [word for word in self.operands if not is_wild(word)]
        long = [
            word.partition("=")[0] for word in self.options if word.startswith("--") and not is_wild(word)
        ]
        subcommand = self._known.usual(self.operands[0]) if self.anchored else ""
        word = next((self._known.usual(word, subcommand) for word in (*long, *fixed[::-1])), "")
        if self.program == "git" and subcommand == "push" and not long:
            word = subcommand  # The branch may be implied.
        return (
            ("", "") if is_wild(self.program) else (self.program, word if self.anchored or not long else "")
        )

    def matches(self, run: ProgramRun) -> bool:
        if not any(_fits(name, self.program) for name in run.names):
            return False
        if self.program == "*" and run.name in _PRINTERS and (self.options or self.operands or self.settings):
            return False
        if self.upstream and not any(map(self.upstream.matches, run.piped_from())):
            return False
        if self.writes and all(path.startswith("/dev/") for path, _ in run.command.outputs):
            return False
        if self.has_input and not run.command.stdin:
            return False
        settings = [*run.implied, *run.operands]
        settings += [variable for outer in run.with_wrappers() for variable in outer.command.variables]
        return (
            self._has_operands(run)
            and all(has_option(run, option) for option in self.options)
            and all(any(_fits(word, setting) for word in settings) for setting in self.settings)
            and all(phrase in " ".join(_said(run).casefold().split()) for phrase in self.phrases)
            # An expression may take the first argument for the start, or for a word after a space.
            and (
                not self.expression
                or any(compiled(self.expression).search(space + _said(run)) for space in ("", " "))
            )
        )

    def names_options_of(self, other: "CommandPattern") -> bool:
        """Whether it has some, and all are among these."""
        return bool(other.options) and all(any(_fits(o, own) for own in self.options) for o in other.options)

    def _has_operands(self, run: ProgramRun) -> bool:
        known = program(run.name)

        def same(word: str, wanted: str) -> bool:
            if wanted == "[*]":
                return word == "*"
            usual = known.usual(word, run.subcommand) == known.usual(wanted, run.subcommand)
            return (
                usual or _fits(word, wanted) or _fits(word.removeprefix("./").rstrip("/"), wanted.rstrip("/"))
            )

        rest, position = self.operands, 0
        if self.anchored:
            places = (at for at, word in enumerate(run.operands[: run.leading], 1) if same(word, rest[0]))
            position = next(places, 0)
            if not position and run.subcommand in known.groups and rest[0] not in known.subcommands:
                position = run.leading + 1 if rest[0] in run.operands[run.leading :][:1] else 0
            if not position:
                return False
            rest = rest[1:]
        words = iter([*run.operands[position:], *run.implied])
        anything = ANY_BRANCH in run.implied
        if not all(any(same(word, wanted) for word in words) or anything for wanted in rest):
            return False
        return not self.closed or all(word in run.implied for word in words)


@lru_cache(maxsize=4096)
def command_patterns(text: str, *, loose: bool = False) -> list[CommandPattern]:
    """One for each choice that its {a,b} groups offer."""
    text, _, expression = text.partition(MENTIONS)
    choices = filter(None, map(split_words, alternatives(text)))
    return [CommandPattern(words, loose=loose, expression=expression) for words in choices]


def fits(run: ProgramRun, text: str) -> bool:
    return any(pattern.matches(run) for pattern in command_patterns(text))


def keys_of(run: ProgramRun) -> Iterator[tuple[str, str]]:
    """Every `CommandPattern.key` that could match."""
    known, subcommand = program(run.name), run.subcommand
    words = {"", *run.options, *(known.usual(word, subcommand) for word in run.operands)}
    words |= {
        form for word in words for form in (word.removeprefix("./").rstrip("/"), word.rstrip("/") + "/")
    }
    yield "", ""
    yield from ((name, word) for name in run.names for word in words)


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\\", "/"))
    except ValueError:
        return text.split()


def is_wild(word: str) -> bool:
    return any(mark in word for mark in "*?[")


def _fits(word: str, wanted: str) -> bool:
    return word == wanted or (is_wild(wanted) and fnmatchcase(word, wanted))


def has_option(run: ProgramRun, wanted: str) -> bool:
    known = program(run.name)

    def has(name: str, value: str) -> bool:
        name = known.usual(name, run.subcommand)
        return any(
            _fits(option, name) and (not value or any(_fits(given, value) for given in values))
            for option, values in run.options.items()
        )

    whole, *letters = options_in(wanted, known)
    return has(*whole) or (bool(letters) and all(has(*letter) for letter in letters))


def _said(run: ProgramRun) -> str:
    piped = [*run.upstream.words[1:], run.upstream.command.stdin] if run.upstream else []
    return storable(
        "\n".join([" ".join([*run.command.variables, *run.words[1:]]), run.command.stdin, *piped])
    )
