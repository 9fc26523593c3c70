"""Taking many drafts live with one approval. A rule that no head can pick out is told, as its file told it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import BANK, Draft, Lesson, reminding_on
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.matching import rank_situations
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.review import Reviewer
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.lessons.triggers import Triggers, chosen_ids
from morrow_tui.projects.rulefiles.subjects import languages_in
from morrow_tui.runtime import Runtime

NO_TRIGGER = "No prompts are a sure fit for this rule, so it is always on, as it was in its file."
OFF_TOPIC = "The writer's examples were not about this rule, so it is always on, as it was in its file."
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
    if (writer or Teacher(runtime).current_writer()) != BANK:
        for draft_id in subjects:
            if Catalog(runtime).get_draft(draft_id).writer == BANK:
                _hand_to_a_model(runtime, draft_id)
    batch = Batch(*Teacher(runtime).write_queue(list(subjects), writer=writer, progress=progress))
    situation_of = cache(partial(_situation_of, runtime))
    for done, draft_id in enumerate(batch.ready):
        progress("Reviewing", done, len(batch.ready))
        draft = Catalog(runtime).get_draft(draft_id)
        by_bank = draft.writer in ("", BANK)
        if (
            by_bank
            and not draft.lesson.always
            and not _has_trigger(runtime, draft, situation_of(subjects.get(draft_id, "")))
        ):
            _tell(runtime, draft_id, NO_TRIGGER)
        if by_bank and not runtime.snapshot().in_sight(draft.lesson.workspace):
            continue
        review = Reviewer(runtime).review(draft_id)
        batch.conflicts += [f"{draft_id}: {c.reason}" for c in review.conflicts[:1]]
    return batch


def approve_batch(
    runtime: Runtime, draft_ids: Sequence[str], *, cause: str, progress: Progress = no_progress
) -> Failures:
    outcomes = Approver(runtime).approve(draft_ids, cause=cause, progress=progress)
    refused = [outcome.draft_id for outcome in outcomes if not outcome.passed]
    for draft_id in refused:
        _tell(runtime, draft_id, NO_TRIGGER)
    outcomes = Approver(runtime).approve(refused, cause=cause, progress=progress)
    return {outcome.draft_id: " ".join(outcome.report.reasons) for outcome in outcomes if not outcome.passed}


def _tell(runtime: Runtime, draft_id: str, note: str) -> None:
    """A rule that its file limited to some files keeps those as its trigger, and only loses its examples."""

    def change(draft: Draft) -> Draft:
        lesson = draft.lesson
        if _is_limited(lesson):
            return replace(draft, lesson=replace(lesson, examples=(), topics=()), situations=(), report=None)
        return replace(draft, lesson=replace(lesson, always=True), notes=(note,), report=None)

    Drafts(runtime).update_draft(draft_id, change)


def _is_limited(lesson: Lesson) -> bool:
    return any(glob in lesson.when for glob in reminding_on(lesson.guards, "write"))


def _hand_to_a_model(runtime: Runtime, draft_id: str) -> None:
    """It may do what the bank could not."""

    def change(draft: Draft) -> Draft:
        always = draft.lesson.always and NO_TRIGGER not in draft.notes
        return replace(draft, lesson=replace(draft.lesson, always=always), written=False)

    notes = Catalog(runtime).get_draft(draft_id).notes
    Triggers(runtime).choose(draft_id, [])
    Drafts(runtime).update_draft(draft_id, lambda draft: change(replace(draft, notes=notes)))


def _has_trigger(runtime: Runtime, draft: Draft, of_section: str) -> bool:
    """Also adds the situation that its section is about.

    A rule under "Python" applies to writing Python, though its own words may only match something narrower.
    """
    lesson = draft.lesson
    if of_section:
        Triggers(runtime).choose(draft.id, list(dict.fromkeys([*chosen_ids(lesson), of_section])))
        return True
    has_own_examples = any(not example.source.startswith(BANK) for example in lesson.examples)
    if has_own_examples or lesson.topics or lesson.guards:
        return True
    return (
        bool(draft.situations)
        and rank_situations(lesson, runtime.embed, background_of(runtime))[0].fit >= _SURE_FIT
    )


def _situation_of(runtime: Runtime, subject: str) -> str:
    if not subject:
        return ""
    wording = next((f"writing {name} code" for name in reversed(languages_in(subject))), subject)
    best = rank_situations(Lesson("", wording, wording), runtime.embed, background_of(runtime))[0]
    return best.situation.id if best.fit >= _SURE_FIT else ""
