"""Comparing a team file with the store, key by key, against the state in which they last agreed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import canonical
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.common.workspaces import is_within, repository_around
from morrow_tui.domain import Lesson
from morrow_tui.lessons.catalog import bare_id
from morrow_tui.projects import team_format
from morrow_tui.projects.team_format import Table, digest, digests
from morrow_tui.projects.team_tables import AS_TYPED, key_for, private_parts, table_of
from morrow_tui.store import audit, lessons, sharing
from morrow_tui.store.sharing import KEPT_OUT, AgreedState
from morrow_tui.store.transactions import StoreReader, StoreWriter

MAX_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Pairing:
    """A table of the file and the user's lesson for it. Either may be missing."""

    key: str
    theirs: Table | None
    lesson_id: str = ""
    mine: Table | None = None
    agreed: AgreedState | None = None
    filed_under: str = ""
    """The digest that the agreement is kept under, where the table has been renamed or has gone."""

    @property
    def slot(self) -> str:
        return self.filed_under or digest(self.key)

    @property
    def their_edits(self) -> set[str]:
        now, before = digests(self.theirs or {}), self.agreed.theirs if self.agreed else {}
        return {field for field in {*now, *before} if now.get(field) != before.get(field)}

    @property
    def my_edits(self) -> set[str]:
        now, before = digests(self.mine or {}), self.agreed.mine if self.agreed else digests(self.mine or {})
        return {field for field in {*now, *before} if now.get(field) != before.get(field)}

    @property
    def differences(self) -> set[str]:
        theirs, mine = self.theirs or {}, self.mine or {}
        return {field for field in {*theirs, *mine} if theirs.get(field) != mine.get(field)}

    @property
    def is_pending(self) -> bool:
        return bool(self.their_edits & self.differences if self.agreed else self.differences)

    @property
    def merged(self) -> Table:
        """Their table, with each edit of mine that does not clash with one of theirs."""
        edits = {field: (self.mine or {}).get(field) for field in self.my_edits - self.their_edits}
        return {field: value for field, value in ((self.theirs or {}) | edits).items() if value}


@dataclass(frozen=True)
class FileComparison:
    document: Document
    tables: dict[str, Table]
    pairings: list[Pairing]
    """One for each table, and one for each shared lesson whose table has gone."""
    unsent: dict[str, Table]
    """Lessons that belong in the file and have never been there, by id."""
    names: dict[str, str]
    """What each of those would be called there."""
    kept_back: set[str]
    """The lessons of which nothing is to be written."""
    withdrawn: list[str]
    """Tables whose lessons the user has erased, moved away or made personal."""
    obsolete: list[str]
    """Agreements with neither a table nor a lesson left."""


def read_team_file(path: Path) -> tuple[Document, dict[str, Table]]:
    repository = repository_around(str(path.parent))
    if repository and not is_within(os.path.realpath(path), repository.tree):
        raise InputError(f"{path} is a link that leads out of its repository, so Morrow leaves it alone.")
    if not os.path.lexists(path):
        raise InputError(f"{path} is missing. Its lessons stay, and `morrow team share` writes it again.")
    document = read_document(path, limit=MAX_BYTES)
    return document, team_format.parse("\n".join(document.bare_lines), str(path))


def compare(reader: StoreReader, workspace: str, path: Path) -> FileComparison:
    document, tables = read_team_file(path)
    own = _own_lessons(reader, workspace)
    mine = {lesson_id: table for lesson_id in own if (table := my_table(reader, lesson_id, own[lesson_id]))}
    agreements, choices = sharing.agreements(reader, workspace), sharing.choices(reader)
    personal = {lesson_id for lesson_id, choice in choices.items() if choice in KEPT_OUT}
    shared = {a.lesson for a in agreements.values() if a.lesson in mine and a.lesson not in personal}
    present = {*map(digest, tables)}
    gone = {slot: a for slot, a in agreements.items() if slot not in present and a.lesson in shared}
    names = {lesson_id: key_for(lesson, bare_id(lesson_id, workspace)) for lesson_id, lesson in own.items()}
    # Two people who imported the same rule file have the same rules already.
    twins = {_wording(table): lesson_id for lesson_id, table in mine.items() if lesson_id not in shared}
    returning = {names[lesson_id]: lesson_id for lesson_id in mine if choices.get(lesson_id) == "removed"}
    pairings: list[Pairing] = []
    withdrawn, paired = [], set()
    for key, table in tables.items():
        agreed, slot = agreements.get(digest(key)), ""
        if agreed is None and (slot := _renamed_from(table, gone)):
            agreed = gone.pop(slot)
        if agreed and agreed.lesson and agreed.lesson in shared:
            pairings.append(Pairing(key, table, agreed.lesson, mine[agreed.lesson], agreed, slot))
        elif agreed and not agreed.declined:
            withdrawn.append(key)
        else:
            twin = twins.get(_wording(table)) or returning.get(key, "")
            twin = "" if twin in paired else twin
            paired.add(twin)
            pairings.append(Pairing(key, table, twin, mine.get(twin), agreed))
    for slot, agreed in gone.items():
        assert agreed.lesson
        key = _key_of(slot, names[agreed.lesson], bare_id(agreed.lesson, workspace))
        pairings.append(Pairing(key, None, agreed.lesson, mine[agreed.lesson], agreed, slot))
    obsolete = [slot for slot, a in agreements.items() if slot not in present and a.lesson not in shared]
    kept_back = personal | withheld(reader, workspace, own).keys()
    taken = kept_back | {pairing.lesson_id for pairing in pairings}
    unsent = {lesson_id: table for lesson_id, table in mine.items() if lesson_id not in taken}
    return FileComparison(document, tables, pairings, unsent, names, kept_back, withdrawn, obsolete)


def withheld(reader: StoreReader, workspace: str, own: dict[str, Lesson] | None = None) -> dict[str, str]:
    """The lessons that would bring something private into a shared file, each with the reason."""
    unconfirmed, choices = sharing.unconfirmed(reader), sharing.choices(reader)
    known = {agreed.lesson: agreed.mine for agreed in sharing.agreements(reader, workspace).values()}
    found = {}
    for lesson_id, lesson in (own or _own_lessons(reader, workspace)).items():
        if lesson_id in unconfirmed and choices.get(lesson_id) not in KEPT_OUT:
            for field, reason in private_parts(lesson, unconfirmed[lesson_id]).items():
                if digests(table_of(lesson, paused=False)).get(field) != known.get(lesson_id, {}).get(field):
                    found[lesson_id] = reason
    return found


def confirm_wording(db: StoreWriter, workspace: str, cause: str) -> None:
    """Starting to share is the user's word on the lessons that there are, though not on a secret or an outburst.

    Once anything is shared, a lesson that waits has been said to wait, so a further file is no word on it.
    """
    if workspace in sharing.team_files(db) or workspace in sharing.rule_blocks(db).values():
        return
    for lesson_id, reason in withheld(db, workspace).items():
        if reason == AS_TYPED:
            audit.record(db, sharing.SHARE, cause, lesson_id)


def my_table(reader: StoreReader, lesson_id: str, lesson: Lesson | None = None) -> Table | None:
    entry, lesson = lessons.entry(reader, lesson_id), lesson or lessons.get(reader, lesson_id)
    if entry is None or lesson is None:
        return None
    with_prompts = sharing.choice(reader, lesson_id) == "shared with prompts"
    return table_of(lesson, paused=entry.status == "paused", with_prompts=with_prompts)


def merge_files(base: Path, ours: Path, theirs: Path) -> None:
    """The result takes the place of `ours`."""
    documents = [read_document(path, limit=MAX_BYTES) for path in (base, ours, theirs)]
    text = team_format.merged_text(*("\n".join(document.bare_lines) for document in documents))
    documents[1].become(documents[1].with_text(text))


def outgoing(found: FileComparison) -> tuple[dict[str, Table], dict[str, AgreedState | None]]:
    """The file with the user's changes in it, and the agreements that then change. Nothing of theirs is undone."""
    tables = {key: table for key, table in found.tables.items() if key not in found.withdrawn}
    changed: dict[str, AgreedState | None] = dict.fromkeys([*found.obsolete, *map(digest, found.withdrawn)])
    for pairing in found.pairings:
        if pairing.theirs is None or pairing.mine is None or (pairing.agreed and pairing.agreed.declined):
            continue
        agreed = pairing.agreed
        if pairing.lesson_id not in found.kept_back and (agreed or not pairing.differences):
            tables[pairing.key], agreed = pairing.merged, _after_sending(pairing)
        if agreed != pairing.agreed or pairing.filed_under:
            changed |= {pairing.slot: None, digest(pairing.key): agreed}
    in_use = {*found.tables, *(pairing.key for pairing in found.pairings)}
    for lesson_id, table in found.unsent.items():
        key = next(name for name in _keys_for(found.names[lesson_id]) if name not in in_use)
        in_use.add(key)
        tables[key], changed[digest(key)] = table, AgreedState(lesson_id, digests(table), digests(table))
    return tables, changed


def send(db: StoreWriter, workspace: str, path: Path) -> None:
    """The file is written first. After a kill in between, both sides hold the same, which needs no accepting."""
    found = compare(db, workspace, path)
    tables, changed = outgoing(found)
    if tables != found.tables:
        write(found.document, tables)
    for key, agreement in changed.items():
        sharing.set_agreement(db, workspace, key, agreement)


def write(document: Document, tables: dict[str, Table]) -> None:
    text = team_format.render(tables, "\n".join(document.bare_lines))
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"{document.path} would be larger than the limit of {MAX_BYTES // 2**20} MB.")
    document.become(document.with_text(text))


def _after_sending(pairing: Pairing) -> AgreedState:
    merged, mine = pairing.merged, pairing.mine or {}
    before = pairing.agreed or AgreedState(pairing.lesson_id)
    same = {
        field
        for field in {*merged, *mine, *before.theirs, *before.mine}
        if merged.get(field) == mine.get(field)
    }
    settled = {field: value for field, value in digests(mine).items() if field in same}
    theirs, own = ({f: d for f, d in side.items() if f not in same} for side in (before.theirs, before.mine))
    return replace(before, theirs=theirs | settled, mine=own | settled)


def _wording(table: Table) -> tuple[str, str]:
    return canonical(table["rule"]), canonical(str(table.get("globs", "")))


def _own_lessons(reader: StoreReader, workspace: str) -> dict[str, Lesson]:
    ids = (entry.id for entry in lessons.entries(reader) if entry.workspace == workspace)
    return {lesson_id: lesson for lesson_id in ids if (lesson := lessons.get(reader, lesson_id))}


def _renamed_from(table: Table, gone: dict[str, AgreedState]) -> str:
    """The agreement of a table that has gone, and that had this one's rule or its examples."""
    now = digests(table) if gone else {}
    for field in ("rule", "positives"):
        for slot, agreed in gone.items():
            if field in now and agreed.theirs.get(field) == now[field]:
                return slot
    return ""


def _keys_for(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def _key_of(slot: str, *stems: str) -> str:
    """The store keeps only a digest of a table's id, which is the lesson's but for a number at the end."""
    stems = (*stems, stems[-1].rpartition("-")[0])
    names = (*stems, *(f"{name}-{number}" for name in stems for number in range(2, 100)))
    return next((name for name in names if digest(name) == slot), stems[0])
