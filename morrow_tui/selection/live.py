"""Which of the live lessons a prompt gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from morrow_tui.common.settings import Profile
from morrow_tui.domain import GENEROUS_THRESHOLD, THRESHOLD, Entry
from morrow_tui.selection.injection import without_injections
from morrow_tui.selection.views import leans_on_history
from morrow_tui.store.heads import HeadRow

if TYPE_CHECKING:
    from morrow_tui.selection.scoring import Reading, Scorer

THRESHOLDS: dict[Profile, float] = {
    "precise": THRESHOLD,
    "generous": GENEROUS_THRESHOLD,
    "complete": GENEROUS_THRESHOLD,
}
FEW_RULES = 5
"""With no more live rules than this, `generous` sends them all: a miss costs more than they do."""
_FEW_CHARACTERS, _SHORTEST_RULE = 700, 70
"""So it does while they come to ten short rules. From there to twenty, it sends ever fewer of the runners-up."""
_TURNS_BACK = 3


@dataclass(frozen=True)
class Selection:
    rules: tuple[Entry, ...]
    """The selected lessons, best first."""
    scores: Mapping[str, float]
    """Every live lesson in sight, best first."""
    profile: Profile
    revision: int
    warnings: tuple[str, ...] = ()
    live: Mapping[str, Entry] = field(default_factory=dict, repr=False)

    @property
    def selected(self) -> list[str]:
        return [rule.id for rule in self.rules]

    @property
    def sure(self) -> list[Entry]:
        """The lessons that surely apply, whatever the profile. Only their checks of the reply are enforced."""
        return [rule for rule in self.rules if rule.surely_applies(self.scores[rule.id])]

    @property
    def threshold(self) -> float:
        return THRESHOLDS[self.profile]


class LiveLessons:
    """The live lessons that one workspace sees, at one revision of the store."""

    def __init__(self, entries: Sequence[Entry], heads: Mapping[str, HeadRow], revision: int) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.revision = revision
        self.pending = [entry.id for entry in entries if entry.head == "pending"]
        self._always = [entry.id for entry in entries if entry.told_always]
        self._only_acting = [entry.id for entry in entries if entry.only_acts]
        self._heads = {entry.id: heads[entry.id] for entry in entries if entry.has_head}

    @property
    def needs_encoder(self) -> bool:
        return bool(self._heads)

    @cached_property
    def _scorer(self) -> "Scorer":
        # Imported here, so that a process that only judges calls does without NumPy.
        from morrow_tui.selection.scoring import Scorer
        from morrow_tui.store.weights import head_from

        return Scorer([head_from(row) for row in self._heads.values()])

    def select(self, reading: "Reading | None", profile: Profile, warnings: Sequence[str] = ()) -> Selection:
        scores = dict.fromkeys(self._always, 1.0)
        chosen = list(self._always)
        if self._heads and reading:
            row, ids = self._scorer.scores(reading)[0], list(self._heads)
            order = (-row).argsort(kind="stable")
            ranked = [ids[at] for at in order.tolist()]
            scores.update(zip(ranked, row[order].tolist(), strict=True))
            count = int((row > THRESHOLDS[profile]).sum())
            if profile == "generous" and reading.views:
                count = max(count, self._affordable(ranked))
            chosen += ranked[:count]
        scores |= dict.fromkeys(self._only_acting, 0.0)
        rules = tuple(self.entries[lesson_id] for lesson_id in chosen)
        return Selection(rules, scores, profile, self.revision, tuple(warnings), self.entries)

    def _affordable(self, ranked: Sequence[str]) -> int:
        """How many of the best lessons a small store sends whatever they score."""
        if len(self.entries) <= FEW_RULES:
            return len(ranked)
        if len(self.entries) * _SHORTEST_RULE >= 2 * _FEW_CHARACTERS:
            return 0
        costs = {i: max(len(entry.rule), _SHORTEST_RULE) for i, entry in self.entries.items()}
        spare = 2 * _FEW_CHARACTERS - sum(costs.values())
        by_size = sum(total <= spare for total in accumulate(costs[i] for i in ranked))
        return max(by_size, 2 * FEW_RULES - len(self.entries))


def message_text(message: Mapping[str, Any]) -> str:
    """The text of a chat message whose content is a string or a list of parts."""
    content = message.get("content")
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def previous_turn(history: Sequence[Mapping[str, Any]]) -> str:
    """What a follow-up would refer to: the user's last turn, or the one that a run of follow-ups began with."""
    turns: list[str] = []
    for message in reversed(history):
        if message.get("role") == "user" and (text := without_injections(message_text(message))).strip():
            turns.insert(0, text)
            if len(turns) == _TURNS_BACK or not leans_on_history(text):
                break
    return " ".join(dict.fromkeys(turns))
