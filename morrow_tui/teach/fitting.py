"""Fitting one lesson's logistic head with scikit-learn."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from morrow_tui.select.features import Features
from morrow_tui.select.scoring import THRESHOLD, Scorer
from morrow_tui.select.terms import term_key
from morrow_tui.store.weights import Head
from morrow_tui.teach.background import Background
from morrow_tui.teach.material import Material
from morrow_tui.teach.negatives import Negatives

_C = 30.0
_WORD_SCALE = 1.0
_SHIFT = 3.0


def fit_head(
    material: Material,
    positives: Sequence[int],
    near_misses: Sequence[int],
    negatives: Negatives,
    background: Background,
    *,
    insist: bool = True,
) -> Head:
    own = material.reading.features
    positive_views, negative_views = material.main_views(positives), material.all_views(near_misses)
    parts = [
        (own.take(positive_views), 1, np.full(len(positive_views), 3.0)),
        (own.take(negative_views), 0, np.full(len(negative_views), 1.0)),
        (material.descriptions, 1, np.full(len(material.descriptions.words), 0.5)),
        (material.mentions, 0, np.full(len(material.mentions.words), 0.5)),
        (background.features.take(negatives.bank_rows), 0, 0.3 * negatives.bank_weights),
    ]
    vocabulary = list(dict.fromkeys(term for part, _, _ in parts for row in part.words for term in row))
    parts.append((negatives.borrowed, 0, np.full(len(negatives.borrowed.words), 0.3)))
    matrix = _design_matrix([part for part, _, _ in parts], vocabulary)
    labels = np.concatenate([np.full(len(weights), label) for _, label, weights in parts])
    weights = np.concatenate([weights for _, _, weights in parts])
    owners = material.reading.owners[positive_views + negative_views]
    model = LogisticRegression(C=_C, max_iter=200, tol=1e-4, warm_start=True)
    for _ in range(4 if insist else 1):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(matrix, labels, sample_weight=weights)
        head = _as_head(model, vocabulary, material)
        scores = Scorer([head]).scores(material.reading)[owners, 0]
        wrong = np.flatnonzero((scores > THRESHOLD) != labels[: len(owners)])
        if not len(wrong):
            break
        weights[wrong] *= 5
    return head


def _design_matrix(parts: Sequence[Features], vocabulary: Sequence[str]) -> sparse.csr_matrix:
    columns = {term: at for at, term in enumerate(vocabulary)}
    rows = [[(columns[t], v) for t, v in row.items() if t in columns] for part in parts for row in part.words]
    words = sparse.csr_matrix(
        (
            [value * _WORD_SCALE for row in rows for _, value in row],
            [column for row in rows for column, _ in row],
            np.cumsum([0, *map(len, rows)]),
        ),
        shape=(len(rows), len(columns)),
    )
    meaning = np.concatenate([part.meaning for part in parts])
    return sparse.hstack([sparse.csr_matrix(meaning), words], format="csr", dtype=np.float64)


def _as_head(model: LogisticRegression, vocabulary: Sequence[str], material: Material) -> Head:
    dimensions = material.reading.features.meaning.shape[1]
    coefficients: NDArray[np.float32] = model.coef_[0].astype(np.float32)
    word_weights = coefficients[dimensions:] * _WORD_SCALE
    kept = np.argsort(-np.abs(word_weights), kind="stable")[:800]
    terms = tuple(vocabulary[at] for at in kept)
    keys = np.array([term_key(term) for term in terms], dtype=np.uint32)
    bias = float(model.intercept_[0]) + _SHIFT
    return Head(bias, material.centroid, coefficients[:dimensions], keys, word_weights[kept], terms)
