"""Ranking facts for a question: which answers best, which answer it for other times, and whether any does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from morrow_tui.domain import StoredFact
from morrow_tui.facts.dates import last_said
from morrow_tui.facts.owners import split_speaker
from morrow_tui.facts.question import Question, Signals, confidence, weighed
from morrow_tui.facts.shelves import Index, Places, best
from morrow_tui.facts.words import as_sentence, terms, values_in
from morrow_tui.models.encoder import Vectors
from morrow_tui.store import fact_links, facts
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
    read_again: int = 32
    read_closely: int = 12
    alike: int = 64
    rivals: int = 5
    rival_odds: float = 0.3
    """Above even, since a wrong rival is put before the right answer."""
    presumed: float = 2.0
    """Added to a rival's log odds where the question presumes a change, or one fact is the project's own."""
    anchors: int = 3
    most_sharers: int = 6
    """A word that more facts hold links none of them."""
    partners: int = 3
    hops: int = 3
    hop_shown: float = -4.0
    """The log odds that a pair needs."""
    shown_within: float = 3.0
    """How far a fact may lie behind the best one, in log odds."""
    tied: float = 0.08
    """How far one that was not read closely may lie behind the last that was."""
    by_words_alone: float = 0.2
    """The share of a question's words that a fact needs where vectors cannot help."""
    unknown_words: float = 0.42
    """Gibberish lies nearer to serial numbers than an unrelated question does."""


EFFORT = Effort()
_UNRELATED = -4.0
"""What the re-ranker gives a fact that has little to do with the question."""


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

    def __init__(
        self,
        connection: StoreReader,
        index: Index,
        question: Question,
        admits: Callable[[StoredFact], bool] = lambda fact: True,
        presumes: Callable[[StoredFact, Sequence[StoredFact]], bool] = lambda fact, series: False,
    ) -> None:
        self._connection, self._index, self.question = connection, index, question
        self._method, self._weights = question.method, question.method.weights
        self._admits, self._presumes = admits, presumes
        self._matches = question.matches(connection, index)
        self.coverage = np.zeros(index.size, np.float32)
        for places, share in self._matches:
            self.coverage[places] += share

    @cached_property
    def margin(self) -> float:
        """The log odds that something answers. Below 0 to abstain."""
        # Most prompts are off topic. This spares them the close reading, which was not fitted on their kind.
        least, words = self._method.least_closeness, EFFORT.on_topic_words
        if all(one.closeness < least and one.coverage < words for one in self._shortlist):
            return -math.inf
        first = self.found[0]
        if self._is_exact(first):
            return max(self._weights.answers(self.evidence), 1.0)
        if self.question.is_lookup and not first.coverage and first.closeness < EFFORT.unknown_words:
            return -math.inf
        return self._weights.answers(self.evidence)

    @cached_property
    def found(self) -> list[FoundFact]:
        """Those that were read closely, best first. A fact's age has no part in it."""
        again = {one.place: self._again(one) for one in self._shortlist}
        found = sorted(self._shortlist, key=lambda one: -one.rough - again[one.place])[: EFFORT.read_closely]
        self._score(found)
        return sorted(found, key=lambda one: (-self._is_exact(one), -round(one.score, 3), *_tie(one.fact)))

    @cached_property
    def line(self) -> list[StoredFact]:
        """The best fact, with all that it is known to have replaced or been replaced by."""
        head = self.found[0].fact
        while head.successor and (
            heirs := self._index.read(self._connection, self._index.places([head.successor]))
        ):
            head = heirs[0]
        history = facts.history(self._connection, head.number)
        return [head, *(old for old in history if len(self._index.places([old.number])))]

    @cached_property
    def contenders(self) -> list[tuple[FoundFact, Signals]]:
        """The facts that might stand for the best one at another time or in the project, with the signs of that."""
        first, known = self.found[0], {one.place: one for one in self.found}
        in_line = [fact.number for fact in self.line]
        links = [link for link in fact_links.touching(self._connection, in_line) if link.hunch != "repeat"]
        earlier, later = {link.older for link in links}, {link.newer for link in links}
        apart = fact_links.settled_with(self._connection, first.fact.number).union(in_line)
        linked = self._roughly(self._index.places([*earlier, *later]), EFFORT.rivals)
        named = [one for one, by_name in self._partners(first) if by_name]

        def age(one: FoundFact) -> tuple[bool, str, int]:
            step = (one.fact.number in later) - (one.fact.number in earlier)
            return bool(one.fact.workspace), last_said(one.fact), step * (one.place != first.place)

        def may_contend(one: FoundFact) -> bool:
            return (
                age(one) != age(first)
                and one.fact.number not in apart
                and (self._is_exact(one) == self._is_exact(first) or not self._asks_more)
                and split_speaker(one.fact.text)[0] == split_speaker(first.fact.text)[0]
            )

        others: list[FoundFact] = []
        for source, count in (
            (self.found, EFFORT.rivals),
            (linked, EFFORT.rivals),
            (self._alike, 2),
            (named, 2),
        ):
            chosen = [known.setdefault(one.place, one) for one in filter(may_contend, source)][:count]
            others += [one for one in chosen if all(one is not other for other in others)]
        self._score([one for one in others if not one.signals])
        return [(one, self._rivalry(one, is_newer=age(one) > age(first))) for one in others]

    @cached_property
    def series(self) -> list[StoredFact]:
        """The best fact and those that answer the same question for other times, in no order."""
        rivals, home = [], self.found[0].fact.workspace
        for one, signals in self.contenders:
            weights = self._weights.rival if "change" in signals else self._weights.rival_unjudged
            rivals.append(
                (weighed(signals, weights) + EFFORT.presumed * (one.fact.workspace != home), one.fact)
            )
        series = self.line + [fact for odds, fact in rivals if odds > EFFORT.rival_odds]
        for odds, fact in sorted(rivals, key=lambda rival: -rival[0]):
            if 0 <= EFFORT.rival_odds - odds < EFFORT.presumed and self._presumes(fact, series):
                series.append(fact)
        return series

    @cached_property
    def hops(self) -> list[Hop]:
        """Pairs of one of the best facts and another that shares a rare word with it, likeliest first."""
        first, hops, distinct = self.found[0], [], dict[frozenset[int], Hop]()
        for anchor in self.found[: EFFORT.anchors]:
            for partner, by_name in self._partners(anchor):
                rest = self.question.rest_fit([anchor.terms], partner.vector[None])
                signals = {
                    "behind": first.score - anchor.score,
                    "partner": partner.closeness,
                    "partner_again": self._again(partner),
                    "partner_rest": float(rest[0]),
                    "by_name": float(by_name),
                    "words_gained": self._covered(anchor, partner) - max(anchor.coverage, partner.coverage),
                }
                hops.append(Hop(anchor, partner, signals, weighed(signals, self._weights.hop)))
        for hop in sorted(hops, key=lambda hop: (-round(hop.score, 3), hop.partner.fact.text)):
            distinct.setdefault(frozenset((hop.anchor.place, hop.partner.place)), hop)
        return list(distinct.values())

    @cached_property
    def evidence(self) -> Signals:
        """That something answers. A near miss fits the question's subject, and not the rest of it."""
        first, hops = self.found[0], self.hops[: EFFORT.hops]
        ends = [
            (hop.anchor.terms | hop.partner.terms, end) for hop in hops for end in (hop.anchor, hop.partner)
        ]
        rests = self.question.rest_fit([said for said, _ in ends], np.array([end.vector for _, end in ends]))
        twins = {
            end for link in fact_links.touching(self._connection, [first.fact.number]) for end in link[:2]
        }
        twins |= {fact.number for fact in self.series}
        runners_up = [one for one in self.found[1:] if one.fact.number not in twins]
        named = values_in(self.question.text)
        pairs = [
            f"{as_sentence(hop.anchor.fact.text)} {as_sentence(hop.partner.fact.text)}" for hop in hops[:2]
        ]
        reranked = max([first.signals["reranked"], *self.question.rerank(pairs)])
        others = [one.signals["reranked"] for one in runners_up] or [_UNRELATED * bool(self._method.readers)]
        return {
            "rest": max([first.signals["rest"], *rests.tolist()]),
            **{name: first.signals[name] for name in ("closeness", "coverage", "again")},
            "lead": first.score - max([self._weights.weak_runner_up, *(one.score for one in runners_up)]),
            "unknown_name": float(
                any(not len(self._index.holding(self._connection, term)) for term in named)
            ),
            "hop": confidence(hops[0].score) if hops else 0.0,
            "reranked": reranked,
            "reranked_gain": reranked - first.signals["reranked"],
            "reranked_lead": first.signals["reranked"] - fmean(others),
            "answer": max(self.question.find_answer([first.fact.text, *pairs])),
        }

    def is_near_the_best(self, fact: StoredFact) -> bool:
        least = self.found[0].score - EFFORT.shown_within
        return fact in self.series or any(one.fact == fact and one.score >= least for one in self.found)

    def ranked(self, leading: Sequence[StoredFact], limit: int) -> Ranked:
        """`leading` takes the place of the best fact. The ends of the likeliest hop follow the first of them."""
        first = self.found[0]
        shown = [one for one in self.found if first.score - one.score <= EFFORT.shown_within]
        if len(shown) == EFFORT.read_closely < limit:
            least = min(one.rough for one in shown) - EFFORT.tied
            shown += [one for one in self._roughly(self._candidates, limit) if one.rough >= least]
        hops = [hop for hop in self.hops[: EFFORT.hops] if hop.score >= EFFORT.hop_shown]
        ends = [end for hop in hops for end in (hop.anchor, hop.partner)]
        links = fact_links.touching(self._connection, [leading[0].number])
        heirs = self._index.read(self._connection, self._index.places([link.newer for link in links]))
        others = [one.fact for one in [*shown[1:2], *ends[2:], *shown[2:]]]
        order = dict.fromkeys([*leading[:2], *(end.fact for end in ends[:2]), *leading[2:], *others, *heirs])
        behind = {one.fact: first.score - one.score for one in self.found} | {leading[0]: 0.0}
        ranked, gap = [], 0.0
        for fact in order:
            if fact in leading or fact.state != "superseded":
                gap = max(gap, min(behind.get(fact, math.inf), EFFORT.shown_within))
                ranked.append((fact, confidence(self.margin) * (1 - gap / (2 * EFFORT.shown_within))))
        return ranked[:limit]

    @cached_property
    def _candidates(self) -> Places:
        near = self._index.nearest(self.question.vector, EFFORT.by_vector)
        return np.union1d(near, best(self.coverage, EFFORT.by_words))

    @cached_property
    def _shortlist(self) -> list[FoundFact]:
        return self._roughly(self._candidates, EFFORT.read_again)

    @cached_property
    def _alike(self) -> list[FoundFact]:
        """The facts that lie nearest to the best one, nearest first."""
        first = self.found[0]
        alike = self._roughly(self._index.nearest(first.vector, EFFORT.alike), EFFORT.alike)
        return sorted(alike, key=lambda one: -self._likeness(one, first))

    def _roughly(self, places: Places, count: int) -> list[FoundFact]:
        if not len(places):
            return []
        vectors, shares = self._index.vectors(self._connection, places), self.coverage[places]
        closeness = self.question.closeness(vectors @ self.question.vector)
        rough = closeness + EFFORT.words_in_shortlist * shares + self.question.is_lookup * (shares > 0.999)
        kept = best(rough, count)
        found = [
            FoundFact(
                fact, int(places[at]), vectors[at], closeness[at].item(), shares[at].item(), rough[at].item()
            )
            for fact, at in zip(self._index.read(self._connection, places[kept]), kept, strict=True)
            if self._admits(fact)
        ]
        return sorted(found, key=lambda one: (-round(one.rough, 4), *_tie(one.fact)))

    def _score(self, found: Sequence[FoundFact]) -> None:
        rests = self.question.rest_fit([one.terms for one in found], np.array([one.vector for one in found]))
        logits = self.question.rerank([one.fact.with_topic for one in found])
        for one, rest, logit in zip(found, rests.tolist(), logits, strict=True):
            one.signals = {"closeness": one.closeness, "coverage": one.coverage, "rest": rest}
            one.signals |= {"again": self._again(one), "reranked": logit}
            one.score = weighed(one.signals, self._weights.rank)

    def _again(self, one: FoundFact) -> float:
        return self.question.again(self._index, one.place, one.fact.with_topic)

    def _rivalry(self, other: FoundFact, is_newer: bool) -> Signals:
        first = self.found[0]
        old, new = (first, other) if is_newer else (other, first)
        thirds = [one for one in self._alike if one.place not in (old.place, new.place)]
        signals = {
            "behind": (first.score - other.score) * self._asks_more,
            "words_lost": max(0.0, first.coverage - other.coverage) * self._asks_more,
            "likeness": self._likeness(old, new),
            "nearer_another": max(
                [0.0, *(self._likeness(other, one) - self._likeness(old, new) for one in thirds)]
            ),
            "names_it": float(bool(values_in(old.fact.text).difference(self.question.terms) & new.terms)),
            "closeness": other.closeness,
            "rest_lost": (first.signals["rest"] - other.signals["rest"]) * self._asks_more,
            **{name: other.signals[name] for name in ("rest", "again", "reranked")},
            "answer": self.question.find_answer([other.fact.text])[0] * self._asks_more,
        }
        judge, pair = self._method.judge(), [split_speaker(one.fact.text)[1] for one in (old, new)]
        if judge and all(map(judge.can_read, pair)):
            change, same_kind = self._index.once((old.place, new.place), lambda: judge.change(*pair))
            odds = math.log((change + 1e-3) / (1.001 - change))
            sure = max(0.0, odds)
            signals |= {"change": odds, "sure_change": sure, "other_kind": (1 - same_kind) * (1 + sure)}
        return signals

    @cached_property
    def _asks_more(self) -> bool:
        """A question that says a whole fact, as "Do I live in Oslo?" does, is best answered by what ended it."""
        return not set(terms(self.found[0].fact.text)) <= set(self.question.terms)

    def _likeness(self, one: FoundFact, other: FoundFact) -> float:
        return float(self.question.closeness(one.vector @ other.vector))

    def _is_exact(self, one: FoundFact) -> bool:
        return self.question.is_lookup and one.coverage > 0.999

    def _partners(self, anchor: FoundFact) -> list[tuple[FoundFact, bool]]:
        """Each with whether the word that they share is a name."""
        names = set(terms(" ".join(word for word in anchor.fact.text.split() if not word.islower())))
        by_name: dict[int, bool] = {}
        for term in anchor.terms.difference(self.question.terms):
            if len(places := self._index.holding(self._connection, term)) <= EFFORT.most_sharers:
                for place in places[places != anchor.place].tolist():
                    by_name[place] = term in names or by_name.get(place, False)
        found = self._roughly(np.array(sorted(by_name), np.intp), 4 * EFFORT.partners)
        found.sort(key=lambda one: not by_name[one.place])
        return [(one, by_name[one.place]) for one in found[: EFFORT.partners]]

    def _covered(self, *found: FoundFact) -> float:
        shares = zip(self.question.terms, self._matches, strict=True)
        return sum(share for term, (_, share) in shares if any(term in one.terms for one in found))


def by_words(connection: StoreReader, index: Index, coverage: Vectors, limit: int) -> Ranked:
    """For a script that the encoder cannot read. Of facts with the same words, the project's and the latest lead."""
    places = best(coverage, max(limit, EFFORT.read_again))
    places = places[coverage[places] >= max(EFFORT.by_words_alone, coverage.max() / 2)]
    shares = [confidence(4 * (share - EFFORT.by_words_alone)) for share in coverage[places].tolist()]
    found = sorted(zip(index.read(connection, places), shares, strict=True), key=lambda pair: _tie(pair[0]))
    found.sort(key=lambda pair: (pair[1], bool(pair[0].workspace), last_said(pair[0])), reverse=True)
    return [pair for pair in found if pair[0].state != "superseded"][:limit]


def in_order(ranked: Ranked) -> Ranked:
    return sorted(ranked, key=lambda pair: (-pair[1], *_tie(pair[0])))


def _tie(fact: StoredFact) -> tuple[bool, str, str]:
    """Ties go to the project and then by the text, so that the order of saving never decides."""
    return not fact.workspace, fact.text, fact.id
