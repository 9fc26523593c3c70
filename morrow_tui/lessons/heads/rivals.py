"""Which neighbouring lessons may lend negatives. One that shares the trigger may not: both must fire."""

from collections.abc import Sequence

from morrow_tui.domain import THRESHOLD
from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.heads.fit import fit_head
from morrow_tui.lessons.heads.material import Material
from morrow_tui.lessons.heads.negatives import closeness_probe
from morrow_tui.selection.scoring import Scorer

_SAME_WHEN = 0.7
_SUSPECT_CLOSENESS = 0.55
_SHARED_POSITIVES = 0.6


def with_other_triggers(
    material: Material, background: Background, neighbours: Sequence[Material]
) -> list[Material]:
    """A trigger is shared if it is worded alike, or if this lesson would fire on most of the other's positives."""
    if not material.has_written_positives:
        return []
    positives, near_misses = material.training(positive=True), material.training(positive=False)
    probe, _ = closeness_probe(material, positives)
    # Whole topics take in many a narrower trigger, so their prompts are no one's negatives.
    neighbours = [
        o
        for o in neighbours
        if o.has_written_positives and not o.lesson.topics and not _same_when(material, o)
    ]
    suspects = [
        o for o in neighbours if (o.own_rows(positive=True).meaning @ probe).mean() > _SUSPECT_CLOSENESS
    ]
    others = [other for other in neighbours if other not in suspects]
    if suspects:
        trial = fit_head(material, positives, near_misses, background, others, insist=False)
        scorer = Scorer([trial.linear.as_head(material.centroid)])
        for other in suspects:
            fired = scorer.scores(other.reading)[other.training(positive=True), 0] > THRESHOLD
            others += [other] if fired.mean() < _SHARED_POSITIVES else []
    return others


def _same_when(first: Material, second: Material) -> bool:
    if not (first.lesson.when and second.lesson.when):
        return False
    return bool(first.descriptions.meaning[-1] @ second.descriptions.meaning[-1] > _SAME_WHEN)
