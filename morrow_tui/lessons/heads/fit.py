"""One lesson's head: what its words say, blended with what its examples say, and then bent to the user's pins."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from morrow_tui.domain import THRESHOLD
from morrow_tui.lessons.heads.example_head import MARGIN, ExampleHead
from morrow_tui.lessons.heads.linear import Linear, Logistic, Prior, weighted_sum
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.tuning import BLEND
from morrow_tui.selection.scoring import Scorer, Scores, probability
from morrow_tui.store.weights import Head

_ROUNDS, _INSISTENCE = 7, 4.0
_MOST_PINS, _MOST_ROWS = 300, 900


class Blend:
    """`unbent` is what the gates judge. Without pins it is also the head that selects."""

    def __init__(self, material: Material) -> None:
        self.material = material
        self.unbent = material.text_head.linear
        self.from_examples: ExampleHead | None = None
        self.share, self.sureness = 0.0, 1.0
        if positives := material.fitted(positive=True):
            self.from_examples = ExampleHead(material, positives, material.fitted(positive=False))
            self.share = self._share_of(self.from_examples)
            parts = [(self.share, self.from_examples.linear), (1 - self.share, self.unbent)]
            self.sureness = float(np.interp(self.from_examples.likeness, *BLEND.sureness_by_likeness))
            self.unbent = weighted_sum((self.sureness * share, part) for share, part in parts)

    @cached_property
    def unbent_head(self) -> Head:
        return self.unbent.as_head(self.material.centroid)

    @cached_property
    def unbent_scores(self) -> Scores:
        """Of the lesson's examples, as a live prompt is scored."""
        return self.scores(self.unbent_head)

    @cached_property
    def pins(self) -> list[int]:
        """Near misses count too where there are no positives to set them against, as beside whole topics."""
        pinned = [at for at, example in enumerate(self.material.lesson.examples) if example.pinned]
        return pinned if self.from_examples else [*self.material.fitted(positive=False), *pinned]

    @cached_property
    def held(self) -> list[int]:
        """What must stay on its side: the pins, and each fitted example that was there without them."""
        examples = self.material.lesson.examples
        right = [at for at in self._fitted if (self.unbent_scores[at] > THRESHOLD) == examples[at].positive]
        return [*self.pins, *right]

    @cached_property
    def linear(self) -> Linear:
        """Bent as little as will heed every pin."""
        linear, examples = self.unbent, self.material.lesson.examples
        heed = 1 - self.share * BLEND.answer_discount
        weights = {
            at: heed * (BLEND.yes_weighs if examples[at].positive else 1.0) for at in self.pins[-_MOST_PINS:]
        }
        for _ in range(_ROUNDS if weights else 0):
            linear = self._bent(weights)
            scores = self.scores(linear.as_head(self.material.centroid))
            wrong = [at for at in self.held if (scores[at] > THRESHOLD) != examples[at].positive]
            if not wrong:
                break
            for at in wrong[:_MOST_PINS]:
                weights[at] = weights[at] * _INSISTENCE if at in weights else 0.5
        return linear

    @cached_property
    def head(self) -> Head:
        return self.linear.as_head(self.material.centroid) if self.pins else self.unbent_head

    @property
    def elsewhere(self) -> NDArray[np.bool_]:
        """For each text of the bank, whether the lesson should not apply to it."""
        return self.from_examples.elsewhere if self.from_examples else self.material.text_head.elsewhere

    def scores(self, head: Head) -> Scores:
        return Scorer([head]).scores(self.material.reading)[:, 0]

    @cached_property
    def left_out_scores(self) -> dict[int, float]:
        """Each fitted example's score under a head that has not seen it, by its position."""
        if not self.from_examples:
            return {}
        logits = Scorer([self.head]).logits(self.material.reading)[self._fitted, 0]
        scores = probability(logits + self.sureness * self.share * self.from_examples.left_out_shifts)
        return dict(zip(self._fitted, scores.tolist(), strict=True))

    @cached_property
    def _fitted(self) -> list[int]:
        positives = self.material.fitted(positive=True)
        return [*positives, *self.material.fitted(positive=False)] if positives else []

    def _share_of(self, head: ExampleHead) -> float:
        material, count = self.material, len(self.material.fitted(positive=True))
        # Examples that are much alike mark out a narrow trigger, about which the rule's topics say little.
        spread = max(1 - head.likeness / BLEND.narrow_likeness, 0.0)
        share = count / (count + BLEND.least_for_half + BLEND.examples_for_half * spread)
        if material.lesson.topics:
            share = min(share, BLEND.most_beside_topics)
        # The rule's words are only a guess, so they get no more say than leaves the examples where `head` puts them.
        rows = material.reading.features.take(material.main_views(self._fitted))
        signs = np.where(np.arange(len(rows)) < count, 1, -1)
        own, guessed = (
            signs * each.logits(rows) - MARGIN / 2 for each in (head.linear, material.text_head.linear)
        )
        disputed = (own > 0) & (guessed < 0)
        return float((guessed[disputed] / (guessed - own)[disputed]).max(initial=share))

    def _bent(self, weights: dict[int, float]) -> Linear:
        material, examples, reading = self.material, self.material.lesson.examples, self.material.reading
        positives = material.telling_views([at for at in weights if examples[at].positive])
        views = [*positives, *material.all_views([at for at in weights if not examples[at].positive])]
        if not views:
            return self.unbent
        rows = reading.features.take(views)
        logits = self.unbent.logits(rows) - np.array([reading.views[view].handicap for view in views])
        labels = (np.arange(len(views)) < len(positives)).astype(float)
        kept = np.argsort(logits * (2 * labels - 1), kind="stable")[:_MOST_ROWS]
        strengths = BLEND.answer_strength * np.array([weights[reading.owners[view]] for view in views])
        # The larger the share of the examples, the less a few answers move the head as a whole.
        prior = Prior(bias=BLEND.answer_bias_variance * (1 - self.share))
        change = Logistic(rows.take(kept), labels[kept], strengths[kept], prior, logits[kept])
        return weighted_sum([(1.0, self.unbent), (1.0, change.linear)])
