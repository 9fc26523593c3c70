"""What every tab can rely on: the morrow, the workspace, messages, progress and news of changes."""

import time
from functools import cached_property
from typing import cast

from rich.traceback import Traceback
from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.signal import Signal

from morrow_tui.common.errors import CancelledError, MorrowError
from morrow_tui.common.settings import save_settings
from morrow_tui.common.text import printable
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import JobBoard, Jobs
from morrow_tui.upkeep.tasks import Overview

CAUSE = "app"
"""How the audit trail and the activity feed name the app."""
_LONGEST_TOAST = 700


class Shell(App[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(self, morrow: Morrow, workspace: str = "") -> None:
        super().__init__()
        self.morrow, self.workspace = morrow, workspace
        self.project = workspace
        """The last workspace that was not the global one."""
        self.connected: tuple[str, ...] = ()
        """The names of the assistants that have Morrow's hooks."""
        self.overview = Overview()
        self.fault = ""
        """Why the store or the settings cannot be read, while that lasts."""
        self.changed: Signal[Overview] = Signal(self, "changed")
        self.noticed: Signal[None] = Signal(self, "noticed")
        """Something outside the store has changed, such as an assistant's settings."""
        self.board = JobBoard(self, self.report_error)
        self.jobs = Jobs(self, self.board)
        self.demo = False
        morrow.progress = self.board.report_progress

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self.board.last_key = time.monotonic()
        await super().on_event(event)

    def check_store(self) -> None:
        """Look for changes now, without waiting for the next poll. Call it after a write."""
        workspace, last = self.workspace, self.overview
        self.jobs.run(
            lambda job: self.morrow.upkeep.overview(workspace, last),
            self._seen,
            group="poll",
            failed=self._unreadable,
        )

    def check_notices(self) -> None:
        self.noticed.publish(None)

    def save_settings(self, changes: dict[str, object]) -> None:
        self.jobs.run(
            lambda job: save_settings(changes), lambda _: self.check_store(), group="save", queue=True
        )

    def toggle_shadow(self) -> None:
        self.save_settings({"shadow": not self.overview.settings.shadow})

    def tell(self, message: str, title: str = "", severity: SeverityLevel = "information") -> None:
        """A toast whose text is never read as markup."""
        seconds = 4 + len(message) // 40 if severity == "information" else 12
        text = printable(message[:_LONGEST_TOAST])
        self.notify(text, title=printable(title), severity=severity, timeout=seconds, markup=False)

    def report_error(self, error: MorrowError) -> None:
        if not isinstance(error, CancelledError):
            self.tell(str(error), severity="error")

    def on_unmount(self) -> None:
        self.board.close()

    def wait_for_jobs(self) -> None:
        self.board.wait()

    def _seen(self, now: Overview) -> None:
        if now.problem and now.problem != self.overview.problem:
            self.tell(now.problem, severity="error")
        if now != self.overview or self.fault:
            self.overview, self.fault = now, ""
            self.changed.publish(now)

    def _unreadable(self, error: MorrowError) -> None:
        if str(error) != self.fault:
            self.fault = str(error)
            self.report_error(error)

    def _fatal_error(self) -> None:
        # Textual's own traceback prints local variables, which may hold keys and prompts. It has no public switch.
        self.panic(Traceback(show_locals=False, width=None))


class InShell:
    """Gives a widget or a screen the shell, and jobs of its own."""

    @cached_property
    def shell(self) -> Shell:
        # Cached, because a job's thread cannot always find the app.
        return cast(Shell, cast(DOMNode, self).app)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(cast(DOMNode, self), self.shell.board)

    @property
    def morrow(self) -> Morrow:
        return self.shell.morrow

    @property
    def workspace(self) -> str:
        return self.shell.workspace
