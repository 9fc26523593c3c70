"""Ranks source turns, or abstains. Unlike a fact, a turn is read with its neighbours, speaker and date."""

import re
from dataclasses import dataclass

import numpy as np

from morrow_tui.facts.index import Index, Places, best
from morrow_tui.facts.periods import ASKS_WHEN, TELLS_WHEN, in_named_period
from morrow_tui.facts.question import Question, confidence
from morrow_tui.facts.ranking import Ranked, by_words, in_order
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Vectors
from morrow_tui.store.transactions import StoreReader

# Marks that are indexed beside a turn's terms. No word can be spelt like them.
_ASKING, _DATED = "¿", "⌚"
_ROLES = ("user", "assistant")
_NEIGHBOURS = (-2, -1, 1)


@dataclass(frozen=True)
class TurnWeights:
    """Fitted on LoCoMo's conversations 26 and 30. `evals/benchmarks/facts/recall.py --locomo` measures them."""

    by_vector: int = 200
    by_words: int = 100
    read_closely: int = 5
    words: float = 0.3
    nearby_words: float = 0.65
    thread_words: float = 0.25
    speaker: float = 0.5
    date: float = 0.85
    time_words: float = 0.45
    exact: float = 1.0
    answers: float = 0.65
    follows: float = 0.15
    evidence: tuple[float, ...] = (1.0, 0.5, 0.5, 0.15, 0.3)
    """That a turn answers: the rest of the question, all of it, its words, its speaker and its date."""
    sure: float = 0.5
    sure_of_unknown_words: float = 0.42
    near_the_best: float = 0.45


_TURNS = TurnWeights()


def marks(text: str) -> list[str]:
    asks = bool(re.search(r"[?？][^.!]*(?:\(.*\))?\Z", text[-300:]))
    return [_ASKING] * asks + [_DATED] * bool(TELLS_WHEN.search(text))


def spoken(speaker: str, text: str) -> str:
    """A turn as it is embedded and shown."""
    return text if speaker in _ROLES else f"{speaker}: {text}"


def rank_turns(connection: StoreReader, index: Index, asked: Question, limit: int) -> Ranked:
    if not index.size or not asked.terms:
        return []
    question, named = _without_speakers(asked, index)
    own, context = _word_scores(connection, index, question)
    if question.by_words_alone:
        return by_words(connection, index, own, limit)
    scores = _TURNS.words * own + context + _TURNS.exact * question.is_lookup * (own > 0.999)
    dated = np.array(in_named_period(question.text, index.dates))[index.date_at]
    scores += _TURNS.date * dated + _TURNS.speaker * (len(named) == 1) * np.isin(index.speaker_at, named)
    if ASKS_WHEN.search(question.text):
        scores[index.holding(connection, _DATED)] += _TURNS.time_words
    seeds = np.union1d(index.nearest(question.vector, _TURNS.by_vector), best(scores, _TURNS.by_words))
    places = np.union1d(seeds, _beside(index, seeds, 1))
    vectors, closeness = index.vectors(connection, places), np.zeros(index.size, np.float32)
    closeness[places] = question.closeness(vectors @ question.vector)
    scores += closeness + _from_earlier_turns(connection, index, closeness, places)
    kept = best(scores[places], max(limit, _TURNS.read_closely))
    kept = kept[np.argsort(-scores[places[kept]], kind="stable")]
    turns, finals = index.read(connection, places[kept]), scores[places[kept]]
    top = places[kept[: _TURNS.read_closely]]
    fits = question.rest_fit(
        [terms(turn.text) for turn in turns[: _TURNS.read_closely]], vectors[kept[: _TURNS.read_closely]]
    )
    if question.is_lookup and not own.any():
        margin = float(closeness.max()) - _TURNS.sure_of_unknown_words
    else:
        signs = (fits.max(), closeness[top].max(), own[top].max(), bool(named), dated[top].any())
        margin = float(np.array(signs) @ _TURNS.evidence) - _TURNS.sure
    if margin < 0 and question.method.abstention:
        return []
    shares = np.maximum(finals / max(float(finals.max()), 1e-6), 0).tolist()
    floor = 1 - _TURNS.near_the_best if question.method.abstention else 0
    found = zip(turns, shares, strict=True)
    return in_order([(turn, confidence(8 * margin) * share) for turn, share in found if share >= floor])[
        :limit
    ]


def _without_speakers(question: Question, index: Index) -> tuple[Question, list[int]]:
    """People seldom say their own name, so a name in the question picks the speaker and is no search word."""
    text, named = question.text, []
    for code, speaker in enumerate(index.speakers):
        if speaker not in _ROLES and speaker.casefold() in text.casefold():
            text, count = re.subn(rf"(?i)\b{re.escape(speaker)}(?:['’]s)?\b", "", text)
            named += [code] * bool(count)
    bare = Question(" ".join(text.split()), question.method) if named else question
    return (bare if bare.terms else question), named


def _word_scores(connection: StoreReader, index: Index, question: Question) -> tuple[Vectors, Vectors]:
    """Each turn's share of the question's words, and what it earns from those said around it."""
    own, context = np.zeros((2, index.size), np.float32)
    matches = question.matches(connection, index)
    known = sum(share for places, share in matches if len(places))
    for places, share in matches:
        if len(places):
            own[places] += share
            nearby = np.concatenate([places, *(_beside(index, places, -step) for step in _NEIGHBOURS)])
            context[nearby] += _TURNS.nearby_words * share / known
            threads = np.bincount(index.thread_at[places], minlength=index.thread_at[-1] + 1) > 0
            context += threads[index.thread_at] * np.float32(_TURNS.thread_words * share / known)
    return own, context


def _from_earlier_turns(connection: StoreReader, index: Index, closeness: Vectors, places: Places) -> Vectors:
    """An answer often lacks its subject, which stands in the question before it."""
    standing_out = np.maximum(closeness - np.quantile(closeness[places], 0.25), 0)
    passed_on = np.zeros(index.size, np.float32)
    answers = _beside(index, index.holding(connection, _ASKING), 1)
    passed_on[answers] = _TURNS.answers * standing_out[answers - 1]
    later = _beside(index, places, 2)
    passed_on[later] += _TURNS.follows * standing_out[later - 2]
    return passed_on


def _beside(index: Index, places: Places, step: int) -> Places:
    """The turns that many steps on, within the same conversation."""
    places = places[(places + step >= 0) & (places + step < index.size)]
    moved: Places = places[index.thread_at[places + step] == index.thread_at[places]] + step
    return moved
