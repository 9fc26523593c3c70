import pytest

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import load_settings, save_settings
from morrow_tui.lab.record import Grade, LabRecord, RunPlan, Slot, Trial
from tests.lab.making import gullible, run_small, write_fixture
from tests.support.fake_models import FakeModelServer, Fault, ScriptedModel
from tests.tui.driving import LARGE, SMALL, open_app


async def obey(user, rule):
    await user.choose(rule)
    await user.press("o")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_number_opens_the_trials_behind_it(core, tmp_path, size):
    run_small(tmp_path, ScriptedModel(ModelError("[b]overloaded"), gullible))
    async with open_app(core, page="Lab", size=size) as user:
        assert "1/1 100%" in user.row_with("ordinary") and "Unfinished" in user.text
        await user.click("1/2 50%")
        assert "answer: 1/2 50%" in user.text and "hello, repetition 1" in user.text
        await user.press("!")
        assert "sum, repetition 1" in user.text and "✗ answer lacks “4”" in user.text
        await user.press("escape", "left", "enter")
        assert "errors: 1" in user.text and "[b]overloaded" in user.text


async def test_another_experiments_notes_are_readable_and_its_run_can_be_deleted(core):
    async with open_app(core, size=LARGE, page="Lab") as user:
        assert "No runs yet" in user.text
        await user.press("enter", "right", "x", "v")
        run = LabRecord().begin(RunPlan("notebook", "home", {}, {}, {"ollama:x": "x"}, 1))
        details = {"notebook": "Has a cat.\nLives in Porto."}
        LabRecord().save(
            run.id, Trial(Slot("ollama:x", "scribe", "pet"), grades={"kept": Grade(True)}, details=details)
        )
        await user.sees("1/1 100%")
        await user.press("enter")
        assert "Has a cat." in user.text and "Lives in Porto." in user.text
        await user.press("escape", "x", "y")
        assert "No runs yet" in user.text and "100%" not in user.text
    assert LabRecord().trials(run.id) == []


async def test_a_run_is_started_and_stopped_from_the_app(core, tmp_path):
    with FakeModelServer("It is 4.", "It is 4.", Fault(end="hang")) as server:
        save_settings({"ollama_host": server.url})
        async with open_app(core, page="Lab") as user:
            await user.press("ctrl+n")
            await user.type(str(write_fixture(tmp_path))[:-1], "enter")
            assert "Cannot read" in user.text
            await user.type("n", "enter")
            await user.type("ollama:fake", "enter", wait=False)
            await user.sees("2 of 12 trials")
            await user.press("ctrl+c")
            assert "resume" in user.toasts
    assert (LabRecord().run().answered, LabRecord().run().errors) == (2, 0)


async def test_one_key_shows_whether_the_model_obeys_and_stores_nothing(taught):
    with FakeModelServer(lambda body: gullible(body["messages"])) as server:
        save_settings({"ollama_host": server.url, "chat_model": "ollama:fake"})
        async with open_app(taught) as user:
            await obey(user, "Reply with")
            count = len(server.chats) // 2
            assert f"ollama:fake (local), on {count} held-out prompts" in user.text
            assert f"{count} of {count}" in user.row_with("with the rule") and f"0 of {count}" in user.text
            assert "Yes: it obeyed every time." in user.text and "Does my model obey greeting?" in user.text
    assert not LabRecord().path.exists()


async def test_the_user_chooses_a_model_and_judges_a_rule_with_no_literal_value(taught):
    with FakeModelServer("Some answer") as server:
        save_settings({"ollama_host": server.url})
        async with open_app(taught) as user:
            await obey(user, "Give every")
            assert not server.chats
            await user.type("ollama:fake", "enter")
            assert f"{len(server.chats)} answers to judge" in user.text
            await user.press(*["y", "n"] * (len(server.chats) // 2))
            assert "Yes: it obeyed every time." in user.text
    assert load_settings().chat_model == "ollama:fake"


async def test_a_model_that_is_down_is_not_called_disobedient(taught):
    save_settings({"chat_model": "ollama:fake"})
    async with open_app(taught) as user:
        await obey(user, "Reply with")
        assert "nothing is known" in user.text and "Cannot reach Ollama" in user.text
