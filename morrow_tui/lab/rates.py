"""Rates and differences, with 95% intervals that count a repeated task once, and the agreement of two graders."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

from morrow_tui.lab.grading import ANSWER
from morrow_tui.lab.record import Trial

Outcomes = Iterable[tuple[str, bool]]
"""Each trial's task, and whether it passed."""
_Z = NormalDist().inv_cdf(0.975)
SECOND_GRADE = "regraded by "
"""Opens the name of each later grade of an answer."""


@dataclass(frozen=True)
class Rate:
    """`value` is the mean over tasks, so a task that lost a repetition to an error weighs the same."""

    passed: int
    trials: int
    tasks: int
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.passed}/{self.trials} {self.value:.0%} ({self.low * 100:.0f}–{self.high * 100:.0f})"


@dataclass(frozen=True)
class Difference:
    tasks: int
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value * 100:+.0f} points ({self.low * 100:+.0f} to {self.high * 100:+.0f})"


def rate(outcomes: Outcomes) -> Rate | None:
    """Wilson's interval over tasks. No share between 0 and 1 varies more than a coin with the same mean."""
    by_task = _by_task(outcomes)
    if not by_task:
        return None
    tasks, value = len(by_task), fmean(fmean(results) for results in by_task.values())
    centre = (value + _Z**2 / (2 * tasks)) / (1 + _Z**2 / tasks)
    reach = _Z * sqrt(value * (1 - value) / tasks + _Z**2 / (4 * tasks**2)) / (1 + _Z**2 / tasks)
    passed, trials = (sum(map(count, by_task.values())) for count in (sum, len))
    return Rate(passed, trials, tasks, value, max(0.0, centre - reach), min(1.0, centre + reach))


def difference(first: Outcomes, second: Outcomes) -> Difference | None:
    """First minus second, paired by task.

    As in Agresti and Min's interval, half a task is added to each way a pair can fall, so that a few tasks
    that all agree do not give an interval of no width.
    """
    ours, theirs = _by_task(first), _by_task(second)
    gaps = [fmean(results) - fmean(theirs[task]) for task, results in ours.items() if task in theirs]
    if not gaps:
        return None
    padded = len(gaps) + 2
    centre = sum(gaps) / padded
    reach = _Z * sqrt(((sum(gap**2 for gap in gaps) + 1) / padded - centre**2) / padded)
    return Difference(len(gaps), fmean(gaps), max(-1.0, centre - reach), min(1.0, centre + reach))


def _by_task(outcomes: Outcomes) -> dict[str, list[bool]]:
    by_task = defaultdict(list)
    for task, passed in outcomes:
        by_task[task].append(passed)
    return by_task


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
