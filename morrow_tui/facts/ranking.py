"""Ranks facts for a question by words and vectors together, or abstains."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from morrow_tui.facts.index import Index, Places, best
from morrow_tui.facts.question import Question, confidence
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.store.facts import Fact

Ranked = list[tuple[Fact, float]]
"""Best first, with scores from 0 to 1."""
_BY_VECTOR, _BY_WORDS, _READ_CLOSELY = 300, 100, 6
_WORDS, _REST, _EXACT, _RERANKED = 0.15, 0.3, 0.5, 0.025
_LEAD, _USUAL_RUNNER_UP = 0.7, 0.2
_SURE = 0.30
_SURE_OF_UNKNOWN_WORDS = 0.42
_SURE_BY_WORDS = 0.2
_NEAR_THE_BEST = 0.22
_LINKING_FACTS, _LINKED_FACTS, _MOST_SHARERS = 2, 2, 6
_WORTH_LINKING = 0.3


@dataclass
class _Candidate:
    fact: Fact
    vector: Vectors
    closeness: float
    coverage: float
    score: float
    rest: float = 0.0

    @property
    def terms(self) -> set[str]:
        return set(terms(self.fact.text))


def rank_facts(connection: sqlite3.Connection, index: Index, question: Question, limit: int) -> Ranked:
    if not index.size or not question.terms:
        return []
    coverage = np.zeros(index.size, np.float32)
    for places, share in question.matches(connection, index):
        coverage[places] += share
    if question.by_words_alone:
        return by_words(connection, index, coverage, limit)
    places = np.union1d(index.nearest(question.vector, _BY_VECTOR), best(coverage, _BY_WORDS))
    found = _candidates(connection, index, question, coverage, places, max(limit, _READ_CLOSELY))
    found[:_READ_CLOSELY] = _read_closely(question, found[:_READ_CLOSELY])
    first = found[0]
    linked = _linked(connection, index, question, coverage, found) if question.method.links else []
    margin = _margin(question, found)
    if question.method.abstention:
        if margin < 0:
            return []
        found = [other for other in found if first.score - other.score <= _NEAR_THE_BEST]
    order = {other.fact.number: other for other in [*found[:2], *linked, *found[2:]]}
    ranked, gap = [], 0.0
    for other in list(order.values())[:limit]:
        gap = max(gap, first.score - other.score)
        ranked.append((other.fact, confidence(margin) * max(0.0, 1 - gap)))
    return ranked


def by_words(connection: sqlite3.Connection, index: Index, coverage: Vectors, limit: int) -> Ranked:
    places = best(coverage, limit)
    places = places[coverage[places] >= max(_SURE_BY_WORDS, coverage.max() / 2)]
    found = zip(index.read(connection, places), coverage[places].tolist(), strict=True)
    return in_order([(fact, confidence((share - _SURE_BY_WORDS) / 2)) for fact, share in found])


def in_order(ranked: Ranked) -> Ranked:
    """Ties go by the text, so that a fact's age never decides."""
    return sorted(ranked, key=lambda pair: (-pair[1], pair[0].text, pair[0].id))


def _candidates(
    connection: sqlite3.Connection, index: Index, question: Question, coverage: Vectors, places: Places, count: int
) -> list[_Candidate]:
    vectors, shares = index.vectors(connection, places), coverage[places]
    closeness = question.closeness(vectors @ question.vector)
    scores = closeness + _WORDS * shares + _EXACT * question.is_lookup * (shares > 0.999)
    if question.method.expansion:
        # Rocchio's method: the question is moved towards its first answers.
        moved = unit_rows(question.vector + 0.5 * vectors[best(scores, 3)].mean(axis=0))
        scores += question.closeness(vectors @ moved) - closeness
    kept = best(scores, count)
    found = [
        _Candidate(fact, vectors[at], float(closeness[at]), float(shares[at]), float(scores[at]))
        for fact, at in zip(index.read(connection, places[kept]), kept, strict=True)
    ]
    return sorted(found, key=_by_score)


def _read_closely(question: Question, found: list[_Candidate]) -> list[_Candidate]:
    fits = question.rest_fit([other.terms for other in found], np.array([other.vector for other in found]))
    gains = _REST * fits
    if reranker := question.method.reranker:
        logits = reranker.score(question.text, [other.fact.text for other in found])
        gains += _RERANKED * (logits - logits.min())
    for other, fit, gain in zip(found, fits.tolist(), gains.tolist(), strict=True):
        other.rest, other.score = fit, other.score + gain
    return sorted(found, key=_by_score)


def _margin(question: Question, found: list[_Candidate]) -> float:
    """Below 0 to abstain. An answer fits the rest of the question, and stands out from the other facts."""
    first, *others = found
    lead = first.closeness - max([_USUAL_RUNNER_UP, *(other.closeness for other in others)])
    if question.is_lookup and not first.coverage:
        # Gibberish lies nearer to serial numbers than an unrelated question does.
        return first.closeness - _SURE_OF_UNKNOWN_WORDS
    return first.rest + _LEAD * max(lead, 0.0) - _SURE


def _linked(
    connection: sqlite3.Connection, index: Index, question: Question, coverage: Vectors, found: list[_Candidate]
) -> list[_Candidate]:
    """Facts that share a rare word with one of the best, which a question may need as its second step."""
    strengths: dict[int, float] = {}
    for rank, anchor in enumerate(found[:_LINKING_FACTS]):
        names = set(terms(" ".join(word for word in anchor.fact.text.split() if not word.islower())))
        for term in anchor.terms.difference(question.terms):
            places = index.holding(connection, term)
            if len(places) <= _MOST_SHARERS:
                strength = (0.25 if term in names else 0.1) - 0.1 * rank
                for place in places[index.numbers[places] != anchor.fact.number].tolist():
                    strengths[place] = max(strength, strengths.get(place, 0.0))
    if not strengths:
        return []
    bonus = dict(zip(index.numbers[list(strengths)].tolist(), strengths.values(), strict=True))
    leading = {other.fact.number for other in found[:_LINKING_FACTS]}
    linked = _candidates(connection, index, question, coverage, np.array(sorted(strengths)), len(strengths))
    for other in linked:
        other.score += bonus[other.fact.number]
    worthy = [other for other in linked if other.score >= _WORTH_LINKING and other.fact.number not in leading]
    return sorted(worthy, key=_by_score)[:_LINKED_FACTS]


def _by_score(candidate: _Candidate) -> tuple[float, str, str]:
    return -round(candidate.score, 4), candidate.fact.text, candidate.fact.id
