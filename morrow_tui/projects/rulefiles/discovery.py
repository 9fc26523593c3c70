"""From the paths that the user names to the rule files that they stand for, each split."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.text import storable
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.projects.rulefiles import locations
from morrow_tui.projects.rulefiles.splitter import Item, is_manual_only, split
from morrow_tui.scopes import main_root

MAX_FILES = 2_000
_MAX_HOPS = 4
_MANUAL = "Its tool sends it only when you ask for it, so none of it is taken as a rule."
_INCLUDE = re.compile(r"(?<!\S)@((?:[\w~./-]|\\ ){1,300})")
_PROSE_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt", ".rst")


@dataclass(frozen=True)
class RuleFile:
    document: Document
    workspace: str
    items: tuple[Item, ...]
    names: tuple[Path, ...] = ()
    """The files through which assistants reach it: itself, links to it, and files that include it."""
    notes: tuple[str, ...] = ()
    """What was left unread, and why."""

    @property
    def path(self) -> Path:
        return self.document.path


def gather(paths: Sequence[str], workspace: str | None = None) -> list[RuleFile]:
    """Without a `workspace`, a project's rules stay in that project, and personal ones are global."""
    waiting = deque((path, path, 0) for name in paths for path in _files_named(name))
    found: dict[Path, RuleFile] = {}
    while waiting:
        path, first, hops = waiting.popleft()
        if (real := Path(os.path.realpath(path))) in found:
            # CLAUDE.md is often a link to AGENTS.md.
            found[real] = replace(found[real], names=(*found[real].names, first))
            continue
        if len(found) == MAX_FILES:
            raise InputError(
                f"There are more than {MAX_FILES:,} rule files. Import a part of them at a time."
            )
        home, subfolder = locations.place_of(first)
        for place in (str(real), home, subfolder):
            if storable(place) != place:
                raise InputError(
                    f"The path {storable(place)} is not UTF-8, so it cannot be stored. Rename it."
                )
        document = read_document(real)
        items = tuple(split(document, subfolder, home))
        included = list(dict.fromkeys(_included(path, items)))
        followed = [other for other in included if hops < _MAX_HOPS and _may_follow(other, home)]
        waiting += ((other, first, hops + 1) for other in followed)
        found[real] = RuleFile(
            document,
            (home and main_root(home)) if workspace is None else workspaces.normalise(workspace),
            items,
            (first,),
            (
                *([_MANUAL] if is_manual_only(document) else []),
                *(f"It includes {other}, which was not read." for other in included if other not in followed),
            ),
        )
    return list(found.values())


def broken_links(paths: Sequence[str]) -> list[str]:
    folders = (Path(os.path.abspath(os.path.expanduser(name))) for name in paths)
    return [f"{link} is a link to nothing." for folder in folders for link in locations.broken_links(folder)]


def _files_named(name: str) -> list[Path]:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if path.suffix in (".json", ".jsonl", ".zip"):
        raise InputError(
            f"{name} is no rule file. `morrow import` reads packs, and `morrow rules find` reads transcripts."
        )
    if not os.path.isdir(path):
        return [path]
    if files := locations.files_under(path):
        return files
    raise InputError(
        f"{path} holds no CLAUDE.md, AGENTS.md, GEMINI.md, .claude/rules, Cursor rules or Copilot instructions. "
        "Name a Markdown file to import that."
    )


def _included(path: Path, items: Sequence[Item]) -> Iterator[Path]:
    for text in (text for item in items for text in item.passage.prose):
        for written in _INCLUDE.findall(re.sub(r"`[^`]*`", "", text)):
            name = written.replace("\\ ", " ").rstrip(".")
            other = Path(os.path.abspath(path.parent / os.path.expanduser(name)))
            # `@latest` and `@ines` name no file, and deserve no note.
            is_meant = name.isupper() or name.startswith((".", "~")) or other.suffix in _PROSE_ENDINGS[1:]
            if name and (is_meant or os.path.isfile(other)):
                yield other


def _is_text(path: Path) -> bool:
    try:
        return os.path.isfile(path) and not "".join(read_document(path).lines[:1]).startswith("#!")
    except InputError:
        return False


def _may_follow(path: Path, project: str) -> bool:
    """A cloned project must not pull in files from outside itself. A README is for people, and stays whole."""
    is_inside = not project or Path(os.path.realpath(path)).is_relative_to(project)
    return (
        is_inside
        and path.suffix.lower() in _PROSE_ENDINGS
        and _is_text(path)
        and path.stem.upper()
        not in ("README", "CONTRIBUTING", "CHANGELOG", "LICENSE", "MAKEFILE", "DOCKERFILE", "REQUIREMENTS")
    )
