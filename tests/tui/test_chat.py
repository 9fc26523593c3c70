"""Chatting with the lessons, and one prompt answered three ways."""

from morrow_tui.common.settings import load_settings, save_settings
from tests.support.fake_models import Fault
from tests.support.packs import always, write_pack
from tests.tui.driving import LARGE, open_app
from tests.tui.lessons import proposal, teach

GREET, RULE = "Greet me, would you?", "Good day, Captain Maple."
ALIKE = "Also, are grams and cups the same quantity?"


async def say(user, prompt):
    await user.type(prompt, "enter")


def sent(server):
    return " ".join(message["content"] for message in server.chats[-1]["messages"])


async def test_pausing_and_erasing_hold_on_the_next_message(taught, server):
    server.script = ["First reply.", "Second reply.", "Third reply.", "Fourth reply."]
    async with open_app(taught, size=LARGE, page="Chat") as user:
        await say(user, GREET)
        assert RULE in sent(server)
        assert RULE in user.boxed("#injected")
        assert f"› {GREET} ● “Reply with exactly" in user.boxed("#log")

        await user.press("escape", "p", "t")
        await say(user, GREET)
        assert "First reply." in sent(server)
        assert RULE not in sent(server)
        assert "○ no rules Second reply." in user.boxed("#log")

        await user.press("escape", "p", "t")
        await say(user, GREET)
        assert sent(server).count(RULE) == 1
        await user.press("escape", "x", "y")
        assert RULE not in user.text
        assert "1 erased rule" in user.text
        await user.press("t")
        await say(user, GREET)
        assert RULE not in sent(server)
    assert "greeting" not in [entry.id for entry in taught.catalog.list_lessons()]


async def test_a_reply_streams_can_be_stopped_and_a_failure_loses_nothing(taught, server):
    server.script = [Fault("The first words of a long", end="hang"), Fault(status=401, message="bad key")]
    async with open_app(taught, page="Chat") as user:
        await user.type("Tell me a story", "enter", wait=False)
        await user.sees("The first words of a long")
        await user.press("ctrl+c")
        assert "The first words of a long ✗ Stopped." in user.boxed("#log")
        await say(user, "Go on then")
        assert "key" in user.boxed("#log")
        assert user.boxed("ChatPane TextField") == "Go on then"
        await user.press("ctrl+n")
        assert "Tell me a story" not in user.text
    assert [row.source for row in taught.activity.recent()] == ["chat", "chat"]


async def test_a_correction_takes_the_last_prompt_and_its_reply_along(core, server):
    server.script = ["With the deepest regret", proposal({"rule": "Keep notes short."})]
    async with open_app(core, page="Chat") as user:
        await say(user, "Tell the school that we are late")
        await user.press("tab", "c")
        await say(user, "no, shorter than that")
        assert "deepest regret" in sent(server) and "Tell the school" in sent(server)
        assert "Keep notes short." in user.boxed("#wording")


async def test_side_by_side_shows_what_each_way_sends(taught, server):
    def reply(body):
        text = body["messages"][-1]["content"]
        return f"saw:{'grams' if 'never cups' in text else ''}{'greeting' if RULE in text else ''}."

    server.script = [reply]
    save_settings({"chat_model": ""})
    async with open_app(taught, size=LARGE, page="Chat") as user:
        await user.type(f"{GREET} {ALIKE}", "ctrl+s")
        assert "Chat with which model?" in user.text
        await user.type("openai:other", "enter")
        plain, retrieval, adaptive = (panel.text.plain for panel in user.app.screen.query("Panel"))
    assert load_settings().chat_model == "openai:other"
    assert plain.endswith("saw:.")
    assert retrieval.endswith("saw:grams.")
    selected = taught.selector.select(f"{GREET} {ALIKE}").selected
    assert adaptive.endswith(f"saw:{'grams' * ('grams' in selected)}greeting.")


async def test_a_real_model_answers_in_the_chat(taught, real_ollama):
    save_settings({"ollama_host": real_ollama.url, "chat_model": f"ollama:{real_ollama.chat_model}"})
    async with open_app(taught, size=LARGE, page="Chat") as user:
        await user.type(GREET, "enter", wait=False)
        await user.sees("● “Reply with exactly")
        await user.until(lambda: any(map(str.isalpha, user.boxed("#log").partition("”")[2])))
        assert "✗" not in user.boxed("#log")


async def test_the_chat_sends_a_reply_back_once_and_then_counts_a_breach(core, server, tmp_path):
    lesson_id = teach(core, "no em dashes")
    server.script = ["One — two.", "One, two.", "Three — four.", "Still — four.", "Five — six."]
    async with open_app(core, size=LARGE, page="Chat") as user:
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
    async with open_app(core, size=LARGE, page="Chat") as user:
        await user.press("f3", "n")
        for _ in range(3):
            assert "f3" not in user.text
            await user.type("Count")
            await user.press("enter")
        await user.looks_again()
        assert "A lesson keeps being breached" in user.text
        await user.press("f3", "y")
    assert core.catalog.get_lesson("dashes").guards
