"""All the fitting that one change needs, done outside the write lock."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.domain import GLOBAL, Lesson
from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.heads.gates import Judged, judge
from morrow_tui.lessons.heads.material import Material, prepare
from morrow_tui.models.encoder import Vectors
from morrow_tui.selection.features import Embed
from morrow_tui.selection.scoring import Scorer
from morrow_tui.store import lessons, weights
from morrow_tui.store.database import Store

_NEIGHBOURS = 16
_MAX_REFITS = 3
_WORTH_A_REFIT = 0.2
"""A neighbour is refitted only if it scores this much on one of the new lesson's positives."""
_HELD_OUT_TOLERANCE = 1
"""How many more held-out cases a neighbour's refit may get wrong."""


@dataclass
class FitPlan:
    judged: dict[str, Judged] = field(default_factory=dict)
    refits: dict[str, Judged] = field(default_factory=dict)
    """New heads for lessons whose content stays as it is."""
    read: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The tag and revision of each stored lesson that went into it. The plan holds while they stand."""


class Planner:
    def __init__(
        self,
        store: Store,
        background: Background,
        embed: Embed,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> None:
        self._store, self._background, self._embed = store, background, embed
        self._progress, self._cancel = progress, cancel
        self._plan = FitPlan()
        self._materials: dict[str, Material | None] = {}
        with store.read() as connection:
            self._same_space = weights.space_key(connection) == background.space.key
            self._workspaces = {entry.id: entry.workspace for entry in lessons.entries(connection)}
            self._centroids = weights.centroids(connection) if self._same_space else {}

    def teach(self, candidates: Sequence[Lesson], forced: Collection[str]) -> FitPlan:
        """Judge lessons together, so that their order does not matter, then refit neighbours that they disturb."""
        with threadpool_limits(1, "blas"):  # These matrices are too small to gain from threads.
            materials = self._prepare_all(sorted(candidates, key=lambda lesson: lesson.id))
            pending = list(materials)
            while pending:
                for done, lesson_id in enumerate(pending):
                    self._step("Fitting and checking", done, len(pending))
                    judged = self._judge(materials[lesson_id])
                    waived = lesson_id in forced and bool(judged.report.refusals)
                    self._plan.judged[lesson_id] = replace(
                        judged, report=replace(judged.report, forced=waived)
                    )
                pending = self._drop_refused()
            self._refit_disturbed_neighbours()
        return self._plan

    def refit(self, lesson_ids: Sequence[str]) -> FitPlan:
        """New heads for unchanged lessons. One that no longer separates its examples is left out."""
        with threadpool_limits(1, "blas"):
            for done, lesson_id in enumerate(lesson_ids):
                self._step("Refitting", done, len(lesson_ids))
                if material := self._stored(lesson_id):
                    judged = self._judge(material, cross_validate=False)
                    if judged.report.separated:
                        self._plan.refits[lesson_id] = judged
        return self._plan

    def _prepare_all(self, candidates: Sequence[Lesson]) -> dict[str, Material]:
        materials = {}
        for done, lesson in enumerate(candidates):
            self._step("Embedding examples", done, len(candidates))
            with self._store.read() as connection:
                known = weights.get_vectors(connection, lesson.id) if self._same_space else {}
            material = prepare(lesson, known, self._embed, self._background)
            self._materials[lesson.id] = materials[lesson.id] = material
            self._workspaces[lesson.id] = lesson.workspace
            self._centroids[lesson.id] = material.centroid
        return materials

    def _drop_refused(self) -> list[str]:
        """A refused lesson lends nothing. Returns the lessons that borrowed from one and need another fit."""
        refused = {lesson_id for lesson_id, judged in self._plan.judged.items() if not judged.report.passed}
        for lesson_id in refused:
            self._centroids.pop(lesson_id, None)
        judged = self._plan.judged
        return [
            lesson_id
            for lesson_id in judged
            if lesson_id not in refused and refused & {*judged[lesson_id].lenders}
        ]

    def _refit_disturbed_neighbours(self) -> None:
        taught = [judged for judged in self._plan.judged.values() if judged.report.passed]
        disturbed = dict.fromkeys(lesson_id for judged in taught for lesson_id in self._disturbed_by(judged))
        for done, lesson_id in enumerate(disturbed):
            self._step("Refitting neighbours", done, len(disturbed))
            if material := self._stored(lesson_id):
                judged = self._judge(material, cross_validate=False)
                if judged.report.passed and self._holds_its_ground(judged):
                    self._plan.refits[lesson_id] = judged

    def _disturbed_by(self, judged: Judged) -> list[str]:
        material = judged.material
        home = material.lesson.workspace
        seeing = [
            i for i in self._centroids if home in (GLOBAL, self._workspaces[i]) and i not in self._plan.judged
        ]
        with self._store.read() as connection:
            heads = {
                i: head
                for i in self._nearest(material.centroid, seeing)
                if (head := weights.get_head(connection, i))
            }
        if not heads or not material.has_written_positives or material.lesson.topics:  # It lends nothing.
            return []
        scores = Scorer(list(heads.values())).scores(material.reading)[material.training(positive=True)]
        ranked = sorted(zip((-scores.mean(axis=0)).tolist(), scores.max(axis=0).tolist(), heads, strict=True))
        return [lesson_id for _, highest, lesson_id in ranked if highest > _WORTH_A_REFIT][:_MAX_REFITS]

    def _holds_its_ground(self, refit: Judged) -> bool:
        with self._store.read() as connection:
            before = lessons.report(connection, refit.material.lesson.id)
        allowed = len(before.held_out_errors) + _HELD_OUT_TOLERANCE if before else 0
        return len(refit.report.held_out_errors) <= allowed

    def _judge(self, material: Material, *, cross_validate: bool = True) -> Judged:
        lesson = material.lesson
        in_sight = [
            i for i in self._centroids if i != lesson.id and self._workspaces[i] in (GLOBAL, lesson.workspace)
        ]
        neighbours = [found for i in self._nearest(material.centroid, in_sight) if (found := self._stored(i))]
        return judge(material, self._background, neighbours, cross_validate=cross_validate)

    def _nearest(self, centroid: Vectors, among: list[str]) -> list[str]:
        among = sorted(among)
        closeness = (
            np.array([self._centroids[lesson_id] for lesson_id in among]).reshape(-1, len(centroid))
            @ centroid
        )
        return [among[at] for at in np.argsort(-closeness, kind="stable")[:_NEIGHBOURS]]

    def _stored(self, lesson_id: str) -> Material | None:
        """None if the lesson has been erased or made always-on since planning began."""
        if lesson_id not in self._materials:
            with self._store.read() as connection:
                entry, lesson = lessons.entry(connection, lesson_id), lessons.get(connection, lesson_id)
                known = weights.get_vectors(connection, lesson_id)
                usable = weights.space_key(connection) == self._background.space.key
            self._materials[lesson_id] = None
            if usable and entry and lesson and lesson.has_head:
                self._plan.read[lesson_id] = (entry.tag, entry.revision)
                self._materials[lesson_id] = prepare(lesson, known, self._embed, self._background)
        return self._materials[lesson_id]

    def _step(self, label: str, done: int, total: int) -> None:
        stop_if_cancelled(self._cancel)
        self._progress(label, done, total)
