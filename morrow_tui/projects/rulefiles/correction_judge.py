"""A small classifier that tells lasting corrections from other replies, fitted on the spot.

Cues alone miss half of what people write. `replies.txt` holds model-written examples, `+` for a correction.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from morrow_tui.lessons.bank.situations import situations
from morrow_tui.models.encoder import Encoder, Vectors
from morrow_tui.projects.rulefiles.correction_cues import cues_in

_TOKEN = re.compile(r"[\w']+|[?,]")
_CUE_WEIGHT = 0.3
_STRENGTH = 10
_REQUEST_WEIGHT = 0.5
_HARDEST_REQUESTS = 400


class CorrectionJudge:
    def __init__(self) -> None:
        rows = files(__package__).joinpath("replies.txt").read_text(encoding="utf-8").splitlines()
        # Most of a real chat is ordinary requests.
        requests = [text[:240] for situation in situations() for text in situation.prompts[::2]]
        self._replies, self._texts = len(rows), [row[2:] for row in rows] + requests
        self._labels = np.array([row[0] == "+" for row in rows] + [False] * len(requests))
        self._vectorizer = DictVectorizer()
        self._signs = self._vectorizer.fit_transform(map(_signs, self._texts))
        self._by_words = self._fitted(self._signs, np.arange(len(self._texts)))
        self._weights = dict(
            zip(self._vectorizer.feature_names_, self._by_words.coef_[0].tolist(), strict=True)
        )
        self._with_meaning: dict[str, Any] = {}

    def glance(self, text: str) -> float:
        """The log-odds by words and cues alone: cheap enough for every message of a huge export."""
        score = sum(self._weights.get(name, 0.0) * value for name, value in _signs(text).items())
        return float(score + self._by_words.intercept_[0])

    def weigh(self, texts: Sequence[str], encoder: Encoder) -> list[float]:
        """The log-odds with meaning too."""
        if encoder.identity not in self._with_meaning:
            # Embedding is the slow part, so only the requests that look most like corrections take part.
            order = np.argsort(-self._by_words.decision_function(self._signs[self._replies :]), kind="stable")
            used = np.r_[: self._replies, order[:_HARDEST_REQUESTS] + self._replies]
            rows = _joined(self._signs[used], encoder.embed([self._texts[at] for at in used]))
            self._with_meaning[encoder.identity] = self._fitted(rows, used)
        rows = _joined(self._vectorizer.transform(map(_signs, texts)), encoder.embed(texts))
        return [float(score) for score in self._with_meaning[encoder.identity].decision_function(rows)]

    def _fitted(self, rows: Any, used: Any) -> Any:
        weights = np.where(used < self._replies, 1.0, _REQUEST_WEIGHT)
        return LogisticRegression(C=_STRENGTH, max_iter=500).fit(rows, self._labels[used], weights)


@cache
def fitted_judge() -> CorrectionJudge:
    return CorrectionJudge()


def _joined(signs: Any, meanings: Vectors) -> Any:
    return sparse.hstack([signs, sparse.csr_matrix(meanings)], format="csr")


def _signs(text: str) -> dict[str, float]:
    words = ["^", *_TOKEN.findall(text.lower().replace("’", "'"))]
    terms = {*words[1:], *map(" ".join, pairwise(words))}
    return dict.fromkeys(terms, max(len(terms), 1) ** -0.5) | dict.fromkeys(cues_in(text), _CUE_WEIGHT)
