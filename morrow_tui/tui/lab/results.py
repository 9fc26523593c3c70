"""A run's results: a chart for each measure, and the raw trials behind each number."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from morrow_tui.lab.charts import Bar, Chart
from morrow_tui.lab.formats import trial_sections, trial_title
from morrow_tui.lab.questions import ADAPTIVE, MODES
from morrow_tui.lab.record import Grade, Trial
from morrow_tui.tui.dialogs import Dialog
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, joined, line, lines, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_NUMBER = Style.from_meta({"number": True})
_LONGEST_NAME = 30


def drawn(bar: Bar, width: int) -> Content:
    """The baselines have another colour than Morrow's own modes. The interval runs from ├ to ┤."""
    colour = "$text-secondary" if bar.label in MODES and bar.label not in ADAPTIVE else ACCENT
    cells = [("·", "$faint")] * width

    def paint(start: float, end: float, glyph: str, style: str) -> None:
        first, last = sorted(round(share * width) for share in (start, end))
        cells[first:last] = [(glyph, style)] * (last - first)

    if bar.interval:
        paint(*bar.interval, "─", MUTED)
    paint(bar.start, bar.end, "■", colour)
    for share, glyph in zip(bar.interval or (), "├┤", strict=False):
        at = min(int(share * width), width - 1)
        cells[at] = (glyph, "$foreground")
    return Content.assemble(*cells)


def mark(grade: Grade | None, error: str = "") -> Content:
    if grade:
        return plain("✓", GOOD) if grade.passed else plain("✗", BAD)
    return plain("!", WARN) if error else plain("?", MUTED)


def grade_line(label: str, grade: Grade | None, error: str = "") -> Content:
    return joined(
        mark(grade, error), plain(label, "bold"), plain(grade.reason if grade else "", MUTED), by=" "
    )


def section(heading: str, text: str) -> Content:
    return lines(plain(heading, f"bold {ACCENT}"), text)


class ChartView(Vertical):
    DEFAULT_CSS = """
    ChartView { height: 1fr; }
    ChartView #measures { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.measure = ""
        self._charts: dict[str, Chart] = {}
        self._measures = Static(id="measures")
        self._bars: Table[Bar] = Table(
            key=lambda bar: (bar.model, bar.label),
            empty="A run's results appear here.",
            id="bars",
            classes="box",
        )

    @property
    def bar(self) -> Bar | None:
        return self._bars.current

    def compose(self) -> ComposeResult:
        yield self._measures
        yield self._bars

    def show(self, charts: Sequence[Chart]) -> None:
        self._charts = {chart.name: chart for chart in charts}
        self._choose(self.measure if self.measure in self._charts else next(iter(self._charts), ""))

    def step(self, step: int) -> None:
        if names := list(self._charts):
            self._choose(names[(names.index(self.measure) + step) % len(names)])

    def on_resize(self) -> None:
        self._draw_measures()

    def on_click(self, event: events.Click) -> None:
        # Run by the table, since a message that this widget sent would bubble no further than it.
        if measure := event.style.meta.get("measure"):
            self._bars.call_later(self._choose, measure)
        elif event.style.meta.get("number") and event.chain == 1:
            self.app.simulate_key("enter")

    def _choose(self, measure: str) -> None:
        self.measure = measure
        chart = self._charts.get(measure, Chart("", "", ()))
        self._bars.border_title = line(chart.about)
        self._bars.columns = _columns(chart.bars)
        self._bars.show(chart.bars)
        self._draw_measures()

    def _draw_measures(self) -> None:
        names = list(self._charts)
        tabs = [
            line(name, f"bold underline {ACCENT}" if name == self.measure else MUTED).stylize(
                Style.from_meta({"measure": name})
            )
            for name in names
        ]
        # The first ones give way, to keep the chosen one in view.
        chosen, first = names.index(self.measure) if names else 0, 0
        while first < chosen and joined(*tabs[first : chosen + 1], by="  ").cell_length > self.size.width - 6:
            first += 1
        self._measures.update(joined("…" if first else "", *tabs[first:], by="  "))


def _columns(bars: Sequence[Bar]) -> tuple[Column[Bar], ...]:
    def model(bar: Bar) -> str:
        return re.sub(r"read by |\b(?:ollama|openai|cli):", "", bar.model)

    def tokens(bar: Bar) -> str:
        return f"{bar.tokens} tokens" if bar.tokens else ""

    several = len({bar.model for bar in bars}) > 1
    models, labels, figures, costs = (
        min(max((len(text(bar)) for bar in bars), default=0), _LONGEST_NAME)
        for text in (model, lambda bar: bar.label, lambda bar: bar.figure, tokens)
    )
    columns: list[Column[Bar] | None] = [
        Column("", lambda bar: line(model(bar), MUTED), width=min(models, 22)) if several else None,
        Column("", lambda bar: bar.label, width=labels),
        Column("", lambda bar: partial(drawn, bar)),
        Column("", lambda bar: line(bar.figure).stylize(_NUMBER), width=figures, right=True),
        Column(
            "",
            lambda bar: line(tokens(bar), MUTED).stylize(_NUMBER),
            costs,
            right=True,
            needs=76 + several * models,
        )
        if costs
        else None,
    ]
    return tuple(filter(None, columns))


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
