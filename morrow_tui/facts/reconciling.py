"""What becomes of the known facts that lie nearest to a new one. In doubt, both are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from morrow_tui.common.text import canonical
from morrow_tui.domain import Hunch, StoredFact
from morrow_tui.facts.judge import Judge, Ruling
from morrow_tui.facts.owners import split_speaker
from morrow_tui.facts.words import terms


@dataclass(frozen=True)
class Nearness:
    """How close a known fact must be. `evals/benchmarks/facts/fit_judge.py` prints what each lets through."""

    judged: float = 0.2
    linked_unjudged: float = 0.45
    most_judged: int = 5
    most_linked: int = 2


NEARNESS = Nearness()


class Neighbour(NamedTuple):
    fact: StoredFact
    closeness: float
    wordings: Sequence[str]
    """Those that were merged into it."""


@dataclass(frozen=True)
class FactVerdict:
    repeats: StoredFact | None = None
    replaces: Sequence[StoredFact] = ()
    links: Sequence[tuple[StoredFact, Hunch]] = ()


class Reconciler:
    """It remembers its rulings, so they can be made before a transaction and used inside it."""

    def __init__(self, judge: Judge | None = None) -> None:
        self.judge = judge
        self._rulings: dict[tuple[str, str], Ruling] = {}

    def verdict(self, text: str, neighbours: Sequence[Neighbour]) -> FactVerdict:
        if known := repeated(text, neighbours):
            return FactVerdict(repeats=known)
        ruled = [(old.fact, self._rule(old, text)) for old in worth_judging(text, neighbours)]
        replaces = [old for old, ruling in ruled if ruling == "replace"]
        same = [old for old, ruling in ruled if ruling == "merge"]
        if same and not replaces:
            return FactVerdict(repeats=same[0])
        doubts = [
            (old, "repeat" if ruling == "merge" else ruling)
            for old, ruling in ruled
            if ruling not in ("replace", "apart")
        ]
        doubts.sort(key=lambda doubt: doubt[1] == "unsure")
        return FactVerdict(replaces=replaces, links=doubts[: NEARNESS.most_linked])

    def _rule(self, old: Neighbour, text: str) -> Ruling:
        pair = (split_speaker(old.fact.text)[1], split_speaker(text)[1])
        if not (self.judge and all(map(self.judge.can_read, pair))):
            return "unsure" if old.closeness >= NEARNESS.linked_unjudged else "apart"
        if pair not in self._rulings:
            self._rulings[pair] = self.judge.rule(*pair)
        return self._rulings[pair]


def repeated(text: str, neighbours: Sequence[Neighbour]) -> StoredFact | None:
    """The fact that has this very wording."""
    wanted = canonical(text)
    return next((n.fact for n in neighbours if wanted in map(canonical, [n.fact.text, *n.wordings])), None)


def worth_judging(text: str, neighbours: Sequence[Neighbour]) -> list[Neighbour]:
    """What one speaker says of themselves never touches what another does."""
    speaker = split_speaker(text)[0]
    near = [
        old
        for old in neighbours
        if old.closeness >= NEARNESS.judged and terms(text) and split_speaker(old.fact.text)[0] == speaker
    ]
    return sorted(near, key=lambda old: -old.closeness)[: NEARNESS.most_judged]
