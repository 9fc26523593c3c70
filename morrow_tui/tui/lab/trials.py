"""The raw trials behind one number."""

from collections.abc import Callable, Iterator

from textual.app import ComposeResult

from morrow_tui.lab.charts import Bar
from morrow_tui.lab.formats import trial_sections, trial_title
from morrow_tui.lab.record import Trial
from morrow_tui.tui.dialogs import Dialog
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.lab.drawing import grade_line, mark, section
from morrow_tui.tui.text import MUTED, WARN, line, lines, paragraphs
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table


def trials_table(grade: Callable[[], str], *, id: str, empty: str = "", mixed: bool = False) -> Table[Trial]:
    """`grade` names the grade that the marks show. Trials of `mixed` modes show theirs at any width."""

    def outcome(trial: Trial) -> str:
        return trial.error or trial.answer or next((given.reason for given in trial.grades.values()), "")

    return Table(
        Column("", lambda trial: mark(trial.grades.get(grade()), trial.error), width=1),
        Column("task", lambda trial: trial.slot.task, width=18),
        Column("mode", lambda trial: line(trial.slot.mode, MUTED), width=20, needs=0 if mixed else 100),
        Column("outcome", lambda trial: line(outcome(trial), WARN if trial.error else "")),
        key=lambda trial: trial.slot,
        empty=empty,
        id=id,
        classes="box",
    )


class TrialsScreen(Dialog):
    DEFAULT_CSS = """
    TrialsScreen #trials { height: 2fr; }
    TrialsScreen #trial { height: 3fr; }
    """

    def __init__(self, chart: str, bar: Bar, first: Trial | None = None) -> None:
        title = " · ".join(filter(None, (f"{chart}: {bar.figure}", bar.label, bar.model)))
        super().__init__(title, large=True)
        self._bar, self._first, self._failures_only = bar, first, False
        self._table = trials_table(
            lambda: bar.grade,
            id="trials",
            empty="None failed. Press ! to see them all.",
            mixed=len({trial.slot.mode for trial in bar.trials}) > 1,
        )
        self._panel = Panel(id="trial")

    def body(self) -> ComposeResult:
        yield self._table
        yield self._panel

    def on_mount(self) -> None:
        self._table.show(self._bar.trials)
        if self._first:
            self._table.move_to(self._first.slot)

    def verbs(self) -> Iterator[Verb]:
        yield Key.FAILURES.does(self._toggle_failures, "all" if self._failures_only else "failures only")
        yield Key.OPEN.does(self._panel.focus, "scroll the trial")
        yield from super().verbs()

    def _toggle_failures(self) -> None:
        self._failures_only = not self._failures_only
        self._table.show(self._bar.failures if self._failures_only else self._bar.trials)

    def on_table_highlighted(self) -> None:
        if (trial := self._table.current) is None:
            return self._panel.show("", "")
        grades = lines(*(grade_line(name, grade) for name, grade in trial.grades.items()))
        parts = (section(heading, text) for heading, text in trial_sections(trial).items())
        self._panel.show(paragraphs(grades, *parts), trial_title(trial))
        self._panel.scroll_home(animate=False)
