"""Slow work, off the UI thread. A job reports, and the callbacks that draw run on the UI thread."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from textual.app import App
from textual.dom import DOMNode

from morrow_tui.common.errors import OUT_OF_MEMORY, CancelledError, MorrowError

Result = TypeVar("Result")
_LULL_SECONDS = 0.2


class JobBoard:
    """What the jobs of one app share: their threads, their progress, and the work that is still owed."""

    def __init__(self, app: App[None], report_error: Callable[[MorrowError], object]) -> None:
        self.app, self.report_error = app, report_error
        self.threads: dict[threading.Event, threading.Thread] = {}
        """Each under the event that cancels its job."""
        self.owed: dict[object, Callable[[], None]] = {}
        """Queued work that has not started yet, such as a confirmed erasure, in order."""
        self.progress: dict[int, tuple[str, int, int]] = {}
        """The last report of each thread that is at work."""
        self.closed = False
        self.last_key = self._last_move = 0.0

    def note_key(self, *, is_typed: bool) -> None:
        """Typing makes jobs give way, and so do moves in quick succession. A single move does not."""
        now = time.monotonic()
        if is_typed or now - self._last_move < _LULL_SECONDS:
            self.last_key = now
        self._last_move = now

    def report_progress(self, label: str, done: int, total: int) -> None:
        """For any thread. It is also where a download or the bank's embedding learns that the app has quit."""
        if self.closed:
            raise CancelledError("Cancelled.")
        self.progress[threading.get_ident()] = (label, done, total)

    def close(self) -> None:
        self.closed = True
        for cancel in self.threads:
            cancel.set()

    def wait(self) -> None:
        """After the app has quit: what was queued is done, and no job still uses the store when it is closed."""
        for thread in list(self.threads.values()):
            thread.join()
        for order in list(self.owed):
            self.owed.pop(order)()


class Job:
    """What the work is handed: `cancel` and `progress` fit the core's arguments of those names."""

    def __init__(self, owner: DOMNode, board: JobBoard) -> None:
        self.cancel = threading.Event()
        self._owner, self._board = owner, board

    @property
    def wanted(self) -> bool:
        """Whether anyone is still there to see the result."""
        return self._board.app.is_running and self._owner.is_running and self._owner.is_attached

    def progress(self, label: str, done: int, total: int) -> None:
        self._board.report_progress(label, done, total)

    def give_way(self) -> None:
        """Wait for a lull in typing. For work that can wait, and that would slow the keys or be redone after each."""
        while (left := self._board.last_key + _LULL_SECONDS - time.monotonic()) > 0:
            if self.cancel.wait(left):
                return

    def send(self, callback: Callable[..., object], *arguments: object) -> None:
        """Run a callback on the UI thread, unless the widget that started the job has gone."""

        def deliver() -> None:
            if self.wanted:
                callback(*arguments)

        self._board.app.call_later(deliver)


@dataclass(eq=False)
class _Order:
    work: Callable[[Job], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[MorrowError], object]


class Jobs:
    """The jobs of one widget or screen.

    Plain threads, since Textual's workers share a small pool that jobs waiting for a model would fill.
    """

    def __init__(self, owner: DOMNode, board: JobBoard) -> None:
        self._owner, self._board = owner, board
        self._running: dict[object, Job] = {}
        self._waiting: dict[object, deque[_Order]] = {}

    def run(
        self,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        *,
        group: str = "",
        queue: bool = False,
        failed: Callable[[MorrowError], object] | None = None,
    ) -> None:
        """Jobs of one group run one at a time, and only the newest waits its turn, or with `queue` all do.

        Queued work that a quit overtakes is still run, with its `cancel` set.
        A MorrowError goes to `failed`, by default a toast. Any other exception is a bug, and ends the app.
        """
        key = group or object()
        order = _Order(work, done, failed or self._board.report_error)
        if key not in self._running:
            self._start(key, order)
        elif queue:
            self._waiting.setdefault(key, deque()).append(order)
            self._board.owed[order] = partial(self._run_late, work)
        else:
            self._waiting[key] = deque([order])

    def running(self, group: str) -> bool:
        return group in self._running

    def stop(self, group: str | None = None) -> None:
        """Cancel one group, or all. Work that heeds it ends in `failed` with a CancelledError."""
        for key, job in self._running.items():
            if group in (None, key):
                job.cancel.set()
                for order in self._waiting.pop(key, ()):
                    self._board.owed.pop(order, None)

    def _run_late(self, work: Callable[[Job], object]) -> None:
        job = Job(self._owner, self._board)
        job.cancel.set()
        with suppress(MorrowError):
            work(job)

    def _start(self, key: object, order: _Order) -> None:
        board = self._board
        if board.closed:
            return
        board.owed.pop(order, None)
        job = self._running[key] = Job(self._owner, board)

        def finish(callback: Callable[[Any], object] | None, value: object) -> None:
            del self._running[key]
            if waiting := self._waiting.get(key):
                self._start(key, waiting.popleft())
            if callback and job.wanted:
                callback(value)
            board.threads.pop(job.cancel, None)
            if board.app.is_running:
                board.app.refresh_bindings()

        def in_thread() -> None:
            outcome: tuple[Callable[[Any], object] | None, object]
            try:
                outcome = order.done, order.work(job)
            except MorrowError as error:
                outcome = order.failed, error
            except MemoryError:
                outcome = order.failed, MorrowError(OUT_OF_MEMORY)
            except Exception as error:
                outcome = _reraise, error
            board.progress.pop(threading.get_ident(), None)
            board.app.call_later(finish, *outcome)

        board.threads[job.cancel] = threading.Thread(target=in_thread, name=f"morrow job {key}")
        board.threads[job.cancel].start()


def _reraise(error: Exception) -> None:
    raise error
