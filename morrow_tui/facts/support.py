"""Whether a source says what a model claims that it says."""

import re

from morrow_tui.facts.claims import NEGATION, claim_of, values_in
from morrow_tui.facts.owners import keeps_owner
from morrow_tui.facts.words import sentences, terms

_SHARE_IN_SOURCE = 0.6
_CLAUSE_END = re.compile(r"[,;:] | (?=(?:but|and|so|because|while|whereas)\b)")
_NOT_STATED = re.compile(
    r"(?i)\b(?:if|imagine|suppose|pretend|wish|hope|maybe|perhaps|might|would|what if|thinking (?:of|about))\b"
)
_ASKS = re.compile(r"(?i)(?:do|does|did|is|are|am|can|could|should|what|which|who|when|where|why|how)\b")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def statements(turn: str) -> list[str]:
    """The sentences that can state a fact: no code and no quoted mail."""
    return [part for part in sentences(_CODE.sub("\n", turn)) if terms(part) and not part.startswith(">")]


def supporting_sentence(fact: str, turn: str) -> str | None:
    """The sentence of the turn that states the fact, with its values, its owner and its "not"."""
    said, claimed = statements(turn), set(terms(fact))
    in_turn = {term for sentence in said for term in terms(sentence)}
    values = values_in(fact).keys()
    if not claimed & in_turn or not values <= in_turn:
        return None
    # The same meaning in the claim's plainer words counts too: "I live in Lima" for "I moved to Lima".
    reworded = claim_of(fact).frame & {term for sentence in said for term in claim_of(sentence).frame}
    if len(claimed & (in_turn | reworded)) < _SHARE_IN_SOURCE * len(claimed) and not (
        values and len(claimed) <= 3
    ):
        return None
    clauses = [(at, part) for at, sentence in enumerate(said) for part in _CLAUSE_END.split(sentence)]

    def overlap(position: int) -> int:
        own = set(terms(f" {clauses[position][1]}"))
        return len(own & claimed) + 2 * len(own & values)

    position = max(range(len(clauses)), key=overlap)
    at, clause = clauses[position]
    sentence = said[at]
    before = sentence[: sentence.index(clause) + len(clause)]
    asks = sentence.endswith(("?", "？")) and (before == sentence or _ASKS.match(clause))
    if asks or _NOT_STATED.search(before) or _denies(clause, claimed) != bool(NEGATION.search(fact)):
        return None
    return sentence if keeps_owner(fact, " ".join([*said[:at], before])) else None


def _denies(clause: str, claimed: set[str]) -> bool:
    """A "not" counts if words of the fact follow it."""
    negation = NEGATION.search(clause)
    return bool(negation and claimed & set(terms(clause[negation.end() :])))
