"""Showing what was found in rule files and transcripts, and letting the user pick from it by number."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from morrow_tui.cli.shared import say, warn
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import reminding_on
from morrow_tui.guards.describing import guard_in_full, guards_json
from morrow_tui.projects.rulefiles.kinds import Kind
from morrow_tui.projects.rulefiles.survey import Row, Survey

if TYPE_CHECKING:
    from morrow_tui.projects.rulefiles.chats import Correction

_TITLES: dict[Kind, str] = {"conditional": "conditional", "always": "always-on", "other": "not a rule"}
_KEYS: dict[str, Kind] = {"c": "conditional", "a": "always", "n": "other"}
_HELP = """Press Enter to go on, or type a letter and numbers, such as `a 3 7-9`:
  c conditional   a always-on   n not a rule   s show in full   q quit"""


def show(survey: Survey) -> None:
    file = None
    for at, row in enumerate(survey.rows):
        if row.file is not file:
            file = row.file
            say(f"{file.path}  [{f'workspace {file.workspace}' if file.workspace else 'global'}]")
        _show_row(at, row)
    _show_totals(survey.rows)


def adjusted(survey: Survey) -> Survey:
    """With the user's changes to the split."""
    rows = [*survey.rows]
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
    return replace(survey, rows=rows)


def row_json(row: Row, failed: Mapping[str, str]) -> dict[str, Any]:
    lesson = next(iter(row.lessons), None)
    found: dict[str, Any] = {
        "file": str(row.file.path),
        "line": row.passage.line,
        "kind": row.kind,
        "rule": row.passage.rule,
        "workspace": row.file.workspace,
        "id": lesson and lesson.id,
        "status": lesson and lesson.status,
        "problem": next((failed[each.id] for each in row.lessons if each.id in failed), None),
        "lessons": [{"id": e.id, "rule": e.rule, "status": e.status, **guards_json(e)} for e in row.lessons],
    }
    if row.kind == "conditional":
        guards = lesson.guards if lesson else ()
        found |= {
            "when": lesson.when if lesson else row.when,
            "globs": reminding_on(guards, "write") or row.file.globs,
            "commands": reminding_on(guards, "command"),
        }
    return found


def show_corrections(offered: "Sequence[Correction]", total: int) -> None:
    for number, correction in enumerate(offered, 1):
        repeats = f"  ({correction.times} times)" if correction.times > 1 else ""
        place = f"  [{one_line(correction.workspace)}]" if correction.workspace else ""
        say(f"{number:4}  {one_line(correction.text, 300)}{repeats}{place}")
        if correction.occasion and (correction.rejects or not correction.stands_alone):
            say(f"      after {one_line(correction.occasion[-1], 100)}")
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


def _show_row(at: int, row: Row) -> None:
    more = row.passage.rule.count("\n")
    tail = f" (+{counted(more, 'line')})" if more else ""
    tail += "".join(f" [{status}]" for status in dict.fromkeys(lesson.status for lesson in row.lessons))
    tail += " [cannot be a lesson]" * (not row.passage.fits)
    room = max(shutil.get_terminal_size((120, 24)).columns - 20 - len(tail), 30)
    # A long lead-in would make all the items of its list look the same.
    shown = ": ".join(filter(None, [one_line(row.passage.above, room // 2), row.passage.body]))
    say(f"{at + 1:4}  {_TITLES[row.kind]:11}  {one_line(shown, room)}{tail}")


def _show_whole(row: Row) -> None:
    say(f"{row.file.path}, line {row.passage.line}:\n{row.passage.rule}")
    if row.when and row.kind == "conditional":
        say(f"When: {row.when}")
    for guard in (guard for lesson in row.lessons for guard in lesson.guards):
        say(guard_in_full(guard))


def _show_totals(rows: Sequence[Row]) -> None:
    counts = Counter(row.kind for row in rows)
    known = sum(any(lesson.status != "draft" for lesson in row.lessons) for row in rows)
    totals = ", ".join(f"{counts[kind]} {title}" for kind, title in _TITLES.items())
    say(f"{totals}." + (f" Imported already: {known}." if known else ""))
