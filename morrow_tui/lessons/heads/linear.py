"""Weights that can be added up and scaled, and the logistic regression that finds them.

A head has thousands of features but only hundreds of rows, so it is fitted in the dual, by Newton's method. That
gives two things for which scikit-learn has no place: a start from given logits, and each row's logit in a fit
without it. It also spares every `teach` the second that scikit-learn takes to load.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from morrow_tui.language.terms import term_key
from morrow_tui.models.encoder import Vectors
from morrow_tui.selection.features import Features, WordCells
from morrow_tui.selection.scoring import probability
from morrow_tui.store.weights import Head

Values = NDArray[np.float64]
_MAX_TERMS = 1200
_NEWTON_STEPS, _CLOSE_ENOUGH = 30, 0.1
_USUAL_MARGIN = 4.5
_TERMS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Linear:
    bias: float
    dense: Vectors
    words: Mapping[str, float] = field(default_factory=dict)

    def logits(self, features: Features) -> Values:
        cells = features.cells
        weights = np.array([self.words.get(term, 0.0) for term in cells.terms])
        return self.bias + features.meaning @ self.dense + cells.by_row(weights[cells.columns] * cells.values)

    def as_head(self, centroid: Vectors) -> Head:
        terms = tuple(sorted(self.words, key=lambda term: -abs(self.words[term]))[:_MAX_TERMS])
        keys = np.array([term_key(term) for term in terms], dtype=np.uint32)
        weights = np.array([self.words[term] for term in terms], dtype=np.float32)
        return Head(float(self.bias), centroid, self.dense.astype(np.float32), keys, weights, terms)


def weighted_sum(parts: Iterable[tuple[float, Linear]], bias: float = 0.0) -> Linear:
    words: dict[str, float] = {}
    dense = []
    for share, part in parts:
        bias += share * part.bias
        dense.append(share * part.dense)
        for term, weight in part.words.items():
            words[term] = words.get(term, 0.0) + share * weight
    return Linear(bias, np.sum(dense, axis=0), words)


@dataclass(frozen=True, eq=False)
class Prior:
    """The variances of the weights before any row is seen."""

    bias: float
    words: float = 1.0
    whitening: Vectors | None = None
    whitened: float = 0.0
    """The covariance of the weights on meaning is this share of `whitening`, and the rest the identity."""


def _word_gram(cells: WordCells) -> Values:
    """Most terms stand in one row alone, and so reach only the diagonal."""
    is_shared = np.bincount(cells.columns) > 1
    shared, places = is_shared[cells.columns], (np.cumsum(is_shared) - 1)[cells.columns]
    gram = np.diag(cells.by_row(cells.values**2 * ~shared))
    for start in range(0, int(is_shared.sum()), _TERMS_AT_ONCE):
        chosen = shared & (start <= places) & (places < start + _TERMS_AT_ONCE)
        block = np.zeros((len(gram), places[chosen].max() + 1 - start), np.float32)
        block[cells.rows[chosen], places[chosen] - start] = cells.values[chosen]
        gram += block @ block.T
    return gram


class Logistic:
    """A regression of 0 or 1 on some rows, each with a strength, on top of their `offsets`."""

    def __init__(
        self, rows: Features, labels: Values, strengths: Values, prior: Prior, offsets: Values | float = 0.0
    ) -> None:
        cells, meaning = rows.cells, rows.meaning
        if prior.whitening is not None and prior.whitened:
            meaning = (1 - prior.whitened) * meaning + prior.whitened * (meaning @ prior.whitening)
        gram = meaning @ rows.meaning.T + prior.words * _word_gram(cells) + prior.bias
        signs = 2 * labels - 1

        def loss(mix: Values) -> float:
            pulled = gram @ mix
            return float(strengths @ np.logaddexp(0, -signs * (offsets + pulled)) + mix @ pulled / 2)

        # The first step is taken from about where the logits will end, which saves half of the steps.
        mix, logits = np.zeros(len(rows)), _USUAL_MARGIN * signs
        for _ in range(_NEWTON_STEPS):
            chances = probability(logits)
            self._curvature = np.maximum(strengths * chances * (1 - chances), 1e-9)
            self._system = self._curvature[:, None] * gram
            self._system[np.diag_indices(len(rows))] += 1
            aim = self._curvature * (logits - offsets) + strengths * (labels - chances)
            step = np.linalg.solve(self._system, aim) - mix
            while np.abs(gram @ step).max() > _CLOSE_ENOUGH and loss(mix + step) > loss(mix):
                step /= 2
            mix += step
            before, logits = logits, offsets + gram @ mix
            if np.abs(logits - before).max() <= _CLOSE_ENOUGH:
                break
        self._mix = mix
        words = prior.words * cells.by_term(mix[cells.rows] * cells.values)
        self.linear = Linear(
            prior.bias * float(mix.sum()),
            meaning.T @ mix.astype(np.float32),
            dict(zip(cells.terms, words.tolist(), strict=True)),
        )

    def left_out_shifts(self, count: int) -> Values:
        """How the logit of each of the first rows would move in a fit without it, by one more Newton step."""
        inverse = np.linalg.solve(self._system, np.eye(len(self._mix), count)).diagonal()
        return np.asarray((1 - 1 / inverse) / self._curvature[:count] * self._mix[:count])
