"""Whether a new fact repeats an old one, ends it, or stands beside it.

An inference model reads the pair both ways round, and a linear layer on its states gives the three chances. It
does not use the store's encoder, so it holds under any.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import numpy as np

from morrow_tui.common.text import one_line
from morrow_tui.facts.words import is_latin, terms
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.models.cross_encoders import CrossEncoder
from morrow_tui.models.encoder import Vectors

Ruling = Literal["merge", "replace", "repeat", "change", "unsure", "apart"]
"""The first two are acted on. The next three are hunches: both facts stay, linked, and the user is asked."""
WEIGHTS = "judge_weights.jsonl"
_CONTRADICTION, _ENTAILMENT = 0, 1
_FIGURE = re.compile(r"(?<!\w)[-−+]\d+|\d+|[^\w\s.,;:!?'’\"“”()\-–—]|(?<=\w)[-−](?!\w)")


@dataclass(frozen=True)
class Certainty:
    """The chance that each ruling needs. `evals/benchmarks/facts/fit_judge.py` prints the errors at each."""

    merge: float = 0.9
    replace: float = 0.97
    hunch: float = 0.5
    link: float = 0.15
    """That the two do not simply stand side by side. A needless link costs the user one question."""


class Chances(NamedTuple):
    repeat: float
    change: float
    beside: float


class Judge:
    def __init__(self, model: CrossEncoder) -> None:
        self._model = model

    def can_read(self, text: str) -> bool:
        return (
            is_latin(text) and not looks_foreign(text) and bool(terms(text)) and self._model.reads_whole(text)
        )

    def rule(self, old: str, new: str) -> Ruling:
        signals = self.signals(old, new)
        return ruling(old, new, signals, chances_of(signals, *_weights()))

    def signals(self, old: str, new: str) -> Vectors:
        """The model's own verdicts first, then how the words overlap, then its states."""
        before, after = _as_sentence(old), _as_sentence(new)
        readings = self._model.read([(after, before), (before, after)])
        ours, theirs = set(terms(old)), set(terms(new))
        overlap = [len(ours & theirs) / max(1, len(side)) for side in (ours, theirs)]
        overlap += [min(len(ours - theirs), 3), min(len(theirs - ours), 3), not ours & theirs]
        parts = [*(one.logits for one in readings), np.array(overlap), *(one.states for one in readings)]
        return np.concatenate(parts, dtype=np.float32)


def chances_of(signals: Vectors, rows: Sequence[str], weights: Vectors) -> Chances:
    """Each row of weights, bias first, counts towards the chance that `rows` names for it."""
    odds = weights[:, 1:] @ signals + weights[:, 0]
    shares = np.exp(odds - odds.max())
    return Chances(*(float(shares[np.array(rows) == name].sum() / shares.sum()) for name in Chances._fields))


def ruling(old: str, new: str, signals: Vectors, chances: Chances, needed: Certainty | None = None) -> Ruling:
    """A fact is only given up where the inference model's own verdict agrees with the layer on top of it."""
    needed = needed or Certainty()
    of_old, of_new = signals[:3].argmax(), signals[3:6].argmax()
    if chances.repeat >= needed.merge and of_new == _ENTAILMENT and _same_particulars(old, new):
        return "merge"
    if chances.change >= needed.replace and of_old == _CONTRADICTION:
        return "replace"
    if max(chances.repeat, chances.change) >= needed.hunch:
        return "repeat" if chances.repeat > chances.change else "change"
    return "unsure" if 1 - chances.beside >= needed.link else "apart"


def _same_particulars(old: str, new: str) -> bool:
    """Models read past a sign, a digit, one other word or two that change places. Each can make another fact."""
    if sorted(_FIGURE.findall(old)) != sorted(_FIGURE.findall(new)):
        return False
    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (old, new))
    unlike = sum(a != b for a, b in zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else 0
    return unlike != 1 and not (unlike == 2 and sorted(ours) == sorted(theirs))


def _as_sentence(text: str) -> str:
    line = one_line(text)
    return f"{line[:1].upper()}{line[1:].rstrip('.')}."


@cache
def _weights() -> tuple[list[str], Vectors]:
    rows = [*map(json.loads, files(__package__).joinpath(WEIGHTS).read_text("utf-8").splitlines())]
    return [row["chance"] for row in rows], np.array([row["weights"] for row in rows], np.float32)
