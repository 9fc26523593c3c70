"""How far a correction reaches, learned from the bank's corrections by kernel ridge regression.

"My son is allergic to peanuts" names no trigger. It is worded like other corrections that bear on all food.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from morrow_tui.lessons.bank.background import Background, Rows, rows_of
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.bank.topics import (
    FIELD_NAMES,
    Tagged,
    corrections_for_every_reply,
    topics,
    topics_of_situations,
)
from morrow_tui.lessons.tuning import REACH, TRIGGER
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.selection.scoring import probability

RIDGE = 0.5
_MOST_OF_A_FIELD = 0.7
_UNSURE = (0.15, 0.4)
_fitted: WeakKeyDictionary[Background, tuple[Vectors, Vectors]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Reach:
    topics: Vectors
    """The chance that it bears on each of the background's topics."""
    narrow: float
    """About 1 if it names one small situation, and about 0 if it concerns whole topics."""
    standing: float
    """From 0 to 1, how surely it is a standing constraint, such as a diet or a device."""
    liking: float
    """The same for a like or a dislike."""
    always: float
    """The chance that it is meant for every reply."""


def reach_of(meaning: Vectors, background: Background) -> Reach:
    known, coefficients = _regression(background)
    estimates = kernel(known @ meaning) @ coefficients
    for_topics, for_always = signals(estimates[None], meaning[None], background)
    return Reach(
        probability(for_topics[0] @ np.array(REACH.topic_weights) + REACH.topic_bias).astype(np.float32),
        float(estimates[-4]),
        float(np.interp(estimates[-3], _UNSURE, (0, 1))),
        float(np.interp(estimates[-2], _UNSURE, (0, 1))),
        float(probability(for_always[0] @ np.array(REACH.always_weights) + REACH.always_bias)),
    )


def likely_topics(chances: Vectors) -> Rows:
    """Their columns, the likeliest first. Most of a field brings the rest of it along."""
    floor = max(TRIGGER.least_topic, TRIGGER.least_of_best_topic * float(chances.max()))
    fields, likely = np.array([topic.field for topic in topics().values()]), chances >= floor
    for field in FIELD_NAMES:
        if likely[fields == field].mean() >= _MOST_OF_A_FIELD:
            likely |= fields == field
    ranked = np.argsort(-chances, kind="stable")
    return ranked[likely[ranked]]


def kernel(cosines: Vectors) -> Vectors:
    return np.asarray(cosines * (0.5 + np.abs(cosines)) + 0.1)


def signals(estimates: Vectors, meaning: Vectors, background: Background) -> tuple[Vectors, Vectors]:
    """What the two chances are calibrated from: for each correction and topic, and for each correction."""
    by_corrections, by_prompts = estimates[:, :-4], meaning @ unit_rows(background.topic_means).T
    best = [each.max(axis=1, keepdims=True) for each in (by_corrections, by_prompts)]
    for_topics = np.stack(np.broadcast_arrays(by_corrections, best[0], by_prompts, best[1]), axis=-1)
    return for_topics, np.hstack([estimates[:, -1:], *best])


def known_corrections(background: Background) -> tuple[Rows, Vectors]:
    """Their rows in the bank, and their labels: each topic, the three marks, always. The topics' own are first."""
    lines = [line for topic in topics().values() for line in topic.corrections]
    for situation in situations():
        own = tuple(topics_of_situations().get(situation.id, ()))
        lines += [Tagged(text, own, narrow=True) for text in (situation.when, *situation.corrections)]
    lines += [Tagged(topic.about, (topic.id,)) for topic in topics().values()]
    texts = [*(line.text for line in lines), *corrections_for_every_reply()]
    labels = np.zeros((len(texts), len(background.topic_ids) + 4), dtype=np.float32)
    for row, line in enumerate(lines):
        labels[row, background.columns(line.topics)] = 1
        labels[row, -4:-1] = line.narrow, line.standing, line.liking
    labels[len(lines) :, -1] = 1
    return rows_of(texts), labels


def _regression(background: Background) -> tuple[Vectors, Vectors]:
    if background not in _fitted:
        rows, labels = known_corrections(background)
        known = background.meaning[rows]
        _fitted[background] = (known, background.cached("reach", lambda: _solved(known, labels)))
    return _fitted[background]


def _solved(known: Vectors, labels: Vectors) -> Vectors:
    from scipy import linalg  # NumPy would solve it at double precision, in four times the memory.

    system = known @ known.T
    for row in system:
        row[:] = kernel(row)
    system[np.diag_indices(len(known))] += RIDGE
    # With some encoders the system is not positive definite, so Cholesky's method would fail.
    return np.asarray(linalg.solve(system.T, labels, assume_a="sym", overwrite_a=True))
