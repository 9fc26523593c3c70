"""Heads, example vectors and the feature space, as plain little-endian arrays."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morrow_tui.store.transactions import StoreReader, StoreWriter

Floats = NDArray[np.float32]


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


def space_key(connection: StoreReader) -> str | None:
    row = connection.execute("SELECT key FROM space").fetchone()
    return row[0] if row else None


def get_space(connection: StoreReader) -> Space | None:
    row = connection.execute("SELECT * FROM space").fetchone()
    if row is None:
        return None
    key, encoder, identity, recipe, probe, centre, idf, unseen = row
    return Space(key, encoder, identity, recipe, _floats(probe), _floats(centre), json.loads(idf), unseen)


def put_space(db: StoreWriter, space: Space) -> None:
    arrays = [_blob(space.probe), _blob(space.centre)]
    idf = json.dumps(space.idf, separators=(",", ":"))
    db.execute("DELETE FROM space")
    db.execute(
        "INSERT INTO space VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [space.key, space.encoder, space.identity, space.recipe, *arrays, idf, space.unseen_idf],
    )


def _head(bias: float, centroid: bytes, dense: bytes, keys: bytes, weights: bytes, terms: str = "") -> Head:
    names = tuple(json.loads(terms)) if terms else ()
    return Head(bias, _floats(centroid), _floats(dense), np.frombuffer(keys, "<u4"), _floats(weights), names)


def scoring_heads(connection: StoreReader) -> dict[str, Head]:
    """Every head, without its readable terms."""
    rows = connection.execute("SELECT lesson, bias, centroid, dense, term_keys, term_weights FROM heads")
    return {lesson_id: _head(*parts) for lesson_id, *parts in rows}


def centroids(connection: StoreReader) -> dict[str, Floats]:
    return {row[0]: _floats(row[1]) for row in connection.execute("SELECT lesson, centroid FROM heads")}


def get_head(connection: StoreReader, lesson_id: str) -> Head | None:
    row = connection.execute(
        "SELECT bias, centroid, dense, term_keys, term_weights, terms FROM heads WHERE lesson = ?",
        (lesson_id,),
    ).fetchone()
    return _head(*row) if row else None


def put_head(
    db: StoreWriter, lesson_id: str, head: Head, lenders: Iterable[str], *, stale: bool = False
) -> None:
    arrays = [_blob(head.centroid), _blob(head.dense), _blob(head.term_keys, "<u4"), _blob(head.term_weights)]
    terms = json.dumps(head.terms, ensure_ascii=False)
    db.execute(
        "INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [lesson_id, stale, head.bias, *arrays, terms],
    )
    db.execute("DELETE FROM borrowings WHERE borrower = ?", [lesson_id])
    db.executemany("INSERT INTO borrowings VALUES (?, ?)", [(lesson_id, lender) for lender in lenders])


def delete_head(db: StoreWriter, lesson_id: str) -> None:
    for table, column in (("heads", "lesson"), ("vectors", "lesson"), ("borrowings", "borrower")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", [lesson_id])


def mark_borrowers_stale(db: StoreWriter, lender: str) -> None:
    db.execute(
        "UPDATE heads SET stale = 1 WHERE lesson IN (SELECT borrower FROM borrowings WHERE lender = ?)",
        [lender],
    )


def stale_heads(connection: StoreReader) -> list[str]:
    """Heads that borrowed from a lesson since erased, and wait to be refitted."""
    return [row[0] for row in connection.execute("SELECT lesson FROM heads WHERE stale ORDER BY lesson")]


def get_vectors(connection: StoreReader, lesson_id: str) -> dict[str, Floats]:
    row = connection.execute("SELECT texts, matrix FROM vectors WHERE lesson = ?", (lesson_id,)).fetchone()
    if not (texts := json.loads(row[0]) if row else []):
        return {}
    return dict(zip(texts, _floats(row[1], "<f2").reshape(len(texts), -1), strict=True))


def put_vectors(db: StoreWriter, lesson_id: str, vectors: Mapping[str, Floats]) -> None:
    texts = json.dumps(list(vectors), ensure_ascii=False)
    matrix = _blob(np.array(list(vectors.values())), "<f2")
    db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", [lesson_id, texts, matrix])
