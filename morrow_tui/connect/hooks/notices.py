"""What the user should hear at a prompt besides its rules, and the answer to a team's changes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.registering import is_outdated
from morrow_tui.common.text import counted
from morrow_tui.connect.hooks.answers import MAX_SHOWN
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.conversation.state import Offered, Undoable

if TYPE_CHECKING:
    from morrow_tui.projects.team_changes import Incoming

_IN_A_TERMINAL = "Run `morrow team` in a terminal to read the changes and accept them."


def due(hook: HookCall) -> list[str]:
    """Each of them once."""
    conversation, state, lines = hook.conversation, hook.conversation.state, []
    if hook.live.entries and conversation.first_time("entries"):
        lines += _about_entries(hook)
    lines += filter(conversation.first_time, hook.morrow.moves.left_behind(hook.event.workspace))
    notice = hook.morrow.team.notice(hook.event.workspace)
    mark = notice and conversation.fingerprint(notice)
    if mark != state.notice:
        state.notice = mark
        lines += team_notice(hook)
    return [*lines, *filter(conversation.first_time, file_notice(hook))]


def file_notice(hook: HookCall) -> list[str]:
    notice = hook.morrow.snapshot().rule_files and hook.morrow.rule_files.notice(hook.event.workspace)
    return [f"Morrow: {notice} `morrow: import` shows how."] if notice else []


def team_notice(hook: HookCall) -> list[str]:
    """It holds no word of any rule, since none of them is accepted yet."""
    notice = hook.morrow.team.notice(hook.event.workspace)
    return [f"Morrow: {notice} `morrow: changes` shows what waits."] if notice else []


def show_changes(hook: HookCall) -> list[str]:
    """As many as the host will show, going on from those that it has shown."""
    state, waiting = hook.conversation.state, _waiting(hook)
    if not waiting:
        return ["No changes from your team are waiting."]
    if not hook.event.shows_messages:  # They would have to pass through the model.
        return [_IN_A_TERMINAL]
    changes, mark = [change.lines() for found in waiting for change in found.changes], _mark(hook, waiting)
    start = state.offered.changes_shown if state.offered.changes == mark else 0
    start = start if start < len(changes) else 0
    sizes = accumulate(sum(len(line) + 1 for line in lines) for lines in changes[start:])
    end = start + sum(size <= MAX_SHOWN - 1000 for size in sizes)
    problems = [found.problem for found in waiting if found.problem]
    if end == start:
        return [*problems, *[_IN_A_TERMINAL] * bool(changes)]
    state.offered = Offered(changes=mark, changes_shown=end)
    last = "`morrow: accept` takes these changes."
    if end < len(changes):
        last = f"`morrow: changes` shows the next of {counted(len(changes) - end, 'more change')}."
    return [*problems, *(line for lines in changes[start:end] for line in lines), last]


def accept_changes(hook: HookCall) -> list[str]:
    """Nothing is accepted that the user has not been shown in full."""
    waiting, state = _waiting(hook), hook.conversation.state
    count = sum(len(found.changes) for found in waiting)
    if not count or (state.offered.changes, state.offered.changes_shown) != (_mark(hook, waiting), count):
        return show_changes(hook)
    state.offered = Offered()
    accepted = [hook.morrow.team.accept(found, cause=ORIGIN) for found in waiting if found.changes]
    state.undoable.append([Undoable("accept", each.undo) for each in accepted if each.undo])
    hook.afterwards.append(hook.morrow.approver.finish_heads_in_background)
    return [*(each.summary for each in accepted), "`morrow: undo` takes that back."]


def _waiting(hook: HookCall) -> "list[Incoming]":
    return [
        found for found in hook.morrow.team.incoming(hook.event.workspace) if found.changes or found.problem
    ]


def _mark(hook: HookCall, waiting: "Sequence[Incoming]") -> str:
    return hook.conversation.fingerprint(" ".join(found.digest for found in waiting))


def _about_entries(hook: HookCall) -> list[str]:
    event, host = hook.event, hook.event.host
    if host.name != event.entry:
        borrowed = (
            f"{host.title} is running Morrow's entry for {HOSTS[event.entry].title}, which does less here."
        )
        return [f"{borrowed} Run `morrow connect {host.name}`."] if host.name in HOSTS else []
    if is_outdated(host, event.folder):
        return [
            f"Morrow's entries in {host.title} are out of date, so some calls go unguarded. "
            f"Run `morrow connect {host.name}`."
        ]
    return []
