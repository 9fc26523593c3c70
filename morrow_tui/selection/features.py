"""A text as a head sees it: its meaning, and its weighted terms."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from morrow_tui.language.terms import terms
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.store.weights import Space

Embed = Callable[[Sequence[str]], Vectors]
_PAIR_SCALE = 0.4
"""A pair counts for less than a word, since most pairs are seen only once."""
_USUAL_LENGTH, _DILUTION = 18.0, 0.4
"""A text of the usual tf-idf length becomes a unit vector. In a longer one a telling word fades only in part."""


class WordCells:
    """The words of some rows, as a sparse matrix: each cell's row, column and value."""

    def __init__(self, words: Sequence[Mapping[str, float]]) -> None:
        columns: dict[str, int] = {}
        self._count = len(words)
        self.rows = np.repeat(np.arange(self._count), [len(row) for row in words])
        found = [columns.setdefault(term, len(columns)) for row in words for term in row]
        self.columns = np.array(found, dtype=np.intp)
        self.values = np.array([value for row in words for value in row.values()])
        self.terms = list(columns)

    def by_term(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each column's sum of these, one for each cell."""
        return np.bincount(self.columns, cells, len(self.terms)).astype(np.float64)

    def by_row(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self.rows, cells, self._count).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Features:
    meaning: Vectors
    words: list[dict[str, float]]

    @cached_property
    def cells(self) -> WordCells:
        return WordCells(self.words)

    def take(self, rows: Iterable[int]) -> "Features":
        positions = list(rows)
        return Features(self.meaning[positions], [self.words[at] for at in positions])

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        return cls(
            np.concatenate([part.meaning for part in parts]), [row for part in parts for row in part.words]
        )


def meaning_of(vectors: Vectors, space: Space) -> Vectors:
    # Examples' vectors are stored at half precision. Rounding here makes gates and live prompts agree.
    rounded = vectors.astype(np.float16).astype(np.float32)
    return unit_rows(rounded - space.centre)


def words_of(text: str, space: Space) -> dict[str, float]:
    """Tf-idf, counting each term once."""
    idf, unseen = space.idf, space.unseen_idf
    weights = {term: idf.get(term, unseen) * (_PAIR_SCALE if " " in term else 1.0) for term in terms(text)}
    divisor = _USUAL_LENGTH * (math.hypot(*weights.values()) / _USUAL_LENGTH) ** _DILUTION or 1.0
    return {term: weight / divisor for term, weight in weights.items()}


def features_of(texts: Sequence[str], embed: Embed, space: Space) -> Features:
    vectors = embed(texts) if texts else np.zeros((0, len(space.centre)), dtype=np.float32)
    return Features(meaning_of(vectors, space), [words_of(text, space) for text in texts])
