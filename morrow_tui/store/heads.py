"""Heads as rows, and the lessons that still lack one. Nothing here needs NumPy: `weights` reads the arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from morrow_tui.domain import GateReport
from morrow_tui.store.transactions import StoreReader, StoreWriter, dumped, loaded


class SpaceRow(NamedTuple):
    key: str
    encoder: str
    identity: str
    recipe: int
    probe: bytes
    centre: bytes
    idf: str
    unseen_idf: float


class HeadRow(NamedTuple):
    bias: float
    centroid: bytes
    dense: bytes
    term_keys: bytes
    term_weights: bytes
    terms: str = ""


class VectorsRow(NamedTuple):
    texts: str
    matrix: bytes


@dataclass(frozen=True)
class Fit:
    """A head that has been through its gates, whether or not it passed."""

    digest: str
    """Of all in the lesson that the head depends on."""
    space_key: str
    report: GateReport
    head: HeadRow
    vectors: VectorsRow


class Pending(NamedTuple):
    lesson: str
    needs_trigger: bool
    waived: bool
    outdated: bool
    """It has a head, which learned from a prompt that has since been erased."""


def space_key(connection: StoreReader) -> str | None:
    row = connection.execute("SELECT key FROM space").fetchone()
    return row[0] if row else None


def space_row(connection: StoreReader) -> SpaceRow | None:
    row = connection.execute("SELECT * FROM space").fetchone()
    return SpaceRow(*row) if row else None


def put_space(db: StoreWriter, space: SpaceRow) -> None:
    db.execute("DELETE FROM space")
    db.execute("INSERT INTO space VALUES (?, ?, ?, ?, ?, ?, ?, ?)", space)


def scoring_rows(connection: StoreReader) -> dict[str, HeadRow]:
    """Every head, without its readable terms."""
    rows = connection.execute("SELECT lesson, bias, centroid, dense, term_keys, term_weights FROM heads")
    return {lesson_id: HeadRow(*parts) for lesson_id, *parts in rows}


def head_row(connection: StoreReader, lesson_id: str) -> HeadRow | None:
    query = "SELECT bias, centroid, dense, term_keys, term_weights, terms FROM heads WHERE lesson = ?"
    row = connection.execute(query, (lesson_id,)).fetchone()
    return HeadRow(*row) if row else None


def vectors_row(connection: StoreReader, lesson_id: str) -> VectorsRow | None:
    row = connection.execute("SELECT texts, matrix FROM vectors WHERE lesson = ?", (lesson_id,)).fetchone()
    return VectorsRow(*row) if row else None


def put_head(db: StoreWriter, lesson_id: str, head: HeadRow) -> None:
    db.execute("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?)", [lesson_id, *head])


def put_vectors(db: StoreWriter, lesson_id: str, vectors: VectorsRow) -> None:
    db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", [lesson_id, *vectors])


def put_fit(db: StoreWriter, lesson_id: str, fit: Fit) -> None:
    drop(db, lesson_id)
    put_head(db, lesson_id, fit.head)
    put_vectors(db, lesson_id, fit.vectors)


def drop(db: StoreWriter, lesson_id: str) -> None:
    """The lesson then has no head, and waits for none."""
    for table in ("heads", "vectors", "unfitted"):
        db.execute(f"DELETE FROM {table} WHERE lesson = ?", [lesson_id])


def mark_pending(
    db: StoreWriter, lesson_id: str, *, needs_trigger: bool = False, waived: bool = False
) -> None:
    """A head that the lesson has goes on selecting until the new one is there."""
    db.execute(
        "INSERT OR REPLACE INTO unfitted VALUES (?, 'pending', ?, ?)", [lesson_id, needs_trigger, waived]
    )


def mark_refused(db: StoreWriter, lesson_id: str) -> None:
    drop(db, lesson_id)
    db.execute("INSERT INTO unfitted VALUES (?, 'refused', 0, 0)", [lesson_id])


def pending(connection: StoreReader) -> dict[str, Pending]:
    """In the order in which they were approved."""
    rows = connection.execute(
        """SELECT lesson, needs_trigger, waived, lesson IN (SELECT lesson FROM heads)
           FROM unfitted WHERE state = 'pending' ORDER BY rowid"""
    )
    return {lesson_id: Pending(lesson_id, *map(bool, marks)) for lesson_id, *marks in rows}


def draft_fit(connection: StoreReader, draft_id: str) -> Fit | None:
    """What checking the draft made. It goes when the draft's lesson changes, and with the draft."""
    row = connection.execute("SELECT * FROM draft_fits WHERE draft = ?", (draft_id,)).fetchone()
    if row is None:
        return None
    return Fit(row[1], row[2], loaded(row[3], GateReport), HeadRow(*row[4:10]), VectorsRow(*row[10:]))


def put_draft_fit(db: StoreWriter, draft_id: str, fit: Fit) -> None:
    values = [draft_id, fit.digest, fit.space_key, dumped(fit.report), *fit.head, *fit.vectors]
    db.execute(f"INSERT OR REPLACE INTO draft_fits VALUES ({', '.join('?' * len(values))})", values)


@contextmanager
def rehearsal(db: StoreWriter) -> Iterator[None]:
    """Whatever is written inside is taken back."""
    db.execute("SAVEPOINT rehearsal")
    yield
    db.execute("ROLLBACK TO rehearsal")
    db.execute("RELEASE rehearsal")
