"""What one conversation has been told, and which rules it is due.

It holds only random tags, turn numbers and salted fingerprints, so a saved copy gives no rule or fact away.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.selection.injection import notes_in, rule_text
from morrow_tui.selection.live import THRESHOLDS, Selection, message_text


class Telling(NamedTuple):
    turn: int | None
    """None once the context window that held it has been compacted."""
    wording: str


@dataclass(frozen=True)
class Told:
    """Start a conversation with `Told(salt)`, and keep `Briefing.told` once the model has really got the text."""

    salt: str = ""
    """Something that names the conversation and is not saved with the rest, such as its id."""
    turn: int = 0
    """How many prompts there have been."""
    rules: Mapping[str, Telling] = field(default_factory=dict)
    """By tag."""
    facts: frozenset[str] = frozenset()
    opened: bool = False
    """Whether this context window has had its standing block."""
    debt: int = 0
    """Characters sent lately beyond the standing block. Each prompt pays some of it off."""
    loaded: Mapping[str, Telling] = field(default_factory=dict)
    """By tag, those that the host has given the model from its own files. Morrow cannot withdraw these."""

    def fingerprint(self, text: str) -> str:
        return hashlib.sha256(f"{text}\0{self.salt}".encode(errors="replace")).hexdigest()[:12]

    def wording(self, rule: Entry) -> str:
        return self.fingerprint(f"{rule.rule}\0{rule.when}\0{rule.always}")

    def turns_since(self, rule: Entry) -> int | None:
        """None if this context window does not hold the rule in its present words."""
        for sent in (self.rules.get(rule.tag), self.loaded.get(rule.tag)):
            if sent and sent.turn is not None and sent.wording == self.wording(rule):
                return self.turn - sent.turn
        return None

    def with_rules(self, rules: Iterable[Entry]) -> "Told":
        sent = {rule.tag: Telling(self.turn, self.wording(rule)) for rule in rules}
        return replace(self, rules={**self.rules, **sent})

    def faded(self) -> "Told":
        """After compaction rules are sent again. They can still be withdrawn, since the summary may repeat them."""
        return Told(
            self.salt, self.turn, {tag: Telling(None, sent.wording) for tag, sent in self.rules.items()}
        )

    def to_json(self) -> dict[str, Any]:
        """Without the salt. Equal states give equal JSON."""
        return dict(msgspec.to_builtins(replace(self, salt=""), order="deterministic"))

    @classmethod
    def from_json(cls, data: Mapping[str, Any], salt: str) -> "Told":
        return replace(msgspec.convert(data, cls), salt=salt)


@dataclass(frozen=True)
class Pacing:
    """Chosen, not fitted. evals/benchmarks/connections/flooding.py measures what they lead to."""

    remind_after: int = 10
    """Prompts after which a rule that is selected again is sent again."""
    leading: int = 3
    """A prompt's best rules, which get room before anything else and are never held back."""
    prompts_to_repay: int = 8
    """Beyond those, a conversation gets one budget's worth of rules in this many prompts."""


PACING = Pacing()


def told_in(history: Sequence[Mapping[str, Any]], live: Iterable[Entry]) -> Told:
    """For a caller that keeps no state: what the blocks that are still in its earlier messages have told."""
    told, blocks = Told(), []
    for message in history:
        told = replace(told, turn=told.turn + (message.get("role") == "user"))
        if message.get("role") != "assistant":
            blocks += [(told.turn, block) for block in notes_in(message_text(message))]
    if not blocks:
        return told
    said = {item: turn for turn, block in blocks for item in block}
    rules = {
        rule.tag: Telling(said[text], told.wording(rule))
        for rule in live
        if (text := rule_text(rule)) in said
    }
    return replace(told, rules=rules, opened=bool(rules))


def is_due(told: Told, rule: Entry) -> bool:
    """For a rule that applies right now: it is unseen, or was sent long ago."""
    since = told.turns_since(rule)
    return since is None or (not rule.told_always and since >= PACING.remind_after)


def standing_block(
    selection: Selection, budget: int, firings: Mapping[str, float], moved: Collection[str] = ()
) -> list[Entry]:
    """Every live rule, for a first prompt: always-on, then this project's, then the likeliest.

    What this very prompt needs goes ahead of them all. `firings` says, by tag, how often a rule was selected.
    The `moved` ids have left their rule files, which told them every time, so they come first.
    """
    most = max(firings.values(), default=0) or 1

    def rank(rule: Entry) -> tuple[bool, bool, bool, bool, float, float]:
        score = selection.scores.get(rule.id, 0.0)
        # A rule that hangs on an action, or on a weak head, is one that no later prompt can be trusted to select.
        unselectable = bool(rule.guards) + rule.weak / 2
        likelihood = (
            (score > selection.threshold) + score + firings.get(rule.tag, 0) / most + unselectable / 2
        )
        unsure = score <= THRESHOLDS["precise"]
        return (
            rule.id not in moved,
            not rule.told_always,
            rule.workspace == GLOBAL,
            unsure,
            -likelihood,
            -rule.created,
        )

    leading = within(_best(selection.rules), budget // 3)
    return _once([*leading, *sorted(selection.live.values(), key=rank)])


def paced(due: Sequence[Entry], told: Told, budget: int) -> list[Entry]:
    """Of the rules that are due after the standing block, those that can go without flooding the conversation."""
    leading = _best(due)
    rest = [rule for rule in due if rule not in leading]
    return [*leading, *within(rest, budget - told.debt - size(leading))]


def size(rules: Iterable[Entry]) -> int:
    return sum(len(rule_text(rule)) for rule in rules)


def within(rules: Iterable[Entry], room: int) -> list[Entry]:
    kept = []
    for rule in rules:
        if (needed := size([rule])) <= room:
            kept.append(rule)
            room -= needed
    return kept


def _best(rules: Sequence[Entry]) -> list[Entry]:
    return [rule for rule in rules if not rule.told_always][: PACING.leading]


def _once(rules: Iterable[Entry]) -> list[Entry]:
    return list({rule.id: rule for rule in rules}.values())
