"""A fixture's lessons in a throwaway store, with the ways of choosing among them and their cutoffs."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Profile, Settings
from morrow_tui.conversation.selector import History
from morrow_tui.domain import Entry, Lesson
from morrow_tui.models.encoder import Vectors
from morrow_tui.morrow import Morrow
from morrow_tui.selection.live import Selection

TieBreak = Literal["permissive", "mid-margin"]
TIE_BREAKS: tuple[TieBreak, ...] = get_args(TieBreak)
_GRID = np.arange(101) / 100
_Flags = NDArray[np.bool_]
PUBLISHED_CUTOFF = 0.55
TOP_MATCHES = 5


def balanced_accuracy(wanted: _Flags, fired: _Flags) -> float:
    return float(fired[wanted].mean() + (~fired[~wanted]).mean()) / 2


def f1(wanted: _Flags, fired: _Flags) -> float:
    return float(2 * (wanted & fired).sum() / max(1, wanted.sum() + fired.sum()))


def best_cutoff(
    scores: ArrayLike, wanted: ArrayLike, merit: Callable[[_Flags, _Flags], float], tie_break: TieBreak
) -> float:
    """Among equally good cutoffs: the lowest, or the middle of their longest unbroken stretch."""
    values, labels = np.asarray(scores, dtype=float), np.asarray(wanted, dtype=bool)
    merits = np.array([merit(labels, values > cutoff) for cutoff in _GRID])
    best = np.flatnonzero(merits >= merits.max() - 1e-12)
    if tie_break == "permissive":
        return float(_GRID[best[0]])
    stretch = max(np.split(best, np.flatnonzero(np.diff(best) > 1) + 1), key=len)
    return float(_GRID[stretch[len(stretch) // 2]])


class Bench:
    """Similarity search sees every lesson. The selector sees only those that passed its gates."""

    def __init__(self, morrow: Morrow, lessons: Sequence[Lesson], cancel: threading.Event | None) -> None:
        self.entries = {
            lesson.id: Entry(lesson.id, lesson.rule, lesson.when, "live", always=lesson.always)
            for lesson in lessons
        }
        self.morrow, self._lessons, self._cancel = morrow, lessons, cancel

    def teach(self) -> list[str]:
        """Fit the heads, which only `select` needs. Returns the lessons that the gates refused."""
        imported = self.morrow.packs.import_lessons(
            self._lessons, cause="lab", progress=self.morrow.progress, cancel=self._cancel
        )
        return [outcome.id for outcome in imported.refused]

    @cached_property
    def _rules(self) -> Vectors:
        return self.morrow.embed([lesson.rule for lesson in self._lessons])

    def select(self, prompt: str, profile: Profile = "precise", history: History = ()) -> Selection:
        return self.morrow.selector.select(prompt, history=history, profile=profile)

    def cosines(self, prompt: str) -> dict[str, float]:
        """Between the prompt and each rule's text."""
        return dict(zip(self.entries, (self._rules @ self.morrow.embed([prompt])[0]).tolist(), strict=True))

    def calibrated_cutoff(self) -> float:
        """The one cosine cutoff with the best F1 on the lessons' own examples, which the heads learn from too.

        A positive counts against every other lesson. A near miss says nothing about the others.
        """
        examples = [(at, example) for at, lesson in enumerate(self._lessons) for example in lesson.examples]
        if not examples:
            return PUBLISHED_CUTOFF
        cosines = self.morrow.embed([example.text for _, example in examples]) @ self._rules.T
        own = np.array([at for at, _ in examples])[:, None] == np.arange(len(self._lessons))
        positive = np.array([example.positive for _, example in examples])[:, None]
        labelled = own | positive
        return best_cutoff(cosines[labelled], (own & positive)[labelled], f1, "mid-margin")


def above(scores: Mapping[str, float], cutoffs: Mapping[str, float]) -> list[str]:
    """Best first."""
    return sorted((key for key in scores if scores[key] > cutoffs[key]), key=lambda key: -scores[key])


@contextmanager
def bench_of(
    lessons: Sequence[Lesson], settings: Settings, progress: Progress, cancel: threading.Event | None = None
) -> Iterator[Bench]:
    with (
        tempfile.TemporaryDirectory(prefix="morrow-lab-", ignore_cleanup_errors=True) as folder,
        closing(Morrow(Path(folder) / "lessons.db", settings=settings, progress=progress)) as morrow,
    ):
        yield Bench(morrow, lessons, cancel)
