"""Taking back what a change did to lessons and drafts, whatever the change was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, rule_name
from morrow_tui.domain import Draft, Entry
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.projects.moves import Moves
from morrow_tui.runtime import Runtime
from morrow_tui.store import drafts

_CHANGED = "It has changed again since, so that cannot be undone. Its history has every revision."
_ERASED = "Something has been erased since, and undoing that could bring its text back."


@dataclass(frozen=True)
class Mark:
    """How some lessons and their drafts stood at one moment."""

    entries: Mapping[str, Entry]
    drafts: Mapping[str, Draft]
    erasures: int


class Undoer:
    """`morrow.undoer`: mark before a change and after it, and `undo` goes back from the one to the other."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)

    def mark(self, ids: Collection[str] | None) -> Mark:
        """None stands for every approved lesson, as before an import."""
        snapshot = self._runtime.snapshot()
        with self._runtime.store.read() as connection:
            waiting = {i: draft for i in ids or () if (draft := drafts.get(connection, i))}
        entries = {i: entry for i, entry in snapshot.entries.items() if ids is None or i in ids}
        return Mark(entries, waiting, snapshot.erasures)

    def differs(self, before: Mark, after: Mark) -> bool:
        return bool(_edited_drafts(before, after) or _changed_lessons(before, after))

    def undo(self, before: Mark, after: Mark, *, cause: str) -> str:
        """Returns what it did. A new lesson is paused and not erased, so that a slip of the hand loses nothing."""
        said = [self._restore_draft(draft, before) for draft in _edited_drafts(before, after)]
        changed = _changed_lessons(before, after)
        restored = [self._restore(before.entries.get(entry.id), entry, cause) for entry in changed]
        if len(restored) > 1:
            return f"Took back the change to {counted(len(restored), 'lesson')}. Any that was new is paused."
        return (restored or said)[0]

    def _restore_draft(self, made: Draft, before: Mark) -> str:
        now, earlier = self.mark([made.id]), before.drafts.get(made.id)
        if made.id not in now.drafts:
            return "That draft is gone."
        if earlier is None:
            Drafts(self._runtime).drop(made.id)
            return f"{rule_name(made.lesson.rule)} has no edit waiting any more."
        if now.erasures != before.erasures:
            raise InputError(_ERASED)
        # Running the gates may have added an override, which it will do again.
        if replace(now.drafts[made.id].lesson, overrides=made.lesson.overrides) != made.lesson:
            raise InputError("The draft has changed again since, so that cannot be undone.")
        Drafts(self._runtime).update_draft(made.id, lambda _: earlier)
        return "The draft is back as it was."

    def _restore(self, earlier: Entry | None, made: Entry, cause: str) -> str:
        now = self._runtime.snapshot().entries.get(made.id)
        if now is None or now.tag != made.tag:
            return "That lesson has been erased since."
        if earlier is None:
            self._catalog.set_paused(made.id, True, cause=cause)
            return f"{rule_name(made.rule)} is paused, so it does nothing."
        said = f"{rule_name(earlier.rule)} is back as it was."
        if earlier.revision != made.revision:
            contents = {each.number: each.lesson for each in self._catalog.revisions(made.id)}
            if contents[now.revision] != contents[made.revision]:
                raise InputError(_CHANGED)
            outcome = Approver(self._runtime).roll_back(made.id, earlier.revision, cause=cause)
            if not outcome.passed:
                raise InputError(" ".join(outcome.report.reasons))
        if earlier.workspace != made.workspace:
            Moves(self._runtime).move_lesson(made.id, earlier.workspace, cause=cause)
        if earlier.status != made.status:
            self._catalog.set_paused(made.id, earlier.status == "paused", cause=cause)
            said = f"{rule_name(earlier.rule)} is {earlier.status} again."
        return said


def _edited_drafts(before: Mark, after: Mark) -> Sequence[Draft]:
    """Those that were there before, and new edits of a lesson. A new lesson's draft is discarded, not undone."""
    return [
        draft
        for draft in after.drafts.values()
        if (
            draft.lesson != before.drafts[draft.id].lesson
            if draft.id in before.drafts
            else draft.base_revision
        )
    ]


def _changed_lessons(before: Mark, after: Mark) -> Sequence[Entry]:
    def state(entry: Entry | None) -> object:
        return entry and (entry.tag, entry.revision, entry.status, entry.workspace)

    return [entry for entry in after.entries.values() if state(entry) != state(before.entries.get(entry.id))]
