"""What evals/tools/screenshots.py shows: the demo's store with a few more lessons, and the keys for each screen."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from evals import FIXTURES, ROOT
from morrow_tui.common.settings import Settings, save_settings
from morrow_tui.connect.hooks.setup import connect, plan_connect
from morrow_tui.lab.calibration import run_calibration
from morrow_tui.lab.fixtures import Calibration, read_fixture
from morrow_tui.lab.record import LabRecord
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.tui import demo
from tests.tui.driving import LARGE, SMALL

BORROWED = ("slow-query", "db-backup", "docstrings", "cron-jobs")


def furnish(core, project):
    save_settings({"writer": "bank"})
    borrowed = [lesson for lesson in read_pack(FIXTURES / "dev" / "lessons.jsonl") if lesson.id in BORROWED]
    core.packs.import_lessons(borrowed, cause="command line")
    demo.furnish(core, project)
    demo.PAUSE_SECONDS = 0
    demo.converse(core, project, threading.Event())
    core.catalog.set_paused("cron-jobs", True, cause="app")
    connect("claude-code", plan_connect("claude-code"))


@dataclass(frozen=True)
class Scene:
    name: str
    play: Callable
    published: str = ""
    """The theme in which screenshots/ shows it. The other scenes are for --review."""
    needs_model: bool = False
    size: tuple[int, int] = LARGE


def script(*steps):
    """A step is a key, text to type after a `>`, or a command of the palette after a `:`."""

    async def play(user):
        for step in steps:
            act = {">": user.type, ":": user.command}.get(step[0]) if len(step) > 1 else None
            await (act(step[1:]) if act else user.press(step))

    return play


async def first_run(user):
    save_settings({"writer": ""})
    await script(">use bun, not yarn", "enter")(user)


async def facts(user):
    user.app.morrow.memory.import_file(FIXTURES / "facts" / "platform" / "facts.jsonl", cause="command line")
    await script(":Facts")(user)


async def lab(user):
    run_calibration(
        LabRecord(), read_fixture(ROOT / "evals" / "calibration-v1.json", Calibration), Settings()
    )
    await script(":Lab", "down", "down", "down")(user)


DOCKER = (">when writing a Dockerfile, pin the base image", "enter")
ASKED = ("Please say hello to me", "What is the command to add zod to this project? Only the command.")
SCENES = (
    Scene("home", script("escape"), "dark"),
    Scene("stop", script("escape", "down", "down"), "dark", size=SMALL),
    Scene("review", script(*DOCKER), "dark", size=(100, 28)),
    Scene("matters", script("escape", "m"), "light", size=(120, 34)),
    Scene("setup", script("f2"), "dark", size=(100, 28)),
    Scene("facts", facts, "dark", size=(130, 34)),
    Scene("lab", lab, "dark", size=(130, 36)),
    Scene("trying", script(">git push -f origin main")),
    Scene("writer", first_run),
    Scene("ban", script(">never rebase", "enter")),
    Scene("conflict", script(">when I ask for a recipe, give quantities in cups", "enter")),
    Scene("topics", script(">my daughter has coeliac disease", "enter", "s")),
    Scene("questions", script("escape", "u", "y", "n")),
    Scene("instructions", script("escape", "C")),
    Scene("sent", script("escape", "2")),
    Scene("weights", script("escape", "3", "3")),
    Scene("examples", script("escape", "4")),
    Scene("revisions", script("escape", "-", "6")),
    Scene("vector", script("escape", "v")),
    Scene("erase", script("escape", "x")),
    Scene("history", script("escape", "h")),
    Scene("help", script("escape", "?")),
    Scene("palette", script("escape", ":")),
    Scene(
        "chat", script(":Chat", *(s for prompt in ASKED for s in (f">{prompt}", "enter"))), needs_model=True
    ),
    Scene("side-by-side", script(":Chat", f">{ASKED[0]}", "ctrl+s"), needs_model=True),
)
