"""Approving many drafts unseen, and the ways out for those that fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import Draft, Example, Lesson
from morrow_tui.rulefiles.subjects import languages_in
from morrow_tui.service.lessons import approval, catalog, draft_editor, draft_review, draft_writer
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.bank.matching import BANK

_SURE_FIT = 0.3
"""Above the bank's own floor, which is for a draft that the user reads before approving."""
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
    if (writer or draft_writer.current_writer(runtime)) != BANK:
        # A model may do what the bank could not.
        for draft_id in subjects:
            if catalog.get_draft(runtime, draft_id).writer == BANK:
                draft_writer.set_situations(runtime, draft_id, [])
                draft_editor.update_draft(runtime, draft_id, lambda draft: replace(draft, written=False))
    batch = Batch(failed=draft_writer.write_queue(runtime, list(subjects), writer=writer, progress=progress))
    situation_of = cache(partial(_situation_of, runtime))
    for done, draft_id in enumerate([draft_id for draft_id in subjects if draft_id not in batch.failed]):
        progress("Reviewing", done, len(subjects))
        draft = catalog.get_draft(runtime, draft_id)
        problem = (
            _fit_to_bank(runtime, draft, situation_of(subjects[draft_id])) if draft.writer == BANK else ""
        )
        review = draft_review.review(runtime, draft_id)
        if problem or (review.warnings and draft.writer != BANK):
            batch.failed[draft_id] = problem or " ".join(review.warnings)
        else:
            batch.ready.append(draft_id)
            batch.conflicts += [f"{draft_id}: {c.lesson.id} {c.reason}." for c in review.conflicts[:1]]
    return batch


def approve_batch(
    runtime: Runtime, draft_ids: Sequence[str], *, cause: str, progress: Progress = no_progress
) -> Failures:
    outcomes = approval.approve(runtime, draft_ids, cause=cause, progress=progress)
    return {outcome.draft_id: " ".join(outcome.report.reasons) for outcome in outcomes if not outcome.passed}


def nearest_situations(runtime: Runtime, draft: Draft) -> list[str]:
    return [match.situation.id for match in draft_writer.match_situations(runtime, draft.lesson)[:3]]


def mend(runtime: Runtime, draft_id: str, *, always: bool, situation: str, prompts: Sequence[str]) -> None:
    if always:
        draft_editor.set_always(runtime, draft_id, True)
    if situation or prompts:
        # Either takes the place of the situations that did not fit.
        draft_writer.set_situations(runtime, draft_id, [situation] if situation else [])
    for prompt in prompts:
        if any(map(str.isalnum, prompt)):
            draft_editor.add_example(runtime, draft_id, Example(prompt, True))


def _fit_to_bank(runtime: Runtime, draft: Draft, of_section: str) -> str:
    """Add the situation that its section is about. Returns why the user should look, if nothing fits well.

    A rule under "Python" applies to writing Python, though its own words may only match something narrower.
    """
    if draft.lesson.always or draft.report:
        return ""
    if of_section:
        draft_writer.set_situations(runtime, draft.id, list(dict.fromkeys([*draft.situations, of_section])))
        return ""
    has_own_examples = any(not example.source.startswith(BANK) for example in draft.lesson.examples)
    if has_own_examples or (
        draft.situations and draft_writer.match_situations(runtime, draft.lesson)[0].fit >= _SURE_FIT
    ):
        return ""
    return "No situation in the bank is a sure fit. Check its examples, or give it some."


def _situation_of(runtime: Runtime, subject: str) -> str:
    if not subject:
        return ""
    wording = next((f"writing {name} code" for name in reversed(languages_in(subject))), subject)
    best = draft_writer.match_situations(runtime, Lesson("", wording, wording))[0]
    return best.situation.id if best.fit >= _SURE_FIT else ""
