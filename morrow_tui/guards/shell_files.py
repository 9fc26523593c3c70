"""The files that a command reads, writes or deletes, and the text that it writes where that can be seen."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from morrow_tui.guards.program_run import ProgramRun

Act = Literal["write", "delete", "read", "name"]
_MAX_OPERANDS = 200
_READERS = frozenset(
    "cat bat head tail less more nl tac od xxd strings base64 cut sort uniq diff source . type gc".split()
)
_SEARCHERS = frozenset("grep rg ag ack awk sed jq yq".split())
_EDITORS = frozenset("touch truncate vi vim nano emacs ed new-item clear-content".split())
_FORMATTERS = frozenset("clang-format gofmt goimports prettier eslint autopep8 yapf".split())
_REMOVERS = frozenset("rm rmdir unlink shred trash".split())
_SINKS = frozenset("tee sponge out-file set-content add-content tee-object".split())
_SUBSTITUTION = re.compile(r"(?:^|[;\s\d/$])s([/|#,@:])(?:\\.|(?!\1).)*+\1((?:\\.|(?!\1).)*+)\1")
_INSERTION = re.compile(r"(?:^\d+|^\$|/)\s?[aic](?:\\\n?|\s)(.+)", re.DOTALL)


@dataclass(frozen=True)
class Touch:
    """`name` is for a file that a command mentions, with no telling what it does to it."""

    act: Act
    path: str
    text: str = ""
    replaced: str | None = ""


def touches(run: ProgramRun) -> Iterator[Touch]:
    """Paths are as the command spells them."""
    name, operands = run.name, run.operands[:_MAX_OPERANDS]
    if name == "git" and run.subcommand in ("rm", "mv") and "--cached" not in run.options:
        name, operands = run.subcommand, operands[run.leading :]
    if name in _REMOVERS:
        yield from (Touch("delete", path) for path in operands)
    elif name in _EDITORS:
        yield from (Touch("write", path) for path in operands)
    elif name in _SINKS:
        yield from _sunk(run, operands)
    elif name in ("cp", "mv", "ln", "install", "rsync") and len(operands) > 1:
        *sources, target = operands
        yield from (Touch("delete" if name == "mv" else "read", path) for path in sources)
        into_folder = target.endswith("/") or os.path.isdir(os.path.join(run.folder, target))
        names = (
            [os.path.join(target, os.path.basename(path)) for path in sources] if into_folder else [target]
        )
        yield from (Touch("write", path) for path in names)
    elif name in ("sed", "perl", "yq") and "-i" in run.options:
        yield from _edited_in_place(run, [word for word in operands if word])
    elif name in _FORMATTERS and not {"-i", "-w", "--write", "--fix"}.isdisjoint(run.options):
        yield from (Touch("write", path) for path in operands)
    elif name in _READERS:
        yield from (Touch("read", path) for path in operands)
    elif name in _SEARCHERS:
        yield from (Touch("read", path) for path in operands[0 if "-e" in run.options else 1 :])
    elif name in ("curl", "wget"):
        saved = run.options.get("-o" if name == "curl" else "-O", []) + run.options.get("--output", [])
        yield from (Touch("write", path) for path in saved)
    elif name == "dd":
        yield from (Touch("write", word[3:]) for word in operands if word.startswith("of="))
    for word in (run.words[0], *operands):
        if os.path.isfile(os.path.join(run.folder, word)):
            yield Touch("name", word)


def printed_text(run: ProgramRun) -> str:
    """What it prints, if that stands in the command line."""
    if run.name in ("echo", "printf", "write-output"):
        words = [word for word in run.words[1:] if word not in ("-e", "-n")]
        if run.name == "printf" and len(words) > 1 and re.fullmatch(r"%s(?:\\n)?", words[0]):
            return "\n".join(words[1:])
        return " ".join(words).replace("\\n", "\n")
    if run.name in ("cat", "tee"):
        return run.command.stdin
    # In PowerShell, a string alone prints itself.
    return run.words[0] if len(run.words) == 1 and run.command.source.startswith("'") else ""


def _sunk(run: ProgramRun, operands: list[str]) -> Iterator[Touch]:
    text = run.command.stdin or (printed_text(run.upstream) if run.upstream else "")
    if "-" in run.name:
        named = {option.lower(): values for option, values in run.options.items()}
        text = "\n".join(named.get("-value") or operands[1:2]) or text
        operands = named.get("-path") or named.get("-filepath") or named.get("-literalpath") or operands[:1]
    appends = run.name == "add-content" or bool({"-a", "--append", "-Append"} & set(run.options))
    yield from (Touch("write", path, text, "" if appends else None) for path in operands)


def _edited_in_place(run: ProgramRun, operands: list[str]) -> Iterator[Touch]:
    scripts = run.options.get("-e", []) + run.options.get("--expression", []) or operands[:1]
    added = [match[2] for script in scripts for match in _SUBSTITUTION.finditer(script[:5000])]
    added = added or [match[1] for script in scripts if (match := _INSERTION.search(script))]
    text = re.sub(r"\\([^\w\s])", r"\1", "\n".join(added).replace("\\n", "\n"))
    yield from (Touch("write", path, text) for path in operands if path not in scripts)
