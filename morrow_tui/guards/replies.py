"""Checking a reply against one guard."""

import re
from collections.abc import Iterator
from itertools import islice

from morrow_tui.common.text import storable
from morrow_tui.domain import Guard, LengthUnit
from morrow_tui.guards.expressions import compiled

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_MOST_MATCHES = 10_000
_UNITS = {
    "sentences": re.compile(
        r"[^\W\d_](?:[^.!?\n]|[.!?]++(?![\"')*]*(?:\s+[^a-z\s]|\s*$))|(?<=\b[A-Z][rs])\.)*+"
    ),
    "lines": re.compile(r"\S.*"),
    "paragraphs": re.compile(r"\S(?:.|\n(?![ \t]*\n))*+"),
}


def fault_in(reply: str, guard: Guard) -> tuple[str, str] | None:
    """What is wrong, and the offending line if there is one.

    Code is not prose: it neither counts towards a length nor breaks a ban, unless the ban is on code fences.
    """
    reply = storable(reply).strip()
    prose = _CODE.sub(lambda code: "" if code[1] else "code", reply)
    if guard.limit and (length := length_of(prose, guard.unit)) > guard.limit:
        return f"It has {length:,} {guard.unit}, and the limit is {guard.limit:,}.", ""
    if guard.required:
        if not guard.patterns or any(compiled(p).search(reply) for p in (*guard.patterns, *guard.unless)):
            return None
        return f"It lacks {guard.label or guard.patterns[0]}.", ""
    for pattern in guard.patterns:
        text = reply if "```" in pattern else prose
        line = next(offending_lines(text, pattern, guard.unless), None)
        if line is not None:
            return f"It has {guard.label or 'what the rule forbids'}.", line
    return None


def offending_lines(
    text: str, pattern: str, unless: tuple[str, ...], code: str | None = None
) -> Iterator[str]:
    """The lines on which the pattern matches and no exception does. With `code`, a match must begin in that."""
    exceptions, end = [*map(compiled, unless)], -1
    for match in islice(compiled(pattern).finditer(text), _MOST_MATCHES):
        first = match.start() + len(match.group()) - len(match.group().lstrip())
        if match.start() <= end or (code is not None and code[first : first + 1] != text[first : first + 1]):
            continue
        start = text.rfind("\n", 0, first) + 1
        end = text.find("\n", max(start, match.end() - 1)) % (len(text) + 1)
        line = text[start:end]
        if not any(exception.search(line) for exception in exceptions):
            # Of a long line, the part around the match.
            yield line[max(0, match.start() - start - 100) :][:300].strip()


def length_of(text: str, unit: LengthUnit) -> int:
    if unit == "words":
        return sum(any(map(str.isalnum, word)) for word in text.split())
    return len(text) if unit == "characters" else len(_UNITS[unit].findall(text))
