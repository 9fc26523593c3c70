"""Ranks facts for a question, follows a shared name to a second fact, and decides whether to answer at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from morrow_tui.domain import StoredFact
from morrow_tui.facts.index import Index, Places, best
from morrow_tui.facts.question import Question, confidence
from morrow_tui.facts.recall_weights import Signals, weighed
from morrow_tui.facts.values import values_in
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors
from morrow_tui.store import fact_links
from morrow_tui.store.transactions import StoreReader

Ranked = list[tuple[StoredFact, float]]
"""Best first, with scores from 0 to 1."""


@dataclass(frozen=True)
class Effort:
    """How much is read, and how much of it is shown. `fit_recall.py` fits the weights under these."""

    by_vector: int = 300
    by_words: int = 100
    words_in_shortlist: float = 0.15
    on_topic_words: float = 0.3
    read_closely: int = 8
    anchors: int = 3
    most_sharers: int = 6
    """A word that more facts hold links none of them."""
    partners: int = 3
    hops: int = 3
    hop_shown: float = -3.5
    """The log odds that a pair needs."""
    shown_within: float = 3.0
    """How far a fact may lie behind the best one, in log odds."""
    tied: float = 0.08
    """How far one that was not read closely may lie behind the last that was."""
    by_words_alone: float = 0.2
    """The share of a question's words that a fact needs where vectors cannot help."""
    unknown_words: float = 0.42
    """Gibberish lies nearer to serial numbers than an unrelated question does."""


_EFFORT = Effort()
_LOWEST_LOGIT = -11.6
_CACHED_TOKEN_VECTORS = 500


@dataclass
class FoundFact:
    fact: StoredFact
    place: int
    vector: Vectors
    closeness: float
    coverage: float
    rough: float
    """What the shortlist goes by."""
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
    matched: Vectors = field(default_factory=lambda: np.zeros(1, np.float32))
    """For each token of the question, the cosine of the nearest one in the fact."""

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.fact.with_topic))


@dataclass
class Hop:
    anchor: FoundFact
    partner: FoundFact
    signals: Signals
    score: float


class FactSearch:
    """One question's way through the facts. Each stage is worked out when it is first asked for."""

    def __init__(self, connection: StoreReader, index: Index, question: Question) -> None:
        self._connection, self._index, self._question = connection, index, question
        self._method, self._weights = question.method, question.method.weights
        self._matches = question.matches(connection, index)
        self.coverage = np.zeros(index.size, np.float32)
        for places, share in self._matches:
            self.coverage[places] += share

    def shortlist(self, count: int) -> list[FoundFact]:
        near = self._index.nearest(self._question.vector, _EFFORT.by_vector)
        return self._roughly(np.union1d(near, best(self.coverage, _EFFORT.by_words)), count)

    @cached_property
    def nearest(self) -> list[FoundFact]:
        return self.shortlist(_EFFORT.read_closely)

    @property
    def is_off_topic(self) -> bool:
        """Most prompts are, and this spares them the close reading, which was not fitted on their kind."""
        least = self._method.least_closeness
        return all(one.closeness < least and one.coverage < _EFFORT.on_topic_words for one in self.nearest)

    @cached_property
    def found(self) -> list[FoundFact]:
        found = self.nearest
        rests = self._question.rest_fit([one.terms for one in found], np.array([one.vector for one in found]))
        logits = self._reranked([one.fact.text for one in found])
        self._match_tokens(found)
        for one, rest, logit in zip(found, rests.tolist(), logits, strict=True):
            one.signals |= {
                "closeness": one.closeness,
                "rest": rest,
                "tokens": float(one.matched.mean()),
                # The re-ranker's doubts are crowded at the bottom of its scale.
                "reranked": math.log(max(logit - _LOWEST_LOGIT, 0.05)),
                "exact": self._is_exact(one),
                "logit": logit,
            }
            one.score = weighed(one.signals, self._weights.rank)
        return sorted(
            found, key=lambda one: (-one.signals["exact"], -round(one.score, 3), one.fact.text, one.fact.id)
        )

    @cached_property
    def hops(self) -> list[Hop]:
        """Pairs of one of the best facts and another that shares a rare word with it, likeliest first."""
        first, distinct = self.found[0], dict[frozenset[int], Hop]()
        pairs = [(anchor, *end) for anchor in self.found[: _EFFORT.anchors] for end in self._partners(anchor)]
        self._match_tokens([partner for _, partner, _ in pairs])
        hops = []
        for anchor, partner, by_name in pairs:
            signals = {
                "behind": first.score - anchor.score,
                "partner": partner.closeness,
                "by_name": float(by_name),
                "words_gained": self._covered(anchor, partner) - max(anchor.coverage, partner.coverage),
                "tokens_gained": float(
                    np.maximum(anchor.matched, partner.matched).mean() - first.matched.mean()
                ),
            }
            hops.append(Hop(anchor, partner, signals, weighed(signals, self._weights.hop)))
        for hop in sorted(hops, key=lambda hop: (-round(hop.score, 3), hop.partner.fact.text)):
            distinct.setdefault(frozenset((hop.anchor.place, hop.partner.place)), hop)
        return list(distinct.values())

    @cached_property
    def evidence(self) -> Signals:
        """That something answers. A near miss fits the question's subject, and not the rest of it."""
        first, hops = self.found[0], self.hops[: _EFFORT.hops]
        ends = [
            (hop.anchor.terms | hop.partner.terms, end) for hop in hops for end in (hop.anchor, hop.partner)
        ]
        rests = self._question.rest_fit([said for said, _ in ends], np.array([end.vector for _, end in ends]))
        together = self._reranked([f"{hop.anchor.fact.text} {hop.partner.fact.text}" for hop in hops])
        alone = max(one.signals["logit"] for one in self.found)
        twins = {
            end for link in fact_links.touching(self._connection, [first.fact.number]) for end in link[:2]
        }
        rivals = [one.score for one in self.found[1:] if one.fact.number not in twins]
        named = values_in(self._question.text)
        return {
            "rest": max([first.signals["rest"], *rests.tolist()]),
            "lead": first.score - max([self._weights.weak_runner_up, *rivals]),
            "unknown_name": float(
                any(not len(self._index.holding(self._connection, term)) for term in named)
            ),
            "uneven": float(first.matched.std()),
            "hop": confidence(hops[0].score) if hops else 0.0,
            "reranked_gain": max([alone, *together]) - alone,
        }

    @property
    def margin(self) -> float:
        """Below 0 to abstain."""
        first, margin = self.found[0], weighed(self.evidence, self._weights.answer)
        if self._question.is_lookup and not first.coverage and first.closeness < _EFFORT.unknown_words:
            return min(margin, -1.0)
        return max(margin, 1.0) if self._is_exact(first) else margin

    def _is_exact(self, one: FoundFact) -> bool:
        return self._question.is_lookup and one.coverage > 0.999

    def _roughly(self, places: Places, count: int) -> list[FoundFact]:
        vectors, shares = self._index.vectors(self._connection, places), self.coverage[places]
        closeness = self._question.closeness(vectors @ self._question.vector)
        rough = closeness + _EFFORT.words_in_shortlist * shares + self._question.is_lookup * (shares > 0.999)
        kept = best(rough, count)
        found = [
            FoundFact(
                fact, int(places[at]), vectors[at], closeness[at].item(), shares[at].item(), rough[at].item()
            )
            for fact, at in zip(self._index.read(self._connection, places[kept]), kept, strict=True)
        ]
        return sorted(found, key=lambda one: (-round(one.rough, 4), one.fact.text, one.fact.id))

    def _partners(self, anchor: FoundFact) -> list[tuple[FoundFact, bool]]:
        """Each with whether the word that they share is a name."""
        names = set(terms(" ".join(word for word in anchor.fact.text.split() if not word.islower())))
        by_name: dict[int, bool] = {}
        for term in anchor.terms.difference(self._question.terms):
            if len(places := self._index.holding(self._connection, term)) <= _EFFORT.most_sharers:
                for place in places[places != anchor.place].tolist():
                    by_name[place] = term in names or by_name.get(place, False)
        found = self._roughly(np.array(sorted(by_name)), 4 * _EFFORT.partners) if by_name else []
        found.sort(key=lambda one: not by_name[one.place])
        return [(one, by_name[one.place]) for one in found[: _EFFORT.partners]]

    def _covered(self, *found: FoundFact) -> float:
        shares = zip(self._question.terms, self._matches, strict=True)
        return sum(share for term, (_, share) in shares if any(term in one.terms for one in found))

    def _reranked(self, texts: Sequence[str]) -> list[float]:
        reranker = self._method.reranker
        return reranker.score(self._question.text, texts).tolist() if reranker else [0.0] * len(texts)

    def _match_tokens(self, found: Sequence[FoundFact]) -> None:
        """Word by word, which finds "pay" in a fact about wages that the sentence's vector passes over."""
        if not (read := self._method.token_vectors) or not len(asked := self._question.token_vectors):
            return
        cache = self._index.token_vectors
        known = {one.place: tokens for one in found if (tokens := cache.get(one.place)) is not None}
        missing = {one.place: one.fact.with_topic for one in found if one.place not in known}
        known |= zip(missing, read([*missing.values()]), strict=True)
        if len(cache) > _CACHED_TOKEN_VECTORS:
            cache.clear()
        cache |= known
        for one in found:
            one.matched = (asked @ known[one.place].T).max(axis=1, initial=0)
            one.signals["best_token"] = float((known[one.place] @ self._question.vector).max(initial=0))


def rank_facts(connection: StoreReader, index: Index, question: Question, limit: int) -> Ranked:
    if not index.size or not question.terms:
        return []
    search = FactSearch(connection, index, question)
    if question.by_words_alone:
        return by_words(connection, index, search.coverage, limit)
    if question.method.abstention and search.is_off_topic:
        return []
    if (margin := search.margin) < 0 and question.method.abstention:
        return []
    first = search.found[0]
    shown = [one for one in search.found if first.score - one.score <= _EFFORT.shown_within]
    if len(shown) == _EFFORT.read_closely < limit:
        least = min(one.rough for one in shown) - _EFFORT.tied
        shown += [one for one in search.shortlist(limit) if one.rough >= least]
    hops = [hop for hop in search.hops[: _EFFORT.hops] if hop.score >= _EFFORT.hop_shown]
    ends = [end for hop in hops for end in (hop.anchor, hop.partner)]
    order = {one.place: one.fact for one in [first, *ends[:2], *shown[1:2], *ends[2:], *shown[2:]]}
    behind = {one.place: max(0.0, first.score - one.score) for one in search.found}
    ranked, gap = [], 0.0
    for place, fact in list(order.items())[:limit]:
        gap = max(gap, min(behind.get(place, math.inf), _EFFORT.shown_within))
        ranked.append((fact, confidence(margin) * (1 - gap / (2 * _EFFORT.shown_within))))
    return ranked


def by_words(connection: StoreReader, index: Index, coverage: Vectors, limit: int) -> Ranked:
    places = best(coverage, limit)
    places = places[coverage[places] >= max(_EFFORT.by_words_alone, coverage.max() / 2)]
    found = zip(index.read(connection, places), coverage[places].tolist(), strict=True)
    return in_order([(fact, confidence(4 * (share - _EFFORT.by_words_alone))) for fact, share in found])


def in_order(ranked: Ranked) -> Ranked:
    """Ties go by the text, so that a fact's age never decides."""
    return sorted(ranked, key=lambda pair: (-pair[1], pair[0].text, pair[0].id))
