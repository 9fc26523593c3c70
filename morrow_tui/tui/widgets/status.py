"""The line that always says who writes the examples, where we are, and what is going on."""

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from morrow_tui.common.text import counted
from morrow_tui.scopes import scope_name
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import ACCENT, BAD, MUTED, WARN, bar, joined, line, plain

_SPINNER = "◐◓◑◒"


class StatusLine(InShell, Widget):
    ALLOW_SELECT = False
    _shown = Content()
    _ticks = 0
    _place = ("", "global")

    def on_mount(self) -> None:
        self.set_interval(0.15, self.redraw)

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        self._ticks += 1
        if not (text := self._text()).is_same(self._shown):
            self._shown = text
            self.refresh()

    def render(self) -> Content:
        return self._shown

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            await self.app.run_action(action)

    def _text(self) -> Content:
        now, width = self.shell.overview, self.size.width
        if self._place[0] != self.workspace:  # Naming a project reads the disk.
            self._place = (self.workspace, scope_name(self.workspace))
        left = joined(
            plain(" DEMO: lessons are not kept ", f"bold reverse {ACCENT}") if self.shell.demo else "",
            plain(" SHADOW: nothing is sent or stopped ", f"bold reverse {WARN}")
            if now.settings.shadow
            else "",
            _setting("project" if self.workspace else "", self._place[1], "choose_workspace"),
            _setting("writer", now.settings.writer or "bank", "choose_writer"),
            by=" · ",
        )
        right = self._work() or line(self.shell.fault, BAD)
        if not right:
            paused = f", {now.paused:,} paused" if now.paused else ""
            right = plain(f"{counted(now.live, 'live lesson')}{paused}", MUTED)
        left = left.truncate(max(width - right.cell_length - 2, width * 2 // 5), ellipsis=True)
        right = right.truncate(max(width - left.cell_length - 2, 1), ellipsis=True)
        return joined(left, " " * (width - left.cell_length - right.cell_length), right)

    def _work(self) -> Content:
        if not (reports := list(self.shell.board.progress.values())):
            return Content()
        label, done, total = reports[0]
        if not total:
            return joined(plain(_SPINNER[self._ticks % len(_SPINNER)], ACCENT), line(label), by=" ")
        meter = bar(done / total, 20 if self.size.width > 110 else 6, ACCENT)
        return joined(meter, f"{done / total:.0%}", line(label), by=" ")


def _setting(name: str, value: str, action: str) -> Content:
    return joined(plain(name, MUTED), line(value), by=" ").stylize(Style.from_meta({"hint": action}))
