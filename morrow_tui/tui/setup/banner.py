"""One line at the top, for the most pressing thing that waits for the user's word."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import ACCENT, clickable, joined, line, plain

if TYPE_CHECKING:
    from morrow_tui.tui.setup.notices import Notice

_POLL_SECONDS = 3


class Banner(InShell, Widget):
    ALLOW_SELECT = False
    notice: "Notice | None" = None
    _slow: "tuple[object, list[Notice]]" = (None, [])
    _answers = 0

    def on_mount(self) -> None:
        self.display = False
        if not self.shell.demo:
            self.shell.changed.subscribe(self, lambda _: self.look())
            self.shell.noticed.subscribe(self, lambda _: self._answered())
            # A pull or a breach changes nothing in the store, so no other poll reports it.
            self.set_interval(_POLL_SECONDS, self.look)

    def render(self) -> Content:
        if not self.notice:
            return Content()
        key = joined(plain("f3", f"bold {ACCENT}"), self.notice.verb, by=" ")
        said = line(f"› {self.notice.headline}").truncate(
            self.size.width - key.cell_length - 2, ellipsis=True
        )
        return clickable(joined(said, key, by="  "), Key.NOTICE.about)

    def verbs(self) -> Iterator[Verb]:
        if self.notice:
            yield Key.NOTICE.does(partial(self.notice.open, self.shell))

    def _answered(self) -> None:
        self._answers += 1
        self.look()

    def look(self) -> None:
        workspace, answers, asks = self.workspace, self._answers, bool(self.shell.overview.fact_questions)

        def work(job: Job) -> tuple[tuple[str, ...], "Notice | None"]:
            from morrow_tui.tui.setup import connecting, notices

            job.give_way()
            assistants = connecting.known_assistants(workspace)
            connected = tuple(each.name for each in assistants if connecting.is_connected(each))
            if (stamp := (notices.slow_stamp(self.morrow, workspace), answers)) != self._slow[0]:
                self._slow = (stamp, notices.slow_ones(self.morrow, workspace))
            waiting = [
                *notices.waiting(self.morrow, workspace, assistants, has_questions=asks),
                *self._slow[1],
            ]
            return connected, next((notice for notice in waiting if not notice.is_declined), None)

        # The poll of the store reports a fault, and once is enough.
        self.jobs.run(work, lambda found: self._show(*found), group="look", failed=lambda _: None)

    def _show(self, connected: tuple[str, ...], notice: "Notice | None") -> None:
        self.notice, self.display = notice, notice is not None
        self.refresh()
        if connected != self.shell.connected:
            self.shell.connected = connected
            self.shell.changed.publish(None)
