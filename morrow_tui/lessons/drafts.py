"""Making and editing drafts. Every edit is saved at once, so a draft survives a crash or a quit."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.invisible import visible
from morrow_tui.common.text import canonical, one_line, storable
from morrow_tui.domain import GLOBAL, Draft, Example, Lesson, reminders
from morrow_tui.guards.describing import example_text
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.catalog import not_found
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, drafts, lessons

_FILLER = frozenset(
    "a an and any are as ask asks at be for from i if in is it me my of on or our please that the to we "
    "when whenever with you your always".split()
)


class Drafts:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._scopes = Scopes(runtime)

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
        written: bool = False,
        resume: bool = False,
    ) -> Draft:
        """Save a correction, with no model or encoder. Unless `written`, it waits for `writing.write_draft`.

        With `resume`, an earlier draft of the same correction is added to instead.
        """
        from morrow_tui.guards.deriving import checks_every_reply, with_derived_guards
        from morrow_tui.lessons.writer.synthesis import plain_rewrite

        correction = checked_text(correction, "correction")
        guess = plain_rewrite(correction)
        lesson = Lesson(
            id="",
            correction=correction,
            rule=checked_text(rule or guess.rule, "rule"),
            when=storable(guess.when if when is None else when).strip(),
            workspace=self._scopes.home_for_new(workspace),
            always=guess.always and not (examples or globs or commands) if always is None else always,
            guards=reminders([*map(storable, globs)], [*map(storable, commands)], hold=True),
        )
        lesson = with_derived_guards(lesson)
        if always is None and not (examples or globs or commands) and checks_every_reply(lesson):
            lesson = replace(lesson, always=True)
        positives = {edits.identity(example) for example in examples if example.positive}
        for example in examples:
            if not example.positive and edits.identity(example) in positives:
                raise InputError(
                    f"“{one_line(example.text, 80)}” is both a positive and a negative. Drop one of the two."
                )
        lesson = edits.with_examples(lesson, examples)
        with self._runtime.store.write() as db:
            for earlier in drafts.every(db) if resume else ():
                repeats = canonical(earlier.lesson.correction) == canonical(correction)
                if repeats and earlier.lesson.workspace == lesson.workspace and not earlier.base_revision:
                    return drafts.put(db, replace(earlier, lesson=_added_to(earlier.lesson, lesson, always)))
            lesson = replace(lesson, id=drafts.free_id(db, _slug(correction)))
            audit.record(db, "draft", origin, lesson.id)
            return drafts.put(db, Draft(lesson, origin, written))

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
        from morrow_tui.guards.deriving import with_new_wording

        rule, when = checked_text(rule, "rule"), storable(when).strip()
        return self.edit_lesson(
            draft_id, lambda old: with_new_wording(old, replace(old, rule=rule, when=when))
        )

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

    def add_example(self, draft_id: str, example: Example) -> Draft:
        return self.edit_lesson(draft_id, lambda lesson: edits.with_example(lesson, example))

    def replace_example(self, draft_id: str, old: Example, new: Example | None) -> Draft:
        """Edit, flip, pin or unpin an example, or drop it with None."""
        return self.edit_lesson(draft_id, lambda lesson: edits.with_replaced(lesson, old, new))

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


def _added_to(earlier: Lesson, later: Lesson, always: bool | None) -> Lesson:
    for example in later.examples:
        earlier = edits.with_example(earlier, example)
    triggered = later.examples or not set(later.guards) <= set(earlier.guards)
    return replace(
        earlier,
        always=earlier.always and not triggered if always is None else always,
        guards=tuple(dict.fromkeys(earlier.guards + later.guards)),
    )


def _slug(correction: str) -> str:
    plain = unicodedata.normalize("NFKD", correction[:500]).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall(r"[a-z0-9]+", plain.replace("'", "")) if word not in _FILLER]
    return "-".join(words[:3])[:32].strip("-") or "lesson"
