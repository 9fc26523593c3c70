"""Pairs of facts of which the newer may end or repeat the older, and facts that are offered as lessons."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from morrow_tui.domain import Hunch
from morrow_tui.store.transactions import StoreReader, StoreWriter

_AMONG = "IN (SELECT value FROM json_each(?))"
_OPEN = """SELECT older, newer, hunch FROM fact_links
    CROSS JOIN facts AS old ON old.number = older CROSS JOIN facts AS new ON new.number = newer
    WHERE asking AND old.state IN ('proposed', 'approved') AND new.state IN ('proposed', 'approved')"""


class FactLink(NamedTuple):
    older: int
    newer: int
    hunch: Hunch


def link(db: StoreWriter, older: int, newer: int, hunch: Hunch) -> None:
    """A pair that the user has settled is not asked about again."""
    if older != newer:
        db.execute("INSERT OR IGNORE INTO fact_links VALUES (?, ?, ?, 1)", (older, newer, hunch))


def settle(db: StoreWriter, older: int, newer: int) -> None:
    """Unless one of them is then superseded, both hold."""
    db.execute("DELETE FROM fact_links WHERE older = ? AND newer = ?", (newer, older))
    db.execute("REPLACE INTO fact_links VALUES (?, ?, 'unsure', 0)", (older, newer))


def settled_with(connection: StoreReader, number: int) -> set[int]:
    query = """SELECT newer FROM fact_links WHERE older = ?1 AND NOT asking
               UNION SELECT older FROM fact_links WHERE newer = ?1 AND NOT asking"""
    return {row[0] for row in connection.execute(query, (number,))}


def hand_on(db: StoreWriter, number: int, heir: int) -> None:
    """What may have been ended by a fact may as well be ended by the one that takes its place."""
    db.execute(
        "UPDATE OR IGNORE fact_links SET newer = :heir WHERE newer = :number AND older != :heir AND asking",
        {"number": number, "heir": heir},
    )


def put_last(db: StoreWriter, number: int) -> None:
    """A fact that is said again becomes the newer of each of its pairs."""
    db.execute(
        "UPDATE OR IGNORE fact_links SET older = newer, newer = older WHERE older = ? AND asking", (number,)
    )


def forget(db: StoreWriter, number: int) -> None:
    """All that was judged from a fact's wording."""
    db.execute("DELETE FROM fact_links WHERE older = ? OR newer = ?", (number, number))
    db.execute("DELETE FROM fact_offers WHERE fact = ? AND asking", (number,))


def touching(connection: StoreReader, numbers: Iterable[int]) -> list[FactLink]:
    among = json.dumps([*numbers])
    query = f"{_OPEN} AND older {_AMONG} UNION {_OPEN} AND newer {_AMONG}"
    return [FactLink(*row) for row in connection.execute(query, (among, among))]


def open_links(connection: StoreReader) -> list[FactLink]:
    return [FactLink(*row) for row in connection.execute(f"{_OPEN} ORDER BY newer, older")]


def offer(db: StoreWriter, number: int, topics: Sequence[str]) -> None:
    db.execute("INSERT OR IGNORE INTO fact_offers VALUES (?, ?, 1)", (number, json.dumps(topics)))


def close_offer(db: StoreWriter, number: int) -> None:
    db.execute("UPDATE fact_offers SET asking = 0 WHERE fact = ?", (number,))


def open_offers(connection: StoreReader) -> dict[int, list[str]]:
    """The topics of each approved fact on offer."""
    query = """SELECT fact, topics FROM fact_offers CROSS JOIN facts ON number = fact
               WHERE asking AND state = 'approved' ORDER BY fact"""
    return {number: json.loads(topics) for number, topics in connection.execute(query)}
