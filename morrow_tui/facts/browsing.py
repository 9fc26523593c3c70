"""Reading facts: lists, one fact with its sources and history, and the notebook."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.text import one_line, storable
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.notebook import choose, written
from morrow_tui.facts.recalling import recall
from morrow_tui.facts.shelves import in_sight
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_links, facts
from morrow_tui.store.transactions import StoreReader

CURRENT: tuple[FactState, ...] = ("proposed", "approved")
EVER_STATED: tuple[FactState, ...] = (*CURRENT, "superseded")
_NOTEBOOK_CANDIDATES, _LISTED_ROWS, _RECALLED_ROWS = 500, 2000, 30


@dataclass(frozen=True)
class FactRow:
    fact: StoredFact
    score: float | None = None


@dataclass(frozen=True)
class Listing:
    question: str
    rows: list[FactRow]
    counts: dict[str, int]
    notebook: str


@dataclass(frozen=True)
class Details:
    fact: StoredFact
    sources: list[StoredFact]
    """The turns that state it."""
    wordings: list[str]
    replaces: list[StoredFact]
    successor: StoredFact | None
    paraphrases: list[str]
    linked: list[tuple[str, StoredFact]]
    """The facts that the user has yet to weigh it against, each with a label."""

    def described(self) -> list[tuple[str, str]]:
        """Labelled lines, for any front end."""
        fact = self.fact
        lines = [
            ("State", fact.state),
            ("Speaker" if fact.state == "turn" else "Subject", fact.subject),
            ("Date", fact.date),
            ("Workspace", fact.workspace),
            ("From", "" if self.sources else _place(fact)),
        ]
        lines += [(f"Said in {_place(turn)}", turn.text) for turn in self.sources]
        lines += [
            ("Replaced" if old.state == "superseded" else "Will replace", old.text) for old in self.replaces
        ]
        if self.successor:
            lines += [
                ("Replaced by" if fact.state == "superseded" else "To be replaced by", self.successor.text)
            ]
        lines += [(label, other.text) for label, other in self.linked]
        lines += [("Also worded", text) for text in self.paraphrases]
        lines += [("Earlier wording", text) for text in self.wordings]
        return [(label, text) for label, text in lines if text]


def _place(fact: StoredFact) -> str:
    return f"{fact.source}, line {fact.line}" if fact.source else ""


def find(connection: StoreReader, fact_id: str, workspace: str, *, turns: bool = True) -> StoredFact:
    """The workspace's own fact of that id, or else the global one."""
    for place in in_sight(connection, workspace):
        if fact := facts.get(connection, place, storable(fact_id)):
            if fact.state == "turn" and not turns:
                raise InputError(f"{fact.id} is a source turn, which can only be read or erased.")
            return fact
    raise NotFoundError(
        f"No fact {one_line(fact_id, 60)!r} in this workspace. `morrow facts list` shows them."
    )


def list_facts(
    runtime: Runtime, workspace: str = GLOBAL, states: Sequence[FactState] = CURRENT, limit: int | None = None
) -> list[StoredFact]:
    with runtime.store.read() as connection:
        return facts.listed(connection, in_sight(connection, workspace), states, limit)


def paraphrases(runtime: Runtime) -> dict[int, list[str]]:
    """The wordings that were merged into each fact, by its number."""
    with runtime.store.read() as connection:
        return facts.merged_wordings(connection)


def listing(runtime: Runtime, question: str, workspace: str, history: bool) -> Listing:
    """What recall finds for a question, or without one the first facts of the list."""
    recalled = []
    if question := question.strip():
        recalled = recall(runtime, question, workspace=workspace, limit=_RECALLED_ROWS)
    with runtime.store.read() as connection:
        places, rows = in_sight(connection, workspace), list[FactRow]()
        for found in recalled:
            with suppress(NotFoundError):  # Erased since it was recalled.
                rows.append(FactRow(find(connection, found.id, workspace), found.score))
        if not question:
            states = EVER_STATED if history else CURRENT
            rows = [FactRow(fact) for fact in facts.listed(connection, places, states, _LISTED_ROWS)]
        counts = facts.counts(connection, places)
    return Listing(question, rows, counts, notebook(runtime, workspace))


def details(runtime: Runtime, fact_id: str, workspace: str = GLOBAL) -> Details:
    with runtime.store.read() as connection:
        fact = find(connection, fact_id, workspace)
        links = fact_links.touching(connection, [fact.number])
        ends = facts.numbered(connection, (end for link in links for end in link[:2]))
        return Details(
            fact,
            [turn for turn, _ in facts.sources(connection, fact.number)],
            facts.wordings(connection, fact.number),
            facts.history(connection, fact.number),
            facts.numbered(connection, [fact.successor or 0]).get(fact.successor or 0),
            facts.wordings(connection, fact.number, merged=True),
            [
                ("May replace", ends[older]) if newer == fact.number else ("May be replaced by", ends[newer])
                for older, newer, _ in links
            ],
        )


def notebook(runtime: Runtime, workspace: str = GLOBAL, budget: int | None = None) -> str:
    """Made from the current facts at each reading, so no edit or erasure can leave it behind."""
    budget = runtime.settings.notebook_budget if budget is None else budget
    with runtime.store.read() as connection:
        listed = facts.listed(connection, in_sight(connection, workspace), CURRENT, _NOTEBOOK_CANDIDATES)
        # There is no room for both sides of a likely change or repeat.
        doubted = {link.older for link in fact_links.open_links(connection) if link.hunch != "unsure"}
        current = [fact for fact in listed if not fact.successor and fact.number not in doubted]
        times = facts.times_stated(connection, (fact.number for fact in current))
    return written(choose(current, times, budget))
