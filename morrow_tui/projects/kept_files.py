"""Bringing team files and rule blocks up to date. Called after every change to a lesson."""

from pathlib import Path

from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.runtime import Runtime
from morrow_tui.store import sharing


def keep_current(runtime: Runtime) -> list[str]:
    """Returns why each file could not be written. The change stands, and a later call catches up."""
    with runtime.store.read() as reader:
        kept = [(home, path, _send) for home, path in sharing.team_files(reader).items()]
        kept += [(home, path, _refresh) for path, home in sharing.rule_blocks(reader).items()]
    problems = []
    for workspace, path, update in kept:
        # Another repository may stand at that path by now.
        if runtime.snapshot().repositories.nearest(workspace, {workspace}) == workspace:
            try:
                update(runtime, workspace, Path(path))
            except (InputError, StoreError) as error:
                problems.append(str(error))
    return problems


def _send(runtime: Runtime, workspace: str, path: Path) -> None:
    from morrow_tui.projects import team_sync

    with runtime.store.read() as reader:
        found = team_sync.compare(reader, workspace, path)
    if team_sync.outgoing(found) != (found.tables, {}):
        with runtime.store.write() as db:
            team_sync.send(db, workspace, path)


def _refresh(runtime: Runtime, workspace: str, path: Path) -> None:
    from morrow_tui.projects.rule_block import refreshed

    with runtime.store.read() as reader:
        before, after = refreshed(reader, workspace, path)
    if before != after:
        with runtime.store.write() as db:  # Under the lock, so that an older state never overwrites a newer.
            before, after = refreshed(db, workspace, path)
            before.become(after)
