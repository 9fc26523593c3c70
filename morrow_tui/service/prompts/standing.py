"""The `complete` profile: which rules a conversation is due, in the order in which they get room."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.select.injection import rule_text
from morrow_tui.select.selection import THRESHOLDS, Selection
from morrow_tui.service.prompts.told import Told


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


def is_due(told: Told, rule: Entry) -> bool:
    """For a rule that applies right now: it is unseen, or was sent long ago."""
    since = told.turns_since(rule)
    return since is None or (not rule.always and since >= PACING.remind_after)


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
        unselectable = bool(rule.guards or rule.commands or rule.globs) + rule.weak / 2
        likelihood = (
            (score > selection.threshold) + score + firings.get(rule.tag, 0) / most + unselectable / 2
        )
        unsure = score <= THRESHOLDS["precise"]
        return (
            rule.id not in moved,
            not rule.always,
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
    return [rule for rule in rules if not rule.always][: PACING.leading]


def _once(rules: Iterable[Entry]) -> list[Entry]:
    return list({rule.id: rule for rule in rules}.values())
