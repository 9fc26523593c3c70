"""Fitting one lesson's logistic head with scikit-learn."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from morrow_tui.domain import THRESHOLD
from morrow_tui.language.terms import term_key
from morrow_tui.select.features import Features
from morrow_tui.select.scoring import Scorer, probability
from morrow_tui.store.weights import Head
from morrow_tui.teach.bank.background import Background
from morrow_tui.teach.heads.calibration import SHARPNESS, USUAL_POSITIVES, Values, bias_shift, left_out_logits
from morrow_tui.teach.heads.material import Material
from morrow_tui.teach.heads.negatives import Negatives

_C = 20.0
_WORD_SCALE = 1.25
_MAX_TERMS = 1000
_POSITIVES_WEIGH = 48.0
"""A few positives weigh as much together as the usual number do."""
_INSISTING_ROUNDS, _INSISTENCE = 4, 6.0


@dataclass(frozen=True, eq=False)
class _Rows:
    """Everything that a head is fitted on. The lesson's positives come first, then its near misses."""

    meaning: Values
    words: sparse.csr_matrix
    labels: Values
    weights: Values
    terms: list[str]
    first_borrowed: int
    own_terms: int
    """Terms from here on stand only in other lessons' examples."""


def fit_head(
    material: Material,
    positives: Sequence[int],
    near_misses: Sequence[int],
    negatives: Negatives,
    background: Background,
    *,
    insist: bool = True,
) -> Head:
    """With `insist`, examples on the wrong side gain weight and the fit is repeated."""
    positive_views, negative_views = material.telling_views(positives), material.all_views(near_misses)
    rows = _rows(material, positive_views, negative_views, negatives)
    owners = material.reading.owners[positive_views + negative_views]
    # Pinned cases were picked for being hard, so they say nothing about the usual prompt.
    usual = [at for at in range(len(positive_views)) if not material.lesson.examples[owners[at]].pinned]
    gram = rows.meaning @ rows.meaning.T + (rows.words @ rows.words.T).toarray()
    # Thousands of features, but only hundreds of rows: the Gram matrix's root poses the same problem, smaller.
    compact = np.linalg.cholesky(gram + 1e-6 * np.eye(len(gram)))
    model = LogisticRegression(C=_C, solver="newton-cg", tol=1e-6)
    for _ in range(_INSISTING_ROUNDS if insist else 1):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(compact, rows.labels, sample_weight=rows.weights)
        logits = compact @ model.coef_[0] + model.intercept_[0]
        chances = probability(logits)
        pulls = _C * rows.weights * (rows.labels - chances)
        left_out = left_out_logits(gram, logits, pulls, _C * rows.weights * chances * (1 - chances), usual)
        shift = bias_shift(left_out, -pulls[rows.first_borrowed :].sum() / pulls[pulls > 0].sum())
        mix = linalg.solve_triangular(compact.T, model.coef_[0])
        head = _as_head(
            SHARPNESS * (model.intercept_[0] + shift), SHARPNESS * mix, rows, material, background
        )
        scores = Scorer([head]).scores(material.reading)[owners, 0]
        wrong = np.flatnonzero((scores > THRESHOLD) != rows.labels[: len(owners)])
        if not len(wrong):
            break
        rows.weights[wrong] *= _INSISTENCE
    return head


def _rows(
    material: Material, positive_views: list[int], negative_views: list[int], negatives: Negatives
) -> _Rows:
    own = material.reading.features
    ours = [
        (own.take(positive_views), 1, _POSITIVES_WEIGH / min(len(positive_views), USUAL_POSITIVES)),
        (own.take(negative_views), 0, 2.0),
        (material.descriptions, 1, 1.0),
        (material.mentions, 0, 0.5),
        (negatives.nearest, 0, 0.07),
        (negatives.sampled, 0, 0.42),
    ]
    parts = [*ours, (negatives.others_positives, 0, 0.5), (negatives.others_near_misses, 0, 0.3)]
    features: Features = sum((part for part, _, _ in parts), own.take([]))
    first_borrowed = sum(len(part) for part, _, _ in ours)
    columns: dict[str, int] = {}
    indices = [columns.setdefault(term, len(columns)) for row in features.words for term in row]
    starts = np.cumsum([0, *map(len, features.words)])
    values = np.array([value for row in features.words for value in row.values()]) * _WORD_SCALE
    return _Rows(
        features.meaning.astype(np.float64),
        sparse.csr_matrix((values, indices, starts), shape=(len(features), len(columns))),
        np.concatenate([np.full(len(part), float(label)) for part, label, _ in parts]),
        np.concatenate([np.full(len(part), weight) for part, _, weight in parts]),
        list(columns),
        first_borrowed,
        max(indices[: starts[first_borrowed]], default=-1) + 1,
    )


def _as_head(bias: float, mix: Values, rows: _Rows, material: Material, background: Background) -> Head:
    """`mix` gives the weights as a sum of the rows."""
    weights = rows.words.T @ mix * _WORD_SCALE
    # A head spells out no word that only another lesson holds, which erasing that lesson would leave behind.
    public = background.space.idf
    ranked = np.argsort(-np.abs(weights), kind="stable").tolist()
    kept = [at for at in ranked if at < rows.own_terms or rows.terms[at] in public][:_MAX_TERMS]
    terms = tuple(rows.terms[at] for at in kept)
    keys = np.array([term_key(term) for term in terms], dtype=np.uint32)
    dense = (rows.meaning.T @ mix).astype(np.float32)
    return Head(float(bias), material.centroid, dense, keys, weights[kept].astype(np.float32), terms)
