"""Turning the rules that apply into what this conversation has yet to be told."""

from collections.abc import Mapping, Sequence

from morrow_tui.connect.hooks import wording
from morrow_tui.connect.hooks.conversations import Conversation, Sent
from morrow_tui.connect.hooks.events import MAX_CONTEXT_BYTES, Reply
from morrow_tui.domain import Entry
from morrow_tui.select.injection import CLOSING, OPENING, Injection, compose

_MAX_WITHDRAWALS = 100
"""In one reply. The rest follow with the next."""


def unsent(conversation: Conversation, rules: Sequence[Entry]) -> list[Entry]:
    return [rule for rule in rules if conversation.rules.get(rule.tag) != _as_sent(conversation, rule)]


def tell(
    conversation: Conversation,
    standing: Mapping[str, Entry],
    rules: Sequence[Entry] = (),
    facts: Sequence[str] = (),
    *,
    budget: int = 0,
    notes: Sequence[str] = (),
) -> Reply:
    """Send what is new, and withdraw what is no longer `standing` (by tag) in the words in which it was sent."""
    outdated = [
        tag
        for tag, sent in conversation.rules.items()
        if tag not in standing or sent.wording != _as_sent(conversation, standing[tag]).wording
    ][:_MAX_WITHDRAWALS]
    rules = unsent(conversation, rules)
    facts = [fact for fact in facts if conversation.fingerprint(fact) not in conversation.seen]
    # Reckoned as if both notes were there, since which tag goes in which depends on what fits.
    room = MAX_CONTEXT_BYTES - _size(
        [*notes, wording.withdrawal_note(outdated), wording.replacement_note([])]
    )
    injection = _within(rules, facts, budget, room)

    included = {r.tag: _as_sent(conversation, r) for r in rules if r.id in injection.included}
    withdrawn = [tag for tag in outdated if tag not in included]
    replaced = [tag for tag in outdated if tag in included]
    conversation.rules = {tag: s for tag, s in conversation.rules.items() if tag not in withdrawn} | included
    conversation.seen.update(map(conversation.fingerprint, injection.facts))
    left_out = [r.id for r in rules if r.tag not in included and conversation.first_time(f"no room {r.tag}")]

    lines = [*notes]
    lines += [wording.withdrawal_note(withdrawn)] if withdrawn else []
    lines += [wording.replacement_note(replaced)] if replaced else []
    block = injection.text if included or injection.facts or left_out else ""
    return Reply(
        _with_notes(block, lines),
        wording.report(injection.included, len(injection.facts), len(withdrawn), left_out),
    )


def _as_sent(conversation: Conversation, rule: Entry) -> Sent:
    return Sent(rule.revision, conversation.fingerprint(f"{rule.rule}\0{rule.when}\0{rule.always}"))


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _within(rules: Sequence[Entry], facts: Sequence[str], budget: int, room: int) -> Injection:
    """The budget counts characters, but the host's cap may count bytes."""
    injection = compose(rules, min(budget, room), facts=facts, tagged=True)
    while _size([injection.text]) > room:
        injection = compose(rules, len(injection.text) - 1, facts=facts, tagged=True)
    return injection


def _with_notes(block: str, notes: Sequence[str]) -> str:
    """Everything stays between the markers, so that none of it is ever taken for the user's words."""
    if not notes:
        return block
    return "\n".join([OPENING, *notes]) + (block.removeprefix(OPENING) or f"\n{CLOSING}")
