"""The notebooks that reinforcement sampled, as trials, and the curve of their rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from morrow_tui.lab.runs import Trial

PRACTICE = "practice"
_STRETCHES = 10


@dataclass(frozen=True)
class Stretch:
    label: str
    reward: float
    trials: Sequence[Trial]

    @property
    def imperfect(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.details["reward"] < 1]


def reward_curve(trials: Sequence[Trial]) -> list[Stretch]:
    """The mean reward over at most ten equal stretches of steps."""
    played = [trial for trial in trials if trial.slot.mode == PRACTICE]
    last = max((trial.details["step"] for trial in played), default=0)
    width, curve = max(1, -(-last // _STRETCHES)), []
    for first in range(1, last + 1, width):
        end = min(last, first + width - 1)
        if own := [trial for trial in played if first <= trial.details["step"] <= end]:
            label = f"steps {first}–{end}" if end > first else f"step {first}"
            curve.append(Stretch(label, fmean(trial.details["reward"] for trial in own), own))
    return curve
