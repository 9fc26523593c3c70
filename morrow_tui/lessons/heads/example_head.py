"""The head that a lesson's examples make: a logistic regression against its near misses and the bank.

Nothing of any other lesson goes into it. It scores its own examples far higher than prompts that it has never seen,
and the more so the more varied and the fewer they are. So its bias is moved by a few signals, after which one
threshold suits every lesson.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from morrow_tui.domain import FROM_BANK
from morrow_tui.lessons.bank.background import Rows
from morrow_tui.lessons.bank.topics import topics
from morrow_tui.lessons.heads.linear import Linear, Logistic, Prior, Values, weighted_sum
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.heads.text_head import MAY_APPLY, soft_labels
from morrow_tui.lessons.tuning import EXAMPLE_HEAD
from morrow_tui.selection.features import Features

_STRENGTH = 20.0
_A_SIDE_WEIGHS = 48.0
"""In all, however many examples it has, so that more of them fill a trigger in and do not widen it."""
_NEAREST, _SAMPLED = 140, 220
_BROAD_TO_NARROW = (0.2, 0.45)
"""How alike the positives of a broad and of a narrow trigger are."""
_LEAST_LIKENESS, _USUAL_LIKENESS = 0.1, 0.2
_FEW, _PLENTY = 16, 24
_MOST_LIKENESS, _BANK_LOGITS, _WORDS_LOGITS, _LEFT_OUT_LOGITS = 0.5, (-3.5, 0.0), (-2.5, 1.5), (-2.5, 1.5)
"""The signals are kept within about the range that their weights were fitted on."""
_USUAL_WORDS_LOGIT = -0.5
_FIELD_LIKENESS, _MOST_OF_A_FIELD = 0.12, 0.7
MARGIN = 0.3
"""How far from the threshold an example should lie, as a logit."""
_SHARED_SITUATION = 0.5


class ExampleHead:
    def __init__(self, material: Material, positives: Sequence[int], near_misses: Sequence[int]) -> None:
        """Both are examples' positions. Each of them has a view."""
        background, own = material.background, material.reading.features
        self._material, self._sources = material, {material.lesson.examples[at].source for at in positives}
        self._positives = own.take(material.main_views(positives))
        self._near_misses = own.take(material.main_views(near_misses))
        total, pairs = self._positives.meaning.sum(axis=0), len(positives) * (len(positives) - 1)
        # One made-up pair of the usual likeness steadies the mean of a few.
        summed = float(total @ total - (self._positives.meaning**2).sum()) + 2 * _USUAL_LIKENESS
        self.likeness = max(summed / (pairs + 2), _LEAST_LIKENESS)
        self._probe = total / np.float32(len(positives) * self.likeness)
        # 0 for an unrelated text of the bank, and 1 for one as near to the positives as they are to each other.
        self._nearness = background.meaning @ self._probe

        # A narrow trigger is marked out by its near misses, and a broad one by its words and the bank.
        by_breadth = self._by_breadth
        usable = background.negatives[self.elsewhere[background.negatives]]
        ranked = usable[np.argsort(-self._nearness[usable], kind="stable")]
        parts = [
            (self._positives, 1, _A_SIDE_WEIGHS / len(positives)),
            (self._near_misses, 0, _A_SIDE_WEIGHS / max(len(near_misses), 8)),
            (material.wording, 1, by_breadth(2, 0)),
            (material.mentions, 0, 1.5),
            (background.features(ranked[:_NEAREST]), 0, 0.3),
            (
                background.features(ranked[_NEAREST :: max(len(ranked) // _SAMPLED, 1)]),
                0,
                by_breadth(1.5, 0.5),
            ),
        ]
        labels = np.concatenate([np.full(len(rows), float(label)) for rows, label, _ in parts])
        strengths = np.concatenate([np.full(len(rows), _STRENGTH * weight) for rows, _, weight in parts])
        prior = Prior(50, by_breadth(1.1, 0.6) ** 2, background.whitening, by_breadth(0.5, 0))
        regression = Logistic(Features.joined([rows for rows, _, _ in parts]), labels, strengths, prior)
        # A term of one bank prompt alone will hardly come again, and would crowd better ones out of the head.
        known = {term for rows, _, _ in parts[:-2] for row in rows.words for term in row}
        found, idf = regression.linear, background.space.idf
        self.fitted = replace(found, words={t: w for t, w in found.words.items() if t in known or t in idf})
        self._shifts = regression.left_out_shifts(len(positives) + len(near_misses))

    def _by_breadth(self, broad: float, narrow: float) -> float:
        return float(np.interp(self.likeness, _BROAD_TO_NARROW, (broad, narrow)))

    @cached_property
    def elsewhere(self) -> NDArray[np.bool_]:
        """For each text of the bank, whether the lesson surely does not apply to it."""
        background = self._material.background
        # The topics that both the rule's words and its positives suggest.
        shown = background.topic_shares(self._positives.meaning).mean(axis=0)
        suggested = np.sqrt(
            self._material.text_head.topic_weights * np.sqrt(shown / max(float(shown.max()), 1e-6))
        )
        found = soft_labels(suggested, self._nearness, background) < MAY_APPLY
        # A situation is judged by its own prompts, since its neighbours in a topic are the best negatives there are.
        in_one = background.situation >= 0
        found[in_one] = (background.situation_means @ self._probe < _SHARED_SITUATION)[
            background.situation[in_one]
        ]
        in_whole_topics = background.in_topic[:, self._whole_topics()].any(axis=1)
        return np.asarray(found & ~in_whole_topics & (self._nearness < 1))

    def _whole_topics(self) -> Rows:
        """The lesson's own, and all of a field that its words name, if its positives share no narrower subject."""
        material, fields = self._material, np.array([topic.field for topic in topics().values()])
        own, weights = material.background.columns(material.lesson.topics), material.text_head.topic_weights
        field = np.flatnonzero(fields == fields[weights.argmax()])
        is_wide = self.likeness < _FIELD_LIKENESS and weights[field].mean() > _MOST_OF_A_FIELD
        return np.union1d(own, field) if is_wide else own

    @cached_property
    def signals(self) -> dict[str, float]:
        """By the names of their weights in `ExampleHeadTuning`."""
        background, count = self._material.background, len(self._positives)
        in_bank = self.fitted.logits(background.spare_features)
        by_words = float(np.quantile(self._material.text_head.linear.logits(background.spare_features), 0.99))
        if len(self._whole_topics()):  # Then it is meant to take in as much as its words do.
            by_words = min(by_words, _USUAL_WORDS_LOGIT)
        left_out = (self.fitted.logits(self._positives) + self._shifts[:count]).mean()
        scarcity = math.log(max(_FEW / max(count, 2), 1))
        return {
            "likeness": min(self.likeness, _MOST_LIKENESS),
            "bank_logit": float(np.clip(np.quantile(in_bank, 0.995), *_BANK_LOGITS)),
            "left_out_logit": float(np.clip(left_out + scarcity, *_LEFT_OUT_LOGITS)),
            "words_logit": float(np.clip(by_words, *_WORDS_LOGITS)),
            "scarcity": scarcity,
            # It offsets how the other signals rise with more examples. A narrow trigger's are at their limits already.
            "plenty": math.log(min(max(count / _PLENTY, 1), 4)) * self._by_breadth(1, 0.35),
            "from_bank": float(all(source.startswith(FROM_BANK) for source in self._sources)),
        }

    @cached_property
    def linear(self) -> Linear:
        shift = sum(getattr(EXAMPLE_HEAD, name) * value for name, value in self.signals.items())
        linear = weighted_sum([(EXAMPLE_HEAD.sharpness, self.fitted)], EXAMPLE_HEAD.bias + shift)
        # Where the two sides part, the threshold stays in the gap between them.
        least = MARGIN - linear.logits(self._positives).min()
        most = -MARGIN - linear.logits(self._near_misses).max(initial=-np.inf)
        return replace(linear, bias=linear.bias + float(np.clip(0, least, most))) if least < most else linear

    @property
    def left_out_shifts(self) -> Values:
        """For each positive and then each near miss: how its logit would move if it had not been fitted on."""
        return EXAMPLE_HEAD.sharpness * self._shifts
