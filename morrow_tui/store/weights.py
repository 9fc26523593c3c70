"""Heads, example vectors and the feature space, as plain little-endian arrays."""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morrow_tui.common.excerpts import Excerpt
from morrow_tui.store import heads
from morrow_tui.store.heads import HeadRow, SpaceRow, VectorsRow
from morrow_tui.store.transactions import StoreReader, StoreWriter

Floats = NDArray[np.float32]
VIEWS_APART, EXCERPTS_POOLED = RECIPES = (1, 2)
"""How a space's views are embedded: each on its own, or the parts of a prompt in one pass over the whole."""


@dataclass(frozen=True, eq=False)
class Space:
    """What turns text into features, for all heads of a store. It comes from the bank, never from lessons."""

    key: str
    encoder: str
    identity: str
    recipe: int
    probe: Floats
    """The encoder's vector for a fixed sentence, which gives away another model under the same name."""
    centre: Floats
    idf: Mapping[str, float]
    unseen_idf: float

    @property
    def reads_excerpts(self) -> bool:
        return self.recipe == EXCERPTS_POOLED


@dataclass(frozen=True, eq=False)
class Head:
    """logit = bias + dense · meaning + the weights of the terms present, each times its tf-idf value."""

    bias: float
    centroid: Floats
    """The mean meaning of its positives, by which neighbours are found."""
    dense: Floats
    term_keys: NDArray[np.uint32]
    term_weights: Floats
    terms: tuple[str, ...] = ()
    """The readable terms, in the order of their keys. Scoring does without them."""


def _floats(blob: bytes, stored_as: str = "<f4") -> Floats:
    return np.frombuffer(blob, dtype=stored_as).astype(np.float32, copy=False)


def _blob(array: NDArray[Any], stored_as: str = "<f4") -> bytes:
    return array.astype(stored_as).tobytes()


def space_from(row: SpaceRow) -> Space:
    return Space(*row[:4], _floats(row.probe), _floats(row.centre), json.loads(row.idf), row.unseen_idf)


def space_row(space: Space) -> SpaceRow:
    idf = json.dumps(space.idf, separators=(",", ":"))
    named = (space.key, space.encoder, space.identity, space.recipe)
    return SpaceRow(*named, _blob(space.probe), _blob(space.centre), idf, space.unseen_idf)


def head_from(row: HeadRow) -> Head:
    keys, terms = np.frombuffer(row.term_keys, "<u4"), tuple(json.loads(row.terms or "[]"))
    return Head(row.bias, _floats(row.centroid), _floats(row.dense), keys, _floats(row.term_weights), terms)


def head_row(head: Head) -> HeadRow:
    arrays = (_blob(head.centroid), _blob(head.dense), _blob(head.term_keys, "<u4"), _blob(head.term_weights))
    return HeadRow(head.bias, *arrays, json.dumps(head.terms, ensure_ascii=False))


def vectors_from(row: VectorsRow | None) -> dict[str, Floats]:
    texts = [
        text if isinstance(text, str) else Excerpt(*text) for text in json.loads(row.texts if row else "[]")
    ]
    if not (row and texts):
        return {}
    return dict(zip(texts, _floats(row.matrix, "<f2").reshape(len(texts), -1), strict=True))


def vectors_row(vectors: Mapping[str, Floats]) -> VectorsRow:
    matrix = np.array(list(vectors.values()))
    texts = [[text.pieces, text.whole] if isinstance(text, Excerpt) else text for text in vectors]
    return VectorsRow(json.dumps(texts, ensure_ascii=False), _blob(matrix, "<f2"))


def get_head(connection: StoreReader, lesson_id: str) -> Head | None:
    row = heads.head_row(connection, lesson_id)
    return head_from(row) if row else None


def get_vectors(connection: StoreReader, lesson_id: str) -> dict[str, Floats]:
    return vectors_from(heads.vectors_row(connection, lesson_id))


def unlearn(db: StoreWriter, lesson_id: str, gone_terms: Container[str], kept_texts: Container[str]) -> None:
    """Take an erased prompt's words and vector out of a head at once, and leave the head to be fitted again."""
    vectors = {text: vector for text, vector in get_vectors(db, lesson_id).items() if text in kept_texts}
    heads.put_vectors(db, lesson_id, vectors_row(vectors))
    if head := get_head(db, lesson_id):
        kept = np.array([term not in gone_terms for term in head.terms], dtype=bool)
        terms = tuple(term for term in head.terms if term not in gone_terms)
        head = replace(
            head, term_keys=head.term_keys[kept], term_weights=head.term_weights[kept], terms=terms
        )
        heads.put_head(db, lesson_id, head_row(head))
        heads.mark_pending(db, lesson_id, waived=True)
