"""Approving many drafts unseen, and the ways out for those that fail."""

from collections.abc import Sequence
from dataclasses import replace

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.service import approving, catalog, drafting, writing
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.records import Draft, Example
from morrow_tui.teach.bank_writer import BANK

Failures = dict[str, str]
"""The reason, by draft."""


def write_batch(
    runtime: Runtime, draft_ids: Sequence[str], *, writer: str = "", progress: Progress = no_progress
) -> tuple[list[str], Failures]:
    """Write the missing examples. Returns the drafts that are ready for the gates, and those that are not."""
    if (writer or writing.current_writer(runtime)) != BANK:
        # A model can do what the bank could not.
        for draft_id in draft_ids:
            if _lacks_examples(catalog.get_draft(runtime, draft_id)):
                drafting.update_draft(runtime, draft_id, lambda draft: replace(draft, written=False))
    failed = writing.write_queue(runtime, draft_ids, writer=writer, progress=progress)
    for draft in (catalog.get_draft(runtime, draft_id) for draft_id in draft_ids):
        if _lacks_examples(draft):
            failed.setdefault(draft.id, " ".join(draft.notes) or "It has no examples.")
    return [draft_id for draft_id in draft_ids if draft_id not in failed], failed


def approve_batch(
    runtime: Runtime, draft_ids: Sequence[str], *, cause: str, progress: Progress = no_progress
) -> Failures:
    outcomes = approving.approve(runtime, draft_ids, cause=cause, progress=progress)
    return {outcome.draft_id: " ".join(outcome.report.reasons) for outcome in outcomes if not outcome.passed}


def nearest_situations(runtime: Runtime, draft: Draft) -> list[str]:
    """Three that it has not tried."""
    ranked = (match.situation.id for match in writing.match_situations(runtime, draft.lesson))
    return [name for name in ranked if name not in draft.situations][:3]


def mend(runtime: Runtime, draft_id: str, *, always: bool, situation: str, prompts: Sequence[str]) -> None:
    if always:
        drafting.set_always(runtime, draft_id, True)
    if situation:
        writing.set_situations(runtime, draft_id, [situation])
    for prompt in prompts:
        if any(map(str.isalnum, prompt)):
            drafting.add_example(runtime, draft_id, Example(prompt, True))


def _lacks_examples(draft: Draft) -> bool:
    return not draft.lesson.always and not draft.lesson.texts(positive=True)
