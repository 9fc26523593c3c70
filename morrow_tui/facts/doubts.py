"""What Morrow asks the user about facts: how two of them relate, and whether one should be a lesson."""

from dataclasses import dataclass

from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.text import one_line
from morrow_tui.domain import StoredFact
from morrow_tui.facts import keeping
from morrow_tui.facts.shelves import in_sight
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, fact_links, facts
from morrow_tui.store.transactions import StoreReader, StoreWriter

OF_A_PAIR = {
    "newer": "The newer fact replaces the older",
    "older": "The older fact still holds, and the newer goes to its history",
    "both": "Both hold",
    "same": "They say the same, and become one fact with both wordings",
}
OF_AN_OFFER = {"lesson": "Draft a lesson from it", "fact": "Leave it as a fact"}
_ASKED = {
    "change": "Does the newer fact replace the older?",
    "repeat": "Do these two facts say the same?",
    "unsure": "Do both of these facts hold?",
}


@dataclass(frozen=True)
class Doubt:
    id: str
    question: str
    fact: StoredFact
    older: StoredFact | None = None
    """The other fact of a pair. An offer has none."""

    @property
    def answers(self) -> dict[str, str]:
        return OF_A_PAIR if self.older else OF_AN_OFFER


@dataclass(frozen=True)
class Answered:
    summary: str
    draft_id: str = ""


def open_doubts(runtime: Runtime, workspace: str | None = None) -> list[Doubt]:
    """Those that a workspace sees, or with None those of every workspace."""
    with runtime.store.read() as connection:
        found = _open(connection)
        places = None if workspace is None else in_sight(connection, workspace)
    return [doubt for doubt in found if places is None or doubt.fact.workspace in places]


def answer(runtime: Runtime, doubt_id: str, choice: str, *, cause: str) -> Answered:
    with runtime.store.read() as connection:
        doubt = _find(connection, doubt_id)
    if choice not in doubt.answers:
        raise InputError(f"Answer {doubt.id} with one of: {', '.join(doubt.answers)}.")
    draft_id = _draft(runtime, doubt.fact) if choice == "lesson" else ""
    with runtime.store.write(facts.FACTS) as db:
        # Another process may have answered it, or changed a fact, meanwhile.
        doubt = _find(db, doubt_id)
        if doubt.older:
            _settle(db, doubt.older, doubt.fact, choice)
        else:
            fact_links.close_offer(db, doubt.fact.number)
        audit.record(db, "answer", cause, doubt.fact.id, detail=choice, kind="fact")
    return Answered(f"Drafted the lesson {draft_id}." if draft_id else f"{doubt.answers[choice]}.", draft_id)


def _open(connection: StoreReader) -> list[Doubt]:
    links, offers = fact_links.open_links(connection), fact_links.open_offers(connection)
    known = facts.numbered(connection, [*offers, *(end for link in links for end in link[:2])])
    pairs = [Doubt(f"q{old}-{new}", _ASKED[hunch], known[new], known[old]) for old, new, hunch in links]
    return pairs + [
        Doubt(
            f"q{number}",
            f"This bears on requests about {', '.join(topics)}. Make it a lesson?",
            known[number],
        )
        for number, topics in offers.items()
    ]


def _find(connection: StoreReader, doubt_id: str) -> Doubt:
    if doubt := next((doubt for doubt in _open(connection) if doubt.id == doubt_id), None):
        return doubt
    raise NotFoundError(f"No open question {one_line(doubt_id, 60)!r}. `morrow facts questions` shows them.")


def _settle(db: StoreWriter, older: StoredFact, newer: StoredFact, choice: str) -> None:
    fact_links.settle(db, older.number, newer.number)
    if choice == "both":
        return
    stays, goes = (newer, older) if choice == "newer" else (older, newer)
    if choice == "same" and older.state != "approved":
        stays, goes = goes, stays
    if choice != "same" or goes.state == "approved":
        keeping.mark_approved(db, stays)
    if choice == "same":
        keeping.merge_wordings(db, stays, [goes.text, *facts.wordings(db, goes.number, merged=True)])
        fact_links.hand_on(db, goes.number, stays.number)
        facts.absorb(db, goes.number, stays.number)
        audit.forget(db, goes.id, "fact")
    else:
        facts.update(db, goes.number, successor=stays.number, state="superseded")
        fact_links.hand_on(db, goes.number, stays.number)


def _draft(runtime: Runtime, fact: StoredFact) -> str:
    from morrow_tui.lessons.drafts import Drafts

    return Drafts(runtime).create_draft(fact.text, origin="fact", workspace=fact.workspace, resume=True).id
