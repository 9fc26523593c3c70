"""`morrow.memory`: what is so, as every front end reaches it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.progress import Progress
from morrow_tui.common.text import one_line
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.dates import in_force, last_said
from morrow_tui.facts.distiller import Distiller
from morrow_tui.facts.exchange import FactExchange
from morrow_tui.facts.judge import NEEDED, open_judge
from morrow_tui.facts.owners import USER, owner_of
from morrow_tui.facts.recall import Recall
from morrow_tui.facts.shelves import FactVectors, find, in_sight
from morrow_tui.facts.words import values_in
from morrow_tui.store import fact_index, fact_links, facts

CURRENT: tuple[FactState, ...] = ("proposed", "approved")
EVER_STATED: tuple[FactState, ...] = (*CURRENT, "superseded", "declined")
_NOTEBOOK_CANDIDATES, _LISTED_ROWS, _RECALLED_ROWS = 500, 2000, 30
_PASSING = re.compile(
    r"(?i)\b(?:today|tonight|yesterday|tomorrow|this (?:morning|evening|week)|must|should|will|could|wants?|needs?"
    r"|going to|looking for|thinking|just|so|was|were|ha(?:s|ve) been)\b"
)


@dataclass(frozen=True)
class FactRow:
    fact: StoredFact
    score: float | None = None
    earlier: bool = False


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
            ("Said again", fact.restated),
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


class Memory(FactExchange, Recall, Distiller):
    """The facts of a store. Reading them is here, and its bases each hold one more side.

    `Ledger` saves and changes facts, `FactExchange` imports and exports them, `Recall` answers questions, and
    `Distiller` reads transcripts. Only `morrow.fact_eraser` destroys one.
    """

    def facts(
        self, workspace: str = GLOBAL, states: Sequence[FactState] = CURRENT, limit: int | None = None
    ) -> list[StoredFact]:
        """Those that await approval first, then the last to be saved."""
        with self._runtime.store.read() as connection:
            return facts.listed(connection, in_sight(connection, workspace), states, limit)

    def paraphrases(self) -> dict[int, list[str]]:
        """The wordings that were merged into each fact, by its number."""
        with self._runtime.store.read() as connection:
            return facts.merged_wordings(connection)

    def listing(self, question: str, workspace: str, history: bool) -> Listing:
        """What recall finds for a question, or without one the first facts of the list."""
        question, recalled, rows = question.strip(), [], []
        if question:
            recalled = self.recall(question, workspace=workspace, limit=_RECALLED_ROWS)
        else:
            rows = [*map(FactRow, self.facts(workspace, EVER_STATED if history else CURRENT, _LISTED_ROWS))]
        with self._runtime.store.read() as connection:
            for found in recalled:
                with suppress(NotFoundError):  # Erased since it was recalled.
                    rows.append(FactRow(find(connection, found.id, workspace), found.score, found.earlier))
            counts = facts.counts(connection, in_sight(connection, workspace))
        return Listing(question, rows, counts, self.notebook(workspace))

    def details(self, fact_id: str, workspace: str = GLOBAL) -> Details:
        with self._runtime.store.read() as connection:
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
                    ("May replace", ends[older])
                    if newer == fact.number
                    else ("May be replaced by", ends[newer])
                    for older, newer, _ in links
                ],
            )

    def notebook(self, workspace: str = GLOBAL, budget: int | None = None) -> str:
        """The user's own current facts: lasting ones first, then those said most often, then the latest.

        It is made at each reading, so no edit or erasure can leave it behind.
        """
        room = 1 + (self._runtime.settings.notebook_budget if budget is None else budget)
        with self._runtime.store.read() as connection:
            listed = facts.listed(connection, in_sight(connection, workspace), CURRENT, _NOTEBOOK_CANDIDATES)
            heads = [fact for fact in listed if not fact.successor]
            held = [in_force(fact, facts.vouched_history(connection, fact.number)) for fact in heads]
            own = [fact for fact in held if fact and owner_of(fact.text) == USER]
            if not own:
                return ""
            times = facts.times_stated(connection, (fact.number for fact in own))
            vectors = fact_index.vectors(connection, [fact.number for fact in own])
            settled = {fact.number: fact_links.settled_with(connection, fact.number) for fact in own}
            links = {link[:2]: link.hunch for link in fact_links.open_links(connection)}
        judge = cache(partial(open_judge, self._runtime))

        def worth(fact: StoredFact) -> tuple[bool, bool, int, str, int]:
            is_specific = bool(values_in(fact.text)) or times[fact.number] > 1
            return (
                not _PASSING.search(fact.text),
                is_specific,
                times[fact.number],
                last_said(fact),
                fact.number,
            )

        def is_ended(old: StoredFact) -> bool:
            """There is no room for both sides of a likely change or repeat."""
            likeness = (vectors @ vectors[own.index(old)]).tolist()
            later = [
                (near, new)
                for near, new in zip(likeness, own, strict=True)
                if (old.number, new.number) in links
                or (bool(new.workspace), last_said(new)) > (bool(old.workspace), last_said(old))
            ]
            for near, new in sorted(later, key=lambda pair: -pair[0])[: NEEDED.most_linked]:
                if links.get((old.number, new.number)) == "repeat":
                    return True
                is_open = near >= NEEDED.near_to_judge and new.number not in settled[old.number]
                if is_open and (found := judge()) and found.likely_ends(old.text, new.text):
                    return True
            return False

        chosen = []
        for fact in sorted(own, key=worth, reverse=True):
            size = len(one_line(fact.text)) + 1
            if size <= room and not is_ended(fact):
                chosen.append(fact)
                room -= size
        return "\n".join(one_line(fact.text) for fact in sorted(chosen, key=lambda fact: fact.number))

    def embed_all(self, progress: Progress) -> FactVectors:
        """The facts' part in moving a store to the encoder that the settings name."""
        return self._shelves.embed_all(progress)
