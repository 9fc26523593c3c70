"""A head while it is being made: weights that can be added up and scaled."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from morrow_tui.language.terms import term_key
from morrow_tui.models.encoder import Vectors
from morrow_tui.selection.features import Features
from morrow_tui.store.weights import Head

Values = NDArray[np.float64]
_MAX_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Linear:
    bias: float
    dense: Vectors
    words: Mapping[str, float] = field(default_factory=dict)

    def logits(self, features: Features) -> Values:
        words = [
            sum(self.words.get(term, 0.0) * value for term, value in row.items()) for row in features.words
        ]
        return np.asarray(self.bias + features.meaning @ self.dense + np.array(words))

    def as_head(self, centroid: Vectors) -> Head:
        terms = tuple(sorted(self.words, key=lambda term: -abs(self.words[term]))[:_MAX_TERMS])
        keys = np.array([term_key(term) for term in terms], dtype=np.uint32)
        weights = np.array([self.words[term] for term in terms], dtype=np.float32)
        return Head(float(self.bias), centroid, self.dense.astype(np.float32), keys, weights, terms)

    def keeping(self, terms: Container[str]) -> "Linear":
        return Linear(self.bias, self.dense, {t: weight for t, weight in self.words.items() if t in terms})


def weighted_sum(parts: Iterable[tuple[float, Linear]], bias: float = 0.0) -> Linear:
    words: dict[str, float] = {}
    dense = []
    for share, part in parts:
        bias += share * part.bias
        dense.append(share * part.dense)
        for term, weight in part.words.items():
            words[term] = words.get(term, 0.0) + share * weight
    return Linear(bias, np.sum(dense, axis=0), words)


def word_matrix(features: Features) -> tuple[sparse.csr_matrix, list[str]]:
    """Rows by terms, and the term of each column."""
    columns: dict[str, int] = {}
    indices = [columns.setdefault(term, len(columns)) for row in features.words for term in row]
    starts = np.cumsum([0, *map(len, features.words)])
    values = np.array([value for row in features.words for value in row.values()])
    return sparse.csr_matrix((values, indices, starts), shape=(len(features), len(columns))), list(columns)
