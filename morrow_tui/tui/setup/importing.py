"""Bringing lessons in from rule files, packs and past chats, and writing a pack."""

import os
from collections.abc import Sequence
from pathlib import Path

from textual.content import Content

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted
from morrow_tui.domain import Lesson
from morrow_tui.guards.describing import guard_line
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.lessons.packs import ExportFormat
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.scoping import scope_words
from morrow_tui.tui.setup.proposition import Proposition, bullets
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import ACCENT, MUTED, joined, line, lines, short_path

_MOST_CORRECTIONS = 50
_FORMATS: dict[str, ExportFormat] = {".json": "json", ".md": "markdown"}


def rule_files(morrow: Morrow, paths: Sequence[Path]) -> Proposition:
    files = morrow.rule_files
    survey = files.survey([str(path) for path in paths])
    problems = files.write(survey, progress=morrow.progress)
    changes = files.changes(survey)
    if not changes:
        return Proposition(
            "Nothing to import", " ".join(problems) or "These files hold no rule that Morrow lacks."
        )

    def accept(job: Job) -> str:
        done = files.approve(changes, cause=CAUSE)
        morrow.approver.finish_heads_in_background()
        return done.summary

    intro = f"They apply {scope_words(changes[0].lesson.workspace)}. No file will change."
    items = bullets([lines(*map(line, change.lines())) for change in changes])
    title = f"Import {counted(len(changes), 'rule')}?"
    return Proposition(title, " ".join([intro, *problems]), items, "Import all", accept)


def pack(morrow: Morrow, path: Path, workspace: str) -> Proposition:
    lessons = read_pack(path)

    def accept(job: Job) -> str:
        result = morrow.packs.import_lessons(
            lessons, cause=CAUSE, workspace=workspace, progress=job.progress, cancel=job.cancel
        )
        parts = {
            "live": len(result.outcomes) - len(result.refused),
            "unchanged": len(result.unchanged),
            "refused, and waiting in the Inbox": len(result.refused),
        }
        return f"Imported: {', '.join(f'{number} {fate}' for fate, number in parts.items() if number) or 'nothing'}."

    intro = f"Those that pass the gates go live, and apply {scope_words(workspace)}."
    items = _listed(lessons)
    return Proposition(f"Import {counted(len(lessons), 'lesson')}?", intro, items, "Import all", accept)


def past_corrections(morrow: Morrow, path: Path) -> Proposition:
    found = morrow.past_chats.find([path], progress=morrow.progress)[:_MOST_CORRECTIONS]
    if not found:
        return Proposition("Nothing to import", "These chats hold no correction that Morrow lacks.")
    items = [
        joined(line(each.text), line(f"{each.times} times" * (each.times > 1), MUTED), by=" · ")
        for each in found
    ]
    return Proposition(
        f"Keep {counted(len(found), 'correction')}?",
        "They wait in the Inbox as drafts, where you approve or discard each.",
        bullets(items),
        "Keep as drafts",
        lambda job: f"{counted(len(morrow.past_chats.keep(found)[0]), 'draft')} in the Inbox.",
    )


def export(morrow: Morrow, path: Path, workspace: str) -> str:
    if os.path.lexists(path):
        raise InputError(f"{short_path(path)} exists already. Pick another name.")
    morrow.packs.export_to_file(path, workspace, _FORMATS.get(path.suffix.lower(), "jsonl"))
    return f"Wrote the lessons to {short_path(path)}."


def _listed(lessons: Sequence[Lesson]) -> list[tuple[Content, Content]]:
    """Those that stop something come first. A file stopped nothing, so the user must see that before saying yes."""
    stops = [[guard_line(g) for g in lesson.guards if g.effect in ("ask", "deny")] for lesson in lessons]
    ordered = sorted(zip(lessons, stops, strict=True), key=lambda pair: not pair[1])
    return bullets(
        [lines(line(lesson.rule), *(line(act, ACCENT) for act in acts)) for lesson, acts in ordered]
    )
