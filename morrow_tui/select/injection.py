"""The text that the assistant is given: whole rules, under a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.settings import DEFAULT_BUDGET
from morrow_tui.common.text import counted
from morrow_tui.domain import Entry

OPENING, CLOSING = "<morrow-notes>", "</morrow-notes>"
"""These let Morrow recognise its own text in a transcript."""
# Chosen with evals/benchmarks/lab/placement.py. Small models copy a heading, and whatever trails a rule, into
# their answer.
# It is worded as a fact, since hosts are wary of added text that gives orders.
_RULES = "These are the user's standing preferences, followed only where they apply and without mention."
_FACTS = "The user has saved these facts:"
_OWN_CONJUNCTION = re.compile(r"\A(?:when|whenever|if)\s+", re.IGNORECASE)
_COMMON_OPENING = re.compile(r"\A(?:The|An?|User|[A-Z][a-z]+ing)\b")


@dataclass(frozen=True)
class Injection:
    text: str = ""
    included: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Lessons that were selected but did not fit."""
    facts: tuple[str, ...] = ()


def compose(
    rules: Sequence[Entry], budget: int = DEFAULT_BUDGET, *, facts: Sequence[str] = (), tagged: bool = False
) -> Injection:
    """Fit rules, best first, and then facts into `budget` characters. `tagged` shows each rule's tag."""
    lines = {rule.id: _rule_line(rule, tagged) for rule in rules}
    fact_lines = {fact: f"- {_contained(fact)}" for fact in facts}
    if len(text := _render(lines, fact_lines, 0)) <= budget:
        return Injection(text if lines or facts else "", tuple(lines), (), tuple(fact_lines))
    room = budget - len(_render({}, {}, len(rules))) - len(_RULES) - 1
    lines, room = _fitting(lines, room)
    fact_lines, _ = _fitting(fact_lines, room - len(_FACTS) - 1)
    left_out = tuple(rule.id for rule in rules if rule.id not in lines)
    text = _render(lines, fact_lines, len(left_out))
    worth_sending = (lines or fact_lines or left_out) and len(text) <= budget
    return Injection(text if worth_sending else "", tuple(lines), left_out, tuple(fact_lines))


def placed(user_text: str, injected: str) -> str:
    """The newest user turn with the injected text in it."""
    return f"{injected}\n\n{user_text}" if injected else user_text


def without_injections(text: str) -> str:
    """A message as its author wrote it."""
    first, *rest = text.split(OPENING)
    kept = [part.partition(CLOSING)[2] if CLOSING in part else OPENING + part for part in rest]
    return "".join([first, *kept]).strip() if rest else text


def _fitting(lines: dict[str, str], room: int) -> tuple[dict[str, str], int]:
    kept = {}
    for key, line in lines.items():
        if len(line) < room:
            kept[key] = line
            room -= len(line) + 1
    return kept, room


def _render(rules: dict[str, str], facts: dict[str, str], left_out: int) -> str:
    parts = [OPENING]
    parts += [*rules.values(), _RULES] if rules else []
    parts += [f"({counted(left_out, 'more preference')} matched but did not fit.)"] if left_out else []
    parts += [_FACTS, *facts.values()] if facts else []
    return "\n".join([*parts, CLOSING])


def _rule_line(rule: Entry, tagged: bool) -> str:
    tag = f"[{rule.tag}] " if tagged else ""
    when = _OWN_CONJUNCTION.sub("", rule.when.strip().rstrip(".:"))
    says_when = rule.always or not when or when.casefold() in rule.rule.casefold()
    clause = _COMMON_OPENING.sub(lambda word: word[0].lower(), when)
    return f"- {tag}{_contained(rule.rule if says_when else f'When {clause}: {rule.rule}')}"


def _contained(text: str) -> str:
    """A rule cannot close the block or start an item of its own."""
    for marker in (OPENING, CLOSING):
        text = text.replace(marker, f"&lt;{marker[1:]}")
    return text.strip().replace("\n", "\n  ")
