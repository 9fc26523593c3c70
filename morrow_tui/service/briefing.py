"""What one connection sends with one prompt: the selected rules, under its own profile and budget."""

from dataclasses import dataclass

from morrow_tui.common.settings import Connection
from morrow_tui.select.injection import Injection, compose
from morrow_tui.select.selection import Selection
from morrow_tui.service import selecting
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.records import GLOBAL


@dataclass(frozen=True)
class Briefing:
    selection: Selection
    injection: Injection
    """Empty in shadow mode, which scores and logs but sends nothing."""
    facts: tuple[str, ...] = ()
    shadow: bool = False


def brief(
    runtime: Runtime,
    prompt: str,
    connection: Connection,
    *,
    source: str,
    history: selecting.History = (),
    workspace: str = GLOBAL,
) -> Briefing:
    shadow = runtime.settings.shadow
    selection = selecting.select(
        runtime,
        prompt,
        history=history,
        profile=connection.profile,
        workspace=workspace,
        source=source,
        shadow=shadow,
    )
    if shadow:
        return Briefing(selection, Injection(), shadow=True)
    return Briefing(selection, compose(selection.rules, connection.budget))
