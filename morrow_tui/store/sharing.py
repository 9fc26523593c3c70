"""The files that a workspace's lessons are kept in, and what each held when it last agreed with the store."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from morrow_tui.store.transactions import StoreReader, StoreWriter

Choice = Literal["personal", "removed", "shared", "shared with prompts"]
KEPT_OUT = ("personal", "removed")
"""A `removed` lesson came from the file and has left it. It rejoins if its table comes back."""
SHARE = "share"
"""The audit's word for the user's leave to share a lesson as it stands."""


@dataclass(frozen=True)
class AgreedState:
    """One block of a team file and its lesson, as last accepted. It holds digests of each key, and no text."""

    lesson: str | None
    """None once the lesson is erased, or if the user declined the block."""
    theirs: Mapping[str, str] = field(default_factory=dict)
    mine: Mapping[str, str] = field(default_factory=dict)
    declined: bool = False


def team_files(reader: StoreReader) -> dict[str, str]:
    """The path, by workspace."""
    return dict(reader.execute("SELECT workspace, path FROM team_files"))


def set_team_file(db: StoreWriter, workspace: str, path: str) -> None:
    db.execute("INSERT OR REPLACE INTO team_files VALUES (?, ?)", [workspace, path])


def drop_team_file(db: StoreWriter, workspace: str) -> None:
    for table in ("team_files", "team_blocks", "acceptances"):
        db.execute(f"DELETE FROM {table} WHERE workspace = ?", [workspace])


def agreements(reader: StoreReader, workspace: str) -> dict[str, AgreedState]:
    """By the digest of the block's id."""
    rows = reader.execute(
        "SELECT key, lesson, theirs, mine, declined FROM team_blocks WHERE workspace = ?", [workspace]
    )
    return {
        key: AgreedState(lesson, json.loads(theirs), json.loads(mine), bool(declined))
        for key, lesson, theirs, mine, declined in rows
    }


def set_agreement(db: StoreWriter, workspace: str, key: str, agreement: AgreedState | None) -> None:
    db.execute("DELETE FROM team_blocks WHERE workspace = ? AND key = ?", [workspace, key])
    if agreement:
        digests = (json.dumps(agreement.theirs), json.dumps(agreement.mine))
        row = [workspace, key, agreement.declined, agreement.lesson, *digests]
        db.execute("INSERT INTO team_blocks VALUES (?, ?, ?, ?, ?, ?)", row)


def drop_agreement_of(db: StoreWriter, lesson_id: str) -> None:
    """In the workspace that it is in now. One that it has left is still owed the table's withdrawal."""
    db.execute(
        "DELETE FROM team_blocks WHERE lesson = ?1 AND workspace = (SELECT workspace FROM lessons WHERE id = ?1)",
        [lesson_id],
    )


def choices(reader: StoreReader) -> dict[str, Choice]:
    """By lesson, where the user or an import has made one."""
    return dict(reader.execute("SELECT lesson, choice FROM sharing"))


def choice(reader: StoreReader, lesson_id: str) -> Choice:
    row = reader.execute("SELECT choice FROM sharing WHERE lesson = ?", [lesson_id]).fetchone()
    chosen: Choice = row[0] if row else "shared"
    return chosen


def set_choice(db: StoreWriter, lesson_id: str, choice: Choice | None) -> None:
    db.execute("DELETE FROM sharing WHERE lesson = ?", [lesson_id])
    db.execute(
        """INSERT INTO sharing SELECT :id, :choice
           WHERE :choice IS NOT NULL AND :id IN (SELECT id FROM lessons UNION SELECT id FROM drafts)""",
        {"id": lesson_id, "choice": choice},
    )


def unconfirmed(reader: StoreReader) -> dict[str, set[str]]:
    """The lessons that have changed since the user last said to share them, each with its drafts' origins."""
    found: dict[str, set[str]] = {}
    confirmed = set()
    for action, cause, subject in reader.execute(
        """SELECT action, cause, subject FROM audit WHERE kind = 'lesson' AND subject != ''
           AND (action IN ('draft', ?) OR detail LIKE 'revision %') ORDER BY number""",
        [SHARE],
    ):
        origins = found.setdefault(subject, set())
        if action == "draft":
            origins.add(cause)
        if action == SHARE:
            confirmed.add(subject)
        else:
            confirmed.discard(subject)
    return {lesson_id: origins for lesson_id, origins in found.items() if lesson_id not in confirmed}


def last_acceptance(reader: StoreReader, workspace: str) -> str:
    row = reader.execute("SELECT body FROM acceptances WHERE workspace = ?", [workspace]).fetchone()
    return row[0] if row else ""


def set_last_acceptance(db: StoreWriter, workspace: str, body: str) -> None:
    db.execute("INSERT OR REPLACE INTO acceptances VALUES (?, ?)", [workspace, body])


def rule_blocks(reader: StoreReader) -> dict[str, str]:
    """The workspace, by the path of the rule file."""
    return dict(reader.execute("SELECT path, workspace FROM rule_blocks"))


def set_rule_block(db: StoreWriter, path: str, workspace: str | None) -> None:
    db.execute("DELETE FROM rule_blocks WHERE path = ?", [path])
    if workspace is not None:
        db.execute("INSERT INTO rule_blocks VALUES (?, ?)", [path, workspace])


def pack_lessons(reader: StoreReader, path: str) -> dict[str, bool]:
    """The lessons that a pack held when it was last imported, and whether it had each one paused."""
    rows = reader.execute("SELECT lesson, paused FROM pack_lessons WHERE path = ?", [path])
    return {lesson_id: bool(paused) for lesson_id, paused in rows}


def set_pack_lesson(db: StoreWriter, path: str, lesson_id: str, paused: bool | None) -> None:
    db.execute("DELETE FROM pack_lessons WHERE path = ? AND lesson = ?", [path, lesson_id])
    if paused is not None:
        db.execute(
            "INSERT INTO pack_lessons SELECT id, ?, ? FROM lessons WHERE id = ?", [path, paused, lesson_id]
        )
