"""The state of things at a glance, cheap enough to poll."""

from dataclasses import dataclass, field

from morrow_tui.common.settings import Settings
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import drafts, fact_links


@dataclass(frozen=True)
class Overview:
    changes: int = -1
    workspace: str = ""
    live: int = 0
    paused: int = 0
    drafts: int = 0
    """In every workspace, since the inbox shows them all."""
    settings: Settings = field(default_factory=Settings)
    revision: int = 0
    """Moves with the approved lessons, and not with drafts."""
    fact_questions: int = 0


def overview(runtime: Runtime, workspace: str, last: Overview) -> Overview:
    """Counts again only if something has changed since `last`."""
    changes, settings = runtime.changes(), runtime.settings
    if (changes, workspace, settings) == (last.changes, last.workspace, last.settings):
        return last
    snapshot = runtime.snapshot()
    statuses = [entry.status for entry in snapshot.in_sight(workspace)]
    with runtime.store.read() as connection:
        waiting = drafts.number_waiting(connection)
        asked = len(fact_links.open_links(connection)) + len(fact_links.open_offers(connection))
    live, paused = statuses.count("live"), statuses.count("paused")
    return Overview(changes, workspace, live, paused, waiting, settings, snapshot.revision, asked)
