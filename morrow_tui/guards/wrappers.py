"""What a command goes on to run: `sudo X`, `bash -c 'X'`, `docker exec box X`, a package script, a Make target."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, pairwise, takewhile

from morrow_tui.common.text import storable
from morrow_tui.common.workspaces import upwards
from morrow_tui.guards import windows
from morrow_tui.guards.programs import ProgramRun, program, program_name, wrappers
from morrow_tui.guards.project import Project, inside, joined
from morrow_tui.guards.shell_files import printed_text

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELLS = frozenset("sh bash zsh dash ash ksh fish su".split())
_INTERPRETERS = frozenset("python pypy php node ruby perl tsx ts-node".split())
_SHELLS_OUT = re.compile(
    r"""\b(?:os\.system|os\.popen|execSync|subprocess\.\w+)\(\s*\\?(["'])(.{1,2000}?)\1"""
)
_STARTS_A_PROGRAM = re.compile(
    r"\b(?:subprocess\.\w+|spawn(?:Sync)?|execFile(?:Sync)?)\(([^()]{0,200}\[[^]]{1,2000})\]"
)
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_RECIPE = re.compile(r"^([^\s:=#][^:=#\n]*?)[ \t]*::?(?!=)([^\n]*)\n((?:[ \t]+[^\n]*\n|\n)*)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", re.MULTILINE)
_RECIPE_FILES = {
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_JOIN_THEIR_WORDS = frozenset("ssh watch parallel".split())
_SCRIPT_NAMES = frozenset("test start build dev".split())
_SCRIPT_RUNNERS = frozenset("npm pnpm yarn bun".split())
RUN_THE_UNSEEN = frozenset((*_RECIPE_FILES, *_SCRIPT_RUNNERS, "pwsh", "powershell"))
"""The programs that run commands which are not written out in the call."""


def inner_commands(run: ProgramRun) -> Iterator[str | Sequence[str]]:
    """Each is a script that is still to be parsed, or the words of one command."""
    name, arguments = run.name, run.words[1:]
    if name in _SHELLS:
        yield from _run_by_shell(run)
    elif name in ("pwsh", "powershell"):
        yield windows.powershell_script(arguments)
    elif name == "cmd":
        yield windows.cmd_script(arguments)
    elif name in ("eval", "invoke-expression", "iex"):
        yield " ".join(arguments)
    elif name == "find":
        for at, word in enumerate(arguments):
            if word in ("-exec", "-execdir", "-ok"):
                yield [*takewhile(lambda part: part not in (";", "+"), arguments[at + 1 : at + 100])]
    elif name in _INTERPRETERS:
        yield _run_by_interpreter(arguments)
        code = " ".join([*arguments, run.command.stdin])
        yield from (found[2].replace("\\", "") for found in _SHELLS_OUT.finditer(code))
        yield from (
            [word for _, word in _QUOTED.findall(listed)] for listed in _STARTS_A_PROGRAM.findall(code)
        )
    elif name == "script":
        yield from _run_by_script(arguments)
    elif name == "tmux":
        yield from _run_by_tmux(run)
    elif name == "git":
        yield from _git_alias(run)
    elif name in ("docker-compose", "podman-compose"):
        yield [*name.split("-"), *arguments]
    elif name == "command" and {"-v", "-V"} & set(arguments[:1]):
        return
    elif name == "parallel" and ":::" in arguments:
        command, _, inputs = " ".join(map(shlex.quote, _wrapped(run) or ())).partition(":::")
        yield f"{command} {inputs}" if command else "\n".join(shlex.split(inputs))
    elif (inner := _wrapped(run)) is not None:
        yield " ".join(inner) if name in _JOIN_THEIR_WORDS or (len(inner) == 1 and " " in inner[0]) else inner
        if name == "ssh" and not inner:
            yield run.command.stdin
    elif name in _SCRIPT_RUNNERS and run.subcommand:
        yield from _package_script(run)


def _run_by_script(arguments: Sequence[str]) -> Iterator[str | Sequence[str]]:
    """Linux gives the command with `-c`, and macOS after the name of the log."""
    yield from (word for before, word in pairwise(arguments) if re.fullmatch(r"-[a-z]*c|--command", before))
    yield [*dropwhile(lambda word: word.startswith("-"), arguments)][1:]


def _run_by_tmux(run: ProgramRun) -> Iterator[str]:
    """What a new pane starts, or what is typed into one."""
    if re.match(r"new|split|send|run|respawn", "".join(run.words[1:2])):
        words = [
            w for before, w in pairwise(run.words[1:]) if before not in ("-s", "-t", "-n", "-c", "-x", "-y")
        ]
        yield " ".join(w for w in dropwhile(lambda w: w.startswith("-"), words) if w not in ("Enter", "C-m"))


def _git_alias(run: ProgramRun) -> Iterator[str]:
    """One that the command line itself defines."""
    for before, word in pairwise(run.words):
        name, _, meaning = word.partition("=")
        if before == "-c" and name == f"alias.{run.subcommand}" and run.subcommand in run.words:
            rest = shlex.join(run.words[run.words.index(run.subcommand) + 1 :])
            yield f"{meaning[1:] if meaning.startswith('!') else f'git {meaning}'} {rest}"


def _run_by_shell(run: ProgramRun) -> Iterator[str | Sequence[str]]:
    for at, option in enumerate(run.words):
        if re.fullmatch(r"-[a-z]*c[a-z]*|--command", option):
            yield next((word for word in run.words[at + 1 :] if not word.startswith("-")), "")
            return
    if "-n" in run.options:  # It only checks the syntax.
        return
    if run.operands and run.name != "su" and run.operands[0] not in run.options.get("-o", ()):
        yield run.words[run.words.index(run.operands[0], 1) :]
    else:
        yield run.command.stdin or (printed_text(run.upstream) if run.upstream else "")


def _run_by_interpreter(arguments: Sequence[str]) -> Sequence[str]:
    for at, (before, word) in enumerate(pairwise(["", *arguments])):
        if word in ("-c", "-e", "-r", "-p", "-"):
            break
        if word.startswith("-m") and len(word) > 2:
            return [word[2:], *arguments[at + 1 :]]
        if not word.startswith("-") and before not in ("-W", "-X", "-d"):
            return arguments[at:]
    return []


def _wrapped(run: ProgramRun) -> Sequence[str] | None:
    """The words after the longest wrapper that the command begins with."""
    found, start = None, 1
    path, position = [program_name(run.words[0])], 1
    if (path[0],) in wrappers():
        found = wrappers()[path[0],]
    for operand in run.operands[: run.leading + 4]:
        position = run.words.index(operand, position) + 1
        longer = (*path, operand)
        if longer in wrappers():
            found, start = wrappers()[longer], position
        if any(key[: len(longer)] == longer for key in wrappers()):
            path.append(operand)
        elif not run.words[position - 2].startswith("-"):
            break
    if found is None:
        return None
    words, own = run.words[start:], found.operands
    for at, (before, word) in enumerate(pairwise(["", *words])):
        if word == "--":
            return words[at + 1 + own :] if own and run.name == "ssh" else words[at + 1 :]
        if not (word.startswith("-") or before in found.valued or (own and ASSIGNMENT.match(word))):
            if not own:
                return words[at:]
            own -= 1
    return []


def _package_script(run: ProgramRun) -> Iterator[Sequence[str]]:
    """`pnpm X` may be `pnpm run X` or the program X, and `npm run test` is `npm test`."""
    if (run.wrapper and run.wrapper.name == run.name) or run.leading > len(run.operands):
        return
    at = run.words.index(run.operands[run.leading - 1], 1)
    start, rest = [run.name, *run.words[1:at]], run.words[at:]
    if run.subcommand == "run":
        if run.name != "npm" or {"test", "start"} & set(rest[1:2]):
            yield [*start, *rest[1:]]
    elif run.subcommand in _SCRIPT_NAMES:
        yield [*start, "run", *rest]
    elif run.name != "npm" and run.subcommand not in program(run.name).subcommands:
        yield [*start, "run", *rest]
        yield rest


def project_script(run: ProgramRun, project: Project) -> str:
    """The package script or the recipes that it runs, as the project's files define them."""
    if run.name in _RECIPE_FILES:
        names = run.options.get("-f") or _RECIPE_FILES[run.name]
        text = next(filter(None, (project.text(joined(run.folder, name)) for name in names)), "")
        targets = [word for word in run.operands if not ASSIGNMENT.match(word)]
        return recipes(text, targets) if text and "-n" not in run.options else ""
    if run.name not in _SCRIPT_RUNNERS or (run.wrapper and run.wrapper.name == run.name and not run.scripted):
        return ""
    words = [word for word in run.words[1:] if word != "--"]
    named = run.operands[run.leading :][:1] if run.subcommand == "run" else [run.subcommand]
    if not named or (named[0] in program(run.name).subcommands - _SCRIPT_NAMES and run.subcommand != "run"):
        return ""
    scripts = package_scripts(run.folder, project)
    if named[0] not in scripts:
        return ""
    passed_on = shlex.join(words[words.index(named[0]) + 1 :]) if named[0] in words else ""
    return "\n".join(
        [
            scripts.get(f"pre{named[0]}", ""),
            f"{scripts[named[0]]} {passed_on}",
            scripts.get(f"post{named[0]}", ""),
        ]
    )


def package_scripts(folder: str, project: Project) -> dict[str, str]:
    """Those of the nearest package.json."""
    places = takewhile(lambda place: inside(place, project.root(folder)), upwards(folder))
    text = next(filter(None, (project.text(f"{place}/package.json") for place in places)), "{}")
    with suppress(ValueError, KeyError, AttributeError, TypeError, RecursionError):
        return {name: storable(line) for name, line in json.loads(text)["scripts"].items()}
    return {}


def recipes(text: str, targets: Sequence[str]) -> str:
    """The lines of these targets, or of the first, after those of what they need. Plain variables are filled in."""
    text = text.replace("\r\n", "\n").replace("\\\n", " ") + "\n"
    variables = {"MAKE": "make", **dict(_MAKE_VARIABLE.findall(text))}
    rules = {
        name: (needs.split(), body) for names, needs, body in _RECIPE.findall(text) for name in names.split()
    }
    waiting, bodies = [*targets] or [name for name in rules if not name.startswith(".")][:1], []
    while waiting:
        needs, body = rules.pop(waiting.pop(), ([], ""))
        waiting += needs
        bodies.append(re.sub(r"^[ \t]+[@+-]*", "", body, flags=re.MULTILINE))
    filled = re.sub(
        r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], ""), "\n".join(reversed(bodies))
    )
    return filled.replace("$$", "$")
