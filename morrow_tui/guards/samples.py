"""Calls and replies for both sides of a guard, for the user to look at and for the gate to run on."""

import re
import shlex
from collections.abc import Iterator

from morrow_tui.domain import Guard, GuardExample
from morrow_tui.guards import programs
from morrow_tui.guards.command_patterns import MENTIONS, split_words
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.expressions import alternatives

DERIVED = "derived"
_SHOWN = 3
_PLAIN = {"text": ["total = 1"], "command": ["ls"]}
_HARMLESS = ("status", "list", "plan", "get", "ps", "check", "test", "build", "diff")


def examples_of(derived: Derived) -> Iterator[GuardExample]:
    guard = derived.guard
    hold = guard.effect in ("hold", "remind")
    stops, passes = [*derived.stops], [*derived.passes]
    if guard.kind == "command":
        stops = stops or [*map(sample_command, guard.patterns[:_SHOWN])]
        if hold:
            passes.append("ls")
        else:
            stops += _other_spellings(stops[0])
            passes += [*map(sample_command, guard.unless[:1]), *_near_misses(guard.patterns[0], stops[0])]
    elif guard.kind == "reply" and not guard.required:
        passes = passes or ["It works."]
    elif guard.kind not in ("text", "reply"):
        stops = stops or [*map(sample_path, guard.patterns[:2])]
        passes += [*map(sample_path, guard.unless[:1]), "notes/other.log"]
    inside = checked_path(guard)
    for positive, texts in ((True, stops), (False, passes or _PLAIN.get(guard.kind, []))):
        for text in texts:
            is_path = guard.kind not in ("command", "text", "reply")
            path = text if is_path else inside if guard.kind == "text" else ""
            yield GuardExample(
                "write" if guard.kind == "create" else guard.kind,
                "" if is_path else text,
                positive,
                path,
                hold,
                DERIVED,
            )
    if not hold and guard.kind == "write":
        yield GuardExample("command", f"echo x >> {shlex.quote(stops[0])}", True, source=DERIVED)
        yield GuardExample("read", "", False, stops[0], source=DERIVED)
    if not hold and guard.kind == "text" and guard.files and stops:
        spared = next((glob[1:] for glob in guard.files[::-1] if glob.startswith("!")), "notes.txt")
        yield GuardExample("text", stops[0], False, sample_path(spared), source=DERIVED)


def sample_command(pattern: str) -> str:
    pattern, _, mention = pattern.partition(MENTIONS)
    words = split_words(alternatives(pattern)[0])
    branch = next((word[7:] for word in words if word.startswith("branch=")), "")
    if (
        words
        and words[-1] in ("pip", "npm", "yarn", "pnpm", "bun", "conda", "brew", "gem")
        and "|" not in words
    ):
        words += ["install", "x"]
    ends = {">": "> notes.txt", "<<": "<<< text"}
    words = [word for word in words if word != "$" and not word.startswith("branch=")]
    if words[:2] == ["git", "push"] and (names := [word for word in words[2:] if not word.startswith("-")]):
        words.insert(words.index(names[0], 2), "origin") if len(names) == 1 and names != ["origin"] else None
    words += re.findall(r"\)(\w+)\(", mention)[:1] + ["make"] * ("=" in words[-1] and len(words) == 1)
    spelt = ["tool" if words[0] == "*" else words[0], *(word for word in words[1:] if word != "*")]
    line = " ".join(
        shlex.quote(w) if " " in w else "*" if w == "[*]" else re.sub(r"\?\*|\*\??", "x", ends.get(w, w))
        for w in spelt
    )
    return f"git switch {branch.replace('*', '')} && {line}" if branch else line


def checked_path(guard: Guard) -> str:
    """A file whose added text the guard checks."""
    return sample_path(next((glob for glob in guard.files if not glob.startswith("!")), "*.py"))


def sample_path(glob: str) -> str:
    path = alternatives(glob)[0].replace("**/", "").replace("/**", "/")
    path = re.sub(
        r"\[(.)[^\]]*\]",
        r"\1",
        re.sub(r"(?<=[A-Za-z])\*$", "", path).replace("*", "example").replace("?", "x"),
    )
    return f"{path}example.py" if path.endswith("/") else path


def _other_spellings(command: str) -> list[str]:
    first = command.split()[0]
    if first in ("pip", "pytest", "unittest"):
        return [f"python -m {command}"]
    return [f"cd app && {command}"]


def _near_misses(pattern: str, command: str) -> Iterator[str]:
    words = command.split()
    if "&&" not in words and "|" not in words:
        last = max((at for at, word in enumerate(words) if at and word.startswith("-")), default=0)
        harmless = [word for word in _HARMLESS if word in programs.program(words[0]).subcommands]
        if words[:2] == ["git", "push"] and "origin" in words[:-1]:
            yield " ".join(
                [*words[: words.index("origin") + 1], "topic", *words[words.index("origin") + 2 :]]
            )
        elif last and MENTIONS not in pattern:
            yield " ".join(words[:last] + words[last + 1 :])
        elif len(pattern.split()) > 1 and harmless:
            yield f"{words[0]} {harmless[0]}"
    yield f"echo {shlex.quote(command if ' ' in command else f'{command} is not used here')}"
