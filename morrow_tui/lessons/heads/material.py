"""A lesson read and embedded once, ready for every fit and gate."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morrow_tui.domain import TOPIC_SAMPLE, Example, Lesson
from morrow_tui.language.terms import term_spans
from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.bank.matching import is_unreadable
from morrow_tui.lessons.examples import wording_of
from morrow_tui.lessons.heads.text_head import TextHead, fit_text_head
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.selection.features import Embed, Features, features_of, words_of
from morrow_tui.selection.scoring import Reading, read_prompts
from morrow_tui.store.weights import Space

_MOST_OF_A_SIDE = 400
"""More add nothing to a head, and serve better as held-out examples."""
_MENTIONS = (
    "How do you spell {first}?",
    "Say the words {first} {second} back to me and nothing else.",
    "How many letters are in {second}?",
    "Type {second} {first} in capitals.",
    "Where does the word {first} come from?",
    "Print the text {first} three times.",
    "What rhymes with {second}?",
    "Is {first} a noun or a verb?",
)


@dataclass(frozen=True, eq=False)
class Material:
    lesson: Lesson
    reading: Reading
    """Its examples, in order."""
    wording: Features
    """Its own wording, which makes faint positives."""
    mentions: Features
    """Requests that only mention its key words, which make negatives."""
    vectors: dict[str, Vectors]
    background: Background
    unreadable: bool

    @cached_property
    def text_head(self) -> TextHead:
        return fit_text_head(self.lesson, self.wording, self.background)

    @cached_property
    def written(self) -> list[int]:
        """The examples that stand for the usual prompt. Samples only show a topic, and pins are the hard cases."""
        examples = self.lesson.examples
        with_a_view = np.unique(self.reading.owners).tolist()
        return [
            at
            for at in with_a_view
            if not (examples[at].pinned or is_sample(examples[at], self.lesson, self.background))
        ]

    def fitted(self, *, positive: bool) -> list[int]:
        """The written examples that the head learns from."""
        examples = self.lesson.examples
        side = [at for at in self.written if examples[at].positive == positive and not examples[at].held_out]
        return side[:: max(1, math.ceil(len(side) / _MOST_OF_A_SIDE))]

    @cached_property
    def unseen(self) -> list[int]:
        """The other written ones."""
        return sorted({*self.written} - {*self.fitted(positive=True), *self.fitted(positive=False)})

    def main_views(self, examples: Sequence[int]) -> list[int]:
        starts = np.searchsorted(self.reading.owners, examples)
        return [int(at) for at, example in zip(starts, examples, strict=True) if self._has_view(at, example)]

    def telling_views(self, positives: Sequence[int]) -> list[int]:
        """One view for each positive. A pinned prompt may ask for other things too, so it gives its nearest."""
        views = self.main_views(positives)
        reading = self.reading
        for at, view in enumerate(views):
            if self.lesson.examples[example := reading.owners[view]].pinned:
                choices = range(view, np.searchsorted(reading.owners, example, side="right"))
                handicaps = np.array([reading.views[choice].handicap for choice in choices])
                nearness = reading.features.meaning[choices] @ self.centroid - 0.05 * handicaps
                views[at] = choices[int(np.argmax(nearness))]
        return views

    def all_views(self, examples: Sequence[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.reading.owners, examples)).tolist()

    def training(self, *, positive: bool) -> list[int]:
        return [
            at
            for at, example in enumerate(self.lesson.examples)
            if example.positive == positive and (example.pinned or not example.held_out)
        ]

    @cached_property
    def centroid(self) -> Vectors:
        positives = self.reading.features.take(self.main_views(self.training(positive=True)))
        return unit_rows((positives or self.wording).meaning.sum(0))

    def _has_view(self, view: int, example: int) -> bool:
        return view < len(self.reading.owners) and self.reading.owners[view] == example


def prepare(lesson: Lesson, known: Mapping[str, Vectors], embed: Embed, background: Background) -> Material:
    """`known` vectors spare the encoder."""
    space = background.space
    vectors: dict[str, Vectors] = {}

    def remembering(texts: Sequence[str]) -> Vectors:
        vectors.update({text: known[text] for text in texts if text in known})
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, embed(new), strict=True))
        return np.array([vectors[text] for text in texts])

    reading = read_prompts(
        [(example.text, example.context) for example in lesson.examples], remembering, space
    )
    return Material(
        lesson,
        reading,
        features_of(wording_of(lesson), remembering, space),
        _mentions(_key_words(lesson, space), remembering, embed, space),
        vectors,
        background,
        is_unreadable(lesson, embed, background),
    )


def is_sample(example: Example, lesson: Lesson, background: Background) -> bool:
    """A pack does not say where its examples came from, so there the text must tell."""
    unmarked = example.source == "pack" and example.text in background.topic_prompts and bool(lesson.topics)
    return not example.pinned and (example.source == TOPIC_SAMPLE or unmarked)


def _mentions(key_words: Sequence[str], embed_own: Embed, embed: Embed, space: Space) -> Features:
    """The meaning of each is made up from that of its frame and that of the words, which spares the encoder."""
    if not key_words:
        return features_of([], embed, space)
    frames = features_of([line.format(first="it", second="it") for line in _MENTIONS], embed, space).meaning
    named = features_of([" ".join(key_words)], embed_own, space).meaning
    texts = [line.format(first=key_words[0], second=key_words[-1]) for line in _MENTIONS]
    return Features(unit_rows(frames + named), [words_of(text, space) for text in texts])


def _key_words(lesson: Lesson, space: Space) -> list[str]:
    """The two rare words that recur most among the training positives."""
    weights: dict[str, float] = {}
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for example in lesson.examples:
        if example.positive and not example.held_out:
            words = {term: example.text[start:end] for term, start, end in term_spans(example.text[:1000])}
            for term, word in words.items():
                spelling.setdefault(term, word)
            counts.update(term for term in words if " " not in term)
    for term, count in counts.items():
        if count > 1 and (idf := space.idf.get(term, space.unseen_idf)) > 3.5:
            weights[term] = count * idf
    return [spelling[term] for term in sorted(weights, key=lambda term: -weights[term])[:2]]
