"""Learning from the user's own past prompts."""

import json

from morrow_tui.common.settings import save_settings
from tests.tui.driving import open_app
from tests.tui.lessons import pinned

PAST = ("What shall I cook tonight?", "Plan three days in Lisbon", "Is this oven hot enough for focaccia?")


async def test_yes_and_no_take_one_key_each_and_refit_a_live_lesson(taught):
    for prompt in PAST:
        taught.selector.select(prompt, source="proxy")
    async with open_app(taught) as user:
        await user.choose("Give recipe")
        await user.press("u", "n", "left")
        for _ in PAST:
            await user.press("n" if PAST[1] in user.text else "y" if PAST[0] in user.text else "right")
        assert "learnt from 2 answers" in user.toasts
    assert pinned(taught.catalog.get_lesson("grams")) == {PAST[0]: True, PAST[1]: False}


async def test_a_draft_asks_from_chats_and_a_hosted_writer_answers_only_with_consent(
    taught, server, tmp_path
):
    save_settings({"writer": "openai:fake-70b-cloud"})
    (chats := tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": PAST[0]}]))
    server.script = [{"applies": "yes"}]
    taught.drafts.open_for_editing("grams", origin="app")
    async with open_app(taught) as user:
        await user.press("escape", "down", "u")
        assert "no past prompt" in user.text
        await user.press("I")
        await user.type(str(chats), "enter", "w")
        assert "would leave this machine" in user.boxed("Panel")
        await user.press("n")
        assert server.chats == []
        await user.press("w", "y")
    assert pinned(taught.catalog.get_draft("grams").lesson) == {PAST[0]: True}
