"""Lessons that fire on what an agent does: the files that it touches and the commands that it runs."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import PurePath

from morrow_tui.domain import Entry
from morrow_tui.guards.shell import simple_commands
from morrow_tui.service.projects.scopes import project_root

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_ALTERNATIVES = 256
_MAX_WORDS_AS_FILES = 200


def fired_by(
    lessons: Iterable[Entry], folder: str, command: str = "", files: Sequence[str] = ()
) -> list[Entry]:
    """The lessons with a pattern that fits. Files that a command line names count as touched."""
    patterned = [lesson for lesson in lessons if lesson.globs or lesson.commands]
    if not patterned:
        return []
    commands, folder = simple_commands(command), os.path.realpath(folder)
    named = [*files, *islice(_files_among(commands, folder), _MAX_WORDS_AS_FILES)]
    paths = [_located(os.path.join(folder, os.path.expanduser(name))) for name in named]
    root = project_root(folder)
    return [
        lesson
        for lesson in patterned
        if any(command_matches(pattern, words) for pattern in lesson.commands for words in commands)
        or any(_covers(lesson, path, root, folder) for path in paths)
    ]


def command_matches(pattern: str, words: Sequence[str]) -> bool:
    """The pattern's first word is the program. Its others must follow in order, with any words between."""
    wanted = pattern.split()
    if not wanted or not words:
        return False
    program = PurePath(words[0]).name.removesuffix(".exe")
    if not (fnmatchcase(program, wanted[0]) or fnmatchcase(words[0], wanted[0])):
        return False
    rest = iter(words[1:])
    return all(any(fnmatchcase(word, part) for word in rest) for part in wanted[1:] if part != "*")


def glob_matches(glob: str, parts: Sequence[str]) -> bool:
    """As in .gitignore: with no slash it fits at any depth, and a folder stands for all that it holds."""
    for plain in islice(_alternatives(glob.strip()), _MAX_ALTERNATIVES):
        segments = [segment for segment in plain.split("/") if segment not in ("", ".")]
        # How many of the path's parts the segments so far can have used up.
        reached = {0} if "/" in plain.rstrip("/") else set(range(len(parts)))
        for segment in segments:
            if segment == "**":
                reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
            else:
                # Brackets are also literal in the names of web routes, such as [id].tsx.
                fits = {at for at, part in enumerate(parts) if part == segment or fnmatchcase(part, segment)}
                reached = {at + 1 for at in reached & fits}
        # `docs/*` means the files in docs, and not those further down.
        if segments and (len(parts) in reached if "*" in segments[-1] else reached):
            return True
    return False


def _covers(lesson: Entry, path: PurePath, root: str, folder: str) -> bool:
    """Globs start at the lesson's folder, or for other lessons at the project's root or the working folder."""
    if os.path.isabs(lesson.workspace):
        views = [path.relative_to(lesson.workspace).parts] if path.is_relative_to(lesson.workspace) else []
    else:
        views = [path.relative_to(base).parts for base in {root, folder} if path.is_relative_to(base)]
        views = views or [(path.name,)]
    return any(glob_matches(glob, parts) for glob in lesson.globs for parts in views)


def _alternatives(glob: str) -> Iterator[str]:
    waiting = [glob]
    while waiting:
        text = waiting.pop()
        if group := _BRACES.search(text):
            waiting += [
                text[: group.start()] + option + text[group.end() :] for option in group[1].split(",")
            ]
        else:
            yield text


def _located(path: str) -> PurePath:
    """Workspaces are kept with links resolved. A file that is itself a link keeps its own name."""
    folder, name = os.path.split(os.path.normpath(path))
    return PurePath(os.path.realpath(folder), name)


def _files_among(commands: Sequence[Sequence[str]], folder: str) -> Iterator[str]:
    for words in commands:
        for before, word in zip(["", *words], words, strict=False):
            if before in (">", ">>") or os.path.isfile(os.path.join(folder, word)):
                yield word
