"""Approving drafts whose sheets nobody has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.domain import Draft
from morrow_tui.lessons.approval import Outcome
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job


@dataclass(frozen=True)
class Approval:
    outcomes: Sequence[Outcome]
    held_back: Sequence[str] = ()
    """Drafts with a conflict that the user should see first."""


def state_of(draft: Draft) -> str:
    if not (draft.written or draft.lesson.always):
        return "unwritten"
    return "refused" if draft.report and not draft.report.passed else "ready"


def approve_unless_doubtful(morrow: Morrow, draft_ids: Sequence[str], cause: str, job: Job) -> Approval:
    doubtful = [i for i in draft_ids if morrow.reviewer.review(i, cancel=job.cancel).conflicts]
    clear = [i for i in draft_ids if i not in doubtful]
    return Approval(
        morrow.teacher.approve(clear, cause=cause, progress=job.progress, cancel=job.cancel), doubtful
    )
