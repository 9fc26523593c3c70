"""What evals/tools/screenshots.py shows: a store filled through the product's own calls, and the keys for
each screen."""

from collections.abc import Callable
from dataclasses import dataclass

from evals import FIXTURES, ROOT
from morrow_tui.common.settings import Connection, Settings, save_settings
from morrow_tui.connect.hooks.setup import connect, plan_connect
from morrow_tui.lab.calibration import run_calibration
from morrow_tui.lab.fixtures import Calibration, read_fixture
from morrow_tui.lab.record import LabRecord
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.upkeep.tasks import EXAMPLE_PACK, FIRST_PROMPT

BORROWED = (
    "slow-query",
    "db-backup",
    "git-undo",
    "docstrings",
    "readme",
    "cron-jobs",
    "out-of-office",
    "films",
    "ts-types",
    "cli-args",
    "nginx-config",
    "go-concurrency",
    "budget",
    "chess",
)
PROMPTS = (
    ("claude-code", "Add react-query to the dashboard app"),
    ("claude-code", "Why is the orders report query taking 40 seconds?"),
    ("proxy", "Something to watch tonight, under two hours?"),
    ("claude-code", "Add a deleted_at column to accounts and write the migration"),
    ("claude-code", "Rename parse_row to read_row everywhere"),
    ("codex", "Commit this with a decent message"),
    ("call", "git push --force origin main"),
    ("proxy", "How do I make a good tomato soup?"),
    ("codex", "I rebased onto the wrong branch, how do I get back?"),
    ("claude-code", "Document the functions in billing/tax.py"),
    ("proxy", "Why do salmon migrate upstream?"),
    ("mcp", "Write to Priya that the report will be a day late"),
    ("claude-code", "Write unit tests for the invoice parser"),
    ("claude-code", "Run the cleanup script every night at two"),
    ("proxy", "What is the capital of Namibia?"),
    ("codex", "Install playwright as a dev dependency, then commit"),
    ("claude-code", "Add a test for the empty cart case"),
    ("call", "edit migrations/0042_orders.sql"),
    ("claude-code", "Make the price column non-null in the products table"),
)
GUARDED = ("never force push to main", "don't hand-edit files in migrations/")
WAITING = (
    ("hook", "when writing a Dockerfile, pin the base image by digest", True),
    ("rules", "When reviewing a pull request, list blocking issues first", True),
    ("rules", "When writing SQL queries, use CTEs instead of nested subqueries", False),
    ("mcp", "when planning a trip, assume I go by train", False),
    ("transcript", "never apologise", False),
    ("hook", "use npm, not pnpm", True),
)


def furnish(core, project):
    save_settings({"writer": "bank"})
    borrowed = [lesson for lesson in read_pack(FIXTURES / "dev" / "lessons.jsonl") if lesson.id in BORROWED]
    core.packs.import_lessons([*read_pack(EXAMPLE_PACK), *borrowed], cause="command line")
    for correction in GUARDED:
        draft = core.drafts.create_draft(correction, origin="app", workspace=project)
        core.teacher.write_draft(draft.id)
        core.approver.approve([draft.id], cause="app")
    core.guard_editor.decline([offer.lesson.id for offer in core.guard_editor.offers(project)], cause="app")
    connect("claude-code", plan_connect("claude-code"))
    for source, text in PROMPTS:
        if source == "call":
            stops = core.guards.try_line(text, project).stops
            core.tally.record("stopped", stops, source="claude-code", workspace=project)
        else:
            core.briefer.brief(text, Connection("complete"), source=source, workspace=project)
    core.drafts.open_for_editing("migrations", origin="app")
    rule = "Give every database migration a rollback step, and test it."
    core.drafts.set_wording("migrations", rule, "writing or changing a database migration")
    core.drafts.set_patterns("migrations", ["migrations/**"], ["alembic revision"])
    core.approver.approve(["migrations"], cause="app")
    core.approver.give_feedback("migrations", "Give users a locale field", should_fire=True, cause="app")
    core.catalog.set_paused("out-of-office", True, cause="app")
    for origin, correction, written in WAITING:
        draft = core.drafts.create_draft(
            correction, origin=origin, workspace="" if origin in ("mcp", "transcript") else project
        )
        if written:
            core.teacher.write_draft(draft.id)


@dataclass(frozen=True)
class Scene:
    name: str
    play: Callable
    published: str = ""
    """The theme in which screenshots/ shows it. The other scenes are for --review."""
    needs_model: bool = False
    size: tuple[int, int] | None = None


def script(*steps):
    """A step is a key, or text to type after a `>`."""

    async def play(user):
        for step in steps:
            await (user.type(step[1:]) if step.startswith(">") else user.press(step))

    return play


def tab(number):
    return "escape", str(number)


async def first_run(user):
    save_settings({"writer": ""})
    user.app.check_store()
    await script(">use pnpm, not npm", "enter")(user)


async def weak(user):
    """A near miss that differs only in its punctuation from a prompt on which the lesson must fire weakens it."""
    user.app.post_message(OpenLesson("grams"))
    await user.settle()
    await script("minus", ">How do I make banana bread??", "enter", "a")(user)


async def facts(user):
    user.app.core.memory.import_file(FIXTURES / "facts" / "platform" / "facts.jsonl", cause="command line")
    await script(*tab(8))(user)


async def lab(user):
    run_calibration(
        LabRecord(), read_fixture(ROOT / "evals" / "calibration-v1.json", Calibration), Settings()
    )
    await script(*tab(9), "down", "down", "down")(user)


TEACH = (">use uv, never pip", "enter")
ALLERGY = (">my son is allergic to peanuts", "enter", "g")
TRY = (*tab(2), f">{FIRST_PROMPT}")
LESSON = (*tab(3), "slash", ">migration", "enter")
ASKED = (
    "Please say hello to me",
    "In one word: which language says ciao?",
    "What is the command to add zod to this project? Only the command.",
)
CHAT = (*tab(5), *(step for prompt in ASKED for step in (f">{prompt}", "enter")))
SCENES = (
    Scene("workbench", script(*TRY, "ctrl+l"), "dark", size=(150, 44)),
    Scene("call", script(*tab(2), ">git push -f origin main")),
    Scene("why", script(*TRY, "enter")),
    Scene("welcome", script()),
    Scene("writer", first_run),
    Scene("teach", script(*TEACH), "dark", size=(130, 30)),
    Scene("live", script(*TEACH, "a")),
    Scene("conflict", script(">when I ask for a recipe, give quantities in cups", "enter")),
    Scene("allergy", script(*ALLERGY)),
    Scene("topics", script(*ALLERGY, "s")),
    Scene("questions", script(*LESSON, "u", "y", "n")),
    Scene("setup", script(*tab(3), "f2"), "dark", size=(100, 28)),
    Scene("instructions", script(*tab(3), "C")),
    Scene("patterns", script(*TEACH, "c")),
    Scene("weak", weak, "dark"),
    Scene("lessons", script(*tab(3), *["down"] * 13), "light", size=(160, 40)),
    Scene("weights", script(*LESSON, "w")),
    Scene("history", script(*LESSON, "h", "down")),
    Scene("erase", script(*LESSON, "x")),
    Scene("activity", script(*tab(4), "down"), "dark"),
    Scene("feedback", script(*tab(4), "plus")),
    Scene("chat", script(*CHAT), needs_model=True),
    Scene("inbox", script(*tab(6)), "dark", size=(130, 28)),
    Scene("audit", script(*tab(7))),
    Scene("facts", facts, "dark"),
    Scene("lab", lab, "dark"),
    Scene("help", script("f1")),
    Scene("palette", script(*tab(3), "ctrl+p")),
    Scene("side-by-side", script(*tab(5), ">Please say hello to me", "ctrl+s"), needs_model=True),
)
