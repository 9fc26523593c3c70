"""Examples with no model: the bank's situations that match a correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morrow_tui.common.errors import InputError
from morrow_tui.select.features import Embed, features_of
from morrow_tui.store.records import Example, Lesson
from morrow_tui.teach.background import Background
from morrow_tui.teach.bank import Situation, situations

BANK = "bank"
_MIN_FIT = 0.4
_MAX_SITUATIONS = 2


@dataclass(frozen=True)
class Match:
    situation: Situation
    fit: float


def rank_situations(lesson: Lesson, embed: Embed, background: Background) -> list[Match]:
    query = features_of([lesson.correction], embed, background.space).meaning[0]
    fits = background.centroids @ query
    return [Match(situations()[at], float(fits[at])) for at in np.argsort(-fits, kind="stable")]


def fitting_situations(ranked: Sequence[Match]) -> list[str]:
    floor = max(_MIN_FIT, ranked[0].fit * 0.9)
    return [match.situation.id for match in ranked[:_MAX_SITUATIONS] if match.fit >= floor]


def bank_examples(situation_ids: Sequence[str]) -> list[Example]:
    by_id = {situation.id: situation for situation in situations()}
    if unknown := [name for name in situation_ids if name not in by_id]:
        raise InputError(f"The bank has no situation {unknown[0]!r}.")
    return [
        Example(text, positive, f"{BANK}:{name}")
        for positive in (True, False)
        for name in situation_ids
        for text in (by_id[name].prompts if positive else by_id[name].near_misses)
    ]
