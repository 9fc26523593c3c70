"""Examples with no model: the bank's situations that match a correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morrow_tui.common.errors import InputError
from morrow_tui.domain import Example, Lesson
from morrow_tui.models.encoder import Vectors
from morrow_tui.select.features import Embed, features_of
from morrow_tui.teach.bank.background import Background
from morrow_tui.teach.bank.situations import Situation, situations, with_more_examples

BANK = "bank"
_WORDS_SHARE = 0.3
_PARAPHRASE = 0.55
_MIN_FIT, _NEARLY_AS_GOOD = 0.22, 0.9
_MAX_SITUATIONS = 3


@dataclass(frozen=True)
class Match:
    situation: Situation
    fit: float


def rank_situations(lesson: Lesson, embed: Embed, background: Background) -> list[Match]:
    """By meaning and by words. The stated trigger counts apart, since the rest of a rule can mislead."""
    query = features_of([lesson.correction, lesson.when or lesson.correction], embed, background.space)
    whens = background.meaning([situation.when for situation in situations()])
    meaning = (background.centroids + whens) @ query.meaning.mean(axis=0) / 2
    fits = (1 - _WORDS_SHARE) * meaning + _WORDS_SHARE * _word_likeness(query.words, background)
    fits += np.maximum(_likeness_to_known(query.meaning[0], background) - _PARAPHRASE, 0)
    return [Match(situations()[at], float(fits[at])) for at in np.argsort(-fits, kind="stable")]


def _word_likeness(texts: list[dict[str, float]], background: Background) -> Vectors:
    likeness = np.zeros(len(background.words), dtype=np.float32)
    for words in texts:
        shared = [
            sum(value * theirs.get(term, 0.0) for term, value in words.items()) for theirs in background.words
        ]
        likeness += np.array(shared) / (math.hypot(*words.values()) or 1.0) / len(texts)
    return likeness


def _likeness_to_known(correction: Vectors, background: Background) -> Vectors:
    """Some corrections name no situation at all ("tabs, not spaces"), but resemble one that the bank lists."""
    return np.array([(background.meaning([*s.corrections]) @ correction).max() for s in situations()])


def fitting_situations(ranked: Sequence[Match]) -> list[str]:
    floor = max(_MIN_FIT, ranked[0].fit * _NEARLY_AS_GOOD)
    return [match.situation.id for match in ranked[:_MAX_SITUATIONS] if match.fit >= floor]


def bank_examples(situation_ids: Sequence[str]) -> list[Example]:
    by_id = {situation.id: situation for situation in situations()}
    if unknown := [name for name in situation_ids if name not in by_id]:
        raise InputError(f"The bank has no situation {unknown[0]!r}.")
    chosen = [with_more_examples(by_id[name]) for name in situation_ids]
    return [
        Example(text, positive, f"{BANK}:{situation.id}")
        for positive in (True, False)
        for situation in chosen
        for text in (situation.prompts if positive else situation.near_misses)
    ]
