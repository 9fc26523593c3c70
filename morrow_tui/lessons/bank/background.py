"""The bank as every head's background: its feature space, and its texts as ready rows."""

import hashlib
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from morrow_tui.common.progress import Progress
from morrow_tui.language.terms import terms
from morrow_tui.lessons.bank.situations import asides, situations
from morrow_tui.lessons.bank.topics import topics, topics_of_situations
from morrow_tui.lessons.bank.vectors import (
    bank_hash,
    bank_rows,
    bank_vectors,
    cached,
    known_vectors,
    scaled_in_place,
)
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe
from morrow_tui.runtime import Runtime
from morrow_tui.selection.features import Features, words_of
from morrow_tui.store.weights import EXCERPTS_POOLED, VIEWS_APART, Space

Rows = NDArray[np.intp]
_SPARE_EVERY = 8
_RIDGE = 10.0
_LEAST_VARIANCE = 0.6


def build_space(encoder: Encoder, vectors: Callable[[], Vectors]) -> Space:
    probe = encoder.embed([PROBE])[0]
    key, prompts = (
        _space_key(encoder, probe),
        [line.text for topic in topics().values() for line in topic.prompts],
    )
    texts = [*prompts, *(text for s in situations() for text in (*s.prompts, *s.near_misses))]
    counts = Counter(chain.from_iterable(map(terms, texts)))
    # Pairs that were seen only twice would double the table, which every process loads.
    common = {term: count for term, count in counts.items() if count > 1 + (" " in term)}
    return Space(
        key=key,
        encoder=encoder.name,
        identity=encoder.identity,
        recipe=_recipe(encoder),
        probe=probe,
        centre=cached(f"{key}-centre", lambda: vectors()[rows_of(prompts)].mean(axis=0)),
        idf={term: round(math.log(len(texts) / count), 2) for term, count in common.items()},
        # A word that the bank lacks is often a name that never comes again, so it counts as only fairly rare.
        unseen_idf=round(0.8 * math.log(len(texts)), 2),
    )


def rows_of(bank_texts: Iterable[str]) -> Rows:
    known = bank_rows()
    return np.array([known[text] for text in bank_texts], dtype=np.intp)


class Background:
    """Every array here has one row for each text of the bank."""

    def __init__(self, space: Space, vectors: Callable[[], Vectors]) -> None:
        self.space = space
        self.texts = list(bank_rows())
        self.meaning = self.cached("meaning", lambda: scaled_in_place(vectors() - space.centre))
        self.topic_ids = list(topics())
        self.in_topic = np.zeros((len(self.texts), len(self.topic_ids)), dtype=bool)
        self.of_situation = [rows_of(situation.prompts) for situation in situations()]
        lines = [line for topic in topics().values() for line in topic.prompts]
        of_topics = rows_of(line.text for line in lines)
        for row, line in zip(of_topics, lines, strict=True):
            self.in_topic[row, self.columns(line.topics)] = True
        for rows, situation in zip(self.of_situation, situations(), strict=True):
            self.in_topic[np.ix_(rows, self.columns(topics_of_situations().get(situation.id, ())))] = True
        self.topic_prompts = frozenset(line.text for line in lines)
        self.home_topic = np.full(len(self.texts), -1)
        """The column of the topic that a prompt was written for."""
        self.home_topic[of_topics] = self.columns(line.topics[0] for line in lines)
        self.spare = np.unique(of_topics[::_SPARE_EVERY])
        """Prompts that no head is fitted on, so that the gates can judge with them."""
        self.prompts = np.setdiff1d(np.concatenate([of_topics, *self.of_situation]), self.spare)
        others = rows_of([*asides(), *(text for situation in situations() for text in situation.near_misses)])
        self.negatives = np.setdiff1d(np.union1d(self.prompts, others), self.spare)
        """What a head may borrow: those prompts, near misses, and text that asks for nothing."""
        self.situation_means = np.array([self.meaning[rows].mean(axis=0) for rows in self.of_situation])
        self.situation = np.full(len(self.texts), -1)
        """The position of the situation that a prompt was written for."""
        for at, rows in enumerate(self.of_situation):
            self.situation[rows] = at
        self._words: dict[int, dict[str, float]] = {}

    def cached(self, name: str, compute: Callable[[], Vectors]) -> Vectors:
        return cached(f"{self.space.key}-{name}", compute)

    def columns(self, topic_ids: Iterable[str]) -> Rows:
        """A pack from another version may name topics that this bank lacks."""
        return np.array([self._columns[name] for name in topic_ids if name in self._columns], dtype=np.intp)

    def features(self, rows: Rows | Sequence[int]) -> Features:
        for row in rows:
            if row not in self._words:
                self._words[row] = words_of(self.texts[row], self.space)
        return Features(self.meaning[rows], [self._words[row] for row in rows])

    @cached_property
    def spare_features(self) -> Features:
        return self.features(self.spare)

    @cached_property
    def whitening(self) -> Vectors:
        """A covariance for a head's weights. It plays down the ways in which prompts of one situation differ."""
        return self.cached("whitening", self._whitening)

    def _whitening(self) -> Vectors:
        rows = np.flatnonzero(self.situation >= 0)
        within = self.meaning[rows] - self.situation_means[self.situation[rows]]
        scatter = within.T @ within
        inverse = np.linalg.inv(scatter / scatter.diagonal().mean() + _LEAST_VARIANCE * np.eye(len(scatter)))
        spare = self.meaning[self.spare]
        return np.asarray(inverse / (spare @ inverse * spare).sum(axis=1).mean(), dtype=np.float32)

    @cached_property
    def asking(self) -> Vectors:
        """The direction from a situation's near misses to its prompts, whatever their subject."""
        near_misses = np.setdiff1d(self.negatives, self.prompts)
        direction = self.whitening @ (self.situation_means.mean(axis=0) - self._mean_of(near_misses))
        return np.asarray(direction / (self.meaning[self.spare] @ direction).std())

    @cached_property
    def memberships(self) -> tuple[Rows, ...]:
        """`in_topic`, as rows and columns."""
        return np.nonzero(self.in_topic)

    @cached_property
    def topic_means(self) -> Vectors:
        members = self.in_topic.T.astype(np.float32)
        return self.cached("topics", lambda: members @ self.meaning / members.sum(axis=1, keepdims=True))

    @cached_property
    def mean(self) -> Vectors:
        return self._mean_of(self.prompts)

    def _mean_of(self, rows: Rows) -> Vectors:
        return np.asarray(
            np.bincount(rows, minlength=len(self.texts)).astype(np.float32) @ self.meaning / len(rows)
        )

    def regress(self, labels: Vectors) -> Vectors:
        """The ridge regression of `labels`, one for each of `prompts`, on their meaning less `mean`."""
        spread = np.zeros((len(self.texts), *labels.shape[1:]), dtype=np.float32)
        spread[self.prompts] = labels - labels.mean(axis=0)
        return np.asarray(self._inverse @ (self.meaning.T @ spread))

    def topic_shares(self, meaning: Vectors) -> Vectors:
        """For each of some prompts, how far it lies in each topic, from 0 to 1."""
        weights, base = self._topic_regression
        return np.asarray(np.clip((meaning - self.mean) @ weights + base, 0, 1))

    @cached_property
    def _topic_regression(self) -> tuple[Vectors, Vectors]:
        labels = self.in_topic[self.prompts].astype(np.float32)
        return self.cached("shares", lambda: self.regress(labels)), labels.mean(axis=0)

    @cached_property
    def _inverse(self) -> Vectors:
        def inverse() -> Vectors:
            blocks = (self.meaning[rows] - self.mean for rows in np.array_split(self.prompts, 8))
            return np.linalg.inv(sum(block.T @ block for block in blocks) + _RIDGE * np.eye(len(self.mean)))

        return self.cached("inverse", inverse)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.topic_ids)}


_lock = threading.Lock()
_latest: list[Background] = []
"""A process keeps the last one, which takes a second to make and serves every store in the same space."""


def first_background(encoder: Encoder, progress: Progress) -> Background:
    """The bank in a new space, for a store that has none yet or is changing its encoder."""
    with _lock:
        if not (_latest and _is_space_of(encoder, _latest[0].space)):
            vectors = cache(lambda: bank_vectors(encoder, progress))
            _latest[:] = [Background(build_space(encoder, vectors), vectors)]
        return _latest[0]


def stored_background(space: Space, encoder: Callable[[], Encoder], progress: Progress) -> Background:
    """The bank in a store's space. The encoder is needed only if the bank's vectors are not at hand."""

    def vectors() -> Vectors:
        known = known_vectors(space.identity, space.probe)
        return bank_vectors(encoder(), progress) if known is None else known

    with _lock:
        if not (_latest and _latest[0].space.key == space.key):
            _latest[:] = [Background(space, vectors)]
        return _latest[0]


def _is_space_of(encoder: Encoder, space: Space) -> bool:
    return space.key == _space_key(encoder, space.probe) and same_probe(
        encoder.embed([PROBE])[0], space.probe
    )


def _recipe(encoder: Encoder) -> int:
    return EXCERPTS_POOLED if getattr(encoder, "reads_excerpts", False) else VIEWS_APART


def _space_key(encoder: Encoder, probe: Vectors) -> str:
    origin = f"{encoder.name}\n{encoder.identity}\n{bank_hash()}\n{_recipe(encoder)}"
    return hashlib.sha256(origin.encode() + probe.tobytes()).hexdigest()[:16]


def background_of(runtime: Runtime) -> Background:
    """The bank in the store's space. Slow the first time for each encoder, so front ends call it early."""
    if space := runtime.snapshot().space:
        return stored_background(space, lambda: runtime.encoder_for(space), runtime.progress)
    return first_background(runtime.encoder(), runtime.progress)
