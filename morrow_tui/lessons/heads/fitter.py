"""Fitting a batch of lessons, each on its own, outside the write lock."""

import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.domain import Lesson
from morrow_tui.lessons.examples import head_digest
from morrow_tui.runtime import Runtime
from morrow_tui.store import heads
from morrow_tui.store.heads import Fit
from morrow_tui.store.transactions import StoreReader, StoreWriter

if TYPE_CHECKING:
    from morrow_tui.lessons.bank.background import Background
    from morrow_tui.models.encoder import Encoder

_SPOOLED_BEYOND = 4_000_000
_AT_ONCE = 2
"""While one lesson is fitted, the next keeps the encoder busy on the other cores."""


class Fitter:
    """Fits heads in one space, and none twice. It loads nothing until a head is really needed."""

    def __init__(
        self,
        runtime: Runtime,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
        encoder: "Encoder | None" = None,
    ) -> None:
        """With an `encoder`, the space is a new one and not the store's."""
        self._encoder = encoder
        self._runtime, self._progress, self._cancel = runtime, progress, cancel
        self._fits: dict[str, Fit] = {}
        self.has_worked = False
        # A large batch's vectors wait on disk, by digest: 1,000 lessons have 70 MB of them.
        self._spool = tempfile.SpooledTemporaryFile(_SPOOLED_BEYOND)  # noqa: SIM115
        self._spooled: dict[str, tuple[int, int]] = {}
        weakref.finalize(self, self._spool.close)

    @cached_property
    def background(self) -> "Background":
        from morrow_tui.lessons.bank.background import background_of, first_background

        if self._encoder:
            return first_background(self._encoder, self._progress)
        return background_of(self._runtime)

    def remember(self, fit: Fit, *, loading: bool) -> None:
        """One that was made earlier. In a store's first lesson, only `loading` the encoder can tell if it serves."""
        key = self._runtime.snapshot().space_key
        if fit.space_key == (key or (loading and self.background.space.key)):
            self._fits[fit.digest] = fit

    def knows(self, lesson: Lesson) -> bool:
        return head_digest(lesson) in self._fits

    def fit(self, lessons: Sequence[Lesson]) -> dict[str, Fit]:
        """By lesson id. Their vectors come only with `whole`."""
        digests = {lesson.id: head_digest(lesson) for lesson in lessons}
        new = {digests[lesson.id]: lesson for lesson in lessons if digests[lesson.id] not in self._fits}
        if new:
            self._fit_together(list(new.values()))
        return {lesson_id: self._fits[digest] for lesson_id, digest in digests.items()}

    def suits(self, connection: StoreReader) -> bool:
        """False if the store has moved to another space meanwhile. The next `fit` then starts afresh."""
        stored = heads.space_key(connection)
        if stored and any(fit.space_key != stored for fit in self._fits.values()):
            self._fits.clear()
            vars(self).pop("background", None)
            return False
        return True

    def put(self, db: StoreWriter, lesson_id: str, fit: Fit) -> None:
        """A store's first head ties it to that head's space."""
        if heads.space_key(db) is None:
            from morrow_tui.store.weights import space_row

            heads.put_space(db, space_row(self.background.space))
        heads.put_fit(db, lesson_id, self.whole(fit))

    def whole(self, fit: Fit) -> Fit:
        if fit.vectors.matrix or fit.digest not in self._spooled:
            return fit
        start, size = self._spooled[fit.digest]
        self._spool.seek(start)
        return replace(fit, vectors=fit.vectors._replace(matrix=self._spool.read(size)))

    def _fit_together(self, lessons: Sequence[Lesson]) -> None:
        from threadpoolctl import threadpool_limits

        from morrow_tui.lessons.heads.gates import judge
        from morrow_tui.lessons.heads.material import prepare
        from morrow_tui.store import weights

        background, self.has_worked = self.background, True

        def fit(lesson: Lesson) -> Fit:
            stop_if_cancelled(self._cancel)
            with self._runtime.store.read() as connection:
                same_space = heads.space_key(connection) == background.space.key
                known = weights.get_vectors(connection, lesson.id) if same_space else {}
            material = prepare(lesson, known, (self._encoder or self._runtime).embed, background)
            head, report = judge(material)
            rows = weights.head_row(head), weights.vectors_row(material.vectors)
            return Fit(head_digest(lesson), background.space.key, report, *rows)

        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1, "blas"))  # These matrices gain nothing from threads.
            pool = ThreadPoolExecutor(_AT_ONCE, "fitting")
            stack.callback(pool.shutdown, cancel_futures=True)
            self._progress("Fitting and checking", 0, len(lessons))
            for done, found in enumerate(pool.map(fit, lessons), 1):
                self._spooled[found.digest] = (
                    self._spool.seek(0, os.SEEK_END),
                    self._spool.write(found.vectors.matrix),
                )
                self._fits[found.digest] = replace(found, vectors=found.vectors._replace(matrix=b""))
                self._progress("Fitting and checking", done, len(lessons))
                stop_if_cancelled(self._cancel)
