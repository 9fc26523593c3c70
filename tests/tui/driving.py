"""Drives the real app through Textual's Pilot, waiting for its jobs instead of sleeping."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from morrow_tui.tui.app import MorrowApp
from morrow_tui.tui.tabs import TabSpec

SMALL, LARGE = (80, 24), (160, 48)
_PATIENCE_SECONDS = 180


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys, wait=True):
        """Each key, then everything that it started. Without `wait`, jobs are left running."""
        for key in keys:
            self.app.simulate_key(key)
            await (self.settle() if wait else self.pilot.pause(0.02))

    async def type(self, text):
        """Pasted, which is many times quicker than a key for each letter."""
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def go(self, tab):
        await self.app.open_tab(tab)
        await self.settle()

    async def click(self, text, times=1):
        """Click the first place where the screen shows this text."""
        for y, row in enumerate(self.rows):
            if text in row:
                await self.pilot.click(offset=(row.index(text), y), times=times)
                return await self.settle()
        raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}")

    async def settle(self):
        """Wait until no job runs and no message waits."""
        quiet, deadline = 0, time.monotonic() + _PATIENCE_SECONDS
        while quiet < 3:
            assert time.monotonic() < deadline, f"Still busy:\n{self.screen}"
            if self.app.board.threads:
                quiet = 0
                await asyncio.sleep(0.01)
            else:
                await self.pilot.pause(0.005)
                quiet = 0 if self.app.board.threads else quiet + 1
            if not self.app.is_running or self.app.return_code is not None:
                return

    async def sees(self, text):
        """Wait for text that a poll or a running job will bring."""
        await self.until(lambda: text in self.text, f"{text!r} never appeared")

    async def until(self, condition, failure="It never happened"):
        deadline = time.monotonic() + _PATIENCE_SECONDS / 3
        while not condition():
            assert time.monotonic() < deadline, f"{failure}:\n{self.screen}"
            await asyncio.sleep(0.05)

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

    def boxed(self, selector):
        """The words that one widget shows, as one line, so that wrapping and its neighbours do not matter."""
        region = self.app.screen.query_one(selector).content_region
        rows = self.rows[region.y : region.bottom]
        return " ".join(word for row in rows for word in row[region.x : region.right].split())

    def row_with(self, text):
        return next((row for row in self.text.splitlines() if text in row), "")


def keep_toasts(app):
    """On a slow machine, a toast may fade before a test looks."""
    app.toasts, notify = [], app.notify

    def kept(message, **options):
        app.toasts.append(message)
        notify(message, **options)

    app.notify = kept


@asynccontextmanager
async def open_app(core, *, size=LARGE, workspace="", pane=None, tab="", demo=False):
    """The whole app, or with `pane` (a class) the app with only that tab."""
    only = [[TabSpec("pane", f"{pane.__module__}:{pane.__name__}")]] if pane else []
    app = MorrowApp(core, workspace, *only, demo=demo)
    app.animation_level = "none"
    keep_toasts(app)
    try:
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            if tab:
                await user.go(tab)
            yield user
    finally:
        app.wait_for_jobs()
