"""The bank as every head's background: its feature space, and its texts as ready rows."""

import hashlib
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from morrow_tui.common.progress import Progress
from morrow_tui.language.terms import terms
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe, unit_rows
from morrow_tui.select.features import RECIPE, Features, meaning_of, words_of
from morrow_tui.store.weights import Space
from morrow_tui.teach.bank.situations import asides, bank_hash, situations
from morrow_tui.teach.bank.vectors import bank_vectors, cached_bank_vectors

NO_SITUATION = -1


def build_space(encoder: Encoder, vectors: Mapping[str, Vectors]) -> Space:
    prompts = np.array([vectors[text] for s in situations() for text in s.prompts], dtype=np.float64)
    texts = [text for s in situations() for text in (*s.prompts, *s.near_misses)]
    counts = Counter(term for text in texts for term in terms(text))
    idf = {term: round(math.log(len(texts) / count), 2) for term, count in counts.items() if count > 1}
    return Space(
        key=_space_key(encoder, vectors[PROBE]),
        encoder=encoder.name,
        identity=encoder.identity,
        recipe=RECIPE,
        probe=vectors[PROBE],
        centre=prompts.mean(axis=0).astype(np.float32),
        idf=idf,
        # A word that the bank lacks is often a name that never comes again, so it counts as only fairly rare.
        unseen_idf=round(0.8 * math.log(len(texts)), 2),
    )


class Background:
    def __init__(self, space: Space, vectors: Mapping[str, Vectors]) -> None:
        bank = situations()
        rows = [(text, at, True) for at, s in enumerate(bank) for text in s.prompts]
        rows += [(text, at, False) for at, s in enumerate(bank) for text in s.near_misses]
        rows += [(text, NO_SITUATION, False) for text in asides()]
        self.space = space
        self.vectors = vectors
        self.texts = [text for text, _, _ in rows]
        self.situation = np.array([at for _, at, _ in rows])
        self.is_prompt = np.array([is_prompt for _, _, is_prompt in rows])
        self.features = Features(self.meaning(self.texts), [words_of(text, space) for text in self.texts])
        prompts = self.features.meaning[self.is_prompt]
        starts = np.unique(self.situation[self.is_prompt], return_index=True)[1]
        self.means = np.add.reduceat(prompts, starts) / np.diff([*starts, len(prompts)]).reshape(-1, 1)
        self.centroids = unit_rows(self.means)

    @cached_property
    def words(self) -> list[dict[str, float]]:
        """For each situation, the terms of its prompts as a unit vector."""
        totals: list[defaultdict[str, float]] = [defaultdict(float) for _ in self.centroids]
        for row in np.flatnonzero(self.is_prompt):
            for term, value in self.features.words[row].items():
                totals[self.situation[row]][term] += value
        lengths = [math.hypot(*total.values()) for total in totals]
        return [
            {t: v / length for t, v in total.items()} for total, length in zip(totals, lengths, strict=True)
        ]

    def meaning(self, bank_texts: list[str]) -> Vectors:
        return meaning_of(np.array([self.vectors[text] for text in bank_texts]), self.space)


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
    """The bank in a store's space. The encoder is needed only if the bank's vectors are not cached."""
    with _lock:
        if not (_latest and _latest[0].space.key == space.key):
            vectors = cached_bank_vectors(space.identity, space.probe) or bank_vectors(encoder(), progress)
            _latest[:] = [Background(space, vectors)]
        return _latest[0]


def _is_space_of(encoder: Encoder, space: Space) -> bool:
    return space.key == _space_key(encoder, space.probe) and same_probe(
        encoder.embed([PROBE])[0], space.probe
    )


def _space_key(encoder: Encoder, probe: Vectors) -> str:
    origin = f"{encoder.name}\n{encoder.identity}\n{bank_hash()}\n{RECIPE}"
    return hashlib.sha256(origin.encode() + probe.tobytes()).hexdigest()[:16]
