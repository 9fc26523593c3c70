"""How far a second grader agrees with the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from morrow_tui.lab.grading import ANSWER
from morrow_tui.lab.runs import Trial

SECOND_GRADE = "regraded by "
"""Opens the name of each later grade of an answer."""


@dataclass(frozen=True)
class Agreement:
    grade: str
    trials: Sequence[Trial]
    disputed: Sequence[Trial]
    kappa: float | None
    """Cohen's: 0 is what chance gives. None when both graders gave every answer one and the same grade."""

    @property
    def share(self) -> float:
        return 1 - len(self.disputed) / len(self.trials)

    def __str__(self) -> str:
        kappa = "" if self.kappa is None else f", kappa {self.kappa:.2f}"
        return f"{len(self.trials) - len(self.disputed)}/{len(self.trials)} {self.share:.0%}{kappa}"


def agreements(trials: Sequence[Trial]) -> list[Agreement]:
    graded = [trial for trial in trials if ANSWER in trial.grades]
    names = dict.fromkeys(name for trial in graded for name in trial.grades if name.startswith(SECOND_GRADE))
    return [_agreement(name, [trial for trial in graded if name in trial.grades]) for name in names]


def _agreement(name: str, trials: Sequence[Trial]) -> Agreement:
    disputed = [trial for trial in trials if trial.grades[name].passed != trial.grades[ANSWER].passed]
    first, second = (fmean(trial.grades[grade].passed for trial in trials) for grade in (ANSWER, name))
    disputed_by_chance = first * (1 - second) + second * (1 - first)
    kappa = 1 - len(disputed) / len(trials) / disputed_by_chance if disputed_by_chance else None
    return Agreement(name, trials, disputed, kappa)
