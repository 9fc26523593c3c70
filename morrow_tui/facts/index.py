"""What one workspace can recall, in memory: a few bytes a fact. Text and full vectors stay in the store."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morrow_tui.domain import StoredFact
from morrow_tui.models.encoder import Vectors
from morrow_tui.store import fact_index, facts
from morrow_tui.store.fact_index import Shelved
from morrow_tui.store.transactions import StoreReader

Places = NDArray[np.intp]
"""Positions in the index."""
_CACHED_TERMS = 2000


class Index:
    """One state of one shelf. It never changes, so threads can share it."""

    def __init__(self, rows: Shelved, mark: fact_index.Mark) -> None:
        if len(rows.threads):
            spoken_order = np.lexsort((rows.numbers, rows.threads))
            rows = Shelved._make(column[spoken_order] for column in rows)
        self.mark, self.numbers, self.size = mark, rows.numbers, len(rows.numbers)
        self.thread_at = np.unique(rows.threads, return_inverse=True)[1]
        self.speakers, self.speaker_at = _coded(rows.speakers.tolist())
        self.dates, self.date_at = _coded(rows.dates.tolist())
        self._rows = rows._replace(signs=np.asfortranarray(rows.signs))
        self._place_of = np.full(self.numbers.max(initial=0) + 2, -1, np.intp)
        self._place_of[self.numbers] = np.arange(self.size)
        self._holding: dict[str, Places] = {}
        self.token_vectors: dict[int, Vectors] = {}
        """Those of the facts that were last read closely, by place."""

    @classmethod
    def load(
        cls,
        connection: StoreReader,
        workspaces: Sequence[str],
        shelf: fact_index.Shelf,
        earlier: "Index | None",
    ) -> "Index":
        """Only what has changed since an earlier index is read."""
        mark = fact_index.last_change(connection)
        if earlier and earlier.mark == mark:
            return earlier
        changed = fact_index.changed_since(connection, earlier.mark) if earlier else None
        fresh = fact_index.shelved(connection, workspaces, shelf, changed)
        if not earlier or changed is None:
            return cls(fresh, mark)
        gone = earlier.places(changed)
        if len(gone) == earlier.size:
            return cls(fresh, mark)
        kept: list[NDArray[Any]] = [
            np.delete(column, gone, 0) if len(column) and len(gone) else column for column in earlier._rows
        ]
        if len(fresh.numbers):
            kept = [np.concatenate(columns) for columns in zip(kept, fresh, strict=True)]
        return cls(Shelved._make(kept), mark)

    def places(self, numbers: ArrayLike) -> Places:
        """Of those that are on this shelf."""
        found = self._place_of.take(np.asarray(numbers, np.intp), mode="clip")
        return found[found >= 0]

    def holding(self, connection: StoreReader, term: str) -> Places:
        if (places := self._holding.get(term)) is None:
            if len(self._holding) >= _CACHED_TERMS:
                self._holding.clear()
            places = self._holding[term] = self.places(fact_index.holding(connection, term))
        return places

    def rarity(self, count: int) -> float:
        """From near 0 for a word that stands everywhere to 1 for one that stands nowhere."""
        return math.log((self.size + 2) / (count + 0.5)) / math.log((self.size + 2) / 0.5)

    def nearest(self, vector: Vectors, count: int) -> Places:
        """A shortlist by the signs alone, which is some thirty times cheaper than by cosine."""
        agreement = np.zeros(self.size, np.int16)
        for column, word in zip(
            self._rows.signs.T, np.frombuffer(fact_index.signs(vector), np.uint64), strict=True
        ):
            agreement -= np.bitwise_count(column ^ word)
        return best(agreement, count)

    def vectors(self, connection: StoreReader, places: Places) -> Vectors:
        return fact_index.vectors(connection, self.numbers[places].tolist())

    def read(self, connection: StoreReader, places: Places) -> list[StoredFact]:
        numbers = self.numbers[places].tolist()
        return list(map(facts.numbered(connection, numbers).__getitem__, numbers))


def best(scores: NDArray[np.number], count: int) -> Places:
    """The places of the highest scores, in no order."""
    return np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))


def _coded(values: Sequence[str]) -> tuple[list[str], Places]:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return list(codes), np.fromiter(map(codes.__getitem__, values), np.intp, len(values))
