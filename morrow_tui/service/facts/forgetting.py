"""Clearing an erased lesson's text out of the stored transcripts."""

from collections.abc import Callable

from morrow_tui.facts.words import sentences
from morrow_tui.store import audit, fact_index, facts
from morrow_tui.store.database import bump
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.transactions import StoreWriter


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
