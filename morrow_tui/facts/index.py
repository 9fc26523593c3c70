"""What one workspace can recall, in memory: a few bytes a fact. Text and full vectors stay in the store."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from morrow_tui.domain import StoredFact
from morrow_tui.models.encoder import Vectors
from morrow_tui.store import fact_index, facts
from morrow_tui.store.transactions import StoreReader

Places = NDArray[np.intp]
"""Positions in the index."""
_CACHED_TERMS = 2000


class Index:
    def __init__(self, connection: StoreReader, workspaces: Sequence[str], shelf: fact_index.Shelf) -> None:
        rows = fact_index.searchable(connection, workspaces, shelf)
        numbers, threads, speakers, dates, signs = zip(*rows, strict=True) if rows else [()] * 5
        self.size = len(rows)
        self.numbers = np.array(numbers, np.int64)
        self.thread_at = np.unique(np.array(threads, np.int64), return_inverse=True)[1]
        self.speakers, self.speaker_at = _coded(speakers)
        self.dates, self.date_at = _coded(dates)
        self._signs = np.frombuffer(b"".join(signs), np.uint64).reshape(self.size or 1, -1).T.copy()
        self._place_of = np.full(max(numbers, default=0) + 2, -1, np.intp)
        self._place_of[self.numbers] = np.arange(self.size)
        self._holding: dict[str, Places] = {}

    def holding(self, connection: StoreReader, term: str) -> Places:
        if (places := self._holding.get(term)) is None:
            if len(self._holding) >= _CACHED_TERMS:
                self._holding.clear()
            found = self._place_of.take(fact_index.holding(connection, term), mode="clip")
            places = self._holding[term] = found[found >= 0]
        return places

    def rarity(self, count: int) -> float:
        """From near 0 for a word that stands everywhere to 1 for one that stands nowhere."""
        return math.log((self.size + 2) / (count + 0.5)) / math.log((self.size + 2) / 0.5)

    def nearest(self, vector: Vectors, count: int) -> Places:
        """A shortlist by the signs alone, which is some thirty times cheaper than by cosine."""
        agreement = np.zeros(self.size, np.int16)
        for column, word in zip(self._signs, np.frombuffer(fact_index.signs(vector), np.uint64), strict=True):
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
