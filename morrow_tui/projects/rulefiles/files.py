"""Where assistants keep their rule files, and reading those that a path stands for."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.text import storable
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.common.workspaces import is_within
from morrow_tui.projects.rulefiles.markdown import FrontMatter, read_front_matter
from morrow_tui.projects.rulefiles.passages import Passage, read_passages
from morrow_tui.projects.team import PERSONAL_FILES
from morrow_tui.scopes import main_root, project_root
from morrow_tui.store.passages import Source

MAX_FILES, MAX_FOLDERS, MAX_HOPS = 2_000, 200_000, 4
PROJECT_FILES = {
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/*.md"),
    "codex": ("AGENTS.override.md", "AGENTS.md"),
    "gemini": ("GEMINI.md",),
    "cursor": ("AGENTS.md", ".cursorrules", ".cursor/rules/*.mdc", ".cursor/rules/*.md"),
    "copilot": (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/*.md"),
        *(".github/copilot-instructions.md", ".github/instructions/*.instructions.md"),
    ),
}
"""What each assistant reads in a project's folder. A `*` reaches into subfolders."""
USER_FILES = {
    "claude-code": ("CLAUDE.md", "rules/*.md"),
    "codex": ("AGENTS.override.md", "AGENTS.md"),
    "gemini": ("GEMINI.md",),
    "copilot": ("copilot-instructions.md", "instructions/*.instructions.md"),
}
"""The same in its own settings folder."""
_PATTERNS = tuple(dict.fromkeys(pattern for patterns in PROJECT_FILES.values() for pattern in patterns))
_TOP_NAMES = {pattern.partition("/")[0] for pattern in _PATTERNS}
_NOT_THE_PROJECT = frozenset("node_modules vendor venv site-packages target dist build third_party".split())
_INCLUDE = re.compile(r"(?<!\S)@((?:[\w~./-]|\\ ){1,300})")
_PROSE_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt", ".rst")
_FOR_PEOPLE = ("README", "CONTRIBUTING", "CHANGELOG", "LICENSE", "MAKEFILE", "DOCKERFILE", "REQUIREMENTS")


@dataclass(frozen=True)
class RuleFile:
    document: Document
    names: tuple[Path, ...]
    """The files through which assistants reach it: itself, links to it, and files that include it."""
    workspace: str = ""
    subfolder: str = ""
    """The part of the project that it is for, if not all."""

    @property
    def path(self) -> Path:
        return self.document.path

    @cached_property
    def passages(self) -> list[Passage]:
        return read_passages(self.document)

    @cached_property
    def front(self) -> FrontMatter:
        return read_front_matter(self.document.bare_lines, self.path.name)

    @cached_property
    def globs(self) -> tuple[str, ...]:
        """The files that its own tool sends it for, if not for all."""
        own = () if self.front.always else self.front.globs
        if not self.subfolder:
            return own
        inside = (glob.removeprefix("./") if "/" in glob else f"**/{glob}" for glob in own)
        return tuple(f"{self.subfolder}/{glob}" for glob in [*inside] or ["**"])

    @property
    def limit(self) -> str:
        return ", ".join(self.globs)

    @property
    def is_personal(self) -> bool:
        """Whether only files that stay out of Git lead to it."""
        return all(name.name in PERSONAL_FILES for name in self.names)

    def holds(self, source: Source) -> bool:
        """Whether the passage that a lesson came from stands here."""
        return any(passage.stands_under(source.above) for passage in self._by_mark.get(source.mark, ()))

    @cached_property
    def _by_mark(self) -> dict[str, list[Passage]]:
        found = defaultdict(list)
        for passage in self.passages:
            found[passage.mark].append(passage)
        return found

    def includes(self) -> Iterator[Path]:
        for text in (text for passage in self.passages for text in passage.prose):
            for written in _INCLUDE.findall(re.sub(r"`[^`]*`", "", text)):
                name = written.replace("\\ ", " ").rstrip(".")
                other = Path(os.path.abspath(self.path.parent / os.path.expanduser(name)))
                # `@latest` and `@ines` name no file, and deserve no note.
                is_meant = name.isupper() or name.startswith((".", "~")) or other.suffix in _PROSE_ENDINGS[1:]
                if name and (is_meant or os.path.isfile(other)):
                    yield other


class Shelf:
    """Files as they are now, for a process that stays open. Each is read again only once it has changed."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, RuleFile | None]] = {}

    def get(self, path: Path) -> RuleFile | None:
        """None if it is missing, empty or cannot be read."""
        stamp, known = stamp_of(path), self._known.get(path)
        if known is None or known[0] != stamp:
            if len(self._known) > MAX_FILES:
                self._known.clear()
            known = self._known[path] = (stamp, _readable(path))
        return known[1]


def gather(paths: Sequence[str], workspace: str | None = None) -> tuple[list[RuleFile], list[str]]:
    """The files, and notes on what was left unread. Without a `workspace`, each has its project's, or is global."""
    waiting = deque((path, path, 0) for name in paths for path in _files_named(name))
    found: dict[Path, RuleFile] = {}
    notes = [f"{link} is a link to nothing." for name in paths for link in _broken_links(absolute(name))]
    while waiting:
        path, first, hops = waiting.popleft()
        real = Path(os.path.realpath(path))
        if real in found:  # CLAUDE.md is often a link to AGENTS.md.
            found[real] = replace(found[real], names=tuple(dict.fromkeys((*found[real].names, first))))
            continue
        if len(found) == MAX_FILES:
            raise InputError(
                f"There are more than {MAX_FILES:,} rule files. Import a part of them at a time."
            )
        home, subfolder = place_of(first)
        for place in (str(real), home, subfolder):
            if storable(place) != place:
                raise InputError(
                    f"The path {storable(place)} is not UTF-8, so it cannot be stored. Rename it."
                )
        own = (home and main_root(home)) if workspace is None else workspaces.normalise(workspace)
        file = found[real] = RuleFile(read_document(real), (first,), own, subfolder)
        if file.front.manual:
            notes.append(f"{real} is sent only when you ask for it, so none of it is taken as a rule.")
        for other in dict.fromkeys(file.includes()):
            if hops < MAX_HOPS and _may_follow(other, home):
                waiting.append((other, first, hops + 1))
            else:
                notes.append(f"{real} includes {other}, which was not read.")
    return [*found.values()], notes


def stamp_of(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def absolute(name: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(name)))


def looks_like_rule_file(path: str) -> bool:
    return path.lower().endswith((".md", ".mdc", ".markdown", ".cursorrules")) or (
        os.path.isdir(path) and bool(files_at(base_of(absolute(path) / "any")))
    )


def files_at(folder: Path, patterns: Sequence[str] = _PATTERNS) -> list[Path]:
    """The rule files that apply from this folder down."""
    return [*filter(os.path.isfile, _matching(folder, patterns))]


def user_files() -> list[Path]:
    """Those that assistants read in every project."""
    return [path for host, own in USER_FILES.items() for path in files_at(HOSTS[host].own_folder(), own)]


def owner_of(path: Path) -> str:
    """The assistant in whose settings folder it lies, if any."""
    return next((name for name, host in HOSTS.items() if path.is_relative_to(host.own_folder())), "")


def base_of(path: Path) -> Path:
    """The folder that a rule file is for, which is above its tool's own."""
    for folder in path.parents:
        inside = path.relative_to(folder).parts
        if folder.name in _TOP_NAMES and (len(inside) == 1 or inside[0] in ("rules", "instructions")):
            return folder.parent
    return path.parent


def _readable(path: Path) -> RuleFile | None:
    with suppress(InputError):
        file = RuleFile(read_document(Path(os.path.realpath(path))), (path,))
        if file.passages:
            return file
    return None


def _files_named(name: str) -> list[Path]:
    path = absolute(name)
    if path.suffix in (".json", ".jsonl", ".zip"):
        raise InputError(
            f"{name} is no rule file. `morrow import` reads packs, and `morrow rules find` reads transcripts."
        )
    if not os.path.isdir(path):
        return [path]
    base = base_of(path / "any")
    if any(path == host.own_folder() for host in HOSTS.values()):
        found = user_files()
    else:
        found = [file for folder in ([base] if base != path else _folders(path)) for file in files_at(folder)]
    return [file for file in found if file.is_relative_to(path)]


def place_of(path: Path) -> tuple[str, str]:
    """The top of its work tree, and the subfolder. A workspace of its own would hide the project's other rules."""
    base = Path(os.path.realpath(base_of(path)))
    if owner_of(path) or base == Path(os.path.realpath(Path.home())):
        return "", ""
    root = project_root(str(base))
    return root, "" if str(base) == root else base.relative_to(root).as_posix()


def _matching(folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
    for pattern in patterns:
        name, _, ending = pattern.partition("/*")
        yield from _ending_in(ending, folder / name) if ending else [folder / name]


def _broken_links(folder: Path) -> list[Path]:
    places = [*_matching(folder, _PATTERNS), *(folder / pattern.partition("/*")[0] for pattern in _PATTERNS)]
    return [path for path in dict.fromkeys(places) if path.is_symlink() and not os.path.exists(path)]


def _ending_in(ending: str, top: Path) -> list[Path]:
    """Through links to folders too, as the assistants read them, but each folder once."""
    found, seen = list[Path](), set[str]()
    for parent, folders, names in _walk(top, follow_links=True):
        real = os.path.realpath(parent)
        # A link to a folder above would bring in the whole project.
        if real in seen or (seen and is_within(os.path.realpath(top), real)):
            folders.clear()
        else:
            seen.add(real)
            found += (Path(parent, name) for name in names if name.endswith(ending))
    return sorted(found)


def _folders(top: Path) -> Iterator[Path]:
    for parent, folders, names in _walk(top, follow_links=False):
        if _TOP_NAMES.intersection([*folders, *names]):
            yield Path(parent)
        # Another repository inside this one is another project.
        folders[:] = [
            name for name in folders if name[0] != "." and not os.path.exists(f"{parent}/{name}/.git")
        ]


def _walk(top: Path, *, follow_links: bool) -> Iterator[tuple[str, list[str], list[str]]]:
    for count, (parent, folders, names) in enumerate(os.walk(top, followlinks=follow_links)):
        if count > MAX_FOLDERS:
            raise InputError(f"{top} holds more than {MAX_FOLDERS:,} folders. Name the rule files instead.")
        folders[:] = sorted(name for name in folders if name not in _NOT_THE_PROJECT and name != ".git")
        yield parent, folders, names


def _may_follow(path: Path, project: str) -> bool:
    """A cloned project must not pull in files from outside itself. A README is for people, and stays whole."""
    is_inside = not project or Path(os.path.realpath(path)).is_relative_to(project)
    if not is_inside or path.suffix.lower() not in _PROSE_ENDINGS or path.stem.upper() in _FOR_PEOPLE:
        return False
    try:
        return not "".join(read_document(path).lines[:1]).startswith("#!")
    except InputError:
        return False
