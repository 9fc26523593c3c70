"""What the user should hear at a prompt besides its rules, and the answer to a team's changes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.registering import events_in_force
from morrow_tui.common.text import rule_name
from morrow_tui.connect.hooks import teaching
from morrow_tui.connect.hooks.hook_call import HookCall
from morrow_tui.lessons.teaching import ORIGIN

if TYPE_CHECKING:
    from morrow_tui.projects.team_changes import Incoming

_SHOWN_CHANGES = 12
_NO_CHANGES = "No changes from your team are waiting."


def due(hook: HookCall) -> list[str]:
    """Each of them once."""
    conversation, state = hook.conversation, hook.conversation.state
    lines = teaching.outcome(hook) if state.approving else []
    if hook.live.entries and conversation.first_time("entries"):
        lines += _about_entries(hook)
    notice = hook.morrow.team.notice(hook.event.workspace)
    if (mark := notice and conversation.told.fingerprint(notice)) != state.notice:
        state.notice, state.offered = mark, ""
        lines += team_notice(hook)
    return lines


def team_notice(hook: HookCall) -> list[str]:
    """It holds no word of any rule, since none of them is accepted yet."""
    if not (notice := hook.morrow.team.notice(hook.event.workspace)):
        return []
    hook.conversation.state.offered = _mark(hook, _waiting(hook))
    return [f"Morrow: {notice} `morrow: changes` shows what waits, and `morrow: accept` takes it."]


def show_changes(hook: HookCall) -> list[str]:
    waiting = _waiting(hook)
    hook.conversation.state.offered = _mark(hook, waiting)
    if not waiting:
        return [_NO_CHANGES]
    if not hook.event.shows_messages:  # They would have to pass through the model.
        return ["Run `morrow team` in a terminal to read the changes. `morrow: accept` takes them."]
    problems = [found.problem for found in waiting if found.problem]
    return [*problems, *_listed(waiting), "`morrow: accept` takes these changes."]


def accept_changes(hook: HookCall) -> list[str]:
    waiting, state = _waiting(hook), hook.conversation.state
    if not any(found.changes for found in waiting) or state.offered != _mark(hook, waiting):
        return show_changes(hook)  # Nothing is accepted that the user has not been told of.
    state.offered, summaries = "", list[str]()

    def accept() -> None:
        for found in waiting:
            if found.changes:
                summaries.append(hook.morrow.team.accept(found, cause=ORIGIN).summary)

    if not teaching.in_time(hook, accept):
        return [
            "Morrow is still putting the changes through the gates. `morrow: status` shows any that wait."
        ]
    return [*summaries, *_listed(waiting)]


def _waiting(hook: HookCall) -> "list[Incoming]":
    found = hook.morrow.team.incoming(hook.event.workspace)
    return [each for each in found if each.changes or each.problem]


def _mark(hook: HookCall, waiting: "Sequence[Incoming]") -> str:
    return hook.conversation.told.fingerprint(" ".join(found.digest for found in waiting)) if waiting else ""


def _listed(waiting: "Sequence[Incoming]") -> list[str]:
    changes = [change for found in waiting for change in found.changes]
    lines = [f"{c.kind.capitalize()}: {rule_name(c.rule, 300)} {' '.join(c.details)}" for c in changes]
    rest = len(lines) - _SHOWN_CHANGES
    return lines if rest <= 0 else [*lines[:_SHOWN_CHANGES], f"And {rest:,} more, which `morrow team` shows."]


def _about_entries(hook: HookCall) -> list[str]:
    event, host = hook.event, hook.event.host
    if host.name != event.entry:
        borrowed = (
            f"{host.title} is running Morrow's entry for {HOSTS[event.entry].title}, which does less here."
        )
        return [f"{borrowed} Run `morrow connect {host.name}`."] if host.name in HOSTS else []
    if (events := events_in_force(host, event.folder)) and host.matchers.keys() - events:
        lacking = "stop a call before it runs, or " if host.name == "gemini" else "tell subagents, or "
        return [
            f"Morrow's entries in {host.title} lack some events, so it may not {lacking}check replies. "
            f"Run `morrow connect {host.name}` to add them."
        ]
    return []
