"""The files that a command reads, writes or deletes, and the text that it writes where that can be seen."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from morrow_tui.assistants.tool_calls import hunks
from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import Project, joined

Act = Literal["write", "delete", "read", "name"]
_READERS = frozenset(
    (
        "cat bat head tail less more nl tac od xxd hexdump strings base64 cut paste rev sort uniq diff "
        "source . type gc"
    ).split()
)
_SEARCHERS = frozenset("grep rg ag ack awk sed jq yq".split())
_EDITORS = frozenset("touch truncate vi vim nano emacs ed new-item clear-content".split())
_FORMATTERS = frozenset("clang-format gofmt goimports prettier eslint autopep8 yapf".split())
_REMOVERS = frozenset("rm rmdir unlink shred trash".split())
_GIT_READERS = frozenset("show cat-file diff blame grep".split())
_FILE_PATCH = re.compile(r"^--- (\S+).*\n\+\+\+ (\S+).*\n", re.MULTILINE)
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
    created: bool | None = None
    run: ProgramRun | None = field(default=None, compare=False)
    """The command that does it, if any."""
    output: bool = False
    """What is written is a program's own output, such as a log or formatted code."""


def touches(run: ProgramRun, project: Project) -> Iterator[Touch]:
    """Paths are as the command spells them."""
    name, operands = run.name, _with_handed_operands(run)
    if name == "git":
        name, operands = _git_as(run), operands[run.leading :]
        operands = [word.rpartition(":")[2] for word in operands] if name == "cat" else operands
    if name in _REMOVERS:
        yield from (Touch("delete", path) for path in operands)
    elif name == "find" and "-delete" in run.options:
        yield from (Touch("delete", path) for path in _found_by(run))
    elif name in ("tar", "unzip", "zip"):
        yield from _archived(run, operands)
    elif name in _EDITORS:
        yield from (Touch("write", path) for path in operands)
    elif name in _SINKS:
        yield from _sunk(run, operands)
    elif name in ("cp", "mv", "ln", "install", "rsync", "scp") and len(operands) > 1:
        *sources, target = operands
        yield from (Touch("delete" if name == "mv" else "read", path) for path in sources)
        if target.endswith("/") or project.is_folder(joined(run.folder, target)):
            yield from (Touch("write", f"{target}/{os.path.basename(path) or '*'}") for path in sources)
        else:
            yield Touch("write", target)
    elif name in ("sed", "perl", "yq") and "-i" in run.options:
        yield from _edited_in_place(run, [word for word in operands if word])
    elif name in _FORMATTERS and not {"-i", "-w", "--write", "--fix"}.isdisjoint(run.options):
        yield from (Touch("write", path, created=False, output=True) for path in operands)
    elif name == "patch":
        files = (project.text(joined(run.folder, path)) for path in (*operands, *run.command.inputs))
        yield from _patched("\n".join([piped_text(run), *files]))
        if run.name == "patch" and "-i" not in run.options:
            yield from (Touch("write", path, created=False) for path in operands[:1])
    elif name in _READERS:
        yield from (Touch("read", path) for path in operands if not path.startswith("!"))
    elif name in _SEARCHERS:
        limited = [*run.options.get("--include", ()), *run.options.get("--glob", ())]
        searched = (*operands[0 if "-e" in run.options else 1 :], *limited)
        yield from (Touch("read", path) for path in searched if not path.startswith("!"))
    elif name in ("curl", "wget"):
        saved = run.options.get("-o" if name == "curl" else "-O", []) + run.options.get("--output", [])
        yield from (Touch("write", path) for path in saved if path != "-")
    elif name == "dd":
        acts: dict[str, Act] = {"of=": "write", "if=": "read"}
        yield from (Touch(acts[word[:3]], word[3:]) for word in operands if word[:3] in acts)
    for word in (run.words[0], *operands):
        path = joined(run.folder, word)
        if project.exists(path) and not project.is_folder(path):
            yield Touch("name", word)


def _git_as(run: ProgramRun) -> str:
    """The plain program that this Git command is like, in what it does to files."""
    if run.subcommand in ("rm", "mv") and not {"--cached", "--dry-run"} & set(run.options):
        return run.subcommand
    if run.subcommand in ("apply", "am") and not {"--check", "--stat"} & set(run.options):
        return "patch"
    if run.subcommand in _GIT_READERS or (run.subcommand == "log" and "-p" in run.options):
        return "grep" if run.subcommand == "grep" else "cat"
    return "git"


def _with_handed_operands(run: ProgramRun) -> list[str]:
    """With what `find` or `xargs` hands to it, where that stands in the command line."""
    handed: list[str] = []
    if run.wrapper and run.wrapper.name == "find":
        handed = _found_by(run.wrapper)
    elif run.upstream and run.wrapper and run.wrapper.name == "xargs":
        handed = (
            _found_by(run.upstream) if run.upstream.name == "find" else printed_text(run.upstream).split()
        )
    at = run.operands.index("{}") if "{}" in run.operands else len(run.operands)
    return [*run.operands[:at], *handed, *run.operands[at + 1 :]]


def _found_by(find: ProgramRun) -> list[str]:
    names = find.options.get("-name") or find.options.get("-iname") or [""]
    return [f"{start}/{name}" for start in find.operands[:1] or ["."] for name in names]


def _archived(run: ProgramRun, operands: list[str]) -> Iterator[Touch]:
    """Packing reads what is named, and unpacking writes into the folder that is named."""
    mode = run.words[1].lstrip("-") if run.name == "tar" and run.words[1:] else ""
    if run.name == "zip" or "--create" in run.options or re.fullmatch("[a-zA-Z]{0,4}c[a-zA-Z]{0,4}", mode):
        yield from (Touch("read", path) for path in operands if path != mode)
    elif {"-l", "-t", "--list"}.isdisjoint(run.options):
        folders = (after for before, after in pairwise(run.words) if before in ("-C", "--directory", "-d"))
        yield from (Touch("write", f"{folder}/*", output=True) for folder in folders)


def piped_text(run: ProgramRun) -> str:
    return run.command.stdin or (printed_text(run.upstream) if run.upstream else "")


def _patched(patch: str) -> Iterator[Touch]:
    parts = _FILE_PATCH.split(patch)
    for old, new, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        deleted = new == "/dev/null"
        for change in hunks(re.sub(r"^[ab]/", "", old if deleted else new), body, deleted=deleted):
            yield Touch("delete" if deleted else "write", change.path, change.text, change.replaced)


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
    text = piped_text(run)
    if "-" in run.name:
        named = {option.lower(): values for option, values in run.options.items()}
        text = "\n".join(named.get("-value") or operands[1:2]) or text
        operands = named.get("-path") or named.get("-filepath") or named.get("-literalpath") or operands[:1]
    appends = run.name == "add-content" or bool({"-a", "--append", "-Append"} & set(run.options))
    yield from (Touch("write", path, text, "" if appends else None, output=not text) for path in operands)


def _edited_in_place(run: ProgramRun, operands: list[str]) -> Iterator[Touch]:
    scripts = run.options.get("-e", []) + run.options.get("--expression", []) or operands[:1]
    added = [match[2] for script in scripts for match in _SUBSTITUTION.finditer(script[:5000])]
    added = added or [match[1] for script in scripts if (match := _INSERTION.search(script))]
    text = re.sub(r"\\([^\w\s])", r"\1", "\n".join(added).replace("\\n", "\n"))
    yield from (Touch("write", path, text, created=False) for path in operands if path not in scripts)
