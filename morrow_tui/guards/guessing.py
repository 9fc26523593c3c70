"""The ready guard that a rule means, where the literal reading cannot account for its words.

Word weights name a few candidates, and an inference model judges whether the rule forbids each. Both sets of weights
are fitted by `evals.benchmarks.guards.fit_guess`.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from morrow_tui.guards import phrases
from morrow_tui.guards.catalogue import catalogue, telling
from morrow_tui.guards.literal import LiteralReading
from morrow_tui.language.terms import stem

if TYPE_CHECKING:
    from morrow_tui.models.cross_encoders import CrossEncoder
    from morrow_tui.models.encoder import Vectors

MOST_CANDIDATES = 3
_LEAST_SCORE = 0.27
_LEAST_CHANCE = 0.6


@cache
def fitted() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(resources.files(__package__).joinpath("guessing.json").read_bytes())
    return weights


def features(text: str) -> list[str]:
    """Stems and their pairs. A short option counts as it is written."""
    words = [w if w[0] == "-" else stem(w) for w in re.findall(r"(?<![\w-])-[A-Za-z]\b|[^\W_]+", text[:2000])]
    return [*dict.fromkeys((*words, *map(" ".join, pairwise(words))))]


def candidates(
    text: str, weights: Mapping[str, Mapping[str, float]] | None = None
) -> list[tuple[str, float]]:
    """The entries that its words point to, with their scores, the likeliest first."""
    said, scores = features(text), Counter[str]()
    for feature in said:
        scores.update((weights or fitted()["words"]).get(feature, {}))
    scaled = [(key, score / math.sqrt(len(said))) for key, score in scores.most_common(MOST_CANDIDATES)]
    return [(key, score) for key, score in scaled if score >= _LEAST_SCORE]


def evidence(text: str, found: Sequence[tuple[str, float]], model: "CrossEncoder") -> "Vectors":
    """A row for each candidate."""
    import numpy as np

    readings = model.read([(text, _as_a_rule(key)) for key, _ in found])
    rows = [
        [score, score - found[0][1], *r.logits, *r.states]
        for (_, score), r in zip(found, readings, strict=True)
    ]
    return np.array(rows, dtype=np.float32)


def guessed(rule: str, model: "CrossEncoder") -> LiteralReading:
    """A guess only ever asks, and never claims to cover the whole rule."""
    found = [(key, score) for key, score in candidates(rule) if _knows_what_is_quoted(key, rule)]
    if not (found and model.reads_whole(rule)):
        return LiteralReading()
    odds = evidence(rule, found, model) @ fitted()["weights"] + fitted()["bias"]
    key = found[odds.argmax()][0]
    ready = phrases.from_catalogue(key)
    if ready is None or odds.max() < math.log(_LEAST_CHANCE / (1 - _LEAST_CHANCE)):
        return LiteralReading()
    guards = tuple(replace(guard, effect="ask") for guard in ready.guards if guard.kind != "reply")
    cases = tuple(case for case in ready.cases if case.kind != "reply")
    return LiteralReading(guards, cases, f"whatever it means beyond {guards[0].label}")


def _knows_what_is_quoted(key: str, rule: str) -> bool:
    """A name in backticks that the entry has never heard of shows that the rule is about something else."""
    ready = catalogue()[key]
    known = ready.vocabulary | telling(repr([ready.stop, ready.allow, [g.patterns for g in ready.guards]]))
    return telling(" ".join(re.findall(r"`([^`]+)`", rule))) <= known


def _as_a_rule(key: str) -> str:
    ready = catalogue()[key]
    return f"You must never {ready.bans[0].replace('`', '')}." if ready.bans else ready.demands[0]
