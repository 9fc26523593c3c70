"""Corrections taught with no model: whole topics, always-on, and nothing but their own words."""

import pytest

from tests.support.commands import run, run_json, selected, statuses

PEANUTS = "my son is allergic to peanuts"


def teach(correction, *options):
    return run_json("teach", correction, "--yes", *options)


@pytest.mark.parametrize(
    ("correction", "trigger", "prompts"),
    [
        (PEANUTS, "food", ["satay sauce", "how do I make pad thai", "what can I make for dinner tonight"]),
        ("I'm vegetarian, stop suggesting meat", "food", ["give me a lasagne recipe"]),
        ("I live in Canada", "", ["how do I file my taxes", "can my landlord evict me"]),
    ],
)
def test_a_standing_constraint_fires_on_whole_topics(correction, trigger, prompts):
    assert f"Fires on: anything about {trigger}" in run("teach", correction, "--yes").stderr
    assert all(selected(prompt) for prompt in prompts)
    assert selected("Why does my Rust program not compile?") == []


def test_a_rule_about_every_reply_is_always_on_unless_the_user_says_otherwise():
    assert teach("stop using em dashes, it makes me sound like a robot")["always"]
    assert teach("don't be so sycophantic")["always"]
    assert not teach("please be less wordy, I skim", "--conditional")["always"]


def test_with_nothing_but_its_own_words_a_lesson_goes_live_and_says_that_it_is_weak():
    lesson = teach("zorble the quux before any frobnication of a wug")
    assert (lesson["status"], lesson["weak"], lesson["positives"]) == ("live", True, [])
    assert "own words alone" in lesson["reasons"][0]
    assert selected("Frobnicate the wug and its quux") == [lesson["id"]] and selected("Plan a picnic") == []


def test_widening_and_narrowing_change_what_a_live_lesson_fires_on():
    lesson_id, dinner_out = (
        teach("when I ask for a recipe, give quantities in grams")["id"],
        "Where should we eat out in Porto?",
    )
    assert selected(dinner_out) == []
    assert "anything about" in run("topics", lesson_id, "--widen").stdout
    run("topics", lesson_id, "recipes", "restaurants")
    assert selected(dinner_out) == [lesson_id]
    run("topics", lesson_id, "--narrow")
    assert selected(dinner_out) == [] and selected("A recipe for leek soup, please") == [lesson_id]


def test_a_refused_change_of_topics_leaves_no_draft():
    lesson_id = teach(PEANUTS)["id"]
    assert "no situation or topic 'fud'" in run("topics", lesson_id, "fud", status=1).stderr
    assert not run_json("list")[0]["pending_edit"]


def test_a_pack_carries_topics_and_selects_alike(tmp_path):
    lesson_id, pack, other = teach(PEANUTS)["id"], tmp_path / "pack.jsonl", tmp_path / "other.db"
    run("export", pack)
    run("import", pack, "--db", other)
    scores = [run_json("select", "satay sauce", *db)["scores"][lesson_id] for db in ([], ["--db", other])]
    assert statuses("--db", other) == {lesson_id: "live"} and scores[0] == pytest.approx(scores[1], abs=0.01)


def test_a_ban_is_not_weak_for_the_prompts_of_its_topic_and_does_not_clash_with_its_neighbour():
    assert not teach("never run terraform destroy")["weak"]
    assert teach("don't run docker system prune")["conflicts"] == []
