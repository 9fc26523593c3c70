"""A text as a head sees it: its meaning, and its weighted terms."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from morrow_tui.language.terms import terms
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.store.weights import Space

Embed = Callable[[Sequence[str]], Vectors]
RECIPE = 1
"""Raise this when views or features change, so that stores are told to refit."""
_PAIR_SCALE = 0.4
"""A pair counts for less than a word, since most pairs are seen only once."""
_USUAL_LENGTH, _DILUTION = 18.0, 0.4
"""A text of the usual tf-idf length becomes a unit vector. In a longer one a telling word fades only in part."""


@dataclass(frozen=True, eq=False)
class Features:
    meaning: Vectors
    words: list[dict[str, float]]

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
