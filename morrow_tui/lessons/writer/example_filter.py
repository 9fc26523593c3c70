"""Decides which of a writer's texts become examples."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from morrow_tui.common.text import canonical, one_line
from morrow_tui.domain import Lesson
from morrow_tui.language.literals import literal_values
from morrow_tui.language.terms import stems
from morrow_tui.lessons.writer.example_text import flaw_of, tidied
from morrow_tui.lessons.writer.prompts import SAMPLE_MESSAGES
from morrow_tui.models.encoder import Vectors, unit_rows

Embed = Callable[[Sequence[str]], Vectors]

# Closeness runs from 0, for unrelated texts under this encoder, to 1 for the same text.
NEAR_COPY = 0.96
ON_TOPIC = 0.2
GOOD_HINT = 0.35
SAME_TOPIC = 0.45
PARAPHRASE = 0.7
_FILLER = (
    "a about an and any are ask at be can do for from get give have help how I if in is it make me my need "
    "of on or request say some something tell that the this to user want we what when with write you your"
)
_UNRELATED = (
    "Why do glaciers look blue?",
    "Fix the null pointer in this parser.",
    "Who composed that opera?",
    "My bicycle chain keeps slipping.",
    "Estimate the import duty on a sofa.",
    "Teach a parrot to whistle.",
)


class ExampleFilter:
    """A large model's labels are trusted. A small one's, with `strict`, are checked against their meaning."""

    def __init__(self, lesson: Lesson, embed: Embed, *, strict: bool, seeds: Sequence[str] = ()) -> None:
        self.situation = one_line(lesson.when or lesson.correction or lesson.rule, 300)
        self.names = [value for value in literal_values(lesson.when) if value[0].isalpha()]
        self.rejected: Counter[str] = Counter()
        self._lesson, self._embed, self._strict = lesson, embed, strict
        self._key_words = set(stems(self.situation)) - set(stems(_FILLER))
        self._seen = {canonical(text) for text in (*(e.text for e in lesson.examples), *seeds)}
        self._sides = {side: self._vectors(lesson.texts(positive=side)) for side in (True, False)}
        self._topic, *unrelated = self._vectors([self.situation, *_UNRELATED])
        # Some encoders put unrelated texts at a cosine of 0, others at 0.7.
        self._floor = min(0.95, float(np.median(np.array(unrelated) @ self._topic)))
        self._samples = self._vectors(SAMPLE_MESSAGES if strict else ())
        scored = zip(seeds, self._vectors(seeds), strict=True)
        self.hints = [seed for seed, vector in scored if self._closeness(vector, [self._topic]) >= GOOD_HINT]

    def admit(self, written: str, *, positive: bool) -> str:
        """The tidied text if it is a new and sound example; otherwise nothing."""
        text = tidied(written)
        flaw = flaw_of(text, self._lesson, strict=self._strict)
        flaw = flaw or ("repeat" if canonical(text) in self._seen else "")
        if not flaw:
            [vector] = self._vectors([text])
            flaw = self._flaw_in_meaning(text, vector, positive)
        if flaw:
            self.rejected[flaw] += 1
            return ""
        self._seen.add(canonical(text))
        self._sides[positive].append(vector)
        return text

    def is_another_topic(self, topic: str) -> bool:
        if not any(map(str.isalpha, topic)) or self._has_key_words(topic):
            return False
        return self._closeness(self._vectors([topic])[0], [self._topic]) < SAME_TOPIC

    def _has_key_words(self, text: str) -> bool:
        return 2 * len(self._key_words & set(stems(text))) > len(self._key_words)

    def _flaw_in_meaning(self, text: str, vector: Vectors, positive: bool) -> str:
        if self._closeness(vector, [*self._sides[True], *self._sides[False]]) >= NEAR_COPY:
            return "repeat"
        if not self._strict:
            return ""
        to_topic = self._closeness(vector, [self._topic])
        if self._closeness(vector, self._samples) >= max(PARAPHRASE, to_topic + ON_TOPIC):
            return "copy of a sample"
        if self._closeness(vector, self._sides[not positive]) >= PARAPHRASE:
            return "too like the other side"
        if positive:
            unnamed = self.names and not any(name.casefold() in text.casefold() for name in self.names)
            return "off the topic" if unnamed or to_topic < ON_TOPIC else ""
        looks_positive = (
            self._has_key_words(text) or to_topic >= SAME_TOPIC or self._sits_among_positives(vector)
        )
        return "really a positive" if looks_positive else ""

    def _sits_among_positives(self, vector: Vectors) -> bool:
        """Whether it is as near to the middle of the positives as a typical one is to the rest."""
        members = np.array([self._topic, *self._sides[True]])
        total = members.sum(axis=0)
        if len(members) < 3:
            return self._closeness(vector, list(members)) >= PARAPHRASE
        to_the_rest = (members * unit_rows(total - members)).sum(axis=1)[1:]
        return bool(vector @ unit_rows(total) >= np.quantile(to_the_rest, 0.25))

    def _closeness(self, vector: Vectors, others: Sequence[Vectors]) -> float:
        nearest = max((float(vector @ other) for other in others), default=self._floor)
        return (nearest - self._floor) / (1 - self._floor)

    def _vectors(self, texts: Sequence[str]) -> list[Vectors]:
        return list(self._embed(texts)) if texts else []
