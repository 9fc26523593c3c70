"""A fact taken apart for comparison: whose it is, what it speaks of, and the values that it gives."""

import re
from dataclasses import dataclass
from functools import lru_cache

from morrow_tui.common.text import canonical
from morrow_tui.facts.owners import PEOPLE, owner_of, split_speaker, subject_of
from morrow_tui.facts.words import content_words, terms

NEGATION = re.compile(
    r"(?i)\b(?:not|never|no|none|cannot|quit|stopped|gave up)\b|n['’]t\b|\b(?:do|does|is|ca)nt\b"
)
_NUMBER = re.compile(
    r"(?i).*\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty)$"
)
_DAY = re.compile(
    r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August"
    r"|September|October|November|December)$"
)
# Stop words that search can do without, but that tell two facts apart.
_CONTRASTS = re.compile(r"(?i)\b(?:before|after|over|under|above|below|from|until|off)\b")
_NOT_PRESENT = {
    "was": re.compile(
        r"(?i)\b(?:was(?! \w+ed\b)|were(?! \w+ed\b)|lived|worked|used to|formerly|previously)\b"
    ),
    "will": re.compile(r"(?i)\b(?:will|(?:wants?|plans?|planning|going|hopes?|like) to)\b"),
}
_SAME_MEANING = [
    (re.compile(pattern), meaning)
    for pattern, meaning in (
        (r"(?i)\b(?:(?:last|this) (?:week|month|year)|these days|any ?more|no longer|go-to|every day)\b", ""),
        (r"^([A-Z][\w. -]+) is (?:now )?(my|our) ([\w -]+?)(?: now)?[.!]?$", r"\2 \3 is \1"),
        (r"\b(?:based|living|resides?|settled) in\b|\bhome is(?: in)?\b", "live in"),
        (r"\b(?:work(?:s|ed|ing)?|employed|job) (?:is )?(?:at|for|by)\b|\bemployer is\b", "employer"),
        (r"\b(?:loves?|enjoys?|adores?|fond of|fan of|keen on)\b", "like"),
        (r"\b(?:drinkers?|beverage|like drinking)\b", "drink"),
        (r"\ballerg(?:y|ies)\b", "allergic"),
        (r"\byears old\b", "age"),
        (r"\bfavorite\b", "favourite"),
    )
]
_MOVED = re.compile(r"\b(?:moved|relocated)(?: house)?(?: from \w+(?: [A-Z]\w+)?)? to(?= [^\W\d])")
_PERSON_MOVES = re.compile(
    rf"(?:\b(?i:i|we|user|(?:my|our) (?:{PEOPLE})s?)|^(?!The|My|Our)[A-Z]\w+)"
    r"(?:['’]ve| ha(?:s|ve))?(?: just| recently| finally)? $"
)
_TOWN = re.compile(r"(?<=\blive in )(?!an? |the |my )[a-z]+")
_ADDRESS = re.compile(r"\S+@\S+|https?://\S+")
_FILLERS = frozenset(
    terms(
        """now new currently actually really usually usual always generally normally regularly regular habitually
        mostly still recently finally today yesterday called named name user choice set moved changed switched
        went become instead never dont doesnt isnt cant quit stopped gave dr mr mrs ms"""
    )
)


@dataclass(frozen=True)
class Claim:
    owner: str
    negated: bool
    contrasts: frozenset[str]
    """Its tense, and words such as "before" and "after"."""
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
        return " ".join(
            [self.owner, "not" * self.negated, *sorted(self.frame | self.contrasts), *self.values]
        )


@lru_cache(maxsize=4096)
def claim_of(fact: str) -> Claim:
    text, owner = split_speaker(fact)[1], owner_of(fact)
    plain, subject = _plainly(text), set(terms(subject_of(fact)))
    values = {term: kind for term, kind in values_in(plain).items() if term not in subject}
    frame = set(terms(plain)) - _FILLERS - values.keys() or ({canonical(text)} if not values else set())
    contrasts = {word.lower() for word in _CONTRASTS.findall(plain)}
    contrasts |= {tense for tense, pattern in _NOT_PRESENT.items() if pattern.search(text)}
    head, *predicate = re.split(r" (?:is|are)\b", plain, maxsplit=1)
    return Claim(
        owner=owner,
        negated=bool(NEGATION.search(text)),
        contrasts=frozenset(contrasts),
        frame=frozenset(frame),
        values=tuple(values),
        kinds=frozenset(values.values()),
        attribute=frozenset(terms(head) if predicate else ()) - _FILLERS,
    )


def _plainly(text: str) -> str:
    """The same thing in the words that facts are compared by."""
    moved = _MOVED.search(text)
    # People move to a town. Meetings move to a day, and desks to a floor.
    if moved and _PERSON_MOVES.search(text[: moved.start()]) and not _DAY.match(_next_word(moved)):
        text = _MOVED.sub("live in", text)
    for pattern, meaning in _SAME_MEANING:
        text = pattern.sub(meaning, text)
    return _TOWN.sub(lambda town: town[0].title(), text)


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
    return found | dict.fromkeys(terms(" ".join(_ADDRESS.findall(text))), "name")


def _next_word(match: re.Match[str]) -> str:
    return re.split(r"\W+", match.string[match.end() :].strip())[0]
