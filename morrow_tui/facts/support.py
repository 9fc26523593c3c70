"""Whether a source says what a model claims that it says."""

import re

from morrow_tui.facts.owners import in_first_person, keeps_owner
from morrow_tui.facts.values import values_in
from morrow_tui.facts.words import is_latin, sentences, terms

_SHARE_IN_SOURCE, _ROOT = 0.6, 5
_CLAUSE_END = re.compile(r"[,;:] | (?=(?:but|and|so|because|while|whereas)\b)")
_CONNECTIVE = re.compile(r"(?i)^(?:(?:but|and|so|also|because|while|whereas) )+")
_SUPPOSED = re.compile(
    r"(?i)\b(?:if|imagine|suppose|pretend|wish|hope|maybe|perhaps|might|would|what if|thinking (?:of|about))\b"
)
_ASKS = re.compile(
    r"(?i)(?:(?:so|and|but) )?(?:any|do|does|did|is|are|am|can|could|should|what|which|who|when|where|why|how)\b"
)
_NEGATION = re.compile(
    r"(?i)\b(?:not|never|no|none|cannot|quit|stopped|gave up)\b|n['’]t\b|\b(?:do|does|is|ca)nt\b"
)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def statements(turn: str) -> list[str]:
    """The sentences that can state a fact: no greeting, question, code, quoted mail or command to Morrow."""
    return [
        sentence
        for sentence in sentences(_CODE.sub("\n", turn))
        if len(terms(sentence)) > (0 if _has_subject(sentence) else 1)
        and not sentence.lower().startswith((">", "morrow:"))
        and _stated_part(sentence)
    ]


def stated(turn: str) -> str:
    """What a model is shown. A small one that sees a question finds no facts around it."""
    return " ".join(map(_stated_part, statements(turn)))


def clauses_with_values(turn: str) -> list[str]:
    """Each clause that gives a name, number or day, as a sentence of its own."""
    parts = (part for sentence in statements(turn) for part in _CLAUSE_END.split(_stated_part(sentence)))
    bare = (_CONNECTIVE.sub("", part).rstrip(".!") for part in parts if values_in(part))
    return [f"{text[:1].upper()}{text[1:]}." for text in bare]


def supporting_sentence(fact: str, turn: str) -> str | None:
    """The sentence of the turn that states the fact, with its values, its owner and its "not"."""
    said, claimed, values = statements(turn), set(terms(fact)), values_in(fact)
    if _is_an_exclamation(fact) or not statements(fact) or not _has_the_words(fact, said):
        return None
    clauses = [(at, part) for at, sentence in enumerate(said) for part in _CLAUSE_END.split(sentence)]

    def overlap(clause: tuple[int, str]) -> int:
        own = set(terms(f" {clause[1]}"))
        # A fact's subject may come from an earlier sentence, but its last word is its own.
        return len(own & claimed) + 2 * len(own & values) + 4 * (terms(fact)[-1] in own)

    at, clause = max(clauses, key=overlap)
    sentence = said[at]
    before = sentence[: sentence.index(clause)]
    if clause not in _stated_part(sentence) or _SUPPOSED.search(before + clause):
        return None
    if _denies(clause, claimed) != bool(_NEGATION.search(fact)):
        return None
    return sentence if keeps_owner(fact, " ".join([*said[:at], before]), clause) else None


def _is_an_exclamation(fact: str) -> bool:
    """Such as "Big news!": too short to say anything of anyone."""
    return is_latin(fact) and len(fact.split()) < 3 and not in_first_person(fact)


def _has_subject(sentence: str) -> bool:
    return in_first_person(sentence) or sentence.startswith(("He ", "She ", "It ", "They "))


def _stated_part(sentence: str) -> str:
    """In "I am allergic to nuts, so what can I bake?", the clause before the question."""
    if not sentence.endswith(("?", "？")):
        return sentence
    ends = [end.start() for end in _CLAUSE_END.finditer(sentence) if _ASKS.match(sentence, end.end())]
    return f"{sentence[: ends[0]]}." if ends and not _ASKS.match(sentence) else ""


def _has_the_words(fact: str, said: list[str]) -> bool:
    """Every name and number, most other words, and in a fact without names its last word, which is its value."""
    claimed, values = terms(fact), values_in(fact)
    source = {term for sentence in said for term in terms(sentence)}
    roots = {term[:_ROOT] for term in source}
    found = [term[:_ROOT] in roots for term in claimed]
    if values:
        return values <= source and (sum(found) >= _SHARE_IN_SOURCE * len(found) or len(found) <= 3)
    return found[-1] and sum(found) >= _SHARE_IN_SOURCE * len(found)


def _denies(clause: str, claimed: set[str]) -> bool:
    """A "not" counts if words of the fact follow it."""
    negation = _NEGATION.search(clause)
    return bool(negation and claimed & set(terms(clause[negation.end() :])))
