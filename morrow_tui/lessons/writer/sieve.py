"""Which of a writer's prompts become examples. A large model's labels are trusted, and a small one's are checked."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from morrow_tui.common.text import canonical, printable, storable, words_only
from morrow_tui.domain import Example, Lesson
from morrow_tui.language.corrections import contains_value, literal_values

if TYPE_CHECKING:
    from morrow_tui.models.encoder import Vectors

MAX_CHARACTERS = 1500
MAX_SMALL_CHARACTERS = 240
Embed = Callable[[Sequence[str]], "Vectors"]
_ON_TOPIC = 0.25
_UNRELATED = (
    "Why do glaciers look blue?",
    "Fix the null pointer in this parser.",
    "Who composed that opera?",
    "My bicycle chain keeps slipping.",
    "Estimate the import duty on a sofa.",
    "Teach a parrot to whistle.",
)
_LABEL = re.compile(
    r"^(?:[-*•?.,]\s+|\d{1,2}[.)]\s+|(?:user|message|positive|negative|example)\s?\d*:\s*)+", re.I
)
_SCRAP = re.compile(
    r"^\W*(?:positives?|negatives?|messages?|others|task|examples?|rule|when|string|null|true|false|type)"
    r"[\W\d]*$|^[]},:]|^[\[{].*[]},:\"]$|^\"?\w+\"\s*:|^<[^<>]*>$|<\|\w+\|>|\ufffd",
    re.IGNORECASE | re.DOTALL,
)
_ROUGH = re.compile(r"[]{}[]|^[^\w'¿¡]|^\w+:|[,:]$", re.I)
_ANSWER = re.compile(
    r"^(?:(?:sure|certainly|of course|absolutely)[,!.]|as an ai\b"
    r"|here(?:['’]s| is| are) (?:a|an|the|some|your)\b(?!.*(?:\?|\bplease\b|\bmy\b))"
    r"|i(?:['’]d| would| will|['’]ll)? (?:be (?:happy|glad) to|recommend|suggest)\b"
    r"|you (?:can|could|should|might)\b|(?:how|what) can i (?:help|assist)|the user\b|i can help\b"
    r"|(?:would|do) you (?:like|want) me to\b|let me know if\b)",
    re.IGNORECASE,
)


def sifted(lesson: Lesson, written: Sequence[Example], embed: Embed | None = None) -> list[Example]:
    """Tidied, and without what no user would have typed. With `embed`, as for a small model, also by meaning."""
    tidy = (replace(example, text=_tidied(example.text)) for example in written)
    kept = [example for example in tidy if not _is_flawed(example.text, lesson, strict=embed is not None)]
    sides = [{canonical(e.text) for e in kept if e.positive == side} for side in (True, False)]
    kept = [example for example in kept if canonical(example.text) not in sides[0] & sides[1]]
    if embed is None or not kept:
        return kept
    # Some encoders put unrelated texts at a cosine of 0, others at 0.7, so closeness counts from there.
    vectors = embed([lesson.when or lesson.rule, *_UNRELATED, *(example.text for example in kept)])
    cosines = (vectors[1:] @ vectors[0]).tolist()
    floor = min(0.95, statistics.median(cosines[: len(_UNRELATED)]))
    closeness = [(cosine - floor) / (1 - floor) for cosine in cosines[len(_UNRELATED) :]]
    return [
        example
        for example, close in zip(kept, closeness, strict=True)
        if (close >= _ON_TOPIC if example.positive else close < _ON_TOPIC)
    ]


def _tidied(text: str) -> str:
    """Without list marks, labels and the stray quotes that surround it."""
    text = _LABEL.sub("", printable(storable(text)).strip())
    text = re.sub(r"(?<=['\"]),$", "", text)
    for quote in "\"'":
        marks = re.findall(rf"(?<!\w){quote}|{quote}(?!\w)", text)
        if text.startswith(quote) and (len(marks) == 1 or (len(marks) == 2 and text.endswith(quote))):
            text = text[1:].removesuffix(quote)
    return text.strip()


def _is_flawed(text: str, lesson: Lesson, *, strict: bool) -> bool:
    """`strict` also drops what only a small model writes by mistake."""
    if not any(map(str.isalpha, text)) or _SCRAP.search(text) or _echoes(text, lesson):
        return True
    if not strict:
        return len(text) > MAX_CHARACTERS
    is_an_answer = _ANSWER.search(text) or _gives_the_reply(text, lesson)
    return bool(is_an_answer or _ROUGH.search(text) or len(text) > MAX_SMALL_CHARACTERS)


def _echoes(text: str, lesson: Lesson) -> bool:
    said = words_only(text)
    if said.removeprefix("when ") == words_only(lesson.when).removeprefix("when "):
        return True
    words = set(said.split())
    rules = (set(words_only(rule).split()) for rule in (lesson.rule, lesson.correction))
    return any(len(words & rule) >= 0.75 * len(words | rule) for rule in rules)


def _gives_the_reply(text: str, lesson: Lesson) -> bool:
    """Whether it holds a phrase or call that the rule tells the assistant, not the user, to write."""
    replies = [value for value in literal_values(lesson.rule) if "(" in value or value.count(" ") >= 2]
    return any(contains_value(text, value) and value not in lesson.when for value in replies)
