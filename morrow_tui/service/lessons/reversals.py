"""Whether a correction takes back a live rule. It is a guess, so it is only ever offered."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.text import canonical
from morrow_tui.domain import Entry
from morrow_tui.language.stances import Stance, stance_of
from morrow_tui.models.encoders.specs import part_for_facts
from morrow_tui.service.runtime import Runtime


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


def rival_of(runtime: Runtime, correction: str, live: Sequence[Entry]) -> Rival | None:
    new = stance_of(correction)
    stances = {
        rule.id: stance_of(rule.rule) for rule in live if canonical(rule.rule) != canonical(correction)
    }
    nearest = sorted(
        (rule for rule in live if rule.id in stances),
        key=lambda rule: (not new.opposes(stances[rule.id]), -len(new.subjects & stances[rule.id].subjects)),
    )[:_COMPARED]
    cosines = [0.0] * len(nearest)
    with suppress(EncoderError):
        if nearest:
            vectors = part_for_facts(runtime.encoder()).embed([correction, *(rule.rule for rule in nearest)])
            cosines = (vectors[1:] @ vectors[0]).tolist()
    ranked = [
        (_strength(new, stances[rule.id], cosine), cosine, rule)
        for rule, cosine in zip(nearest, cosines, strict=True)
    ]
    strength, cosine, rule = max(ranked, key=lambda found: found[:2], default=(0, 0.0, None))
    return Rival(rule, strength > 0) if rule and (strength or cosine > LIKENESS.related) else None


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
