"""The bank as every head's background: its feature space, and its texts as ready rows."""

import hashlib
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from morrow_tui.common.progress import Progress
from morrow_tui.language.terms import terms
from morrow_tui.lessons.bank.situations import asides, situations
from morrow_tui.lessons.bank.topics import topics, topics_of_situations
from morrow_tui.lessons.bank.vectors import bank_hash, bank_rows, bank_vectors, known_vectors
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe, unit_rows
from morrow_tui.runtime import Runtime
from morrow_tui.selection.features import RECIPE, Features, words_of
from morrow_tui.store.weights import Space

Rows = NDArray[np.intp]
_SPARE_EVERY = 8
_RIDGE = 10.0


def build_space(encoder: Encoder, vectors: Vectors) -> Space:
    prompts = [line.text for topic in topics().values() for line in topic.prompts]
    texts = [*prompts, *(text for s in situations() for text in (*s.prompts, *s.near_misses))]
    counts = Counter(term for text in texts for term in terms(text))
    # Pairs that were seen only twice would double the table, which every process loads.
    common = {term: count for term, count in counts.items() if count > 1 + (" " in term)}
    probe = encoder.embed([PROBE])[0]
    return Space(
        key=_space_key(encoder, probe),
        encoder=encoder.name,
        identity=encoder.identity,
        recipe=RECIPE,
        probe=probe,
        centre=vectors[rows_of(prompts)].mean(axis=0),
        idf={term: round(math.log(len(texts) / count), 2) for term, count in common.items()},
        # A word that the bank lacks is often a name that never comes again, so it counts as only fairly rare.
        unseen_idf=round(0.8 * math.log(len(texts)), 2),
    )


def rows_of(bank_texts: Iterable[str]) -> Rows:
    known = bank_rows()
    return np.array([known[text] for text in bank_texts], dtype=np.intp)


class Background:
    """Every array here has one row for each text of the bank."""

    def __init__(self, space: Space, vectors: Vectors) -> None:
        self.space = space
        self.texts = list(bank_rows())
        self.meaning = unit_rows(vectors - space.centre)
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
        self._words: dict[int, dict[str, float]] = {}

    def columns(self, topic_ids: Iterable[str]) -> Rows:
        """A pack from another version may name topics that this bank lacks."""
        return np.array([self._columns[name] for name in topic_ids if name in self._columns], dtype=np.intp)

    def features(self, rows: Rows | Sequence[int]) -> Features:
        for row in rows:
            if row not in self._words:
                self._words[row] = words_of(self.texts[row], self.space)
        return Features(self.meaning[rows], [self._words[row] for row in rows])

    @cached_property
    def memberships(self) -> tuple[Rows, ...]:
        """`in_topic`, as rows and columns."""
        return np.nonzero(self.in_topic)

    @cached_property
    def topic_means(self) -> Vectors:
        members = self.in_topic.T.astype(np.float32)
        return np.asarray(members @ self.meaning / members.sum(axis=1, keepdims=True))

    @cached_property
    def mean(self) -> Vectors:
        return np.asarray(self.meaning[self.prompts].mean(axis=0))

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
        return self.regress(labels), labels.mean(axis=0)

    @cached_property
    def _inverse(self) -> Vectors:
        centred = self.meaning[self.prompts]
        centred -= self.mean
        return np.linalg.inv(centred.T @ centred + _RIDGE * np.eye(len(self.mean))).astype(np.float32)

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
            vectors = bank_vectors(encoder, progress)
            _latest[:] = [Background(build_space(encoder, vectors), vectors)]
        return _latest[0]


def stored_background(space: Space, encoder: Callable[[], Encoder], progress: Progress) -> Background:
    """The bank in a store's space. The encoder is needed only if the bank's vectors are not at hand."""
    with _lock:
        if not (_latest and _latest[0].space.key == space.key):
            vectors = known_vectors(space.identity, space.probe)
            _latest[:] = [
                Background(space, bank_vectors(encoder(), progress) if vectors is None else vectors)
            ]
        return _latest[0]


def _is_space_of(encoder: Encoder, space: Space) -> bool:
    return space.key == _space_key(encoder, space.probe) and same_probe(
        encoder.embed([PROBE])[0], space.probe
    )


def _space_key(encoder: Encoder, probe: Vectors) -> str:
    origin = f"{encoder.name}\n{encoder.identity}\n{bank_hash()}\n{RECIPE}"
    return hashlib.sha256(origin.encode() + probe.tobytes()).hexdigest()[:16]


def background_of(runtime: Runtime) -> Background:
    """The bank in the store's space. Slow the first time for each encoder, so front ends call it early."""
    if space := runtime.snapshot().space:
        return stored_background(space, lambda: runtime.encoder_for(space), runtime.progress)
    return first_background(runtime.encoder(), runtime.progress)
