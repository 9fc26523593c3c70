"""What finds facts: their words in FTS5, their vectors, and the encoder that made those."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morrow_tui.store.transactions import StoreReader, StoreWriter
from morrow_tui.store.weights import Floats

Shelf = Literal["approved", "stated", "current", "declined", "turns"]
_SHELVES = {
    "approved": "(state = 'approved' OR state = 'superseded' AND vouched)",
    "stated": "state IN ('approved', 'proposed', 'superseded')",
    "current": "state IN ('approved', 'proposed') AND successor IS NULL",
    "declined": "state = 'declined'",
    "turns": "state = 'turn'",
}


Mark = tuple[int, int]
"""A place in the log of changes, and a random token that tells this store's history from any other."""


class Shelved(NamedTuple):
    """What is held in memory of each row. Only turns have the last three."""

    numbers: NDArray[np.int64]
    signs: NDArray[np.uint64]
    threads: NDArray[np.int64]
    speakers: NDArray[np.object_]
    dates: NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class FactSpace:
    """Kept apart from the lessons' space, which takes the situation bank to make."""

    encoder: str
    identity: str
    probe: Floats


def get_space(connection: StoreReader) -> FactSpace | None:
    """None while there are no vectors that another encoder could disagree with."""
    row = connection.execute("SELECT * FROM fact_space WHERE EXISTS (SELECT 1 FROM facts)").fetchone()
    return row and FactSpace(row[0], row[1], np.frombuffer(row[2], "<f4"))


def put_space(db: StoreWriter, space: FactSpace) -> None:
    db.execute("DELETE FROM fact_space")
    probe = space.probe.astype("<f4").tobytes()
    db.execute("INSERT INTO fact_space VALUES (?, ?, ?)", [space.encoder, space.identity, probe])


def signs(vector: Floats) -> bytes:
    """One bit for each dimension, in whole 64-bit words: enough to shortlist by."""
    packed = np.packbits(vector > 0).tobytes()
    return packed + bytes(-len(packed) % 8)


def put_vector(db: StoreWriter, number: int, vector: Floats) -> None:
    db.execute("REPLACE INTO fact_vectors VALUES (?, ?)", (number, vector.astype("<f2").tobytes()))
    db.execute("UPDATE facts SET signs = ? WHERE number = ?", (signs(vector), number))


def vectors(connection: StoreReader, numbers: Sequence[int]) -> Floats:
    query = "SELECT vector FROM json_each(?) JOIN fact_vectors ON fact = value ORDER BY key"
    blob = b"".join(row[0] for row in connection.execute(query, (json.dumps(numbers),)))
    return np.frombuffer(blob, "<f2").reshape(len(numbers), -1).astype(np.float32)


def last_change(connection: StoreReader) -> Mark:
    row = connection.execute("SELECT number, token FROM fact_changes ORDER BY number DESC LIMIT 1").fetchone()
    return (row[0], row[1]) if row else (0, 0)


def changed_since(connection: StoreReader, mark: Mark) -> list[int] | None:
    """The facts that were added, changed or deleted. None if the log does not reach back to the mark."""
    if not connection.execute("SELECT 1 FROM fact_changes WHERE number = ? AND token = ?", mark).fetchone():
        return None
    query = "SELECT DISTINCT fact FROM fact_changes WHERE number > ?"
    return [row[0] for row in connection.execute(query, mark[:1])]


def shelved(
    connection: StoreReader, workspaces: Sequence[str], shelf: Shelf, among: Sequence[int] | None = None
) -> Shelved:
    """Each column comes as one value, since a row at a time would take several times as long."""
    chosen = "workspace IN (SELECT value FROM json_each(:workspaces))"
    if among is not None:
        chosen = f"number IN (SELECT value FROM json_each(:among)) AND +{chosen}"
    spoken = "json_group_array(thread), json_group_array(subject), json_group_array(date)"
    numbers, hexed, *of_turns = connection.execute(
        f"""SELECT group_concat(number), group_concat(hex(signs), ''){f", {spoken}" * (shelf == "turns")}
            FROM facts WHERE {chosen} AND {_SHELVES[shelf]}""",
        {"workspaces": json.dumps(workspaces), "among": json.dumps(among)},
    ).fetchone()
    found = np.fromstring(numbers or "", np.int64, sep=",")
    signs = np.frombuffer(bytes.fromhex(hexed or ""), np.uint64).reshape(len(found), -1 if len(found) else 0)
    threads, speakers, dates = map(json.loads, of_turns) if of_turns else ([], [], [])
    return Shelved(
        found, signs, np.array(threads, np.int64), np.array(speakers, object), np.array(dates, object)
    )


def holding(connection: StoreReader, term: str) -> NDArray[np.int64]:
    """The numbers of the rows with this term."""
    query = "SELECT group_concat(rowid) FROM fact_words WHERE fact_words MATCH ?"
    return np.fromstring(connection.execute(query, (_quoted(term),)).fetchone()[0] or "", np.int64, sep=",")


def holding_all(connection: StoreReader, terms: Sequence[str]) -> list[int]:
    if not terms:
        return []
    query = "SELECT rowid FROM fact_words WHERE fact_words MATCH ?"
    return [row[0] for row in connection.execute(query, (" AND ".join(map(_quoted, terms)),))]


def _quoted(term: str) -> str:
    """So that it is never read as FTS5 syntax."""
    return '"' + term.replace('"', '""') + '"'


def purge_words(db: StoreWriter) -> None:
    """FTS5 keeps deleted tokens in its segments until it is rebuilt."""
    db.execute("INSERT INTO fact_words (fact_words) VALUES ('rebuild')")
