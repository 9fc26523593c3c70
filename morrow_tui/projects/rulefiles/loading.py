"""Which lessons an assistant has already, because it loads the files that they stand in.

Only what is sure counts: a rule that is told twice costs a line, and one that is never told is lost.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.text import canonical
from morrow_tui.domain import Entry
from morrow_tui.guards.expressions import fits_globs
from morrow_tui.projects.rulefiles.files import (
    MAX_HOPS,
    PROJECT_FILES,
    USER_FILES,
    RuleFile,
    Shelf,
    base_of,
    files_at,
    owner_of,
    stamp_of,
)
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import project_root
from morrow_tui.store import passages

_CODEX_BYTES = 32 * 1024
"""Of a project's files together."""
_IN_EDITORS = {
    "cursor": ("AGENTS.md", ".cursor/rules/*.mdc"),
    "vscode": ("AGENTS.md", ".github/copilot-instructions.md"),
}
_ON_TOUCH = {"claude-code": ("read", "write"), "gemini": ("read", "write"), "copilot": ("read",)}
"""The uses of its own file tools at which a host loads the files of that subfolder, and those for that path."""


class LoadedRules:
    """Safe to share between threads."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._shelf = runtime, Shelf()

    def at_start(self, host: str, folder: str) -> list[RuleFile]:
        """What it loads when it starts in this folder."""
        start = Path(os.path.realpath(folder))
        top = Path(start.anchor if host == "claude-code" else project_root(str(start)))
        if host in _IN_EDITORS:
            paths = files_at(top, _IN_EDITORS[host]) if top == start else []
        else:
            folders = [each for each in (*reversed(start.parents), start) if each.is_relative_to(top)]
            paths = [*self._in(host, HOSTS[host].own_folder(), USER_FILES[host])]
            paths += [path for each in folders for path in self._in(host, each, PROJECT_FILES[host])]
        files = [file for file in filter(None, map(self._shelf.get, paths)) if _is_for_all(file)]
        return (
            [*_within_codex_limit(files)]
            if host == "codex"
            else self._with_includes(host, files, start if host == "claude-code" else top)
        )

    def on_touch(self, host: str, folder: str, touched: Iterable[tuple[str, Path]]) -> list[RuleFile]:
        """What it loads once it has read or written these files, each given with which of the two."""
        start, found = Path(os.path.realpath(folder)), []
        top = Path(project_root(str(start)))
        for path in (Path(os.path.realpath(name)) for act, name in touched if act in _ON_TOUCH.get(host, ())):
            folders = [
                each for each in path.parents if path.is_relative_to(start) and each.is_relative_to(top)
            ]
            paths = [own for each in folders for own in files_at(each, PROJECT_FILES[host])]
            for file in filter(None, map(self._shelf.get, paths)):
                base = base_of(file.names[0])
                is_nested = _is_for_all(file) and not start.is_relative_to(base)
                if is_nested or _fits(path.relative_to(base).as_posix(), file.globs):
                    found.append(file)
        return found

    def lessons_in(self, files: Sequence[RuleFile], live: Iterable[Entry]) -> list[Entry]:
        """Those that came from a passage of these files and have not been reworded, or that say just the same."""
        if not files:
            return []
        with self._runtime.store.read() as connection:
            sources = passages.sources(connection)
        held = {(s.lesson, s.rule) for s in sources if any(file.holds(s) for file in files)}
        rules = {canonical(passage.rule) for file in files for passage in file.passages}
        return [entry for entry in live if (entry.id, entry.rule) in held or canonical(entry.rule) in rules]

    def stamps(self) -> list[object]:
        return [stamp_of(Path(path)) for path in self._runtime.snapshot().rule_files]

    def _in(self, host: str, folder: Path, patterns: Sequence[str]) -> list[Path]:
        found = files_at(folder, patterns)
        return found[:1] if host == "codex" else found  # Its override stands in for AGENTS.md.

    def _with_includes(self, host: str, files: list[RuleFile], within: Path) -> list[RuleFile]:
        """Claude Code asks before it includes what lies outside its folder, and Copilot leaves GEMINI.md's."""
        found = {file.path: file for file in files}
        newest = [
            file
            for file in files
            if host not in _IN_EDITORS and (host, file.path.name) != ("copilot", "GEMINI.md")
        ]
        for _ in range(MAX_HOPS):
            paths = (path for file in newest for path in file.includes() if path.is_relative_to(within))
            newest = [file for file in filter(None, map(self._shelf.get, paths)) if file.path not in found]
            found |= {file.path: file for file in newest}
        return [*found.values()]


def _is_for_all(file: RuleFile) -> bool:
    front = file.front
    if file.path.suffix == ".mdc":
        return front.always is True
    return not (
        front.globs or front.manual or (front.description and file.path.name.endswith("instructions.md"))
    )


def _within_codex_limit(files: Sequence[RuleFile]) -> Iterator[RuleFile]:
    room = _CODEX_BYTES
    for file in files:
        lines = []
        for line in file.document.lines:
            room -= 0 if owner_of(file.names[0]) else len(line.encode())
            if room < 0:
                break
            lines.append(line)
        yield file if room >= 0 else replace(file, document=file.document.with_lines(lines))


def _fits(path: str, globs: Sequence[str]) -> bool:
    """From the top, as the strictest of the hosts reads a glob."""
    return bool(globs) and fits_globs(path, [f"/{glob.removeprefix('./')}" for glob in globs])
