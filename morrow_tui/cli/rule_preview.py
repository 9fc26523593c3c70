"""Showing what was found in rule files and transcripts, and letting the user pick from it by number."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import click

from morrow_tui.cli.shared import say, warn
from morrow_tui.common.text import counted, one_line
from morrow_tui.projects.rulefiles.corrections import Correction
from morrow_tui.projects.rulefiles.discovery import RuleFile
from morrow_tui.projects.rulefiles.importer import PreviewLine
from morrow_tui.projects.rulefiles.splitter import Kind

_TITLES: dict[Kind, str] = {"conditional": "conditional", "always": "always-on", "other": "not a rule"}
_KEYS: dict[str, Kind] = {"c": "conditional", "a": "always", "n": "other"}
_HELP = """Press Enter to go on, or type a letter and numbers, such as `a 3 7-9`:
  c conditional   a always-on   n not a rule   s show in full   q quit"""


def show(files: Sequence[RuleFile], rows: Sequence[PreviewLine]) -> None:
    numbered = enumerate(rows)
    for file in files:
        say(f"{file.path}  [{f'workspace {file.workspace}' if file.workspace else 'global'}]")
        for at, row in islice(numbered, len(file.items)):
            _show_row(at, row)
        for note in file.notes:
            say(f"      {one_line(note)}")
    _show_totals(rows)


def adjusted(rows: Sequence[PreviewLine]) -> list[PreviewLine]:
    """The split, with the user's changes."""
    rows = list(rows)
    if not any(row.lesson is None and row.item.fits for row in rows):
        return rows
    warn(_HELP)
    while answer := click.prompt("Split", default="", show_default=False, err=True).strip().lower():
        key, picked = answer[0], _numbers(answer[1:], len(rows))
        if answer in ("q", "quit"):
            raise click.Abort
        if not picked or key not in (*_KEYS, "s"):
            warn(_HELP)
        elif key == "s":
            for at in picked:
                _show_whole(rows[at])
        else:
            for at in picked:
                rows[at] = rows[at].as_kind(_KEYS[key])
                _show_row(at, rows[at])
            _show_totals(rows)
    return rows


def row_json(row: PreviewLine, failed: Mapping[str, str]) -> dict[str, Any]:
    item, lesson = row.item, row.lesson
    return {
        "file": str(row.file.path),
        "line": item.line,
        "kind": row.kind,
        "rule": item.rule,
        "workspace": row.file.workspace,
        **{key: getattr(item, key) for key in ("when", "globs", "commands") if row.kind == "conditional"},
        "id": lesson and lesson.id,
        "status": lesson and lesson.status,
        "problem": failed.get(lesson.id) if lesson else None,
    }


def show_corrections(offered: Sequence[Correction], total: int) -> None:
    for number, correction in enumerate(offered, 1):
        repeats = f"  ({correction.times} times)" if correction.times > 1 else ""
        place = f"  [{one_line(correction.workspace)}]" if correction.workspace else ""
        say(f"{number:4}  {one_line(correction.text, 300)}{repeats}{place}")
    more = f" Shown: the {len(offered)} most repeated or likeliest." if total > len(offered) else ""
    warn(f"Found {counted(total, 'new correction')}.{more}")


def ask_numbers(question: str, count: int) -> list[int]:
    while True:
        answer = click.prompt(
            f"{question} (1 3 5-8, all, or Enter for none)", "", show_default=False, err=True
        )
        picked = list(range(count)) if answer.strip().lower() == "all" else _numbers(answer, count)
        if picked or not answer.strip():
            return picked
        warn(f"Give numbers from 1 to {count}.")


def _numbers(text: str, count: int) -> list[int]:
    """The positions that `1 3, 5-8` names. None at all if any part is wrong."""
    picked: list[int] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch(r"(\d{1,7})(?:-(\d{1,7}))?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= count:
            return []
        picked += range(int(span[1]) - 1, int(span[2] or span[1]))
    return list(dict.fromkeys(picked))


def _show_row(at: int, row: PreviewLine) -> None:
    more = row.item.rule.count("\n")
    tail = f" (+{counted(more, 'line')})" if more else ""
    tail += f" [{row.lesson.status}]" if row.lesson else "" if row.item.fits else " [cannot be a lesson]"
    room = max(shutil.get_terminal_size((120, 24)).columns - 20 - len(tail), 30)
    say(f"{at + 1:4}  {_TITLES[row.kind]:11}  {one_line(row.item.rule, room)}{tail}")


def _show_whole(row: PreviewLine) -> None:
    item = row.item
    say(f"{row.file.path}, line {item.line}:\n{item.rule}")
    details = {"When": item.when, "Files": ", ".join(item.globs), "Commands": ", ".join(item.commands)}
    for name, value in details.items():
        if value and row.kind == "conditional":
            say(f"{name}: {value}")


def _show_totals(rows: Sequence[PreviewLine]) -> None:
    counts, known = Counter(row.kind for row in rows), sum(row.lesson is not None for row in rows)
    totals = ", ".join(f"{counts[kind]} {title}" for kind, title in _TITLES.items())
    say(f"{totals}." + (f" Imported already: {known}." if known else ""))
