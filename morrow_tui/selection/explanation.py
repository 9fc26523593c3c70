"""Why a lesson scored as it did: bias + meaning + words, on the view that decided."""

from dataclasses import dataclass

import numpy as np

from morrow_tui.language.terms import term_spans
from morrow_tui.selection.scoring import Reading, Scorer, probability
from morrow_tui.selection.views import View
from morrow_tui.store.weights import Head

_HIGHLIGHTED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Word:
    text: str
    contribution: float
    spans: tuple[tuple[int, int], ...] = ()
    """Where it stands in the prompt."""


@dataclass(frozen=True)
class Breakdown:
    """bias + meaning + the words' contributions - view.handicap = logit, and score = sigmoid(logit)."""

    view: View
    bias: float
    meaning: float
    words: tuple[Word, ...]
    logit: float
    score: float

    @property
    def words_total(self) -> float:
        return sum(word.contribution for word in self.words)


def break_down(prompt: str, reading: Reading, head: Head) -> tuple[Breakdown, int]:
    """The breakdown of a reading's one prompt, and the position of the deciding view."""
    logits = Scorer([head]).view_logits(reading)[:, 0]
    best = int(np.argmax(logits))
    view = reading.views[best]
    weights = dict(zip(head.terms, head.term_weights.tolist(), strict=True))
    shown = {
        term: text[start:end] for text in (view.paste, view.text) for term, start, end in term_spans(text)
    }
    spans = _spans_in(prompt, prompt[:_HIGHLIGHTED_CHARACTERS] if view.paste else view.text)
    words = [
        Word(shown[term], weights[term] * value, tuple(spans.get(term, ())))
        for term, value in reading.features.words[best].items()
        if term in weights
    ]
    words.sort(key=lambda word: -abs(word.contribution))
    meaning = float(reading.features.meaning[best] @ head.dense)
    score = float(probability(logits)[best])
    return Breakdown(view, head.bias, meaning, tuple(words), float(logits[best]), score), best


def _spans_in(prompt: str, view_text: str) -> dict[str, list[tuple[int, int]]]:
    offset = prompt.find(view_text)
    text = view_text if offset >= 0 else prompt[:_HIGHLIGHTED_CHARACTERS]
    offset = max(offset, 0)
    spans: dict[str, list[tuple[int, int]]] = {}
    for term, start, end in term_spans(text):
        spans.setdefault(term, []).append((offset + start, offset + end))
    return spans
