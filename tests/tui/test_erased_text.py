"""What is erased, by the app or by another process, leaves the screen and the next request."""

from morrow_tui.conversation import chat
from morrow_tui.selection.injection import compose
from tests.support.commands import files_holding
from tests.tui.driving import LARGE, open_app

GREET, GREETING = "Greet me, would you?", "Good day, Captain Maple."


async def test_replies_that_quote_an_erased_rule_leave_the_chat(taught, server):
    server.script = [GREETING, f"Windhoek. {GREETING}", "Forty-two.", "Hello."]
    async with open_app(taught, size=LARGE, page="Chat") as user:
        for prompt in (GREET, "What is the capital of Namibia?", "What is six times seven?"):
            await user.type(prompt, "enter")
        taught.eraser.erase("greeting", cause="test")
        await user.type(GREET, "enter")
        assert [message["content"] for message in server.chats[-1]["messages"][1:2]] == ["Forty-two."]
        assert "Maple" not in str(server.chats[-1])
        assert "Maple" not in user.text


def test_an_erased_fact_leaves_the_chat(core):
    text = "My locker is number 4417."
    fact = core.memory.remember(text, workspace="", cause="test").fact
    turns = [chat.ChatTurn("Which locker?", injection=compose([], facts=[text]), reply=text)]
    assert chat.as_things_stand(core, turns)[0] == turns
    core.fact_eraser.erase([fact.id], workspace="", cause="test")
    assert "4417" not in str(chat.as_things_stand(core, turns))


async def test_a_draft_stops_quoting_a_paused_lesson_that_is_erased(taught):
    rule = taught.catalog.get_lesson("pnpm").rule
    taught.catalog.set_paused("pnpm", True, cause="test")
    taught.drafts.create_draft(rule, origin="app", always=True)
    async with open_app(taught) as user:
        await user.press("escape", "down", "enter")
        assert "“Use pnpm, not npm” says the same" in user.boxed("#gates")
        taught.eraser.erase("pnpm", cause="test")
        await user.looks_again()
        assert "says the same" not in user.text


async def test_a_dialog_closes_when_its_lesson_is_erased(taught):
    async with open_app(taught) as user:
        await user.choose("pnpm")
        await user.press("v")
        taught.catalog.set_paused("pnpm", True, cause="test")
        await user.looks_again()
        assert "Weights · “Use pnpm" in user.text
        taught.eraser.erase("pnpm", cause="test")
        await user.looks_again()
        assert "pnpm" not in user.text


async def test_a_confirmed_erasure_that_waits_its_turn_survives_a_quit(taught):
    rule = taught.catalog.get_lesson("pnpm").rule
    async with open_app(taught) as user:
        await user.choose("pnpm")
        await user.press("x")
        user.app.jobs.run(lambda job: job.cancel.wait(), group="change", queue=True)
        await user.press("y", wait=False)
        await user.until(lambda: user.app.board.owed)
    assert "pnpm" not in [entry.id for entry in taught.catalog.list_lessons()]
    assert not files_holding(taught.store.path.parent, rule)


async def test_an_undo_does_not_bring_an_erased_text_back(taught, home):
    draft = taught.drafts.create_draft("be brief", origin="app", written=True)
    async with open_app(taught) as user:
        await user.press("escape", "down", "enter", "e", "ctrl+u")
        await user.type("Be terse.", "enter")
        taught.eraser.erase("pnpm", cause="test")
        await user.press("z")
        assert "has been erased since" in user.toasts
    assert taught.catalog.get_draft(draft.id).lesson.rule == "Be terse."
