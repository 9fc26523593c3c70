"""Looking inside one lesson: its examples with their scores, its weights, and why it scored a prompt so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import BANK, THRESHOLD, Example, Lesson
from morrow_tui.language.terms import term_spans
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.catalog import Overlap, approved_entry
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.heads.material import Material, prepare
from morrow_tui.models.encoder import Vectors
from morrow_tui.runtime import Runtime
from morrow_tui.selection.explanation import Breakdown, Word, break_down
from morrow_tui.selection.scoring import Scorer, read_prompts
from morrow_tui.store import lessons, weights
from morrow_tui.store.weights import Head, Space

_STRONGEST, _NEAREST = 12, 3
_OVERLAP = 0.5
_OVERLAP_CLOSENESS = 0.35


@dataclass(frozen=True)
class Why:
    breakdown: Breakdown
    nearest: tuple[tuple[Example, float], ...]
    """The closest few examples of each side with their cosines, the closest first."""

    @property
    def nearest_positive(self) -> Example | None:
        return next((example for example, _ in self.nearest if example.positive), None)

    @property
    def nearest_negative(self) -> Example | None:
        return next((example for example, _ in self.nearest if not example.positive), None)


@dataclass(frozen=True)
class Weights:
    words_for: tuple[Word, ...]
    words_against: tuple[Word, ...]
    dense: tuple[float, ...]
    bias: float
    norm: float
    parameters: int
    encoder: str
    examples: tuple[tuple[Example, float], ...]
    """Each with its score."""
    out_of_fold: tuple[tuple[Example, float], ...]
    """For a lesson with too few held-out examples: training ones, as scored by heads that were fitted without them."""


class Inspector:
    """`morrow.inspector`. Whatever the profile, a lesson fires here above `THRESHOLD` and is quiet below it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._drafts = Drafts(runtime)

    def why(self, lesson_id: str, prompt: str, previous: str = "") -> Why:
        material, head, space = self.load_head(lesson_id)
        reading = read_prompts([(prompt, previous)], self._runtime.encoder_for(space).embed, space)
        if not reading.views:
            raise InputError("The prompt has no words to score.")
        breakdown, view = break_down(prompt, reading, head)
        cosines = material.reading.features.meaning @ reading.features.meaning[view]
        ranked: dict[Example, float] = {}
        for at in np.argsort(-cosines, kind="stable"):
            ranked.setdefault(material.lesson.examples[material.reading.owners[at]], float(cosines[at]))
        shown = {e for side in (True, False) for e in [e for e in ranked if e.positive == side][:_NEAREST]}
        return Why(breakdown, tuple(pair for pair in ranked.items() if pair[0] in shown))

    def weights_of(self, lesson_id: str) -> Weights:
        material, head, space = self.load_head(lesson_id)
        words = sorted(map(Word, head.terms, head.term_weights.tolist()), key=lambda word: -word.contribution)
        scores = Scorer([head]).scores(material.reading)[:, 0].tolist()
        with self._runtime.store.read() as connection:
            report = lessons.report(connection, lesson_id)
        unseen = report.held_out if report and report.out_of_fold else ()
        own = _spellings(
            [material.lesson.rule, material.lesson.when, *(view.text for view in material.reading.views)]
        )

        def spelling(term: str) -> str:
            known = own.get(term) or _bank_spellings().get(term)
            return known or (" ".join(map(spelling, term.split())) if " " in term else term)

        def spelt(stems: Sequence[Word]) -> tuple[Word, ...]:
            return tuple(Word(spelling(word.text), word.contribution) for word in stems)

        return Weights(
            words_for=spelt([word for word in words[:_STRONGEST] if word.contribution > 0]),
            words_against=spelt([word for word in words[::-1][:_STRONGEST] if word.contribution < 0]),
            dense=tuple(head.dense.tolist()),
            bias=head.bias,
            norm=float(np.linalg.norm(head.dense)),
            parameters=1 + len(head.dense) + len(head.terms),
            encoder=space.encoder,
            examples=tuple(zip(material.lesson.examples, scores, strict=True)),
            out_of_fold=tuple((Example(c.text, c.positive, held_out=True), c.score) for c in unseen),
        )

    def rule_vectors(self, workspace: str) -> dict[str, Vectors]:
        """The vector of each rule's text in sight, from the store where it has one."""
        snapshot = self._runtime.snapshot()
        entries, known = snapshot.in_sight(workspace), snapshot.rule_vectors
        with self._runtime.store.read() as connection:
            for entry in (entry for entry in entries if entry.rule not in known):
                if (stored := weights.get_vectors(connection, entry.id).get(entry.rule)) is not None:
                    known[entry.rule] = stored.copy()
        if missing := [entry.rule for entry in entries if entry.rule not in known]:
            known.update(zip(missing, self._runtime.embed(missing), strict=True))
        return {entry.id: known[entry.rule] for entry in entries}

    def cosines(self, prompt: str, workspace: str) -> dict[str, float]:
        """What similarity search would see: the cosine between the prompt and each rule's text."""
        vectors = self.rule_vectors(workspace)
        if not vectors or not prompt.strip():
            return dict.fromkeys(vectors, 0.0)
        return dict(
            zip(
                vectors,
                (np.array(list(vectors.values())) @ self._runtime.embed([prompt])[0]).tolist(),
                strict=True,
            )
        )

    def overlaps(self, workspace: str, *, progress: Progress = no_progress) -> list[Overlap]:
        """Pairs of lessons that fire on each other's examples, the largest overlap first."""
        snapshot = self._runtime.snapshot()
        ids = [entry.id for entry in snapshot.in_sight(workspace) if entry.has_head]
        centroids = np.array([snapshot.heads[lesson_id].centroid for lesson_id in ids])
        shares: dict[tuple[str, str], float] = {}
        for at, lesson_id in enumerate(ids):
            progress("Looking for overlaps", at, len(ids))
            close = [
                ids[other]
                for other in np.flatnonzero(centroids @ centroids[at] > _OVERLAP_CLOSENESS)
                if other != at
            ]
            if close:
                material = self.load_head(lesson_id)[0]
                scores = Scorer([snapshot.heads[other] for other in close]).scores(material.reading)
                fired = (scores[material.training(positive=True)] > THRESHOLD).mean(axis=0)
                for other, share in zip(close, fired.tolist(), strict=True):
                    pair = (min(lesson_id, other), max(lesson_id, other))
                    shares[pair] = max(shares.get(pair, 0.0), share)
        found = [Overlap(*pair, share) for pair, share in shares.items() if share >= _OVERLAP]
        return sorted(found, key=lambda overlap: -overlap.share)

    def load_head(self, lesson_id: str) -> tuple[Material, Head, Space]:
        space = self._runtime.snapshot().space
        with self._runtime.store.read() as connection:
            approved_entry(connection, lesson_id)
            lesson, head = lessons.get(connection, lesson_id), weights.get_head(connection, lesson_id)
            known = weights.get_vectors(connection, lesson_id)
        if lesson is None or head is None or space is None:
            raise InputError(
                f"{lesson_id} has no head: it is always on, has only guards, or is yet to get one."
            )
        return prepare(lesson, known, self._runtime.embed, background_of(self._runtime)), head, space

    def make_editable(self, lesson_id: str, *, origin: str) -> None:
        """See that there is a draft, and that it knows its situations, which an approved lesson does not record."""
        draft = self._drafts.open_for_editing(lesson_id, origin=origin)
        if not draft.situations and (held := situations_of(draft.lesson)):
            self._drafts.update_draft(lesson_id, lambda draft: replace(draft, situations=held))


def _spellings(texts: Sequence[str]) -> dict[str, str]:
    """Each stem and pair of stems as it is first written."""
    spans = ((term, text[start:end]) for text in reversed(texts) for term, start, end in term_spans(text))
    return {term: " ".join(written.lower().split()) for term, written in spans}


@cache
def _bank_spellings() -> dict[str, str]:
    return _spellings(
        [text for situation in situations() for text in (*situation.prompts, *situation.near_misses)]
    )


def situations_of(lesson: Lesson) -> tuple[str, ...]:
    """The bank's situations that a lesson holds examples of."""
    sources = (example.source.partition(":") for example in lesson.examples)
    return tuple(dict.fromkeys(name for kind, _, name in sources if kind == BANK and name != "topics"))
