"""Adding Morrow's hooks to an assistant's settings, and taking them out."""

from pathlib import Path

from textual.content import Content

from morrow_tui.common.paths import store_path
from morrow_tui.common.text import counted
from morrow_tui.connect.hooks.setup import (
    HostStatus,
    assistants,
    connect,
    disconnect,
    plan_connect,
    plan_disconnect,
)
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup.proposition import Proposition
from morrow_tui.tui.shell import CAUSE, Done
from morrow_tui.tui.text import BAD, GOOD, MUTED, plain, short_path


def known_assistants(workspace: str) -> list[HostStatus]:
    return assistants(Path(workspace) if Path(workspace).is_absolute() else None)


def is_connected(assistant: HostStatus) -> bool:
    return assistant.connected or assistant.in_project


def connection(morrow: Morrow, assistant: HostStatus, workspace: str) -> Proposition:
    db = _own_store(morrow)
    name, project = assistant.name, _project(assistant, workspace)
    change = plan_connect(name, db, project)
    undo = None if assistant.outdated else lambda: disconnect(name, plan_disconnect(name, project), db)
    return Proposition(
        f"Connect {assistant.title}?",
        f"It will get your rules, and your lessons can stop its calls. This adds hooks to "
        f"{short_path(change.path)}, and disconnecting takes them out again.",
        _changed_lines(change.diff()),
        "connect",
        lambda job: Done(connect(name, change, db), undo=undo),
    )


def disconnection(morrow: Morrow, assistant: HostStatus, workspace: str) -> Proposition:
    """Rules that were moved out of the assistant's files go back, or it would be left without them."""
    project = _project(assistant, workspace)
    change = plan_disconnect(assistant.name, project)
    backups = morrow.rule_files.moves.backups(assistant.name, project)
    restorable = [backup for backup in backups if not backup.problem]

    def accept(job: Job) -> Done:
        for backup in restorable:
            morrow.rule_files.moves.restore(backup.path, cause=CAUSE)
        name, db = assistant.name, _own_store(morrow)
        return Done(
            disconnect(name, change, db), undo=lambda: connect(name, plan_connect(name, db, project), db)
        )

    notes = [
        b.problem or f"{counted(b.rules, 'moved rule')} will return to {short_path(b.path)}." for b in backups
    ]
    intro = " ".join(
        [f"This takes Morrow's hooks out of {short_path(change.path)}. Your lessons stay.", *notes]
    )
    return Proposition(
        f"Disconnect {assistant.title}?", intro, _changed_lines(change.diff()), "disconnect", accept
    )


def _project(assistant: HostStatus, workspace: str) -> Path | None:
    return Path(workspace) if assistant.in_project and not assistant.connected else None


def _own_store(morrow: Morrow) -> str | None:
    return None if morrow.store.path == store_path(None) else str(morrow.store.path)


def _changed_lines(diff: str) -> list[tuple[Content, Content]]:
    rows = [row for row in diff.splitlines()[2:] if not row.startswith("@@")]
    return [(plain(f"{row[:1]} ", GOOD if row[:1] == "+" else BAD), plain(row[1:], MUTED)) for row in rows]
