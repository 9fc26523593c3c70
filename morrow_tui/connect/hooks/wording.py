"""What the hook says. Notes for the model are statements: hosts distrust context that poses as orders."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from morrow_tui.common.text import counted, one_line, rule_name
from morrow_tui.connect.hooks import DEADLINE_SECONDS
from morrow_tui.domain import Entry
from morrow_tui.scopes import scope_name

if TYPE_CHECKING:
    from morrow_tui.conversation.briefing import Briefing

TOO_LATE = f"There was no answer within {DEADLINE_SECONDS} seconds."
ASK_FIRST = (
    "Leave it for now and ask the user. If they agree in their next message, make the same call again."
)
INVITATION = (
    "When the user corrects you in a way that should last, also while rejecting a call, they would like it saved "
    "for their approval: the command `morrow propose --guide` says how."
)
UNTOLD = "Morrow has met a fault, so some lessons or guards may not be at work. `morrow doctor` says more."
_NAMED = 3


def names(rules: Sequence[Entry], most: int = _NAMED) -> str:
    more = f" and {len(rules) - most:,} more" if len(rules) > most else ""
    return ", ".join(rule_name(rule.rule) for rule in rules[:most]) + more


def failure(fault: str, *, of_a_call: bool) -> str:
    lacking = "unjudged" if of_a_call else "without its lessons"
    return f"Morrow failed, so this goes through {lacking}. {fault} `morrow doctor` may say more."


def report(briefing: "Briefing", waiting: Sequence[Entry], unsent: int) -> list[str]:
    """`unsent` counts the live rules that a standing block had no room for."""
    new = [rule for rule in briefing.sent if rule.id not in briefing.reminded]
    again = [rule for rule in briefing.sent if rule.id in briefing.reminded]
    facts, withdrawn = len(briefing.injection.facts), len(briefing.withdrawn)
    parts = [f"sent {names(new)}"] if new else []
    parts += [f"reminded the model of {names(again)}"] if again else []
    parts += [f"recalled {counted(facts, 'fact')}"] if facts else []
    parts += [f"withdrew {counted(withdrawn, 'rule')}"] if withdrawn else []
    parts += [f"had no room in the budget for {names(waiting)}"] if waiting else []
    if rest := unsent - len(waiting) if unsent else 0:
        parts += [f"keeps {counted(rest, 'other rule')} back until needed"]
    hint = " `morrow: why` says more." if waiting or rest else ""
    return [f"Morrow {'; '.join(parts)}.{hint}"] if parts else []


def shadow_report(rules: Sequence[Entry], done: str = "sent") -> list[str]:
    return [f"Morrow is in shadow mode. It would have {done} {names(rules)}."] if rules else []


def refused(stopping: Sequence[Entry], holding: Sequence[Entry]) -> str:
    if stopping:
        ways = "`morrow: allow` lets it through once, and `morrow: wrong` mends the guard."
        return f"Morrow stopped a call for {names(stopping)}. {ways}"
    return f"Morrow held a call once, so that the model reads {names(holding)} first."


def let_through(rules: Sequence[Entry]) -> str:
    return f"Morrow let this one call past {names(rules)}, as you asked."


def sent_back(rules: Sequence[Entry]) -> str:
    return f"Morrow sent the turn back, since it breaks {names(rules)}."


def still_broken(rules: Sequence[Entry]) -> str:
    return f"This turn still breaks {names(rules)}. Morrow does not send it back again."


def reply_broke(rules: Sequence[Entry]) -> str:
    """For a host whose reply is gone by the time that another can be asked for."""
    broken = [f"Your reply breaks the user's rule: {one_line(rule.rule, 1000)}" for rule in rules[:_NAMED]]
    return "\n".join(
        [*broken, "Write the reply again so that it keeps to the rule, and do not mention this note."]
    )


def for_the_user(lines: Sequence[str]) -> str:
    """Where the host shows no hook's messages, the model is the only way to the user."""
    return "The user cannot see this from their tool Morrow, and would like it passed on: " + " ".join(lines)


def place(workspace: str) -> str:
    return f"for {scope_name(workspace)}" if workspace else "for every project"
