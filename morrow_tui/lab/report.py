"""A run's figures, with 95% intervals that count a repeated task once. Each keeps the trials behind it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import sqrt
from statistics import NormalDist, fmean

from morrow_tui.common.text import counted
from morrow_tui.lab.grading import ANSWER, SELECTION, mistakes
from morrow_tui.lab.notebook.worlds import (
    CHOSEN,
    COPY,
    REINFORCED,
    SUPERVISED,
    UNTRAINED,
    episode_of,
)
from morrow_tui.lab.questions import ADAPTIVE, MODES, ORDINARY
from morrow_tui.lab.record import REFUSED, Run, Trial

Outcomes = Iterable[tuple[str, bool]]
"""Each trial's task, and whether it passed."""
_Z = NormalDist().inv_cdf(0.975)
SECOND_GRADE = "regraded by "
"""Opens the name of each later grade of an answer."""
COMPLIED, UNDISTURBED = "lesson needed", "none needed"
"""The `answer` grade, split by whether the task expects a lesson."""
HIGH_BASELINE = 0.8
_CHARACTERS_A_TOKEN = 4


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


@dataclass(frozen=True)
class Cell:
    rate: Rate
    grade: str
    trials: Sequence[Trial]


@dataclass(frozen=True)
class Pairs:
    """Counts over all (trial, lesson) pairs. A ratio of nothing is 0."""

    hits: int
    missed: int
    extra: int

    @property
    def precision(self) -> float:
        return self.hits / max(1, self.hits + self.extra)

    @property
    def recall(self) -> float:
        return self.hits / max(1, self.hits + self.missed)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(1, 2 * self.hits + self.missed + self.extra)


@dataclass(frozen=True)
class Tokens:
    mean: float
    estimated: bool

    def __str__(self) -> str:
        return f"{'~' if self.estimated else ''}{self.mean:,.0f}"


@dataclass(frozen=True)
class ModeFigures:
    model: str
    mode: str
    trials: Sequence[Trial]
    cells: Mapping[str, Cell]
    pairs: Pairs | None
    tokens: Tokens | None

    @property
    def errors(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.error]


@dataclass(frozen=True)
class ModeComparison:
    """Of the `answer` grade."""

    row: ModeFigures
    against: ModeFigures
    difference: Difference


@dataclass(frozen=True)
class Report:
    run: Run
    rows: Sequence[ModeFigures]
    comparisons: Sequence[ModeComparison]
    agreements: Sequence[Agreement]
    warnings: Sequence[str]

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(measure for row in self.rows for measure in row.cells))


def report_of(run: Run, trials: Sequence[Trial]) -> Report:
    groups: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[trial.slot.model, trial.slot.mode].append(trial)
    rows = [
        ModeFigures(
            model, mode, own, _cells(own), pairs_of(own), _tokens(own, groups.get((model, ORDINARY), ()))
        )
        for (model, mode), own in groups.items()
    ]
    models = list(dict.fromkeys(row.model for row in rows))
    rows.sort(key=lambda row: (models.index(row.model), [*MODES, row.mode].index(row.mode)))
    return Report(run, rows, list(_comparisons(rows)), agreements(trials), list(_warnings(run, rows)))


def pairs_of(trials: Sequence[Trial]) -> Pairs | None:
    judged = [t.details for t in trials if SELECTION in t.grades and "selected" in t.details]
    if not judged:
        return None
    found = [mistakes(about["selected"], about["expect"], about["allow"]) for about in judged]
    missed, extra = (sum(len(pair[side]) for pair in found) for side in (0, 1))
    return Pairs(sum(len(about["expect"]) for about in judged) - missed, missed, extra)


def _outcomes(trials: Sequence[Trial], grade: str) -> list[tuple[str, bool]]:
    return [(trial.slot.task, trial.grades[grade].passed) for trial in trials if grade in trial.grades]


def _cells(trials: Sequence[Trial]) -> dict[str, Cell]:
    views: dict[str, tuple[str, list[Trial]]] = {}
    for grade in dict.fromkeys(grade for trial in trials for grade in trial.grades):
        graded = [trial for trial in trials if grade in trial.grades]
        views[grade] = (grade, graded)
        if grade == ANSWER:
            labelled = [trial for trial in graded if "expect" in trial.details]
            views[COMPLIED] = (grade, [trial for trial in labelled if trial.details["expect"]])
            views[UNDISTURBED] = (grade, [trial for trial in labelled if not trial.details["expect"]])
    return {
        measure: Cell(found, grade, own)
        for measure, (grade, own) in views.items()
        if (found := rate(_outcomes(own, grade)))
    }


def _tokens(trials: Sequence[Trial], ordinary: Sequence[Trial]) -> Tokens | None:
    """The model's own count, less its count for the bare task. Failing that, a guess from the length."""
    sized = [trial for trial in trials if "injected_characters" in trial.details and not trial.error]
    if not sized:
        return None
    bare = {trial.slot.task: count for trial in ordinary if (count := trial.details.get("prompt_tokens"))}
    added = [
        (trial.details.get("prompt_tokens") or 0) - bare.get(trial.slot.task, float("inf"))
        for trial in sized
        if trial.details["injected_characters"]
    ]
    # Some servers count nothing, or leave out what they had cached.
    if all(count > 0 for count in added):
        return Tokens(sum(added) / len(sized), estimated=False)
    return Tokens(
        fmean(t.details["injected_characters"] for t in sized) / _CHARACTERS_A_TOKEN, estimated=True
    )


def _comparisons(rows: Sequence[ModeFigures]) -> Iterator[ModeComparison]:
    """The adaptive modes against every baseline, and another experiment's modes against no memory.

    Reinforcement is also set against its own start. One notebook answers all of an episode's questions, so
    that interval is taken over episodes.
    """
    start = SUPERVISED if any(row.mode == SUPERVISED for row in rows) else UNTRAINED
    for row, other in permutations(rows, 2):
        if row.model != other.model:
            continue
        gap = None
        if row.mode.startswith(REINFORCED) and other.mode == start:
            gap = difference(_by_episode(row.trials), _by_episode(other.trials))
        elif (row.mode in ADAPTIVE and other.mode not in ADAPTIVE) or (
            row.mode not in MODES and other.mode == ORDINARY
        ):
            gap = difference(_outcomes(row.trials, ANSWER), _outcomes(other.trials, ANSWER))
        if gap:
            yield ModeComparison(row, other, gap)


def _by_episode(trials: Sequence[Trial]) -> list[tuple[str, bool]]:
    return [(episode_of(trial), trial.grades[ANSWER].passed) for trial in trials if ANSWER in trial.grades]


def _warnings(run: Run, rows: Sequence[ModeFigures]) -> Iterator[str]:
    if not run.finished:
        yield f"Unfinished: {run.answered} of {run.plan.trials} trials have answers. The same command resumes it."
    if refused := run.summary.get(REFUSED):
        yield f"The gates refused {', '.join(refused)}, which the heads therefore never select."
    for model in dict.fromkeys(row.model for row in rows):
        own = [row for row in rows if row.model == model]
        if errors := [trial for row in own for trial in row.errors]:
            yield f"{model}: {counted(len(errors), 'error')}, left out of the answer rates. Last: {errors[-1].error}"
        baseline = next((row.cells for row in own if row.mode == ORDINARY), {})
        if (cell := baseline.get(COMPLIED) or baseline.get(ANSWER)) and cell.rate.value >= HIGH_BASELINE:
            yield (
                f"{model} passes {cell.rate.value:.0%} with no memory at all, so these tasks can show little. "
                "Write tasks whose answers it cannot guess."
            )
        for row in own:
            if row.mode != COPY and (cell := row.cells.get(CHOSEN)) and cell.rate.value <= 0.5:
                copies = f"{cell.rate.trials - cell.rate.passed} of {counted(cell.rate.trials, 'notebook')}"
                yield f"{model}, {row.mode}: {copies} copy the chats rather than choose from them."
        if run.plan.kind == "trials" and ORDINARY not in run.plan.settings.get("modes", [ORDINARY]):
            yield f"Without the {ORDINARY} mode, nothing shows what {model} would pass with no memory."
        trials = [trial for row in own for trial in row.trials if ANSWER in trial.grades]
        if cut := sum(bool(t.details.get("cut_off")) and not t.grades[ANSWER].passed for t in trials):
            yield f"{model}: {counted(cut, 'failed answer')} ran into max_tokens, graded as far as written."
