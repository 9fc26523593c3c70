"""Bringing lessons in from rule files, packs and past chats, and writing a pack."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.content import Content

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted
from morrow_tui.domain import Lesson
from morrow_tui.guards.describing import guard_line
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.lessons.packs import ExportFormat
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.discovery import writer_terms
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup.proposition import Proposition, bullets
from morrow_tui.tui.shell import CAUSE, Done
from morrow_tui.tui.text import ACCENT, MUTED, joined, line, lines, plain, short_path
from morrow_tui.tui.wording import scope_words

if TYPE_CHECKING:
    from morrow_tui.projects.rulefiles.survey import Survey

_MOST_CORRECTIONS = 50
_FORMATS: dict[str, ExportFormat] = {".json": "json", ".md": "markdown"}


def rule_files(morrow: Morrow, paths: Sequence[str]) -> Proposition:
    """A first import, or a file that has changed. Nothing is sent to a writer before a yes."""
    files, model = morrow.rule_files, morrow.teacher.large_writer()
    survey = files.survey(paths)
    pieces = files.pieces(survey) if model else []

    def literally(job: Job | None = None) -> Proposition:
        files.read_literally(survey)
        return _rule_changes(morrow, paths, survey, [])

    def by_the_writer(job: Job) -> Proposition:
        return _rule_changes(
            morrow, paths, survey, files.write(survey, progress=job.progress, cancel=job.cancel)
        )

    if not (model and pieces):
        return literally()
    return Proposition(
        f"Have {model.name} read {counted(len(pieces), 'passage')}?",
        f"It finds their rules and writes guards. You see each before it acts. {_terms(morrow, model)}",
        bullets([line(piece.text, MUTED, limit=200) for piece in pieces]),
        "send them",
        by_the_writer,
        choices={"read them here, with no model": literally},
    )


def _rule_changes(
    morrow: Morrow, paths: Sequence[str], survey: "Survey", problems: Sequence[str]
) -> Proposition:
    files = morrow.rule_files
    changes, notes = files.changes(survey), [*survey.notes, *problems]
    new = {row.key for row in survey.rows if row.is_new}
    left_out = [
        line(f"Left out, as no rule: {row.passage.text}", MUTED, limit=140)
        for row in files.survey(paths).rows
        if row.key in new and row.kind == "other"
    ]
    if not changes:
        intro = " ".join(notes) or "These files hold no rule that Morrow lacks."
        return Proposition("Nothing to import", intro, bullets(left_out))

    def accept(job: Job) -> Done:
        done = files.approve(changes, cause=CAUSE)
        return Done(done.summary, undo=partial(files.undo, done.undo, cause=CAUSE) if done.undo else None)

    places = " or ".join(dict.fromkeys(scope_words(change.lesson.workspace) for change in changes))
    shown = [
        lines(plain(first, "bold"), *(plain(text.strip(), MUTED) for text in rest))
        for first, *rest in (change.lines() for change in changes)
    ]
    return Proposition(
        f"Approve {counted(len(changes), 'rule')}?",
        " ".join([f"They apply {places}. No file will change.", *notes]),
        bullets([*shown, *left_out]),
        "approve all",
        accept,
        lambda: files.decline(changes, cause=CAUSE),
        [entry for entry in morrow.snapshot().entries.values() if any(c.id == entry.id for c in changes)],
    )


def _terms(morrow: Morrow, model: ChatModel) -> str:
    return writer_terms(model.name, morrow.settings, hosted=model.hosted, sent="They are sent")


def pack(morrow: Morrow, path: Path, workspace: str) -> Proposition:
    lessons = read_pack(path)

    def accept(job: Job) -> str:
        result = morrow.packs.import_lessons(
            lessons, cause=CAUSE, workspace=workspace, progress=job.progress, cancel=job.cancel
        )
        parts = {
            "live": len(result.outcomes) - len(result.refused),
            "unchanged": len(result.unchanged),
            "refused, and waiting as drafts": len(result.refused),
        }
        return f"Imported: {', '.join(f'{number} {fate}' for fate, number in parts.items() if number) or 'nothing'}."

    intro = f"Those that pass the gates go live, and apply {scope_words(workspace)}."
    items = _listed(lessons)
    return Proposition(
        f"Import {counted(len(lessons), 'lesson')}?", intro, items, "import all", accept, changes=None
    )


def past_corrections(morrow: Morrow, path: Path | None) -> Proposition:
    """Without a path, in the assistants' own transcripts."""
    chats, model, notes = morrow.past_chats, morrow.teacher.large_writer(), list[str]()
    found = chats.find(
        [path] if path else [], widely=bool(model), warn=notes.append, progress=morrow.progress
    )
    found = [each for each in found if model or each.stands_alone][:_MOST_CORRECTIONS]
    if not found:
        return Proposition(
            "Nothing to import", " ".join(["These chats hold no correction that Morrow lacks.", *notes])
        )

    def keep(job: Job) -> Done:
        ids, problems = chats.keep(found, progress=job.progress, cancel=job.cancel)
        return Done(" ".join([f"{counted(len(ids), 'draft')} to review.", *problems]), bool(problems))

    intro = "They become drafts, which you approve or discard."
    if model:
        intro = f"{model.name} reads each with what came before it, and drafts the real ones. {_terms(morrow, model)}"
    items = [
        joined(line(each.text), line(f"{each.times} times" * (each.times > 1), MUTED), by=" · ")
        for each in found
    ]
    return Proposition(
        f"Keep {counted(len(found), 'correction')}?",
        " ".join([intro, *notes]),
        bullets(items),
        "send them" if model else "keep as drafts",
        keep,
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
