"""The team file: TOML, sorted by id, with one table to a lesson and one item to a line."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import plain_toml
from morrow_tui.common.text import one_line

FILE_NAME = "morrow-lessons.toml"
Table = dict[str, Any]
"""One lesson, under the keys of a pack, with `paused` and `situations`."""

_HEADER = """\
# Lessons for AI assistants, kept current by Morrow. Edit and merge this file like any other.
# A change acts on your machine only after `morrow team accept`.
"""
_FIRST_KEYS = ("rule", "when", "always", "paused", "globs", "commands", "holds", "guards")
_GUARDING = {"globs", "commands", "holds", "guards"}
_REMINDERS = (("command", "commands"), ("write", "globs"))
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_TABLE_START = re.compile(r"^(?:[ \t]*#.*\n)*+[ \t]*\[", re.MULTILINE)
_UNFIT_FOR_LINES = re.compile(r"'''|'\Z|^[<>=|]{7}", re.MULTILINE)
_PREAMBLE = None
_Sections = dict[str | None, str]
"""A file's text, cut into each lesson's part, with its comments, and what stands above the first."""


def parse(text: str, name: str) -> dict[str, Table]:
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError(
            f"{name}, line {line}: a Git conflict is not resolved. Keep the lines that you want."
        )
    if not text.strip():
        raise InputError(f"{name} is empty, which may mean that it was cut short.")
    try:
        tables = tomllib.loads(plain_toml(text))
        digest(tables)
    except TypeError:
        raise InputError(f"{name} is not a valid team file: a date stands without quotes.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a valid team file: {one_line(str(error), 200)}.") from None
    for key, table in tables.items():
        if not isinstance(table, dict) or not (isinstance(table.get("rule"), str) and table["rule"]):
            raise InputError(f"{name} is not a valid team file: {one_line(key, 60)!r} has no `rule`.")
    return {key: plainest(table) for key, table in tables.items()}


def plainest(table: Table) -> Table:
    """One spelling for each meaning: no empty keys, and guards that only remind as `commands` and `globs`."""
    table = {field: value for field, value in table.items() if value}
    if not all(isinstance(table.get(field, []), list) for field in _GUARDING - {"holds"}):
        return table
    guards, effect = [*table.pop("guards", ())], "hold" if table.pop("holds", False) else "remind"
    for kind, field in _REMINDERS:
        if field in table:
            guards.append({"kind": kind, "effect": effect, "patterns": table.pop(field)})
    effects = ["hold", "remind"]
    for kind, field in reversed(_REMINDERS):
        last = guards[-1] if guards and isinstance(guards[-1], dict) else {}
        if (
            last.keys() == {"kind", "effect", "patterns"}
            and last["kind"] == kind
            and last["effect"] in effects
        ):
            effects = [last["effect"]]
            table |= {field: guards.pop()["patterns"], "holds": last["effect"] == "hold"}
    return {field: value for field, value in (table | {"guards": guards}).items() if value}


def render(tables: Mapping[str, Table], before: str = "") -> str:
    """The file that holds these tables. Of the text `before`, all that does not change stays, comments too."""
    return _filled(_sections(before), tables)


def merged_text(base: str, ours: str, theirs: str) -> str:
    """Git's three sides as one. The base is empty where both sides made the file."""
    tables = _merged(
        (base and parse(base, "The base")) or {}, parse(ours, "Our side"), parse(theirs, "Their side")
    )
    before, sections = _sections(base), _sections(ours)
    sections |= {key: text for key, text in _sections(theirs).items() if sections.get(key) == before.get(key)}
    if [*_sections(ours)][1:] == sorted(_sections(ours).keys() - {_PREAMBLE}, key=str):
        sections = dict(sorted(sections.items(), key=lambda pair: pair[0] or ""))
    return _filled(sections, tables)


def keys_among(lines: set[str]) -> set[str]:
    """The lessons that these lines of a file are the headers of."""
    return {key for line in lines for key in _loaded(line) or ()}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def digests(table: Table) -> dict[str, str]:
    return {field: digest(value) for field, value in table.items()}


def _merged(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """Lesson by lesson, and within one key by key. Fails where both sides changed the same thing."""
    result = {}
    for key in {**ours, **theirs}:
        before, mine, other = base.get(key), ours.get(key), theirs.get(key)
        if mine == other or before in (mine, other):
            value = other if mine == before else mine
        elif isinstance(before, dict) and isinstance(mine, dict) and isinstance(other, dict):
            value = _merged(before, mine, other)
        else:
            raise InputError(f"Both sides changed {one_line(key, 60)}.")
        if value is not None:
            result[key] = value
    return result


def _loaded(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return None


def _sections(text: str) -> _Sections:
    """Only the tables that change then go through tomlkit, which keeps comments but is slow on a whole file."""
    text = plain_toml(text)
    starts = [found.start() for found in _TABLE_START.finditer(text)] + [len(text)]
    sections: _Sections = {_PREAMBLE: text[: starts[0]]}
    at = starts[0]
    for end in starts[1:]:
        # What does not parse was cut inside a text or a list, and goes on.
        if keys := _loaded(text[at:end]):
            key = next(iter(keys))
            sections[key], at = sections.get(key, "") + text[at:end], end
    if _loaded(text[: starts[0]]) != {}:
        return {_PREAMBLE: _HEADER}  # Lessons written as dotted keys have no parts of their own.
    return {key: f"{part.strip()}\n" for key, part in sections.items() if part.strip() or key is _PREAMBLE}


def _filled(sections: _Sections, tables: Mapping[str, Table]) -> str:
    order = [key for key in sections if key is not _PREAMBLE and key in tables]
    for key in sorted(tables.keys() - sections.keys()):
        order.insert(next((at for at, other in enumerate(order) if other > key), len(order)), key)
    preamble = sections[_PREAMBLE] if sections[_PREAMBLE].strip() else _HEADER
    return "\n".join([preamble, *(_section(key, tables[key], sections.get(key, "")) for key in order)])


def _section(key: str, table: Table, text: str) -> str:
    written = tomllib.loads(text).get(key, {})
    if written and plainest(written) == table:
        return text
    if all(plainest(written).get(field) == table.get(field) for field in _GUARDING):
        unchanged = {field: written[field] for field in written.keys() & _GUARDING}
        table = {field: table[field] for field in table.keys() - _GUARDING} | unchanged
    import tomlkit

    document: Any = tomlkit.parse(
        text or f"[{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _quoted(key)}]\n"
    )
    for field in written.keys() - table.keys():
        del document[key][field]
    for field in [
        *(field for field in _FIRST_KEYS if field in table),
        *sorted(table.keys() - {*_FIRST_KEYS}),
    ]:
        if written.get(field) != table[field]:
            document[key][field] = _item(table[field], spread=True)
    return f"{tomlkit.dumps(document).strip()}\n"


def _item(value: Any, *, spread: bool = False) -> Any:
    import tomlkit

    if isinstance(value, list):
        array = tomlkit.array()
        if not spread:
            array.extend(map(_item, value))
            return array
        for item in value:
            array.add_line(_item(item), indent="  ")
        array.add_line(indent="")
        return array
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update({key: _item(part) for key, part in value.items()})
        return inline
    if not isinstance(value, str):
        return value
    if value.isprintable():
        return tomlkit.string(value)
    if "\n" in value and value.replace("\n", "").isprintable() and not _UNFIT_FOR_LINES.search(value):
        return tomlkit.value(f"'''\n{value}'''")
    return tomlkit.value(_quoted(value))


def _quoted(text: str) -> str:
    """What cannot be seen is spelt out, so that a reviewer reads all that the file holds."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)
