"""What the user should see before approving a draft, and which neither gate can tell."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from morrow_tui.activity import Activity
from morrow_tui.common.errors import EncoderError
from morrow_tui.common.text import canonical
from morrow_tui.domain import THRESHOLD, Entry, Lesson
from morrow_tui.language.stances import Stance, stance_of
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.heads.material import Material, prepare
from morrow_tui.lessons.inspection import Inspector
from morrow_tui.models.encoder import unit_rows
from morrow_tui.models.encoders.specs import part_for_facts
from morrow_tui.runtime import Runtime
from morrow_tui.selection.scoring import Scorer, read_prompts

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


@dataclass(frozen=True)
class Likeness:
    """Cosines between two rules, set on the dev part with evals/benchmarks/connections/reversals.py."""

    related: float = 0.5
    """Worth a mention. With a word of change, such as "now", it is taken for a reversal."""
    one_part_changed: float = 0.55
    """A reversal if, besides, the two read the same but for one stretch."""


LIKENESS = Likeness()
_COMPARED = 40


@dataclass(frozen=True)
class Rival:
    lesson: Entry
    reversed: bool
    """If not, the two are only about the same thing."""


class Reviewer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._activity = Activity(runtime)
        self._catalog = Catalog(runtime)
        self._inspector = Inspector(runtime)

    def review(self, draft_id: str) -> Review:
        lesson = self._catalog.get_draft(draft_id).lesson
        if not lesson.has_head:
            return Review(self._conflicts(lesson, None))
        background = background_of(self._runtime)
        material = prepare(lesson, {}, self._runtime.embed, background)
        wording = material.descriptions.meaning.mean(axis=0)
        closer = (unit_rows(background.situation_means) @ wording > material.centroid @ wording).mean()
        rows = self._activity.recent(_RECENT_PROMPTS)
        prompts = list(dict.fromkeys((row.prompt, row.context) for row in rows if row.prompt))
        return Review(
            self._conflicts(lesson, material),
            (OFF_TOPIC,) if closer > _ON_TOPIC_AMONG and not lesson.topics else (),
            len(prompts),
            self._would_fire_on(material, prompts) if prompts else (),
        )

    def rival_of(self, correction: str, live: Sequence[Entry]) -> Rival | None:
        new = stance_of(correction)
        stances = {
            rule.id: stance_of(rule.rule) for rule in live if canonical(rule.rule) != canonical(correction)
        }
        nearest = sorted(
            (rule for rule in live if rule.id in stances),
            key=lambda rule: (
                not new.opposes(stances[rule.id]),
                -len(new.subjects & stances[rule.id].subjects),
            ),
        )[:_COMPARED]
        cosines = [0.0] * len(nearest)
        with suppress(EncoderError):
            if nearest:
                vectors = part_for_facts(self._runtime.encoder()).embed(
                    [correction, *(rule.rule for rule in nearest)]
                )
                cosines = (vectors[1:] @ vectors[0]).tolist()
        ranked = [
            (_strength(new, stances[rule.id], cosine), cosine, rule)
            for rule, cosine in zip(nearest, cosines, strict=True)
        ]
        strength, cosine, rule = max(ranked, key=lambda found: found[:2], default=(0, 0.0, None))
        return Rival(rule, strength > 0) if rule and (strength or cosine > LIKENESS.related) else None

    def _conflicts(self, lesson: Lesson, material: Material | None) -> tuple[Conflict, ...]:
        snapshot = self._runtime.snapshot()
        others = [entry for entry in snapshot.in_sight(lesson.workspace) if entry.id != lesson.id]
        if not others:
            return ()
        vectors, own = self._inspector.rule_vectors(lesson.workspace), self._runtime.embed([lesson.rule])[0]
        shares: dict[str, float] = {}
        headed = [entry.id for entry in others if entry.has_head]
        if material and headed and not lesson.topics and (positives := material.training(positive=True)):
            scores = Scorer([snapshot.heads[lesson_id] for lesson_id in headed]).scores(material.reading)
            shares = dict(zip(headed, (scores[positives] > THRESHOLD).mean(axis=0).tolist(), strict=True))
        found = []
        for entry in others:
            likeness, share = (
                float(vectors.get(entry.id, np.zeros_like(own)) @ own),
                shares.get(entry.id, 0.0),
            )
            if canonical(entry.rule) == canonical(lesson.rule):
                found.append((3.0, Conflict(entry, "says the same")))
            elif likeness > _REPEATS:
                found.append(
                    (1 + likeness, Conflict(entry, "is worded almost alike: a repeat, or its opposite"))
                )
            elif share >= _SAME_TRIGGER:
                found.append((likeness, Conflict(entry, "fires on the same prompts, and may contradict it")))
            elif likeness > _SAME_SUBJECT:
                found.append((likeness, Conflict(entry, "is about the same thing, and may contradict it")))
        return tuple(conflict for _, conflict in sorted(found, key=lambda pair: -pair[0]))

    def _would_fire_on(self, material: Material, prompts: list[tuple[str, str]]) -> tuple[str, ...]:
        from morrow_tui.lessons.heads.fit import trial_head

        background = background_of(self._runtime)
        head = trial_head(material)
        scores = Scorer([head]).scores(read_prompts(prompts, self._runtime.embed, background.space))[:, 0]
        return tuple(prompt for (prompt, _), score in zip(prompts, scores, strict=True) if score > THRESHOLD)


def _strength(new: Stance, old: Stance, cosine: float) -> int:
    if new.opposes(old):
        return 2
    if new.unwanted and old.unwanted:
        return 0  # Two bans can both hold.
    changes = [
        kind for kind, *_ in SequenceMatcher(None, old.words, new.words).get_opcodes() if kind != "equal"
    ]
    # "Use X for installs" and "use Y for installs" compete, however unlike X and Y are to the encoder.
    same_job = "for" in new.words[1:-1] and new.words[-1] in new.subjects and old.words[-1:] == new.words[-1:]
    alike = same_job or cosine > LIKENESS.one_part_changed
    one_part_changed = changes == ["replace"] and alike and not new.demands
    related = cosine > LIKENESS.related or ("for" in new.words[1:-1] and new.words[-1] in old.subjects)
    adds_to_it = old.subjects <= new.subjects and bool(new.unwanted) == bool(old.unwanted)
    return int(one_part_changed or (new.announces_change and related and not adds_to_it))
