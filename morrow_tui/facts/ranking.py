"""Ranks facts for a question by words and vectors together, or abstains."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from morrow_tui.domain import StoredFact
from morrow_tui.facts.claims import values_in
from morrow_tui.facts.index import Index, Places, best
from morrow_tui.facts.question import Question, confidence
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.store.transactions import StoreReader

Ranked = list[tuple[StoredFact, float]]
"""Best first, with scores from 0 to 1."""
_BY_VECTOR, _BY_WORDS, _READ_CLOSELY = 300, 100, 6
_WORDS, _REST, _EXACT, _RERANKED = 0.15, 0.3, 0.5, 0.025
_LEAD, _USUAL_RUNNER_UP = 0.5, 0.2
_SURE, _UNKNOWN_NAME, _OFF_TOPIC = 0.22, 0.15, 0.15
_SURE_OF_UNKNOWN_WORDS = 0.42
_SURE_BY_WORDS = 0.2
_TIED, _NEAR_THE_BEST, _RELATED = 0.08, 0.3, 0.35
_LINKING_FACTS, _LINKED_FACTS, _MOST_SHARERS = 2, 3, 6
_SHARED_NAME, _WORTH_LINKING, _SURE_OF_LINKS, _BOTH_NEEDED = 0.2, 0.3, 0.28, 0.15


@dataclass
class _Candidate:
    fact: StoredFact
    vector: Vectors
    closeness: float
    coverage: float
    score: float
    rest: float = 0.0

    @property
    def terms(self) -> set[str]:
        return set(terms(self.fact.with_topic))


_Link = tuple[_Candidate, _Candidate]


def rank_facts(connection: StoreReader, index: Index, question: Question, limit: int) -> Ranked:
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
    links = _links(connection, index, question, coverage, found) if question.method.links else []
    margin = max(_margin(question, found), _margin_of_links(question, links))
    if any(not len(index.holding(connection, term)) for term in values_in(question.text)):
        margin -= _UNKNOWN_NAME
    margin -= _OFF_TOPIC * max(0.0, _RELATED - first.closeness)
    if question.method.abstention:
        if margin < 0:
            return []
        found = [other for other in found if _is_worth_showing(other, first)]
    order: dict[int, _Candidate] = {}
    for other in [*found[:2], *chain.from_iterable(links), *found[2:]]:
        order.setdefault(other.fact.number, other)
    ranked, gap = [], 0.0
    for other in list(order.values())[:limit]:
        gap = max(gap, first.score - other.score)
        ranked.append((other.fact, confidence(margin) * max(0.0, 1 - gap)))
    return ranked


def by_words(connection: StoreReader, index: Index, coverage: Vectors, limit: int) -> Ranked:
    places = best(coverage, limit)
    places = places[coverage[places] >= max(_SURE_BY_WORDS, coverage.max() / 2)]
    found = zip(index.read(connection, places), coverage[places].tolist(), strict=True)
    return in_order([(fact, confidence((share - _SURE_BY_WORDS) / 2)) for fact, share in found])


def in_order(ranked: Ranked) -> Ranked:
    """Ties go by the text, so that a fact's age never decides."""
    return sorted(ranked, key=lambda pair: (-pair[1], pair[0].text, pair[0].id))


def _candidates(
    connection: StoreReader,
    index: Index,
    question: Question,
    coverage: Vectors,
    places: Places,
    count: int,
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


def _margin_of_links(question: Question, links: list[_Link]) -> float:
    """Two linked facts may answer together what neither does alone."""
    if not links or question.is_lookup:
        return -1.0
    asked = set(question.terms)
    for anchor, partner in links:
        first, second = asked & anchor.terms, asked & partner.terms
        if first - second and second - first and 2 * len(first | second) > len(asked):
            return _BOTH_NEEDED
    said = [anchor.terms | partner.terms for anchor, partner in links for _ in range(2)]
    fits = question.rest_fit(said, np.array([end.vector for link in links for end in link]))
    return float(fits.max()) - _SURE_OF_LINKS


def _links(
    connection: StoreReader,
    index: Index,
    question: Question,
    coverage: Vectors,
    found: list[_Candidate],
) -> list[_Link]:
    """Pairs of one of the best facts and another that shares a rare word with it, a name above all."""
    scored: list[tuple[float, _Link]] = []
    for anchor in found[:_LINKING_FACTS]:
        names = set(terms(" ".join(word for word in anchor.fact.text.split() if not word.islower())))
        strengths: dict[int, float] = {}
        for term in anchor.terms.difference(question.terms):
            if len(places := index.holding(connection, term)) <= _MOST_SHARERS:
                for place in places[index.numbers[places] != anchor.fact.number].tolist():
                    strengths[place] = max(_SHARED_NAME if term in names else 0.0, strengths.get(place, 0.0))
        if strengths:
            bonus = dict(zip(index.numbers[list(strengths)].tolist(), strengths.values(), strict=True))
            behind = found[0].score - anchor.score
            for partner in _candidates(
                connection, index, question, coverage, np.array([*strengths]), _LINKED_FACTS + 2
            ):
                scored.append((partner.score + bonus[partner.fact.number] - behind, (anchor, partner)))
    scored.sort(key=lambda pair: (-pair[0], pair[1][1].fact.text))
    distinct: dict[frozenset[int], _Link] = {}
    for score, link in scored:
        if score >= _WORTH_LINKING:
            distinct.setdefault(frozenset(end.fact.number for end in link), link)
    return list(distinct.values())[:_LINKED_FACTS]


def _is_worth_showing(other: _Candidate, first: _Candidate) -> bool:
    return first.score - other.score <= (_NEAR_THE_BEST if other.closeness >= _RELATED else _TIED)


def _by_score(candidate: _Candidate) -> tuple[float, str, str]:
    return -round(candidate.score, 4), candidate.fact.text, candidate.fact.id
