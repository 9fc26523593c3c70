"""A run's figures. Each keeps the trials that it was counted from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean

from morrow_tui.common.text import counted
from morrow_tui.lab.grading import ANSWER, SELECTION, mistakes
from morrow_tui.lab.notebook.scoring import CHOSEN, COPY, REINFORCED, SUPERVISED, UNTRAINED, episode_of
from morrow_tui.lab.questions import ADAPTIVE, MODES, ORDINARY
from morrow_tui.lab.rates import Agreement, Difference, Rate, agreements, difference, rate
from morrow_tui.lab.record import REFUSED, Run, Trial

COMPLIED, UNDISTURBED = "lesson needed", "none needed"
"""The `answer` grade, split by whether the task expects a lesson."""
HIGH_BASELINE = 0.8
_CHARACTERS_A_TOKEN = 4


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
