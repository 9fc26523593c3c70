import numpy as np
import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.facts.extraction import supporting_sentence
from morrow_tui.facts.judge import Chances, ruling
from morrow_tui.facts.owners import standing_alone, subject_of
from tests.facts.helpers import EVER_STATED, distilled, id_of, recalled, small_model, stored
from tests.support.commands import files_holding, run, run_json


def remember(core, *texts, **options):
    return [core.memory.remember(text, cause="test", **options) for text in texts]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I drink tea", "I'm a tea drinker."),
        ("I eat meat", "I'm a meat eater"),
        ("I own a bicycle", "I'm a bicycle owner"),
        ("My dog is called Rex.", "My dog's name is Rex."),
        ("I live in Lima.", "My home is in Lima."),
    ],
)
def test_a_paraphrase_is_merged_and_keeps_its_wording(core, first, second):
    _, kept, again = remember(core, first, second, second.upper())
    assert (stored(core, *EVER_STATED), kept.outcome, again.outcome) == (
        [first],
        "merged",
        "repeated",
    )
    assert core.memory.details(kept.fact.id).paraphrases == [second]


def test_a_merged_wording_is_found_exported_and_erased_with_its_fact(core, tmp_path, home):
    kept = remember(core, "I own a bicycle", "I'm a bicycle owner")[1]
    assert recalled(core, "owner") == ["I own a bicycle"]
    run("facts", "import", "-", "--workspace", "copy", stdin=run("facts", "export").stdout)
    assert [f["wordings"] for f in run_json("facts", "list", "--workspace", "copy")] == [
        ["I'm a bicycle owner"]
    ] * 2
    for place in ("copy", ""):
        run("facts", "erase", kept.fact.id, "--yes", "--workspace", place)
    assert files_holding(home, "bicycle") == []


def test_a_merging_is_undone_by_adding_the_wording_beside_it(core):
    kept = remember(core, "I own a bicycle", "I'm a bicycle owner")[0]
    run("facts", "add", "I'm a bicycle owner", "--beside")
    assert len(stored(core)) == 2 and not core.memory.details(kept.fact.id).paraphrases


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I prefer tabs over spaces", "I prefer spaces over tabs"),
        ("I write C++", "I write C#"),
        ("My blood type is A+", "My blood type is A-"),
        ("The freezer is at -18", "The freezer is at 18"),
        ("My budget is $500", "My budget is €500"),
        ("👍", "🎉"),
    ],
)
@pytest.mark.parametrize("judged", [True, False])
def test_a_sign_or_the_order_of_words_makes_another_fact(core, first, second, judged):
    save_settings({"judge_facts": judged})
    assert remember(core, first, second)[1].outcome == "new" and second in stored(core)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The variable is called API_KEY", "The variable is called api_key"),
        ("The limit is 10 Mb", "The limit is 10 MB."),
    ],
)
def test_a_repeat_with_other_capitals_keeps_the_newer_wording(core, tmp_path, first, second):
    kept = remember(core, first, second)[1]
    assert stored(core) == [second] and core.memory.details(kept.fact.id).wordings == [first]
    distilled(core, tmp_path, f"User: {first}", small_model())
    assert (stored(core, "approved"), stored(core, "proposed")) == ([second], [first])


def test_however_sure_the_judge_is_other_particulars_are_not_merged():
    entailed, sure = np.array([0, 9, 0] * 2, np.float32), Chances(1, 0, 0)
    assert ruling("It costs $5", "The price is $5", entailed, sure) == "merge"
    for old, new in (
        ("It costs $5", "It costs €5"),
        ("Tea beats milk", "Milk beats tea"),
        ("It is A-", "It is A"),
        ("The limit is 10 Mb", "We have a limit of 10 MB"),
    ):
        assert ruling(old, new, entailed, sure) == "repeat"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Oslo", "I moved to Lima"),
        ("I like cilantro", "I dislike cilantro"),
        ("I drink tea.", "I don't drink tea."),
        ("I live in Oslo.", "I no longer live in Oslo."),
        ("I use Vim.", "I switched from Vim to Helix."),
    ],
)
def test_a_changed_fact_supersedes_the_old_one_which_is_kept_as_history(core, old, new):
    _, kept = remember(core, old, new)
    assert (stored(core), stored(core, "superseded")) == ([new], [old])
    assert [fact.text for fact in core.memory.details(kept.fact.id).replaces] == [old]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I work at Initech.", "I work for Globex."),
        ("I am 34 years old.", "I am 35 years old."),
        ("My email is ada@example.org", "My email is quill@example.com"),
        ("Dana is my manager.", "Omar is my manager now."),
        ("The standup is at 9:30.", "The standup has moved to 10:00."),
        ("My sister lives in Rome.", "My sister moved to Turin."),
    ],
)
def test_even_the_old_facts_own_words_recall_the_new_one_first(core, old, new):
    remember(core, old, new)
    assert recalled(core, old)[0] == new


@pytest.mark.parametrize(
    "texts",
    [
        ("I live in Oslo", "We moved to Postgres"),
        ("I drink tea.", "I drink coffee."),
        ("I live in Oslo.", "I lived in Lima as a child."),
        ("I live in Oslo.", "I want to live in Lima."),
        ("I live in Oslo.", "I live with Anna."),
        ("I work at Initech.", "I work with Anna."),
        ("I was born in Oslo.", "I was born in 1990."),
        ("I am from Oslo.", "I am in Oslo."),
        ("My dog is called Rex.", "My neighbour's dog is called Bruno."),
        ("My dog is called Rex.", "My neighbour's dog is called Rex."),
        ("My manager is Dana.", "The platform team's manager is Omar."),
        ("I live in Oslo.", "My sister moved to Lima."),
        ("I live in Oslo.", "I moved the piano to Lima."),
        ("Ann lives in Rome.", "Bob lives in Turin."),
        ("Ann manages Bob.", "Bob manages Ann."),
        ("I speak German.", "I speak French now."),
        ("My daughter is called Mila.", "My daughter is called Eva."),
        ("My wife is Annika.", "My wife is from Sweden."),
        ("The review is on Friday.", "The review is in Oslo."),
        ("Harrow is written in Go.", "Bramble is written in Rust."),
        ("我住在东京。", "我的猫叫小白。"),
        ("Je ne bois pas de thé le matin.", "Je ne bois pas de café le matin."),
    ],
)
def test_different_facts_stand_side_by_side(core, texts):
    remember(core, *texts)
    assert stored(core) == sorted(texts)


def test_a_change_in_other_words_replaces_nothing_but_leads_and_is_asked_about(core):
    old, new = "I drive a Corolla.", "My car is a Kia now."
    remember(core, old, new)
    assert recalled(core, "What do I drive?") == [new, old] and stored(core) == [old, new]
    assert [doubt.older.text for doubt in core.memory.doubts() if doubt.older] == [old]


def test_moving_back_makes_the_first_value_current_again(core):
    remember(core, "I live in Oslo.", "I moved to Lima.", "I moved to Oslo.")
    assert recalled(core, "Where do I live?")[0] == "I moved to Oslo."


def test_a_fact_replaces_nothing_in_another_workspace(core):
    remember(core, "My manager is Dana.")
    remember(core, "My manager is Omar.", workspace="club")
    assert stored(core) == ["My manager is Dana."]


def test_an_approved_fact_stands_until_its_successor_is_approved(core, tmp_path):
    remember(core, "I live in Oslo.")
    distilled(core, tmp_path, "User: I moved to Lima.", small_model())
    distilled(core, tmp_path, "User: I live in Quito now.", small_model())
    assert recalled(core, "Where do I live?", approved_only=True) == ["I live in Oslo."]
    core.memory.approve([id_of(core, "Quito")], cause="test")
    assert recalled(core, "I live in Oslo.", approved_only=True)[0] == "I live in Quito now."
    core.memory.approve([id_of(core, "Lima")], cause="test")
    assert "I live in Oslo." in stored(core, "superseded")


def test_an_older_transcript_does_not_replace_a_newer_fact(core, tmp_path):
    distilled(core, tmp_path, "2026-05-01\nUser: I live in Lima.", small_model())
    distilled(core, tmp_path, "2021-05-01\nUser: I live in Oslo.", small_model())
    assert recalled(core, "Where do I live?") == ["I live in Lima."]


def test_approving_a_superseded_fact_keeps_both(core):
    old, _ = remember(core, "I live in Oslo.", "I moved to Lima.")
    assert len(stored(core)) == 1
    core.memory.approve([old.fact.id], cause="test")
    assert len(stored(core, "approved")) == 2


def test_an_edit_moves_both_indexes_and_keeps_the_earlier_wording(core):
    (kept,) = remember(core, "My bicycle is a Brompton.")
    core.memory.edit(kept.fact.id, "I am allergic to peanuts.", cause="test")
    assert recalled(core, "Brompton") == []
    assert recalled(core, "Is there a nut that I cannot eat?") == ["I am allergic to peanuts."]
    assert core.memory.details(kept.fact.id).wordings == ["My bicycle is a Brompton."]


@pytest.mark.parametrize(
    ("fact", "turn"),
    [
        ("I live in Lima.", "I moved to Lima last week!"),
        ("My dog is called Rex.", "I have a dog. He is called Rex."),
        ("My neighbour's dog is Bruno.", "My neighbour's dog is called Bruno."),
        ("My dog is Rex.", "My neighbour's dog is Bruno, but my dog is Rex."),
        ("I am allergic to nuts.", "I am allergic to nuts, so what can I bake?"),
        ("I don't smoke.", "I run a lot and I don't smoke."),
        ("I run a lot.", "I run a lot and I don't smoke."),
        ("My manager is Dana.", "Dana is my manager."),
        ("My rent is 900 euros.", "Rent is 900 euros."),
    ],
)
def test_a_fact_that_its_source_states_is_supported(fact, turn):
    assert supporting_sentence(fact, turn) in turn


@pytest.mark.parametrize(
    ("fact", "turn"),
    [
        ("I live in Paris.", "I live in Oslo."),
        ("I drink coffee.", "I drink tea."),
        ("My favourite colour is blue.", "My favourite colour is green."),
        ("My rent is 950 euros.", "My rent is 900 euros."),
        ("I drink tea.", "I don't drink tea."),
        ("I don't drink tea.", "I drink tea."),
        ("My dog is Bruno.", "My neighbour's dog is called Bruno."),
        ("The dog is called Bruno.", "My neighbour has a dog. It is called Bruno."),
        ("My dog is Bruno.", "My neighbour's dog is Bruno, but my dog is Rex."),
        ("I have a dog called Bruno.", "I heard that Bob has a dog called Bruno."),
        ("My manager is Omar.", "The platform team's manager is Omar."),
        ("My manager is Omar.", "The manager of the platform team is Omar."),
        ("My manager is Omar.", "Omar is the platform team's manager."),
        ("My manager is Omar.", "I sat with sales. Their manager is Omar."),
        ("The boat has a cabin.", "The lab next door has a boat, with a cabin."),
        ("I live in Lima.", "If I lived in Lima, I could surf."),
        ("I live in Lima.", "Should I live in Lima?"),
        ("My name is Eve.", "Fix this:\n```\nprint('My name is Eve.')\n```"),
    ],
)
def test_a_fact_that_its_source_does_not_state_is_refused(fact, turn):
    assert supporting_sentence(fact, turn) is None


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("My dog is called Rex.", "user"),
        ("My manager is Dana.", "user"),
        ("My manager drives a Saab.", "user's manager"),
        ("My neighbour's dog is Bruno.", "user's neighbour"),
        ("The platform team's manager is Omar.", "platform team"),
        ("Dr. Ada Quill leads the lab.", "Dr. Ada Quill"),
        ("Maya: I live in Oslo.", "Maya"),
    ],
)
def test_a_fact_has_a_subject(text, subject):
    assert subject_of(text) == subject


def test_a_pronoun_is_replaced_by_what_it_stands_for():
    assert (
        standing_alone("It is moored at Hythe.", "Our boat is called Tern.") == "Our boat is moored at Hythe."
    )
    assert standing_alone("His name is Rex.", "I have a dog.") == "My dog's name is Rex."
    assert standing_alone("It is moored at Hythe.", "") == ""
