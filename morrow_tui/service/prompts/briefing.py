"""What one connection sends with one prompt: the selected rules and facts, under its own profile and budget."""

from dataclasses import dataclass, replace

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.settings import Connection
from morrow_tui.domain import GLOBAL
from morrow_tui.select.injection import Injection, compose
from morrow_tui.select.selection import Selection
from morrow_tui.service.prompts import selector
from morrow_tui.service.runtime import Runtime


@dataclass(frozen=True)
class Briefing:
    selection: Selection
    injection: Injection
    """Empty in shadow mode, which scores and logs but sends nothing."""
    facts: tuple[str, ...] = ()
    """The approved facts that were recalled, before any budget."""
    shadow: bool = False


def brief(
    runtime: Runtime,
    prompt: str,
    connection: Connection,
    *,
    source: str,
    history: selector.History = (),
    workspace: str = GLOBAL,
) -> Briefing:
    shadow = runtime.settings.shadow
    selection = selector.select(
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
    facts, trouble = facts_to_inject(runtime, prompt, workspace)
    if trouble:
        selection = replace(selection, warnings=(*selection.warnings, *trouble))
    return Briefing(selection, compose(selection.rules, connection.budget, facts=facts), facts)


def facts_to_inject(runtime: Runtime, prompt: str, workspace: str) -> tuple[tuple[str, ...], list[str]]:
    """The facts for a prompt, if that is switched on, and any warning. A fault here must not cost the rules."""
    if not runtime.settings.inject_facts:
        return (), []
    from morrow_tui.service.facts.recalling import facts_for_prompt

    try:
        return facts_for_prompt(runtime, prompt, workspace), []
    except EncoderError as error:
        return (), [f"No facts were recalled. {error}"]
