"""Adding a fact, so that a repeat is merged and an outdated one replaced; approving and editing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from morrow_tui.common.text import canonical
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.facts import offers, saving
from morrow_tui.facts.browsing import find
from morrow_tui.facts.comparison import Comparison
from morrow_tui.facts.owners import subject_of
from morrow_tui.facts.reconciling import FactVerdict
from morrow_tui.facts.words import gist
from morrow_tui.models.encoder import Vectors
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, fact_links, facts
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.transactions import StoreWriter


@dataclass(frozen=True)
class Kept:
    outcome: Literal["new", "repeated", "merged", "outdated"]
    fact: StoredFact
    replaces: tuple[StoredFact, ...] = ()
    linked: tuple[StoredFact, ...] = ()
    warning: str = ""


def remember(
    runtime: Runtime, text: str, *, workspace: str = GLOBAL, cause: str, beside: bool = False
) -> Kept:
    """Save a fact in the user's own words. It counts as approved, even if it was once erased.

    With `beside`, it neither replaces another nor is merged into one.
    """
    text = saving.checked_text(text)
    fact = StoredFact(
        saving.new_id(), text, "proposed", Scopes(runtime).home_for_new(workspace), subject_of(text)
    )
    (vector,) = saving.embedded(runtime, [text])
    comparison = Comparison(runtime)
    if not beside:
        comparison.prepare([fact], [vector])
    with saving.writing(runtime) as db:
        Hashes(db).allow([text, gist(text)])
        verdict = comparison.set_apart(db, fact, vector) if beside else comparison.verdict(db, fact, vector)
        kept = keep(db, fact, vector, verdict)
        mark_approved(db, kept.fact)
        audit.record(db, "add", cause, kept.fact.id, kind="fact")
    offers.consider(runtime, [kept.fact])
    return replace(kept, fact=replace(kept.fact, state="approved"), warning=comparison.warning)


def keep(db: StoreWriter, fact: StoredFact, vector: Vectors, verdict: FactVerdict) -> Kept:
    """What a proposed fact replaces is only marked, until the user approves it."""
    if known := verdict.repeats:
        if known.date and fact.date > known.date:
            facts.update(db, known.number, date=fact.date)
        if not _said_later(known, fact):
            fact_links.put_last(db, known.number)
        return Kept("merged" if merge_wordings(db, known, [fact.text]) else "repeated", known)
    if later := next((old for old in verdict.replaces if _said_later(old, fact)), None):
        fact = saving.insert(db, replace(fact, state="superseded"), vector)
        facts.update(db, fact.number, successor=later.number)
        return Kept("outdated", fact)
    fact = saving.insert(db, fact, vector)
    for old in verdict.replaces:
        succeed(db, old, fact)
    for old, hunch in verdict.links:
        older, newer = (fact, old) if _said_later(old, fact) else (old, fact)
        # What the older one only waits to replace is still sent with prompts.
        for standing in [older, *(one for one in facts.history(db, older.number) if one.state == "approved")]:
            fact_links.link(db, standing.number, newer.number, hunch)
    return Kept("new", fact, tuple(verdict.replaces), tuple(old for old, _ in verdict.links))


def succeed(db: StoreWriter, old: StoredFact, new: StoredFact) -> None:
    stands = old.state == "approved" and new.state != "approved"
    facts.update(db, old.number, successor=new.number, state="approved" if stands else "superseded")
    fact_links.hand_on(db, old.number, new.number)


def merge_wordings(db: StoreWriter, fact: StoredFact, texts: Iterable[str]) -> bool:
    """The fact keeps these wordings too, and is found by them. False if it had them all."""
    known = {canonical(text) for text in [fact.text, *facts.wordings(db, fact.number, merged=True)]}
    fresh = {canonical(text): text for text in texts if canonical(text) not in known}
    for text in fresh.values():
        facts.add_wording(db, fact.number, text, merged=True)
    if fresh:
        saving.index_wordings(db, fact)
    return bool(fresh)


def approve(
    runtime: Runtime, fact_ids: Sequence[str], *, workspace: str = GLOBAL, cause: str
) -> list[StoredFact]:
    """All or none. Approving a superseded fact brings it back, beside the one that replaced it."""
    if not fact_ids:
        return []
    with runtime.store.write(facts.FACTS) as db:
        found = [find(db, fact_id, workspace, turns=False) for fact_id in fact_ids]
        for fact in sorted(found, key=lambda fact: fact.number):
            mark_approved(db, fact)
            audit.record(db, "approve", cause, fact.id, kind="fact")
    offers.consider(runtime, found)
    return found


def edit(runtime: Runtime, fact_id: str, text: str, *, workspace: str = GLOBAL, cause: str) -> None:
    """The earlier wording stays in the fact's history."""
    text = saving.checked_text(text)
    (vector,) = saving.embedded(runtime, [text])
    with saving.writing(runtime) as db:
        fact = find(db, fact_id, workspace, turns=False)
        if text == fact.text:
            return
        reword(db, fact, text, vector)
        audit.record(db, "edit", cause, fact.id, kind="fact")
    offers.consider(runtime, [replace(fact, text=text)])


def reword(db: StoreWriter, fact: StoredFact, text: str, vector: Vectors) -> None:
    facts.retire_wordings(db, fact.number)
    facts.add_wording(db, fact.number, fact.text)
    fact_links.forget(db, fact.number)
    saving.reword(db, fact, text, vector)
    facts.update(db, fact.number, subject=subject_of(text))


def mark_approved(db: StoreWriter, fact: StoredFact) -> None:
    if fact.state != "approved":
        facts.update(db, fact.number, state="approved", successor=None)
        for old in facts.history(db, fact.number):
            facts.update(db, old.number, state="superseded")


def _said_later(old: StoredFact, fact: StoredFact) -> bool:
    """Transcripts are not always imported in the order in which they were spoken."""
    return bool(fact.date) and old.date > fact.date
