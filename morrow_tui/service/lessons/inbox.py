"""Drafts in bulk: writing all that lack examples, and approving all that are ready."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.domain import Draft
from morrow_tui.service.lessons import approval, catalog, draft_review, draft_writer
from morrow_tui.service.lessons.commit import Outcome
from morrow_tui.service.runtime import Runtime

State = Literal["unwritten", "refused", "ready"]


@dataclass(frozen=True)
class Approval:
    outcomes: Sequence[Outcome]
    held_back: Sequence[str] = ()
    """Drafts with a conflict or a warning that the user should see first."""


def state_of(draft: Draft) -> State:
    if draft.lesson.always:
        return "ready"
    if not draft.written:
        return "unwritten"
    return "refused" if draft.report and not draft.report.passed else "ready"


def write_waiting(
    runtime: Runtime, *, progress: Progress = no_progress, cancel: threading.Event | None = None
) -> dict[str, str]:
    """Write every draft that lacks examples, going on where an earlier run stopped. Returns errors by draft."""
    while True:
        waiting = [d.id for d in catalog.list_drafts(runtime, None) if state_of(d) == "unwritten"]
        # A draft that is discarded meanwhile must not end the queue.
        with suppress(NotFoundError):
            return draft_writer.write_queue(runtime, waiting, progress=progress, cancel=cancel)


def approve_unless_doubtful(
    runtime: Runtime,
    draft_ids: Sequence[str],
    *,
    cause: str,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Approval:
    """Approve drafts whose review nobody has seen, except those whose review has something to say."""
    doubtful = []
    for done, draft_id in enumerate(draft_ids):
        stop_if_cancelled(cancel)
        progress("Looking for conflicts", done, len(draft_ids))
        review = draft_review.review(runtime, draft_id)
        if review.conflicts or review.warnings:
            doubtful.append(draft_id)
    clear = [draft_id for draft_id in draft_ids if draft_id not in doubtful]
    progress("Running the gates", 0, 0)
    return Approval(approval.approve(runtime, clear, cause=cause, progress=progress, cancel=cancel), doubtful)
