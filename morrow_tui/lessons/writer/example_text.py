"""Tidies what a writer wrote, and spots what no user would have typed."""

import re

from morrow_tui.common.text import printable, storable, words_only
from morrow_tui.domain import Lesson
from morrow_tui.language.literals import contains_value, literal_values

MAX_CHARACTERS = 1500
MAX_SMALL_CHARACTERS = 240
_LABEL = re.compile(
    r"^(?:[-*•?.,]\s+|\d{1,2}[.)]\s+|(?:user|message|positive|negative|example)\s?\d*:\s*)+", re.I
)
_SCRAP = re.compile(
    r"^\W*(?:positives?|negatives?|messages?|others|task|examples?|rule|when|string|null|true|false|type)"
    r"[\W\d]*$|^[]},:]|^[\[{].*[]},:\"]$|^\"?\w+\"\s*:|^<[^<>]*>$|<\|\w+\|>|\ufffd",
    re.IGNORECASE | re.DOTALL,
)
_ROUGH = re.compile(r"[]{}[]|^[^\w'¿¡]|[,:]$|\b(?:situation|for example|every message mentions):", re.I)
_ANSWER = re.compile(
    r"^(?:(?:sure|certainly|of course|absolutely)[,!.]|as an ai\b"
    r"|here(?:['’]s| is| are) (?:a|an|the|some|your)\b(?!.*(?:\?|\bplease\b|\bmy\b))"
    r"|i(?:['’]d| would| will|['’]ll)? (?:be (?:happy|glad) to|recommend|suggest)\b"
    r"|you (?:can|could|should|might)\b|(?:how|what) can i (?:help|assist)|the user\b|i can help\b"
    r"|(?:would|do) you (?:like|want) me to\b|let me know if\b)",
    re.IGNORECASE,
)


def tidied(text: str) -> str:
    """Without list marks, labels and the stray quotes that surround it."""
    text = _LABEL.sub("", printable(storable(text)).strip())
    text = re.sub(r"(?<=['\"]),$", "", text)
    for quote in "\"'":
        marks = re.findall(rf"(?<!\w){quote}|{quote}(?!\w)", text)
        if text.startswith(quote) and (len(marks) == 1 or (len(marks) == 2 and text.endswith(quote))):
            text = text[1:].removesuffix(quote)
    return text.strip()


def flaw_of(text: str, lesson: Lesson, *, strict: bool) -> str:
    """Why it is no example, if it is not. `strict` also drops what only a small model writes by mistake."""
    if not any(map(str.isalpha, text)) or _SCRAP.search(text) or (strict and _ROUGH.search(text)):
        return "scrap"
    if len(text) > (MAX_SMALL_CHARACTERS if strict else MAX_CHARACTERS):
        return "too long"
    if _echoes(text, lesson):
        return "echo of the rule"
    if strict and (_ANSWER.search(text) or _gives_the_reply(text, lesson)):
        return "answer"
    return ""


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
