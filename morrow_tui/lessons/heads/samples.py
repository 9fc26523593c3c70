"""Prompts of the bank that show the user what a lesson's topics take in, and what lies just outside."""

from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from morrow_tui.domain import TOPIC_SAMPLE, Example, Lesson
from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.examples import with_written
from morrow_tui.lessons.heads.material import is_sample, prepare
from morrow_tui.selection.features import Embed

_POSITIVES, _NEGATIVES = 12, 6
_LONGEST = 90
_CLEAR = 0.5
"""How far a sample's logit lies from the threshold, so that it only shows the head and does not bend it."""


def with_topics(lesson: Lesson, topics: tuple[str, ...], embed: Embed, background: Background) -> Lesson:
    """The lesson with these topics, and with samples of them in place of any earlier ones."""
    kept = tuple(example for example in lesson.examples if not is_sample(example, lesson, background))
    lesson = replace(lesson, topics=topics, examples=kept)
    if not topics:
        return lesson
    head = prepare(replace(lesson, examples=()), {}, embed, background).text_head.linear
    rough = background.meaning @ head.dense
    rows = [
        row
        for row in background.prompts[np.argsort(-rough[background.prompts], kind="stable")].tolist()
        if background.texts[row] in background.topic_prompts and len(background.texts[row]) <= _LONGEST
    ]
    chosen = background.columns(topics)

    def clear(candidates: list[int], sign: int) -> list[int]:
        logits = head.logits(background.features(candidates))
        return [row for row, logit in zip(candidates, logits, strict=True) if sign * logit > _CLEAR]

    by_topic = [clear([row for row in rows if background.in_topic[row, c]][:40:3], 1) for c in chosen]
    in_turn = dict.fromkeys(row for row in chain(*zip_longest(*by_topic)) if row is not None)
    inside = np.asarray(background.in_topic[:, chosen].any(axis=1))
    outside = clear([row for row in rows if not inside[row]][:400], -1)[::10]
    sides = ((True, islice(in_turn, _POSITIVES)), (False, outside[:_NEGATIVES]))
    return with_written(
        lesson, [Example(background.texts[row], side, TOPIC_SAMPLE) for side, found in sides for row in found]
    )
