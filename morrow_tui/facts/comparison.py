"""Holding new facts against the known ones. The slow part is done before the transaction that saves them."""

from collections.abc import Iterable, Sequence

import numpy as np

from morrow_tui.common.text import canonical
from morrow_tui.domain import StoredFact
from morrow_tui.facts import saving
from morrow_tui.facts.index import best
from morrow_tui.facts.judge import Judge
from morrow_tui.facts.reconciling import FactVerdict, Neighbour, Reconciler, repeated, worth_judging
from morrow_tui.facts.shelves import check_space, memory
from morrow_tui.facts.words import terms
from morrow_tui.models.builtin_files import INFERENCE
from morrow_tui.models.encoder import Vectors
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_index, facts
from morrow_tui.store.transactions import StoreReader, StoreWriter

_SHORTLIST, _NEIGHBOURS = 300, 30


class Comparison:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._reconciler = runtime, Reconciler()
        self._encoder = runtime.fact_encoder()
        self._unrelated = memory(runtime).unrelated(self._encoder)
        self.warning = ""
        """Why there was no judge, if one was wanted."""

    def prepare(self, new: Sequence[StoredFact], vectors: Iterable[Vectors]) -> None:
        """The judge is only fetched once there is something to judge."""
        space = memory(self._runtime).space_of(self._encoder)
        with self._runtime.store.read() as connection:
            check_space(connection, space)
            found = [(f.text, self.neighbours(connection, f, v)) for f, v in zip(new, vectors, strict=True)]
        needed = any(worth_judging(*pair) and not repeated(*pair) for pair in found) or len(new) > 1
        if needed and self._runtime.settings.judge_facts and not self._reconciler.judge:
            model, self.warning = memory(self._runtime).cross_encoder(self._runtime, INFERENCE)
            self._reconciler.judge = Judge(model) if model else None
        for text, neighbours in found:
            self._reconciler.verdict(text, neighbours)

    def verdict(self, connection: StoreReader, fact: StoredFact, vector: Vectors) -> FactVerdict:
        return self._reconciler.verdict(fact.text, self.neighbours(connection, fact, vector))

    def set_apart(self, db: StoreWriter, fact: StoredFact, vector: Vectors) -> FactVerdict:
        """The user says that it stands by itself, which also undoes an earlier merging of it."""
        wanted, near = canonical(fact.text), self.neighbours(db, fact, vector)
        for old in near:
            for wording in (text for text in old.wordings if canonical(text) == wanted):
                facts.drop_wording(db, old.fact.number, wording)
                saving.index_wordings(db, old.fact)
        return FactVerdict(next((old.fact for old in near if canonical(old.fact.text) == wanted), None))

    def neighbours(self, connection: StoreReader, fact: StoredFact, vector: Vectors) -> list[Neighbour]:
        """The nearest current facts of its own workspace, and those that hold all its words."""
        index = memory(self._runtime).index(connection, [fact.workspace], "current")
        if not index.size:
            return []
        alike = index.places(fact_index.holding_all(connection, terms(fact.text))[-_SHORTLIST:])
        places = np.union1d(index.nearest(vector, _SHORTLIST), alike)
        closeness = (index.vectors(connection, places) @ vector - self._unrelated) / (1 - self._unrelated)
        kept = best(closeness + np.isin(places, alike), _NEIGHBOURS)
        kept = np.union1d(kept, best(closeness, _NEIGHBOURS))
        return [
            Neighbour(old, float(closeness[at]), facts.wordings(connection, old.number, merged=True))
            for old, at in zip(index.read(connection, places[kept]), kept, strict=True)
        ]
