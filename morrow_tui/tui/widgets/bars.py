"""The bar at the top, which says where we are and what is going on, and the one key bar at the bottom."""

import time
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, islice

from textual.content import Content
from textual.widget import Widget

from morrow_tui.common.text import counted
from morrow_tui.scopes import scope_name
from morrow_tui.tui.keys import Key, shown_as
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import ACCENT, BAD, MUTED, WARN, bar, clickable, joined, line, plain, spread

_SPINNER = "◐◓◑◒"
_LONG_SECONDS = 5
_GAP = "  "
_AT_THE_RIGHT = (Key.PALETTE.about, Key.HELP.about)


class _Bar(InShell, Widget):
    """One line, which is drawn again only if it has changed."""

    ALLOW_SELECT = False
    _shown = Content()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.app.is_running and not (text := self._text()).is_same(self._shown):
            self._shown = text
            self.refresh()

    def render(self) -> Content:
        return self._shown

    def _text(self) -> Content:
        raise NotImplementedError


class KeyBar(_Bar):
    """As many of the keys that work now as fit. Under a dialog, which has the bar then, it is blank."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.redraw())
        self.app.screen_change_signal.subscribe(self, lambda screen: self.redraw())

    def _text(self) -> Content:
        taken, keys = set[str](), []
        for verb in self.shell.verbs() if self.screen is self.app.screen else ():
            if verb.label:
                free = (key for key in verb.keys if key not in taken and not self.shell.is_typed(key))
                keys += [(shown_as(key), verb.label, verb.about) for key in islice(free, 1)]
            taken.update(verb.keys)
        return _key_line(tuple(keys), self.size.width)


@lru_cache(maxsize=32)
def _key_line(keys: Sequence[tuple[str, str, str]], width: int) -> Content:
    """Each key comes with its label and its verb's name. Neighbours with one label share it."""
    left, right, back = list[Content](), list[Content](), None
    for label, same in groupby(keys, key=lambda key: key[1]):
        names = {about: clickable(plain(key, f"bold {ACCENT}"), about) for key, _, about in same}
        first = next(iter(names))
        entry = joined(joined(*names.values(), by="/"), clickable(plain(f" {label}"), first))
        (right if first in _AT_THE_RIGHT else left).append(entry)
        if first == Key.BACK.about:
            back = entry
    while left and sum(entry.cell_length + len(_GAP) for entry in (*left, *right)) > width + len(_GAP):
        del left[-2 if left[-1] is back and len(left) > 1 else -1]  # The way out is the last to go.
    return spread(joined(*left, by=_GAP), joined(*right, by=_GAP), width)


class TopBar(_Bar):
    def __init__(self, pages: Sequence[tuple[str, str]]) -> None:
        """Each page comes with the name of the verb that opens it."""
        super().__init__()
        self._pages = pages
        self._ticks = self._most_pending = 0
        self._place = ("", "global")
        self._state: object = None
        self._step = ("", 0.0)
        """The label of the work in hand, and when it began."""

    def on_mount(self) -> None:
        self.set_interval(0.15, self._follow)
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self._follow())

    def _follow(self) -> None:
        shell = self.shell
        state = (shell.overview, shell.page, shell.workspace, shell.fault, bool(shell.board.progress))
        if state != self._state or shell.board.progress:
            self._state = state
            self.redraw()

    def _text(self) -> Content:
        shell, width = self.shell, self.size.width
        if self._place[0] != self.workspace:  # Naming a project reads the disk.
            self._place = (self.workspace, scope_name(self.workspace))
        pages = [
            clickable(plain(name, f"bold {ACCENT}" if name == shell.page else MUTED), about)
            for name, about in self._pages
            if self.screen.has_class("-wide") or name == shell.page != "Home"
        ]
        left = joined(
            plain("◒ Morrow", f"bold {ACCENT}"),
            clickable(line(self._place[1], "bold", limit=24), Key.PROJECT.about),
            plain(" DEMO ", f"bold reverse {ACCENT}") if shell.demo else "",
            plain(" SHADOW: nothing is sent or stopped ", f"bold reverse {WARN}")
            if shell.overview.settings.shadow
            else "",
            *pages,
            by=_GAP,
        )
        right = self._work() or line(shell.fault, BAD) or self._standing()
        return spread(left, right.truncate(max(width * 3 // 4 - 1, 1), ellipsis=True), width)

    def _standing(self) -> Content:
        now = self.shell.overview
        writer = joined(plain("writer", MUTED), line(now.settings.writer or "bank", limit=24), by=" ")
        lessons = counted(now.live, "live lesson") + f", {now.paused:,} paused" * bool(now.paused)
        return joined(clickable(writer, Key.WRITER.about), plain(lessons, MUTED), by=" · ")

    def _work(self) -> Content:
        reports, pending = [*self.shell.board.progress.values()], self.shell.overview.pending_heads
        self._most_pending = max(self._most_pending, pending) if pending else 0
        if pending:  # Another process fits them.
            reports.append(
                (f"{counted(pending, 'head')} to fit", self._most_pending - pending, self._most_pending)
            )
        label, done, total = reports[0] if reports else ("", 0, 0)
        if label != self._step[0]:
            self._step = (label, time.monotonic())
        if not reports:
            return Content()
        if total:
            return joined(bar(done / total, 10, ACCENT), f"{done / total:.0%}", line(label), by=" ")
        self._ticks += 1
        seconds = time.monotonic() - self._step[1]
        waited = plain(f"{seconds:.0f} s" * (seconds >= _LONG_SECONDS), MUTED)
        return joined(plain(_SPINNER[self._ticks % len(_SPINNER)], ACCENT), waited, line(label), by=" ")
