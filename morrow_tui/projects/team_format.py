"""The team file: TOML, sorted by id, with one table to a lesson and one item to a line."""

import hashlib
import json
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line

FILE_NAME = "morrow-lessons.toml"
Table = dict[str, Any]
"""One lesson, under the keys of a pack, with `paused` and `situations`."""

_HEADER = """\
# Lessons for AI assistants, kept current by Morrow. Edit and merge this file like any other.
# A change acts on your machine only after `morrow team accept`. Comments are not kept.
"""
_FIRST_KEYS = ("rule", "when", "always", "paused", "globs", "commands", "holds", "guards")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_UNUSUAL = re.compile(r'[^ -~]|["\\]')
_LIKE_A_MARKER = re.compile(r"^(?:\[|[<>=|](?=[<>=|]{6}))", re.MULTILINE)


def parse(text: str, name: str) -> dict[str, Table]:
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError(
            f"{name}, line {line}: a Git conflict is not resolved. Keep the lines that you want."
        )
    if not text.strip():
        raise InputError(f"{name} is empty, which may mean that it was cut short.")
    try:
        tables = tomllib.loads(text)
        render(tables if all(isinstance(table, dict) for table in tables.values()) else {})
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a valid team file: {one_line(str(error), 200)}.") from None
    for key, table in tables.items():
        if not isinstance(table, dict) or not (isinstance(table.get("rule"), str) and table["rule"]):
            raise InputError(f"{name} is not a valid team file: {one_line(key, 60)!r} has no `rule`.")
    return {key: {field: value for field, value in table.items() if value} for key, table in tables.items()}


def render(tables: Mapping[str, Table]) -> str:
    return _HEADER + "".join(f"\n{header(key)}\n{_body(tables[key])}" for key in sorted(tables))


def header(key: str) -> str:
    return f"[{_key(key)}]"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def digests(table: Table) -> dict[str, str]:
    return {field: digest(value) for field, value in table.items()}


def merged(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """Lesson by lesson, and within one key by key. Fails where both sides changed the same thing."""
    result = {}
    for key in {**ours, **theirs}:
        before, mine, other = base.get(key), ours.get(key), theirs.get(key)
        if mine == other or before in (mine, other):
            value = other if mine == before else mine
        elif isinstance(before, dict) and isinstance(mine, dict) and isinstance(other, dict):
            value = merged(before, mine, other)
        else:
            raise InputError(f"Both sides changed {one_line(key, 60)}.")
        if value is not None:
            result[key] = value
    return result


def _body(table: Table) -> str:
    fields = [*(field for field in _FIRST_KEYS if field in table), *sorted(table.keys() - {*_FIRST_KEYS})]
    return "".join(f"{_key(field)} = {_spread(table[field])}\n" for field in fields)


def _spread(value: object) -> str:
    if isinstance(value, list):
        return "[\n" + "".join(f"  {_inline(item)},\n" for item in value) + "]"
    if isinstance(value, str) and "\n" in value:
        lines = "\n".join(map(_escaped, value.split("\n")))
        # No line of a rule may pass for a table's header, or for one of Git's markers.
        return '"""\n' + _LIKE_A_MARKER.sub(lambda found: f"\\u{ord(found[0]):04x}", lines) + '"""'
    return _inline(value)


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, str):
        return f'"{_escaped(value)}"'
    if isinstance(value, int):
        return json.dumps(value)
    raise ValueError(f"{value} is not text, a whole number, true or false")


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else f'"{_escaped(key)}"'


def _escaped(text: str) -> str:
    """What cannot be seen is spelt out, so that a reviewer reads all that the file holds."""

    def spelt(found: re.Match[str]) -> str:
        if (character := found[0]) in '"\\\n\t':
            return json.dumps(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp"):
            return f"\\u{ord(character):04x}" if ord(character) < 0x10000 else f"\\U{ord(character):08x}"
        return character

    return _UNUSUAL.sub(spelt, text)
