"""Facts and the turns they came from. They share one table, so that one index finds both."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from morrow_tui.domain import FactState, StoredFact
from morrow_tui.store.transactions import StoreReader, StoreWriter

FACTS = "facts"
"""The counter that moves whenever recall could."""
_COLUMNS = (
    "id, text, state, workspace, subject, date, source, line, thread, topic, successor, number, restated"
)
_AMONG = "IN (SELECT value FROM json_each(?))"


def _select(connection: StoreReader, condition: str, *values: Any) -> list[StoredFact]:
    return [
        StoredFact(*row)
        for row in connection.execute(f"SELECT {_COLUMNS} FROM facts WHERE {condition}", values)
    ]


def get(connection: StoreReader, workspace: str, fact_id: str) -> StoredFact | None:
    return next(iter(_select(connection, "workspace = ? AND id = ?", workspace, fact_id)), None)


def numbered(connection: StoreReader, numbers: Iterable[int]) -> dict[int, StoredFact]:
    return {fact.number: fact for fact in _select(connection, f"number {_AMONG}", json.dumps([*numbers]))}


def numbers_of(connection: StoreReader, text: str) -> list[int]:
    """Those of the facts with this very text."""
    return [number for (number,) in connection.execute("SELECT number FROM facts WHERE text = ?", (text,))]


def listed(
    connection: StoreReader, workspaces: Sequence[str], states: Sequence[FactState], limit: int | None
) -> list[StoredFact]:
    """Those that await approval first, then the newest."""
    return _select(
        connection,
        f"workspace {_AMONG} AND state {_AMONG} ORDER BY state != 'proposed', number DESC LIMIT ?",
        *(json.dumps(workspaces), json.dumps(states), -1 if limit is None else limit),
    )


def following(connection: StoreReader, turn: StoredFact, count: int) -> list[StoredFact]:
    return _select(
        connection, "number > ? AND thread = ? ORDER BY number LIMIT ?", turn.number, turn.thread, count
    )


def texts(connection: StoreReader, states: Sequence[FactState]) -> Iterator[tuple[int, str]]:
    """The number and text of everything in these states, in every workspace."""
    return connection.execute(f"SELECT number, text FROM facts WHERE state {_AMONG}", (json.dumps(states),))


def undistilled(connection: StoreReader, numbers: Iterable[int]) -> list[StoredFact]:
    return _select(connection, f"number {_AMONG} AND distilled < 1 ORDER BY number", json.dumps([*numbers]))


def stumbles(connection: StoreReader) -> dict[int, int]:
    """The turns for which a model gave no answer, each with how often. That is kept as a count below zero."""
    return dict(connection.execute("SELECT number, -distilled FROM facts WHERE distilled < 0"))


def stumble(db: StoreWriter, numbers: Iterable[int]) -> None:
    query = f"UPDATE facts SET distilled = distilled - 1 WHERE number {_AMONG} AND distilled < 1"
    db.execute(query, [json.dumps([*numbers])])


def dated_within(connection: StoreReader, workspaces: Sequence[str], start: str, end: str) -> list[int]:
    """Newest first."""
    query = f"""SELECT number FROM facts WHERE workspace {_AMONG} AND state != 'turn' AND date BETWEEN ? AND ?
                ORDER BY date DESC, text"""
    return [row[0] for row in connection.execute(query, (json.dumps(workspaces), start, end))]


def workspaces(connection: StoreReader) -> set[str]:
    """By hopping along the index, since DISTINCT would read all of it."""
    query = """WITH RECURSIVE found(name) AS (
        SELECT min(workspace) FROM facts
        UNION ALL SELECT (SELECT min(workspace) FROM facts WHERE workspace > name) FROM found WHERE name NOT NULL)
        SELECT name FROM found WHERE name NOT NULL"""
    return {row[0] for row in connection.execute(query)}


def counts(connection: StoreReader, workspaces: Sequence[str]) -> dict[str, int]:
    query = f"SELECT state, count(*) FROM facts WHERE workspace {_AMONG} GROUP BY state"
    return dict(connection.execute(query, (json.dumps(workspaces),)))


def next_thread(connection: StoreReader) -> int:
    return int(connection.execute("SELECT coalesce(max(thread), 0) + 1 FROM facts").fetchone()[0])


def add(db: StoreWriter, fact: StoredFact, terms: str) -> int:
    cursor = db.execute(
        """INSERT INTO facts
           (id, text, state, workspace, subject, date, restated, source, line, thread, topic, terms, created)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(fact.id, fact.text, fact.state, fact.workspace, fact.subject, fact.date, fact.restated),
            *(fact.source, fact.line, fact.thread, fact.topic, terms, time.time()),
        ),
    )
    assert cursor.lastrowid
    return cursor.lastrowid


def update(db: StoreWriter, number: int, **values: object) -> None:
    db.table("facts").update(number, values)


def delete(db: StoreWriter, numbers: Iterable[int]) -> None:
    db.execute(f"DELETE FROM facts WHERE number {_AMONG}", [json.dumps([*numbers])])


def supersede(db: StoreWriter, number: int, successor: int | None) -> None:
    """`vouched` keeps whether it had been approved, since only such history may reach a model."""
    db.execute(
        """UPDATE facts SET successor = ?, state = 'superseded',
           vouched = iif(state = 'superseded', vouched, state = 'approved') WHERE number = ?""",
        [successor, number],
    )


def reinstate_predecessors(db: StoreWriter, number: int) -> None:
    """The approved facts that it replaced stand again, until it is approved."""
    db.execute("UPDATE facts SET state = 'approved' WHERE successor = ? AND vouched", [number])


def predecessors(connection: StoreReader, number: int) -> list[StoredFact]:
    """The facts that this one replaced, or will replace once approved. Newest first."""
    return _select(connection, "successor = ? ORDER BY number DESC", number)


def history(connection: StoreReader, number: int) -> list[StoredFact]:
    """Its predecessors, then theirs."""
    found = predecessors(connection, number)
    for fact in found:
        found += predecessors(connection, fact.number)
    return found


def vouched_history(connection: StoreReader, number: int) -> list[StoredFact]:
    """What it has replaced and had once been approved, oldest first."""
    found = history(connection, number)[::-1]
    numbers = json.dumps([fact.number for fact in found])
    vouched = set(_select(connection, f"number {_AMONG} AND state = 'superseded' AND vouched", numbers))
    return sorted((fact for fact in found if fact in vouched), key=lambda fact: fact.restated or fact.date)


def wordings(connection: StoreReader, number: int, *, merged: bool = False) -> list[str]:
    """What a fact said before it was edited, or else the paraphrases that were merged into it. Newest first."""
    query = "SELECT text FROM fact_wordings WHERE fact = ? AND merged = ? ORDER BY rowid DESC"
    return [row[0] for row in connection.execute(query, (number, merged))]


def merged_wordings(connection: StoreReader) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for number, text in connection.execute(
        "SELECT fact, text FROM fact_wordings WHERE merged ORDER BY rowid"
    ):
        found.setdefault(number, []).append(text)
    return found


def retire_wordings(db: StoreWriter, number: int) -> None:
    """The merged paraphrases become history, since the fact now says something else."""
    db.execute("UPDATE fact_wordings SET merged = 0 WHERE fact = ?", [number])


def drop_wording(db: StoreWriter, number: int, text: str) -> None:
    db.execute("DELETE FROM fact_wordings WHERE fact = ? AND text = ? AND merged", [number, text])


def absorb(db: StoreWriter, number: int, heir: int) -> None:
    """Delete a fact, and pass its sources, earlier wordings and history to another."""
    db.execute("UPDATE OR IGNORE fact_sources SET fact = ? WHERE fact = ?", [heir, number])
    db.execute("UPDATE fact_wordings SET fact = ? WHERE fact = ? AND NOT merged", [heir, number])
    db.execute("UPDATE facts SET successor = ? WHERE successor = ? AND number != ?", [heir, number, heir])
    delete(db, [number])


def add_wording(db: StoreWriter, number: int, text: str, *, merged: bool = False) -> None:
    db.execute("INSERT INTO fact_wordings VALUES (?, ?, ?)", [number, text, merged])


def add_source(db: StoreWriter, fact: int, turn: int, quote: str) -> None:
    db.execute("INSERT OR IGNORE INTO fact_sources VALUES (?, ?, ?)", [fact, turn, quote])


def sources(connection: StoreReader, fact: int) -> list[tuple[StoredFact, str]]:
    """Each turn that states a fact, with the sentence that does."""
    links = connection.execute("SELECT turn, quote FROM fact_sources WHERE fact = ?", (fact,)).fetchall()
    turns = numbered(connection, (turn for turn, _ in links))
    return [(turns[turn], quote) for turn, quote in links]


def drawn_from(connection: StoreReader, turn: int) -> list[tuple[StoredFact, str]]:
    """Each fact that came from a turn, with the sentence that states it."""
    links = connection.execute("SELECT fact, quote FROM fact_sources WHERE turn = ?", (turn,)).fetchall()
    found = numbered(connection, (fact for fact, _ in links))
    return [(found[fact], quote) for fact, quote in links]


def unquote(db: StoreWriter, turn: int, kept: str) -> None:
    """Forget the quotes that a turn no longer holds."""
    db.execute("UPDATE fact_sources SET quote = '' WHERE turn = ? AND NOT instr(?, quote)", [turn, kept])


def times_stated(connection: StoreReader, numbers: Iterable[int]) -> dict[int, int]:
    """How often each fact was said, counting the facts that it replaced."""
    return dict(
        connection.execute(
            """SELECT value, max(1, (SELECT count(*) FROM fact_sources WHERE fact = value))
                      + (SELECT count(*) FROM facts WHERE successor = value) FROM json_each(?)""",
            (json.dumps([*numbers]),),
        )
    )


def bypass(db: StoreWriter, fact: StoredFact) -> None:
    """Before a fact goes: what it replaced passes to its own successor, or waits for approval again."""
    db.execute(
        """UPDATE facts SET successor = :next,
           state = iif(:undone AND state = 'superseded', 'proposed', state) WHERE successor = :number""",
        {"next": fact.successor, "undone": fact.state == "proposed", "number": fact.number},
    )
