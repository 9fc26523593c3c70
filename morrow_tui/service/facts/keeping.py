"""Adding a fact, so that a repeat is merged and an outdated one replaced; approving and editing."""

from dataclasses import dataclass, replace
from typing import Literal

from morrow_tui.common import workspaces
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.facts.claims import claim_of
from morrow_tui.facts.index import best
from morrow_tui.facts.owners import subject_of
from morrow_tui.facts.reconciling import reconcile
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors
from morrow_tui.service.facts import saving
from morrow_tui.service.facts.browsing import find
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, fact_index, facts
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.transactions import StoreReader, StoreWriter

_SAME_SUBJECT, _SHARING_A_TERM, _NEIGHBOURS = 1000, 100, 30


@dataclass(frozen=True)
class Kept:
    outcome: Literal["new", "repeated", "outdated"]
    fact: StoredFact
    replaces: tuple[StoredFact, ...] = ()


def remember(runtime: Runtime, text: str, *, workspace: str = GLOBAL, cause: str) -> Kept:
    """Save a fact in the user's own words. It counts as approved, even if it was once erased."""
    text = saving.checked_text(text)
    fact = StoredFact(saving.new_id(), text, "proposed", workspaces.normalise(workspace), subject_of(text))
    (vector,) = saving.embedded(runtime, [text])
    with saving.writing(runtime) as db:
        Hashes(db).allow([text, claim_of(text).meaning])
        kept = keep(db, fact, vector, text)
        _approve(db, kept.fact)
        audit.record(db, "add", cause, kept.fact.id, kind="fact")
    return replace(kept, fact=replace(kept.fact, state="approved"))


def keep(db: StoreWriter, fact: StoredFact, vector: Vectors, source: str) -> Kept:
    """What a proposed fact replaces is only marked, until the user approves it."""
    verdict = reconcile(fact, source, _neighbours(db, fact, vector))
    if known := verdict.repeats:
        if known.date and fact.date > known.date:
            facts.update(db, known.number, date=fact.date)
        return Kept("repeated", known)
    # Transcripts are not always imported in the order in which they were spoken.
    if later := next((old for old in verdict.replaces if fact.date and old.date > fact.date), None):
        fact = saving.insert(db, replace(fact, state="superseded"), vector)
        facts.update(db, fact.number, successor=later.number)
        return Kept("outdated", fact)
    fact = saving.insert(db, fact, vector)
    for old in verdict.replaces:
        state = "superseded" if old.state == "proposed" else old.state
        facts.update(db, old.number, successor=fact.number, state=state)
    return Kept("new", fact, tuple(verdict.replaces))


def would_update(connection: StoreReader, fact: StoredFact, vector: Vectors, source: str) -> bool:
    """Whether it gives a current fact a new value."""
    values = set(claim_of(fact.text).values)
    replaced = reconcile(fact, source, _neighbours(connection, fact, vector)).replaces
    return any(not values <= set(terms(old.text)) for old in replaced)


def approve(
    runtime: Runtime, fact_ids: list[str], *, workspace: str = GLOBAL, cause: str
) -> list[StoredFact]:
    """All or none. Approving a superseded fact brings it back, beside the one that replaced it."""
    if not fact_ids:
        return []
    with runtime.store.write(facts.FACTS) as db:
        found = [find(db, fact_id, workspace, turns=False) for fact_id in fact_ids]
        for fact in sorted(found, key=lambda fact: fact.number):
            _approve(db, fact)
            audit.record(db, "approve", cause, fact.id, kind="fact")
    return found


def edit(runtime: Runtime, fact_id: str, text: str, *, workspace: str = GLOBAL, cause: str) -> None:
    """The earlier wording stays in the fact's history."""
    text = saving.checked_text(text)
    (vector,) = saving.embedded(runtime, [text])
    with saving.writing(runtime) as db:
        fact = find(db, fact_id, workspace, turns=False)
        if text != fact.text:
            reword(db, fact, text, vector)
            audit.record(db, "edit", cause, fact.id, kind="fact")


def reword(db: StoreWriter, fact: StoredFact, text: str, vector: Vectors) -> None:
    facts.add_wording(db, fact.number, fact.text)
    saving.reword(db, fact, text, vector)
    facts.update(db, fact.number, subject=subject_of(text))


def _approve(db: StoreWriter, fact: StoredFact) -> None:
    if fact.state != "approved":
        facts.update(db, fact.number, state="approved", successor=None)
        for old in facts.history(db, fact.number):
            facts.update(db, old.number, state="superseded")


def _neighbours(connection: StoreReader, fact: StoredFact, vector: Vectors) -> list[tuple[StoredFact, float]]:
    numbers = {
        number
        for term in terms(fact.text)
        for number in fact_index.holding(connection, term)[-_SHARING_A_TERM:].tolist()
    }
    found = facts.numbered(connection, numbers)
    found |= {old.number: old for old in facts.about(connection, fact.workspace, fact.subject, _SAME_SUBJECT)}
    current = [
        old
        for old in found.values()
        if old.workspace == fact.workspace and old.state in ("approved", "proposed") and not old.successor
    ]
    if not current:
        return []
    cosines = fact_index.vectors(connection, [old.number for old in current]) @ vector
    return [(current[at], float(cosines[at])) for at in best(cosines, _NEIGHBOURS)]
