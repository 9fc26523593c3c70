"""The list of lessons: searching, editing, revisions and warnings."""

from contextlib import closing

from morrow_tui.morrow import Morrow
from tests.support.commands import run
from tests.support.packs import EXAMPLES, write_pack
from tests.tui.driving import SMALL, open_app


async def test_records_search_and_a_pause_by_another_process(taught):
    for _ in range(2):
        taught.selector.select("Greet me, would you?", source="proxy")
    async with open_app(taught, tab="lessons") as user:
        await user.click("Reply with exactly")
        assert "2 times, last just now" in user.boxed("#detail")
        assert "6 lessons · 5 never fired" in user.text
        await user.press("slash")
        await user.type("never fired")
        assert "Reply with" not in user.boxed("Table")
        assert "pnpm" in user.boxed("Table")
        await user.press("escape")
        with closing(Morrow()) as other:
            other.catalog.set_paused("pnpm", True, cause="command line")
        await user.sees("‖ paused: Use pnpm")


async def test_overlapping_lessons_are_pointed_out(taught, tmp_path):
    twin = EXAMPLES["grams"] | {"id": "no-nuts", "rule": "Leave nuts out of recipes."}
    taught.packs.import_pack(write_pack(tmp_path, twin), cause="test")
    async with open_app(taught, tab="lessons") as user:
        assert "1 pair overlaps" in user.text
        await user.click("Leave nuts")
        assert "Fires on the same examples as “Give recipe" in user.boxed("#detail")


async def test_an_edit_goes_through_the_gates_and_can_be_rolled_back(taught):
    async with open_app(taught, size=SMALL, tab="lessons") as user:
        await user.click("pnpm", times=2)
        assert taught.catalog.list_drafts() == [], "looking makes no draft"
        await user.press("e", "ctrl+u")
        await user.type("Use bun.")
        await user.press("enter")
        assert taught.catalog.get_lesson("pnpm").rule == "Use pnpm, not npm."
        await user.press("a")
        assert taught.catalog.get_lesson("pnpm").rule == "Use bun."

        await user.press("3", "h")
        assert "- rule: Use pnpm, not npm. + rule: Use bun." in user.boxed("Panel")
        await user.press("down", "r")
        assert "revision 3" in user.toasts
        assert "Use pnpm, not npm." in user.text


async def test_pause_and_erase_warn_while_a_rule_file_still_holds_the_rule(core, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "CLAUDE.md").write_text("- Always answer in British English.\n")
    run("rules", "import", str(project / "CLAUDE.md"), "--yes")
    async with open_app(core, workspace=str(project), tab="inbox") as user:
        await user.press("A", "3", "p")
        assert "CLAUDE.md" in user.toasts
        await user.press("x")
        assert "CLAUDE.md" in user.boxed("Panel").replace(" ", "")


async def test_a_lesson_can_be_tried_on_the_chat_model(taught, server):
    server.script = ["Good day, Captain Maple."]
    async with open_app(taught, tab="lessons") as user:
        await user.click("Reply with exactly")
        await user.press("o")
        assert "Does my model obey greeting?" in user.text
        assert "Good day, Captain Maple." in user.text
