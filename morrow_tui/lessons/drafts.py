"""Making and editing drafts. Every edit is saved at once, so a draft survives a crash or a quit."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import canonical, one_line, storable, visible
from morrow_tui.domain import GLOBAL, Draft, Example, Lesson, reminders, reminding_on, stops_calls
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.literal import LiteralReading, read_rule
from morrow_tui.guards.phrases import sample_path
from morrow_tui.language.corrections import has_no_trigger, trigger_of
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.catalog import Catalog, not_found
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, drafts, lessons

_FILLER = frozenset(
    "a an and any are as ask asks at be for from i if in is it me my of on or our please that the to we "
    "when whenever with you your always".split()
)


class Drafts:
    """Saves drafts, and each edit of one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._scopes, self._catalog = Scopes(runtime), Catalog(runtime)

    def create_draft(
        self,
        correction: str,
        *,
        origin: str,
        workspace: str = GLOBAL,
        rule: str = "",
        when: str | None = None,
        always: bool | None = None,
        examples: Sequence[Example] = (),
        globs: Sequence[str] = (),
        commands: Sequence[str] = (),
        occasion: Sequence[str] = (),
        written: bool = False,
        resume: bool = False,
    ) -> Draft:
        """Save a correction with its literal reading. No model or encoder is used.

        Unless `written`, it waits for `Teacher.write_draft`. With `resume`, an earlier draft of the same correction
        is added to instead.
        """
        correction = checked_text(correction, "correction")
        reading, has_trigger = read_rule(rule or correction), bool(examples or globs or commands)
        if always is None and not any(not example.pinned for example in examples) and not (globs or commands):
            guessed = reading.every_reply or (has_no_trigger(correction) and not stops_calls(reading.guards))
        else:
            guessed = bool(always)
        lesson = Lesson(
            id="",
            correction=correction,
            rule=checked_text(rule or correction, "rule"),
            when=storable(trigger_of(correction) if when is None else when).strip(),
            workspace=self._scopes.home_for_new(workspace),
            always=guessed,
            guards=reminders([*map(storable, globs)], [*map(storable, commands)], hold=True),
        )
        lesson = edits.with_examples(with_reading(lesson, reading), checked_sides(examples))
        with self._runtime.store.write() as db:
            for earlier in drafts.every(db) if resume else ():
                repeats = canonical(earlier.lesson.correction) == canonical(correction)
                if repeats and earlier.lesson.workspace == lesson.workspace and not earlier.base_revision:
                    stays_on = earlier.lesson.always and not has_trigger if always is None else always
                    return drafts.put(
                        db, replace(earlier, lesson=_added_to(earlier.lesson, lesson, stays_on))
                    )
            lesson = replace(lesson, id=drafts.free_id(db, slug_of(correction)))
            audit.record(db, "draft", origin, lesson.id)
            return drafts.put(db, Draft(lesson, origin, written, occasion=tuple(occasion)))

    def swap(self, old: Sequence[Draft], new: Sequence[Draft]) -> list[Draft]:
        """Put some drafts in the place of others. A new one with no id gets one."""
        saved = []
        with self._runtime.store.write() as db:
            standing = [draft.id for draft in old if draft.id and drafts.get(db, draft.id)]
            if not standing and any(draft.id for draft in old):
                raise not_found(old[0].id)
            for draft_id in standing:
                drafts.delete(db, draft_id)
                if draft_id not in (draft.id for draft in new) and not lessons.entry(db, draft_id):
                    audit.forget(db, draft_id)
            for draft in new:
                lesson = replace(draft.lesson, id=draft.id or drafts.free_id(db, slug_of(draft.lesson.rule)))
                audit.record(db, "write", draft.writer, lesson.id)
                saved.append(drafts.put(db, replace(draft, lesson=lesson)))
        return saved

    def drop(self, draft_id: str) -> None:
        """For a draft that has only just been made. One that the user discards goes through the `Eraser`."""
        self.swap([self._catalog.get_draft(draft_id)], [])

    def override(self, draft_id: str, tags: Sequence[str]) -> Draft:
        """Have global lessons give way to this one, in its project alone."""
        return self.edit_lesson(
            draft_id, lambda old: replace(old, overrides=tuple(dict.fromkeys((*old.overrides, *tags))))
        )

    def open_for_editing(self, lesson_id: str, *, origin: str) -> Draft:
        """The lesson's pending draft, made from its live content if there is none. The live one goes on working."""
        with self._runtime.store.write() as db:
            if draft := drafts.get(db, lesson_id):
                return draft
            entry, lesson = lessons.entry(db, lesson_id), lessons.get(db, lesson_id)
            if entry is None or lesson is None:
                raise not_found(lesson_id)
            return drafts.put(db, Draft(lesson, origin, written=True, base_revision=entry.revision))

    @contextmanager
    def editing(self, lesson_id: str, *, origin: str) -> Iterator[Draft]:
        """As `open_for_editing`, but a draft made here is dropped again if the edit is refused."""
        with self._runtime.store.read() as connection:
            existed = drafts.get(connection, lesson_id) is not None
        try:
            yield self.open_for_editing(lesson_id, origin=origin)
        except InputError:
            if not existed:
                with self._runtime.store.write() as db:
                    drafts.delete(db, lesson_id)
            raise

    def update_draft(self, draft_id: str, change: Callable[[Draft], Draft]) -> Draft:
        """Apply a change to the draft as it stands now, so that concurrent edits are not lost."""
        with self._runtime.store.write() as db:
            draft = drafts.get(db, draft_id)
            if draft is None:
                raise not_found(draft_id)
            return drafts.put(db, change(draft))

    def edit_lesson(self, draft_id: str, change: Callable[[Lesson], Lesson]) -> Draft:
        return self.update_draft(draft_id, lambda draft: replace(draft, lesson=change(draft.lesson)))

    def set_wording(self, draft_id: str, rule: str, when: str) -> Draft:
        """Guards that were read from the old wording follow the new one. Those that anyone has shaped stay."""
        rule, when = checked_text(rule, "rule"), storable(when).strip()

        def change(old: Lesson) -> Lesson:
            new, read = replace(old, rule=rule, when=when), read_rule(old.rule).guards
            follows = rule != old.rule and {g for g in old.guards if g.stops} == {g for g in read if g.stops}
            return with_reading(new, read_rule(rule), instead_of=old.rule) if follows else new

        return self.edit_lesson(draft_id, change)

    def set_always(self, draft_id: str, always: bool) -> Draft:
        """The draft keeps its examples until approval, so this can be undone."""
        return self.edit_lesson(draft_id, lambda lesson: replace(lesson, always=always))

    def set_patterns(self, draft_id: str, globs: Sequence[str], commands: Sequence[str]) -> Draft:
        files, programs = (
            tuple(storable(p).strip() for p in group if p.strip()) for group in (globs, commands)
        )
        return self.edit_lesson(
            draft_id,
            lambda lesson: replace(
                lesson,
                guards=(*(g for g in lesson.guards if g.stops), *reminders(files, programs, hold=True)),
            ),
        )

    def drop_misplaced(self, draft_id: str) -> Draft:
        """Drop the examples that failed the separation gate."""

        def change(draft: Draft) -> Draft:
            at_fault = (
                {(case.text, case.positive) for case in draft.report.misplaced} if draft.report else set()
            )
            kept = tuple(e for e in draft.lesson.examples if (e.text, e.positive) not in at_fault)
            calls = tuple(
                e for e in draft.lesson.guard_examples if (example_text(e), e.positive) not in at_fault
            )
            return replace(
                draft, lesson=replace(draft.lesson, examples=kept, guard_examples=calls), report=None
            )

        return self.update_draft(draft_id, change)


def checked_text(text: str, name: str) -> str:
    text = visible(storable(text)).strip()
    if not re.search(r"\w", text):
        raise InputError(f"The {name} is empty. Say what the assistant should do, and when.")
    if len(text) > edits.MAX_RULE_CHARACTERS:
        raise InputError(f"The {name} is longer than the limit of {edits.MAX_RULE_CHARACTERS:,} characters.")
    return text


def checked_sides(examples: Sequence[Example]) -> Sequence[Example]:
    positives = {edits.identity(example) for example in map(edits.checked, examples) if example.positive}
    for example in examples:
        if not example.positive and edits.identity(example) in positives:
            text = one_line(example.text, 80)
            raise InputError(f"“{text}” is both a positive and a negative. Drop one of the two.")
    return examples


def with_reading(lesson: Lesson, reading: LiteralReading, *, instead_of: str = "") -> Lesson:
    """`instead_of` is the wording that its present guards were read from."""
    if instead_of:
        lesson = without_reading(lesson, instead_of)
    guards = reading.guards
    if globs := reminding_on(
        lesson.guards, "write"
    ):  # The user, or a rule file, has said which files it is for.
        guards = tuple(guard for guard in guards if guard.stops or guard.kind == "command")
        if any(guard.kind == "text" for guard in guards):
            return _in_files(lesson, replace(reading, guards=guards), globs)
    return replace(
        lesson,
        guards=tuple(dict.fromkeys((*guards, *lesson.guards))),
        guard_examples=tuple(dict.fromkeys((*reading.cases, *lesson.guard_examples))),
        unenforced=reading.unenforced,
    )


def without_reading(lesson: Lesson, wording: str = "") -> Lesson:
    read = read_rule(wording or lesson.rule).guards
    return replace(
        lesson,
        guards=tuple(guard for guard in lesson.guards if guard not in read),
        guard_examples=tuple(e for e in lesson.guard_examples if e.source not in ("derived", "catalogue")),
        unenforced="",
    )


def _in_files(lesson: Lesson, reading: LiteralReading, globs: Sequence[str]) -> Lesson:
    path = sample_path(globs[0])
    guards = (
        replace(guard, files=tuple(globs)) if guard.kind == "text" else guard for guard in reading.guards
    )
    cases = [e for e in reading.cases if e.kind not in ("text", "create")]
    cases += [replace(e, path=path, before=()) for e in reading.cases if e.kind == "text" and e.positive][:1]
    return replace(
        lesson, guards=(*guards, *lesson.guards), guard_examples=tuple(cases), unenforced=reading.unenforced
    )


def _added_to(earlier: Lesson, later: Lesson, always: bool) -> Lesson:
    holds = [guard for guard in later.guards if not guard.stops]
    guards = tuple(dict.fromkeys((*earlier.guards, *holds)))
    return replace(edits.with_examples(earlier, later.examples), always=always, guards=guards)


def slug_of(correction: str) -> str:
    plain = unicodedata.normalize("NFKD", hidden(correction[:500])).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall(r"[a-z0-9]+", plain.replace("'", "")) if word not in _FILLER]
    return "-".join(words[:3])[:32].strip("-") or "lesson"
