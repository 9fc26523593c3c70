"""A question as recall reads it, with the models and the weights that it is answered by."""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from morrow_tui.facts.judge import Judge
from morrow_tui.facts.shelves import Index, Places
from morrow_tui.facts.words import as_sentence, content_words, is_latin
from morrow_tui.models.encoder import Vectors
from morrow_tui.store.transactions import StoreReader

WEIGHTS = "recall_weights.jsonl"
Signals = Mapping[str, float]
Embed = Callable[[Sequence[str]], Vectors]
Reader = Callable[[str, Sequence[str]], list[float]]
"""Reads a question with each passage, and gives log odds."""
_MOST_WORDS = 48
_NEAR = 0.25
_ALL_SAID = 0.6
"""Stands in for the cosine of the rest, when a fact leaves no rest."""
_ASKS = re.compile(r"(?i)[?？]|\b(?:what|which|who|whom|whose|when|where|why|how|my|our|i|we|the)\b")
# These stand for the answer, or are good manners. No fact is expected to say them.
_PLACEHOLDERS = frozenset(
    "person people thing things kind type sort called name named tell remind exactly".split()
)
_WORD = re.compile(r"([^\W_]+)(?:['’]s\b)?")
_HIRAGANA = re.compile("[\u3040-\u309f]")


@dataclass(frozen=True)
class RecallWeights:
    """Small models that `evals/benchmarks/facts/fit_recall.py` fits. Each gives log odds, from named signals."""

    rank: Signals = field(default_factory=dict)
    """That one fact answers, rather than another."""
    rival: Signals = field(default_factory=dict)
    """That a fact gives the answer for another time than the best one does."""
    rival_unjudged: Signals = field(default_factory=dict)
    hop: Signals = field(default_factory=dict)
    """That two facts with a rare word in common answer together."""
    hidden: Mapping[str, Signals] = field(default_factory=dict)
    """A small layer between the evidence and `answer`, since any one strong sign can outweigh the others."""
    answer: Signals = field(default_factory=dict)
    """That the store answers at all. Recall abstains below 0."""
    weak_runner_up: float = -100.0
    """A rank that most runners-up exceed. It stands in where a store is too small to have a real one."""

    def answers(self, evidence: Signals) -> float:
        return weighed(
            {name: max(0.0, weighed(evidence, unit)) for name, unit in self.hidden.items()}, self.answer
        )


@dataclass(frozen=True)
class Method:
    embed: Embed
    weights: RecallWeights
    unrelated: float = 0.0
    """The cosine that this encoder gives to texts with nothing in common."""
    english_only: bool = True
    embed_again: Embed | None = None
    """The other half of the built-in encoder, which reads the shortlist."""
    readers: tuple[Reader, Reader] | None = None
    """The re-ranker and the finder of answers."""
    judge: Callable[[], Judge | None] = lambda: None
    least_closeness: float = 0.2
    """If no fact is this near and none has the question's words, it is about something else."""


class Question:
    """A question as recall reads it."""

    def __init__(self, text: str, method: Method) -> None:
        self.text, self.method = text, method
        self.words = content_words(text)[:_MOST_WORDS]
        self._telling = [pair for pair in self.words if pair[0].lower() not in _PLACEHOLDERS] or self.words
        found = list(dict.fromkeys(term for _, terms in self.words for term in terms))[: 2 * _MOST_WORDS]
        # Japanese writes its grammar in hiragana.
        self.terms = [term for term in found if not _HIRAGANA.search(term)] or found
        self.by_words_alone = method.english_only and not is_latin(text)
        """An English encoder finds all texts of another script alike."""
        self.is_lookup = len(text.split()) <= 4 and not _ASKS.search(text)

    @cached_property
    def vector(self) -> Vectors:
        vector: Vectors = self.method.embed([self.text])[0]
        return vector

    @cached_property
    def _second_vector(self) -> Vectors:
        vector: Vectors = (self.method.embed_again or self.method.embed)([self.text])[0]
        return vector

    def again(self, index: Index, place: int, text: str) -> float:
        """How near the other half of the built-in encoder finds the text at a place. 0 under another encoder."""
        embed = self.method.embed_again
        if not embed:
            return 0.0
        vector: Vectors = index.once(place, lambda: embed([text])[0])
        return float(vector @ self._second_vector)

    def rerank(self, texts: Sequence[str]) -> list[float]:
        return self._read(0, texts)

    def find_answer(self, texts: Sequence[str]) -> list[float]:
        return self._read(1, texts)

    def _read(self, reader: int, texts: Sequence[str]) -> list[float]:
        if not self.method.readers:
            return [0.0] * len(texts)
        asked = self.text if self.is_lookup else as_sentence(self.text.rstrip("?"))[:-1] + "?"
        return self.method.readers[reader](asked, [*map(as_sentence, texts)])

    def closeness(self, cosines: Vectors) -> Vectors:
        return (cosines - self.method.unrelated) / (1 - self.method.unrelated)

    def is_near(self, text: str) -> bool:
        return float(self.closeness(self.method.embed([text]) @ self.vector)[0]) >= _NEAR

    def matches(self, connection: StoreReader, index: Index) -> list[tuple[Places, float]]:
        """Where each term stands, with its share of the question. Rare terms have more."""
        found = [index.holding(connection, term) for term in self.terms]
        rarities = [index.rarity(len(places)) for places in found]
        return [(places, rarity / sum(rarities)) for places, rarity in zip(found, rarities, strict=True)]

    def rest_fit(self, said: Sequence[Collection[str]], vectors: Vectors) -> Vectors:
        """How near each text comes to the words of the question that it does not say.

        "Who is Mila's teacher?" is close to "Mila was born in March" through the name alone. Take the shared
        words away, and "Who is teacher?" is far from it, while "When is birthday?" would still be near.
        """
        rests = [self._rest(own) for own in said]
        distinct = list(dict.fromkeys(filter(None, rests)))
        embedded = dict(zip(distinct, self.method.embed(distinct), strict=True)) if distinct else {}
        fits = [
            self.closeness(embedded[rest] @ vector) if rest else _ALL_SAID
            for rest, vector in zip(rests, vectors, strict=True)
        ]
        return np.array(fits, np.float32)

    def _rest(self, said: Collection[str]) -> str:
        """The small words stay, since "how old is" tells more than "old". Empty if nothing else does."""
        shared = {word for word, terms in self.words if all(term in said for term in terms)}
        if all(word in shared for word, _ in self._telling):
            return ""
        return " ".join(_WORD.sub(lambda word: "" if word[1] in shared else word[0], self.text).split())


def confidence(odds: float) -> float:
    """From log odds to a score of 0 to 1, which is 0.5 at the point where recall abstains."""
    return 1 / (1 + math.exp(-max(odds, -50)))


def weighed(signals: Signals, weights: Signals) -> float:
    return weights.get("bias", 0.0) + sum(value * weights.get(name, 0.0) for name, value in signals.items())


@cache
def fitted(*, again: bool, readers: bool) -> RecallWeights:
    """There is a set for each choice of the two optional ways of reading."""
    rows = map(json.loads, files(__package__).joinpath(WEIGHTS).read_text("utf-8").splitlines())
    return RecallWeights(**next(r["weights"] for r in rows if (r["again"], r["readers"]) == (again, readers)))
