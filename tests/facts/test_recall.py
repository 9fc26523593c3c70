import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from morrow_tui import Morrow
from morrow_tui.common.errors import EncoderError
from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import Connection, save_settings
from morrow_tui.common.text import visible
from morrow_tui.models.builtin_files import ANSWER_FINDER, RERANKER
from morrow_tui.models.cross_encoders import AnswerFinder, CrossEncoder, opened
from morrow_tui.store import fact_index
from tests.facts.helpers import SETS, distilled, id_of, imported, recalled, small_model
from tests.support.commands import run, run_json
from tests.support.fake_models import FakeModelServer

TALK = """2024-03-02
Maya: What did you name the new puppy?
Jon: Biscotti, after a long argument.
Maya: I finally passed my driving test yesterday.
Jon: Well done! I spent the morning repairing the greenhouse.
2024-09-20
Maya: I spent the morning painting the shed.
Jon: And I spent the morning baking bread.
"""


@pytest.fixture
def household(core):
    core.memory.import_file(SETS / "household" / "facts.jsonl", cause="test")
    return core


def test_the_shipped_weights_answer_and_refuse_a_sample_of_the_benchmark(core):
    core.memory.import_file(SETS / "lumen" / "facts.jsonl", cause="test")
    right = {"unanswerable": [], "two_hop": [], "one": []}
    for asked in map(json.loads, (SETS / "lumen" / "questions.jsonl").read_text().splitlines()[::3]):
        ids, expected = [found.id for found in core.memory.recall(asked["question"])], asked["expect"]
        passed = set(expected) <= set(ids) if asked["kind"] == "two_hop" else ids[:1] == expected
        right.get(asked["kind"], right["one"]).append(passed)
    for kind, target in (("one", 0.8), ("unanswerable", 0.6), ("two_hop", 0.6)):
        assert sum(right[kind]) / len(right[kind]) >= target, kind


def test_a_short_exact_query_hits_and_noise_returns_nothing(household):
    for query in ("TRG-5520-981", "ecotec", "5520", "Kralj bees"):
        assert query.split()[0].lower() in recalled(household, query)[0].lower()
    for noise in (
        "qwzx vrrp",
        "asdf7 jkl9 zzq",
        "xkcdq",
        "what is the",
        "",
        "???",
        'NEAR("*) OR ^',
        "фывапр олдж",
    ):
        assert recalled(household, noise) == [], noise


def test_a_shared_name_alone_is_no_answer(household):
    assert recalled(household, "How much does Pretzel weigh?") == []
    assert "thyroid" in recalled(household, "What tablets does Pretzel take?")[0]


def test_a_link_brings_the_second_fact_of_a_two_hop_question(household):
    question, second = "What does my wife teach?", "Annika teaches cello at the conservatory."
    assert {"My wife is called Annika.", second} <= set(recalled(household, question))


def test_the_order_of_saving_decides_nothing(core, tmp_path):
    texts = {
        "a": "Locker 12 holds the ropes.",
        "b": "Locker 12 holds the ropes!",
        "c": "Locker 7 holds the oars.",
    }
    imported(core, tmp_path, texts, workspace="one")
    imported(core, tmp_path, dict(reversed(texts.items())), workspace="two")
    first, second = (
        core.memory.recall("What is in the locker?", workspace=place) for place in ("one", "two")
    )
    assert first == second and len(first) == 3


def test_a_word_inside_chinese_or_japanese_text_is_found(core, tmp_path):
    texts = {
        "zh": "我的猫叫小白，它喜欢吃鱼。",
        "ja": "本社は東京の渋谷にあります。",
        "en": "The cat sleeps.",
    }
    imported(core, tmp_path, texts)
    for query, fact_id in (("小白", "zh"), ("猫", "zh"), ("渋谷", "ja"), ("本社はどこですか？", "ja")):
        assert [found.id for found in core.memory.recall(query)] == [fact_id], query
    assert recalled(core, "北京烤鸭") == recalled(core, "天気はどうですか") == []


def test_a_workspace_sees_its_own_facts_and_the_global_ones(core, tmp_path):
    imported(core, tmp_path, {"g": "The printer is called Gutenberg."})
    imported(core, tmp_path, {"w": "The database is called Atlas."}, workspace=str(tmp_path / "shop"))
    inside = str(tmp_path / "shop" / "src")
    assert recalled(core, "Atlas", workspace=inside) and recalled(core, "Gutenberg", workspace=inside)
    assert recalled(core, "Atlas") == recalled(core, "Atlas", workspace="other") == []


def test_turns_are_found_with_no_model_by_neighbour_speaker_and_date(core, tmp_path):
    distilled(core, tmp_path, TALK)
    assert any("Biscotti" in text for text in recalled(core, "What is Jon's puppy called?", limit=2))
    assert "shed" in recalled(core, "How did Maya spend the morning?")[0]
    assert "greenhouse" in recalled(core, "How did Jon spend the morning on 2 March 2024?")[0]
    assert "bread" in recalled(core, "How did Jon spend the morning in September?")[0]
    assert recalled(core, "What is the capital of Peru?") == recalled(core, "zzqx wubble") == []
    assert recalled(core, "Biscotti", approved_only=True) == []


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(exclude_categories=()), min_size=1, max_size=40).filter(
        lambda text: visible(text).strip()
    )
)
def test_any_text_can_be_saved_and_asked(core, text):
    core.memory.remember(text, cause="test")
    scores = [found.score for found in core.memory.recall(text)]
    assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)


def test_a_running_process_reads_only_what_another_has_changed(household, monkeypatch):
    assert recalled(household, "Brompton") == []
    with closing(Morrow()) as other:
        other.memory.remember("The bicycle is a Brompton.", cause="test")
        other.fact_eraser.erase([id_of(other, "thyroid")], cause="test")
    read, shelved = [], fact_index.shelved
    monkeypatch.setattr(fact_index, "shelved", lambda *given: read.append(rows := shelved(*given)) or rows)
    assert recalled(household, "Brompton") == ["The bicycle is a Brompton."]
    assert recalled(household, "thyroid") == [] and sum(len(rows.numbers) for rows in read) == 1


def test_a_store_that_is_swapped_for_one_with_as_many_changes_is_read_afresh(core, tmp_path):
    with closing(Morrow(tmp_path / "other.db")) as other:
        imported(other, tmp_path, {"a": "The van is a Transit."}, workspace="elsewhere")
    imported(core, tmp_path, {"a": "The van is a Transit."})
    assert recalled(core, "Transit")
    shutil.copy(tmp_path / "other.db", core.store.path)
    assert recalled(core, "Transit") == []


def test_a_missing_store_reads_as_empty_and_is_not_created(core):
    assert recalled(core, "Where do I live?") == [] and not core.store.path.exists()


def test_facts_are_injected_only_when_switched_on_and_approved(taught, tmp_path):
    prompt, connection = "I have friends coming over later. Which city do I live in?", Connection("precise")
    distilled(taught, tmp_path, "User: I live in Oslo.", small_model())
    save_settings({"inject_facts": True})
    assert "Oslo" not in taught.briefer.brief(prompt, connection, source="").injection.text
    taught.memory.approve([id_of(taught, "Oslo")], cause="test")
    assert "- I live in Oslo." in taught.briefer.brief(prompt, connection, source="").injection.text
    assert not taught.briefer.brief("Explain how a transistor works.", connection, source="").injection.facts
    save_settings({"inject_facts": False})
    assert "Oslo" not in taught.briefer.brief(prompt, connection, source="").injection.text


def test_the_select_command_sends_the_facts_that_the_api_does(taught):
    taught.memory.remember("The staging server is called Atlas.", cause="test")
    save_settings({"inject_facts": True})
    prompt = "What is the staging server called?"
    with Morrow() as opened:
        assert "Atlas" in run_json("select", prompt)["text"] == opened.select(prompt).text


def test_rules_come_before_facts_in_one_budget(taught):
    taught.memory.remember(
        "The web app uses the zod package " + "for forms and " * 20 + "nothing else.", cause="test"
    )
    save_settings({"inject_facts": True})
    prompt = "Install the zod package in the web app"
    roomy = taught.briefer.brief(prompt, Connection("generous"), source="").injection
    tight = taught.briefer.brief(prompt, Connection("generous", len(roomy.text) - 1), source="").injection
    assert roomy.facts and roomy.included
    assert (tight.included, tight.facts) == (roomy.included, ())


def test_another_encoder_is_refused_until_the_facts_are_embedded_again(core, tmp_path):
    imported(core, tmp_path, {"a": "The kiln fires at 1240 degrees."})
    distilled(core, tmp_path, "User: The glaze is celadon.")
    with FakeModelServer("") as server:
        save_settings({"encoder": "ollama:fake", "ollama_host": server.url, "inject_facts": True})
        with pytest.raises(EncoderError, match="morrow reembed"):
            core.memory.recall("kiln")
        with pytest.raises(EncoderError, match="morrow reembed"):
            core.memory.remember("The wheel is electric.", cause="test")
        assert (
            "No facts" in core.briefer.brief("kiln", Connection("precise"), source="").selection.warnings[0]
        )
        run("reembed")
        assert recalled(core, "kiln") == ["The kiln fires at 1240 degrees."]
        assert recalled(core, "celadon") == ["The glaze is celadon."]


def test_the_reranker_decides_a_close_call(core, tmp_path, monkeypatch):
    imported(core, tmp_path, {"a": "Locker 12 holds the ropes.", "b": "Locker 7 holds the oars."})
    for word in ("ropes", "oars"):
        monkeypatch.setattr(
            CrossEncoder, "score", lambda _, q, texts, w=word: [2 - 4 * (w not in t) for t in texts]
        )
        assert word in recalled(core, "What does the locker hold?")[0]


@pytest.mark.parametrize(("kind", "files"), [(CrossEncoder, RERANKER), (AnswerFinder, ANSWER_FINDER)])
def test_each_real_reader_tells_an_answer_from_a_passage_on_the_same_subject(kind, files):
    files.download(no_progress)
    model, question = opened(kind, files.folder), "How many people live in Berlin?"
    passages = ["Berlin has 3.5 million inhabitants.", "Berlin is known for its museums.", "Soup needs salt."]
    together = model.score(question, passages)
    assert together[0] > 0 > max(together[1:])
    assert model.score(question, passages[1:2]) == pytest.approx(together[1:2], abs=1e-3)


def test_recall_goes_on_when_the_reranker_cannot_be_downloaded(household, monkeypatch):
    def offline(*arguments):
        raise OSError("no route")

    absent = replace(RERANKER, repository="nobody/absent")
    monkeypatch.setattr("morrow_tui.facts.recall.RERANKER", absent)
    monkeypatch.setattr(type(absent), "_fetch", offline)
    save_settings({"rerank_facts": True})
    result = run("facts", "recall", "Who is my GP?")
    assert "Oblak" in result.stdout and "Cannot download the re-ranker" in result.stderr
