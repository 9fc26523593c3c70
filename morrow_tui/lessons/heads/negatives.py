"""Choosing a head's borrowed negatives, from the bank and from neighbouring lessons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morrow_tui.lessons.bank.background import Background, Rows
from morrow_tui.lessons.bank.topics import topics
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.heads.text_head import soft_labels
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.selection.features import Features

_NEAREST, _SAMPLED = 140, 120
_BORROWED_POSITIVES, _BORROWED_NEAR_MISSES = 100, 80
_SHARED_SITUATION = 0.6
"""The lesson may well apply to a situation this close, so that situation's prompts are no negatives."""
_MAY_APPLY = 0.3
_MOSTLY, _ALL_OVER = 0.7, 8
_LEAST_LIKENESS = 0.1


@dataclass(frozen=True, eq=False)
class Negatives:
    unrelated: Rows
    """Spare prompts of the bank to which the lesson should not apply. The head is not fitted on them."""
    nearest: Rows
    sampled: Rows
    """A sample of the rest of the bank, which stands for all of it."""
    others_positives: Features
    others_near_misses: Features
    lenders: tuple[str, ...] = ()
    likeness: float = 0.0
    """That of the lesson's positives to each other."""


def closeness_probe(material: Material, positives: Sequence[int]) -> tuple[Vectors, float]:
    """A text's product with the probe is 0 if it is unrelated, and 1 if as near as these are to each other."""
    own = material.reading.features.meaning[material.main_views(positives)]
    total, pairs = own.sum(axis=0), len(own) * (len(own) - 1)
    likeness = max(float(total @ total - (own * own).sum()) / pairs, _LEAST_LIKENESS) if pairs else 0.5
    return total / np.float32(len(own) * likeness), likeness


def choose_negatives(
    material: Material, positives: Sequence[int], background: Background, neighbours: Sequence[Material]
) -> Negatives:
    """`neighbours` are lessons with other triggers. With no positives, nothing is borrowed."""
    nothing = material.descriptions.take([])
    if not positives:
        elsewhere = soft_labels(material.text_head.topic_weights, material.centroid, background) < _MAY_APPLY
        none = background.spare[:0]
        return Negatives(background.spare[elsewhere[background.spare]], none, none, nothing, nothing)
    probe, likeness = closeness_probe(material, positives)
    in_reach = _topics_in_reach(material, positives, background)
    near = background.meaning @ probe
    usable = (near < 1) & (soft_labels(in_reach, unit_rows(probe), background) < _MAY_APPLY)
    for situation in np.flatnonzero(background.situation_means @ probe > _SHARED_SITUATION):
        usable[background.of_situation[situation]] = False
    rows = background.negatives[usable[background.negatives]]
    ranked = rows[np.argsort(-near[rows], kind="stable")]
    theirs, lenders = _borrow(nothing, neighbours, probe, positive=True)
    near_misses, more_lenders = _borrow(nothing, neighbours, probe, positive=False)
    return Negatives(
        background.spare[usable[background.spare]],
        ranked[:_NEAREST],
        np.random.default_rng(0).permutation(np.sort(ranked[_NEAREST:]))[
            : max(_SAMPLED, len(positives) // 4)
        ],
        theirs,
        near_misses,
        tuple(sorted(lenders | more_lenders)),
        likeness,
    )


def _topics_in_reach(material: Material, positives: Sequence[int], background: Background) -> Vectors:
    """Those that both the rule's words and its positives suggest. Positives all over a field take in all of it."""
    shares = background.topic_shares(material.reading.features.meaning[material.main_views(positives)])
    shown = shares.mean(axis=0)
    weights = np.sqrt(material.text_head.topic_weights * np.sqrt(shown / max(float(shown.max()), 1e-6)))
    fields, homes = np.array([topic.field for topic in topics().values()]), shares.argmax(axis=1)
    field = fields[material.text_head.topic_weights.argmax()]
    inside = homes[fields[homes] == field]
    if len(inside) >= _MOSTLY * len(homes) and len(set(inside)) >= _ALL_OVER:
        weights[fields == field] = 1
    return np.asarray(weights)


def _borrow(
    nothing: Features, neighbours: Sequence[Material], probe: Vectors, *, positive: bool
) -> tuple[Features, set[str]]:
    groups = [neighbour.own_rows(positive=positive) for neighbour in neighbours]
    rows = Features.joined([nothing, *groups])
    owners = [
        neighbour.lesson.id for neighbour, group in zip(neighbours, groups, strict=True) for _ in group.words
    ]
    near = rows.meaning @ probe
    ranked = np.argsort(-near, kind="stable")
    # A neighbour's near miss may be just what this lesson is for.
    chosen = ranked[:_BORROWED_POSITIVES] if positive else ranked[near[ranked] < 1][:_BORROWED_NEAR_MISSES]
    return rows.take(chosen), {owners[at] for at in chosen}
