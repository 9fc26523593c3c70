"""The facts' part in moving a store to another encoder."""

from dataclasses import dataclass
from typing import get_args

from morrow_tui.common.progress import Progress
from morrow_tui.domain import FactState
from morrow_tui.facts.saving import embedded
from morrow_tui.facts.shelves import memory
from morrow_tui.facts.turn_ranking import spoken
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.specs import part_for_facts
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_index, facts
from morrow_tui.store.database import bump
from morrow_tui.store.fact_index import FactSpace
from morrow_tui.store.transactions import StoreWriter


@dataclass(frozen=True)
class FactVectors:
    space: FactSpace
    numbers: list[int]
    vectors: Vectors

    def save(self, db: StoreWriter) -> None:
        fact_index.put_space(db, self.space)
        for number, vector in zip(self.numbers, self.vectors, strict=True):
            fact_index.put_vector(db, number, vector)
        bump(db, facts.FACTS)


def embed_facts(runtime: Runtime, progress: Progress) -> FactVectors:
    with runtime.store.read() as connection:
        rows = facts.listed(connection, list(facts.workspaces(connection)), get_args(FactState), None)
    texts = [spoken(row.subject, row.text) if row.state == "turn" else row.with_topic for row in rows]
    encoder = part_for_facts(runtime.open_encoder())
    vectors = embedded(runtime, texts, progress, encoder=encoder)
    return FactVectors(memory(runtime).space_of(encoder), [row.number for row in rows], vectors)
