"""One lesson's head: what its words say, blended with what its examples say, then bent to the user's answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.heads.answers import heeding
from morrow_tui.lessons.heads.example_head import ExampleHead, fit_example_head
from morrow_tui.lessons.heads.linear import Linear, weighted_sum
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.heads.negatives import Negatives, choose_negatives
from morrow_tui.lessons.tuning import BLEND
from morrow_tui.store.weights import Head


@dataclass(frozen=True, eq=False)
class _Fit:
    linear: Linear
    negatives: Negatives
    from_examples: ExampleHead | None = None
    share: float = 0.0
    """That of `from_examples` in the blend."""


def fit_head(
    material: Material,
    positives: Sequence[int],
    near_misses: Sequence[int],
    background: Background,
    neighbours: Sequence[Material],
    *,
    insist: bool = True,
) -> _Fit:
    """`neighbours` are lessons with other triggers. With `insist`, no example is left on the wrong side."""
    written = len(material.main_views(material.written(positives)))
    negatives = choose_negatives(material, positives if written else (), background, neighbours)
    linear, from_examples, share = material.text_head.linear, None, 0.0
    if written:
        # Examples that are much alike mark out a narrow trigger, about which the rule's topics say little.
        spread = max(1 - negatives.likeness / BLEND.narrow_likeness, 0.0)
        share = written / (written + BLEND.least_for_half + BLEND.examples_for_half * spread)
        share = min(share, BLEND.most_beside_topics) if material.lesson.topics else share
        from_examples = fit_example_head(material, positives, near_misses, negatives, background)
        linear = weighted_sum([(share, from_examples.linear), (1 - share, linear)])
    linear = heeding(linear, material, sorted([*positives, *near_misses]), share, insist=insist)
    return _Fit(linear, negatives, from_examples, share)


def trial_head(material: Material) -> Head:
    """About the head that a draft would get, without regard to other lessons."""
    sides = material.training(positive=True), material.training(positive=False)
    return fit_head(material, *sides, material.background, ()).linear.as_head(material.centroid)
