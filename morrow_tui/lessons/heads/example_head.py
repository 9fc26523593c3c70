"""The head that a lesson's examples make: a logistic regression, by scikit-learn.

It scores its own examples far higher than prompts that it has never seen, and the more so the more varied
they are. So its bias is moved by a few signals, after which one threshold suits every lesson and store.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special
from sklearn.linear_model import LogisticRegression

from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.heads.left_out import left_out_logits
from morrow_tui.lessons.heads.linear import Linear, Values, weighted_sum, word_matrix
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.heads.negatives import Negatives
from morrow_tui.lessons.tuning import EXAMPLE_HEAD
from morrow_tui.models.encoder import Vectors
from morrow_tui.selection.features import Features

_C = 20.0
_WORD_SCALE = 0.9
_USUAL_POSITIVES, _POSITIVES_WEIGH = 16, 48.0
"""A few positives weigh as much together as the usual number do."""
_NEAREST_WEIGH, _SAMPLED_WEIGH = 0.15, 0.7
_MANY_POSITIVES = 60
_EXTREME_LOGIT, _HIGHEST_BANK_LOGIT = 4.0, 0.0
"""The signals are kept within about the range that their weights were fitted on."""
_MOST_ROWS_FOR_GRAM, _MOST_OF_A_SIDE = 1000, 2500


@dataclass(frozen=True, eq=False)
class ExampleHead:
    fitted: Linear
    signals: dict[str, float]
    """By the names of their weights in `ExampleHeadTuning`."""

    @property
    def linear(self) -> Linear:
        shift = sum(getattr(EXAMPLE_HEAD, name) * value for name, value in self.signals.items())
        return weighted_sum([(EXAMPLE_HEAD.sharpness, self.fitted)], EXAMPLE_HEAD.bias + shift)


def fit_example_head(
    material: Material,
    positives: Sequence[int],
    near_misses: Sequence[int],
    negatives: Negatives,
    background: Background,
) -> ExampleHead:
    views, own = _thinned(material.telling_views(positives)), material.reading.features
    # The bank must keep pace with very many positives, or the head would fire on all that it has not seen.
    pace = max(1.0, min(len(views) / _MANY_POSITIVES, 8.0))
    ours = [
        (own.take(views), 1, _POSITIVES_WEIGH / min(len(views), _USUAL_POSITIVES)),
        (own.take(_thinned(material.all_views(near_misses))), 0, 2.0),
        (material.descriptions, 1, 1.0),
        (material.mentions, 0, 1.5),
        (background.features(negatives.nearest), 0, _NEAREST_WEIGH * pace),
        (background.features(negatives.sampled), 0, _SAMPLED_WEIGH * pace),
    ]
    parts = [*ours, (negatives.others_positives, 0, 0.5), (negatives.others_near_misses, 0, 0.3)]
    labels = np.concatenate([np.full(len(part), float(label)) for part, label, _ in parts])
    weights = np.concatenate([np.full(len(part), weight) for part, _, weight in parts])
    # Pinned cases were picked for being hard, so they say nothing about the usual prompt.
    owners = material.reading.owners
    usual = [at for at, view in enumerate(views) if not material.lesson.examples[owners[view]].pinned]
    fitted, pulls, left_out = _regress(
        Features.joined([part for part, _, _ in parts]), labels, weights, usual
    )

    borrowed = -pulls[sum(len(part) for part, _, _ in ours) :].sum() / pulls[pulls > 0].sum()
    in_bank = fitted.bias + (background.meaning @ fitted.dense)[background.prompts]
    signals = {
        "left_out_logit": float(np.clip(left_out.mean(), -_EXTREME_LOGIT, _EXTREME_LOGIT)) if usual else 0.0,
        "borrowed_share": float(borrowed),
        "scarcity": math.log(_USUAL_POSITIVES / min(max(len(usual), 2), _USUAL_POSITIVES)),
        "likeness": negatives.likeness,
        "bank_logit": min(float(np.quantile(in_bank, 0.995)), _HIGHEST_BANK_LOGIT),
    }
    # A head spells out no word that only another lesson holds, which erasing that lesson would leave behind.
    own_terms = {term for part, _, _ in ours for row in part.words for term in row}
    return ExampleHead(
        fitted.keeping(own_terms | (fitted.words.keys() & background.space.idf.keys())), signals
    )


def _thinned(views: list[int]) -> list[int]:
    """Bounds the memory. Any example left out that then falls on the wrong side is heeded afterwards."""
    return views[:: max(1, math.ceil(len(views) / _MOST_OF_A_SIDE))]


def _as_sparse(dense: Vectors) -> sparse.csr_matrix:
    """SciPy's own conversion takes five times the memory."""
    count, width = dense.shape
    columns, starts = (
        np.tile(np.arange(width, dtype=np.int32), count),
        np.arange(count + 1, dtype=np.int32) * width,
    )
    return sparse.csr_matrix((dense.ravel(), columns, starts), shape=dense.shape)


def _regress(
    rows: Features, labels: Values, weights: Values, usual: list[int]
) -> tuple[Linear, Values, Values]:
    """The weights, each row's pull on them, and the left-out logits of the `usual` rows."""
    words, terms = word_matrix(rows)
    words *= _WORD_SCALE
    if small := len(rows) <= _MOST_ROWS_FOR_GRAM:
        meaning = rows.meaning.astype(np.float64)
        gram = meaning @ meaning.T + (words @ words.T).toarray()
        # Thousands of features, but only hundreds of rows: the Gram matrix's root poses the same problem, smaller.
        matrix = np.linalg.cholesky(gram + 1e-6 * np.eye(len(gram)))
    else:
        matrix = sparse.hstack([_as_sparse(rows.meaning), words.astype(np.float32)], format="csr")
    model = LogisticRegression(C=_C, solver="newton-cg", tol=1e-5)
    with warnings.catch_warnings(action="ignore"):  # A fit that stops a little short still serves.
        model.fit(matrix, labels, sample_weight=weights)
    logits = matrix @ model.coef_[0] + model.intercept_[0]
    chances = special.expit(logits)
    pulls = _C * weights * (labels - chances)
    if small:
        mix = linalg.solve_triangular(matrix.T, model.coef_[0])
        dense, of_words = rows.meaning.T @ mix, words.T @ mix
        left_out = left_out_logits(gram, logits, pulls, _C * weights * chances * (1 - chances), usual)
    else:
        dense, of_words = np.split(model.coef_[0], [rows.meaning.shape[1]])
        left_out = logits[usual]  # Among so many, one example makes little difference.
    by_term = dict(zip(terms, (of_words * _WORD_SCALE).tolist(), strict=True))
    return Linear(float(model.intercept_[0]), dense.astype(np.float32), by_term), pulls, left_out
