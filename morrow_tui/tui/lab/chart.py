"""One chart at a time, under a row of the measures to choose from."""

import re
from collections.abc import Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.style import Style
from textual.widgets import Static

from morrow_tui.lab.charts import Bar, Chart
from morrow_tui.tui.lab.drawing import drawn
from morrow_tui.tui.text import ACCENT, MUTED, joined, line
from morrow_tui.tui.widgets.table import Column, Table

_NUMBER = Style.from_meta({"number": True})
_LONGEST_NAME = 30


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
        self._bars: Table[Bar] = Table(key=lambda bar: (bar.model, bar.label), id="bars", classes="box")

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
