"""A marked block of live rules in a file such as AGENTS.md, for tools that have no hooks."""

import os
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import storable
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.common.workspaces import is_within, repository_around
from morrow_tui.domain import Entry
from morrow_tui.projects.team_sync import confirm_wording, withheld
from morrow_tui.projects.team_tables import AS_TYPED, HEATED
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.selection.injection import rule_text
from morrow_tui.store import audit, lessons, sharing
from morrow_tui.store.transactions import StoreReader

BEGIN = (
    "<!-- morrow:begin. Morrow rewrites the lines from here to morrow:end, so edit its lessons instead. -->"
)
END = "<!-- morrow:end -->"
_BEGIN_WORD = "<!-- morrow:begin"


class RuleBlock:
    """`morrow.rule_block`: the files that hold a block, and starting or stopping one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def files(self, workspace: str) -> list[Path]:
        with self._runtime.store.read() as reader:
            return [Path(path) for path, home in sharing.rule_blocks(reader).items() if home == workspace]

    def keep(self, workspace: str, path: Path | None = None, *, cause: str) -> Path:
        """Write the block now, and after every change. It holds one workspace's own rules, less the personal ones."""
        workspace = Scopes(self._runtime).home_for_new(workspace)
        if path is None and not os.path.isabs(workspace):
            raise InputError("Outside a project, name the file, such as ~/.codex/AGENTS.md.")
        named = path or Path(workspace, "AGENTS.md")
        target = Path(os.path.realpath(named.expanduser()))
        if path is None and not is_within(str(target), workspace):
            raise InputError(
                f"{named} is a link that leads out of the project. Name its target to write there."
            )
        if storable(str(target)) != str(target):
            raise InputError(f"The path {storable(str(target))} is not UTF-8, so it cannot be stored.")
        with self._runtime.store.write() as db:
            document = read_document(target, missing_ok=True)
            confirm_wording(db, workspace, cause)
            document.become(_with_block(document, _block(db, workspace, document)))
            sharing.set_rule_block(db, str(target), workspace)
            audit.record(db, "keep rule block", cause, kind="store")
        return target

    def drop(self, workspace: str, path: Path | None = None, *, cause: str) -> list[Path]:
        """Take the block out of one file, or out of all that have this workspace's."""
        wanted = path and Path(os.path.realpath(path.expanduser()))
        dropped = [found for found in self.files(workspace) if wanted in (None, found)]
        for target in dropped:
            with self._runtime.store.write() as db:
                if span_of((document := read_document(target, missing_ok=True)).bare_lines, target):
                    document.become(_with_block(document, []))
                sharing.set_rule_block(db, str(target), None)
                audit.record(db, "drop rule block", cause, kind="store")
        return dropped


def refreshed(reader: StoreReader, workspace: str, path: Path) -> tuple[Document, Document]:
    """The file as it is and as it should be. A block that has been deleted, as on another branch, stays away."""
    repository = repository_around(str(path.parent))
    if repository and not is_within(os.path.realpath(path), repository.tree):
        raise InputError(f"{path} is a link that leads out of its repository, so Morrow leaves it alone.")
    document = read_document(path, missing_ok=True)
    has_block = span_of(document.bare_lines, path)
    return document, _with_block(document, _block(reader, workspace, document)) if has_block else document


def span_of(lines: list[str], path: Path) -> range:
    starts = [at for at, line in enumerate(lines) if line.startswith(_BEGIN_WORD)]
    ends = [at for at, line in enumerate(lines) if line.rstrip() == END]
    if not starts and not ends:
        return range(0)
    if len(starts) != 1 or len(ends) != 1 or ends[0] < starts[0]:
        raise InputError(
            f"{path} needs one morrow:begin line and then one morrow:end line. Mend or delete them."
        )
    if any(line.startswith("<<<<<<< ") for line in lines):
        raise InputError(f"{path} has a Git conflict that is not resolved.")
    return range(starts[0], ends[0] + 1)


def _block(reader: StoreReader, workspace: str, document: Document) -> list[str]:
    choices, written = sharing.choices(reader), "\n".join(document.bare_lines)
    waiting = {i for i, reason in withheld(reader, workspace).items() if reason in (AS_TYPED, HEATED)}
    rules = [
        entry
        for entry in lessons.entries(reader)
        if (entry.workspace, entry.status) == (workspace, "live")
        and choices.get(entry.id) not in sharing.KEPT_OUT
        and (entry.id not in waiting or _item(entry) in written)
    ]
    items = sorted(map(_item, rules))  # Not by id, so that teammates write the same block.
    return [BEGIN, *("\n".join(["## Lessons", "", *items]).split("\n") if items else ()), END]


def _item(rule: Entry) -> str:
    """No rule may open a comment, which would hide the rest from some assistants."""
    return hidden(f"- {rule_text(rule)}").replace("<!--", "&lt;!--")


def _with_block(document: Document, block: list[str]) -> Document:
    lines, ending = [*document.lines], document.line_ending
    new = [line + ending for line in block]
    if span := span_of(document.bare_lines, document.path):
        is_last = span.stop == len(lines) and span.start and not lines[span.start - 1].strip()
        lines[span.start - bool(is_last and not block) : span.stop] = new
    elif lines:
        lines[-1] = lines[-1].rstrip("\r\n") + ending
        lines += [ending, *new]
    return document.with_lines(lines or new)
