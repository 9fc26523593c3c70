"""The head that a rule's own words make, with no example: its topics in the bank, and plain likeness.

Each prompt of the bank gets a soft label from its topics and its likeness to the rule, and a regression on
those labels gives the weights. Every lesson has this as its floor.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from morrow_tui.domain import GENEROUS_THRESHOLD, Lesson
from morrow_tui.lessons.bank.background import Background, Rows
from morrow_tui.lessons.bank.reach import Reach, likely_topics, reach_of
from morrow_tui.lessons.heads.linear import Linear, weighted_sum
from morrow_tui.lessons.tuning import TEXT_HEAD, TextHeadTuning
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.selection.features import Features
from morrow_tui.selection.scoring import logit, probability

# A prompt in the rule's main topic is labelled 0.6 to 0.95, by its likeness. One elsewhere, 0.01 to 0.1.
_PER_TOPIC, _PER_DEVIATION, _UNRELATED = 5.0, 0.5, -4.5
MAY_APPLY = 0.3
_SURE, _UNCHOSEN, _CHOSEN = 0.4, 0.4, 0.7
_MAIN, _MANY_TOPICS = 0.6, 10
_NAMES_A_TRIGGER = (0.2, 0.5)
_WHEN_ADDED = 1.6
"""An added topic gets no help from its likeness to the rule's words."""
_LEAST_GAP = 0.7
_ROWS_FOR_WORDS = 500


@dataclass(frozen=True, eq=False)
class TextHead:
    parts: dict[str, Linear]
    """By the names of their weights in `TextHeadTuning`."""
    topic_weights: Vectors
    elsewhere: NDArray[np.bool_]
    """For each text of the bank, whether it lies outside the rule's topics."""
    liking: float
    main_topics: Rows
    """The columns of the lesson's chosen topics that its words suggest most."""
    wholeness: float
    """From 0 to 1, how surely the rule is meant for all that its topics hold. More if the user added one."""
    everyday: Features | None
    """For a rule with no likely topic: ordinary prompts, on few of which it should fire."""

    @cached_property
    def linear(self) -> Linear:
        return self.tuned(TEXT_HEAD)

    def tuned(self, tuning: TextHeadTuning) -> Linear:
        """The parts added up, then stretched so that both profiles' thresholds fall where they should."""
        stretch, precise = self.stretch_and_cut(tuning)
        return weighted_sum([(stretch, self._total(tuning))], -stretch * precise)

    def stretch_and_cut(self, tuning: TextHeadTuning) -> tuple[float, float]:
        precise = tuning.precise_cut - tuning.whole_topic_allowance * self.wholeness
        generous = np.interp(self.liking, (0, 1), (tuning.generous_cut, tuning.liking_generous_cut))
        if self.everyday:
            shares = (tuning.most_fired_without_topic, tuning.most_sent_without_topic)
            lowest = np.quantile(self._total(tuning).logits(self.everyday), 1 - np.array(shares)).tolist()
            precise, generous = max(precise, lowest[0]), max(generous, lowest[1])
        return -logit(GENEROUS_THRESHOLD) / max(precise - float(generous), _LEAST_GAP), precise

    def _total(self, tuning: TextHeadTuning) -> Linear:
        return weighted_sum((getattr(tuning, name), part) for name, part in self.parts.items())


def fit_text_head(lesson: Lesson, wording: Features, background: Background) -> TextHead:
    """`wording` is the lesson's rule, correction and `when`."""
    meaning = unit_rows(wording.meaning.sum(axis=0))
    reach = reach_of(meaning, background)
    chosen = background.columns(lesson.topics)
    added = not np.isin(chosen, likely_topics(reach.topics)).all()
    wholeness = _WHEN_ADDED if added else _wholeness(reach, len(chosen))
    topic_weights = _topic_weights(chosen, reach.topics, even=added)
    of_all = soft_labels(topic_weights, background.meaning @ meaning, background)
    labels = of_all[background.prompts]
    dense = background.regress(labels)
    fitted = (background.meaning @ dense)[background.prompts] - background.mean @ dense
    # Scaled so that the usual prompt scores 0, and the usual one that needs the rule 1.
    scale = 1 / max(float(np.average(fitted, weights=labels**2)), 1e-3)
    nothing = np.zeros_like(dense)
    parts = {
        "topics": Linear(-scale * float(background.mean @ dense), scale * dense),
        "topic_words": Linear(
            0.0, nothing, _word_weights(scale * (labels - labels.mean() - fitted), background)
        ),
        "cosine": Linear(0.0, meaning),
        "shared_words": Linear(0.0, nothing, {t: v for row in wording.words for t, v in row.items()}),
    }
    main = chosen[reach.topics[chosen] >= _MAIN * reach.topics[chosen].max(initial=0)]
    has_topic = len(chosen) or len(likely_topics(reach.topics))
    everyday = None if has_topic else background.spare_features
    return TextHead(parts, topic_weights, of_all < MAY_APPLY, reach.liking, main, wholeness, everyday)


def soft_labels(topic_weights: Vectors, likeness: Vectors, background: Background) -> Vectors:
    """For each text of the bank, how likely it is to need a rule with these topics, given its likeness."""
    usual = likeness[background.prompts]
    deviations = (likeness - usual.mean()) / max(float(usual.std()), 1e-6)
    rows, columns = background.memberships
    in_topics = np.zeros(len(likeness), dtype=np.float32)
    np.maximum.at(in_topics, rows, topic_weights[columns])
    return probability(_PER_TOPIC * in_topics + _PER_DEVIATION * deviations + _UNRELATED).astype(np.float32)


def _wholeness(reach: Reach, chosen: int) -> float:
    """Many topics, or wording that names no trigger, show a broad rule as surely as a standing constraint does."""
    untargeted = float(np.interp(reach.narrow, _NAMES_A_TRIGGER, (0.8, 0))) * (1 - reach.liking)
    return max(reach.standing, untargeted if chosen else 0.0, min(chosen / _MANY_TOPICS, 1.0) ** 2)


def _topic_weights(chosen: Rows, chances: Vectors, *, even: bool) -> Vectors:
    best = float(chances.max())
    weights = np.sqrt(chances / best) * min(best / _SURE, 1.0)
    if len(chosen):
        inside = weights[chosen] / weights[chosen].max()
        weights = np.minimum(weights, _UNCHOSEN)
        weights[chosen] = 1.0 if even else np.maximum(inside, _CHOSEN)
    return np.asarray(weights)


def _word_weights(errors: Vectors, background: Background) -> dict[str, float]:
    """For each term alone, the regression of what the meaning got most wrong."""
    worst = np.argsort(-np.abs(errors), kind="stable")[:_ROWS_FOR_WORDS]
    cells, idf = background.features(background.prompts[worst]).cells, background.space.idf
    squares = cells.by_term(cells.values**2) / np.bincount(cells.columns)
    pulls = cells.by_term(errors[worst][cells.rows] * cells.values)
    return {
        term: pull / (1 + square * len(background.prompts) * math.exp(-idf[term]))
        for term, pull, square in zip(cells.terms, pulls.tolist(), squares.tolist(), strict=True)
        if term in idf
    }
