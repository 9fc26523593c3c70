"""Choosing a head's borrowed negatives, from the bank and from neighbouring lessons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from morrow_tui.select.features import Features
from morrow_tui.teach.background import Background
from morrow_tui.teach.material import Material

_HARD, _SAMPLED, _BORROWED = 250, 250, 150
_SHARED = 0.7


@dataclass(frozen=True, eq=False)
class Negatives:
    bank_rows: NDArray[np.intp]
    bank_weights: NDArray[np.float64]
    unrelated_rows: NDArray[np.intp]
    """Bank prompts that the head is not trained on, and to which the lesson should not apply."""
    borrowed: Features
    lenders: tuple[str, ...]
    distinct: tuple[Material, ...]
    """The neighbours whose trigger is not this lesson's."""


def choose_negatives(
    material: Material, positives: Sequence[int], background: Background, neighbours: Sequence[Material]
) -> Negatives:
    own = material.reading.features.meaning[material.main_views(positives)]
    probe = own.mean(axis=0)
    typical = max(float(((own @ own.T).sum() - len(own)) / max(len(own) * (len(own) - 1), 1)), 0.15)
    closeness = background.features.meaning @ probe / typical
    means = np.bincount(background.situation[background.is_prompt], closeness[background.is_prompt]) / 12
    shared = np.flatnonzero(means > _SHARED)
    usable = np.flatnonzero(~(np.isin(background.situation, shared) & background.is_prompt) & (closeness < 1))
    ranked = usable[np.argsort(-closeness[usable], kind="stable")]
    rest = np.random.default_rng(0).permutation(np.sort(ranked[_HARD:]))
    rows = np.concatenate([ranked[:_HARD], rest[:_SAMPLED]])
    weights = np.concatenate([np.ones(_HARD), np.full(_SAMPLED, 3.0)])[: len(rows)]
    candidates, distinct = [], []
    for neighbour in neighbours:
        views = neighbour.main_views(neighbour.training(positive=True))
        near = neighbour.reading.features.meaning[views] @ probe / typical
        if near.mean() <= _SHARED:
            distinct.append(neighbour)
            candidates += [(-value, view, neighbour) for value, view in zip(near, views, strict=True)]
    chosen = sorted(candidates, key=lambda row: row[0])[:_BORROWED]
    borrowed = Features(
        np.array([n.reading.features.meaning[view] for _, view, n in chosen], dtype=np.float32).reshape(
            -1, own.shape[1]
        ),
        [n.reading.features.words[view] for _, view, n in chosen],
    )
    lenders = tuple(sorted({n.lesson.id for _, _, n in chosen}))
    return Negatives(
        rows, weights, np.sort(rest[_SAMPLED : _SAMPLED + 600]), borrowed, lenders, tuple(distinct)
    )
