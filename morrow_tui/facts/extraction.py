"""Asking a model for the facts in what people said, and checking that their words bear it out."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.text import one_line
from morrow_tui.facts.owners import in_first_person, keeps_owner, standing_alone
from morrow_tui.facts.words import CLAUSE_END, CONNECTIVE, is_latin, terms, values_in
from morrow_tui.language.sentences import sentences
from morrow_tui.models.chat import ChatModel, Message, without_thoughts

MAX_FACT_CHARACTERS = 300
_INSTRUCTION = (
    "List the lasting facts that the message states, one on each line, as: short sentence | topic\n"
    "Each sentence holds one fact and stands alone. Keep the writer's own words, names and numbers, "
    "and keep whose fact it is. The topic says what kind of fact it is, not its value. "
    "Leave out small talk, questions, wishes and orders. If there is no fact, write: none"
)
# Lines cost a third of the tokens of JSON, and a small model follows samples better than it follows rules.
_SAMPLES = (
    (
        "Phew, long day. I row for Thames Amateurs and my locker is number 82. Any stretching tips?",
        "I row for Thames Amateurs. | rowing club\nMy locker is number 82. | locker number",
    ),
    ("Thanks, that was useful! Can you make it shorter?", "none"),
    (
        "We bought a kiln, the Rohde 60. It fires at 1240 degrees. Osgar, who runs the studio, hates it.",
        "Our kiln is the Rohde 60. | kiln model\nThe Rohde 60 kiln fires at 1240 degrees. | kiln temperature\n"
        "Osgar runs the studio. | studio head",
    ),
    (
        "Funny thing, my uncle's boat is named Tern. He moors it at Hythe.",
        "My uncle's boat is named Tern. | boat name\nMy uncle moors his boat at Hythe. | mooring",
    ),
    ("Ugh, it is pouring outside and I am so tired today.", "none"),
    (
        "Oh, I left Thames Amateurs, I've switched to Vesta. And I don't smoke, by the way.",
        "I row for Vesta. | rowing club\nI don't smoke. | smoking",
    ),
)
_CAPTION = re.compile(r"^[\w-]+(?: [\w-]+){0,2}: (\S)(?=(?:\S* ){4})")
_BULLET = re.compile(r"^\s*(?:[-*•|]|\d+[.)])\s+")
_NONE = re.compile(r"(?i)\W*(?:none|(?:there (?:is|are) )?no (?:\w+ )?facts?\b[^.!|\n]{0,40})\W*")
_SHARE_IN_SOURCE, _ROOT = 0.6, 5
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


@dataclass(frozen=True)
class ProposedFact:
    text: str
    topic: str


def prompt(said: Sequence[str]) -> list[Message]:
    messages = [{"role": "system", "content": _INSTRUCTION}]
    for sample, answer in _SAMPLES:
        messages += [
            {"role": "user", "content": f"Message: {sample}"},
            {"role": "assistant", "content": answer},
        ]
    return [*messages, {"role": "user", "content": "\n".join(f"Message: {text}" for text in said)}]


def propose(
    model: ChatModel, said: Sequence[str], cancel: threading.Event | None = None
) -> list[ProposedFact] | None:
    """None if the reply is empty, a refusal or mere talk, which is not the same as finding no facts."""
    room = 40 + sum(len(text.encode()) for text in said) // 2
    reply = model.complete(prompt(said), max_tokens=room, temperature=0, seed=0, cancel=cancel)
    lines = without_thoughts(reply.text).lstrip().split("\n")[: -1 if reply.cut_off else None]
    proposals: list[ProposedFact] = []
    is_answer = False
    for line in lines:
        text, bar, topic = _BULLET.sub("", line).strip(" |").rpartition("|")
        text, topic = (text, topic) if bar else (topic, "")
        is_answer = is_answer or bool(bar or _NONE.fullmatch(text))
        text = standing_alone(
            _CAPTION.sub(lambda start: start[1].upper(), one_line(text)),
            proposals[-1].text if proposals else "",
        )
        if 0 < len(text) <= MAX_FACT_CHARACTERS and (
            bar or any(supporting_sentence(text, one) for one in said)
        ):
            proposals.append(ProposedFact(text, one_line(topic, 40).casefold()))
    return list(dict.fromkeys(proposals)) if proposals or is_answer else None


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
    parts = (part for sentence in statements(turn) for part in CLAUSE_END.split(_stated_part(sentence)))
    bare = (CONNECTIVE.sub("", part).rstrip(".!") for part in parts if values_in(part))
    return [f"{text[:1].upper()}{text[1:]}." for text in bare]


def supporting_sentence(fact: str, turn: str) -> str | None:
    """The sentence of the turn that states the fact, with its values, its owner and its "not"."""
    said, claimed, values = statements(turn), set(terms(fact)), values_in(fact)
    if _is_an_exclamation(fact) or not statements(fact) or not _has_the_words(fact, said):
        return None
    clauses = [(at, part) for at, sentence in enumerate(said) for part in CLAUSE_END.split(sentence)]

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


def in_own_words(fact: str, sentence: str, turn: str) -> str:
    """The fact, if the speaker used all of its words. Otherwise what they did say, since a word may have slipped in."""
    roots = {term[:_ROOT] for term in terms(turn)}
    if all(term[:_ROOT] in roots for term in terms(fact)):
        return fact
    own = _stated_part(sentence)
    before = statements(turn[: turn.index(sentence)]) if sentence in turn else []
    return own if standing_alone(own, "") else " ".join([*before[-1:], own])


def _is_an_exclamation(fact: str) -> bool:
    """Such as "Big news!": too short to say anything of anyone."""
    return is_latin(fact) and len(fact.split()) < 3 and not in_first_person(fact)


def _has_subject(sentence: str) -> bool:
    return in_first_person(sentence) or sentence.startswith(("He ", "She ", "It ", "They "))


def _stated_part(sentence: str) -> str:
    """In "I am allergic to nuts, so what can I bake?", the clause before the question."""
    if not sentence.endswith(("?", "？")):
        return sentence
    ends = [end.start() for end in CLAUSE_END.finditer(sentence) if _ASKS.match(sentence, end.end())]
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
