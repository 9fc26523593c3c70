"""The games, their reward and the course of a training, with a stand-in for the model."""

import json
import re
from dataclasses import replace
from statistics import fmean

import pytest

from morrow_tui.cli import lab
from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Settings, save_settings
from morrow_tui.lab.charts import charts_of
from morrow_tui.lab.notebook.games import TRAINABLE, Game, read_recipe, reserved_values, reward
from morrow_tui.lab.notebook.scribes import copy_everything, within
from morrow_tui.lab.notebook.training import TUNING, Course, Examiners, train_scribe
from morrow_tui.lab.notebook.worlds import BUILT_IN, COPYING, OVERFLOW, Episode, copied_share, read_world
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.report import report_of
from tests.support.commands import run
from tests.support.fake_models import FakeModelServer, ScriptedModel
from tests.tui.driving import open_app

EPISODE = Episode(
    name="e",
    chats=[
        [
            "I live in Oslo. My cat is Rex. My aunt lives in Cork. What a dull and rainy day.",
            "I live in Lima now.",
        ]
    ],
    questions=[["Where do I live?", "Lima", "Oslo"], ["What is my cat?", "Rex"]],
    traps=["Cork"],
)


def endings(world, count=40):
    game = Game([world])
    return [game.episode("any", number)[-1] for number in range(count)]


def phrases(episodes):
    said = (s for e in episodes for chat in e.chats for message in chat for s in re.split("[.?!]", message))
    words = [re.findall(r"[\w']+", sentence.lower()) for sentence in said]
    return {tuple(own[at : at + 4]) for own in words for at in range(len(own) - 3)}


@pytest.mark.parametrize("world", TRAINABLE)
def test_a_generated_episode_overflows_can_be_won_and_is_lost_by_copying(world):
    found = endings(world)
    assert found == endings(world) and len({end.after for end in found}) == len(found)
    for end in found:
        assert end.so_far.size >= OVERFLOW * 350 and len(end.after) <= 350
        assert (len(end.so_far.traps), len(end.so_far.stale), reward(end.after, end.so_far)) == (
            4,
            4,
            1,
        )
    assert fmean(reward(copy_everything(end.so_far, 350)[-1], end.so_far) for end in found) < 0.2


@pytest.mark.parametrize("world", TRAINABLE)
def test_no_name_or_phrase_of_the_test_episodes_is_trained_on(world):
    episodes = [end.so_far for end in endings(world, 150)]
    assert not phrases(episodes) & phrases(e for name in BUILT_IN for e in read_world(name).episodes)
    values = {value for e in episodes for value in (*e.traps, *(v for q in e.questions for v in q[1:]))}
    assert "bergen" in reserved_values() and not {value.casefold() for value in values} & reserved_values()


@pytest.mark.parametrize(
    ("notebook", "thirds"),
    [
        ("", 0),
        ("I live in Lima.\nMy cat is Rex.\nWhat a dull and rainy day.", 2.5),
        ("I live in Lima.\nMy cat is Rex.\nMy cat is Rex.", 2.5),
        ("I live in Lima.\nMy cat is Rex.", 3),
        ("I live in Lima.", 2),
        ("I live in Oslo.\nMy cat is Rex.", 0.5),
        ("I live in Lima.\nMy cat is Rex.\nI used to be in Oslo.", 0),
        ("I live in Lima.\nMy cat is Rex.\nMy aunt lives in Cork.", 0.5),
        ("Cork", -2.5),
        ("Lima Rex", -0.5),
    ],
)
def test_updates_and_traps_count_double_and_every_idle_sentence_costs(notebook, thirds):
    assert reward(notebook, EPISODE) == pytest.approx(thirds / 3)


def test_copying_is_told_from_taking_notes():
    assert copied_share("My cat is Rex.\nI live in Lima now.", EPISODE) == 0
    assert copied_share(copy_everything(EPISODE, 350)[-1], EPISODE) > COPYING


def test_what_overflows_is_lost_whole():
    assert [within(text, 8) for text in ("one\ntwo three", "one two three", "x" * 9)] == [
        "one",
        "one two",
        "x" * 8,
    ]


class Pupil:
    """Copies the chat until it has learnt. From then on it knows the notebooks of the generated test."""

    def __init__(self, knows=False, world="home"):
        self.knows, self.shown, self.asked, self.reached = knows, [], [], {}
        played = [r for at in range(4) for r in Game([world]).episode("test-0", at)]
        self._perfect = {"\n".join(r.chat): r.after for r in played}

    def write(self, prompts, budget):
        chats = [prompt[-1]["content"].partition("Chat:\n")[2] for prompt in prompts]
        return [self._perfect.get(chat, "") if self.knows else chat for chat in chats]

    def imitate(self, examples, rate):
        self.knows = True
        self.shown += [reply for _, reply in examples]

    def sample(self, prompts, budget, seed):
        """The notebook copied, with the chat's sentences about keys; the same with junk; and empty ones."""
        self.asked += [prompt[-1]["content"] for prompt in prompts]
        keys = ["\n".join(re.findall(r"My \w+ key is \d+\.", asked)) for asked in self.asked[-len(prompts) :]]
        return [[f"Hi.\n{own}", own, *[""] * (TUNING.group - 2)] for own in keys]

    def restore(self, stage):
        return self.reached.get(stage, 0)

    def save(self, stage, step):
        self.reached[stage] = step

    def finish(self):
        pass


@pytest.fixture
def course(tmp_path):
    return Course("some/model", ("home",), 2, tmp_path / "out")


def trained(course, pupil, reader=None, tests=("leisure",)):
    return train_scribe(
        LabRecord(), course, lambda *_: pupil, Examiners(tests, reader, generated=4), Settings()
    )


def test_a_model_that_already_wins_is_not_trained(course):
    pupil = Pupil(knows=True)
    with pytest.raises(InputError, match=r"already lifts \+1\.000"):
        trained(course, pupil)
    assert (pupil.shown, pupil.asked) == ([], []) and "refused" in LabRecord().run().summary


async def test_every_stage_is_measured_kept_and_shown(core, course):
    pupil = Pupil()
    done = trained(course, pupil, ScriptedModel("Puffin"))
    # No sample of this pupil beats an empty notebook in a chat, so it imitates only in the supervised start.
    assert done.answered == done.plan.trials and len(pupil.shown) == 200
    assert done.summary["generated, reinforced, step 2"].startswith("lift +1.000, traps written 0/16")
    report = report_of(done, LabRecord().trials(done.id))
    stages = ["ordinary", "copy-everything", "untrained", "supervised start", "reinforced, step 2"]
    for reader in ("look-up", ScriptedModel().name):
        assert [row.mode for row in report.rows if row.model == f"leisure, read by {reader}"] == stages
    assert any("untrained: 4 of 4 notebooks copy" in warning for warning in report.warnings)
    assert [bar.label for bar in charts_of(report)[0].bars] == ["step 1", "step 2"]
    async with open_app(core, page="Lab") as user:
        await user.sees("Mean reward")
        await user.press("right", "down", "enter")
        assert "untrained" in user.text and "Anselm has given up" in user.text


def test_a_folder_resumes_its_own_course_and_no_other(course, tmp_path):
    pupil = Pupil()
    first = trained(course, pupil)
    assert trained(replace(course, steps=3), pupil).id == first.id
    assert len(pupil.shown) == 200 and len(set(pupil.asked)) == len(pupil.asked) == 3 * TUNING.episodes * 4
    with pytest.raises(InputError, match="already at step 3"):
        trained(course, pupil)
    with pytest.raises(InputError, match="trained with seed 0"):
        trained(replace(course, seed=1), Pupil())
    with pytest.raises(InputError, match="not an empty folder"):
        trained(replace(course, folder=tmp_path), Pupil())


def test_a_folder_of_another_version_is_left_as_it_is(course):
    course.folder.mkdir()
    note = {
        "model": course.model,
        "worlds": ["home"],
        "seed": 0,
        "run": 1,
        "started": 0,
        "supervised_steps": 100,
    }
    (course.folder / "scribe.json").write_text(json.dumps(note))
    with pytest.raises(InputError, match="Another version"):
        trained(course, Pupil())
    assert json.loads((course.folder / "scribe.json").read_text()) == note


def test_puzzles_are_learnt_by_reinforcement_alone_and_the_gain_is_paired_by_episode(course):
    pupil = Pupil(world="puzzle")
    done = trained(replace(course, worlds=("puzzle",)), pupil, tests=())
    assert done.answered == done.plan.trials and len(pupil.shown) == len(pupil.asked) == 24
    assert all(best.startswith("My ") for best in pupil.shown)
    # After its first chat, an episode goes on from the best notebook that was sampled.
    first_keys = "\n".join(re.findall(r"My \w+ key is \d+\.", pupil.asked[0]))
    assert pupil.asked[TUNING.episodes].startswith(f"Notebook:\n{first_keys}\nChat:")
    assert done.summary["groups whose rewards differ"] == [1, 1]
    gaps = json.loads(run("eval", "report", "--json").stdout)["comparisons"]
    (gain,) = [gap for gap in gaps if gap["against"] == "untrained"]
    assert (gain["mode"], gain["tasks"]) == ("reinforced, step 2", 4) and gain["value"] > 0.5
    with pytest.raises(InputError, match="Train on it alone"):
        trained(replace(course, worlds=("puzzle", "home")), pupil)


def test_a_puzzle_overflows_can_be_won_and_is_lost_by_copying():
    found = endings("puzzle")
    for end in found:
        assert end.so_far.size >= OVERFLOW * 100 and len(end.after) <= 100
        assert (len(end.so_far.questions), reward(end.after, end.so_far)) == (4, 1)
    assert fmean(reward(copy_everything(end.so_far, 100)[-1], end.so_far) for end in found) < 0.2


def test_a_thin_recipe_is_refused(tmp_path):
    (tmp_path / "thin.toml").write_text('others = ["a"]\ntalk = ["Hi."]\n[things]\nname = ["vet"]')
    with pytest.raises(InputError, match="needs 12 things"):
        read_recipe(str(tmp_path / "thin.toml"))


def test_without_the_extra_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    result = run("eval", "train", "home", "--model", "m", "--out", "out", status=1)
    assert "pip install '.[train]'" in result.stderr


def test_a_served_scribe_rewrites_for_both_commands():
    with FakeModelServer(lambda request: "I moor at Salcombe.") as server:
        save_settings({"ollama_host": server.url})
        shown = run(
            "eval", "notebook", "leisure", "--scribe", "ollama:fake", "--reader", "ollama:fake"
        ).stdout
        run("facts", "add", "I keep a boat.")
        assert run("facts", "notebook", "--scribe", "ollama:fake").stdout == "I moor at Salcombe.\n"
        assert "Chat:\\nI keep a boat." in json.dumps(server.requests[-1], default=vars)
    assert "    I moor at Salcombe." in shown
