"""Making accepted changes real in one transaction, and taking them back. Nothing here erases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morrow_tui.common.text import counted
from morrow_tui.domain import Lesson, Status
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import approved_entry
from morrow_tui.lessons.examples import merged
from morrow_tui.projects.team_format import FILE_NAME, digest, digests
from morrow_tui.projects.team_sync import Pairing, my_table
from morrow_tui.projects.team_tables import completed, lesson_of
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, sharing
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.sharing import KEPT_OUT, AgreedState, Choice
from morrow_tui.store.transactions import StoreReader, StoreWriter, dumped, loaded

_ACTION = "import"


@dataclass(frozen=True)
class Accepted:
    applied: int
    undo: str = ""
    """What `Team.undo` takes. It holds tags, numbers and digests, and no text."""
    refused: tuple[str, ...] = ()
    """Those that wait as drafts."""
    paused: int = 0
    """Lessons that have left the file."""
    kept_personal: int = 0
    """The user's earlier lessons, which joining a file does not put in it."""

    @property
    def summary(self) -> str:
        said = [f"Accepted {counted(self.applied, 'change')}."]
        if self.paused:
            said.append(f"Paused, and not erased: {counted(self.paused, 'removed lesson')}.")
        if self.refused:
            said.append(f"Refused by the gates, and kept as drafts: {', '.join(self.refused)}.")
        if self.kept_personal:
            earlier = counted(self.kept_personal, "earlier lesson")
            said.append(f"Left out of the file: your {earlier}. `morrow team add ID` shares one.")
        return " ".join(said)


@dataclass(frozen=True)
class _Before:
    """One lesson as it stood before. A new one stood paused, and outside the file."""

    slot: str
    agreed: AgreedState | None
    revision: int = 0
    status: Status = "paused"
    choice: Choice | None = "removed"
    tag: str = ""
    became: int = 0


@dataclass(frozen=True)
class _Acceptance:
    steps: list[_Before]
    joined: bool
    made_personal: list[str]


def accept(runtime: Runtime, workspace: str, path: Path, shown: Sequence[Pairing], cause: str) -> Accepted:
    """Rules and guards act at once. Their heads are left pending, and their held-out check is their author's."""
    with runtime.store.read() as reader:
        pairings = _as_they_stand(reader, workspace, shown)
        agreements = sharing.agreements(reader, workspace)
        before = {p.lesson_id: _before(reader, p, agreements.get(p.slot)) for p in pairings}
    gated = [p for p in pairings if p.theirs is not None and not (p.mine and p.differences <= {"paused"})]
    accepted = Accepted(0)

    def propose(reader: StoreReader) -> list[Change]:
        return [_change(reader, _lesson(reader, workspace, pairing), _ACTION) for pairing in gated]

    def settle(db: StoreWriter, outcomes: Sequence[Outcome]) -> None:
        nonlocal accepted
        refused, steps, removed = [outcome.id for outcome in outcomes if not outcome.passed], [], 0
        for pairing in pairings:
            entry = lessons.entry(db, pairing.lesson_id)
            if entry is None or entry.id in refused:
                continue
            steps.append(replace(before[entry.id], tag=entry.tag, became=entry.revision))
            if pairing.theirs is None:
                _set_aside(db, pairing, cause)
                removed += 1
            else:
                _agree(db, workspace, pairing, cause)
        joins, earlier = workspace not in sharing.team_files(db), []
        if joins:
            earlier = keep_personal(db, workspace, lambda lesson_id: lesson_id not in before)
            sharing.set_team_file(db, workspace, str(path))
        tags = [entry.tag for entry in lessons.entries(db) if entry.id in earlier]
        undo = dumped(_Acceptance(steps, joins, tags))
        sharing.set_last_acceptance(db, workspace, undo)
        accepted = Accepted(len(steps), undo, tuple(refused), removed, len(earlier))

    _commit(runtime, propose, settle, cause)
    return accepted


def undo(runtime: Runtime, record: str, cause: str) -> int:
    """Returns how many lessons went back. What the user has changed in them since stays changed."""
    acceptance, undone = loaded(record, _Acceptance), 0

    def propose(reader: StoreReader) -> list[Change]:
        ids, changes = {entry.tag: entry.id for entry in lessons.entries(reader)}, []
        for step in acceptance.steps:
            live = lessons.get(reader, ids.get(step.tag, ""))
            if live and 0 < step.revision < step.became:
                content = {
                    revision.number: revision.lesson for revision in lessons.revisions(reader, live.id)
                }
                earlier = merged(content.get(step.became, live), content.get(step.revision, live), live)
                changes.append(_change(reader, earlier, "undo"))
        return changes

    def settle(db: StoreWriter, outcomes: Sequence[Outcome]) -> None:
        nonlocal undone
        refused = {outcome.id for outcome in outcomes if not outcome.passed}
        entries = {entry.tag: entry for entry in lessons.entries(db) if entry.id not in refused}
        steps = [(step, entries[step.tag]) for step in acceptance.steps if step.tag in entries]
        for step, entry in steps:
            _set_status(db, entry.id, step.status, cause)
            sharing.set_choice(db, entry.id, step.choice)
            sharing.drop_agreement_of(db, entry.id)
            was = step.agreed and replace(step.agreed, lesson=None if step.agreed.declined else entry.id)
            sharing.set_agreement(db, entry.workspace, step.slot, was)
            audit.record(db, "undo accept", cause, entry.id)
        for tag in entries.keys() & acceptance.made_personal:
            sharing.set_choice(db, entries[tag].id, None)
        for workspace in {entry.workspace for _, entry in steps}:
            sharing.set_last_acceptance(db, workspace, "")
            if acceptance.joined:
                sharing.drop_team_file(db, workspace)
        undone = len(steps)

    _commit(runtime, propose, settle, cause)
    return undone


def keep_personal(db: StoreWriter, workspace: str, is_meant: Callable[[str], bool]) -> list[str]:
    """Mark lessons and drafts on which the user has made no other choice. Returns their ids."""
    own = [entry.id for entry in lessons.entries(db) if entry.workspace == workspace]
    own += [d.id for d in drafts.every(db) if d.lesson.workspace == workspace and not d.base_revision]
    choices = sharing.choices(db)
    unchosen = [lesson_id for lesson_id in own if is_meant(lesson_id) and lesson_id not in choices]
    for lesson_id in unchosen:
        sharing.set_choice(db, lesson_id, "personal")
    return unchosen


def _commit(
    runtime: Runtime,
    propose: Callable[[StoreReader], list[Change]],
    settle: Callable[[StoreWriter, Sequence[Outcome]], None],
    cause: str,
) -> None:
    approver = Approver(runtime)
    if not approver.commit(propose, cause=cause, heads_later=True, along=settle):
        with runtime.store.write() as db:
            settle(db, ())
        runtime.lessons_changed()
    approver.finish_heads_in_background()


def _change(reader: StoreReader, lesson: Lesson, action: str) -> Change:
    entry, draft = lessons.entry(reader, lesson.id), drafts.get(reader, lesson.id)
    superseded = draft if draft and draft.origin == _ACTION else None
    return Change(lesson, action, entry.revision if entry else 0, superseded, force=True, own_trigger=True)


def _before(reader: StoreReader, pairing: Pairing, agreed: AgreedState | None) -> _Before:
    agreed = agreed and replace(agreed, lesson=None)  # An id is made of the lesson's words.
    entry = lessons.entry(reader, pairing.lesson_id)
    if entry is None:
        return _Before(pairing.slot, agreed)
    return _Before(pairing.slot, agreed, entry.revision, entry.status, sharing.choices(reader).get(entry.id))


def _as_they_stand(reader: StoreReader, workspace: str, shown: Sequence[Pairing]) -> list[Pairing]:
    """Their side as it was shown, the user's as it is now, and an id for each new lesson."""
    agreements, taken, found = sharing.agreements(reader, workspace), set[str](), []
    for pairing in shown:
        agreed = agreements.get(pairing.slot)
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


def _lesson(reader: StoreReader, workspace: str, pairing: Pairing) -> Lesson:
    arrived = lesson_of(pairing.key, pairing.merged, FILE_NAME)
    lesson = completed(arrived, pairing.merged, lessons.get(reader, pairing.lesson_id))
    return replace(lesson, id=pairing.lesson_id, workspace=workspace)


def _agree(db: StoreWriter, workspace: str, pairing: Pairing, cause: str) -> None:
    lesson_id = pairing.lesson_id
    _set_status(db, lesson_id, "paused" if pairing.merged.get("paused") else "live", cause)
    if sharing.choice(db, lesson_id) in KEPT_OUT:
        sharing.set_choice(db, lesson_id, "shared")
    mine = digests(my_table(db, lesson_id) or {})
    if pairing.agreed:
        # An edit that has not been written out yet must still count as one.
        unsent = pairing.my_edits - pairing.their_edits
        mine = {key: value for key, value in mine.items() if key not in unsent}
        mine |= {key: value for key, value in pairing.agreed.mine.items() if key in unsent}
    sharing.drop_agreement_of(db, lesson_id)
    agreement = AgreedState(lesson_id, digests(pairing.theirs or {}), mine)
    sharing.set_agreement(db, workspace, digest(pairing.key), agreement)
    audit.record(db, "accept", cause, lesson_id, "from the team file")


def _set_aside(db: StoreWriter, pairing: Pairing, cause: str) -> None:
    _set_status(db, pairing.lesson_id, "paused", cause)
    sharing.set_choice(db, pairing.lesson_id, "removed")
    sharing.drop_agreement_of(db, pairing.lesson_id)
    audit.record(db, "accept", cause, pairing.lesson_id, "removed from the team file")


def _set_status(db: StoreWriter, lesson_id: str, status: Status, cause: str) -> None:
    if approved_entry(db, lesson_id).status != status:
        lessons.set_status(db, lesson_id, status)
        audit.record(db, "pause" if status == "paused" else "resume", cause, lesson_id)
        bump(db, LESSONS)
