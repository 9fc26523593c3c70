from morrow_tui.common.settings import save_settings
from tests.facts.helpers import copy_sentences, distilled, imported, small_model, stored
from tests.support.commands import files_holding
from tests.support.fake_models import FakeModelServer
from tests.tui.driving import LARGE, open_app


async def test_a_proposed_fact_is_seen_with_its_source_then_approved_edited_and_erased(core, tmp_path, home):
    distilled(core, tmp_path, "User: Hello! I row for Vesta.", small_model("I row for Vesta. | club"))
    async with open_app(core, page="Facts", size=LARGE) as user:
        assert "? proposed I row for Vesta." in user.text
        assert "chat.txt, line 1" in user.text and "Hello! I row for Vesta." in user.text
        await user.press("a")
        assert "● approved I row for Vesta." in user.text
        await user.press("e")
        await user.type(" [bold]Often.", "enter")
        assert "● approved I row for Vesta. [bold]Often." in user.text
        await user.press("x", "y")
        assert "No facts yet" in user.text and files_holding(home, "vesta") == []


async def test_a_question_shows_what_recall_finds_or_that_it_abstains(core, tmp_path):
    imported(core, tmp_path, {"kiln": "The kiln fires at 1240 degrees.", "van": "The van is a Transit."})
    async with open_app(core, page="Facts") as user:
        await user.press("/")
        await user.type("How hot is the kiln?")
        assert "approved The kiln" in user.text and "approved The van" not in user.text
        await user.press("escape", "/")
        await user.type("wibble zonk")
        assert "Nothing that is stored answers that" in user.text


async def test_distilling_approving_all_history_and_injection_have_keys(core, tmp_path):
    (tmp_path / "chat.txt").write_text("User: I moved to Lima. I row for Vesta.")
    with FakeModelServer(lambda request: copy_sentences(request["messages"])) as server:
        save_settings({"ollama_host": server.url, "writer": "ollama:fake"})
        async with open_app(core, page="Facts") as user:
            await user.press("ctrl+n")
            await user.type("I live in Oslo.", "enter", "I", "enter")
            assert "ollama:fake" in user.text and "Type a path" in user.text
            await user.type(str(tmp_path / "chat.txt"), "enter")
            assert "2 facts proposed" in user.toasts
            await user.press("A", "y", "v", "i")
            assert "replaced I live in Oslo." in user.text and core.settings.inject_facts
    assert stored(core, "approved") == ["I moved to Lima.", "I row for Vesta."]


async def test_a_notice_asks_about_two_facts_and_one_key_answers(core):
    save_settings({"judge_facts": False})
    texts = [f"The office printer is a {make}." for make in ("Canon", "[bold]Ricoh")]
    for text in texts:
        core.memory.remember(text, cause="test")
    async with open_app(core) as user:
        await user.click("1 question about your facts")
        assert "Do both of these facts hold?" in user.text and all(text in user.text for text in texts)
        await user.press("9", "1")
        assert "question" not in user.text
    assert stored(core) == texts[1:]


async def test_a_dated_fact_is_written_and_an_edit_a_decline_and_an_approval_are_undone(core):
    core.memory.propose([("I row for Vesta.", "")], cause="test")
    async with open_app(core, page="Facts") as user:
        await user.press("d")
        assert stored(core, "declined") == ["I row for Vesta."]
        await user.press("z", "a", "e")
        await user.type(" Often.", "enter", "z", "z")
        assert stored(core, "proposed") == ["I row for Vesta."]
        await user.press("ctrl+n")
        await user.type("I live in Oslo.", "tab")
        await user.type("2021-03", "enter")
    assert [fact.date for fact in core.facts() if "Oslo" in fact.text] == ["2021-03"]
