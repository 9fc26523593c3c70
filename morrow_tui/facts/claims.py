"""A fact taken apart for comparison: whose it is, what it speaks of, and the values that it gives."""

import re
from dataclasses import dataclass
from functools import lru_cache

from morrow_tui.common.text import canonical
from morrow_tui.facts.owners import owner_of, split_speaker, subject_of
from morrow_tui.facts.words import content_words, terms

NEGATION = re.compile(r"(?i)\b(?:not|never|no|none|cannot|quit|stopped|gave up|used to)\b|n['’]t\b")
_NUMBER = re.compile(
    r"(?i).*\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty)$"
)
_DAY = re.compile(
    r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August"
    r"|September|October|November|December)$"
)
# Stop words that search can do without, but that tell two facts apart.
_CONTRASTS = re.compile(r"(?i)\b(?:before|after|over|under|above|below|from|until|off|was|were|will)\b")
_SAME_MEANING = [
    (re.compile(pattern), meaning)
    for pattern, meaning in (
        (r"\b(?:based|living|resides?|settled) in\b|\bhome is(?: in)?\b", "live in"),
        (r"\b(?:works?|working|employed|job) (?:is )?(?:at|for|by|with)\b|\bemployer is\b", "employer"),
        (r"\b(?:loves?|enjoys?|adores?|fond of|fan of|keen on)\b", "like"),
        (r"\b(?:drinkers?|beverage)\b", "drink"),
        (r"\bfavorite\b", "favourite"),
    )
]
_MOVED = re.compile(r"\b(?:moved|relocated)(?: house)?(?: from [A-Z]\w+(?: [A-Z]\w+)?)? to(?= [A-Z])")
_PERSON_FIRST = re.compile(
    r"(?:I|We|My (?:\w+) (?:has )?(?=moved|relocated)|[A-Z]\w+ (?:has )?(?=moved|relocated))"
)
_PAST = re.compile(
    r"(?i)\b(?:last|this) (?:week|month|year)\b|\bthese days\b|\bany ?more\b|\bno longer\b|\bgo-to\b"
)
_FILLERS = frozenset(
    terms(
        """now new currently actually really usually usual always generally normally regularly regular habitually
        mostly still recently finally today yesterday called named name user choice set moved changed switched
        went become instead never quit stopped gave dr mr mrs ms"""
    )
)


@dataclass(frozen=True)
class Claim:
    owner: str
    negated: bool
    frame: frozenset[str]
    """Its words without the values: `live` for "I moved to Lima"."""
    values: tuple[str, ...]
    """Its names, numbers and days, in order."""
    kinds: frozenset[str]
    attribute: frozenset[str]
    """What stands before "is", in a sentence that has one."""

    @property
    def meaning(self) -> str:
        """Equal for most wordings of one fact."""
        return " ".join([self.owner, "not" * self.negated, *sorted(self.frame), *self.values])


@lru_cache(maxsize=4096)
def claim_of(fact: str) -> Claim:
    _, text = split_speaker(fact)
    plain = _PAST.sub("", text).replace("used to", "")
    if (moved := _MOVED.search(plain)) and _PERSON_FIRST.match(plain) and not _DAY.match(_next_word(moved)):
        plain = _MOVED.sub("live in", plain)
    for pattern, meaning in _SAME_MEANING:
        plain = pattern.sub(meaning, plain)
    subject = set(terms(subject_of(fact)))
    values = {term: kind for term, kind in values_in(plain).items() if term not in subject}
    frame = set(terms(plain)) - _FILLERS - values.keys() | {
        word.lower() for word in _CONTRASTS.findall(plain)
    }
    frame = frame or ({canonical(text)} if not values else set())
    head, *predicate = re.split(r" (?:is|are)\b", plain, maxsplit=1)
    attribute = frozenset(terms(head) if predicate else ()) - _FILLERS
    negated = bool(NEGATION.search(text))
    return Claim(
        owner_of(fact), negated, frozenset(frame), tuple(values), frozenset(values.values()), attribute
    )


def values_in(text: str) -> dict[str, str]:
    """The terms that are numbers, days, places and other names, each with its kind."""
    found: dict[str, str] = {}
    for word, own in content_words(text):
        if _NUMBER.match(word):
            kind = "number"
        elif _DAY.match(word):
            kind = "day"
        elif (
            not word.islower()
            and word.lower() != word
            and re.search(rf"[^.!?\s]\s+\W?{re.escape(word)}\b", text)
        ):
            kind = "place" if f" in {word}" in text else "name"
        else:
            continue
        found |= {term: kind for term in own if term not in _FILLERS}
    return found


def _next_word(match: re.Match[str]) -> str:
    return re.split(r"\W+", match.string[match.end() :].strip())[0]
