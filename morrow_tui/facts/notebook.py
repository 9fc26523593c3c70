"""The Scribe's choice: which of the user's facts earn a place in a notebook of so many characters."""

from collections.abc import Iterable, Mapping, Sequence

from morrow_tui.common.text import one_line
from morrow_tui.facts.claims import claim_of
from morrow_tui.facts.owners import USER
from morrow_tui.store.facts import Fact


def choose(current: Sequence[Fact], times_stated: Mapping[int, int], budget: int) -> list[Fact]:
    """Other people's facts stay out. Then come those with a name or number, said most often, said last."""
    own = [fact for fact in current if claim_of(fact.text).owner == USER]
    own.sort(key=lambda fact: (not claim_of(fact.text).values, -times_stated[fact.number], -fact.number))
    chosen, room = [], budget + 1
    for fact in own:
        if (size := len(one_line(fact.text)) + 1) <= room:
            chosen.append(fact)
            room -= size
    return sorted(chosen, key=lambda fact: fact.number)


def written(facts: Iterable[Fact]) -> str:
    return "\n".join(one_line(fact.text) for fact in facts)
