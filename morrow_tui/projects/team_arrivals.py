"""Making accepted changes real: through the gates, into the store, and on record as agreed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from morrow_tui.common.progress import Progress
from morrow_tui.domain import Lesson
from morrow_tui.erasure.eraser import Eraser
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import Catalog, approved_entry
from morrow_tui.projects.team_changes import TeamChange
from morrow_tui.projects.team_format import FILE_NAME, digest, digests
from morrow_tui.projects.team_sync import Pairing, my_table
from morrow_tui.projects.team_tables import completed, lesson_of
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, sharing
from morrow_tui.store.database import LESSONS
from morrow_tui.store.sharing import AgreedState
from morrow_tui.store.transactions import StoreReader, StoreWriter

_ACTION = "import"


@dataclass
class Arrivals:
    ids: list[str] = field(default_factory=list)
    told: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def apply(
    runtime: Runtime,
    workspace: str,
    changes: Sequence[TeamChange],
    cause: str,
    progress: Progress,
    cancel: threading.Event | None,
) -> Arrivals:
    with runtime.store.read() as reader:
        pairings = _as_they_stand(reader, workspace, [change.pairing for change in changes])
    present = [pairing for pairing in pairings if pairing.theirs is not None]
    paused_only = [p for p in present if p.mine and p.differences <= {"paused"}]
    gated = [pairing for pairing in present if pairing not in paused_only]
    refused = _through_gates(runtime, workspace, gated, cause, progress, cancel, always=False)
    # A rule file would deliver the rule whatever its examples, and so must this.
    still = _through_gates(runtime, workspace, refused, cause, progress, cancel, always=True)
    if paused_only:
        with runtime.store.write(LESSONS) as db:
            for pairing in paused_only:
                _agree(db, workspace, pairing, cause)
    for pairing in pairings:
        if pairing.theirs is None and pairing.mine:
            _remove(runtime, pairing, cause)
    told = [pairing.lesson_id for pairing in refused if pairing not in still]
    return Arrivals([p.lesson_id for p in present], told, [pairing.lesson_id for pairing in still])


def _as_they_stand(reader: StoreReader, workspace: str, shown: Sequence[Pairing]) -> list[Pairing]:
    """Their side as it was shown, the user's as it is now, and an id for each new lesson."""
    agreements, taken, found = sharing.agreements(reader, workspace), set[str](), []
    for pairing in shown:
        agreed = agreements.get(digest(pairing.key))
        lesson_id = (agreed and agreed.lesson) or pairing.lesson_id
        entry = lessons.entry(reader, lesson_id)
        if not (entry and entry.workspace == workspace):
            lesson_id, agreed = _free_id(reader, pairing.key, workspace, taken), None
        taken.add(lesson_id)
        agreed = agreed if agreed and not agreed.declined else None
        found.append(replace(pairing, lesson_id=lesson_id, mine=my_table(reader, lesson_id), agreed=agreed))
    return found


def _free_id(reader: StoreReader, key: str, workspace: str, taken: set[str]) -> str:
    earlier = drafts.get(reader, key)
    if earlier and (earlier.origin, earlier.lesson.workspace, earlier.base_revision) == (
        _ACTION,
        workspace,
        0,
    ):
        return key  # What the gates refused last time gives way.
    while (free := drafts.free_id(reader, key)) in taken:
        key = free + "-2"
    return free


def _through_gates(
    runtime: Runtime,
    workspace: str,
    pairings: Sequence[Pairing],
    cause: str,
    progress: Progress,
    cancel: threading.Event | None,
    *,
    always: bool,
) -> list[Pairing]:
    """Returns those that were refused. The held-out check is waived: their author has answered it already."""
    by_id = {pairing.lesson_id: pairing for pairing in pairings}

    def propose(reader: StoreReader) -> list[Change]:
        changes = []
        for pairing in pairings:
            entry, draft = lessons.entry(reader, pairing.lesson_id), drafts.get(reader, pairing.lesson_id)
            lesson = _lesson(reader, workspace, pairing)
            lesson = replace(lesson, always=lesson.always or always)
            superseded = draft if draft and draft.origin == _ACTION else None
            changes.append(Change(lesson, _ACTION, entry.revision if entry else 0, superseded, force=True))
        return changes

    def agree(db: StoreWriter, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.passed:
                _agree(db, workspace, by_id[outcome.id], cause)

    outcomes = Approver(runtime).commit(propose, cause=cause, progress=progress, cancel=cancel, along=agree)
    return [by_id[outcome.id] for outcome in outcomes if not outcome.passed]


def _lesson(reader: StoreReader, workspace: str, pairing: Pairing) -> Lesson:
    arrived = lesson_of(pairing.key, pairing.merged, FILE_NAME)
    lesson = completed(arrived, pairing.merged, lessons.get(reader, pairing.lesson_id))
    return replace(lesson, id=pairing.lesson_id, workspace=workspace)


def _agree(db: StoreWriter, workspace: str, pairing: Pairing, cause: str) -> None:
    lesson_id, paused = pairing.lesson_id, bool(pairing.merged.get("paused"))
    if (approved_entry(db, lesson_id).status == "paused") != paused:
        lessons.set_status(db, lesson_id, "paused" if paused else "live")
        audit.record(db, "pause" if paused else "resume", cause, lesson_id)
    if sharing.choice(db, lesson_id) == "personal":
        sharing.set_choice(db, lesson_id, "shared")
    mine = digests(my_table(db, lesson_id) or {})
    if pairing.agreed:
        # An edit that could not be written out yet must still count as one.
        unsent = pairing.my_edits - pairing.their_edits
        mine = {key: value for key, value in mine.items() if key not in unsent}
        mine |= {key: value for key, value in pairing.agreed.mine.items() if key in unsent}
    agreement = AgreedState(lesson_id, digests(pairing.theirs or {}), mine)
    sharing.set_agreement(db, workspace, digest(pairing.key), agreement)
    audit.record(db, "accept", cause, lesson_id, "from the team file")


def _remove(runtime: Runtime, pairing: Pairing, cause: str) -> None:
    if not pairing.my_edits:
        Eraser(runtime).erase(pairing.lesson_id, cause=cause)
        return
    with runtime.store.write() as db:
        sharing.set_choice(db, pairing.lesson_id, "personal")
    Catalog(runtime).set_paused(pairing.lesson_id, True, cause=cause)
