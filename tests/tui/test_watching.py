"""Live: rows from every connection, and pausing, mending and undoing from there."""

from contextlib import closing

from textual import events

from morrow_tui.domain import ActivityRow
from morrow_tui.morrow import Morrow
from morrow_tui.tui.text import figure
from tests.hooks.driving import Chat
from tests.support.commands import run
from tests.support.packs import EXAMPLES, always, write_pack
from tests.tui.driving import LARGE, open_app
from tests.tui.lessons import FORCE, GREET, WIPING, only_draft, proposal, statuses, stops, teach

BREAD = "How do I make banana bread rise more?"


async def test_another_process_shows_up_live_and_one_key_mends_it(taught, in_real_time):
    async with open_app(taught, size=LARGE) as user:
        assert "Press f2 to connect one" in user.text
        with closing(Morrow()) as hook:
            selection = hook.selector.select(BREAD, source="claude-code")
        await user.sees("● Fires at")
        score = figure(selection.scores["grams"])
        assert user.lines_of("#live")[0].endswith(f"● {score}") and score in user.lines_of("#lessons")[0]
        assert f"precise · store r{selection.revision}" in user.boxed("#first")
        assert len([row for row in user.lines_of("#lessons") if "─ ." in row or "━ ." in row]) == len(
            EXAMPLES
        )

        await user.press("escape", "-")
        assert taught.selector.select(BREAD).selected == [] and "○ Quiet at" in user.boxed("#first")
        await user.press("+")
        await user.type("greeting", "enter")
        assert taught.selector.select(BREAD).selected == ["greeting"]
        await user.press("z", "z")
        assert taught.selector.select(BREAD).selected == ["grams"]
        await user.press("enter")
        assert user.boxed("#line") == BREAD and user.lines_of("#live")[0].startswith("trying")


async def test_pausing_what_has_just_fired_is_one_key_even_after_further_calls(taught):
    ban, chat = teach(taught, "never force push to main"), Chat(taught)
    async with open_app(taught) as user:
        chat.say(GREET)
        chat.run("ls")
        chat.finish("Good day.")
        await user.looks_again()
        assert [row.split(" ●")[0] for row in user.lines_of("#live")] == ["↩ Good day. –", "$ ls –", GREET]
        await user.press("f4", "escape")
        assert "Paused: it is neither told nor enforced" in user.boxed("#first")
        chat.run(FORCE)
        await user.looks_again()
        assert "■ stopped" in user.lines_of("#live")[0] and "Stopped by “never force" in user.boxed("#first")
        await user.press("p")
        assert {name for name, status in statuses(taught).items() if status == "paused"} == {"greeting", ban}
        await user.press("z", "z")
    assert set(statuses(taught).values()) == {"live"}


async def test_keys_in_a_burst_keep_their_order(taught):
    for prompt in (GREET, BREAD):
        taught.selector.select(prompt, source="proxy")
    async with open_app(taught) as user:
        for key in ("escape", "down", "p", "c", *"pax"):
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.settle()
        assert user.boxed("#line") == "pax" and f"about {GREET}" in user.text
    assert [name for name, status in statuses(taught).items() if status == "paused"] == ["greeting"]


async def test_a_row_that_arrives_does_not_move_the_cursor_of_one_who_is_reading(taught):
    taught.selector.select(GREET, source="proxy")
    async with open_app(taught) as user:
        await user.choose("pnpm")
        taught.selector.select(BREAD, source="proxy")
        await user.looks_again()
        assert GREET in user.boxed("#first") and BREAD[:15] in user.lines_of("#live")[0]
        await user.press("p")
    assert statuses(taught)["pnpm"] == "paused"


async def test_refused_feedback_opens_with_the_pinned_case_at_fault(taught):
    prompt = "How do I make banana bread ?"
    taught.selector.select(prompt, source="proxy")
    async with open_app(taught) as user:
        await user.press("escape", "-")
        assert "Edit of a lesson" in user.text and "✗ Separation" in user.text
        assert "banana bread" in user.lines_of("#acts")[0] and "bread" in user.lines_of("#passes")[0]
        assert taught.selector.select(prompt).selected == ["grams"]
        await user.press("right", "d", "a")
        assert "is live, as revision 2" in user.toasts


async def test_a_stop_is_counted_and_one_key_says_that_it_was_wrong(core):
    teach(core, "use uv, never pip")
    for command, shadow in (("pip install rich", True), ("pip --version", False)):
        core.tally.record("stopped", core.guards.try_line(command).stops, source="codex", shadow=shadow)
    async with open_app(core, size=LARGE) as user:
        assert "stopped 1 · breached 0 · 1 more in shadow mode" in user.boxed("#first")
        assert "□ shadow" in user.row_with("$ pip install rich", "#live")
        assert "■ stopped" in user.row_with("$ pip --version", "#live")
        await user.press("escape", "-")
        assert "passes now" in user.boxed("#lessons") and "mend" in user.keys
    assert (stops(core, "pip --version"), stops(core, "pip install rich")) == (False, True)
    assert core.catalog.list_drafts(None) == []


async def test_a_wrong_stop_also_has_the_writer_mend_the_guard_in_a_draft(core, server):
    too_wide = WIPING | {"guards": [{"kind": "command", "patterns": ["zorp"]}], "allow": ["$ ls"]}
    server.script = [proposal(too_wide), proposal(WIPING)]
    [draft] = core.teacher.teach("zorp must not be used to wipe things", origin="app")
    core.teacher.approve([draft.id], cause="test")
    Chat(core).run("zorp status")
    async with open_app(core) as user:
        await user.press("escape", "-")
        assert "zorp status" in str(server.chats[-1]) and only_draft(core).written
        assert not stops(core, "$ zorp status") and stops(core, "$ zorp version")
        await user.choose("1 draft")
        await user.press("down", "enter", "a")
    assert stops(core, "$ zorp wipe a") and not stops(core, "$ zorp version")


async def test_rows_can_be_paged_searched_deleted_and_not_kept(core):
    teach(core, "be kind")
    for number in range(250):
        row = ActivityRow("proxy", "", "precise", 1, {}, [], prompt=f"prompt number {number}.")
        core.log.record(row, keep_prompt=True, days=30, rows=1000)
    async with open_app(core) as user:
        assert "kept 30 days" in user.text
        await user.press("escape", "end", "end")
        assert "prompt number 0." in user.boxed("#live")
        await user.press("/")
        await user.type("number 17.", "enter")
        await user.command("delete the chosen row")
        await user.press("y")
        assert "No row matches" in user.text and len(core.activity.recent(1000)) == 249

        await user.command("stop keeping")
        assert "new rows are not kept" in user.text
        await user.command("delete every row")
        await user.press("y")
        core.selector.select(BREAD, source="proxy")
        assert core.activity.recent() == [] and [*statuses(core).values()] == ["live"]


async def test_lessons_are_searched_by_words_and_states_and_follow_other_processes(
    taught, tmp_path, in_real_time
):
    twin = EXAMPLES["grams"] | {"id": "no-nuts", "rule": "Leave nuts out of recipes."}
    taught.packs.import_pack(write_pack(tmp_path, twin), cause="test")
    for _ in range(2):
        taught.selector.select(GREET, source="proxy")
    taught.activity.delete(None)
    async with open_app(taught, size=LARGE) as user:
        await user.choose("Reply with exactly")
        assert "fired 2 times" in user.boxed("#first")
        await user.press("/")
        await user.type("never fired")
        assert "Reply with" not in user.boxed("#lessons") and "pnpm" in user.boxed("#lessons")
        await user.press("ctrl+u")
        await user.type("overlaps", "enter")
        await user.choose("Leave nuts")
        assert len(user.lines_of("#lessons")) == 2
        assert "Fires on the same examples as “Give recipe" in user.boxed("#first")
        await user.press("escape")

        with closing(Morrow()) as other:
            other.catalog.set_paused("pnpm", True, cause="command line")
        await user.sees("‖ Use pnpm")


async def test_an_undo_never_takes_back_what_another_process_has_done_since(taught):
    taught.selector.select(BREAD, source="proxy")
    async with open_app(taught) as user:
        await user.press("escape", "-")
        taught.feedback("grams", "What shall I cook tonight?", should_fire=True)
        await user.press("z")
        assert "changed again since" in user.toasts
    assert taught.selector.select("What shall I cook tonight?").selected == ["grams"]


async def test_pause_and_erase_warn_while_a_rule_file_still_holds_the_rule(core, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "CLAUDE.md").write_text("- Always answer in British English.\n")
    run("rules", "import", str(project / "CLAUDE.md"), "--yes")
    core.teacher.approve([draft.id for draft in core.catalog.list_drafts(None)], cause="test")
    async with open_app(core, workspace=str(project)) as user:
        await user.press("escape", "p")
        assert "CLAUDE.md" in user.toasts
        await user.press("x")
        assert "CLAUDE.md" in user.boxed("Panel").replace(" ", "")


async def test_lessons_from_before_guards_get_them_in_one_batch_and_only_when_accepted(core, tmp_path):
    old = [always("uv", "Use uv, never pip."), always("force", "Never force push to main."), always("brief")]
    core.packs.import_pack(write_pack(tmp_path, *old), cause="test")
    async with open_app(core) as user:
        await user.click("2 lessons could also")
        assert "Stops: pip" in user.text and not stops(core, FORCE)
        await user.press("y")
        assert "f3" not in user.text and stops(core, FORCE) and stops(core, "pip install rich")
        await user.press("escape", "z")
    assert not stops(core, FORCE)


async def test_a_ban_acts_at_once_and_its_head_follows_with_progress(core, bank):
    async with open_app(core) as user:
        await user.type("never force push to main", "enter", "a")
        assert stops(core, FORCE) and "1 head to fit" in user.rows[0]
        core.approver.finish_heads()
        await user.looks_again()
        assert "1 live lesson" in user.rows[0]
