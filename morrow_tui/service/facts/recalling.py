"""Recall, behind every front end and bridge."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import scan_records
from morrow_tui.common.text import storable
from morrow_tui.facts.question import Method, Question
from morrow_tui.facts.ranking import Ranked, rank_facts
from morrow_tui.facts.turn_ranking import rank_turns, spoken
from morrow_tui.select.injection import without_injections
from morrow_tui.service.facts.memory import check_space, memory
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import facts
from morrow_tui.store.facts import State
from morrow_tui.store.records import GLOBAL

_LONGEST_QUESTION = 1000


@dataclass(frozen=True)
class Recalled:
    id: str
    text: str
    score: float
    state: State
    date: str


def recall(
    runtime: Runtime,
    question: str,
    *,
    workspace: str = GLOBAL,
    limit: int = 5,
    approved_only: bool = False,
    vary: Callable[[Method], Method] | None = None,
) -> list[Recalled]:
    """Best first, and empty to abstain. `approved_only` leaves out proposed facts and source turns.

    Benchmarks pass `vary` to switch parts of the method on and off.
    """
    if limit < 1:
        raise InputError("The limit must be 1 or more.")
    with runtime.store.read() as connection:
        stated = memory(runtime).index(connection, workspace, "approved" if approved_only else "current")
        said = None if approved_only else memory(runtime).index(connection, workspace, "turns")
        if not stated.size and not (said and said.size):
            return []
        method = _method(runtime, connection)
        text = storable(without_injections(question).strip()[-_LONGEST_QUESTION:])
        asked = Question(text, vary(method) if vary else method)
        found = rank_facts(connection, stated, asked, limit)
        turns = rank_turns(connection, said, asked, limit) if said else []
        return _merged(connection, found, turns)[:limit]


def recall_batch(runtime: Runtime, path: str, *, workspace: str, limit: int) -> Iterator[dict[str, Any]]:
    """One result for each line, in order."""
    for record in scan_records(path):
        if isinstance(question := record.data.get("question"), str):
            yield {"facts": [asdict(found) for found in recall(runtime, question, workspace=workspace, limit=limit)]}
        else:
            yield {"facts": [], "error": str(record.error(record.problem or "`question` must be a string."))}


def _method(runtime: Runtime, connection: sqlite3.Connection) -> Method:
    encoder, reranker = runtime.encoder(), None
    check_space(connection, memory(runtime).space_of(encoder))
    if runtime.settings.rerank_facts:
        from morrow_tui.models.reranker import open_reranker

        reranker = open_reranker()
    return Method(encoder.embed, memory(runtime).unrelated(encoder), encoder.name == "builtin", reranker)


def _merged(connection: sqlite3.Connection, found: Ranked, turns: Ranked) -> list[Recalled]:
    """Facts come first. A turn is shown for what it adds: not for a fact above it, nor for an outdated one."""
    results = [Recalled(fact.id, fact.text, round(score, 4), fact.state, fact.date) for fact, score in found]
    shown = {fact.number for fact, _ in found}
    links = facts.drawn_from(connection, (turn.number for turn, _ in turns)) if turns else []
    ceiling = results[-1].score if results else 1.0
    for turn, score in turns:
        own = [(fact, outdated) for source, fact, outdated, _ in links if source == turn.number]
        if not any(outdated or fact in shown for fact, outdated in own):
            text = spoken(turn.subject, turn.text)
            results.append(Recalled(turn.id, text, round(score * ceiling, 4), "turn", turn.date))
    return results
