"""What the user should see before approving a draft, and which neither gate can tell."""

from dataclasses import dataclass

import numpy as np

from morrow_tui.common.text import canonical
from morrow_tui.domain import THRESHOLD, Entry, Lesson
from morrow_tui.models.encoder import unit_rows
from morrow_tui.select.scoring import Scorer, read_prompts
from morrow_tui.service.lessons.catalog import get_draft
from morrow_tui.service.lessons.inspection import rule_vectors
from morrow_tui.service.prompts import activity
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.heads.material import Material, prepare

OFF_TOPIC = "These examples do not seem to be about this rule. Check them before approving."
_REPEATS, _SAME_SUBJECT = 0.88, 0.68
_SAME_TRIGGER = 0.6
_ON_TOPIC_AMONG = 0.04
"""The examples should be closer to the rule than all but this share of the bank's situations."""
_RECENT_PROMPTS = 60


@dataclass(frozen=True)
class Conflict:
    lesson: Entry
    reason: str


@dataclass(frozen=True)
class Review:
    conflicts: tuple[Conflict, ...] = ()
    """Approved lessons that this one repeats or may contradict, the likeliest first."""
    warnings: tuple[str, ...] = ()
    recent_prompts: int = 0
    would_fire_on: tuple[str, ...] = ()
    """Those of the user's recent prompts that it would have fired on."""


def review(runtime: Runtime, draft_id: str) -> Review:
    lesson = get_draft(runtime, draft_id).lesson
    if not lesson.has_head:
        return Review(_conflicts(runtime, lesson, None))
    background = runtime.background()
    material = prepare(lesson, {}, runtime.embed, background)
    wording = material.descriptions.meaning.mean(axis=0)
    closer = (unit_rows(background.situation_means) @ wording > material.centroid @ wording).mean()
    rows = activity.recent(runtime, _RECENT_PROMPTS)
    prompts = list(dict.fromkeys((row.prompt, row.context) for row in rows if row.prompt))
    return Review(
        _conflicts(runtime, lesson, material),
        (OFF_TOPIC,) if closer > _ON_TOPIC_AMONG and not lesson.topics else (),
        len(prompts),
        _would_fire_on(runtime, material, prompts) if prompts else (),
    )


def _conflicts(runtime: Runtime, lesson: Lesson, material: Material | None) -> tuple[Conflict, ...]:
    snapshot = runtime.snapshot()
    others = [entry for entry in snapshot.in_sight(lesson.workspace) if entry.id != lesson.id]
    if not others:
        return ()
    vectors, own = rule_vectors(runtime, lesson.workspace), runtime.embed([lesson.rule])[0]
    shares: dict[str, float] = {}
    headed = [entry.id for entry in others if entry.has_head]
    if material and headed and not lesson.topics and (positives := material.training(positive=True)):
        scores = Scorer([snapshot.heads[lesson_id] for lesson_id in headed]).scores(material.reading)
        shares = dict(zip(headed, (scores[positives] > THRESHOLD).mean(axis=0).tolist(), strict=True))
    found = []
    for entry in others:
        likeness, share = float(vectors.get(entry.id, np.zeros_like(own)) @ own), shares.get(entry.id, 0.0)
        if canonical(entry.rule) == canonical(lesson.rule):
            found.append((3.0, Conflict(entry, "says the same")))
        elif likeness > _REPEATS:
            found.append((1 + likeness, Conflict(entry, "is worded almost alike: a repeat, or its opposite")))
        elif share >= _SAME_TRIGGER:
            found.append((likeness, Conflict(entry, "fires on the same prompts, and may contradict it")))
        elif likeness > _SAME_SUBJECT:
            found.append((likeness, Conflict(entry, "is about the same thing, and may contradict it")))
    return tuple(conflict for _, conflict in sorted(found, key=lambda pair: -pair[0]))


def _would_fire_on(runtime: Runtime, material: Material, prompts: list[tuple[str, str]]) -> tuple[str, ...]:
    from morrow_tui.teach.heads.fit import trial_head

    background = runtime.background()
    head = trial_head(material)
    scores = Scorer([head]).scores(read_prompts(prompts, runtime.embed, background.space))[:, 0]
    return tuple(prompt for (prompt, _), score in zip(prompts, scores, strict=True) if score > THRESHOLD)
