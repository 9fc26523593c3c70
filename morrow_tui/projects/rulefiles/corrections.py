"""Telling a correction from the user's other messages, on this machine: their own words, and a small classifier."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from morrow_tui.language import cues, phrasing
from morrow_tui.language.corrections import refers_back
from morrow_tui.language.sentences import sentence_spans
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.models.encoder import Encoder, Vectors
from morrow_tui.selection.injection import without_injections

_MAX_PARAGRAPH = 600
_MAX_MESSAGE = 20_000
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<([a-z][\w-]{1,40})[^<>\n]{0,200}>.*?(?:</\1>|\Z)", re.S
)
_NOT_TYPED = re.compile(
    r"\s*[>$#|{}\[]|\s{4}|\t|.*[;{}]$|\w*(?:Error|Warning|error|warning|WARN|ERR)\b.{0,20}:"
)
_HANDS_OVER = re.compile(
    r"\b(?:this|these|following|below|here(?:'s| is)|says|said|wrote|translate|summari[sz]e|proofread|output|got)\b"
    r"[^.!?:]{0,60}:(?:\s|$)|:[ \t]*\n",
    re.I,
)
_REBUKE = re.compile(r"(?i)(?:(?:no+|nope|nah|wrong|ugh+|wait|stop|hey|again|actually)\s*[,.!:;–—-]+\s*)+")
_TOKEN = re.compile(r"[\w']+|\?+|,")
_MAX_SENTENCES = 3
_SIGN_WEIGHT, _STRENGTH = 0.3, 10
_REQUEST_WEIGHT, _HARDEST_REQUESTS = 0.5, 400


class CorrectionJudge:
    """Fitted on the spot. `replies.txt` holds model-written examples, with `+` for a correction."""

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

    def excerpt(self, paragraph: str) -> str:
        """The sentences that correct, as typed, without the thanks before them or the next task after."""
        spans = sentence_spans(paragraph, casual=True)
        said = [paragraph[start:end] for start, end in spans]
        hits = [at for at, sentence in enumerate(said) if self.glance(sentence) > 0]
        if hits:
            first, last = hits[0] - (hits[0] > 0 and refers_back(said[hits[0]])), hits[-1]
            # What to do instead follows a report of what was done.
            last += last + 1 < len(said) and not phrasing.is_order(said[last])
            paragraph = paragraph[spans[first][0] : spans[min(last, first + _MAX_SENTENCES - 1)][1]]
        rebuke = _REBUKE.match(paragraph)
        return paragraph[rebuke.end() if rebuke else 0 :] or paragraph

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


def own_paragraphs(message: str) -> list[str]:
    """Without code, logs and quotations, and without whatever follows "here is her mail:"."""
    text = without_injections(message).strip()[:_MAX_MESSAGE]
    typed = "\n".join("" if _NOT_TYPED.match(line) else line for line in _PASTED.sub("\n", text).split("\n"))
    if handed := _HANDS_OVER.search(typed):
        is_own_rule = re.search(
            r"remember|rule|wrong|clear|things|feedback|future|now on",
            handed.string[: handed.end()][-80:],
            re.I,
        )
        typed = typed if is_own_rule else typed[: handed.end()]
    paragraphs = [part.strip() for part in typed.split("\n\n") if part.strip()]
    if len(paragraphs) > 1 and cues.is_request(paragraphs[0]) and cues.points_at_text(paragraphs[0]):
        del paragraphs[1:]
    # In a long message, the middle is mostly pasted.
    ends = paragraphs if len(paragraphs) <= 3 else [paragraphs[0], paragraphs[-1]]
    return [paragraph for paragraph in ends if len(paragraph) <= _MAX_PARAGRAPH]


def _signs(text: str) -> dict[str, float]:
    words = ["^", *_TOKEN.findall(text.lower().replace("’", "'"))]
    terms = {*words[1:], *map(" ".join, pairwise(words))}
    tests: tuple[Callable[[str], object], ...] = (
        phrasing.is_order,
        phrasing.is_firm,
        phrasing.is_custom,
        phrasing.is_negative,
        refers_back,
        _REBUKE.match,
    )
    signs = {f"<sign {at}>": _SIGN_WEIGHT for at, test in enumerate(tests) if test(text)}
    return dict.fromkeys(terms, max(len(terms), 1) ** -0.5) | signs
