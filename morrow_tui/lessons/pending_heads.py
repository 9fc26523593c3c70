"""Heads that follow their lessons: the rule and its guards act at once, and the head is fitted afterwards."""

import os
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from morrow_tui.common.errors import EncoderError, StoreError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.domain import GateReport, Lesson
from morrow_tui.lessons.examples import merged
from morrow_tui.lessons.heads.fitter import Fitter
from morrow_tui.lessons.regression import Baseline
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, heads, lessons
from morrow_tui.store.database import LESSONS, UNSCRUBBED
from morrow_tui.store.heads import Pending
from morrow_tui.store.transactions import StoreWriter

if TYPE_CHECKING:
    from filelock import BaseFileLock

NO_BACKGROUND = "MORROW_NO_BACKGROUND"
NO_TRIGGER = "No prompts are a sure fit for it."
_LABEL = "Fitting heads"
_SAVED_TOGETHER = 8
_FEW = 5
_CAUSE = "gates"


class PendingHeads:
    """Fits the heads that approval left for later. Any number of processes may do so at once."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def waiting(self) -> list[Pending]:
        with self._runtime.store.read() as connection:
            return list(heads.pending(connection).values())

    def finish(
        self,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
        only: Collection[str] | None = None,
    ) -> dict[str, GateReport]:
        """A few are saved at a time, so a cancel or a kill loses little. Returns the reports on those fitted here."""
        reports: dict[str, GateReport] = {}
        total = 0

        def left() -> list[Pending]:
            return [each for each in self.waiting() if only is None or each.lesson in only]

        while count := len(left()):
            total = max(total, count)
            progress(_LABEL, total - count, total)
            stop_if_cancelled(cancel)
            with self._lock():
                reports |= self._fit(left()[:_SAVED_TOGETHER], cancel)
        if total:
            progress(_LABEL, total, total)
            self._runtime.lessons_changed()
        return reports

    def finish_if_few(self, workspace: str) -> None:
        """For a caller that is about to select, and expects a lesson that it has just taught to have its head."""
        ids = self._runtime.snapshot().live(workspace).pending
        if 0 < len(ids) <= _FEW and self._runtime.has_encoder():
            # Their rules are told meanwhile, or they act through their guards.
            with suppress(EncoderError, StoreError, OSError):
                self.finish(only=ids)

    def finish_in_background(self) -> bool:
        """Start a process of low priority that outlives this one. False if there is nothing for it to do."""
        from morrow_tui.common.processes import detach

        entries = [entry for entry in self._runtime.snapshot().entries.values() if entry.head == "pending"]
        # A ban works as it is, so it is no reason to fetch the encoder.
        may_fetch = self._runtime.may_download and any(entry.told_always for entry in entries)
        if os.environ.get(NO_BACKGROUND) or not (entries and (may_fetch or self._runtime.has_encoder())):
            return False
        detach("morrow_tui.background", str(self._runtime.store.path))
        return True

    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(f"{self._runtime.store.path}.fitting.lock", mode=0o600)

    def _fit(self, batch: Sequence[Pending], cancel: threading.Event | None) -> dict[str, GateReport]:
        from morrow_tui.lessons.triggers import Triggers

        with self._runtime.store.read() as connection:
            stored = {each: lesson for each in batch if (lesson := lessons.get(connection, each.lesson))}
        triggers, fitter = Triggers(self._runtime), Fitter(self._runtime, cancel=cancel)
        completed = {
            each: triggers.with_sure_trigger(lesson) if each.needs_trigger else lesson
            for each, lesson in stored.items()
        }
        fitter.fit([lesson for lesson in completed.values() if lesson])
        reports = {}
        # A head that had learned from an erased prompt must leave no bytes behind.
        counters = (LESSONS, UNSCRUBBED) if any(each.outdated for each in batch) else (LESSONS,)
        with self._runtime.store.write(*counters) as db:
            if not fitter.suits(db):
                return {}
            baseline, now = Baseline(self._runtime, db, None), heads.pending(db)
            for each, lesson in stored.items():
                if now.get(lesson.id) == each and lessons.get(db, lesson.id) == lesson:
                    reports[lesson.id] = _settle(db, fitter, each, lesson, completed[each])
            baseline.compare(list(stored.values()))
        return reports


def _settle(
    db: StoreWriter, fitter: Fitter, pending: Pending, lesson: Lesson, completed: Lesson | None
) -> GateReport:
    fit = fitter.fit([completed])[lesson.id] if completed else None
    report = fit.report.waived(pending.waived) if fit else GateReport(problem=NO_TRIGGER)
    if before := lessons.report(db, lesson.id):
        report = replace(report, guard_lines=before.guard_lines, unchanged=before.unchanged)
    lessons.put_report(db, lesson.id, report)
    if not (fit and completed and report.passed):
        heads.mark_refused(db, lesson.id)
        audit.record(db, "refuse head", _CAUSE, lesson.id, " ".join(report.reasons))
        return report
    fitter.put(db, lesson.id, fit)
    if completed != lesson:
        lessons.put_trigger(db, completed)
        if edit := drafts.get(db, lesson.id):
            drafts.put(db, replace(edit, lesson=merged(lesson, edit.lesson, completed)))
    audit.record(db, "fit head", _CAUSE, lesson.id, "weak" if report.weak else "")
    return report
