"""Clearing erased text out of the places that it was copied to: labelled past prompts, and stored transcripts."""

from collections.abc import Callable
from dataclasses import replace

from morrow_tui.domain import PAST_PROMPT, GateReport, Lesson
from morrow_tui.facts.words import sentences
from morrow_tui.language.terms import terms
from morrow_tui.store import audit, drafts, fact_index, facts, lessons, weights
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.transactions import StoreWriter


def forget_examples(db: StoreWriter, holds_erased_text: Callable[[str], bool]) -> None:
    """From every draft and revision. A head that learned from one is left to be refitted."""

    def cleared(lesson: Lesson) -> Lesson:
        kept = (
            example
            for example in lesson.examples
            if not example.source.startswith(PAST_PROMPT)
            or not any(map(holds_erased_text, (example.text, example.context)))
        )
        return replace(lesson, examples=tuple(kept))

    for draft in drafts.every(db):
        if (lesson := cleared(draft.lesson)) != draft.lesson:
            drafts.put(
                db, replace(draft, lesson=lesson, report=draft.report and _about(lesson, draft.report))
            )
    for lesson_id in lessons.with_examples_from(db, PAST_PROMPT):
        for revision in lessons.revisions(db, lesson_id):
            if (lesson := cleared(revision.lesson)) != revision.lesson:
                lessons.rewrite_revision(db, revision.number, lesson)
        if (live := lessons.get(db, lesson_id)) and (lesson := cleared(live)) != live:
            lessons.put_examples(db, lesson)
            if report := lessons.report(db, lesson_id):
                lessons.put_report(db, lesson_id, _about(lesson, report))
            _clear_head(db, live, lesson)
            bump(db, LESSONS)


def _about(lesson: Lesson, report: GateReport) -> GateReport:
    return report.about({example.text for example in lesson.examples})


def _clear_head(db: StoreWriter, before: Lesson, after: Lesson) -> None:
    """Its words go at once, since the refit needs an encoder and an erasure must not."""
    left = _wording(after)
    gone = {term for text in _wording(before) - left for term in terms(text)}
    weights.unlearn(db, after.id, gone - {term for text in left for term in terms(text)}, left)


def _wording(lesson: Lesson) -> set[str]:
    examples = (text for example in lesson.examples for text in (example.text, example.context))
    return {lesson.correction, lesson.rule, lesson.when, *examples}


def forget_turns(db: StoreWriter, holds_erased_text: Callable[[str], bool]) -> None:
    """Turns that hold it go for good, with their unapproved facts. Approved ones are the user's to erase."""
    doomed = {
        number: text for number, text in facts.texts(db, ["turn", "proposed"]) if holds_erased_text(text)
    }
    if not doomed:
        return
    for turn in list(doomed):
        doomed |= {
            fact.number: fact.text for fact, _ in facts.drawn_from(db, turn) if fact.state != "approved"
        }
    Hashes(db).bar(sentence for text in doomed.values() for sentence in sentences(text))
    for fact in facts.numbered(db, doomed).values():
        facts.bypass(db, fact)
        audit.forget(db, fact.id, "fact")
    facts.delete(db, doomed)
    fact_index.purge_words(db)
    bump(db, facts.FACTS)
