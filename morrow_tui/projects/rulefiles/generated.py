"""Finding the parts of a rule file that a program writes, Morrow included. It would only write them again."""

import re
from collections.abc import Sequence

_COMMENT = re.compile(r"\s*<!--(.{1,400}?)-->\s*")
_TAG = re.compile(r"\s*<(/?)([A-Za-z][\w.:-]{0,80})(?:\s[^<>]{0,400})?>\s*")
_OPENS, _CLOSES = {"begin", "start"}, {"end", "stop"}
_NOT_A_NAME = {"of", "the", "section", "block"}
_SAYS_GENERATED = re.compile(
    r"auto-?\s?generated|automatically (?:generated|managed|updated|maintained)|(?:generated|managed) by"
    r"|will be overwritten|do not edit (?:this (?:section|block)|content|below|between)",
    re.IGNORECASE,
)
_TOOL_TAG = re.compile(r"claude-mem|generated|managed|[-_](?:mem|memory)[-_]|^laravel-boost", re.IGNORECASE)
_BY_HAND = {"manual", "custom", "user", "prettier", "markdownlint"}
_OPENING_LINES = 4


def generated_spans(lines: Sequence[str]) -> dict[int, int]:
    """Where each one ends, by its first line.

    People seldom write a pair of marker comments, but they do write pairs of tags, so a tag needs a further sign.
    """
    spans, opened = {}, dict[str, int]()
    for at, line in enumerate(lines):
        name, closes = _marker(line)
        if closes and name in opened:
            start = opened.pop(name)
            if not name.startswith("<") or _TOOL_TAG.search(name) or _announced(lines, start, at):
                spans[start] = at + 1
        elif name and not closes:
            opened[name] = at
    return spans


def _marker(line: str) -> tuple[str, bool]:
    """The name that pairs it with another, and whether it closes."""
    if tag := _TAG.fullmatch(line):
        return f"<{tag[2].lower()}", bool(tag[1])
    comment = _COMMENT.fullmatch(line)
    words = re.findall(r"[a-z0-9]+", comment[1].lower())[:8] if comment else []
    closes = comment is not None and (comment[1].strip().startswith("/") or not _CLOSES.isdisjoint(words))
    is_marker = not _OPENS.isdisjoint(words[:5])
    names = [word for word in words if word not in _OPENS | _CLOSES | _NOT_A_NAME]
    if not comment or not names or _BY_HAND.intersection(names[:2]):
        return "", False
    return names[0], closes and not is_marker


def _announced(lines: Sequence[str], start: int, end: int) -> bool:
    """Only a comment counts, since a rule may well speak of generated files."""
    opening = lines[start : min(start + _OPENING_LINES, end)]
    return any("<!--" in line and _SAYS_GENERATED.search(line) for line in opening)
