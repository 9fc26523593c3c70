"""Whether a new fact repeats an old one, replaces it, or stands beside it. In doubt, both are kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.domain import StoredFact
from morrow_tui.facts.claims import Claim, claim_of
from morrow_tui.facts.words import terms

_SWAP = re.compile(
    r"(?i)\b(?:switched|changed|moved|relocated|renamed|replaced|rescheduled|instead|no longer|traded|sold"
    r"|took over|taken over|went (?:up|down)|raised|lowered|correction|postponed)\b"
)
_CHANGE = re.compile(r"(?i)\b(?:now|new|these days|nowadays|actually|from today|as of)\b")
_ADDITION = re.compile(r"(?i)\b(?:also|too|another|second|as well)\b")
_FORMER = re.compile(
    r"(?i)\b(?:(?:switched|changed|moved) from|instead of|, not|left|sold) (?:the |my )?(\w+)"
)
_HOME = "live"
_ONE_AT_A_TIME = frozenset(terms("live employer age born married favourite"))
_MANY_AT_A_TIME = frozenset(
    terms(
        """like hate speak know own visit allergic allergy learn play friend colleague neighbour neighbor client
        customer son daughter child brother sister cousin aunt uncle dog cat pet hobby"""
    )
)
_REPEATS, _SAME_TOPIC = 0.75, 0.35


@dataclass(frozen=True)
class Verdict:
    repeats: StoredFact | None = None
    replaces: Sequence[StoredFact] = ()


def reconcile(new: StoredFact, source: str, neighbours: Sequence[tuple[StoredFact, float]]) -> Verdict:
    """`source` is the sentence that it came from. `neighbours` are current facts, each with its cosine."""
    claim = claim_of(new.text)
    comparable = (pair for pair in neighbours if _comparable(claim, claim_of(pair[0].text)))
    own = sorted(comparable, key=lambda pair: -pair[1])
    for old, cosine in own:
        if _repeats(claim, claim_of(old.text), cosine):
            return Verdict(repeats=old)
    if certain := [old for old, _ in own if _contradicts(claim, claim_of(old.text), new.text)]:
        return Verdict(replaces=certain)
    likely = [old for old, cosine in own if _is_update(new, old, f"{source} {new.text}", cosine)]
    return Verdict(replaces=likely[:1])


def announces_change(text: str) -> bool:
    return bool(_SWAP.search(text) or _CHANGE.search(text))


def _comparable(new: Claim, old: Claim) -> bool:
    """Where I lived says nothing of where I live, and where my sister lives even less."""
    return new.owner == old.owner and not (new.contrasts ^ old.contrasts) & {"was", "will"}


def _repeats(new: Claim, old: Claim, cosine: float) -> bool:
    if new.negated != old.negated or new.contrasts != old.contrasts:
        return False
    if new.values == old.values:
        return new.frame == old.frame or (new.frame < old.frame and cosine >= _REPEATS)
    # A capital letter may have made a value of a word in one of them.
    return not (new.values and old.values) and new.frame.union(new.values) == old.frame.union(old.values)


def _contradicts(new: Claim, old: Claim, text: str) -> bool:
    """The two cannot both be true, whatever else was said."""
    if new.contrasts != old.contrasts:
        return False
    if new.negated or old.negated:
        return new.negated != old.negated and new.frame == old.frame and new.values == old.values
    if _ADDITION.search(text):
        return False
    if _HOME in new.frame & old.frame and "place" in new.kinds & old.kinds:
        return not set(new.values) & set(old.values) or set(new.values) > set(old.values)
    if new.attribute == old.attribute and new.attribute & _ONE_AT_A_TIME:
        return True
    if (
        not (new.frame and new.frame == old.frame and new.values and old.values)
        or new.frame & _MANY_AT_A_TIME
    ):
        return False
    if set(new.values) > set(old.values) or set(new.values) < set(old.values):
        return set(new.values) > set(old.values) and bool(new.attribute or new.frame & _ONE_AT_A_TIME)
    return new.kinds >= old.kinds and bool(new.frame & _ONE_AT_A_TIME or (new.attribute and old.attribute))


def _is_update(fact: StoredFact, earlier: StoredFact, said: str, cosine: float) -> bool:
    """The speaker says that something has changed, and the old fact is about the same thing."""
    new, old, swapped = claim_of(fact.text), claim_of(earlier.text), bool(_SWAP.search(said))
    if new.negated or old.negated:
        return False
    if set(terms(" ".join(_FORMER.findall(said)))) & set(old.values) and set(new.values) - set(old.values):
        return True
    if not swapped and (not _CHANGE.search(said) or _ADDITION.search(said) or new.frame & _MANY_AT_A_TIME):
        return False
    if new.attribute and new.attribute == old.attribute:
        return new.kinds == old.kinds
    alike = {kind.replace("place", "name") for kind in new.kinds} & {
        kind.replace("place", "name") for kind in old.kinds
    }
    if alike and new.frame and old.frame and (new.frame <= old.frame or old.frame <= new.frame):
        return True
    same_topic = bool(fact.topic) and fact.topic == earlier.topic and cosine >= _SAME_TOPIC
    return same_topic and bool(alike or not (new.kinds or old.kinds))
