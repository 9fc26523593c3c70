"""Choosing a head's borrowed negatives, from the bank and from neighbouring lessons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from morrow_tui.models.encoder import Vectors
from morrow_tui.select.features import Features
from morrow_tui.teach.bank.background import Background
from morrow_tui.teach.heads.material import Material

_NEAREST, _SAMPLED, _UNRELATED = 120, 100, 600
_BORROWED_POSITIVES, _BORROWED_NEAR_MISSES = 100, 80
_SHARED_SITUATION = 0.6
"""The lesson may well apply to a situation this close, so that situation's prompts are no negatives."""
_LEAST_LIKENESS = 0.1

Closeness = Callable[[Vectors], Vectors]


@dataclass(frozen=True, eq=False)
class Negatives:
    nearest: Features
    sampled: Features
    """A sample of the rest of the bank, which stands for all of it."""
    unrelated_rows: NDArray[np.intp]
    """Bank texts that the head is not trained on, and to which the lesson should not apply."""
    others_positives: Features
    others_near_misses: Features
    lenders: tuple[str, ...]


def closeness_to(material: Material, positives: Sequence[int]) -> Closeness:
    """How near texts are to these positives: 0 is unrelated, and 1 is as near as they are to each other."""
    own = material.reading.features.meaning[material.main_views(positives)]
    pairs = len(own) * (len(own) - 1)
    likeness = max(float((own @ own.T).sum() - (own * own).sum()) / pairs, _LEAST_LIKENESS) if pairs else 0.5
    probe = own.mean(axis=0) / np.float32(likeness)
    return lambda meaning: meaning @ probe


def choose_negatives(
    material: Material, positives: Sequence[int], background: Background, neighbours: Sequence[Material]
) -> Negatives:
    """`neighbours` are lessons with other triggers."""
    closeness = closeness_to(material, positives)
    near = closeness(background.features.meaning)
    shared = np.isin(background.situation, np.flatnonzero(closeness(background.means) > _SHARED_SITUATION))
    usable = np.flatnonzero(~(shared & background.is_prompt) & (near < 1))
    ranked = usable[np.argsort(-near[usable], kind="stable")]
    rest = np.random.default_rng(0).permutation(np.sort(ranked[_NEAREST:]))
    theirs, lenders = _borrow(material, neighbours, closeness, positive=True)
    near_misses, more_lenders = _borrow(material, neighbours, closeness, positive=False)
    return Negatives(
        background.features.take(ranked[:_NEAREST]),
        background.features.take(rest[:_SAMPLED]),
        np.sort(rest[_SAMPLED : _SAMPLED + _UNRELATED]),
        theirs,
        near_misses,
        tuple(sorted(lenders | more_lenders)),
    )


def _borrow(
    material: Material, neighbours: Sequence[Material], closeness: Closeness, *, positive: bool
) -> tuple[Features, set[str]]:
    groups = [neighbour.own_rows(positive=positive) for neighbour in neighbours]
    rows = sum(groups, material.reading.features.take([]))
    owners = [
        neighbour.lesson.id for neighbour, group in zip(neighbours, groups, strict=True) for _ in group.words
    ]
    near = closeness(rows.meaning)
    ranked = np.argsort(-near, kind="stable")
    # A neighbour's near miss may be just what this lesson is for.
    chosen = ranked[:_BORROWED_POSITIVES] if positive else ranked[near[ranked] < 1][:_BORROWED_NEAR_MISSES]
    return rows.take(chosen), {owners[at] for at in chosen}
