"""What a rule asks for and what it turns down, as sets of word stems."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from morrow_tui.language.terms import stems

_TURNS_DOWN = (
    r"no longer|instead of|rather than|(?:switch|mov|migrat)\w* (?:away )?(?:from|off)|do not|don['’]?t|not|never|no"
    r"|stop(?:ped)?|avoid|without|quit|drop(?:ped)?|ditch(?:ed)?|forget|removed"
)
_LINKS = "in for on when while with to at before after unless if from as of by so because and but is are"
_PARTS = re.compile(
    rf"\b({_TURNS_DOWN})\b|([,;:!?]|\.(?:\s|$)|\b(?:{_LINKS.replace(' ', '|')})\b)", re.IGNORECASE
)
_CHANGE = re.compile(
    r"\b(?:actually|now|again|instead|any ?more|no longer|back to"
    r"|switch\w*|moved|migrated|dropped|changed|fine|ok(?:ay)?)\b",
    re.IGNORECASE,
)
_DEMAND = re.compile(r"\b(?:needs?|requires?|ha(?:ve|s)|includes?|adds?|run|check)\b", re.IGNORECASE)
_NARROWING = ("in", "for", "on", "when", "while", "to", "at")
_EMPTY = frozenset(
    stems(
        "a an the any more all every my our we i i'm it it's you them there please always ever use prefer want add "
        "write run go back actually now again instead anymore fine ok okay switched moved"
    )
)


@dataclass(frozen=True)
class Stance:
    wanted: tuple[frozenset[str], ...]
    unwanted: tuple[frozenset[str], ...]
    """Phrases, each of which ends at a mark or a linking word."""
    cases: Mapping[frozenset[str], frozenset[str]]
    """For an unwanted phrase, the case that narrows it: Fridays, in "never deploy on Fridays"."""
    words: tuple[str, ...]
    announces_change: bool
    demands: bool
    """It says what something must have. Several such rules can hold at once, which choices cannot."""

    @property
    def subjects(self) -> frozenset[str]:
        return frozenset().union(*self.wanted, *self.unwanted)

    def opposes(self, other: "Stance") -> bool:
        """One turns down the very thing that the other asks for, and not only in some case of its own."""
        return any(
            phrase in b.wanted and phrase not in b.unwanted and a.cases.get(phrase, phrase) <= b.subjects
            for a, b in ((self, other), (other, self))
            for phrase in a.unwanted
        )


def stance_of(rule: str) -> Stance:
    rule = rule[:2000]
    sides: dict[bool, list[frozenset[str]]] = {True: [], False: []}
    cases: dict[frozenset[str], frozenset[str]] = {}
    parts, wanted, narrowed = _PARTS.split(rule), True, frozenset[str]()
    for text, turns_down, link in zip(parts[::3], [*parts[1::3], None], [*parts[2::3], None], strict=True):
        if phrase := frozenset(stems(text)) - _EMPTY:
            sides[wanted].append(phrase)
            cases |= {narrowed: phrase} if narrowed else {}
        narrowed = phrase if not wanted and (link or "").lower() in _NARROWING else frozenset()
        if turns_down or phrase or (link and not link.isalpha()):
            wanted = not turns_down
    changes, demands = bool(_CHANGE.search(rule)), bool(_DEMAND.search(rule))
    return Stance(tuple(sides[True]), tuple(sides[False]), cases, tuple(stems(rule)), changes, demands)
