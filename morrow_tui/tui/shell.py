"""What every screen can rely on: the core, the workspace, keys, messages, undoing and news of changes."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import ClassVar, NamedTuple, cast

from rich.traceback import Traceback
from textual import events
from textual.app import App
from textual.containers import Vertical
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.signal import Signal

from morrow_tui.common.errors import CancelledError, MorrowError
from morrow_tui.common.settings import save_settings
from morrow_tui.common.text import printable
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job, JobBoard, Jobs
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.upkeep.tasks import Overview

CAUSE = "app"
"""How the history and the log name the app."""
POLL_SECONDS = 0.7
_LONGEST_TOAST = 700
_CATCHING_UP_SECONDS = 2
_KEYS = {*"123456789", *(name for key in Key for name in key.keys)}


class Done(NamedTuple):
    """What a change has to say."""

    said: str = ""
    warns: bool = False
    sheet: str = ""
    """A draft that the user should now see."""
    undo: Callable[[], object] | None = None
    """For a change to anything but lessons and drafts, which are undone without it."""


class Shell(App[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(self, morrow: Morrow, workspace: str, *, demo: bool) -> None:
        super().__init__()
        self.morrow, self.workspace, self.demo = morrow, workspace, demo
        self.project = workspace
        """The last workspace that was not the global one."""
        self.page = "Home"
        self.connected: tuple[str, ...] = ()
        """The names of the assistants that have Morrow's hooks."""
        self.overview = Overview(settings=morrow.settings)
        self.fault = ""
        """Why the store cannot be read, while that lasts."""
        self.changed: Signal[None] = Signal(self, "changed")
        self.noticed: Signal[None] = Signal(self, "noticed")
        """Something outside the store has changed, such as an assistant's settings."""
        self.undos: list[Callable[[], object]] = []
        """Each takes one change back, in a job, and may return a sentence. The latest is last."""
        self._keys_pressed = 0
        self.board = JobBoard(self, self.report_error)
        self.jobs = Jobs(self, self.board)
        morrow.progress = self.board.report_progress

    def verbs(self) -> Iterator[Verb]:
        """All that can be done right now. Of two with the same key, the first has it."""
        raise NotImplementedError

    def go_to(self, page: str) -> "Pane":
        raise NotImplementedError

    def open_sheet(self, *lesson_ids: str) -> None:
        raise NotImplementedError

    def is_typed(self, key: str) -> bool:
        """Whether the box that has the focus would take the key as a character."""
        focused = self.screen.focused
        return bool(focused and len(key) == 1 and focused.check_consume_key(key, key))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and self.screen_stack:
            key = event.character if event.character and event.is_printable else event.key
            self._keys_pressed += 1
            is_typed = self.is_typed(key)
            if is_typed or key in ("up", "down", "j", "k"):
                self.board.note_key(is_typed=is_typed)
            if key in _KEYS and not is_typed:
                await self._catch_up()
                if self.screen_stack and self._run(lambda verb: key in verb.keys):
                    await self._catch_up()
                    return
        await super().on_event(event)

    def on_click(self, event: events.Click) -> None:
        if about := event.style.meta.get("verb"):
            self._run(lambda verb: verb.about == about)

    def undisturbed(self) -> Callable[[], bool]:
        """Says later whether no key has been pressed since. Typing could answer a question that comes up late."""
        pressed = self._keys_pressed
        return lambda: self._keys_pressed == pressed

    def check_store(self) -> None:
        """Look for changes now, without waiting for the next poll. Call it after a write."""
        workspace, last = self.workspace, self.overview
        self.jobs.run(
            lambda job: self.morrow.upkeep.overview(workspace, last),
            self._seen,
            group="poll",
            failed=self._unreadable,
        )

    @contextmanager
    def undoable(self, lesson_ids: Collection[str] | None) -> Iterator[None]:
        """For a job. What the block does to these lessons and their drafts, or with None to any, can be undone."""
        undoer = self.morrow.undoer
        before = undoer.mark(lesson_ids)
        try:
            yield
        finally:
            after = undoer.mark(lesson_ids)
            if undoer.differs(before, after):
                self.undos.append(lambda: undoer.undo(before, after, cause=CAUSE))

    def change(
        self,
        work: Callable[[Job], object],
        lesson_ids: Collection[str] | None = (),
        *,
        then: Callable[[], object] = lambda: None,
        group: str = "change",
    ) -> None:
        """Changes are made in the order of their keys, even after a quit. `work` may return a sentence or a `Done`."""

        def recorded(job: Job) -> object:
            with self.undoable(lesson_ids):
                result = work(job)
            if isinstance(result, Done) and result.undo:
                self.undos.append(result.undo)
            return result

        def done(result: object) -> None:
            self.report(result)
            then()

        self.jobs.run(recorded, done, group=group, queue=True)

    def report(self, result: object) -> None:
        done = result if isinstance(result, Done) else Done(result if isinstance(result, str) else "")
        self.check_store()
        if done.sheet:
            self.open_sheet(done.sheet)
        if done.said:
            self.tell(done.said.strip(), "warning" if done.warns else "information")

    def undo(self) -> None:
        def work(job: Job) -> object:
            return self.undos.pop()() if self.undos else "There is nothing to undo."

        def done(result: object) -> None:
            self.report(f"Undone. {result if isinstance(result, str) else ''}")
            self.noticed.publish(None)

        self.jobs.run(work, done, group="change", queue=True)

    def switch(self, setting: str) -> None:
        def work(job: Job) -> Done:
            before = getattr(self.morrow.settings, setting)
            save_settings({setting: not before})
            return Done(undo=lambda: save_settings({setting: before}))

        self.change(work)

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        """A line above the key bar, whose text is never read as markup."""
        seconds = 4 + len(message) // 40 if severity == "information" else 12
        self.clear_notifications()
        self.notify(printable(message[:_LONGEST_TOAST]), severity=severity, timeout=seconds, markup=False)

    def report_error(self, error: MorrowError) -> None:
        if not isinstance(error, CancelledError):
            self.tell(str(error), "error")

    def on_unmount(self) -> None:
        self.board.close()

    def _run(self, is_meant: Callable[[Verb], bool]) -> bool:
        verb = next(filter(is_meant, self.verbs()), None)
        if verb:
            verb.run()
            self.refresh_bindings()
        return verb is not None

    async def _catch_up(self) -> None:
        """Let the widgets handle what is on its way to them, so that keys typed in a burst keep their order."""
        for node in [self.screen, *(self.screen.focused or self.screen).ancestors_with_self[:-1]]:
            reached = asyncio.Event()
            if node.call_later(reached.set):
                with suppress(TimeoutError):  # It may be removed first.
                    await asyncio.wait_for(reached.wait(), _CATCHING_UP_SECONDS)

    def _seen(self, now: Overview) -> None:
        if now.problem and now.problem != self.overview.problem:
            self.tell(now.problem, "error")
        if now != self.overview or self.fault:
            self.overview, self.fault = now, ""
            self.changed.publish(None)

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


class Pane(InShell, Vertical):
    """One page of the app, between the top bar and the key bar. It is made when it is first opened."""

    HELP: ClassVar[str] = ""
    FIRST_FOCUS: ClassVar[str] = "Table"

    def verbs(self) -> Iterator[Verb]:
        yield from ()

    def reload(self) -> None:
        """Read what it shows. Called as it opens, and whenever the store, the settings or the workspace change."""

    def take_focus(self) -> None:
        self.screen.set_focus(self.query(self.FIRST_FOCUS).first())
