"""Clearing erased text out of what it was copied into: other lessons' examples, drafts and stored transcripts."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from morrow_tui.domain import (
    FROM_BANK,
    PAST_PROMPT,
    Draft,
    Example,
    GateReport,
    GuardExample,
    Lesson,
    StoredFact,
)
from morrow_tui.erasure.traces import Traces
from morrow_tui.language.sentences import sentences
from morrow_tui.language.terms import terms
from morrow_tui.store import audit, drafts, fact_index, facts, lessons, weights
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.hashes import Hashes
from morrow_tui.store.transactions import StoreReader, StoreWriter

_AUTHORED = ("user", "pack")


@dataclass(frozen=True)
class Erased:
    """The text that is to go."""

    wording: Traces
    """A rule or a fact. No copy of it may stay."""
    with_examples: Traces
    """Also a lesson's examples, on which another lesson may have had feedback of its own."""

    def is_in(self, example: Example | GuardExample) -> bool:
        """What a person wrote as an example is no copy of Morrow's making."""
        if isinstance(example, Example):
            texts, is_captured = [example.text, example.context], bool(example.pinned or example.context)
        else:
            texts, is_captured = [example.text, example.path, example.removed, *example.before], False
        if example.source.startswith(FROM_BANK) or (example.source in _AUTHORED and not is_captured):
            return False
        traces = self.with_examples if example.source.startswith(PAST_PROMPT) else self.wording
        return any(map(traces, filter(None, texts)))


def lessons_holding(reader: StoreReader, erased: Erased) -> list[str]:
    """The ids of those that may hold it, in any revision or in their report."""
    rows = lessons.documents(reader)
    found = erased.with_examples.among_documents([body for _, body in rows])
    return list(dict.fromkeys(rows[at][0] for at in found))


def forget_examples(db: StoreWriter, erased: Erased) -> None:
    """From every draft and revision. A head that learned from one is left to be refitted."""
    for draft in drafts.every(db):
        if (cleared := _cleared_draft(draft, erased)) != draft:
            drafts.put(db, cleared)
    for lesson_id in lessons_holding(db, erased):
        for revision in lessons.revisions(db, lesson_id):
            if (lesson := _cleared(revision.lesson, erased)) != revision.lesson:
                lessons.rewrite_revision(db, revision.number, lesson)
        live, report = lessons.get(db, lesson_id), lessons.report(db, lesson_id)
        assert live
        lesson = _cleared(live, erased)
        if report:
            lessons.put_report(db, lesson_id, _cleared_report(report, live, lesson, erased))
        if lesson != live:
            lessons.put_examples(db, lesson)
            lessons.put_guard_examples(db, lesson)
            bump(db, LESSONS)
        if lesson.examples != live.examples:
            _clear_head(db, live, lesson)


def _cleared(lesson: Lesson, erased: Erased) -> Lesson:
    return replace(
        lesson,
        examples=tuple(example for example in lesson.examples if not erased.is_in(example)),
        guard_examples=tuple(case for case in lesson.guard_examples if not erased.is_in(case)),
    )


def _cleared_draft(draft: Draft, erased: Erased) -> Draft:
    lesson = _cleared(draft.lesson, erased)
    return replace(
        draft,
        lesson=lesson,
        report=draft.report and _cleared_report(draft.report, draft.lesson, lesson, erased),
        notes=tuple(note for note in draft.notes if not erased.wording(note)),
        occasion=tuple(line for line in draft.occasion if not erased.with_examples(line)),
    )


def _cleared_report(report: GateReport, before: Lesson, after: Lesson, erased: Erased) -> GateReport:
    if after != before:
        report = report.about({example.text for example in after.examples})
    lines = tuple(line for line in report.guard_lines if not erased.with_examples(line.text))
    # A refusal must outlast the line that explained it.
    lines += tuple(
        replace(line, text="It failed on text that has since been erased.")
        for line in report.guard_lines
        if line.verdict == "fail" and line not in lines
    )
    return replace(report, guard_lines=lines)


def _clear_head(db: StoreWriter, before: Lesson, after: Lesson) -> None:
    """Its words go at once, since the refit needs an encoder and an erasure must not."""
    left = _wording(after)
    gone = {term for text in _wording(before) - left for term in terms(text)}
    weights.unlearn(db, after.id, gone - {term for text in left for term in terms(text)}, left)


def _wording(lesson: Lesson) -> set[str]:
    examples = (text for example in lesson.examples for text in (example.text, example.context))
    return {lesson.correction, lesson.rule, lesson.when, *examples}


def turns_holding(reader: StoreReader, traces: Traces) -> list[StoredFact]:
    """Stored turns and unapproved facts that hold it, and the unapproved facts that were drawn from those."""
    rows = list(facts.texts(reader, ["turn", "proposed", "declined"]))
    found = facts.numbered(reader, [rows[at][0] for at in traces.among([text for _, text in rows])])
    for turn in list(found):
        found |= {fact.number: fact for fact, _ in facts.drawn_from(reader, turn) if fact.state != "approved"}
    return list(found.values())


def facts_stating(reader: StoreReader, traces: Traces) -> list[StoredFact]:
    """Everything that says it, in whatever state."""
    rows = list(facts.texts(reader, ["turn", "proposed", "declined", "approved", "superseded"]))
    return list(facts.numbered(reader, [rows[at][0] for at in traces.among([t for _, t in rows])]).values())


def forget_facts(db: StoreWriter, doomed: Collection[StoredFact]) -> None:
    """For good: importing the same transcript again does not bring them back."""
    if not doomed:
        return
    Hashes(db).bar(sentence for fact in doomed for sentence in sentences(fact.text))
    for fact in doomed:
        facts.bypass(db, fact)
        audit.forget(db, fact.id, "fact")
    facts.delete(db, [fact.number for fact in doomed])
    fact_index.purge_words(db)
    bump(db, facts.FACTS)
