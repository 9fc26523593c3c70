"""Heads applied to prompts, with NumPy alone. Live prompts and both gates are scored here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morrow_tui.language.terms import term_key
from morrow_tui.selection.features import Embed, Features, features_of
from morrow_tui.selection.views import PASTE_SHARE, View, views_of
from morrow_tui.store.weights import Head, Space

Scores = NDArray[np.float64]
_KEY_SHIFT = np.uint64(32)


@dataclass(frozen=True, eq=False)
class Reading:
    """Prompts made ready to score: all their views in one list, and the prompt that each belongs to."""

    prompts: int
    views: list[View]
    owners: NDArray[np.intp]
    features: Features

    @cached_property
    def flat_words(self) -> tuple[NDArray[np.intp], NDArray[np.uint32], Scores]:
        """For every term of every view: the view, the term's key and its value."""
        words = self.features.words
        return (
            np.repeat(np.arange(len(words)), [len(row) for row in words]),
            np.array([term_key(term) for row in words for term in row], dtype=np.uint32),
            np.array([value for row in words for value in row.values()], dtype=np.float64),
        )


def read_prompts(prompts: Sequence[tuple[str, str]], embed: Embed, space: Space) -> Reading:
    """Each prompt comes with the user's previous turn, or with an empty string."""
    by_prompt = [views_of(prompt, previous, excerpts=space.reads_excerpts) for prompt, previous in prompts]
    views = [view for group in by_prompt for view in group]
    owners = np.repeat(np.arange(len(prompts)), np.array([len(group) for group in by_prompt], np.intp))
    pastes = list(dict.fromkeys(view.paste for view in views if view.paste))
    features = features_of([view.text for view in views] + pastes, embed, space)
    if pastes:
        features = _with_pastes(features, views, {paste: at for at, paste in enumerate(pastes, len(views))})
    return Reading(len(prompts), views, owners, features)


def _with_pastes(features: Features, views: Sequence[View], paste_rows: Mapping[str, int]) -> Features:
    blended = features.take(range(len(views)))
    for at, view in enumerate(views):
        if view.paste:
            row, words = paste_rows[view.paste], blended.words[at]
            blended.meaning[at] += PASTE_SHARE * features.meaning[row]
            for term, value in features.words[row].items():
                words[term] = words.get(term, 0.0) + PASTE_SHARE * value
    return blended


def probability(logits: NDArray[np.floating[Any]]) -> Scores:
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 40))))


def logit(score: float) -> float:
    bounded = min(max(score, 1e-15), 1 - 1e-15)
    return math.log(bounded / (1 - bounded))


class Scorer:
    """Many heads as one matrix and one inverted index, so that a prompt costs about the same for 1 or 1,000."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self._bias = np.array([head.bias for head in heads])
        self._dense = np.array([head.dense for head in heads])
        # Each term's key, above its place among all heads' terms. Sorting this in place is quicker than any argsort.
        index = np.concatenate([head.term_keys for head in heads], dtype=np.uint64)
        index <<= _KEY_SHIFT
        index |= np.arange(len(index), dtype=np.uint32)
        index.sort()
        self._keys, places = (index >> _KEY_SHIFT).astype(np.uint32), index.astype(np.uint32)
        self._weights = np.concatenate([head.term_weights for head in heads])[places]
        positions = np.arange(len(heads), dtype=np.int32)
        self._heads = np.repeat(positions, [len(head.term_keys) for head in heads])[places]

    def view_logits(self, reading: Reading) -> Scores:
        """Views by heads."""
        count = len(self._bias)
        views, keys, values = reading.flat_words
        ends = self._keys.searchsorted(keys, side="right")
        lengths = ends - self._keys.searchsorted(keys)
        hits = (ends - lengths.cumsum()).repeat(lengths)
        hits += np.arange(len(hits))
        words = np.bincount(
            (views * count).repeat(lengths) + self._heads[hits],
            weights=values.repeat(lengths) * self._weights[hits],
            minlength=len(reading.views) * count,
        ).reshape(-1, count)
        # A matrix product would wake BLAS's threads, which then spin on the cores that the encoder needs.
        meanings = np.vecdot(reading.features.meaning[:, None], self._dense)
        handicaps = np.array([view.handicap for view in reading.views]).reshape(-1, 1)
        return np.asarray(self._bias + meanings + words - handicaps)

    def scores(self, reading: Reading) -> Scores:
        return probability(self.logits(reading))

    def logits(self, reading: Reading) -> Scores:
        """Prompts by heads. A prompt scores as its best view, and 0 if it has none."""
        if reading.prompts == 1 and reading.views:  # The usual case, in a third of the time.
            return np.asarray(self.view_logits(reading).max(axis=0, keepdims=True))
        best = np.full((reading.prompts, len(self._bias)), -np.inf)
        if reading.views:
            owners, starts = np.unique(reading.owners, return_index=True)
            best[owners] = np.maximum.reduceat(self.view_logits(reading), starts)
        return best
