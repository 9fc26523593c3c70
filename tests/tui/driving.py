"""Drives the real app through Textual's Pilot, and waits for its jobs and messages, never for a time."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from morrow_tui.tui.app import MorrowApp

SMALL, LARGE = (80, 24), (140, 42)
_PATIENCE_SECONDS = 120


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys, wait=True):
        """Each key, then everything that it started. Without `wait`, jobs are left running."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
            await (self.settle() if wait else self._drawn())

    async def type(self, text, *then, wait=True):
        """Pasted, which is many times quicker than a key for each letter."""
        self.app.post_message(events.Paste(text))
        await self.settle()
        await self.press(*then, wait=wait)

    async def command(self, words):
        """Through the palette."""
        await self.press("ctrl+p")
        await self.type(words, "enter")

    async def click(self, text, times=1, within=None):
        """Click the first place where the screen, or one widget, shows this text."""
        region = self.app.screen.query_one(within).region if within else self.app.screen.region
        for y, row in enumerate(self.rows[region.y : region.bottom], region.y):
            if (x := row.find(text, region.x, region.right)) >= 0:
                await self.pilot.click(offset=(x, y), times=times)
                return await self.settle()
        raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}")

    async def choose(self, rule, times=1):
        await self.click(rule, times, within="#lessons")

    async def looks_again(self):
        """What the next polls would bring."""
        self.app.check_store()
        self.app.screen_stack[0].query_one("#live").poll()
        self.app.screen_stack[0].query_one("Banner").look()
        await self.settle()

    async def settle(self):
        """Wait until no job runs and no message waits."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.app.is_running and self.app.return_code is None:
            assert time.monotonic() < deadline, f"Still busy:\n{self.screen}"
            for thread in [*self.app.board.threads.values()]:
                await asyncio.to_thread(thread.join, _PATIENCE_SECONDS)
            await self._drawn()
            if not (self.app.board.threads or self._has_messages()):
                return

    async def sees(self, text):
        """Wait for text that a poll or a running job will bring."""
        await self.until(lambda: text in self.text, f"{text!r} never appeared")

    async def until(self, condition, failure="It never happened"):
        deadline = time.monotonic() + _PATIENCE_SECONDS / 3
        while not condition():
            assert time.monotonic() < deadline, f"{failure}:\n{self.screen}"
            await self.pilot.pause(0.03)

    async def _drawn(self):
        await self.pilot.pause(0)
        while self._has_messages() and self.app.return_code is None:
            await self.pilot.pause(0)

    def _has_messages(self):
        screen = self.app.screen
        nodes = [self.app, *screen.walk_children(with_self=True)]
        pending = (
            screen._layout_required
            or screen._callbacks
            or any(w._layout_required for w in nodes[1:] if w.display)
        )
        return pending or any(node.message_queue_size or node._next_callbacks for node in nodes)

    @property
    def rows(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.rows)

    @property
    def text(self):
        """The screen with runs of spaces closed up."""
        return "\n".join(" ".join(row.split()) for row in self.rows)

    @property
    def toasts(self):
        return "\n".join(self.app.toasts)

    @property
    def keys(self):
        return self.boxed("KeyBar")

    def boxed(self, selector):
        """The words that one widget shows, as one line, so that wrapping and its neighbours do not matter."""
        return " ".join(self.lines_of(selector)).strip()

    def lines_of(self, selector):
        widget = self.app.screen.query_one(selector)
        region = widget.scrollable_content_region
        rows = (
            row[region.x : region.right].strip("▌▏").split() for row in self.rows[region.y : region.bottom]
        )
        return [" ".join(words) for words in rows if words]

    def row_with(self, text, within=None):
        return next(
            (row for row in (self.lines_of(within) if within else self.text.splitlines()) if text in row), ""
        )


def keep_toasts(app):
    """On a slow machine, a toast may fade before a test looks."""
    app.toasts, notify = [], app.notify

    def kept(message, **options):
        app.toasts.append(message)
        notify(message, **options)

    app.notify = kept


@asynccontextmanager
async def open_app(core, *, size=SMALL, workspace="", page="", demo=False, settled=True, **options):
    app = MorrowApp(core, workspace, demo=demo)
    app.animation_level = "none"
    keep_toasts(app)
    try:
        async with app.run_test(size=size, **options) as pilot:
            user = User(pilot)
            if settled:
                await user.settle()
            if page:
                await user.command(page)
            yield user
    finally:
        app.board.wait()
