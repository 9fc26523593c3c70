"""Adding and removing single values in a JSON file's text, so that every other byte stays as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Pointer = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_GAP = re.compile(r"[\s:,]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def without_comments(text: str) -> str:
    """Comments and a byte order mark become spaces, so that positions hold."""
    return _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)


def parsed(text: str) -> Any:
    return json.loads(without_comments(text))


def appended(text: str, pointer: Pointer, value: object, key: str | None = None) -> str:
    """Add to the end of the array at `pointer`, or with a `key` to the object there, in the file's own layout."""
    code = without_comments(text)
    opening = _find(code, pointer)
    members, closing = _members(code, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    label = "" if key is None else f"{json.dumps(key)}: "
    # After any comment on the last member, which belongs to that member.
    at = len(text[:closing].rstrip())
    if "\n" not in code.strip() and parsed(text):
        addition = (" " if members else "") + label + json.dumps(value, ensure_ascii=False)
    else:
        unit = found[1] if (found := re.search(r'^([ \t]+)"', code, re.MULTILINE)) else "  "
        outer = _indent_at(code, opening)
        on_own_line = members and "\n" in code[opening : members[-1].start]
        inner = _indent_at(code, members[-1].start) if on_own_line else outer + unit
        lines = (label + json.dumps(value, indent=unit, ensure_ascii=False)).split("\n")
        addition = "".join(newline + inner + line for line in lines)
        addition += newline + outer if not members and "\n" not in text[at:closing] else ""
    if not members:
        return text[:at] + addition + text[at:]
    last = members[-1].end
    return f"{text[:last]},{text[last:at]}{addition}{text[at:]}"


def removed(text: str, pointer: Pointer) -> str:
    """The reverse of `appended`, for any member."""
    code = without_comments(text)
    opening = _find(code, pointer[:-1])
    members, closing = _members(code, opening)
    member = _member(members, pointer[-1])
    start = len(text[: member.start].rstrip())
    if len(members) == 1 and not (text[opening + 1 : start] + text[member.end : closing]).strip():
        return text[: opening + 1] + text[closing:]
    follows_comment = code[start - 1] == " "
    if follows_comment and not re.match(r",?[ \t]*\r?\n", text[member.end :]):
        start = member.start  # The line break that ends the comment must stay.
    if member != members[-1]:
        comma = code.index(",", member.end)
        return text[:start] + text[member.end : comma] + text[comma + 1 :]
    if len(members) > 1:
        comma = code.index(",", members[-2].end)
        return text[:comma] + text[comma + 1 : start] + text[member.end :]
    return text[:start] + text[member.end :]


def replaced(text: str, pointer: Pointer, value: str) -> str:
    code = without_comments(text)
    start = _find(code, pointer)
    return text[:start] + json.dumps(value, ensure_ascii=False) + text[_DECODER.raw_decode(code, start)[1] :]


def _find(code: str, pointer: Pointer) -> int:
    at = _skip(code, 0)
    for key in pointer:
        at = _member(_members(code, at)[0], key).value
    return at


def _member(members: Sequence[_Member], key: str | int) -> _Member:
    """Of two members with one key, parsers take the last."""
    return next(member for member in reversed(members) if member.key == key)


def _members(code: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or array that opens here, and where it closes. The text is known to be valid."""
    members: list[_Member] = []
    at = opening + 1
    while code[start := _skip(code, at)] not in "]}":
        key, at = _DECODER.raw_decode(code, start) if code[opening] == "{" else (len(members), start)
        value = _skip(code, at)
        at = _DECODER.raw_decode(code, value)[1]
        members.append(_Member(key, start, value, at))
    return members, start


def _skip(code: str, at: int) -> int:
    gap = _GAP.match(code, at)
    return gap.end() if gap else at


def _indent_at(code: str, at: int) -> str:
    if not (start := code.rfind("\n", 0, at) + 1):
        return ""
    line = code[start : at + 1]
    return line[: len(line) - len(line.lstrip(" \t"))]
