"""Clearing an erased lesson's text out of the stored transcripts."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from morrow_tui.facts.words import sentences
from morrow_tui.store import audit, fact_index, facts
from morrow_tui.store.database import bump
from morrow_tui.store.fact_hashes import Hashes

if TYPE_CHECKING:
    from sqlite_utils import Database


def forget_turns(db: "Database", holds_erased_text: Callable[[str], bool]) -> None:
    """Turns that hold it go for good, with their unapproved facts. Approved ones are the user's to erase."""
    doomed = {
        number: text for number, text in facts.texts(db.conn, ["turn", "proposed"]) if holds_erased_text(text)
    }
    if not doomed:
        return
    for turn in list(doomed):
        doomed |= {
            fact.number: fact.text for fact, _ in facts.drawn_from(db.conn, turn) if fact.state != "approved"
        }
    Hashes(db.conn).bar(sentence for text in doomed.values() for sentence in sentences(text))
    for fact in facts.numbered(db.conn, doomed).values():
        facts.bypass(db, fact)
        audit.forget(db, fact.id, "fact")
    facts.delete(db, doomed)
    fact_index.purge_words(db)
    bump(db, facts.FACTS)
