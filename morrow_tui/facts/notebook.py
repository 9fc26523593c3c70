"""The Scribe's choice: which of the user's facts earn a place in a notebook of so many characters."""

import re
from collections.abc import Iterable, Mapping, Sequence

from morrow_tui.common.text import one_line
from morrow_tui.domain import StoredFact
from morrow_tui.facts.owners import USER, owner_of
from morrow_tui.facts.values import values_in

_PASSING = re.compile(
    r"(?i)\b(?:today|tonight|yesterday|tomorrow|this (?:morning|evening|week)|must|should|will|could|wants?|needs?"
    r"|going to|looking for|thinking|just|so|was|were|ha(?:s|ve) been)\b"
)


def choose(current: Sequence[StoredFact], times_stated: Mapping[int, int], budget: int) -> list[StoredFact]:
    """Other people's facts stay out. Lasting ones come first, then those said most often, then the latest."""

    def worth(fact: StoredFact) -> tuple[bool, bool, int, int]:
        is_specific = bool(values_in(fact.text)) or times_stated[fact.number] > 1
        return not _PASSING.search(fact.text), is_specific, times_stated[fact.number], fact.number

    own = sorted((fact for fact in current if owner_of(fact.text) == USER), key=worth, reverse=True)
    chosen, room = [], budget + 1
    for fact in own:
        if (size := len(one_line(fact.text)) + 1) <= room:
            chosen.append(fact)
            room -= size
    return sorted(chosen, key=lambda fact: fact.number)


def written(facts: Iterable[StoredFact]) -> str:
    return "\n".join(one_line(fact.text) for fact in facts)
