"""What a command goes on to run: `sudo X`, `npx X`, `bash -c 'X'`, `python -m X`, `docker exec box X`."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from morrow_tui.guards import windows
from morrow_tui.guards.program_run import ProgramRun
from morrow_tui.guards.programs import program, program_name, wrappers
from morrow_tui.guards.shell_files import printed_text

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELLS = frozenset("sh bash zsh dash ash ksh fish su".split())
_INTERPRETERS = frozenset("python pypy php node ruby perl tsx ts-node".split())
_JOIN_THEIR_WORDS = frozenset("ssh watch parallel".split())
_SCRIPT_RUNNERS = frozenset("npm pnpm yarn bun".split())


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
    elif name in ("docker-compose", "podman-compose"):
        yield [*name.split("-"), *arguments]
    elif name == "command" and {"-v", "-V"} & set(arguments[:1]):
        return
    elif (inner := _wrapped(run)) is not None:
        yield " ".join(inner) if name in _JOIN_THEIR_WORDS or (len(inner) == 1 and " " in inner[0]) else inner
        if name == "ssh" and not inner:
            yield run.command.stdin
    elif name in _SCRIPT_RUNNERS and run.subcommand:
        yield from _package_script(run)


def _run_by_shell(run: ProgramRun) -> Iterator[str | Sequence[str]]:
    for at, option in enumerate(run.words):
        if re.fullmatch(r"-[a-z]*c[a-z]*|--command", option):
            yield next((word for word in run.words[at + 1 :] if not word.startswith("-")), "")
            return
    if run.operands and run.name != "su":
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
    rest = (
        run.words[run.words.index(run.operands[run.leading - 1], 1) :]
        if run.leading <= len(run.operands)
        else []
    )
    if (run.wrapper and run.wrapper.name == run.name) or not rest:
        return
    if run.subcommand == "run":
        if run.name != "npm" or {"test", "start"} & set(rest[1:2]):
            yield [run.name, *rest[1:]]
    elif run.subcommand in ("test", "start", "build", "dev"):
        yield [run.name, "run", *rest]
    elif run.name != "npm" and run.subcommand not in program(run.name).subcommands:
        yield [run.name, "run", *rest]
        yield rest
