"""Ranks facts for a question, or abstains."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from morrow_tui.facts.index import Index, best
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors
from morrow_tui.store import facts
from morrow_tui.store.facts import State


@dataclass(frozen=True)
class Recalled:
    id: str
    text: str
    score: float
    state: State
    date: str


def rank(
    connection: sqlite3.Connection, index: Index, question: str, vector: Vectors, limit: int
) -> list[Recalled]:
    words, total = np.zeros(index.size, np.float32), 1e-9
    for term in terms(question, asking=True):
        places = index.holding(connection, term)
        words[places] += index.rarity(len(places))
        total += index.rarity(len(places))
    places = np.union1d(index.nearest(vector, 300), best(words, 100))
    scores = 0.7 * index.cosines(connection, places, vector) + 0.3 * words[places] / total
    order = [at for at in np.argsort(-scores)[:limit] if scores[at] > 0.3]
    found = facts.numbered(connection, index.numbers[places[order]].tolist())
    ranked = [(found[index.numbers[places[at]]], float(scores[at])) for at in order]
    return [Recalled(fact.id, fact.text, score, fact.state, fact.date) for fact, score in ranked]
