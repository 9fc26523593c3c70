"""Finding the programs in a shell command line. It is only read, never run."""

import re
import shlex
from itertools import pairwise
from pathlib import PurePath

_MAX_CHARACTERS = 20_000
_MAX_DEPTH = 3
_SEPARATORS = frozenset(";&|()`\n")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?([A-Za-z_]\w*)")
_ASSIGNMENT = re.compile(r"\w+=")
_SHELLS = frozenset("sh bash zsh dash fish".split())
_PREFIXES = frozenset(
    "sudo env time timeout nice nohup exec xargs command if then else elif while until do ! {".split()
)
_OPTIONS_WITH_A_NAME = frozenset("-u -g -I --user --with".split())
_RUNNER = re.compile(
    r"python[\d.]* -m|(?:uv|poetry|pdm|pipenv|pipx) run|(?:bundle|npm|pnpm|yarn) (?:exec|dlx)|npx|uvx|bunx"
)


def simple_commands(line: str, depth: int = 0) -> list[list[str]]:
    """The words of each command, program first, without the variables and wrappers in front of it."""
    commands: list[list[str]] = [[]]
    in_comment = False
    for token in _tokens(_script(line)[:_MAX_CHARACTERS]):
        in_comment = (in_comment or token == "#") and "\n" not in token
        if token and set(token) <= _SEPARATORS:
            commands.append([])
        elif not in_comment:
            commands[-1].append(token)
    found = []
    for words in filter(None, map(_unwrapped, commands)):
        found.append(words)
        if depth < _MAX_DEPTH and (inner := _inner_command(words)):
            found += simple_commands(inner, depth + 1)
    return found


def _inner_command(words: list[str]) -> str:
    """What `bash -c` or a runner such as `python -m` goes on to run."""
    program = PurePath(words[0]).name
    if program in _SHELLS:
        return next((word for flag, word in pairwise(words) if re.fullmatch(r"-\w*c", flag)), "")
    for length in (1, 2):
        if _RUNNER.fullmatch(" ".join([program, *words[1:length]])):
            return shlex.join(["exec", *words[length:]])
    return ""


def _script(line: str) -> str:
    """Without comment lines and the bodies of here-documents, whose words are not commands."""
    kept, terminator = [], None
    for row in line.replace("\\\n", " ").split("\n"):
        if terminator:
            terminator = None if row.strip() == terminator else terminator
        elif not row.lstrip().startswith("#"):
            kept.append(row)
            terminator = opening[1] if (opening := _HERE_DOCUMENT.search(row)) else None
    return "\n".join(kept)


def _tokens(script: str) -> list[str]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars="".join(_SEPARATORS) + "<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:  # An open quote.
        return re.findall(r"[;&|()`\n]|[^\s;&|()`]+", script)


def _unwrapped(words: list[str]) -> list[str]:
    for at, word in enumerate(words):
        is_wrapper_argument = at > 0 and (
            word.startswith("-") or word.rstrip("smh").isdecimal() or words[at - 1] in _OPTIONS_WITH_A_NAME
        )
        if not (word in _PREFIXES or _ASSIGNMENT.match(word) or is_wrapper_argument):
            return words[at:]
    return []
