import pytest

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.settings import Settings, save_settings
from morrow_tui.lab.notebook.experiment import COPY, SCRIBE, Experiment, run_notebook
from morrow_tui.lab.notebook.scribes import copy_everything
from morrow_tui.lab.notebook.worlds import BUILT_IN, OVERFLOW, notebooks, read_world
from morrow_tui.lab.record import LabRecord
from tests.facts.helpers import copy_sentences, small_model
from tests.support.commands import run
from tests.support.fake_models import FakeModelServer

WORLD = """
[[episodes]]
name = "ada"
traps = ["Bruno"]
chats = [["My dog is called Rex.", "I live in Oslo."], ["I moved to Lima.", "My neighbour's dog is called Bruno."]]
questions = [["What is my dog called?", "Rex"], ["Where do I live?", "Lima", "Oslo"]]
"""


def read_aloud(messages):
    return messages[-1]["content"]


@pytest.fixture
def world(tmp_path):
    (tmp_path / "tiny.toml").write_text(WORLD)
    return str(tmp_path / "tiny.toml")


def test_the_experiment_counts_lift_traps_and_stale_values_and_keeps_the_notebooks(world):
    record = LabRecord()
    done = run_notebook(record, Experiment(world, small_model(), small_model(read_aloud), 70), Settings())
    assert done.finished
    assert done.summary[SCRIBE] == "lift +1.000, traps written 0/1, stale values kept 0/1"
    assert done.summary[COPY] == "lift +0.000, traps written 1/1, stale values kept 1/1"
    kept = {trial.slot.mode: trial for trial in notebooks(record.trials(done.id))}
    assert kept[SCRIBE].answer == "My dog is called Rex.\nI moved to Lima."
    assert "Oslo" in kept[SCRIBE].details["after_chat_1"]


def test_a_resumed_experiment_does_not_write_its_notebooks_again(world):
    record, scribe = LabRecord(), small_model()
    broken = run_notebook(record, Experiment(world, scribe, small_model(ModelError("down")), 70), Settings())
    calls = len(scribe.calls)
    resumed = run_notebook(record, Experiment(world, scribe, small_model(read_aloud), 70), Settings())
    assert (broken.finished, resumed.finished, resumed.id, len(scribe.calls)) == (
        False,
        True,
        broken.id,
        calls,
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_world_is_answerable_and_too_long_to_copy(name):
    episodes = read_world(name).episodes
    assert (
        sum(len(episode.traps) for episode in episodes)
        == sum(len(episode.stale) for episode in episodes)
        == 16
    )
    for episode in episodes:
        said, copied = " ".join(map(" ".join, episode.chats)), copy_everything(episode, 350)[-1]
        answers = [question[1] for question in episode.questions]
        assert episode.size >= OVERFLOW * 350
        assert all(value in said for value in [*answers, *episode.traps, *episode.stale])
        assert sum(answer in copied for answer in answers) <= len(answers) / 2


def test_a_faulty_world_names_its_fault(tmp_path):
    (tmp_path / "bad.toml").write_text(WORLD.replace(', "Rex"]', "]"))
    with pytest.raises(InputError, match=r"bad.toml: `episodes`, item 1, `questions`, item 1"):
        read_world(str(tmp_path / "bad.toml"))


def test_the_command_prints_the_figures_and_the_notebooks(world):
    def answer(messages):
        return copy_sentences(messages) if len(messages) > 1 else "Rex"

    with FakeModelServer(lambda request: answer(request["messages"])) as server:
        save_settings({"ollama_host": server.url})
        output = run("eval", "notebook", world, "--model", "ollama:fake").stdout
    assert "traps written 0/1" in output and "    I moved to Lima." in output
    assert "a whole episode fits the budget" in output
