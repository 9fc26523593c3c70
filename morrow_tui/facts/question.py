"""A question as recall reads it, and the measure by which recall abstains."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morrow_tui.facts.index import Index, Places
from morrow_tui.facts.recall_weights import RecallWeights
from morrow_tui.facts.words import content_words, is_latin
from morrow_tui.models.cross_encoders import Reranker
from morrow_tui.models.encoder import Vectors
from morrow_tui.store.transactions import StoreReader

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
class Method:
    """The models that recall uses, and the parts of it that can be switched to measure them."""

    embed: Callable[[Sequence[str]], Vectors]
    weights: RecallWeights
    unrelated: float = 0.0
    """The cosine that this encoder gives to texts with nothing in common."""
    english_only: bool = True
    reranker: Reranker | None = None
    token_vectors: Callable[[Sequence[str]], list[Vectors]] | None = None
    abstention: bool = True
    least_closeness: float = 0.2
    """If no fact is this near and none has the question's words, it is about something else."""


class Question:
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
    def token_vectors(self) -> Vectors:
        return (
            self.method.token_vectors([self.text])[0]
            if self.method.token_vectors
            else np.zeros(0, np.float32)
        )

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
