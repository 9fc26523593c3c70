"""Approving many drafts unseen, and the ways out for those that fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.service import approving, catalog, drafting, reviewing, writing
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.records import Draft, Example, Lesson
from morrow_tui.teach.bank_writer import BANK, fitting_situations

Failures = dict[str, str]
"""The reason, by draft."""


@dataclass
class Batch:
    ready: list[str] = field(default_factory=list)
    failed: Failures = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)
    """A sentence for each ready draft that repeats or may contradict an approved lesson."""


def write_batch(
    runtime: Runtime, subjects: Mapping[str, str], *, writer: str = "", progress: Progress = no_progress
) -> Batch:
    """Write the missing examples for these drafts, each given with the subject of its section."""
    if (writer or writing.current_writer(runtime)) != BANK:
        # A model can do what the bank could not.
        for draft_id in subjects:
            if _lacks_examples(catalog.get_draft(runtime, draft_id)):
                drafting.update_draft(runtime, draft_id, lambda draft: replace(draft, written=False))
    batch = Batch(failed=writing.write_queue(runtime, list(subjects), writer=writer, progress=progress))
    for done, draft_id in enumerate(draft_id for draft_id in subjects if draft_id not in batch.failed):
        progress("Reviewing", done, len(subjects))
        draft = _with_subject(runtime, catalog.get_draft(runtime, draft_id), subjects[draft_id])
        if _lacks_examples(draft):
            batch.failed[draft_id] = " ".join(draft.notes) or "It has no examples."
            continue
        review = reviewing.review(runtime, draft_id)
        if review.warnings and draft.writer != BANK:
            batch.failed[draft_id] = " ".join(review.warnings)
        else:
            batch.ready.append(draft_id)
            batch.conflicts += [f"{draft_id}: {c.lesson.id} {c.reason}." for c in review.conflicts[:1]]
    return batch


def approve_batch(
    runtime: Runtime, draft_ids: Sequence[str], *, cause: str, progress: Progress = no_progress
) -> Failures:
    outcomes = approving.approve(runtime, draft_ids, cause=cause, progress=progress)
    return {outcome.draft_id: " ".join(outcome.report.reasons) for outcome in outcomes if not outcome.passed}


def nearest_situations(runtime: Runtime, draft: Draft) -> list[str]:
    return [match.situation.id for match in writing.match_situations(runtime, draft.lesson)[:3]]


def mend(runtime: Runtime, draft_id: str, *, always: bool, situation: str, prompts: Sequence[str]) -> None:
    if always:
        drafting.set_always(runtime, draft_id, True)
    if situation:
        writing.set_situations(runtime, draft_id, [situation])
    for prompt in prompts:
        if any(map(str.isalnum, prompt)):
            drafting.add_example(runtime, draft_id, Example(prompt, True))


def _with_subject(runtime: Runtime, draft: Draft, subject: str) -> Draft:
    """A rule under "Python" applies to writing Python, though its own words may only match something narrower."""
    if not subject or draft.writer != BANK or draft.report or draft.lesson.always:
        return draft
    fitting = fitting_situations(writing.match_situations(runtime, Lesson("", subject, subject)))
    if not fitting or fitting[0] in draft.situations:
        return draft
    return writing.set_situations(runtime, draft.id, [*draft.situations, fitting[0]])


def _lacks_examples(draft: Draft) -> bool:
    return not draft.lesson.always and not draft.lesson.texts(positive=True)
