"""Turning split rule files into drafts. Doing it again adds only what is new, so an import can be resumed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from morrow_tui.common.settings import DEFAULT_BUDGET
from morrow_tui.connect.hooks.hosts import HOSTS
from morrow_tui.domain import Entry
from morrow_tui.rulefiles import locations, mover
from morrow_tui.rulefiles.discovery import RuleFile
from morrow_tui.rulefiles.splitter import Item, Kind
from morrow_tui.select.injection import compose
from morrow_tui.service.lessons import catalog, draft_editor
from morrow_tui.service.projects import scopes
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import passages

ORIGIN = "rules"


@dataclass(frozen=True)
class PreviewLine:
    """One passage of the preview."""

    file: RuleFile
    item: Item
    lesson: Entry | None = None
    """The lesson or draft that holds it already."""

    @property
    def kind(self) -> Kind:
        if self.lesson:
            return "always" if self.lesson.always else "conditional"
        return self.item.kind

    @property
    def is_new(self) -> bool:
        return self.lesson is None and self.kind != "other"

    def as_kind(self, kind: Kind) -> "PreviewLine":
        return replace(self, item=replace(self.item, kind=kind)) if self.item.fits else self


def preview(runtime: Runtime, files: Sequence[RuleFile]) -> list[PreviewLine]:
    entries = {entry.id: entry for entry in catalog.list_lessons(runtime, None)}
    with runtime.store.read() as connection:
        sources = [source for source in passages.sources(connection) if source.lesson in entries]
    imported = {(entries[s.lesson].workspace, s.path, _flat(s.rule)): entries[s.lesson] for s in sources}
    alike = {_identity(e.workspace, e.rule, e.always, e.when): e for e in entries.values()}

    def known(file: RuleFile, item: Item) -> Entry | None:
        if entry := imported.get((file.workspace, str(file.path), _flat(item.rule))):
            return entry
        return alike.get(_identity_of(file, item)) if item.kind != "other" else None

    return [PreviewLine(file, item, known(file, item)) for file in files for item in file.items]


def save_drafts(runtime: Runtime, rows: Sequence[PreviewLine]) -> dict[str, str]:
    """Make the missing drafts. Returns all these rules' drafts, earlier ones too, each with its subject."""
    made: dict[object, str] = {}
    subjects: dict[str, str] = {}
    for row in (row for row in rows if row.kind != "other"):
        identity = _identity_of(row.file, row.item)
        lesson_id = row.lesson.id if row.lesson else made.get(identity) or _draft(runtime, row)
        made[identity] = lesson_id
        with runtime.store.write() as db:
            passages.link(
                db, passages.Source(lesson_id, str(row.file.path), row.item.rule, row.item.passage.body)
            )
        if row.lesson is None or row.lesson.status == "draft":
            subjects.setdefault(lesson_id, row.item.subject)
    return subjects


def removals(runtime: Runtime, files: Sequence[RuleFile]) -> Iterator[tuple[RuleFile, mover.Removal]]:
    """What moving the approved rules out would do, for each file that holds any."""
    for _, own in groupby(preview(runtime, files), key=lambda row: row.file.path):
        rows = list(own)
        file, imported = rows[0].file, ((row.item.passage, row.lesson.id) for row in rows if row.lesson)
        if removal := mover.plan_removal(runtime, file.document, imported):
            yield file, removal


def hidden_workspaces(runtime: Runtime, files: Sequence[RuleFile]) -> list[str]:
    """A warning for each project that would lose the lessons of a folder above it by getting its own."""
    return [
        f"With lessons of its own, {place} no longer gets those of {outer}."
        for place in dict.fromkeys(file.workspace for file in files)
        if (outer := scopes.would_hide(runtime, place))
    ]


def cautions(runtime: Runtime, file: RuleFile) -> list[str]:
    """Who would go without these rules once they have left the file."""
    found, reader = [], locations.sole_reader(file.names[0])
    if reader in ("", *HOSTS):
        found.append(
            f"Once moved, they reach only assistants connected with `morrow connect {reader or 'HOST'}`."
        )
    else:
        found.append(f"Morrow has no hook for {reader}, which would no longer see them.")
    if file.workspace and not os.path.isabs(file.workspace):
        found.append(
            f"Hooks pick the workspace by folder, so they will not send the lessons of {file.workspace!r}."
        )
    if file.workspace and file.path.name != "CLAUDE.local.md":
        found.append(
            "Whoever shares this file loses them too. `morrow export lessons.json` makes a pack for them."
        )
    if os.path.isabs(file.workspace) and not file.path.is_relative_to(file.workspace):
        found.append(f"The file lies outside {file.workspace}. Other projects that read it lose them.")
    inside = (place for place in runtime.snapshot().workspaces if place.startswith(file.workspace + os.sep))
    if file.workspace and (inner := min(inside, default="")):
        found.append(f"They will not reach {inner}, which is a workspace of its own.")
    if runtime.settings.shadow:
        found.append("Shadow mode is on, so Morrow sends no rules at all.")
    return found + _budget_cautions(runtime, file)


def _budget_cautions(runtime: Runtime, file: RuleFile) -> list[str]:
    reader = locations.sole_reader(file.names[0])
    live = [entry for entry in runtime.snapshot().in_sight(file.workspace) if entry.status == "live"]
    budget = runtime.settings.connection(reader, "generous").budget if reader else DEFAULT_BUDGET
    if too_long := [entry.id for entry in live if compose([entry], budget, tagged=True).left_out]:
        return [f"Too long for the budget of {budget:,} characters, so never sent: {', '.join(too_long)}."]
    if compose([entry for entry in live if entry.always], budget, tagged=True).left_out:
        return [f"The always-on rules alone overfill the budget of {budget:,} characters. Raise it first."]
    return []


def _draft(runtime: Runtime, row: PreviewLine) -> str:
    item, always = row.item, row.kind == "always"
    return draft_editor.create_draft(
        runtime,
        item.correction,
        origin=ORIGIN,
        workspace=row.file.workspace,
        rule=item.rule,
        when="" if always else item.when,
        always=always,
        globs=() if always else item.globs,
        commands=() if always else item.commands,
        written=always,
    ).id


def _identity_of(file: RuleFile, item: Item) -> object:
    return _identity(file.workspace, item.rule, item.kind == "always", item.when)


def _identity(workspace: str, rule: str, always: bool, when: str) -> object:
    """The same words for other files are another rule."""
    return workspace, _flat(rule), "" if always else _flat(when)


def _flat(text: str) -> str:
    return " ".join(text.split())
