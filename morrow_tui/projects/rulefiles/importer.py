"""Rule files as lessons: imported through the writer, and following their files afterwards."""

import os
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import one_line, words_only
from morrow_tui.common.workspaces import is_within, repository_around
from morrow_tui.domain import CAPTURED, Draft, Entry, Guard, Lesson, reminders, stops_calls
from morrow_tui.guards.catalogue import telling
from morrow_tui.guards.literal import LiteralReading, read_rule
from morrow_tui.guards.phrases import known
from morrow_tui.language import phrasing
from morrow_tui.lessons.drafts import slug_of, with_reading
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.projects.rulefiles.batches import MAX_PIECE_BYTES, Piece, tried, write_in_batches
from morrow_tui.projects.rulefiles.changes import Changes, RuleChange
from morrow_tui.projects.rulefiles.files import (
    Shelf,
    absolute,
    files_at,
    gather,
    stamp_of,
    user_files,
)
from morrow_tui.projects.rulefiles.kinds import Kind
from morrow_tui.projects.rulefiles.survey import Row, Survey, compare, reading_key
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, project_root
from morrow_tui.store import audit, drafts, lessons, passages, sharing
from morrow_tui.store.passages import PassageReading, Source
from morrow_tui.store.transactions import StoreWriter

if TYPE_CHECKING:
    from morrow_tui.lessons.writer.proposal import ProposedLesson
    from morrow_tui.projects.rulefiles.moving import RuleMover

ORIGIN = "rules"
BRIEF = (
    "In place of a correction, here are numbered passages of the user's rule files, under their headings. Give "
    "lessons for those that tell the assistant what to do or to avoid. A description of the project, a list of its "
    'commands or files, or a pointer to a document gives none. Write "rule": "" to keep a passage in its own words. '
    "Do so unless it holds several rules that need different guards, or a rule amid description: then word each, "
    "and lose none. Guard all that can be checked, within what the headings limit it to, and give no holds. Give a "
    "short `when` unless the rule is for every reply."
)
UNTESTED = "The writer's lesson did not pass the gates, so this is the passage read literally."
_ALIKE = 0.4


class RuleFiles(Changes):
    """`survey` reads, `write` makes drafts, `changes` shows them, and `approve` makes them live."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._shelf = Shelf()
        self._notices: dict[str, tuple[object, str]] = {}

    @cached_property
    def moves(self) -> "RuleMover":
        from morrow_tui.projects.rulefiles.moving import RuleMover

        return RuleMover(self._runtime)

    def found(self, folder: str) -> list[Path]:
        """The rule files at the top of the project that a folder is in. Quick: it walks no tree."""
        return files_at(Path(project_root(os.path.realpath(folder)))) if os.path.isabs(folder) else []

    def survey(self, paths: Sequence[str], workspace: str | None = None) -> Survey:
        """Nothing is saved. Without a `workspace`, a project's rules stay in it, and personal ones are global."""
        scopes, places = Scopes(self._runtime), [*map(absolute, paths)]
        for place in places:
            scopes.follow(str(place if place.is_dir() else place.parent))
        # What was imported from there is followed, though it was named by hand or has gone.
        earlier = [s for s in self._sources() if any(_is_at(s.root, place) for place in places)]
        roots = dict.fromkeys(source.root for source in earlier)
        names = [
            name
            for name in dict.fromkeys([*map(str, places), *roots])
            if name not in roots or os.path.isfile(name)
        ]
        files, notes = gather(names, workspace)
        missing = sorted({source.path for source in earlier} - {str(file.path) for file in files})
        if not (files or missing):
            raise InputError(
                f"{places[0]} holds no CLAUDE.md, AGENTS.md, GEMINI.md, .claude/rules, Cursor rules or Copilot "
                "instructions. Name a Markdown file to import that."
            )
        for home in dict.fromkeys(file.workspace for file in files):
            if outer := scopes.would_hide(home):
                notes.append(f"With lessons of its own, {home} no longer gets those of {outer}.")
        found = compare(self._runtime, self._shelf, files, missing)
        return replace(found, notes=[*notes, *found.notes])

    def again(self, survey: Survey) -> Survey:
        """The same files as they were read, beside the lessons as they are now."""
        return replace(compare(self._runtime, self._shelf, survey.files, survey.missing), notes=survey.notes)

    def reopen(self, survey: Survey) -> Survey:
        """Have what was left out, dropped or erased count as new."""
        with self._runtime.store.write() as db:
            for row in survey.rows:
                if not row.lessons:
                    passages.drop_reading(db, row.file.workspace, row.key)
        return self.again(survey)

    def write(
        self,
        survey: Survey,
        *,
        writer: str = "",
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[str]:
        """Save drafts for what is new or edited. Returns why any passage is left, for which it can be called again."""
        model = Teacher(self._runtime).large_writer(writer)
        pieces = self.pieces(survey) if model else []
        self.read_literally(survey, but=pieces)
        return write_in_batches(model, BRIEF, pieces, progress, cancel) if model else []

    def pieces(self, survey: Survey) -> list[Piece]:
        """What a large writer has yet to read: new passages, and those that have only been read literally."""
        found: dict[tuple[str, str], Piece] = {}
        for row in filter(_wants_a_writer, survey.rows):
            file, passage = row.file, row.passage
            scope = f" (only for {file.limit or file.front.description})" * bool(
                file.globs or file.front.description
            )
            heading = " › ".join([file.path.name + scope, *(caption.text for caption in passage.captions)])
            take, give_up = partial(self._take, row), partial(self._give_up, row)
            piece = Piece(row.key, file.workspace, one_line(heading, 600), passage.body, take, give_up)
            found.setdefault((file.workspace, row.key), piece)
        return [*found.values()]

    def read_literally(self, survey: Survey, *, but: Sequence[Piece] = ()) -> None:
        """Save drafts for the new passages and the user's choices, with no model."""
        rows = {
            (row.file.workspace, row.key): row for row in reversed(survey.rows) if row.chosen or row.is_new
        }
        for piece in but:
            rows.pop((piece.workspace, piece.key), None)
        homes = {place: Scopes(self._runtime).home_for_new(place) for place in {place for place, _ in rows}}
        made = [
            (row, [] if row.kind == "other" else [_literal(row, homes[row.file.workspace], row.kind)])
            for row in survey.rows
            if rows.get((row.file.workspace, row.key)) is row
        ]
        if made:
            with self._runtime.store.write() as db:
                for row, own in made:
                    _settle(db, row, own, settled=bool(row.chosen))

    def changes(self, survey: Survey) -> list[RuleChange]:
        """What waits for approval in these files: first what loosens or replaces a rule, then what stops calls."""
        survey = self.again(survey)
        with self._runtime.store.write() as db:
            _follow(db, survey)
        entries, waiting = self._runtime.snapshot().entries, self._catalog.list_drafts(None)
        standing = [source for row in survey.rows if not row.is_left_out for source in row.sources]
        ids = {source.lesson for source in standing}
        # A passage that no writer has read yet may be the edit of one that seems gone.
        unread = {str(row.file.path) for row in survey.rows if row.is_new}
        left = [source for source in survey.gone if source.path not in unread]
        left += [source for row in survey.rows if row.is_left_out for source in row.sources]
        leaving = [*dict.fromkeys(s.lesson for s in left if _would_pause(s, entries) and s.lesson not in ids)]
        back = {s.lesson for s in standing if s.state and entries[s.lesson].status == "paused"}
        found = [RuleChange("pause", self._catalog.get_lesson(i), entries[i]) for i in leaving]
        found += self.of_drafts([d for d in waiting if d.id in ids and d.origin == ORIGIN], leaving)
        found += [RuleChange("resume", self._catalog.get_lesson(i), entries[i]) for i in sorted(back)]
        return sorted(found, key=lambda change: change.only_adds)

    def changed_files(self, place: str) -> list[str]:
        """What to import again: the files, of this project or the user's own, whose lessons no longer match them."""
        in_sight = {entry.id: entry for entry in self._runtime.snapshot().in_sight(place)}
        homes = {
            s.root: in_sight[s.lesson].workspace for s in self._sources() if s.root and s.lesson in in_sight
        }
        edited = {draft.id for draft in self._catalog.list_drafts(None) if draft.origin == ORIGIN}

        def waits(source: Source) -> bool:
            is_back = source.state == "removed" and in_sight[source.lesson].status == "paused"
            return is_back or source.lesson in edited

        def has_changed(survey: Survey) -> bool:
            # With no record of what was left out, all of that would seem new.
            rows = survey.rows if any(row.reading for row in survey.rows) else []
            return (
                any(row.is_new and row.kind != "other" for row in rows)
                or any(_would_pause(source, in_sight) for source in survey.gone)
                or any(waits(s) for row in survey.rows for s in row.sources if s.lesson in in_sight)
            )

        return [root for root, home in homes.items() if has_changed(self.survey([root], home))]

    def notice(self, place: str) -> str:
        """One line if a file has changed since it was imported. While nothing changes, this only looks at stamps."""
        try:
            stamp = (
                self._runtime.changes(),
                [stamp_of(Path(path)) for path in self._runtime.snapshot().rule_files],
            )
            if stamp[1] and self._notices.get(place, (None,))[0] != stamp:
                names = [*dict.fromkeys(os.path.basename(path) for path in self.changed_files(place))]
                said = f"{one_line(', '.join(names), 100)} changed, and its lessons follow once you approve."
                self._notices = {key: kept for key, kept in self._notices.items() if kept[0] == stamp}
                self._notices[place] = (stamp, said if names else "")
            return self._notices.get(place, (None, ""))[1] if stamp[1] else ""
        except (MorrowError, OSError):
            return ""  # A notice is never worth a failed prompt.

    def still_standing(self, lesson_id: str) -> list[str]:
        """A warning for each rule file that holds this lesson, where no pause or erasure can reach it."""
        lesson = self._catalog.get_lesson(lesson_id)
        sources = [source for source in self._sources() if source.lesson == lesson.id]
        project = Path(lesson.workspace if os.path.isabs(lesson.workspace) else os.curdir).absolute()
        paths = [*(Path(source.path) for source in sources), *user_files(), *files_at(project)]
        wordings = [f" {words_only(text)} " for text in (lesson.rule, lesson.correction)]
        warnings = [
            f"The lesson's text may stay in a shared file. {p}" for p in self._runtime.lessons_changed()
        ]
        for file in filter(None, map(self._shelf.get, dict.fromkeys(path.resolve() for path in paths))):
            for passage in file.passages:
                forms = f" {words_only(passage.rule)} {words_only(f'{passage.text} {passage.heading}')} "
                if any(s.mark == passage.mark for s in sources) or any(words in forms for words in wordings):
                    where = f"{file.path}, line {passage.line}"
                    warnings.append(f"This rule still stands in {where}, so assistants read it from there.")
                    break
        return warnings

    def _sources(self) -> list[Source]:
        with self._runtime.store.read() as connection:
            return passages.sources(connection)

    def _take(self, row: Row, proposed: "list[ProposedLesson]", writer: str) -> list[str]:
        made: list[Draft] = []
        if not proposed and _is_a_plain_ban(row):
            made = [_literal(row, Scopes(self._runtime).home_for_new(row.file.workspace), "conditional")]
        if proposed:
            # As for a correction, what the literal reading accounts for is guarded whatever the writer says.
            is_verbatim = len(proposed) == 1 and not proposed[0].rule.strip()
            is_limited = row.file.globs or _past_its_headings(row, read_rule(row.passage.rule))
            said = row.passage.rule if is_verbatim and not is_limited else ""
            home, limits = Scopes(self._runtime).home_for_new(row.file.workspace), _holds_for(row)
            asked = Draft(Lesson("", said, said, workspace=home, guards=limits), ORIGIN)
            made, failures = tried(self._runtime, asked, [_worded(each, row) for each in proposed], writer)
            if failures:
                return failures
        with self._runtime.store.write() as db:
            for draft in made:
                _drop_draft(db, draft.id)
            _settle(db, row, made, settled=True)
        return []

    def _give_up(self, row: Row) -> None:
        draft = _literal(row, Scopes(self._runtime).home_for_new(row.file.workspace), row.guess)
        with self._runtime.store.write() as db:
            _settle(db, row, [replace(draft, notes=(UNTESTED,))], settled=True)


def _settle(db: StoreWriter, row: Row, made: Sequence[Draft], *, settled: bool) -> None:
    """New drafts take the place of the passage's earlier ones. Where it had a live lesson, one becomes its edit."""
    for source in row.sources:
        _drop_draft(db, source.lesson)
    earlier = {source.lesson: source for source in (*row.gone, *row.sources)}
    for draft in made:
        old = _likest(db, draft, earlier.values(), row)
        if old:
            passages.drop_reading(db, row.file.workspace, reading_key(old))
            draft = _as_an_edit(db, draft, earlier.pop(old.lesson))
        else:
            lesson_id = drafts.free_id(db, slug_of(draft.lesson.rule.removeprefix(row.passage.heading)))
            draft = drafts.put(db, replace(draft, lesson=replace(draft.lesson, id=lesson_id)))
            audit.record(db, "draft", ORIGIN, lesson_id)
            if row.file.is_personal:
                sharing.set_choice(db, lesson_id, "personal")
        passages.link(db, row.source_for(draft.id, draft.lesson.rule))
    passages.put_reading(db, row.file.workspace, row.key, PassageReading(bool(made), settled))


def _literal(row: Row, home: str, kind: Kind) -> Draft:
    lesson = Lesson("", row.passage.text, row.passage.rule, row.when, home, guards=_holds_for(row))
    if kind == "always":
        lesson = replace(lesson, when="", always=True, guards=())
    return Draft(with_reading(lesson, _literal_reading(row)), ORIGIN, written=True)


def _holds_for(row: Row) -> tuple[Guard, ...]:
    """Its file says which edits it bears on."""
    return reminders(row.file.globs, (), hold=True)


def _is_at(root: str, place: Path) -> bool:
    """Whether it is that file, or lies in that folder and in no other repository there."""
    if not (root and Path(root).is_relative_to(place)):
        return False
    repository = repository_around(os.path.dirname(root))
    return not repository or is_within(os.path.realpath(place), repository.tree)


def _wants_a_writer(row: Row) -> bool:
    """What the user has paused, reworded, erased or decided is left alone."""
    if row.chosen or row.file.front.manual or not row.passage.fits or (row.reading and row.reading.settled):
        return False
    if len(row.passage.body.encode()) > MAX_PIECE_BYTES:
        return False
    if not row.lessons:
        return not (row.reading and row.reading.gave_lessons)
    imported = {source.rule for source in row.sources}
    return all(lesson.rule in imported and lesson.status != "paused" for lesson in row.lessons)


def _would_pause(source: Source, entries: Mapping[str, Entry]) -> bool:
    """One that the user has resumed since its removal stays."""
    return source.lesson in entries and entries[source.lesson].status == "live" and source.state != "removed"


def _literal_reading(row: Row) -> LiteralReading:
    """Safe where it is wrong: a guess at what the rule bears on holds no call, and a ban that may be limited asks."""
    reading, is_sure = read_rule(row.passage.rule), not row.file.globs
    if row.passage.heading and not any(guard.stops for guard in reading.guards):
        alone = read_rule(row.passage.text)
        if stops_calls(alone.guards):
            reading, is_sure = alone, False
    too_wide = _past_its_headings(row, reading)

    def softened(guard: Guard) -> Guard:
        if guard.effect == "hold":
            return replace(guard, effect="remind")
        is_limited_too = guard.kind == "text" and row.file.globs
        stands = is_limited_too or (is_sure and guard not in too_wide)
        return guard if stands or not stops_calls([guard]) else replace(guard, effect="ask")

    return replace(reading, guards=tuple(map(softened, reading.guards)))


def _past_its_headings(row: Row, reading: LiteralReading) -> list[Guard]:
    """The refusals that take no account of the headings, though these may limit them.

    A heading that only names the subject limits no command. It does say where a piece of text is unwelcome.
    """
    passage, refusing = row.passage, [g for g in reading.guards if g.effect == "deny" and stops_calls([g])]
    if not (passage.above and refusing):
        return []
    subjects = " ".join([known()["subjects"], passage.body, *(guard.label for guard in refusing)])
    names_a_case = not telling(passage.above) <= telling(subjects)
    unheaded = read_rule(passage.body).guards

    def is_for_any_file(guard: Guard) -> bool:
        return guard.kind == "text" and all(glob.startswith("!") for glob in guard.files)

    return [guard for guard in refusing if guard in unheaded and (names_a_case or is_for_any_file(guard))]


def _is_a_plain_ban(row: Row) -> bool:
    """An order that nothing limits is no description, whatever a writer says."""
    reading = _literal_reading(row)
    is_limited = row.passage.above and any(guard.effect == "ask" for guard in reading.guards)
    return reading.is_whole and any(map(phrasing.is_plain_order, row.passage.prose)) and not is_limited


def _worded(proposed: "ProposedLesson", row: Row) -> "ProposedLesson":
    """What the file says of when it applies goes before what the writer says."""
    when = row.when if row.file.globs or row.passage.stated_when else proposed.when
    return proposed.model_copy(update={"rule": proposed.rule.strip() or row.passage.rule, "when": when})


def _likest(db: StoreWriter, draft: Draft, earlier: Collection[Source], row: Row) -> Source | None:
    """The lesson that a draft is the next wording of. Without one, an edit is a pause and a new lesson."""
    own, shares = telling(draft.lesson.rule.removeprefix(row.passage.above)), {}
    for source in {*earlier} & {*passages.sources(db)} if earlier else ():
        other, edit = telling(source.rule.removeprefix(source.above)), drafts.get(db, source.lesson)
        share = 2 * len(own & other) / (len(own) + len(other) or 1)
        is_free = lessons.entry(db, source.lesson) and (edit is None or edit.origin == ORIGIN)
        if is_free and (share >= _ALIKE or source in row.sources):
            shares[source] = share
    return max(sorted(shares), key=shares.__getitem__, default=None)


def _as_an_edit(db: StoreWriter, draft: Draft, old: Source) -> Draft:
    """What the user has added to the live lesson stays in it. An edit that changes nothing is not kept."""
    entry, live = lessons.entry(db, old.lesson), lessons.get(db, old.lesson)
    assert entry and live
    _drop_draft(db, live.id)
    passages.unlink(db, old)
    lesson = replace(
        draft.lesson,
        id=live.id,
        workspace=live.workspace,
        examples=tuple(e for e in live.examples if e.source in ("user", *CAPTURED)),
        guard_examples=(*draft.lesson.guard_examples, *live.excused),
        overrides=live.overrides,
    )
    edit = replace(draft, lesson=lesson, base_revision=entry.revision, report=None)
    acts = [(n.rule, n.always, {g for g in n.guards if g.effect != "remind"}) for n in (lesson, live)]
    return edit if acts[0] == acts[1] else drafts.put(db, edit)


def _drop_draft(db: StoreWriter, lesson_id: str) -> None:
    draft = drafts.get(db, lesson_id)
    if draft and draft.origin == ORIGIN:
        drafts.delete(db, lesson_id)
        if not draft.base_revision:
            audit.forget(db, lesson_id)


def _follow(db: StoreWriter, survey: Survey) -> None:
    """Note where each lesson stands now. A draft whose passage has gone goes too."""
    for source in survey.stale:
        passages.unlink(db, source)
    for source in survey.gone:
        draft = drafts.get(db, source.lesson)
        _drop_draft(db, source.lesson)
        if draft and not draft.base_revision:
            passages.drop_reading(db, draft.lesson.workspace, reading_key(source))
    for row in survey.rows:
        for source in row.sources:
            is_live = any(lesson.status == "live" and lesson.id == source.lesson for lesson in row.lessons)
            now = source._replace(
                path=str(row.file.path), root=str(row.file.names[0]), state="" if is_live else source.state
            )
            if now != source and not row.is_left_out:
                passages.link(db, now)
            if source.path in survey.missing and source.path != now.path:
                passages.unlink(db, source)
