"""Erasing, down to the bytes. Morrow's own copies go; whatever else holds the text goes only once it is shown."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.common.errors import (
    CancelledError,
    EncoderError,
    InputError,
    NotFoundError,
    StoreError,
    is_out_of_memory,
)
from morrow_tui.common.paths import home_dir
from morrow_tui.common.text import canonical, counted, one_line, storable
from morrow_tui.domain import CAPTURED, FROM_BANK, Lesson, StoredFact
from morrow_tui.erasure import copies
from morrow_tui.erasure.copies import Erased
from morrow_tui.erasure.traces import Traces
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.catalog import not_found
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, backups, drafts, lessons
from morrow_tui.store.database import ERASURES, LESSONS, UNSCRUBBED, Store, bump
from morrow_tui.store.lab_tables import LabTables
from morrow_tui.store.transactions import StoreReader, StoreWriter

BLOCKED = (
    "Erased, but another program is reading the store, so the old bytes could not be cleared yet. "
    "Morrow clears them at its next change; `morrow doctor` does it now."
)
_READER_WAIT_SECONDS = 5.0
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass(frozen=True)
class ErasurePreview:
    """What holds the text, beside the lesson or the fact itself."""

    logged: int
    examples: tuple[tuple[str, str], ...]
    """Prompts and calls that Morrow copied into other lessons, each after that lesson's id."""
    turns: tuple[StoredFact, ...]
    """These say other things too."""
    damaged: tuple[Path, ...]
    """Stores that a restore set aside, and that cannot be edited."""
    runs: tuple[int, ...] = ()
    """Runs of the lab whose fixture holds it."""

    def lines(self) -> list[str]:
        said = [f"{counted(self.logged, 'row')} of the activity log"] * bool(self.logged)
        said += [f"an example of {lesson_id}: {one_line(text, 200)}" for lesson_id, text in self.examples]
        said += [f"{_kind(turn)} {turn.id}: {one_line(turn.text)}" for turn in self.turns]
        said += [f"all of the damaged store {path}" for path in self.damaged]
        said += [f"all of run {number} of the lab" for number in self.runs]
        return [f"Also goes: {line}" for line in said]


@dataclass(frozen=True)
class Erasure:
    scrubbed: bool
    """False if a reader kept the old bytes from being cleared."""
    unwritten: tuple[str, ...] = ()
    """Why a team file or a rule block could not be brought up to date, and may still hold the rule."""
    left: tuple[str, ...] = ()
    """What still holds the text, because it holds more besides and the user was not shown it."""


class Eraser:
    """`morrow.eraser`: the only thing that destroys a lesson."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def preview(self, lesson_id: str) -> ErasurePreview:
        """Changes nothing. Show it, and hand it to `erase` if the user agrees."""
        with self._runtime.store.read() as reader:
            versions = _versions(reader, storable(lesson_id))
            erased = _text_of(versions)
            turns = copies.turns_holding(reader, erased.with_examples)
            examples = self._examples_holding(reader, erased, besides=versions[0].id)
        logged = self._runtime.log.count_holding(_traces(versions, with_bank=True).among)
        return ErasurePreview(
            logged,
            examples,
            tuple(turns),
            self._damaged_holding(erased.wording),
            _runs_holding(erased.wording),
        )

    def preview_copies(self, traces: Traces) -> ErasurePreview:
        """What `forget_copies` would take."""
        with self._runtime.store.read() as reader:
            examples = self._examples_holding(reader, Erased(traces, traces))
        return ErasurePreview(self._runtime.log.count_holding(traces.among), examples, (), ())

    def erase(self, lesson_id: str, *, cause: str, shown: ErasurePreview | None = None) -> Erasure:
        """Remove a lesson or a draft, with all that was made from it. Never refused."""
        lesson_id = storable(lesson_id)
        with self._runtime.store.read() as reader:
            _versions(reader, lesson_id)
        agreed = {turn.text for turn in shown.turns} if shown else set()
        with self._runtime.store.write(LESSONS, ERASURES, UNSCRUBBED) as db:
            entry, versions = lessons.entry(db, lesson_id), _versions(db, lesson_id)
            tag, erased = entry.tag if entry else "", _text_of(versions)

            def clear(store: StoreWriter) -> list[StoredFact]:
                """Returns the turns that stay."""
                for same in _same_lesson(store, tag, versions):
                    lessons.delete(store, same)
                    drafts.delete(store, same)
                    audit.forget(store, same)
                copies.forget_examples(store, erased)
                turns = copies.turns_holding(store, erased.with_examples)
                going = [t for t in turns if t.text in agreed or erased.with_examples.is_all_of(t.text)]
                copies.forget_facts(store, going)
                return [turn for turn in turns if turn not in going and erased.with_examples(turn.text)]

            # The other files go before the commit: after a kill in between, the lesson is there to be erased again.
            self._runtime.log.forget(_traces(versions, with_bank=True).among, tag)
            self._in_replaced_stores(clear)
            for path in shown.damaged if shown else ():
                path.unlink(missing_ok=True)
            for number in shown.runs if shown else ():
                _lab().delete(number)
            staying = clear(db)
            audit.record(db, "erase", cause)
        left = [
            f"It is still in {_kind(t)} {t.id}, which `morrow facts erase {t.id}` takes." for t in staying
        ]
        left += [
            f"It is still in run {number} of the lab, which `x` on the app's Lab page deletes."
            for number in _runs_holding(erased.wording)
        ]
        return self.finish(erased.wording, left)

    def forget_copies(self, db: StoreWriter, traces: Traces) -> None:
        """Clear an erased fact out of the places that it was only copied to, before the erasure commits."""

        def clear(replaced: StoreWriter) -> None:
            copies.forget_facts(replaced, copies.facts_stating(replaced, traces))
            copies.forget_examples(replaced, Erased(traces, traces))

        self._runtime.log.forget(traces.among)
        self._in_replaced_stores(clear)
        copies.forget_examples(db, Erased(traces, traces))
        bump(db, ERASURES)

    def finish(self, traces: Traces, left: Sequence[str] = ()) -> Erasure:
        """After the commit: bring the shared files up to date, clear the bytes, and say where the text still is."""
        unwritten = tuple(self._runtime.lessons_changed())
        scrubbed = self.finish_erasures()
        entries = list(self._runtime.snapshot().entries.values())
        ruled = [entries[at].id for at in traces.among([entry.rule for entry in entries])]
        still = [f"It is still in the rule of {lesson_id}." for lesson_id in ruled]
        still += [f"It is still in the damaged store {path}." for path in self._damaged_holding(traces)]
        return Erasure(scrubbed, unwritten, (*left, *still))

    def discard_draft(self, draft_id: str, *, cause: str) -> Erasure:
        """Throw a draft away. If it was an edit, the live lesson stays as it is."""
        with self._runtime.store.write(ERASURES, UNSCRUBBED) as db:
            if drafts.get(db, draft_id) is None:
                raise not_found(draft_id)
            drafts.delete(db, draft_id)
            is_edit = lessons.entry(db, draft_id) is not None
            if not is_edit:
                audit.forget(db, draft_id)
            audit.record(db, "discard", cause, draft_id if is_edit else "")
        return Erasure(self.finish_erasures())

    def finish_erasures(self, *, wait: bool = True) -> bool:
        """Do what an erasure still owes: refit heads that learned from it, clear its bytes. True if none are left."""
        try:
            self._refit_if_possible()
            seconds = _READER_WAIT_SECONDS if wait else 0.0
            scrubbed = [self._runtime.store.scrub(seconds)]
            self._each_replaced(lambda replaced: scrubbed.append(replaced.scrub(seconds)))
            return all(scrubbed)
        except StoreError as error:
            cause = str(error).removesuffix(" Nothing changed.")
            raise StoreError(
                f"An erasure is not finished. {cause} `morrow doctor` then finishes it."
            ) from error

    def _examples_holding(
        self, reader: StoreReader, erased: Erased, besides: str = ""
    ) -> tuple[tuple[str, str], ...]:
        holders = [lessons.get(reader, lesson_id) for lesson_id in copies.lessons_holding(reader, erased)]
        holders += [draft.lesson for draft in drafts.every(reader)]
        found = []
        for lesson in filter(None, holders):
            if lesson.id != besides:
                found += [(lesson.id, e.text) for e in lesson.examples if erased.is_in(e)]
                found += [(lesson.id, e.text or e.path) for e in lesson.guard_examples if erased.is_in(e)]
        return tuple(dict.fromkeys(found))

    def _in_replaced_stores(self, clear: Callable[[StoreWriter], object]) -> None:
        """What a restore set aside loses the erased text, and keeps the rest."""

        def edit(replaced: Store) -> None:
            with replaced.write(UNSCRUBBED) as db:
                clear(db)

        backups.drop_unfinished(self._runtime.store)
        self._each_replaced(edit)

    def _each_replaced(self, act: Callable[[Store], None]) -> None:
        for replaced in backups.replaced(self._runtime.store):
            if not backups.is_damaged(replaced):
                act(replaced)
                with suppress(OSError):
                    Path(f"{replaced.path}.lock").unlink()

    def _damaged_holding(self, traces: Traces) -> tuple[Path, ...]:
        damaged = [store.path for store in backups.replaced(self._runtime.store) if backups.is_damaged(store)]
        contents = [path.read_bytes().replace(b"\0", b"").decode(errors="ignore") for path in damaged]
        return tuple(damaged[at] for at in traces.among_documents(contents))

    def _refit_if_possible(self) -> None:
        """Heads that cannot be refitted now stay marked. They hold none of the erased text."""
        try:
            Approver(self._runtime).finish_outdated_heads()
        except Exception as error:
            if not (isinstance(error, CancelledError | EncoderError | InputError) or is_out_of_memory(error)):
                raise


def _versions(reader: StoreReader, lesson_id: str) -> list[Lesson]:
    found = [revision.lesson for revision in lessons.revisions(reader, lesson_id)]
    if draft := drafts.get(reader, lesson_id):
        found.append(draft.lesson)
    if not found:
        raise not_found(lesson_id)
    return found


def _same_lesson(reader: StoreReader, tag: str, versions: list[Lesson]) -> set[str]:
    """Its id in this store. In an earlier one, that id may have been another lesson's."""
    lesson_id, said = versions[-1].id, {canonical(lesson.correction) for lesson in versions}
    found = {entry.id for entry in lessons.entries(reader) if entry.tag == tag}
    with suppress(NotFoundError):
        if any(canonical(lesson.correction) in said for lesson in _versions(reader, lesson_id)):
            found.add(lesson_id)
    return found


def _text_of(versions: list[Lesson]) -> Erased:
    return Erased(Traces((), _wordings(versions)), _traces(versions, with_bank=False))


def _wordings(versions: list[Lesson]) -> set[str]:
    return {text for lesson in versions for text in (lesson.correction, lesson.rule)}


def _traces(versions: list[Lesson], *, with_bank: bool) -> Traces:
    """A past chat that happens to hold one of the bank's everyday prompts did not give rise to the lesson."""
    examples = {
        e for lesson in versions for e in lesson.examples if with_bank or not e.source.startswith(FROM_BANK)
    }
    passages = [text for example in examples for text in (example.text, example.context)]
    passages += [lesson.when for lesson in versions]
    passages += [
        e.text for lesson in versions for e in lesson.guard_examples if e.source in ("user", *CAPTURED)
    ]
    return Traces(passages, _wordings(versions))


def _lab() -> LabTables:
    return LabTables(home_dir() / "lab.db")


def _runs_holding(traces: Traces) -> tuple[int, ...]:
    """A run keeps its fixture, which may be made of an export. A record that cannot be read holds no erasure up."""
    with suppress(StoreError):
        fixtures = {number: fixture for number, _, _, fixture, *_ in _lab().runs()}
        return tuple(
            n for n, text in fixtures.items() if traces.among([*map(json.loads, _STRING.findall(text))])
        )
    return ()


def _kind(stored: StoredFact) -> str:
    return "the stored turn" if stored.state == "turn" else f"the {stored.state} fact"
