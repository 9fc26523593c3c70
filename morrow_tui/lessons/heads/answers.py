"""Bending a head as little as will make it heed the user's answers, and get its own examples right."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, special

from morrow_tui.domain import THRESHOLD
from morrow_tui.lessons.heads.linear import Linear, Values, weighted_sum, word_matrix
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.tuning import BLEND
from morrow_tui.selection.features import Features
from morrow_tui.selection.scoring import Scorer

_ROUNDS, _INSISTENCE = 7, 4.0
_MOST_EXAMPLES, _MOST_ROWS = 300, 900
_NEWTON_STEPS = 25


def heeding(
    base: Linear, material: Material, examples: Sequence[int], share: float, *, insist: bool
) -> Linear:
    """Pinned examples always count. With `insist`, so do those on the wrong side, more each time that they are.

    The larger the `share` that examples have in `base`, the less a few answers move it as a whole.
    """
    lesson, trained = material.lesson, np.array(examples, dtype=np.intp)
    sides = np.array([lesson.examples[at].positive for at in examples], dtype=bool)
    drift, heed = BLEND.answer_bias_variance * (1 - share), 1 - share * BLEND.answer_discount
    pinned = [at for at in examples[::-1] if lesson.examples[at].pinned][:_MOST_EXAMPLES]
    weights = {at: heed * (BLEND.yes_weighs if lesson.examples[at].positive else 1.0) for at in pinned}
    head = _bent(base, material, weights, drift)
    for _ in range(_ROUNDS if insist else 0):
        scores = Scorer([head.as_head(material.centroid)]).scores(material.reading)[trained, 0]
        if not len(wrong := trained[(scores > THRESHOLD) != sides]):
            break
        for at in wrong[:_MOST_EXAMPLES].tolist():
            weights[at] = weights[at] * _INSISTENCE if at in weights else 0.5
        head = _bent(base, material, weights, drift)
    return head


def _bent(base: Linear, material: Material, weights: dict[int, float], drift: float) -> Linear:
    examples, reading = material.lesson.examples, material.reading
    positives = material.telling_views([at for at in weights if examples[at].positive])
    views = [*positives, *material.all_views([at for at in weights if not examples[at].positive])]
    if not views:
        return base
    rows = reading.features.take(views)
    logits = base.logits(rows) - np.array([reading.views[view].handicap for view in views])
    labels = (np.arange(len(views)) < len(positives)).astype(float)
    kept = np.argsort(logits * (2 * labels - 1), kind="stable")[:_MOST_ROWS]
    strengths = BLEND.answer_strength * np.array([weights[reading.owners[view]] for view in views])
    change = _logistic_change(rows.take(kept), logits[kept], labels[kept], strengths[kept], drift)
    return weighted_sum([(1.0, base), (1.0, change)])


def _logistic_change(
    rows: Features, offsets: Values, labels: Values, strengths: Values, drift: float
) -> Linear:
    """A penalised logistic regression on top of given logits, for which scikit-learn has no place."""
    words, terms = word_matrix(rows)
    gram = rows.meaning @ rows.meaning.T + (words @ words.T).toarray() + drift
    signs, mix = 2 * labels - 1, np.zeros(len(rows))

    def loss(mix: Values) -> float:
        return float(strengths @ np.logaddexp(0, -signs * (offsets + gram @ mix)) + mix @ gram @ mix / 2)

    for _ in range(_NEWTON_STEPS):
        chances = special.expit(offsets + gram @ mix)
        system = np.eye(len(rows)) + (strengths * chances * (1 - chances))[:, None] * gram
        step = linalg.lu_solve(linalg.lu_factor(system), strengths * (labels - chances) - mix)
        while loss(mix + step) > loss(mix) and np.abs(step).max() > 1e-3:
            step /= 2
        mix += step
        if np.abs(step).max() <= 1e-3:
            break
    by_term = dict(zip(terms, (words.T @ mix).tolist(), strict=True))
    return Linear(drift * mix.sum(), (rows.meaning.T @ mix).astype(np.float32), by_term)
