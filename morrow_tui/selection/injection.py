"""The text that the assistant is given: whole rules, under a budget."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from morrow_tui.common.settings import DEFAULT_BUDGET
from morrow_tui.common.text import counted, printable
from morrow_tui.domain import Entry

OPENING, CLOSING = "<morrow-notes>", "</morrow-notes>"
"""These let Morrow recognise its own text in a transcript."""
# Chosen with evals/benchmarks/lab/placement.py. Small models copy a heading, and whatever trails a rule, into
# their answer.
# It is worded as a fact, since hosts are wary of added text that gives orders.
_RULES = "These are the user's standing preferences, followed only where they apply and without mention."
_FACTS = "The user has saved these facts:"
_OWN_CONJUNCTION = re.compile(r"\A(?:when|whenever|if)\s+", re.IGNORECASE)
_OWN_CONDITION = re.compile(r"\A\W*(?:if|while|before|after)\b(.*)|\bwhen(?:ever)?\b(.*)", re.IGNORECASE)
_STEM = re.compile(r"\b(\w{4})\w*")
_BRACKET = re.compile("([<\u02c2\u1438\u2039\u2329\u276c\u276e\u27e8\u3008\ufe64\uff1c])")
_FOREIGN = "[^\x00-\x7f]"
_TAG_NAME = re.compile("".join(f"(?:{letter}|{_FOREIGN})" for letter in "morrownotes"))
"""Any letter from outside ASCII may be a look-alike."""
_ALL_FOREIGN = re.compile(_FOREIGN + "{11}")
_BLANK_LETTERS = "\u115f\u1160"
_ITEM = re.compile(r"^- (?:\[\w+\] )?(.*(?:\n  .*)*)", re.MULTILINE)
_COMMON_OPENING = re.compile(r"\A(?:The|An?|User|[A-Z][a-z]+ing)\b")


@dataclass(frozen=True)
class Injection:
    text: str = ""
    included: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Lessons that were selected but did not fit."""
    facts: tuple[str, ...] = ()


def compose(
    rules: Sequence[Entry],
    budget: int = DEFAULT_BUDGET,
    *,
    facts: Sequence[str] = (),
    tagged: bool = False,
    optional: Collection[str] = (),
) -> Injection:
    """Fit rules, best first, and then facts into `budget` characters. `tagged` shows each rule's tag.

    Rules whose ids are `optional` only fill the block: they give way to facts, and do not count as left out.
    """
    fact_lines = {fact: f"- {_contained(fact)}" for fact in facts}
    if sum(len(rule.rule) for rule in rules) <= budget:
        lines = {rule.id: _rule_line(rule, tagged) for rule in rules}
        if len(text := _render(lines, fact_lines, 0)) <= budget:
            return Injection(text if lines or facts else "", tuple(lines), (), tuple(fact_lines))
    room = budget - len(_render({}, {}, len(rules))) - len(_RULES) - 1
    for_facts = min(len(_render({}, fact_lines, 0)), room // 4) if optional and facts else 0
    lines, room = {}, room - for_facts
    for rule in rules:
        # Most of a large store's rules come when the room is gone, and need not be worded.
        if len(rule.rule) < room and len(line := _rule_line(rule, tagged)) < room:
            lines[rule.id] = line
            room -= len(line) + 1
    fact_lines = _fitting(fact_lines, room + for_facts - len(_FACTS) - 1)
    left_out = tuple(rule.id for rule in rules if rule.id not in lines and rule.id not in optional)
    text = _render(lines, fact_lines, len(left_out))
    worth_sending = (lines or fact_lines or left_out) and len(text) <= budget
    return Injection(text if worth_sending else "", tuple(lines), left_out, tuple(fact_lines))


def fit_together(rules: Iterable[Entry], budget: int, *, tagged: bool = False) -> bool:
    room = budget - len(_render({}, {}, 0)) - len(_RULES) - 1
    return all(size <= room for size in accumulate(len(_rule_line(rule, tagged)) + 1 for rule in rules))


def with_notes(block: str, notes: Sequence[str]) -> str:
    """Morrow's own remarks stay between the markers, so that none of them is ever taken for the user's words."""
    if not notes:
        return block
    return "\n".join([OPENING, *map(_contained, notes)]) + (block.removeprefix(OPENING) or f"\n{CLOSING}")


def notes_in(text: str) -> list[list[str]]:
    """The items of each block in a message, as `rule_text` gives them."""
    return [_ITEM.findall(part.partition(CLOSING)[0]) for part in text.split(OPENING)[1:] if CLOSING in part]


def rule_text(rule: Entry) -> str:
    """A rule as the model reads it, with the situation that it is for."""
    return _worded(rule.rule, "" if rule.always else rule.when)


def placed(user_text: str, injected: str) -> str:
    """The newest user turn with the injected text in it."""
    return f"{injected}\n\n{user_text}" if injected else user_text


def without_injections(text: str) -> str:
    """A message as its author wrote it."""
    first, *rest = text.split(OPENING)
    kept = [part.partition(CLOSING)[2] if CLOSING in part else OPENING + part for part in rest]
    return "".join([first, *kept]).strip() if rest else text


def _fitting(lines: dict[str, str], room: int) -> dict[str, str]:
    kept = {}
    for key, line in lines.items():
        if len(line) < room:
            kept[key] = line
            room -= len(line) + 1
    return kept


def _render(rules: dict[str, str], facts: dict[str, str], left_out: int) -> str:
    parts = [OPENING]
    parts += [*rules.values(), _RULES] if rules else []
    parts += [f"({counted(left_out, 'more preference')} matched but did not fit.)"] if left_out else []
    parts += [_FACTS, *facts.values()] if facts else []
    return "\n".join([*parts, CLOSING])


def _rule_line(rule: Entry, tagged: bool) -> str:
    return f"- [{rule.tag}] {rule_text(rule)}" if tagged else f"- {rule_text(rule)}"


def _worded(rule: str, when: str) -> str:
    when = _OWN_CONJUNCTION.sub("", when.strip().rstrip(".:"))
    if not when or when.casefold() in rule.casefold():
        return _contained(rule)
    clause = _COMMON_OPENING.sub(lambda word: word[0].lower(), when)
    if not (own := _OWN_CONDITION.search(rule)):
        return _contained(f"When {clause}: {rule}")
    # The rule has a condition of its own. Ours stays, as an aside, only if it says something else.
    stems = set(_STEM.findall(when.casefold()))
    shared = stems & set(_STEM.findall(own[0].casefold()))
    return _contained(rule if 2 * len(shared) >= len(stems) else f"({clause}) {rule}")


def _contained(text: str) -> str:
    """A rule cannot start an item of its own, nor open or close the block in any spelling."""
    parts = _BRACKET.split(printable("\n  ".join(text.strip().splitlines())))
    for at in range(1, len(parts), 2):
        letters = filter(str.isalnum, unicodedata.normalize("NFKD", parts[at + 1]).casefold())
        name = "".join(letter for letter in letters if letter not in _BLANK_LETTERS)
        if _TAG_NAME.match(name) and not _ALL_FOREIGN.match(name):
            parts[at] = "&lt;"
    return "".join(parts)
