"""A report as bar charts. Every figure is one bar, which holds the trials behind it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from morrow_tui.lab.grading import ANSWER, SELECTION
from morrow_tui.lab.notebook.worlds import CHOSEN, notebooks, reward_curve
from morrow_tui.lab.record import Trial
from morrow_tui.lab.report import COMPLIED, UNDISTURBED, ModeComparison, ModeFigures, Report

_ABOUT = {
    ANSWER: "Answers that pass their checks",
    COMPLIED: "Right answers where a lesson was needed",
    UNDISTURBED: "Right answers where no lesson was needed",
    SELECTION: "Exactly the right set of lessons",
}


@dataclass(frozen=True)
class Bar:
    """`start`, `end` and `interval` are shares of the axis."""

    model: str
    label: str
    figure: str
    trials: Sequence[Trial]
    grade: str
    """Which grade of the trials the figure rests on."""
    end: float
    start: float = 0.0
    interval: tuple[float, float] | None = None
    tokens: str = ""
    disputed: Sequence[Trial] | None = None

    @property
    def failures(self) -> Sequence[Trial]:
        """The trials that count against the figure."""
        if self.disputed is not None:
            return self.disputed
        return [t for t in self.trials if self.grade not in t.grades or not t.grades[self.grade].passed]


@dataclass(frozen=True)
class Chart:
    name: str
    about: str
    bars: Sequence[Bar]


def charts_of(report: Report) -> list[Chart]:
    rates = [
        Chart(
            name, f"{_ABOUT.get(name, f'Passed: {name}')}, with 95% intervals", list(_rate_bars(report, name))
        )
        for name in sorted(report.measures, key=lambda name: [*_ABOUT, name].index(name))
    ]
    gaps = [_gap_bar(comparison) for comparison in report.comparisons]
    agreeing = [
        Bar("", a.grade, str(a), a.trials, a.grade, a.share, disputed=a.disputed) for a in report.agreements
    ]
    others = [
        _amounts(report, "tokens", "Tokens injected into a prompt, on average", _tokens),
        Chart("gain", "Answers gained over another mode, paired by task", gaps),
        _amounts(
            report, "missed", "Lessons that were needed and not selected", lambda r: _mistakes(r, "missed")
        ),
        _amounts(
            report, "extra", "Lessons that were selected and not needed", lambda r: _mistakes(r, "extra")
        ),
        Chart("agreement", "Answers on which a second grader agrees with the first", agreeing),
        _amounts(report, "errors", "Trials in which the model gave no answer", _errors),
    ]
    return [chart for chart in [*_notebook_charts(report), *rates, *others] if chart.bars]


def _notebook_charts(report: Report) -> Iterator[Chart]:
    curve = reward_curve([trial for row in report.rows for trial in row.trials])
    yield Chart(
        "reward",
        "Mean reward while training: 0 for an empty notebook, 1 for a perfect one",
        [
            Bar("", s.label, f"{s.reward:+.2f}", s.trials, ANSWER, max(0, s.reward), disputed=s.imperfect)
            for s in curve
        ],
    )
    kept = [(row, found) for row in report.rows if (found := notebooks(row.trials))]
    sizes = [fmean(len(trial.answer) for trial in found) for _, found in kept]
    yield Chart(
        "notebooks",
        "The notebooks, by their mean length",
        [
            Bar(row.model, row.mode, f"{size:.0f} characters", found, CHOSEN, size / max(1, *sizes))
            for (row, found), size in zip(kept, sizes, strict=True)
        ],
    )


def _rate_bars(report: Report, measure: str) -> Iterator[Bar]:
    for row in report.rows:
        if cell := row.cells.get(measure):
            rate, tokens = cell.rate, str(row.tokens or "") if measure == ANSWER else ""
            yield Bar(
                row.model,
                row.mode,
                str(rate),
                cell.trials,
                cell.grade,
                rate.value,
                0,
                (rate.low, rate.high),
                tokens,
            )


def _gap_bar(comparison: ModeComparison) -> Bar:
    """No gain is the middle of the axis."""
    row, against, gap = comparison.row, comparison.against, comparison.difference
    tasks = {task: at for at, task in enumerate(dict.fromkeys(trial.slot.task for trial in row.trials))}
    paired = sorted(
        (trial for trial in (*row.trials, *against.trials) if trial.slot.task in tasks),
        key=lambda trial: tasks[trial.slot.task],
    )
    value, low, high = ((share + 1) / 2 for share in (gap.value, gap.low, gap.high))
    label = f"{row.mode.removeprefix('adaptive-')} − {against.mode}"
    return Bar(row.model, label, str(gap).replace(" points", ""), paired, ANSWER, value, 0.5, (low, high))


_Amount = tuple[float, str, Sequence[Trial], str] | None
"""The size, its text, its trials and their grade."""


def _amounts(report: Report, name: str, about: str, amount_of: Callable[[ModeFigures], _Amount]) -> Chart:
    found = [(row, amount) for row in report.rows if (amount := amount_of(row))]
    largest = max((amount[0] for _, amount in found), default=0) or 1
    return Chart(
        name, about, [Bar(row.model, row.mode, *amount[1:], amount[0] / largest) for row, amount in found]
    )


def _tokens(row: ModeFigures) -> _Amount:
    return (row.tokens.mean, str(row.tokens), row.trials, ANSWER) if row.tokens else None


def _mistakes(row: ModeFigures, kind: str) -> _Amount:
    return (count := getattr(row.pairs, kind), f"{count:,}", row.trials, SELECTION) if row.pairs else None


def _errors(row: ModeFigures) -> _Amount:
    return (len(row.errors), f"{len(row.errors):,}", row.errors, ANSWER) if row.errors else None
