"""What matters: the lessons ranked by what they did in a period."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from morrow_tui.activity import PERIODS, Impact, sparkline
from morrow_tui.common.text import counted
from morrow_tui.guards.describing import enforcement
from morrow_tui.tui.acts import lesson_verbs
from morrow_tui.tui.keys import Key, Verb, numbered
from morrow_tui.tui.shell import Pane
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    FAINT,
    GOOD,
    MUTED,
    WARN,
    joined,
    line,
    lines,
    plain,
    spread,
    tab_strip,
)
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table
from morrow_tui.tui.wording import ENFORCEMENT

_POLL_SECONDS = 5
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_COUNTS = {"stops": BAD, "fires": GOOD, "breaches": WARN}


class MattersPane(Pane):
    HELP = (
        "Lessons by their stops, then fires, then breaches, which are calls and replies that broke the rule and went "
        "through. An idle lesson did nothing in the period. One is often overruled if you lifted or mended at least "
        "three of its decisions, and a quarter of them. The chart shows the chosen lesson's share of all activity."
    )

    def __init__(self) -> None:
        super().__init__()
        self._period, self._since, self._totals = "week", "", list[int]()
        self._chart = Panel(id="chart")
        self._chart.can_focus = False
        self._table: Table[Impact] = Table(
            Column("", lambda impact: ENFORCEMENT[enforcement(impact.lesson)], width=1),
            Column("lesson", _rule),
            *(Column(name, partial(_count, name), width=len(name), right=True) for name in _COUNTS),
            Column("overruled", partial(_count, "overruled"), width=9, right=True, needs=100),
            Column("", lambda impact: partial(_spark, impact), width=16),
            key=lambda impact: impact.lesson.id,
            empty="Once you have lessons, those that do the most come first here.",
            gap=1,
            classes="box",
        )
        self._table.border_title = "What matters"

    def compose(self) -> ComposeResult:
        yield self._chart
        yield self._table

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, lambda: self.reload() if self.display else None)

    def verbs(self) -> Iterator[Verb]:
        if impact := self._table.current:
            yield from lesson_verbs(self.shell, impact.lesson)
            yield Key.OPEN.does(partial(self.shell.open_sheet, impact.lesson.id))
        for digit, period in enumerate(PERIODS, 1):
            yield numbered(digit, f"Show {period}", partial(self._choose, period), "period")

    def reload(self) -> None:
        workspace, period = self.workspace, self._period
        self.jobs.run(
            lambda job: self.morrow.activity.ranking(self.morrow.snapshot().in_sight(workspace), period),
            partial(self._loaded, period),
            group="load",
        )

    def on_table_highlighted(self) -> None:
        chosen = self._table.current
        self._chart.show(partial(self._drawn, chosen.series) if chosen else "")

    def _choose(self, period: str) -> None:
        self._period = period
        self.reload()

    def _loaded(self, period: str, ranking: Sequence[Impact]) -> None:
        self._totals = [sum(step) for step in zip(*(impact.series for impact in ranking), strict=True)]
        self._since = f"a {period} ago"
        sums = (
            plain(f"{name} {sum(getattr(i, name) for i in ranking):,}", style)
            for name, style in _COUNTS.items()
        )
        self._chart.border_title = tab_strip(enumerate(PERIODS, 1), [period])
        self._chart.border_subtitle = joined(*sums, by=" · ")
        idle, overruled = sum(i.idle for i in ranking), sum(i.often_overruled for i in ranking)
        self._table.border_subtitle = (
            f"{counted(len(ranking), 'lesson')} · {idle} idle · {overruled} often overruled"
        )
        self._table.show(ranking, cursor=None if self._table.cursor else 0)
        self.on_table_highlighted()

    def _drawn(self, own: Sequence[int], width: int) -> Content:
        """A bar for each step, of which the chosen lesson's part is coloured."""
        height = max(self._chart.size.height - 1, 1)
        scale, steps = 8 * height / (max(self._totals) or 1), len(own)
        widths = [(at + 1) * width // steps - at * width // steps for at in range(steps)]
        thick = max(min(widths) - 1, 1)
        rows = []
        for level in range(8 * height - 8, -1, -8):
            cells = []
            for total, part, room in zip(self._totals, own, widths, strict=True):
                tall, mine = (min(max(math.ceil(count * scale) - level, 0), 8) for count in (total, part))
                style = FAINT if not mine else f"{ACCENT} on {FAINT}" if tall == 8 else ACCENT
                cells += [(" " * (room - thick), ""), (_EIGHTHS[mine or tall] * min(thick, room), style)]
            rows.append(Content.assemble(*cells))
        return lines(*rows, spread(plain(self._since, MUTED), plain("now", MUTED), width))


def _rule(impact: Impact) -> Content:
    is_quiet = impact.idle or impact.lesson.status == "paused"
    remark = plain(
        impact.remark and f"{impact.remark}:", WARN if impact.often_overruled else f"italic {MUTED}"
    )
    return joined(remark, line(impact.lesson.rule, MUTED if is_quiet else ""), by=" ")


def _count(name: str, impact: Impact) -> Content:
    count = getattr(impact, name)
    if not count:
        return plain("·", FAINT)
    return plain(str(count) if count < 10_000 else f"{count // 1000}k", _COUNTS.get(name, WARN))


def _spark(impact: Impact, width: int) -> Content:
    return plain(f" {sparkline(impact.series, width - 1)}", COOL).highlight_regex("·", style=FAINT)
