"""Where assistants keep their rule files, and which project and assistant each one belongs to."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.errors import InputError
from morrow_tui.common.repositories import is_within
from morrow_tui.projects.team import PERSONAL_FILES
from morrow_tui.scopes import project_root

MAX_FOLDERS = 200_000
_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", ".cursorrules")
_IN_TOOL_FOLDERS = {
    ".claude": ("CLAUDE.md", "rules", (".md",)),
    ".cursor": ("", "rules", (".mdc", ".md")),
    ".github": ("copilot-instructions.md", "instructions", (".instructions.md",)),
}
"""Each tool's one file, its folder of rules, and the endings that it reads there."""
_NOT_THE_PROJECT = frozenset("node_modules vendor venv site-packages target dist build third_party".split())


def looks_like_rule_file(path: str) -> bool:
    return path.lower().endswith((".md", ".mdc", ".markdown", ".cursorrules")) or (
        os.path.isdir(path) and bool(files_at(_base_of(Path(path).absolute() / "any")))
    )


def files_at(folder: Path) -> list[Path]:
    """The rule files that apply from this folder down."""
    found = [folder / name for name in _NAMES]
    for tool, (name, rules, endings) in _IN_TOOL_FOLDERS.items():
        found += [folder / tool / name, *_ending_in(endings, folder / tool / rules)]
    return list(filter(os.path.isfile, found))


def broken_links(folder: Path) -> list[Path]:
    """Where a rule file or a folder of them would be, and a link leads nowhere."""
    found = [folder / name for name in _NAMES]
    for tool, (_, rules, _) in _IN_TOOL_FOLDERS.items():
        found += [folder / tool / rules, *_ending_in(("",), folder / tool / rules)]
    return [path for path in found if path.is_symlink() and not os.path.exists(path)]


def personal_files() -> list[Path]:
    """Those that assistants read in every project."""
    folders = _settings_folders()
    found = [folder / name for folder in folders.values() for name in _NAMES]
    return list(filter(os.path.isfile, [*found, *_ending_in((".md",), folders["claude-code"] / "rules")]))


def files_under(folder: Path) -> list[Path]:
    """A project's rule files, nested ones included. In a tool's own folder, all that the tool reads there."""
    if folder in _settings_folders().values():
        return [path for path in personal_files() if path.is_relative_to(folder)]
    if (base := _base_of(folder / "any")) != folder:
        return [path for path in files_at(base) if path.is_relative_to(folder)]
    return [path for inner in _project_folders(folder) for path in files_at(inner)]


def place_of(path: Path) -> tuple[str, str]:
    """The top of the work tree that a file's rules belong to, and the subfolder that they are limited to, if any.

    A nested file does not get a workspace of its own, since that would hide the rest of the project's rules.
    """
    base = Path(os.path.realpath(_base_of(path)))
    personal = any(path.is_relative_to(folder) for folder in _settings_folders().values())
    if personal or base == Path(os.path.realpath(Path.home())):
        return "", ""
    root = project_root(str(base))
    return root, "" if str(base) == root else base.relative_to(root).as_posix()


def sole_reader(path: Path) -> str:
    """The one assistant that reads a file of this name. Empty where several may, as with AGENTS.md."""
    if path.name.startswith("CLAUDE") or ".claude" in path.parts:
        return "claude-code"
    if path.name == "GEMINI.md":
        return "gemini"
    if path.suffix == ".mdc" or path.name == ".cursorrules" or ".cursor" in path.parts:
        return "cursor"
    if path.name.endswith("instructions.md"):
        return "copilot"
    return next((name for name, folder in _settings_folders().items() if path.parent == folder), "")


def is_personal(names: Iterable[Path]) -> bool:
    """Whether only files that stay out of Git lead to it."""
    return all(name.name in PERSONAL_FILES for name in names)


def _settings_folders() -> dict[str, Path]:
    return {name: host.own_folder() for name, host in HOSTS.items()}


def _ending_in(endings: tuple[str, ...], top: Path) -> list[Path]:
    """Through links to folders too, as the assistants read them, but each folder once."""
    found, seen = list[Path](), set[str]()
    for parent, folders, names in os.walk(top, followlinks=True):
        real = os.path.realpath(parent)
        # A link to a folder above would bring in the whole project.
        if real in seen or (seen and is_within(os.path.realpath(top), real)):
            folders.clear()
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            raise InputError(
                f"{top} leads to more than {MAX_FOLDERS:,} folders. Name the rule files instead."
            )
        folders[:] = sorted(name for name in folders if name not in _NOT_THE_PROJECT and name != ".git")
        found += (Path(parent, name) for name in names if name.endswith(endings))
    return sorted(found)


def _base_of(path: Path) -> Path:
    for folder in path.parents:
        inside = path.relative_to(folder).parts
        if folder.name in _IN_TOOL_FOLDERS and (len(inside) == 1 or inside[0] in ("rules", "instructions")):
            return folder.parent
    return path.parent


def _project_folders(top: Path) -> Iterator[Path]:
    for count, (parent, folders, names) in enumerate(os.walk(top)):
        if count > MAX_FOLDERS:
            raise InputError(f"{top} holds more than {MAX_FOLDERS:,} folders. Name the rule files instead.")
        if {*_NAMES, *_IN_TOOL_FOLDERS}.intersection([*folders, *names]):
            yield Path(parent)
        # Another repository inside this one is another project.
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and name not in _NOT_THE_PROJECT and not os.path.exists(f"{parent}/{name}/.git")
        )
