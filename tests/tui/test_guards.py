"""Guards on the draft, in Try, in the feed and in the chat."""

from morrow_tui.common.settings import save_settings
from tests.support.packs import always, write_pack
from tests.tui.driving import SMALL, open_app

FORCE = "git push --force origin main"


def teach(core, correction):
    draft = core.drafts.create_draft(correction, origin="app", always=True)
    assert core.approver.approve([draft.id], cause="test")[0].passed
    return draft.id


def stops(core, line):
    return bool(core.guards.try_line(line).stops)


async def test_a_draft_says_what_it_stops_and_its_calls_are_flipped_added_and_edited(core):
    core.drafts.create_draft("use uv, never pip", origin="app", always=True)
    async with open_app(core) as user:
        assert "Stops: pip" in user.boxed("#wording")
        await user.press("escape")
        await user.click("lets through")
        spared = user.app.focused.current.example.text
        await user.press("f", "plus")
        await user.type("conda install numpy")
        await user.press("enter", "enter", "ctrl+u")
        await user.type("poetry add numpy")
        await user.press("enter", "a")
        assert "It is live" in user.text
    assert all(stops(core, line) for line in (spared, "poetry add numpy", "pip install rich"))


async def test_try_takes_a_command_or_a_path_and_one_key_corrects_it(core):
    teach(core, "NEVER force push to main")
    teach(core, "never edit files in vendor/")
    async with open_app(core, size=SMALL, tab="try") as user:
        await user.type("vendor/lib.go")
        assert "edit would be stopped by “never edit files in vendor/”" in user.boxed("#outcome")
        await user.press("ctrl+u")
        await user.type(FORCE)
        assert "command would be stopped by “NEVER force push to main”" in user.boxed("#outcome")
        await user.press("enter", "minus")
        assert "This command would go through" in user.boxed("#outcome")


async def test_a_stop_is_counted_shows_in_the_feed_and_one_key_says_that_it_was_wrong(core):
    teach(core, "use uv, never pip")
    for command, shadow in (("pip install rich", True), ("pip --version", False)):
        core.tally.record("stopped", core.guards.try_line(command).stops, source="codex", shadow=shadow)
    async with open_app(core, size=SMALL, tab="lessons") as user:
        assert "told stopped ▌● use uv, never pip global · 1" in user.boxed("Table")
        await user.press("4")
        assert "would be stopped" in user.row_with("$ pip install rich")
        assert "■ stopped" in user.row_with("$ pip --version")
        await user.press("w")
    assert (stops(core, "pip --version"), stops(core, "pip install rich")) == (False, True)


async def test_lessons_from_before_guards_get_them_in_one_batch_and_only_when_accepted(core, tmp_path):
    old = [always("uv", "Use uv, never pip."), always("force", "Never force push to main."), always("brief")]
    core.packs.import_pack(write_pack(tmp_path, *old), cause="test")
    async with open_app(core, size=SMALL) as user:
        await user.click("2 lessons could also")
        assert "Stops: pip" in user.text
        assert not stops(core, FORCE)
        await user.press("y")
        assert "f3" not in user.text
    assert stops(core, FORCE)
    assert stops(core, "pip install rich")


async def test_the_chat_sends_a_reply_back_once_and_then_counts_a_breach(core, server, tmp_path):
    lesson_id = teach(core, "no em dashes")
    server.script = ["One — two.", "One, two.", "Three — four.", "Still — four.", "Five — six."]
    async with open_app(core, tab="chat") as user:
        for prompt in ("Count", "Go on"):
            await user.type(prompt)
            await user.press("enter")
        log = user.boxed("#log")
        assert "was sent back. One, two." in log
        assert "Still — four. ▲ This reply breaks “no em dashes”" in log
        assert len(server.chats) == 4
        assert "no em dashes" in server.chats[1]["messages"][-1]["content"]

        save_settings({"shadow": True})
        await user.type("Again")
        await user.press("enter")
        assert len(server.chats) == 5
    counts = core.tally.counts()[lesson_id]
    assert (counts.stopped, counts.breached, counts.shadow) == (2, 1, 1)


async def test_a_lesson_that_keeps_being_breached_offers_a_guard(core, server, tmp_path):
    core.packs.import_pack(write_pack(tmp_path, always("dashes", "No em dashes.")), cause="test")
    server.script = ["One — two."]
    async with open_app(core, tab="chat") as user:
        await user.press("f3", "n")
        for _ in range(3):
            assert "f3" not in user.text
            await user.type("Count")
            await user.press("enter")
        await user.sees("A lesson keeps being breached")
        await user.press("f3", "y")
    assert core.catalog.get_lesson("dashes").guards
