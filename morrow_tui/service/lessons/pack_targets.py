"""Refusing an export that would destroy what a file holds."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text, scan_records
from morrow_tui.common.repositories import repository_around
from morrow_tui.common.text import counted
from morrow_tui.service.lessons.ids import bare_id
from morrow_tui.service.projects import scopes
from morrow_tui.service.runtime import Runtime

MARKDOWN_TITLE = "# Lessons"


def check_target(runtime: Runtime, path: Path, home: str, ids: Collection[str]) -> None:
    """`ids` are the lessons of the workspace `home` that would be written."""
    folder = os.path.dirname(os.path.realpath(path))
    name, project = scopes.scope_name(home), runtime.snapshot().home_of(folder)
    way = "Add --here for the project's lessons" if project not in ("", home) else "Pick another file"

    def refusal(cause: str) -> InputError:
        return InputError(f"{cause} Nothing was written. {way}, or add --force.")

    held = _held(path) if path.is_file() and path.stat().st_size else []
    if held is None:
        raise refusal(f"{path} is not something that Morrow exported.")
    if not ids and (held or project not in ("", home)):
        raise refusal(f"There are no lessons to export in the {name} workspace.")
    entries = runtime.snapshot().entries.values()
    owners = Counter(e.workspace for e in entries if {bare_id(e.id, e.workspace), e.rule} & {*held})
    exact = Counter(e.workspace for e in entries if e.rule in held)
    likeliest = max(owners, key=lambda place: (owners[place] + exact[place], place == home), default=home)
    if likeliest != home:
        raise refusal(f"{path} holds the lessons of {scopes.scope_name(likeliest)}, not those of {name}.")
    if held and not owners and not home and repository_around(folder):
        raise refusal(f"None of what {path} holds is among your {counted(len(ids), 'global lesson')}.")


def _held(path: Path) -> list[str] | None:
    """The ids and rules in an earlier export. None if the file is something else."""
    text = read_text(path, lenient=True)
    if text.startswith(f"{MARKDOWN_TITLE}\n"):
        return [line[2:] for line in text.splitlines() if line.startswith("- ")]
    records = list(scan_records(path))
    lessons = [record.data for record in records if record.data.keys() >= {"id", "correction"}]
    if records and not lessons:
        return None
    return [
        str(text) for line in lessons for text in (line["id"], line.get("rule") or line.get("correction"))
    ]
