"""The values that the lab's record holds, for every kind of experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

REFUSED = "refused by the gates"
"""In a summary: the lessons that never went live."""


@dataclass(frozen=True)
class Grade:
    passed: bool
    reason: str = ""


class Slot(NamedTuple):
    """A trial's place in its run. Intervals treat the trials of one `task` as one observation."""

    model: str
    mode: str
    task: str
    repetition: int = 0


@dataclass(frozen=True)
class Trial:
    """With an `error` the model gave no answer, and nothing that depends on one is graded."""

    slot: Slot
    messages: Sequence[Mapping[str, str]] = ()
    answer: str = ""
    error: str = ""
    seconds: float = 0.0
    grades: Mapping[str, Grade] = field(default_factory=dict)
    """By measure, such as `selection` or `answer`. A measure that does not apply is left out."""
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RunPlan:
    """What a run is. An equal plan resumes it, so it must hold whatever could change the results."""

    kind: str
    name: str
    fixture: Any
    settings: Mapping[str, Any]
    models: Mapping[str, str]
    """Each model's identity, by its spec."""
    trials: int


@dataclass(frozen=True)
class Run:
    id: int
    plan: RunPlan
    fixture_hash: str
    started: float
    version: str
    answered: int = 0
    errors: int = 0
    summary: Mapping[str, Any] = field(default_factory=dict)
    """Figures that belong to the whole run, such as the cutoffs that it chose."""

    @property
    def finished(self) -> bool:
        return self.answered >= self.plan.trials
