"""Approved lessons, with their examples, gate reports and revisions."""

import os
import time
from dataclasses import asdict
from typing import Any

from morrow_tui.domain import Entry, Example, GateReport, Guard, GuardExample, Lesson, Revision, Status
from morrow_tui.store.transactions import StoreReader, StoreWriter, dumped, loaded

_ENTRY = """SELECT id, rule, applies_when, status, workspace, always, weak, revision, tag, created,
            guards, iif(id IN (SELECT lesson FROM heads), 'fitted', (SELECT state FROM unfitted WHERE lesson = id)),
            topics != '[]', unenforced, overrides,
            iif(instr(guard_examples, '"feedback"'), guard_examples, '[]') FROM lessons"""


def _entry(row: tuple[Any, ...]) -> Entry:
    *named, always, weak, revision, tag, created, guards, head, wide, unenforced, overrides, cases = row
    return Entry(
        *named,
        always=bool(always),
        weak=bool(weak),
        revision=revision,
        tag=tag,
        created=created,
        guards=loaded(guards, tuple[Guard, ...]),
        head=head or "none",
        on_topics=bool(wide),
        unenforced=unenforced,
        overrides=loaded(overrides, tuple[str, ...]),
        excused=tuple(case for case in loaded(cases, list[GuardExample]) if case.is_excused),
    )  # type: ignore[misc]


def entries(connection: StoreReader) -> list[Entry]:
    return [_entry(row) for row in connection.execute(f"{_ENTRY} ORDER BY id")]


def entry(connection: StoreReader, lesson_id: str) -> Entry | None:
    row = connection.execute(f"{_ENTRY} WHERE id = ?", (lesson_id,)).fetchone()
    return _entry(row) if row else None


def get(connection: StoreReader, lesson_id: str) -> Lesson | None:
    found = entry(connection, lesson_id)
    if found is None:
        return None
    correction, guard_examples, topics = connection.execute(
        "SELECT correction, guard_examples, topics FROM lessons WHERE id = ?", (lesson_id,)
    ).fetchone()
    rows = connection.execute(
        "SELECT text, positive, source, held_out, pinned, context FROM examples WHERE lesson = ? ORDER BY position",
        (lesson_id,),
    )
    examples = tuple(
        Example(text, bool(positive), source, bool(held_out), bool(pinned), context)
        for text, positive, source, held_out, pinned, context in rows
    )
    return Lesson(
        found.id,
        correction,
        found.rule,
        found.when,
        found.workspace,
        found.always,
        examples,
        found.guards,
        loaded(guard_examples, tuple[GuardExample, ...]),
        loaded(topics, tuple[str, ...]),
        found.unenforced,
        found.overrides,
    )


def workspaces(connection: StoreReader) -> set[str]:
    """Those that hold a lesson or a draft."""
    return {
        row[0]
        for row in connection.execute("SELECT workspace FROM lessons UNION SELECT workspace FROM drafts")
    }


def report(connection: StoreReader, lesson_id: str) -> GateReport | None:
    row = connection.execute("SELECT body FROM reports WHERE lesson = ?", (lesson_id,)).fetchone()
    return loaded(row[0], GateReport) if row else None


def reports(connection: StoreReader) -> dict[str, GateReport]:
    rows = connection.execute("SELECT lesson, body FROM reports")
    return {lesson_id: loaded(body, GateReport) for lesson_id, body in rows}


def revisions(connection: StoreReader, lesson_id: str) -> list[Revision]:
    """Oldest first."""
    rows = connection.execute(
        "SELECT number, time, cause, body FROM revisions WHERE lesson = ? ORDER BY number", (lesson_id,)
    )
    return [Revision(number, at, cause, loaded(body, Lesson)) for number, at, cause, body in rows]


def put(db: StoreWriter, lesson: Lesson, cause: str) -> int:
    """Save a new revision and return its number. A paused lesson stays paused."""
    before = entry(db, lesson.id)
    number = before.revision + 1 if before else 1
    row = {
        "id": lesson.id,
        "workspace": lesson.workspace,
        "correction": lesson.correction,
        "rule": lesson.rule,
        "applies_when": lesson.when,
        "always": lesson.always,
        "guards": dumped(lesson.guards),
        "guard_examples": dumped(lesson.guard_examples),
        "topics": dumped(lesson.topics),
        "unenforced": lesson.unenforced,
        "overrides": dumped(lesson.overrides),
        "revision": number,
    }
    if before:
        db.table("lessons").update(lesson.id, row)
    else:
        fresh = {"status": "live", "weak": False, "tag": os.urandom(5).hex(), "created": time.time()}
        db.table("lessons").insert(row | fresh)
    put_examples(db, lesson)
    body = dumped(lesson)
    db.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?)", [lesson.id, number, time.time(), cause, body])
    return number


def put_trigger(db: StoreWriter, lesson: Lesson) -> None:
    """Complete the present revision of a lesson that was approved before it had topics or examples."""
    db.execute("UPDATE lessons SET topics = ? WHERE id = ?", [dumped(lesson.topics), lesson.id])
    put_examples(db, lesson)
    (number,) = db.execute("SELECT revision FROM lessons WHERE id = ?", [lesson.id]).fetchone()
    rewrite_revision(db, number, lesson)


def put_examples(db: StoreWriter, lesson: Lesson) -> None:
    db.execute("DELETE FROM examples WHERE lesson = ?", [lesson.id])
    db.table("examples").insert_all(
        {"lesson": lesson.id, "position": at, **asdict(example)} for at, example in enumerate(lesson.examples)
    )


def put_guard_examples(db: StoreWriter, lesson: Lesson) -> None:
    db.execute(
        "UPDATE lessons SET guard_examples = ? WHERE id = ?", [dumped(lesson.guard_examples), lesson.id]
    )


def documents(connection: StoreReader) -> list[tuple[str, str]]:
    """Every revision and report as JSON, after its lesson's id."""
    return connection.execute(
        "SELECT lesson, body FROM revisions UNION ALL SELECT lesson, body FROM reports"
    ).fetchall()


def rewrite_revision(db: StoreWriter, number: int, lesson: Lesson) -> None:
    """For erasures and late triggers: history is otherwise never changed."""
    body = dumped(lesson)
    db.execute("UPDATE revisions SET body = ? WHERE lesson = ? AND number = ?", [body, lesson.id, number])


def put_report(db: StoreWriter, lesson_id: str, gate_report: GateReport) -> None:
    body = dumped(gate_report)
    db.execute("INSERT OR REPLACE INTO reports VALUES (?, ?)", [lesson_id, body])
    db.execute("UPDATE lessons SET weak = ? WHERE id = ?", [gate_report.weak, lesson_id])


def set_status(db: StoreWriter, lesson_id: str, status: Status) -> None:
    db.table("lessons").update(lesson_id, {"status": status})


def delete(db: StoreWriter, lesson_id: str) -> None:
    """Its examples, vectors, head, report and revisions follow by cascade."""
    db.execute("DELETE FROM lessons WHERE id = ?", [lesson_id])


def wanted_calls(connection: StoreReader) -> dict[str, list[GuardExample]]:
    """By id, the calls that each lesson asks for, where it says."""
    rows = connection.execute(
        """SELECT id, guard_examples FROM lessons WHERE instr(guard_examples, '"wanted": true')"""
    )
    return {i: [case for case in loaded(cases, list[GuardExample]) if case.wanted] for i, cases in rows}
