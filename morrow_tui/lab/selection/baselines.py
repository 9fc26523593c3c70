"""Simpler ways of choosing lessons, on the same encoder. None sees the prompts' labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from morrow_tui.domain import Lesson
from morrow_tui.lab.bench import PUBLISHED_CUTOFF, TOP_MATCHES, Bench
from morrow_tui.lab.selection.metrics import Choices
from morrow_tui.models.encoder import Vectors


def baseline_choices(bench: Bench, lessons: Sequence[Lesson], prompts: Sequence[str]) -> dict[str, Choices]:
    vectors = bench.morrow.embed(prompts)
    cosines = vectors @ bench.morrow.embed([lesson.rule for lesson in lessons]).T
    among_best = cosines >= np.sort(cosines, axis=1)[:, -min(TOP_MATCHES, len(lessons)), None]
    cutoff = bench.calibrated_cutoff()
    fired = {
        "inject all": np.ones_like(among_best),
        f"fixed cosine ({PUBLISHED_CUTOFF})": among_best & (cosines > PUBLISHED_CUTOFF),
        f"calibrated cosine ({cutoff:.2f})": among_best & (cosines > cutoff),
        "head on own examples": np.column_stack([_own_head(bench, lesson, vectors) for lesson in lessons]),
    }
    ids, always = np.array([lesson.id for lesson in lessons]), [lesson.always for lesson in lessons]
    return {name: [ids[row | always].tolist() for row in rows] for name, rows in fired.items()}


def _own_head(bench: Bench, lesson: Lesson, prompts: Vectors) -> NDArray[np.bool_]:
    labels = [example.positive for example in lesson.examples]
    if len(set(labels)) < 2:
        return np.full(len(prompts), any(labels))
    examples = bench.morrow.embed([example.text for example in lesson.examples])
    return np.asarray(
        LogisticRegression(C=30, class_weight="balanced").fit(examples, labels).predict(prompts)
    )
